"""The gateway in a child process, with loopback HTTP, files on disk and SIGKILL.

The harness stays single-threaded: it accepts a connection only once the child has said that one is
coming, so a run is as repeatable here as in the simulator.
"""

import inspect
import shutil
import socket
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from orderproof import mockex
from orderproof.fault_injection import Life
from orderproof.gateway import Gateway, Ports
from orderproof.gateway.ports import HttpRequest
from orderproof.gateway.system import system_ports
from orderproof.mockex.server import HOST, Connection, Sockets
from orderproof.models import steps
from orderproof.models.errors import CannotJudge
from orderproof.models.focus import REAL_BOUNDARIES
from orderproof.models.history import Call
from orderproof.models.subjects.children.channel import Channel
from orderproof.models.subjects.children.fork_server import fork_server_for
from orderproof.models.subjects.gateway.host import (
    LOG_FILE,
    SWITCH_FILE,
    UNUSED_URL,
    Opening,
    SpareFolder,
)
from orderproof.models.subjects.gateway.process import GatewayProcess

PATIENCE_SECONDS = 30


class RealHost:
    def __init__(self, code: type[Gateway], process: GatewayProcess) -> None:
        self._process = process
        file = None if code is Gateway else inspect.getfile(code)
        self._forks = fork_server_for(f"{__package__}.real_child:preload", file, code.__qualname__)
        self._child: tuple[Channel, int] | None = None
        self._life: Life
        self._expected: tuple[Call, float] | None = None
        with ExitStack() as stack:
            self._root = Path(tempfile.mkdtemp(dir=self._forks.folder))
            stack.callback(shutil.rmtree, self._root)
            listener = stack.enter_context(socket.create_server((HOST, 0)))
            self._url = f"http://{HOST}:{listener.getsockname()[1]}"
            self._sockets = Sockets(self)
            stack.callback(self._sockets.close)
            self._sockets.listen(listener)
            self._closed_port = stack.enter_context(socket.socket())  # bound, and never listening
            self._closed_port.bind((HOST, 0))
            self._resources = stack.pop_all()
        self._folder = self._root / "state"

    def check_possible(self, step: steps.Step) -> None:
        if isinstance(step, steps.Restart) and step.how == "power_cut":
            raise CannotJudge("a power cut needs the simulator; leave out --real")
        for interrupt in step.interrupts if isinstance(step, steps.Scripted) else ():
            if interrupt.effect != "kill" or interrupt.at not in REAL_BOUNDARIES:
                raise CannotJudge(f"{interrupt!r} needs the simulator; leave out --real")

    def boot(self, life: Life) -> None:
        self._life = life
        self._child = self._forks.fork()
        self._child[0].receive()
        closed_url = f"http://{HOST}:{self._closed_port.getsockname()[1]}"
        opening = Opening.of(self._process.stage)
        self.invoke("open", self._folder, self._url, closed_url, opening)

    def invoke(self, method: str, *arguments: object, **keywords: object) -> Any:
        process = self._process
        self._answer((method, arguments, keywords))
        while True:
            match self._next_message():
                case "returned", result:
                    return result
                case "raised", error:
                    raise error
                case "call", request, timeout_seconds:
                    self._carry(request, timeout_seconds)
                    continue
                case "cross", boundary:
                    self._life.cross(boundary)
                case "sleep", seconds:
                    process.sleep(self._life, seconds)
                case "news", news:
                    process.hear(news)
            self._answer(None)

    def stop(self, *, power_cut: bool) -> None:
        if self._child is not None:
            (channel, pid), self._child = self._child, None
            self._forks.kill(pid)
            channel.close()
            self._sockets.hang_up()

    def clear_the_dead(self) -> None:
        pass

    def wipe(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def has_switch_file(self) -> bool:
        return (self._folder / SWITCH_FILE).exists()

    def set_switch_file(self, *, present: bool) -> None:
        if present:
            self._folder.mkdir(exist_ok=True)
            (self._folder / SWITCH_FILE).touch()
        else:
            (self._folder / SWITCH_FILE).unlink()

    def put_file(self, name: str, data: bytes) -> None:
        self._folder.mkdir(exist_ok=True)
        (self._folder / name).write_bytes(data)

    def names(self) -> list[str]:
        return [path.name for path in self._folder.glob("*")]

    def files(self) -> dict[str, bytes]:
        return {name: (self._folder / name).read_bytes() for name in self.names()}

    def log_size(self) -> int:
        log = self._folder / LOG_FILE
        return log.stat().st_size if log.exists() else 0

    @contextmanager
    def spare_ports(self, folder: SpareFolder) -> Iterator[Ports]:
        with tempfile.TemporaryDirectory(dir=self._root) as copy:
            if folder == "copy":
                shutil.copytree(self._folder, copy, dirs_exist_ok=True)
            yield system_ports(self._folder if folder == "own" else Path(copy), UNUSED_URL)

    def close(self) -> None:
        with self._resources:
            self.stop(power_cut=False)

    def _answer(self, value: object) -> None:
        assert self._child is not None
        self._child[0].send(self._process.clock.now, value)

    def _next_message(self) -> Any:
        assert self._child is not None
        if not self._child[0].has_message(PATIENCE_SECONDS):
            self._process.scheduler.abandon(f"it was silent for {PATIENCE_SECONDS} real seconds")
        try:
            return self._child[0].receive()
        except EOFError:
            raise ChildProcessError("the process ended by itself") from None

    def _carry(self, request: HttpRequest, timeout_seconds: float) -> None:
        announced = mockex.Request(request.method, request.target, request.headers, request.body)
        call = self._process.depart(self._life, announced)
        self._answer(call.connected)
        if call.connected:
            self._expected = call, timeout_seconds
            give_up_at = time.monotonic() + PATIENCE_SECONDS
            while (self._expected or self._sockets.open) and time.monotonic() < give_up_at:
                self._sockets.wait(PATIENCE_SECONDS)
                self._sockets.receive()
                self._sockets.flush()

    def call(self, request: mockex.Request, connection: Connection) -> None:
        assert self._expected is not None
        (call, timeout_seconds), self._expected = self._expected, None
        # The exchange acts on what came through the socket, not on what was announced.
        call.operation = self._process.stage.dialect.parse(request)
        reply = self._process.complete(self._life, call, timeout_seconds)
        connection.respond(reply and (reply[0], reply[1] | {"connection": "close"}, reply[2]))

    def open_stream(self, request: mockex.Request, connection: Connection) -> None:
        connection.respond(None)

    def gone(self, connection: Connection) -> None:
        pass
