"""A bot as the subject: what it is asked, what it says it believes, and how its runs heal."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial
from typing import Any, TypeVar

from orderproof import mockex
from orderproof.fault_injection import Caller
from orderproof.mockex import EXACT
from orderproof.models import steps
from orderproof.models.errors import BotError
from orderproof.models.focus import Focus
from orderproof.models.history import (
    Action,
    Call,
    Disturbed,
    Event,
    Healed,
    Killed,
    Observed,
    Probed,
    RequestRecord,
    Rested,
)
from orderproof.models.subjects.adapter.adapter import Adapter, Request, has
from orderproof.models.subjects.adapter.attribution import ByTerms
from orderproof.models.subjects.adapter.host import BotHost
from orderproof.models.world.driver import HEALING_INTERVALS_SECONDS, PROBE, Driver
from orderproof.models.world.fault_plan import NoFaults
from orderproof.models.world.stage import Stage
from orderproof.models.world.stepped_wire import SteppedWire
from orderproof.printing import printable

_Choice = TypeVar("_Choice")

# Bots make IDs from the clock, and no two of their actions really begin in one second.
SECONDS_BETWEEN_ACTIONS = 1


class BotDriver(Driver):
    host: BotHost

    def __init__(
        self,
        stage: Stage,
        wire: SteppedWire,
        adapter: type[Adapter],
        focus: Focus,
        hears_prints: bool,
    ) -> None:
        super().__init__(stage, wire)
        stage.dialect.list_too(adapter.symbols)
        stage.charge_fees()
        stage.symbols["main"] = next(iter(adapter.symbols), stage.symbols["main"])
        self.attribution = ByTerms(stage)
        self.host = BotHost(self, adapter, focus, hears_prints)
        self._adapter = adapter
        self._switches_when_observed = 0
        self._latest: Caller | None = None
        stage.dialect.lines.on_lacking = lambda what: self._lacks(
            f"a stream was refused, as the mock lacks {printable(what)}"
        )

    def terms_for(self, step: steps.Submit) -> mockex.Terms:
        """Each request gets a price of its own, by which an order without a client ID is known."""
        if step.name in self.submitted:
            return self.submitted[step.name]
        adapter, number = self._adapter, self.first_turn + len(self.submitted)

        def in_turn(declared: Sequence[_Choice], usual: _Choice) -> _Choice:
            return list(declared)[number % len(declared)] if declared else usual

        symbol = in_turn(adapter.symbols, self.stage.symbol(step.symbol))
        quantity, lot = Decimal(step.quantity), self.stage.dialect.instruments[symbol].lot
        while lot and EXACT.remainder(quantity, lot):  # 0.3 of a coin is 3 of a share
            quantity = quantity.scaleb(1, EXACT)
        return mockex.Terms(
            symbol,
            step.side if step.side in adapter.sides else in_turn(adapter.sides, step.side),
            Decimal(in_turn(adapter.quantities, quantity)),
            Decimal(in_turn(adapter.prices, Decimal(step.price) + number)),
        )

    def request_for(self, name: str, terms: mockex.Terms) -> Request:
        # Bots put the ID into client order IDs, which take letters and digits.
        return Request(name.replace(" ", ""), terms.symbol, terms.side, terms.quantity, terms.price)

    def handle_for(self, record: RequestRecord) -> Request:
        return self.request_for(record.id, record.offered[0])

    def owner_of(self, action: Action, placement: mockex.Operation) -> RequestRecord:
        return self.attribution.owner_of_call(action, placement)

    def disturb(self, step: steps.Disturb) -> None:
        lines = self.stage.dialect.lines
        for channel in dict.fromkeys(line.stream.about for line in lines.open):
            self.faults[f"stream_{step.how}"] += 1
            self.stage.emit(Disturbed(self.clock.now))
            lines.disturb(step.how, channel)

    def poll(self, step: steps.Poll) -> None:
        if has(self._adapter, "poll"):
            super().poll(step)
        else:
            self.run(step, lambda: None)  # it is started, at least

    def pass_time(self, until: float) -> None:
        """A bot with threads or tasks of its own lives through the last minute of the wait."""
        if self.life is not None and self.host.is_busy:
            super().pass_time(until - 60)
            self._idle(partial(self.host.invoke, "idle", until))
        super().pass_time(until)

    def act(self, *arguments: Any, **keywords: Any) -> Action:
        self.clock.advance_to(self.clock.now + SECONDS_BETWEEN_ACTIONS)
        self._latest = self.scheduler.current
        return super().act(*arguments, **keywords)

    def ended(self, action: Action) -> None:
        if action.error and not isinstance(action.error, BotError):  # the bot's come as those
            self.stage.cannot_judge(f"orderproof itself raised {action.error!r}", action.error)
        if (
            action.kind == "submit"
            and action.error
            and action.request
            and not action.request.placements
        ):
            self.attribution.turned_down.add(action.request.id)

    def sending(self, call: Call) -> None:
        """What the mock lacks, a real venue might have done. So it is never passed over."""
        operation = call.operation
        if operation.lacking and call.http:
            what = printable(f"{call.http.method} {call.http.target.partition('?')[0]}")
            place = f" from {call.origin.place}" if call.origin else ""
            why = f"{what}{place} was refused, as the mock lacks {printable(operation.lacking)}"
            if operation.writes:
                hint = "A real venue might have taken it"
                if not any("venue" in vars(each) for each in self._adapter.__mro__[:-2]):
                    hint = f"The adapter sets no `venue`, so it is {self._adapter.venue!r}"
                self.stage.cannot_judge(f"{why}. {hint}")
            self._lacks(why)
        elif operation.terms is not None and operation.terms.amount:
            self.stage.cannot_judge(
                f"the bot ordered by amount ({operation.terms.amount:f} of money), and an "
                "adapter's requests are for a quantity; use `orderproof run`"
            )

    def _lacks(self, why: str) -> None:
        self.stage.lacking = self.stage.lacking or why
        self.stage.tally.caveats.add(f"what the bot does with this read: {why}")

    def observe(self) -> None:
        unchanged = self._switches_when_observed == self.scheduler.switches
        if self.life is None or unchanged or not has(self._adapter, "belief"):
            return
        if self.host.is_busy:  # its threads and tasks may call the venue meanwhile
            self._idle(self._read_beliefs)
        else:
            self._read_beliefs()
        self._switches_when_observed = self.scheduler.switches

    def rest(self, finish_step: Callable[[], None]) -> None:
        self._catch_up(finish_step)
        self.stage.emit(Rested(self.clock.now))

    def _catch_up(self, finish_step: Callable[[], None]) -> None:
        for _ in self.rounds():
            self.poll(steps.Poll())
            finish_step()
            if not self.ledger.in_transit and self.stage.audience.is_content(
                Healed(self.clock.now)
            ):
                break

    def heal(self, finish_step: Callable[[], None]) -> None:
        stage = self.stage

        def probe(name: str) -> RequestRecord:
            self.submit(steps.Submit(name))
            finish_step()
            return self.ledger.requests[name]

        ends_at = self.clock.now + sum(HEALING_INTERVALS_SECONDS)
        self._catch_up(finish_step)
        if any(map(_leaves_doubt, stage.history)):
            # A bot may give up on a doubt much later, and send the order again.
            self.pass_time(ends_at)
            self.poll(steps.Poll())
            self._catch_up(finish_step)
        stage.emit(Healed(self.clock.now))
        record = probe(PROBE)
        if not record.orders:
            # It may rightly be waiting for its doubts to settle, or for its working orders to end.
            for order in stage.exchange.orders:
                if order.working and order.id in self.ledger.by_order_id:
                    stage.exchange.end(order, "expired")
            for _ in self.rounds():
                self.poll(steps.Poll())
            record = record if record.orders else probe(f"another {PROBE}")
        stage.emit(Probed(self.clock.now, record))

    def _idle(self, invoke: Callable[[], object]) -> None:
        """Let its threads and tasks run. They meet what is left of the latest step's faults."""
        latest = self._latest
        assert latest is not None, "a bot that is up has been started"
        step = None if isinstance(self.wire.plan, NoFaults) else latest.context.step

        def carry_on() -> object:
            assert self._latest is not None
            if step is not None:
                self._latest.seen, self.action().goes_on_from = latest.seen, latest.context
            return invoke()

        self.run(step, lambda: self.act("idle", step, carry_on))

    def _read_beliefs(self) -> None:
        records = [each for each in self.ledger.requests.values() if each.offered]
        try:
            beliefs = self.host.invoke("beliefs", list(map(self.handle_for, records)))
        except BotError as error:
            self.stage.cannot_judge(f"belief() raised:\n{error.traceback}")
            return
        for record, belief in zip(records, beliefs, strict=True):
            self.believe(record, belief, None)
        self.stage.emit(Observed(self.clock.now))


def _leaves_doubt(event: Event) -> bool:
    if type(event) is Killed:
        return any(action.places for action in event.cut_short)
    if type(event) is not Call or event.operation.terms is None:
        return False
    return event.outcome not in ("found", "refused", "rate_limited", "unconnected")
