"""The second series: the reverse of each rule that we added, and of each bug that we fixed."""

from orderproof.mutants.mutant import Edit, Mutant

BEYOND = (
    Mutant(
        "X01",
        "added rule",
        "A prefix may end in a hex digit",
        Edit("Identity.__init__", "[a-z]{1,7}[g-z]", "[a-z]{2,8}"),
    ),
    Mutant(
        "X02",
        "added rule",
        "Any ID that begins with our prefix is ours",
        Edit(
            "Identity.is_ours",
            "self._shape.fullmatch(client_order_id) is not None",
            "client_order_id.startswith(self.prefix)",
        ),
    ),
    Mutant(
        "X03",
        "added rule",
        "Doubt ends when a resend begins",
        Edit(
            "Admission._refusal",
            "account.orphans or doubts",
            "account.orphans or any(\n"
            "            self.book.unfinished[each].sends < 2\n"
            "            or not self.book.watches[each].sending\n"
            "            for each in doubts\n"
            "        )",
        ),
    ),
    Mutant(
        "X06",
        "added rule",
        "A failed journal write stops a cancel",
        Edit("Canceler.wish", "self.book.try_save()", "self.book.save()"),
    ),
    Mutant(
        "X07",
        "added rule",
        "A failed log write stops a cancel",
        Edit(
            "Canceler._cancel",
            "        read = partial(",
            '        self.reader.log.require("cancel")\n        read = partial(',
        ),
    ),
    Mutant(
        "X08",
        "added rule",
        "A second gateway may open the folder",
        Edit("Gateway.open", "if not ports.files.claim():", "if ports.files.claim() is None:"),
    ),
    Mutant(
        "X09",
        "added rule",
        "Any 4xx is a definite refusal",
        Edit(
            "reference._error",
            "errors.get((reply.status, code), Outcome.UNCLEAR)",
            "errors.get((reply.status, code), Outcome.REFUSED if reply.status < 500 else "
            "Outcome.UNCLEAR)",
        ),
    ),
    Mutant(
        "X10",
        "added rule",
        "A duplicate answer is not kept as proof",
        Edit(
            "Sender._record",
            "if answer.outcome is Outcome.DUPLICATE and not order.acknowledged:",
            "if False:",
        ),
    ),
    Mutant(
        "X11",
        "added rule",
        "Two misses settle an order, however early",
        Edit(
            "Evidence.is_absent",
            "watch.misses >= MISSES_NEEDED and watch.last_miss_begun >= settled_at",
            "watch.misses >= MISSES_NEEDED",
        ),
    ),
    Mutant(
        "X12",
        "added rule",
        "The cooldown binds placements only",
        Edit("Client._call_in_turn", "while self._cooldown.wait_out(give_up_at):", "while True:"),
    ),
    Mutant(
        "X13",
        "added rule",
        "The cooldown is forgotten in a restart",
        Edit(
            "Cooldown.__init__",
            "clock.monotonic() + book.account.cooldown_left(clock.time())",
            "clock.monotonic()",
        ),
    ),
    Mutant(
        "X14",
        "added rule",
        "A higher total is not booked on an ended order",
        Edit(
            "with_total",
            "if filled <= order.filled:",
            'if filled <= order.filled or order.state in ("FILLED", "CANCELED", "REJECTED"):',
        ),
    ),
    Mutant(
        "X15",
        "added rule",
        "A terminal report with a lower total is ignored",
        Edit(
            "Evidence._merge",
            "        dispute = self._dispute_after(",
            "        if report.filled < order.filled:\n"
            "            return\n"
            "        dispute = self._dispute_after(",
        ),
    ),
    Mutant(
        "X16",
        "added rule",
        "A pushed report makes the total final",
        Edit("Evidence._merge", "read_as_ended = read_begun is not None and ", "read_as_ended = "),
    ),
    Mutant(
        "X17",
        "added rule",
        "One early miss makes an acknowledged order missing",
        Edit(
            "Evidence.judge_absence",
            "        if not self.is_absent(order):\n",
            "        if not self.is_absent(order) and not order.venue_order_id:\n",
        ),
    ),
    Mutant(
        "X19",
        "added rule",
        "The wish to cancel is not journaled",
        Edit(
            "Journal.write",
            "keys + _sealed(order)",
            "keys + _sealed(msgspec.structs.replace(order, cancel_wanted=False))",
        ),
    ),
    Mutant(
        "X20",
        "added rule",
        "The wish to cancel an order of unknown fate is dropped",
        Edit(
            "Canceler.wish",
            "            for order in live:\n",
            "            for order in [each for each in live if each.venue_order_id]:\n",
        ),
    ),
    Mutant(
        "X23",
        "design",
        "Only the first page of a listing is read",
        Edit(
            "Reader.pages",
            "cursor = str(len(cursors) + 1) if answer.cursor == NEXT_PAGE else answer.cursor",
            "cursor = None",
        ),
    ),
    Mutant(
        "X24",
        "design",
        "The kill switch file is not synced",
        Edit("Switch.trip", 'b"")\n                self._files.sync_folder()', 'b"")'),
    ),
    Mutant(
        "X25",
        "design",
        "A Retry-After date is read against our own clock",
        Edit(
            "seconds_until", '(http_timestamp(headers.get("date", "")) or venue_now)', "venue_now"
        ),
    ),
    Mutant(
        "X26",
        "design",
        "Opening does not sync a commit that a killed life left unsynced",
        Edit(
            "Book.__init__",
            'reason="interrupted"))\n',
            'reason="interrupted"))\n        self.account = journal.account = self.account\n',
        ),
    ),
    Mutant(
        "X27",
        "fixed bug",
        "A failed checkpoint raises SQLite's own error out of open and close",
        Edit("Journal.close", "with suppress(apsw.Error):", "with suppress():"),
    ),
    Mutant(
        "X28",
        "added rule",
        "Real trades do not replace a stand-in",
        Edit(
            "with_trades",
            "    real = {",
            "    if any(trade.stand_in for trade in order.trades):\n"
            "        return order\n"
            "    real = {",
        ),
    ),
    Mutant(
        "X29",
        "design",
        "A trade that is read again is counted again",
        Edit(
            "with_trades",
            "{trade.id: trade for trade in (*order.trades, *shown) if",
            "{n: trade for n, trade in enumerate((*order.trades, *shown)) if",
        ),
    ),
    Mutant(
        "X30",
        "design",
        "Quantity whose trades never come gets no stand-in",
        Edit(
            "with_trades",
            "quantity = lacking if is_overdue else",
            "quantity = ZERO if is_overdue else",
        ),
    ),
    Mutant(
        "X31",
        "design",
        "The orders-a-minute limit is forgotten in a restart",
        Edit(
            "Book.__init__",
            "openings=journal.account.openings + 1",
            "openings=journal.account.openings + 1, admitted_at=()",
        ),
    ),
    Mutant(
        "X32",
        "design",
        "An order can be replaced twice",
        Edit(
            "Admission.check_may_replace",
            "if earlier is not None and earlier.may_exist and new is None:",
            "if False:",
        ),
    ),
    Mutant(
        "X33",
        "design",
        "A replacement does not wait for the final total",
        Edit("Order.has_ended", "return (self.final", "return self.cancel_wanted or (self.final"),
    ),
    Mutant(
        "X36",
        "design",
        "The policy to cancel after a restart is ignored",
        Edit("Gateway._begin", 'parts.policy.on_restart == "cancel"', "False"),
    ),
    Mutant(
        "X55",
        "fixed bug",
        "Binance: a cancel renames an order whose ID the journal failed to take",
        Edit("Canceler._cancel", "if unsaved else", "if False else"),
    ),
    Mutant(
        "X58",
        "fixed bug",
        "A reconciliation that raises opens the gateway",
        Edit(
            "Reconciler.closing_if_it_raises",
            '(f"the last reconciliation raised {type(error).__name__}",)',
            "()",
        ),
    ),
    Mutant(
        "X59",
        "fixed bug",
        "An absurd Retry-After is believed",
        Edit(
            "Client._heed",
            "if seconds is not None and seconds > LONGEST_HINT_SECONDS:",
            "if False:",
        ),
    ),
    Mutant(
        "X85",
        "fixed bug",
        "A symbol's rules are read once, and never again",
        Edit("RULES_SECONDS", "RULES_SECONDS = 3600", 'RULES_SECONDS = float("inf")'),
    ),
    Mutant(
        "X86",
        "fixed bug",
        "A symbol that was closed once stays closed for an hour",
        Edit("RuleBook.learn", "0 if is_closed else RULES_SECONDS", "RULES_SECONDS"),
    ),
    Mutant(
        "X95",
        "added rule",
        "Request IDs that differ in letter case share a client order ID",
        Edit("Identity.client_order_id", "{request_id}", "{request_id.lower()}"),
    ),
    Mutant(
        "X96",
        "added rule",
        "Only the start of a request ID makes its client order ID",
        Edit("Identity.client_order_id", "{request_id}", "{request_id[:48]}"),
    ),
)
