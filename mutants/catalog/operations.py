"""The second series, continued: the runner, the callbacks, the status and a person's word."""

from orderproof.mutants.mutant import Edit, Mutant

OPERATIONS = (
    Mutant(
        "X66",
        "operations",
        "The runner does not poll",
        Edit("Runner._poll_or_reconcile", "could_read = self._gateway.poll()", "could_read = True"),
    ),
    Mutant(
        "X67",
        "operations",
        "An error ends the runner",
        Edit(
            "Runner.run_round",
            "        except GatewayClosed:\n            raise\n",
            "        except Exception:\n            raise\n",
        ),
    ),
    Mutant(
        "X70",
        "operations",
        "An error in on_alert reaches the caller",
        Edit(
            "Callbacks._deliver_one",
            '_logger.exception("the alert callback failed on: %s", news.message)',
            "raise",
        ),
    ),
    Mutant(
        "X71",
        "operations",
        "A fill that leaves the state as it was is not announced",
        Edit(
            "Book.learn",
            "(order.state, order.filled) != (old.state, old.filled)",
            "order.state != old.state",
        ),
    ),
    Mutant(
        "X73",
        "operations",
        "The status leaves out the kill switch",
        Edit("Gateway.status", "switch_on=on", "switch_on=False"),
    ),
    Mutant(
        "X75",
        "operations",
        "The position limit leaves out the starting position",
        Edit(
            "Admission._positions",
            "self.book.account.position(order.symbol)",
            "self.book.account.positions.get(order.symbol, order.filled)",
        ),
    ),
    Mutant(
        "X76",
        "operations",
        "The starting position can change after fills",
        Edit(
            "Account.starting_from", "for symbol in traded & positions.keys():", "for symbol in ():"
        ),
    ),
    Mutant(
        "X81",
        "operations",
        "A settled order is disputed again",
        Edit(
            "Evidence.report",
            "if order.resolution is not None and order.state in ENDED:",
            "if False:",
        ),
    ),
    Mutant(
        "X82",
        "operations",
        "An accepted orphan is forgotten, with its fills",
        Edit(
            "Resolver._accept",
            "if order is None or (holder is not None and holder.may_exist):",
            "if True:",
        ),
    ),
    Mutant(
        "X93",
        "operations",
        "A settled order that still works does not stop trading",
        Edit(
            "Evidence._after_resolution",
            "if read_begun is not None or report.state in",
            "if report.state in",
        ),
    ),
)
