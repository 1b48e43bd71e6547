"""The bot's side: boxed first, put on virtual time second, and only then imported."""

import asyncio
import builtins
import encodings.idna  # noqa: F401 - or each life would load it, at its first connection
import errno
import inspect
import io
import os
import random
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from orderproof.fault_injection.box.files import OWN_FOLDER
from orderproof.fault_injection.box.limits import NoBox, Runaway
from orderproof.fault_injection.box.time_warp import TimeWarp
from orderproof.models.belief import Belief
from orderproof.models.errors import CannotJudge
from orderproof.models.subjects.adapter import real_names
from orderproof.models.subjects.adapter.adapter import Adapter, Env, Request
from orderproof.models.subjects.adapter.box import run_in_a_box
from orderproof.models.subjects.adapter.real_names import HOST
from orderproof.models.subjects.children.call_sites import call_site, stack_site
from orderproof.models.subjects.children.channel import Channel
from orderproof.models.subjects.children.fork_server import Preloaded, Serve
from orderproof.models.subjects.children.guard import guard_from_now_on
from orderproof.models.subjects.children.importing import find_in, load_file

_PORT_IN_THE_BOX = 8400
_METHODS = ("start", "submit", "cancel", "poll", "belief")


def preload(
    serve: Serve,
    file: str,
    name: str,
    may_go_without_a_box: bool,
    limits: list[int],
    domains: list[str],
    tls_ports: list[int],
) -> None:
    def load(line: socket.socket | None = None, imported: Callable[[], object] = bool) -> Preloaded:
        first_port = _PORT_IN_THE_BOX if line else 0
        listeners = [socket.create_server((HOST, each), backlog=1024) for each in (first_port, 0)]
        real_names.keep_lookups_in_python()
        warp = TimeWarp()
        _seed(0)
        _print_to(os.devnull)
        adapter = find_in(load_file(Path(file), is_in_the_box=line is not None), name)
        imported()
        ports = [each.getsockname()[1] for each in listeners]
        life = partial(_Life, adapter, warp, ports, domains, tls_ports)
        return (
            Preloaded(life, [*listeners, line], OWN_FOLDER) if line else Preloaded(life, listeners)
        )

    try:
        run_in_a_box(lambda *given: serve(partial(load, *given)), *limits)
    except Runaway as error:
        raise CannotJudge(f"the bot was stopped while it was imported, as {error}") from None
    except NoBox as error:
        if not may_go_without_a_box:
            raise CannotJudge(
                f"this system cannot cut the bot off from the network and your files ({error}), "
                "and a bot may hold live keys. `orderproof doctor` says what to do. Or, where it "
                f'has no way to a venue anyhow, set `without_os_sandbox = "<why>"` in {name}'
            ) from None
        serve(load)


def _print_to(path: Path | str) -> None:
    output = os.open(path, os.O_WRONLY | os.O_APPEND)
    os.dup2(output, 1)
    os.dup2(output, 2)
    os.close(output)


def _seed(life: int) -> None:
    """Random, yet the same in each replay; and not the same in the next life."""
    random.seed(life)
    source = random.Random(f"life {life}")
    os.urandom = vars(random)["_urandom"] = source.randbytes
    plain_seed = vars(random.Random).get("_plain_seed", random.Random.seed)

    def seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        plain_seed(self, source.getrandbits(128) if a is None else a, version)

    random.Random._plain_seed, random.Random.seed = plain_seed, seed  # type: ignore[attr-defined,method-assign]


class _Life:
    def __init__(
        self,
        adapter: type[Adapter],
        warp: TimeWarp,
        ports: list[int],
        domains: list[str],
        tls_ports: list[int],
        channel: Channel,
    ) -> None:
        self._adapter_type = adapter
        self._warp = warp
        self._channel = channel
        self._last_entry: object = None
        self._loop: asyncio.AbstractEventLoop | None = None
        warp.wait_until = partial(self._ask, "wait")
        guard_from_now_on(ports, partial(self._ask, "blocked"))
        self._watch_connections(ports[0], ports[1], tls_ports)
        real_names.lead_to_the_mock(domains, partial(self._ask, "trust"))
        self._may_tear = False
        method, arguments, self._may_tear = self._ask("ready")
        while True:
            result = error = None
            try:
                result = getattr(self, f"_{method}")(*arguments)
            except (Exception, asyncio.CancelledError) as raised:
                error = f"{type(raised).__name__}: {raised}"[:4000], _users_traceback(raised)
            is_busy = threading.active_count() > 1 or bool(
                self._loop and asyncio.all_tasks(self._loop)
            )
            method, arguments, self._may_tear = self._ask("done", result, error, is_busy)

    def _start(self, env: Env, scratch: Path, life: int, prints: Path | None) -> None:
        env.dir.mkdir(exist_ok=True)
        scratch.mkdir()
        os.chdir(scratch)  # a relative path must reach neither the next life nor the user's files
        if prints:
            _print_to(prints)
        os.dup2(os.pipe()[0], 0)  # an input that stays open, as a server's does
        sys.stdin = open(0, closefd=False)  # noqa: SIM115
        if prints and isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(line_buffering=True)
        _seed(life)
        self._watch_writes(env.dir)
        adapter = self._adapter_type
        if any(inspect.iscoroutinefunction(getattr(adapter, method)) for method in _METHODS):
            self._loop = asyncio.new_event_loop()
            asyncio.set_event_loop(self._loop)
        self._adapter = adapter()
        self._finish(self._adapter.start(env))

    def _submit(self, request: Request) -> None:
        self._finish(self._adapter.submit(request))

    def _cancel(self, request: Request) -> None:
        self._finish(self._adapter.cancel(request))

    def _poll(self) -> None:
        self._finish(self._adapter.poll())

    def _beliefs(self, requests: list[Request]) -> list[Belief | None]:
        beliefs = [self._finish(self._adapter.belief(request)) for request in requests]
        for belief in beliefs:
            if belief is not None and type(belief) is not Belief:
                raise TypeError(f"belief() must return a Belief or None, not {belief!r}")
        return beliefs

    def _idle(self, until: float) -> None:
        seconds = max(until - self._warp.now, 0)
        if self._loop:
            self._finish(asyncio.sleep(seconds))
        else:
            time.sleep(seconds)

    def _finish(self, result: Any) -> Any:
        if not inspect.isawaitable(result):
            return result
        self._loop = self._loop or asyncio.new_event_loop()
        return self._loop.run_until_complete(result)

    def _ask(self, *message: object) -> Any:
        with self._warp.turn:
            try:
                self._channel.send(*message)
                now, answer = self._channel.receive()
            except (EOFError, ConnectionError):
                os._exit(1)
            self._warp.move_to(now, brings_work=message[0] != "wait" or answer)
            return answer

    def _watch_writes(self, folder: Path) -> None:
        """To open a file for writing empties it, and a kill just then leaves it so."""
        plain_open = io.open

        def watched(file: Any, mode: str = "r", *more: Any, **keywords: Any) -> Any:
            opened = plain_open(file, mode, *more, **keywords)
            is_emptied = self._may_tear and "w" in mode and not isinstance(file, int)
            if is_emptied and Path(os.fsdecode(file)).absolute().is_relative_to(folder):
                self._ask("emptied")
            return opened

        vars(builtins)["open"] = vars(io)["open"] = watched

    def _watch_connections(self, port: int, tls_port: int, real_ports: list[int]) -> None:
        connect = socket.socket.connect

        def watched(sock: socket.socket, address: Any) -> None:
            if isinstance(address, tuple) and address[0] == HOST and address[1] in real_ports:
                address = HOST, tls_port
            if isinstance(address, tuple) and address[:2] in ((HOST, port), (HOST, tls_port)):
                place, library, entry = call_site()
                again, self._last_entry = entry is not None and entry is self._last_entry, entry
                if not self._ask("connect", place, library, again, stack_site()):
                    raise ConnectionRefusedError(errno.ECONNREFUSED, "Connection refused")
            connect(sock, address)

        socket.socket.connect = watched  # type: ignore[method-assign,assignment]


def _users_traceback(error: BaseException) -> str:
    frames = error.__traceback__
    while frames is not None and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames))[-8000:]
