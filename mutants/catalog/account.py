"""The second series goes on: what others do to the account, the credentials and the folder."""

from orderproof.mutants.mutant import Edit, Mutant


def _reversed(id: str, fault: str, *edits: Edit) -> Mutant:
    return Mutant(id, "added rule", fault, *edits)


ACCOUNT = (
    _reversed(
        "X101",
        "A restored or new journal does not read the ended orders that it lacks",
        Edit("History.catch_up", "return self._read(", "return True or self._read("),
        Edit("History.read_what_trailed", "self._read(", "True or self._read("),
    ),
    _reversed(
        "X102",
        "A restored journal reads only the last hour of ended orders",
        Edit("History.catch_up", "min(since, now - MARGIN_SECONDS)", "now - MARGIN_SECONDS"),
    ),
    _reversed(
        "X103",
        "A repeat of a recovered request is placed again",
        Edit("Admission.stored", "if self.book.account.has_adopted", "if False"),
    ),
    _reversed(
        "X104",
        "A report on an order that the venue had refused is ignored",
        Edit("_only_confirms_refusal", " and report.state in ENDED and not report.filled", ""),
    ),
    _reversed(
        "X105",
        "The venue's positions are never compared with the journal's",
        Edit("PositionCheck._compared", "if not gap or ", "if True or "),
    ),
    _reversed(
        "X106",
        "The position limit ignores the venue's figure",
        Edit("Admission._positions", "self.book.account.difference(order.symbol)", "0"),
    ),
    _reversed(
        "X107",
        "Any account is taken for the journal's own",
        Edit("Access.identify", "known in (None, account_id)", "True"),
    ),
    _reversed(
        "X109",
        "The gateway stays closed after the credentials are renewed",
        Edit("Access._let_in", "self._unbar(*_SENTENCES)", "pass"),
    ),
    _reversed(
        "X110",
        "A fee that is taken in the coin stays in the position",
        Edit("Account.position", "self.fees.get(symbol, ZERO)", "ZERO"),
    ),
    _reversed(
        "X111",
        "An order that someone has enlarged does not stop trading",
        Edit("adds_risk", "report.quantity > order.quantity or ", ""),
    ),
    _reversed(
        "X112",
        "An order that someone has replaced is not followed to its successor",
        Edit("Evidence._merge", "order = amendments.moved_on(order, report)", "pass"),
    ),
    _reversed(
        "X113",
        "A total that the venue has lowered is taken for a stale read for ever",
        Edit("Corrections.weigh_total", "elif read_begun >= ", "elif False and read_begun >= "),
    ),
    _reversed(
        "X115",
        "A wait for new orders is ignored",
        Edit("Client._heed", "self._cooldown.hold_placements(seconds)", "pass"),
    ),
    _reversed(
        "X116",
        "A wait for new orders holds back cancels too",
        Edit("Client._heed", "self._cooldown.hold_placements(", "self._cooldown.extend("),
    ),
)
