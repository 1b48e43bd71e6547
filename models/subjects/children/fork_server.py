"""A preloaded parent that forks one child for each life of the subject.

It owns the children and the temporary folder, and removes them when its socket closes. That
happens however the harness ends, by Ctrl-C and SIGKILL too.
"""

import gc
import json
import multiprocessing.util
import os
import signal
import socket
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, NoReturn

from orderproof.fault_injection.box.thread_states import other_threads_sleep
from orderproof.models.errors import CannotJudge
from orderproof.models.subjects.children.channel import Channel

LifeMain = Callable[[Channel], object]


class Preloaded(NamedTuple):
    life_main: LifeMain
    sockets: Sequence[socket.socket] = ()  # for the harness
    folder: Path | None = None  # in a box, where the runs' files go


Serve = Callable[[Callable[[], Preloaded]], None]

_FORK, _KILL, _SLEEPS = b"f", b"k", b"s"
_DIED = b'{"error": "the child process died as it started"}\n'
_servers: dict[tuple[object, ...], "ForkServer"] = {}


def fork_server_for(preload: str, *arguments: object) -> "ForkServer":
    """`preload` is `module:function`; it is called with a `Serve`, and then the arguments."""
    key = (os.getpid(), preload, *arguments)
    if key not in _servers:
        _servers[key] = ForkServer(preload, arguments)
    return _servers[key]


class ForkServer:
    def __init__(self, preload: str, arguments: tuple[object, ...]) -> None:
        self.sockets: list[socket.socket] = []
        self._control, theirs = socket.socketpair()
        setup = json.dumps([theirs.fileno(), sys.path, preload, arguments])
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"import {__name__}; {__name__}.main()", setup],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is the harness's to handle
                env=os.environ | {"PYTHONHASHSEED": "0", "no_proxy": "*", "NO_PROXY": "*"},
            )
        # Unlike atexit, this also runs when a pool's worker ends.
        multiprocessing.util.Finalize(None, self.close, exitpriority=0)
        line, descriptors = b"", list[int]()
        while not line.endswith(b"\n"):
            more, passed, _, _ = socket.recv_fds(self._control, 65536, 4)
            line, descriptors = line + (more or _DIED), descriptors + passed
        greeting = json.loads(line)
        if "error" in greeting:
            self.close()
            raise CannotJudge(greeting["error"])
        self.sockets = [socket.socket(fileno=each) for each in descriptors[1:]]
        self.childrens_folder = self.folder = Path(greeting["folder"])
        if greeting["is_boxed"]:
            self.folder = Path(f"/proc/self/fd/{descriptors[0]}")

    def fork(self) -> tuple[Channel, int]:
        """A new child: the way to talk to it, and its process ID."""
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(self._control, [_FORK], [theirs.fileno()])
        channel = Channel(ours)
        (pid,) = channel.receive()
        return channel, pid

    def kill(self, pid: int) -> None:
        """SIGKILL a child, and wait until it is gone."""
        self._control.sendall(_KILL + pid.to_bytes(4))
        self._control.recv(1)

    def sleeps(self, pid: int) -> bool:
        """Whether every thread of a child does. Only its parent knows it by that number."""
        self._control.sendall(_SLEEPS + pid.to_bytes(4))
        return self._control.recv(1) == b"\1"

    def close(self) -> None:
        with suppress(OSError):
            self._control.shutdown(socket.SHUT_RDWR)  # forked workers may hold copies of it
        self._control.close()
        for each in self.sockets:
            each.close()
        self._process.wait()


def main() -> None:
    descriptor, sys.path[:], preload, arguments = json.loads(sys.argv.pop())
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    module, _, function = preload.partition(":")
    with socket.socket(fileno=descriptor) as control, suppress(ConnectionError):
        control.set_inheritable(False)
        with _errors_sent_to(control):
            getattr(import_module(module), function)(partial(_load_and_serve, control), *arguments)


@contextmanager
def _errors_sent_to(control: socket.socket) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        said = str(error) if isinstance(error, CannotJudge) else traceback.format_exc()
        control.sendall(json.dumps({"error": said}).encode() + b"\n")


def _load_and_serve(control: socket.socket, load: Callable[[], Preloaded]) -> None:
    with _errors_sent_to(control):
        life_main, sockets, parent = load()
        # Named here, since a bot's process has its randomness fixed.
        with tempfile.TemporaryDirectory(prefix=f"orderproof-{os.getpid()}-", dir=parent) as folder:
            greeting = json.dumps({"folder": folder, "is_boxed": parent is not None})
            opened = os.open(folder, os.O_RDONLY)
            passed = [opened, *(each.detach() for each in sockets)]
            socket.send_fds(control, [greeting.encode() + b"\n"], passed)
            for each in passed:
                os.close(each)
            gc.freeze()  # or each child's first collection would copy every page
            _serve(control, life_main)


def _serve(control: socket.socket, life_main: LifeMain) -> None:
    children: set[int] = set()
    try:
        while True:
            command, descriptors, _, _ = socket.recv_fds(control, 1, 1)
            if command == _FORK:
                with socket.socket(fileno=descriptors[0]) as end:
                    children.add(os.fork() or _live(control, end, life_main))
            elif command == _KILL:
                children.remove(child := int.from_bytes(control.recv(4, socket.MSG_WAITALL)))
                _kill(child)
                control.sendall(_KILL)
            elif command == _SLEEPS:
                child = int.from_bytes(control.recv(4, socket.MSG_WAITALL))
                control.sendall(other_threads_sleep(child).to_bytes())
            else:
                return
    finally:
        for child in children:
            _kill(child)


def _live(control: socket.socket, end: socket.socket, life_main: LifeMain) -> NoReturn:
    try:
        control.close()
        os.setpgid(0, 0)  # so that a kill takes its own children too
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        end.set_inheritable(False)
        channel = Channel(end)
        channel.send(os.getpid())
        life_main(channel)
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(1)


def _kill(child: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child, signal.SIGKILL)
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
