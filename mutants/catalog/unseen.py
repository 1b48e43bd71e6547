"""N01 to N04: bugs that lose money, and that a judge full of excuses does not see."""

from orderproof.mutants.mutant import Edit, Mutant

UNSEEN = (
    Mutant(
        "N01",
        "unseen",
        "A replacement ignores the fills of an order that a person has settled",
        Edit(
            "replacing._left",
            "EXACT.subtract(old.quantity, old.possibly_filled)",
            "old.quantity if old.resolution else EXACT.subtract(old.quantity, old.possibly_filled)",
        ),
    ),
    Mutant(
        "N02",
        "unseen",
        "An adopted order does not count toward the position limit",
        Edit(
            "Book._count", "order.exposure, sign,", "order.exposure, sign * (not order.is_adopted),"
        ),
    ),
    Mutant(
        "N03",
        "unseen",
        "halt() leaves an order that is being sent out of what it returns",
        Edit(
            "Gateway.halt",
            "left = parts.canceler.live(parts.book.unfinished.values())",
            "left = [each for each in parts.canceler.live(parts.book.unfinished.values()) "
            'if each.state != "SUBMITTING"]',
        ),
    ),
    Mutant(
        "N04",
        "unseen",
        "Polls go on canceling after resume()",
        Edit(
            "Reconciler._begin",
            "halted = self.switch.is_on()",
            "halted = self.switch.is_on() or vars(self).get('was_halted', False)\n"
            "        self.was_halted = halted",
        ),
    ),
)
