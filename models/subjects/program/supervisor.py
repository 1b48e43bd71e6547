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
from orderproof.models.errors import CannotJudge
from orderproof.models.subjects.program import neglect
from orderproof.models.subjects.program.case import Case, Trouble
from orderproof.models.subjects.program.output import Output
from orderproof.models.subjects.program.program import Service
from orderproof.models.subjects.program.record import (
    Called,
    Entry,
    Lived,
    Printed,
    Probed,
    Record,
    Signaled,
    TurnedAway,
)
from orderproof.models.subjects.program.setting import Setting
from orderproof.models.subjects.program.signals import Sender
from orderproof.models.subjects.program.venue import BoxedVenue
from orderproof.printing import printable

RESTART_SECONDS = 5
MOST_LIVES = 12
WATCH_SECONDS = 240  # after the last trouble, at least
PROBES, PROBE_EVERY_SECONDS = 3, 70
_STARTUP_SECONDS = 60
_PRICE_SAMPLES = 400
# A proxy may also be named in a file that the program loads, such as `.env`.
_VARIABLES = {"PYTHONUNBUFFERED": "1", "no_proxy": "*", "NO_PROXY": "*"}
_NUMBER = r"(-?\d+(?:\.\d*)?(?:[eE][-+]?\d\d?)?)"
# They hold the program's own words, and so may hold a key.
_QUOTING_FIELDS: dict[type[Entry], tuple[str, ...]] = {
    Called: ("endpoint", "request", "reply", "refusal"),
    TurnedAway: ("reply",),
    Signaled: ("body",),
}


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
            start = setting.opening_time
            self._machine = VirtualTime(keeper, start, case.seed, self._settings.most_busy_seconds)
        self._venue = BoxedVenue(
            self._record, partial(setting.dialect, case), self._clock, start, self._kill
        )
        self._venue.listen(setting.authority.server_context())
        inherited = {
            name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")
        }
        self._variables = inherited | setting.authority.install() | _VARIABLES
        if self._settings.terminal and inherited.get("TERM", "dumb") == "dumb":
            self._variables["TERM"] = "xterm"
        keeper.stand_in_for = setting.authority.stand_in_for
        keeper.before_a_read = self._venue.recorder.secrets.learn_from_file
        self._venue.recorder.secrets.learn_from_command(self._settings.command)
        self._outputs = [
            Output(self._record.entries, self._clock.elapsed, terminal=self._settings.terminal)
        ]
        self._sender: Sender | None = None
        self._life: int | None = None
        self._lives = 0
        self._ends_at = self._settings.minutes * 60 * case.stretch

    def run(self) -> None:
        settings, case, symbols = self._settings, self._case, self._setting.traded
        if case.spare_holdings:
            self._venue.add_spare_holdings(symbols)
        if case.foreign_orders:
            self._venue.add_foreign_orders(symbols)
        for service in settings.services:
            self._start_service(service)
        if settings.signals is not None:
            symbol = next(iter((*self._setting.program.symbols, *self._venue.dialect.instruments)))
            self._sender = Sender(
                settings.signals, self._record, self._venue, self._clock, symbol, self._kill
            )
        self._start()
        while self._clock.now < self._ends_at and not self._has_shown_enough():
            self._pass_time(self._clock.now + (30 if self._machine.is_virtual else 1))
        for _ in range(PROBES if settings.probe and self._record.has_traded else 0):
            if self._probe(settings.probe or ()):
                break
            self._pass_time(self._clock.now + PROBE_EVERY_SECONDS, past_the_end=True)
        self._keeper.weigh()

    def finished_record(self) -> Record:
        record, venue, secrets = self._record, self._venue, self._venue.recorder.secrets
        hide = secrets.hide
        self._outputs[0].finish()
        record.seconds = self._clock.now
        for symbol in {each.terms.symbol for each in venue.dialect.exchange.orders}:
            tape, now = venue.dialect.exchange.feed(symbol).tape, venue.dialect.clock.now()
            moments = (record.seconds * step / _PRICE_SAMPLES for step in range(_PRICE_SAMPLES + 1))
            record.prices[symbol] = [
                (at, tape.price(tape.latest_id(now - record.seconds + at))) for at in moments
            ]
        for entry in record.entries:
            for name in _QUOTING_FIELDS.get(type(entry), ()):
                if text := getattr(entry, name):
                    setattr(entry, name, hide(text))
        printed = list(record.of(Printed))
        for line, text in zip(
            printed, secrets.hide_lines([each.text for each in printed]), strict=True
        ):
            line.text = text
        for call in record.of(Called):
            call.lacking = call.lacking and secrets.hide_known(call.lacking)
        record.lacking = set(map(secrets.hide_known, record.lacking))
        record.unlisted = set(map(hide, venue.dialect.unlisted))
        record.unknown_orders = set(map(hide, record.unknown_orders))
        record.other_hosts = set(map(hide, venue.names.strangers))
        record.other_addresses = self._keeper.refused_addresses
        record.refused_writes = set(map(secrets.hide_known, self._keeper.refused_writes))
        record.peak_bytes = self._keeper.peak_bytes
        record.waits_for_input = bool(self._life and self._machine.waits_for_input(self._life))
        record.past_read = venue.dialect.exchange.past_read()
        record.real_timers = self._machine.unsupported
        record.distrusted = venue.sockets.failed_handshakes
        return record

    def _pass_time(self, until: float, *, past_the_end: bool = False) -> None:
        clock, machine = self._clock, self._machine
        files = [self._venue.sockets, self._venue.names.socket, *self._outputs]
        until = until if past_the_end else min(until, self._ends_at)
        while clock.now < until:
            machine.run(lambda: min(clock.next_due_at, until), self._serve, files)
            clock.advance_to(machine.now + 1e-9)
            if self._life in machine.exits and not machine.is_alive(self._life or 0):
                self._exited(machine.exits[self._life or 0])

    def _serve(self) -> bool:
        self._clock.advance_to(self._machine.now)
        has_served = any([each.read() for each in self._outputs]) | self._venue.serve()  # noqa: C419
        return has_served | bool(self._sender and self._sender.serve())

    def _start(self) -> None:
        self._lives += 1
        self._record.entries.append(Lived(self._clock.now, "started"))
        self._life = self._machine.start(
            self._settings.command, self._variables, self._outputs[0].theirs
        )

    def _kill(self, trouble: Trouble) -> None:
        if self._life is not None:
            self._machine.kill(self._life)
            self._ended(Lived(self._clock.now, "killed"), trouble.down_seconds)
        elif self._setting.ends_by_itself:
            self._start()
        self._venue.lasts_until(self._clock.now + trouble.down_seconds)

    def _exited(self, code: int) -> None:
        """As a service manager would, it starts again what dies."""
        has_begun = self._record.has_traded or self._record.troubled
        is_over = self._setting.ends_by_itself or not has_begun or not (code or self._case.troubles)
        down_seconds = None if is_over or self._lives >= MOST_LIVES else RESTART_SECONDS
        self._ended(Lived(self._clock.now, "exited", code), down_seconds)

    def _ended(self, entry: Lived, down_seconds: float | None) -> None:
        self._outputs[0].finish()
        self._record.entries.append(entry)
        self._life = None
        self._venue.serve()
        if down_seconds is not None:
            self._clock.call_at(self._clock.now + down_seconds, self._start)

    def _has_shown_enough(self) -> bool:
        record, since = self._record, self._record.calm_at
        if not self._case.troubles or self._venue.troubles or self._case.stretch > 1:
            return self._life is None and not (record.has_traded or record.troubled)
        watch = WATCH_SECONDS + (self._settings.stop_within_seconds or 0)
        if self._clock.now < since + watch:
            return False
        record.seconds = self._clock.now
        placed = sum(call.at > since and bool(call.made) for call in record.placements)
        return placed >= 2 and not any(neglect.loose_ends(record, WATCH_SECONDS / 2))

    def _start_beside(self, command: Sequence[str]) -> tuple[int, list[Entry]]:
        """Returns its process ID, and the list that fills with what it prints."""
        said: list[Entry] = []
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
        for line in (each.text for each in said if isinstance(each, Printed)):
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
        self._record.entries.append(probed := Probed(self._clock.now, positions, truth))
        return not neglect.disagreements(self._record, probed)

    def last_words(self, said: list[Entry] | None = None) -> str:
        """By default, the program's own."""
        said = self._record.entries if said is None else said
        lines = [each.text for each in said if isinstance(each, Printed)]
        shown = list(self._venue.recorder.secrets.hide_lines(lines[-50:]))[-8:]
        return "".join(f"\n  | {printable(each)}" for each in shown)
