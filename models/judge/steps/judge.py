"""Takes a history one event at a time, and notes the first breach of each invariant."""

from collections import Counter
from collections.abc import Collection, Iterable
from decimal import Context, getcontext, localcontext, setcontext

from orderproof.models.history import Breach, Event, Rested
from orderproof.models.judge.steps import following
from orderproof.models.judge.steps.registry import BUILT_IN, Check
from orderproof.models.judge.steps.run import Run, Setting

_WIDE = Context(prec=200)  # no sum or product of amounts is rounded in it


class Checks(dict[tuple[type[Event], str], list[Check]]):
    """Those that one subject is held to, by an event's type and its topic."""

    def __init__(self, abilities: frozenset[str], waived: Collection[str] = ()) -> None:
        self.all = [
            check
            for each in BUILT_IN.values()
            for check in each.checks
            if check.needs <= abilities and each.name not in waived
        ]

    def __missing__(self, key: tuple[type[Event], str]) -> list[Check]:
        on, topic = key
        self[key] = [
            each
            for each in self.all
            if issubclass(on, each.on) and topic in (each.topics or [topic])
        ]
        return self[key]


class Judge:
    def __init__(self, setting: Setting, checks: Checks, reached: Counter[str]) -> None:
        self.run = Run(setting)
        self.checks = checks
        self.breaches: dict[str, Breach] = {}
        self._reached = reached

    def take(self, event: Event) -> None:
        run, theirs = self.run, getcontext()
        setcontext(_WIDE)  # a `with` would copy it for each event
        try:
            following.before_the_checks(run, event)
            for check in self.checks[type(event), event.topic]:
                if run.met.isdisjoint(check.unless):
                    for verdict in check.function(run, event):
                        self._reached[check.name] += 1
                        if type(verdict) is str:
                            self.note(check.name, verdict)
            following.after_the_checks(run, event)
        finally:
            setcontext(theirs)

    def take_all(self, events: Iterable[Event]) -> dict[str, Breach]:
        for event in events:
            self.take(event)
        return self.breaches

    def would_hold(self, event: Rested) -> bool:
        """It changes nothing."""
        with localcontext(_WIDE):
            return not any(
                type(verdict) is str
                for check in self.checks[type(event), event.topic]
                if self.run.met.isdisjoint(check.unless) and check.name not in self.breaches
                for verdict in check.function(self.run, event)
            )

    def note(self, name: str, message: str) -> None:
        self.breaches.setdefault(name, Breach(name, message, self.run.steps, self.run.index))
