"""Which invariants an adapter lets us check, and what would enable the rest."""

from collections.abc import Collection, Mapping

from orderproof.gateway.values.amounts import parse_amount
from orderproof.models.bots.adapter import Adapter, has
from orderproof.models.errors import CannotJudge

DURABLE = "durable-state"

# Each with the methods that it needs.
_OF_EVERY_BOT = {
    "one-order-per-request": (),
    "order-matches-request": (),
    "retry-after-honored": (),
    "bounded-retries": (),
    "foreign-orders-untouched": (),
    "trading-resumes": (),
    "monotonic-fills": ("belief",),
    "no-invented-fills": ("belief",),
    "terminal-stays-terminal": ("belief",),
    "dead-means-dead": ("belief",),
    "books-converge": ("belief", "poll"),
}
_IF_PROMISED = {
    DURABLE: (),
    "idempotent-submit": (),
    "closed-while-in-doubt": (),
    "safe-resend": (),
    "within-rate": (),
    "cancels-complete": ("cancel", "poll"),
    "no-unasked-cancels": (),
    "journal-before-send": ("belief",),
}


def judged(adapter: type[Adapter]) -> set[str]:
    return {
        name
        for name, needs in _wanted(adapter).items()
        if name not in adapter.waived and all(has(adapter, method) for method in needs)
    }


def caveats(adapter: type[Adapter]) -> list[str]:
    """A sentence for each thing that a pass does not cover."""
    lines = [f"{name}: waived, because {why}" for name, why in adapter.waived.items()]
    by_need: dict[str, list[str]] = {}
    for name, needs in _wanted(adapter).items():
        lacking = [f"{method}()" for method in needs if not has(adapter, method)]
        if lacking and name not in adapter.waived:
            by_need.setdefault(" and ".join(lacking), []).append(name)
    lines += [f"{', '.join(names)}: give the adapter {need}" for need, names in by_need.items()]
    unshowable = set(adapter.promises) - _IF_PROMISED.keys() - _OF_EVERY_BOT.keys()
    lines += [f"{name}: promised, but no adapter can show it" for name in unshowable]
    if unpromised := [name for name in _IF_PROMISED if name not in adapter.promises]:
        lines.append(f"{', '.join(unpromised)}: list any in the adapter's `promises`")
    if not has(adapter, "cancel"):
        lines.append("cancels: give the adapter cancel()")
    if not adapter.late_arrivals:
        lines.append("requests that land beyond the stated bounds: set `late_arrivals = True`")
    return lines


def check_declarations(adapter: type[Adapter], invariants: Collection[str]) -> None:
    name = adapter.__qualname__
    for method in ("start", "submit"):
        if not has(adapter, method):
            raise CannotJudge(f"{name} needs a {method}() method")
    if not isinstance(adapter.waived, Mapping) or not all(adapter.waived.values()):
        raise CannotJudge(f"{name}.waived must map each invariant's name to a reason")
    for field in ("promises", "symbols", "prices", "quantities", "sides"):
        if isinstance(getattr(adapter, field), str):
            raise CannotJudge(f"{name}.{field} must be a list or a set, not one text")
    if unknown := {*adapter.promises, *adapter.waived} - {*invariants, DURABLE}:
        raise CannotJudge(f"{name} names {min(unknown)!r}, which is not an invariant")
    if not adapter.sides or set(adapter.sides) - {"buy", "sell"}:
        raise CannotJudge(f"{name}.sides must hold 'buy', 'sell' or both")
    for amount in (*adapter.prices, *adapter.quantities):
        try:
            parse_amount(amount)
        except ValueError as error:
            raise CannotJudge(f"each of {name}'s prices and quantities {error}") from None


def _wanted(adapter: type[Adapter]) -> dict[str, tuple[str, ...]]:
    promised = {name: needs for name, needs in _IF_PROMISED.items() if name in adapter.promises}
    return {**_OF_EVERY_BOT, **promised}
