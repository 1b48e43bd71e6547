"""Slips that a model wrote from the gateway and its manual, without sight of the harness."""

from orderproof.mutants.mutant import Edit, Mutant

BLIND = (
    Mutant(
        "B01",
        "blind",
        "The settle time runs from the admission, and not from the last unclear send",
        Edit(
            "Sender._doubt",
            "self.book.watches[order.request_id].restart(self.clock.monotonic())",
            "self.book.watches[order.request_id].misses = 0",
        ),
        note="A 429 holds an order for 20 s, the next send times out and lands late, and two "
        "misses right after it make a live order NOT_PLACED and open the gateway.",
    ),
    Mutant(
        "B02",
        "blind",
        "The journal keeps the latest wait, even when an earlier one lasts longer",
        Edit(
            "Cooldown.extend",
            "if until > self.until:\n                self.until = until\n",
            "if seconds > 0:\n                self.until = max(self.until, until)\n",
        ),
        note="Two calls in flight get a long wait and then a short one, the process is killed, "
        "and the next life calls inside the long wait and earns a ban.",
    ),
    Mutant(
        "B03",
        "blind",
        "A 503 is taken for a rate limit, which did nothing",
        Edit(
            "Client.call_now",
            "if reply.status in RATE_LIMIT_STATUSES:",
            "if reply.status in HINT_STATUSES:",
        ),
        note="A placement acts and is answered with a 503, so it is sent again: twice the order "
        "on FYERS, and on Binance if the first has filled.",
    ),
    Mutant(
        "B04",
        "blind",
        "A commit drops the orders that an earlier write failed to save",
        Edit("Book.commit", "changed = self._unsaved | {", "changed = {"),
        note="A poll learns an order's last fill while the disk fails, the next submit saves the "
        "position without that order, and a restart books the fill a second time.",
    ),
    Mutant(
        "B05",
        "blind",
        "An order stops counting against the position limit once its cancel is wanted",
        Edit(
            "Order.exposure",
            "if not (self.final or self.is_presumed_ended):",
            "if not (self.final or self.is_presumed_ended or self.cancel_wanted):",
        ),
        note="Near the limit a cancel is slow or fails, another order on that side is admitted, "
        "and both fill past max_position.",
    ),
    Mutant(
        "B06",
        "blind",
        "Polls pursue no cancel of a disputed order",
        Edit(
            "Reconciler._pursue",
            "not (order.dispute and name in resting)",
            "not (order.dispute or name in resting)",
        ),
        note="An order is shown with other terms, then the kill switch's file appears or its one "
        "cancel gets a 5xx, and it works on for as long as the dispute lasts.",
    ),
    Mutant(
        "B07",
        "blind",
        "A fetch of the day's book that was never served counts as an empty book",
        Edit(
            "Reader.search_the_book",
            ".outcome is not Outcome.FOUND:",
            ".outcome is Outcome.UNCLEAR:",
        ),
        note="On FYERS an orphan works, a reconciliation's listing alone gets a 429 or no "
        "connection, and the result is clean, so the gateway trades beside an order it never saw.",
    ),
    Mutant(
        "B08",
        "blind",
        "Alpaca's pending_cancel is taken for an ending",
        Edit(
            "alpaca._report",
            "_ENDED.get(order.status, (State.OPEN, None))",
            '_ENDED.get(\n        order.status.replace("pending_cancel", "canceled"), '
            "(State.OPEN, None)\n    )",
        ),
        note="A cancel is slow, the read after it makes the order CANCELED and final, and a fill "
        "before the cancel acts is missing from the position.",
    ),
    Mutant(
        "B09",
        "blind",
        "The Binance cancel that should keep our client order ID names the wrong parameter",
        Edit("Binance.cancel_keeping_id", "&newClientOrderId=", "&origClientOrderId="),
        note="The disk fails before the venue's order ID is saved, the order fills in part, its "
        "cancel renames it, and after a kill it is NOT_PLACED and the fill is lost.",
    ),
    Mutant(
        "B10",
        "blind",
        "An order that a person settled, and that still works, does not become an orphan",
        Edit(
            "Evidence._after_resolution",
            "if read_begun is not None or report.state in ENDED:",
            "if read_begun is not None and report.state in ENDED:",
        ),
        note="An order vanishes, a person settles it, and it comes back working: the gateway "
        "stays open, no limit counts it, and the kill switch does not cancel it.",
    ),
)
