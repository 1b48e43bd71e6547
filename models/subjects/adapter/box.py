"""The box of an adapter's bot. It is the one that a program gets, kept for all of a search's runs.

Its first process looks after the files. Between runs it takes back what the last one wrote.
"""

import os
import select
import signal
import socket
import stat
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from orderproof.fault_injection.box import sandbox, traps
from orderproof.fault_injection.box.files import is_the_systems
from orderproof.fault_injection.box.isolation import Box
from orderproof.fault_injection.box.keeper import WEIGH_EVERY_SECONDS, Keeper
from orderproof.fault_injection.box.limits import NoBox, Runaway, all_processes
from orderproof.fault_injection.box.tracee import readable_when_a_child_stops
from orderproof.fault_injection.box.undoing import Undoing
from orderproof.models.subjects.children.channel import Channel
from orderproof.models.subjects.children.secrecy import Secrets

# What runs in the box. It is given the harness's line to the first process, and what to call once
# the bot has been imported.
Inside = Callable[[socket.socket, Callable[[], object]], object]


class News(NamedTuple):
    secrets: set[str]
    refused_writes: set[str]
    has_written: bool
    stopped_as: str | None  # the limit that it passed


class KeeperLine:
    """The harness's side. The first process rings when it has news, so no news costs nothing."""

    def __init__(self, end: socket.socket) -> None:
        self._channel = Channel(end)
        self.latest = News(set(), set(), False, None)

    def news(self) -> News:
        if select.select([self._channel], [], [], 0)[0]:
            self._channel.receive()
            self._ask("tell")
        return self.latest

    def end_the_run(self) -> None:
        if self.news().has_written or self.latest.stopped_as:
            self._ask("undo")

    def _ask(self, what: str) -> None:
        self._channel.send(what)
        while not (answer := self._channel.receive()):  # a ring that crossed the question
            pass
        (self.latest,) = answer


def run_in_a_box(inside: Inside, most_memory_mib: int, most_written_mib: int) -> None:
    """Raises NoBox; or Runaway, if the bot passes a limit as it is imported."""
    try:
        traps.prepare()
    except OSError as error:
        raise NoBox(str(error)) from None
    Box(partial(_keep, inside, most_memory_mib, most_written_mib)).result()


def _keep(inside: Inside, most_memory_mib: int, most_written_mib: int) -> None:
    try:
        keeper = Keeper(most_memory_mib, most_written_mib)
        traps.try_them()
    except OSError as error:
        raise NoBox(str(error)) from None
    (ours, servers), (line, harnesses) = socket.socketpair(), socket.socketpair()
    if not (server := os.fork()):
        try:
            os.close(keeper.files.real_root)
            traps.set_traps(servers)
            sandbox.give_up_privileges()
            sandbox.call_filter().load()
            inside(harnesses, lambda: (servers.send(b"."), servers.recv(1)))
        finally:
            os._exit(0)
    servers.close()
    keeper.adopt(ours)
    _FirstProcess(keeper, server, ours, Channel(line)).serve()


class _FirstProcess:
    def __init__(self, keeper: Keeper, server: int, of_the_server: socket.socket, line: Channel):
        self._keeper, self._server, self._of_the_server = keeper, server, of_the_server
        self._line = line
        self._secrets = Secrets()
        self._undoing: Undoing | None = None
        self._stopped_as: str | None = None
        self._has_rung, self._is_on = False, True
        self._deaths = readable_when_a_child_stops()
        self._told: tuple[object, ...] = ()
        keeper.before_a_read = self._secrets.learn_from_file
        keeper.before_going_on = self._ring

    def serve(self) -> None:
        keeper = self._keeper
        keeper.also_wait_for(self._of_the_server.fileno(), self._begin_the_runs)
        keeper.also_wait_for(self._line.fileno(), lambda: self._answer(*self._line.receive()))
        keeper.also_wait_for(self._deaths, self._reap)
        while self._is_on:
            try:
                keeper.serve(WEIGH_EVERY_SECONDS)
            except Runaway as error:
                self._stop_the_bot(error)

    def _reap(self) -> None:
        os.read(self._deaths, 4096)
        while self._is_on and (ended := os.waitpid(-1, os.WNOHANG)[0]):
            self._is_on = ended != self._server

    def _begin_the_runs(self) -> None:
        """What the import wrote stays for every run."""
        self._keeper.also_wait_for(self._of_the_server.fileno(), None)
        self._is_on = bool(self._of_the_server.recv(1))
        self._undoing = Undoing(self._keeper.files, _open_for_writing(self._server))
        self._keeper.before_a_write = self._undoing.note
        self._ring()
        with suppress(OSError):
            self._of_the_server.send(b".")

    def _stop_the_bot(self, error: Runaway) -> None:
        if self._undoing is None:
            raise error
        self._stopped_as = str(error)
        self._ring()
        for pid in set(all_processes()) - {self._server}:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def _answer(self, question: str) -> None:
        if question == "undo" and self._undoing:
            self._undoing.undo()
            self._keeper.refused_writes.clear()
            self._stopped_as = None
        self._has_rung, self._told = False, self._marks()
        has_written = bool(self._undoing and self._undoing.has_work)
        refused = self._keeper.refused_writes
        self._line.send(News(self._secrets.known, refused, has_written, self._stopped_as))

    def _marks(self) -> tuple[object, ...]:
        counts = len(self._secrets.known), len(self._keeper.refused_writes)
        return *counts, self._undoing and self._undoing.has_work, self._stopped_as

    def _ring(self) -> None:
        if not self._has_rung and self._marks() != self._told:
            self._has_rung = True
            self._line.send()


def _open_for_writing(pid: int) -> set[str]:
    found = set()
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(OSError):
            path = os.readlink(descriptor)
            if descriptor.lstat().st_mode & stat.S_IWUSR and os.path.isfile(path):
                found.add(path)
    return {each for each in found if not is_the_systems(each)}
