"""The reverse of each promise on a stop that is kept, a flatten, and the account's own loss."""

from orderproof.mutants.mutant import Edit, Mutant

STOPS = (
    Mutant(
        "X301",
        "added rule",
        "A stop that is gone is not placed anew",
        Edit(
            "Guarding.next_act",
            "if stop and self._fits(stop) else",
            "if not stop or self._fits(stop) else",
        ),
    ),
    Mutant(
        "X302",
        "added rule",
        "The stop of protect() does not grow with the position",
        Edit("Guarding._fits", "lacks <= 0 and ", ""),
    ),
    Mutant(
        "X303",
        "added rule",
        "A second protect() leaves the stop where it was",
        Edit(
            "Protector.protect",
            "if old is None or replace(old, is_due=False, move=None) != guard:",
            "if old is None:",
        ),
    ),
    Mutant(
        "X304",
        "added rule",
        "A price that is past the stop closes nothing",
        Edit("Guarding._passed", 'return MarkDue(guard, "stop")', "return None"),
    ),
    Mutant(
        "X305",
        "added rule",
        "A target that rests nowhere is not watched",
        Edit("Guarding._passed", 'return MarkDue(guard, "target")', "return None"),
    ),
    Mutant(
        "X306",
        "added rule",
        "A restart forgets which stops are wanted",
        Edit("Book.__init__", "barred={}", "barred={}, guards={}"),
    ),
    Mutant(
        "X307",
        "added rule",
        "A stop is left too large for a position that has shrunk",
        Edit("Guarding._fits", "if self._is_too_large():", "if False:"),
    ),
    Mutant(
        "X308",
        "added rule",
        "A flatten goes by the journal, and not by what the account shows",
        Edit("closing.next_act", "shown = room.least([now.figure or ZERO], side)", "shown = most"),
        Edit("possible_holdings", "EXACT.add(account.total(symbol), gap)", "account.total(symbol)"),
    ),
    Mutant(
        "X309",
        "added rule",
        "A symbol that is dropped from the limits loses its exits",
        Edit("Admission._exit_refusal", " and not self.book.account.position(order.symbol)", ""),
    ),
    Mutant(
        "X310",
        "added rule",
        "Entries go on while the position is disputed",
        Edit("Admission._refusal", "if room.disputes(account, self.book.suspected):", "if False:"),
    ),
    Mutant(
        "X311",
        "added rule",
        "Alpaca: our own entry is left in the way of an exit",
        Edit("Situation.opposites", "if not self.rules.refuses_opposites:", "if True:"),
        Edit("Guarding._move", "or (now.rules.refuses_opposites and failures % 2 == 1)", ""),
    ),
    Mutant(
        "X312",
        "added rule",
        "Funding is left out of the day's loss",
        Edit("Valuer._book_charge", "if was_ours and", "if False and"),
    ),
    Mutant(
        "X313",
        "added rule",
        "A target that could rest at the venue never does",
        Edit("Guarding._is_valid", "now.venue.default_time_in_force", '""'),
    ),
    Mutant(
        "X314",
        "added rule",
        "A protect that follows an unread stop-out is lost with the old position",
        Edit("Gateway.protect", "if stop is not None and", "if False and"),
    ),
    Mutant(
        "X315",
        "added rule",
        "A protect counts a stop that is further off as its own",
        Edit("Protector.has_its_stop", "guard.is_met_by(each) and ", ""),
    ),
    Mutant(
        "X316",
        "added rule",
        "What one stop cannot be for has none",
        Edit("stop_sizes", "len(sizes) < _MOST_STOPS", "False"),
    ),
    Mutant(
        "X317",
        "added rule",
        "A stop that a caller has canceled comes back",
        Edit("Gateway.cancel", "[order, *parts.guards.give_up(order)]", "[order]"),
    ),
    Mutant(
        "X318",
        "added rule",
        "A position that our close has opened, after a close by hand, makes no loss",
        Edit("Account.valued", "max(self.held(symbol), opened, key=abs)", "self.held(symbol)"),
    ),
    Mutant(
        "X319",
        "added rule",
        "An exit takes the room of a sale that someone has enlarged",
        Edit("amended", "largest_quantity, report.quantity", "largest_quantity, order.quantity"),
    ),
)
