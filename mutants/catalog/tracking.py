"""M48 to M65: reports, cancels, reconciliation and the kill switch."""

from orderproof.mutants.catalog.defenses import ANY_MOVE_IS_ALLOWED
from orderproof.mutants.mutant import Edit, Mutant

TRACKING = (
    Mutant(
        "M48",
        "rule",
        "Fill totals are added, not assigned",
        Edit(
            "Evidence._merge",
            "with_total(order, report.filled,",
            "with_total(order, order.filled + report.filled if order.filled else report.filled,",
        ),
    ),
    Mutant(
        "M49",
        "rule",
        "A stale report lowers the fill",
        Edit("with_total", "if filled <= order.filled:", "if filled == order.filled:"),
        ANY_MOVE_IS_ALLOWED,
    ),
    Mutant(
        "M50",
        "rule",
        "A stale report reopens an ended order",
        Edit("Evidence._merge", "if state not in ENDED and not dispute:", "if not dispute:"),
        ANY_MOVE_IS_ALLOWED,
    ),
    Mutant(
        "M51",
        "rule",
        "A cancel forgets the partial fill",
        Edit(
            "Evidence._merge",
            "        state, reason = order.state, order.reason\n",
            "        if report.state is State.CANCELED:\n"
            "            order = replace(order, filled=ZERO)\n"
            "        state, reason = order.state, order.reason\n",
        ),
    ),
    Mutant(
        "M52",
        "rule",
        "A cancel whose reply was lost is taken as done",
        Edit(
            "Canceler._cancel",
            '        return self.reader.take("cancel",',
            '        if answer.detail == "no_reply" and isinstance(order, Order):\n'
            "            with self.lock:\n"
            "                for live in self.live([order]):\n"
            "                    self.book.learn(replace(live, state=State.CANCELED, "
            "final=True))\n"
            "            return Answer(Outcome.FOUND)\n"
            '        return self.reader.take("cancel",',
        ),
        Edit(
            "Canceler._cancel",
            "        read = partial(",
            "        from orderproof.gateway import State\n\n        read = partial(",
        ),
    ),
    Mutant(
        "M53",
        "rule",
        "Reconciliation sends a crashed order again",
        Edit(
            "Reconciler._was_read",
            "        return is_answered and (",
            '        if outcome is Outcome.MISSING and order.reason == "interrupted":\n'
            "            self.client.call(\n"
            "                self.venue.place(order), lambda reply: "
            "self.venue.read_placement(reply, order), 0\n"
            "            )\n"
            "        return is_answered and (",
        ),
    ),
    Mutant(
        "M54",
        "rule",
        "An acknowledged order that goes missing becomes NOT_PLACED",
        Edit(
            "Evidence.judge_absence",
            "        if order.acknowledged:\n",
            "        if order.state in ENDED or order.dispute:\n",
        ),
        Edit(
            "Evidence.judge_absence",
            "elif order.state is State.UNKNOWN:",
            "elif order.state is not State.NOT_PLACED:",
        ),
        ANY_MOVE_IS_ALLOWED,
    ),
    Mutant(
        "M55",
        "rule",
        "A report with other content is merged",
        Edit("Evidence.report", "difference = order.difference(report)", "difference = None"),
    ),
    Mutant(
        "M56",
        "reversed",
        "A report with another venue order ID is merged",
        Edit(
            "Evidence.report",
            "if order.venue_order_id not in (None, report.venue_order_id):",
            "if False:",
        ),
    ),
    Mutant(
        "M57",
        "rule",
        "A failed listing leaves the run clean",
        Edit(
            "Reconciler._read_orders",
            '["the working orders could not be listed"] if listed is None else []',
            "[]",
        ),
    ),
    Mutant(
        "M58",
        "rule",
        "An orphan with our prefix is overlooked",
        Edit("Strangers.file", "            self.orphan(report)\n", ""),
    ),
    Mutant(
        "M59",
        "rule",
        "Someone else's order counts as an orphan",
        Edit("Evidence.report", "if not self._is_ours(report, read_begun):", "if False:"),
    ),
    Mutant(
        "M60",
        "rule",
        "A late arrival is left working",
        Edit("Evidence.acknowledge", 'if self.policy.on_late_arrival == "cancel":', "if False:"),
    ),
    Mutant(
        "M61",
        "reversed",
        "A late arrival that mismatches leaves the run clean",
        Edit(
            "Evidence.report",
            "        if not order.acknowledged:\n",
            "        if order.state is State.NOT_PLACED and order.difference(report):\n"
            '            self._alert(order, "mismatch", "it turned up late, with other '
            'content")\n'
            "            return\n"
            "        if not order.acknowledged:\n",
        ),
    ),
    Mutant(
        "M62",
        "reversed",
        "A late arrival whose cancel failed leaves the run clean",
        Edit(
            "Reconciler._unresolved",
            "if _works_though_late(order)",
            "if False",
        ),
    ),
    Mutant(
        "M63",
        "named",
        "The kill switch is not checked before a send",
        Edit("Sender._wait_until_clear", "self.switch.is_on():", "False:"),
    ),
    Mutant(
        "M64",
        "rule",
        "A switch that cannot be checked counts as off",
        Edit(
            "Switch.is_on",
            "        except OSError:\n            return True",
            "        except OSError:\n            return False",
        ),
    ),
    Mutant(
        "M65",
        "reversed",
        "A placement that races the switch is left working",
        Edit("place_request", "if parts.switch.is_on():", "if False:"),
    ),
)
