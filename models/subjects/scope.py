"""Which invariants an adapter lets us check, and what would enable the rest."""

from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches

from orderproof.gateway.values.amounts import parse_amount
from orderproof.models.errors import CannotJudge
from orderproof.models.judge.steps import BUILT_IN, DURABLE, RETIRED
from orderproof.models.subjects.adapter.adapter import Adapter, has

METHODS = ("cancel", "poll", "belief")
# What goes unchecked without each promise, where the invariant's name does not say it plainly.
_WITHOUT = {
    "idempotent-submit": "a signal that is delivered twice, since no request was repeated",
    "cancels-complete": "a cancel that meets a fault",
    DURABLE: "what it remembers after a kill",
}
_NEVER_MET = (
    "what no adapter meets: orders that someone else amends or replaces, corrected or reissued "
    "trades, a refusal that was placed all the same, trades by hand, splits, a restored backup, "
    "another account's keys, and a second copy of the bot"
)


def abilities(adapter: type[Adapter]) -> frozenset[str]:
    return frozenset({*(method for method in METHODS if has(adapter, method)), *adapter.promises})


def caveats(adapter: type[Adapter]) -> list[str]:
    """A sentence for each thing that a pass does not cover."""
    lines = [f"{name}: waived, because {why}" for name, why in adapter.waived.items()]
    by_need: dict[str, list[str]] = {}
    promisable = [DURABLE]
    for name, each in BUILT_IN.items():
        if not each.binds_bots:
            lines += [f"{name}: promised, but no adapter can show it"] * (name in adapter.promises)
            continue
        if name in _WITHOUT or any(name in check.needs for check in each.checks):
            promisable.append(name)
        lacking = [f"{method}()" for method in each.needs if not has(adapter, method)]
        is_wanted = name in adapter.promises or not each.must_be_promised
        if lacking and is_wanted and name not in adapter.waived:
            by_need.setdefault(" and ".join(lacking), []).append(name)
    lines += [f"{', '.join(names)}: give the adapter {need}" for need, names in by_need.items()]
    unpromised = [name for name in promisable if name not in adapter.promises]
    lines += [
        f"{_WITHOUT[name]}: list {name} in the adapter's `promises`"
        for name in unpromised
        if name in _WITHOUT
    ]
    if others := [name for name in unpromised if name not in _WITHOUT]:
        lines.append(f"{', '.join(others)}: list any in the adapter's `promises`")
    if not adapter.late_arrivals:
        lines.append("requests that land beyond the stated bounds: set `late_arrivals = True`")
    if not adapter.pays_fees:
        lines.append("fees: set `pays_fees = True`")
    return [*lines, *_misspellings(adapter), _NEVER_MET]


def _misspellings(adapter: type[Adapter]) -> Iterator[str]:
    """A misspelled method or setting would switch its checks off in silence."""
    unset = [
        name
        for name, default in vars(Adapter).items()
        if not name.startswith("_") and getattr(adapter, name) is default
    ]
    for name in (each for each in dir(adapter) if not hasattr(Adapter, each)):
        for meant in get_close_matches(name, unset, 1, 0.82):
            yield f"`{meant}`, which the adapter lacks. Is its `{name}` meant for that?"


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
    if unknown := {*adapter.promises, *adapter.waived} - {*invariants, *RETIRED, DURABLE}:
        raise CannotJudge(f"{name} names {min(unknown)!r}, which is not an invariant")
    if not adapter.sides or set(adapter.sides) - {"buy", "sell"}:
        raise CannotJudge(f"{name}.sides must hold 'buy', 'sell' or both")
    for field in ("most_memory_mib", "most_written_mib"):
        if type(limit := getattr(adapter, field)) is not int or not 0 < limit < 2**30:
            raise CannotJudge(f"{name}.{field} must be a whole number above 0")
    for amount in (*adapter.prices, *adapter.quantities):
        try:
            parse_amount(amount)
        except ValueError as error:
            raise CannotJudge(f"each of {name}'s prices and quantities {error}") from None
