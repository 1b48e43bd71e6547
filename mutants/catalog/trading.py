"""The reverse of each promise on exits, flattening, linked orders, money and the stream."""

from orderproof.mutants.mutant import Edit, Mutant

TRADING = (
    Mutant(
        "X201",
        "added rule",
        "An exit is admitted whatever its size",
        Edit("Admission._exit_refusal", "if has_room:", "if True:"),
    ),
    Mutant(
        "X202",
        "added rule",
        "A sale that works or is in doubt takes no room",
        Edit("room.room", "entries_exposure(book, symbol, side)", "ZERO"),
    ),
    Mutant(
        "X203",
        "added rule",
        "An exit that works takes no room",
        Edit("room.room", "[exits_exposure(book, symbol, side, freed)]", "[ZERO]"),
    ),
    Mutant(
        "X204",
        "added rule",
        "A fee in the coin that is unread takes no room",
        Edit("MOST_COIN_FEE", '"0.01"', '"0"'),
    ),
    Mutant(
        "X205",
        "added rule",
        "An exit goes by the journal's position, whatever the venue shows",
        Edit(
            "possible_holdings",
            "account.total(symbol), EXACT.add(account.total(symbol), gap)",
            "*[account.position(symbol)] * 2",
        ),
    ),
    Mutant(
        "X206",
        "added rule",
        "A plain sale may take what an exit is to sell",
        Edit(
            "Admission._clash_with_exits",
            '"held_for_exits" if order.quantity > left else None',
            "None",
        ),
    ),
    Mutant(
        "X207",
        "added rule",
        "Doubt blocks an exit",
        Edit(
            "Admission._exit_refusal",
            "freed = leaving",
            'if self.book.doubts:\n            return "unresolved_orders"\n        freed = leaving',
        ),
    ),
    Mutant(
        "X208",
        "added rule",
        "A failed reconciliation blocks an exit",
        Edit(
            "Admission._exit_refusal",
            "if not (self.book.is_surveyed and",
            "if self.book.account.problems or not (self.book.is_surveyed and",
        ),
    ),
    Mutant(
        "X209",
        "added rule",
        "The kill switch blocks an exit",
        Edit(
            "Admission._exit_refusal",
            "freed = leaving",
            'if self.switch.is_on():\n            return "kill_switch"\n        freed = leaving',
        ),
    ),
    Mutant(
        "X210",
        "added rule",
        "A halt cancels the exits",
        Edit("Canceler.wish_entries", " if not order.reduce_only", ""),
    ),
    Mutant(
        "X213",
        "added rule",
        "A restart forgets a flatten",
        Edit("Book.__init__", "barred={}", "barred={}, flattening=None"),
    ),
    Mutant(
        "X214",
        "added rule",
        "A flatten is done once its orders are sent",
        Edit(
            "Flattener._try",
            "if changes == self.book.changes:\n                self._finish_if_done(figures)",
            "with self.lock:\n                self.give_up()",
        ),
    ),
    Mutant(
        "X215",
        "added rule",
        "A flatten leaves the exits working",
        Edit("Keeper._flatten", "return cancel(now.orders)", "return None"),
        Edit(
            "closing.next_act",
            "[e for e in ours if e not in closes]",
            "[e for e in ours if not e.reduce_only]",
        ),
    ),
    Mutant(
        "X216",
        "added rule",
        "Canceling all leaves the exits",
        Edit(
            "Resolver._wish", "if order.may_work:", "if order.may_work and not order.reduce_only:"
        ),
    ),
    Mutant(
        "X217",
        "added rule",
        "The exits of an OCO count twice",
        Edit("exits_exposure", "max(map(_may_add, orders))", "total(map(_may_add, orders))"),
    ),
    Mutant(
        "X218",
        "added rule",
        "A bracket may be placed against a position",
        Edit("Admission._clash_with_exits", "if order.exit_prices and room", "if False and room"),
    ),
    Mutant(
        "X219",
        "added rule",
        "The legs of an unclear send are called absent",
        Edit("Sender._stop_sending", "and first.may_exist:", "and first.acknowledged:"),
        Edit("Sender._stop_sending", "leg, first.state,", "leg, State.NOT_PLACED,"),
    ),
    Mutant(
        "X220",
        "added rule",
        "A leg that the venue names is not followed",
        Edit("Names.add", " or order.named_by_venue", ""),
    ),
    Mutant(
        "X222",
        "added rule",
        "An amended stop's successor is booked twice",
        Edit("own_part", "heir.venue_order_id == report.replaced_by:", "False:"),
    ),
    Mutant(
        "X223",
        "added rule",
        "Fees are left out of the profit",
        Edit("Tally.charged", "if is_cash else", "if False else"),
    ),
    Mutant(
        "X224",
        "added rule",
        "The average price is that of the last fill",
        Edit(
            "Tally.traded",
            "MONEY.divide(MONEY.fma(self.quantity, average, paid), quantity)",
            "MONEY.divide(paid, gained)",
        ),
    ),
    Mutant(
        "X225",
        "added rule",
        "The daily loss blocks nothing",
        Edit(
            "Money.refusal", "if not order.reduce_only and self.is_past_daily_loss():", "if False:"
        ),
    ),
    Mutant(
        "X226",
        "added rule",
        "The daily loss blocks an exit",
        Edit(
            "Money.refusal",
            "if not order.reduce_only and self.is_past_daily_loss():",
            "if self.is_past_daily_loss():",
        ),
    ),
    Mutant(
        "X227",
        "added rule",
        "The collar faces the wrong way",
        Edit("_is_worse", "EXACT.subtract(price, fair)", "EXACT.subtract(fair, price)"),
    ),
    Mutant(
        "X228",
        "added rule",
        "With no price, the collar lets all through",
        Edit("Money.refusal", "if quote.price is None and not order.reduce_only:", "if False:"),
    ),
    Mutant(
        "X229",
        "added rule",
        "Buying power is read and not heeded",
        Edit("Money.refusal", '"buying_power" if is_short else None', "None"),
    ),
    Mutant(
        "X231",
        "added rule",
        "Polls stop while the stream is open",
        Edit("STREAMING_POLL_SECONDS", "= 15", "= 15_000"),
    ),
    Mutant(
        "X233",
        "fixed bug",
        "An exit goes by recovered fills, though the account no longer holds them",
        Edit("PositionCheck.suspect", "self._lacking(name, figures)", "ZERO"),
    ),
    Mutant(
        "X234",
        "fixed bug",
        "After a lost journal, the repeat of a request that still works is BLOCKED",
        Edit("Admission._is_repeat", "(orphan and orphan.order) or stored", "stored"),
    ),
    Mutant(
        "X235",
        "added rule",
        "A post-only order is replaced by one that may take",
        Edit("replacing._request", ", post_only=old.post_only", ""),
    ),
    Mutant(
        "X236",
        "added rule",
        "A stop-limit's stop goes out off the tick",
        Edit("Rules.on_the_tick", "=stop.stop_price", "=order.stop_price"),
    ),
)
