"""One run, from inside its box: the services, the program and its lives, and when to stop."""

import os
import re
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from functools import partial

from orderproof.fault_injection import VirtualClock
from orderproof.fault_injection.box.keeper import Keeper
from orderproof.fault_injection.box.limits import NoBox, Runaway
from orderproof.fault_injection.box.processes import Processes
from orderproof.fault_injection.box.virtual_time import VirtualTime
from orderproof.models.cases import STILL_SECONDS, Case, Trouble
from orderproof.models.errors import CannotJudge
from orderproof.models.history import (
    Answered,
    Event,
    Happened,
    Killed,
    PositionsTold,
    Printed,
    Returned,
)
from orderproof.models.judge import neglect
from orderproof.models.record import Record
from orderproof.models.subjects.program import packing
from orderproof.models.subjects.program.events import dust_of
from orderproof.models.subjects.program.output import Output
from orderproof.models.subjects.program.program import Service
from orderproof.models.subjects.program.setting import Setting
from orderproof.models.subjects.program.signals import Sender
from orderproof.models.subjects.program.torn_saves import TornSaves
from orderproof.models.subjects.program.venue import BoxedVenue
from orderproof.models.subjects.program.wire import ProgramWorld
from orderproof.printing import printable

RESTART_SECONDS = 5
MOST_LIVES = 12
STOP_SECONDS = 30  # from SIGTERM to SIGKILL
PROBES, PROBE_EVERY_SECONDS = 3, 70
_STARTUP_SECONDS = 60
_LATER_START_SECONDS = 37  # for each variation after the first
_MOST_PRICE_SAMPLES = 2000
# A proxy may also be named in a file that the program loads, such as `.env`.
_VARIABLES = {"PYTHONUNBUFFERED": "1", "no_proxy": "*", "NO_PROXY": "*"}
_NUMBER = r"(-?\d+(?:\.\d*)?(?:[eE][-+]?\d\d?)?)"


def run_in_the_box(setting: Setting, case: Case) -> Record:
    began, settings = time.monotonic(), setting.program.settings
    os.chdir(settings.folder)
    try:
        keeper = Keeper(settings.most_memory_mib, settings.most_written_mib)
    except OSError as error:
        raise NoBox(str(error)) from None
    supervisor = _Supervisor(setting, case, keeper)
    try:
        supervisor.run()
    except Runaway as error:
        raise CannotJudge(f"the program was stopped, as {error}{supervisor.last_words()}") from None
    record = supervisor.finished_record()
    record.real_seconds = time.monotonic() - began
    return record


class _Supervisor:
    def __init__(self, setting: Setting, case: Case, keeper: Keeper) -> None:
        self._setting, self._settings, self._case = setting, setting.program.settings, case
        self._record, self._clock = Record(case), VirtualClock()
        self._keeper, self._machine = keeper, Processes(keeper)
        start = time.time()
        if setting.is_virtual:
            start = setting.opening_time(case)
            self._machine = VirtualTime(
                keeper, start, case.seed + (case.variation << 32), self._settings.most_busy_seconds
            )
        self._venue = BoxedVenue(
            self._record,
            partial(setting.dialect, case),
            self._clock,
            start,
            self._kill,
            self._machine.step_the_wall_clock,
        )
        self._venue.listen(setting.authority.server_context())
        inherited = {
            name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")
        }
        self._variables = inherited | setting.authority.install() | _VARIABLES
        if self._settings.terminal and inherited.get("TERM", "dumb") == "dumb":
            self._variables["TERM"] = "xterm"
        keeper.stand_in_for = setting.authority.stand_in_for
        keeper.before_a_read = self._venue.wire.secrets.learn_from_file
        keeper.before_emptying = self._before_emptying
        self._torn_saves = TornSaves(self._record, self._kill_in_a_save)
        self._venue.wire.secrets.learn_from_command(self._settings.command)
        self._outputs = [
            Output(self._record.history, self._clock.elapsed, terminal=self._settings.terminal)
        ]
        self._sender: Sender | None = None
        self._life: int | None = None
        self._lives = 0
        self._stop: Trouble | None = None  # a polite one, while it is under way
        self._world, self._checked = ProgramWorld(self._venue.wire, self._clock), 0  # events
        self._ends_at = self._settings.minutes * 60 * case.stretch

    def run(self) -> None:
        settings, case, symbols = self._settings, self._case, self._setting.traded
        if case.spare_holdings:
            self._venue.events.add_spare_holdings(symbols)
        if case.foreign_orders:
            self._venue.events.add_foreign_orders(symbols)
        for service in settings.services:
            self._start_service(service)
        if settings.signals is not None:
            symbol = next(iter((*self._setting.program.symbols, *self._venue.dialect.instruments)))
            self._sender = Sender(settings.signals, self._venue, self._clock, symbol, self._kill)
            self._keeper.before_going_on = self._before_a_file_call
        self._pass_time(_LATER_START_SECONDS * max(case.variation - 1, 0))
        self._start()
        while self._clock.now < self._end and not self._has_died_for_nothing():
            self._pass_time(self._clock.now + (30 if self._machine.is_virtual else 1))
        for _ in range(PROBES if settings.probe and self._record.has_traded else 0):
            if self._probe(settings.probe or ()):
                break
            self._pass_time(self._clock.now + PROBE_EVERY_SECONDS, past_the_end=True)
        self._keeper.weigh()

    def finished_record(self) -> Record:
        record, venue, exchange = self._record, self._venue, self._venue.dialect.exchange
        self._outputs[0].finish()
        self._check_what_is_new()
        record.seconds = self._clock.now
        for symbol in {each.terms.symbol for each in exchange.orders}:
            record.prices[symbol] = prices = self._prices_of(symbol)
            lowest = Decimal(min(price for _, price in prices))
            record.dust[symbol] = dust_of(exchange.instrument(symbol), lowest)
        record.unlisted, record.past_read = venue.dialect.unlisted, exchange.past_read()
        record.other_hosts, record.distrusted = (
            venue.names.strangers,
            venue.sockets.failed_handshakes,
        )
        record.other_addresses = self._keeper.refused_addresses
        record.refused_writes, record.peak_bytes = (
            self._keeper.refused_writes,
            self._keeper.peak_bytes,
        )
        record.waits_for_input = bool(self._life and self._machine.waits_for_input(self._life))
        record.real_timers = self._machine.unsupported
        packing.pack(record, venue.wire.secrets)
        return record

    def _prices_of(self, symbol: str) -> list[tuple[float, float]]:
        tape, now = self._venue.dialect.exchange.feed(symbol).tape, self._venue.dialect.clock.now()
        began = now - self._clock.now
        last = tape.latest_id(now)
        trades = range(tape.latest_id(began), last + 1)
        return [
            (max(tape.moment_of(each) - began, 0), float(tape.price(each)))
            for each in trades[:: len(trades) // _MOST_PRICE_SAMPLES + 1]
        ]

    def _pass_time(self, until: float, *, past_the_end: bool = False) -> None:
        clock, machine = self._clock, self._machine
        files = [self._venue.sockets, self._venue.names.socket, *self._outputs]
        until = until if past_the_end else min(until, self._end)
        while clock.now < until:
            machine.run(lambda: min(clock.next_due_at, until), self._serve, files)
            clock.advance_to(machine.now + 1e-9)
            if self._life in machine.exits and not machine.is_alive(self._life or 0):
                self._exited(machine.exits[self._life or 0])

    def _serve(self) -> bool:
        self._clock.advance_to(self._machine.now)
        has_served = any([each.read() for each in self._outputs])  # noqa: C419
        has_served |= bool(self._sender and self._sender.serve()) | self._venue.serve()
        self._check_what_is_new()
        return has_served

    def _check_what_is_new(self) -> None:
        """The user's invariants, once the venue has done all that one call or one trade brings."""
        history, breaches = self._record.history, self._record.breaches
        news, self._checked = history[self._checked :], len(history)
        for each in self._setting.program.invariants if news else ():
            try:
                each.check(self._world)
            except AssertionError as error:
                breaches.setdefault(each.name, (str(error), self._clock.now))
            except Exception as error:
                raise CannotJudge(f"the invariant {each.name} raised {error!r}") from None
        for event in (each for each in news if isinstance(each, Answered)):
            if event.call.answer is not None:  # or it is still on its way
                packing.lighten(event.call)

    @property
    def _end(self) -> float:
        if self._venue.ends_at is None:
            return self._ends_at
        return max(self._venue.ends_at, self._record.calm_at + STILL_SECONDS)  # time to recover

    def _start(self) -> None:
        self._lives += 1
        self._venue.wire.begin_a_life()
        self._life = self._machine.start(
            self._settings.command, self._variables, self._outputs[0].theirs
        )

    def _kill(self, trouble: Trouble) -> None:
        if (life := self._life) is None:
            return
        self._venue.lasts_until(self._clock.now + trouble.down_seconds)
        if trouble.kill == "politely":
            self._stop = trouble
            self._machine.ask_to_stop(life)
            at_last = partial(self._kill_now, life, trouble.down_seconds)
            self._clock.call_at(self._clock.now + STOP_SECONDS, at_last)
        else:
            self._kill_now(life, trouble.down_seconds)

    def _before_a_file_call(self) -> None:
        assert self._sender is not None
        self._clock.advance_to(self._machine.now)
        self._sender.kill_if_answered()

    def _before_emptying(self, path: str, thread_id: int) -> None:
        if self._life is not None and self._machine.is_of(self._life, thread_id):
            self._torn_saves.before_emptying(
                path, is_due=self._clock.now < self._venue.events.tears_saves_until
            )

    def _kill_in_a_save(self, what: str) -> None:
        self._clock.advance_to(self._machine.now)
        self._venue.wire.note(Happened(self._clock.now, what))
        self._kill(Trouble("save", kill="before"))

    def _kill_now(self, life: int, down_seconds: float) -> None:
        if life == self._life:
            self._machine.kill(life)
            self._ended(Killed(self._clock.now, False, [self._venue.wire.life]), down_seconds)

    def _exited(self, code: int) -> None:
        """As a service manager would, it starts again what dies."""
        has_begun = self._record.has_traded or self._record.troubled
        is_over = self._setting.ends_by_itself or not has_begun or not (code or self._case.troubles)
        stays_down = (is_over and not self._stop) or self._lives >= MOST_LIVES
        self._venue.wire.life.result = code
        down_seconds = self._stop.down_seconds if self._stop else RESTART_SECONDS
        returned = Returned(self._clock.now, self._venue.wire.life)
        self._ended(returned, None if stays_down else down_seconds)

    def _ended(self, event: Event, down_seconds: float | None) -> None:
        self._outputs[0].finish()
        self._venue.wire.note(event)
        if self._stop:
            self._venue.lasts_until(self._clock.now + (down_seconds or 0))
        self._life = self._stop = None
        self._venue.serve()
        if down_seconds is not None:
            self._clock.call_at(self._clock.now + down_seconds, self._start)

    def _has_died_for_nothing(self) -> bool:
        return self._life is None and not (self._record.has_traded or self._record.troubled)

    def _start_beside(self, command: Sequence[str]) -> tuple[int, list[Event]]:
        """Returns its process ID, and the list that fills with what it prints."""
        said: list[Event] = []
        self._outputs.append(Output(said, self._clock.elapsed))
        return self._machine.start(command, self._variables, self._outputs[-1].theirs), said

    def _start_service(self, service: Service) -> None:
        pid, said = self._start_beside(service.command)
        give_up_at = self._clock.now + _STARTUP_SECONDS
        while self._machine.is_alive(pid) and self._clock.now < give_up_at:
            self._pass_time(self._clock.now + 1, past_the_end=True)
            with suppress(OSError), socket.create_connection(("127.0.0.1", service.port), 1):
                return
        why = f"the service {service.command[0]} did not open port {service.port}"
        raise CannotJudge(why + self.last_words(said))

    def _probe(self, command: Sequence[str]) -> bool:
        """Returns whether it agrees with the venue."""
        pid, said = self._start_beside(command)
        give_up_at = self._clock.now + _STARTUP_SECONDS
        while pid not in self._machine.exits and self._clock.now < give_up_at:
            self._pass_time(self._clock.now + 0.25, past_the_end=True)
        self._outputs.pop().finish()
        exchange = self._venue.dialect.exchange
        traded = sorted({each.terms.symbol for each in exchange.orders})
        positions = {}
        for line in (each.line for each in said if isinstance(each, Printed)):
            found = re.fullmatch(rf"\s*(?:(\S+?)\s*[= ]\s*)?{_NUMBER}", line)
            if found and (found[1] in traded or (not found[1] and len(traded) == 1)):
                positions[found[1] or traded[0]] = Decimal(found[2])
        if not positions or self._machine.exits.get(pid):
            raise CannotJudge(
                f"the probe must print a position, or lines of SYMBOL=N{self.last_words(said)}"
            )
        truth = {
            each: exchange.account.position(each).quantity - exchange.holdings.get(each, 0)
            for each in traded
        }
        self._record.history.append(probed := PositionsTold(self._clock.now, positions, truth))
        return not neglect.disagreements(self._record, probed)

    def last_words(self, said: list[Event] | None = None) -> str:
        """By default, the program's own."""
        said = self._record.history if said is None else said
        lines = [each.line for each in said if isinstance(each, Printed)]
        shown = list(self._venue.wire.secrets.hide_lines(lines[-50:]))[-8:]
        return "".join(f"\n  | {printable(each)}" for each in shown)
