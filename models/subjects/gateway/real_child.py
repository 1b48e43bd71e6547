"""The gateway's side of real mode: real files and HTTP, with the time of its parent's world."""

import os
import pickle
import threading
from functools import partial
from pathlib import Path
from typing import Any

from orderproof.fault_injection import VirtualClock
from orderproof.gateway import Gateway, Ports
from orderproof.gateway.calls.transport import HttpTransport
from orderproof.gateway.ports import HttpReply, HttpRequest
from orderproof.gateway.store.folder import Folder
from orderproof.models.subjects.children.channel import Channel
from orderproof.models.subjects.children.fork_server import Preloaded, Serve
from orderproof.models.subjects.children.importing import find_in, load_file
from orderproof.models.subjects.gateway.callbacks import callbacks

_REAL_TIMEOUT_SECONDS = 60  # the parent hangs up when the virtual timeout is over


def preload(serve: Serve, file: str | None, name: str) -> None:
    def load() -> Preloaded:
        return Preloaded(partial(_live, find_in(load_file(Path(file)), name) if file else Gateway))

    serve(load)


def _live(code: type[Gateway], channel: Channel) -> None:
    parent = _Parent(channel)
    gateway = None
    method, arguments, keywords = parent.ask("ready")
    while True:
        try:
            if method == "open":
                folder, url, closed_url, opening = arguments
                parent.wall_start, transport = (
                    opening.wall_start,
                    _Transport(parent, url, closed_url),
                )
                ports = Ports(parent, transport, _Folder(folder, parent), threading.RLock)
                hear, fail = partial(parent.ask, "news"), opening.config.callbacks_fail
                settings = opening.arguments() | callbacks(hear, fail=fail)
                gateway = code.open(folder, ports=ports, **settings)
                outcome = ("returned", None)
            else:
                outcome = ("returned", getattr(gateway, method)(*arguments, **keywords))
        except Exception as error:
            outcome = ("raised", _portable(error))
        method, arguments, keywords = parent.ask(*outcome)


def _portable(error: Exception) -> Any:
    """The error, or a stand-in if the parent could not import its class."""
    if type(error).__module__.partition(".")[0] in ("builtins", "orderproof"):
        return pickle.loads(pickle.dumps(error))
    return RuntimeError(f"{type(error).__name__}: {error}")


class _Parent(VirtualClock):
    def __init__(self, channel: Channel) -> None:
        super().__init__()
        self._channel = channel

    def ask(self, *message: object) -> Any:
        try:
            self._channel.send(*message)
            self.now, answer = self._channel.receive()
        except (EOFError, ConnectionError):
            os._exit(1)
        return answer

    def sleep(self, seconds: float) -> None:
        self.ask("sleep", seconds)


class _Transport:
    def __init__(self, parent: _Parent, url: str, closed_url: str) -> None:
        self._parent = parent
        self._open = HttpTransport(url)
        self._closed = HttpTransport(closed_url)

    def send(self, request: HttpRequest, timeout_seconds: float) -> HttpReply:
        connects = self._parent.ask("call", request, timeout_seconds)
        try:
            return (self._open if connects else self._closed).send(request, _REAL_TIMEOUT_SECONDS)
        finally:
            self._parent.ask("time")

    def close(self) -> None:
        self._open.close()
        self._closed.close()


class _Folder(Folder):
    def __init__(self, path: Path, parent: _Parent) -> None:
        super().__init__(path)
        self._parent = parent

    def append(self, name: str, data: bytes) -> None:
        self._parent.ask("cross", "append")
        super().append(name, data)

    def read(self, name: str, last_bytes: int) -> bytes:
        self._parent.ask("cross", "stat")
        return super().read(name, last_bytes)

    def names(self) -> list[str]:
        self._parent.ask("cross", "stat")
        return super().names()

    def exists(self, name: str) -> bool:
        self._parent.ask("cross", "stat")
        return super().exists(name)

    def remove(self, name: str) -> None:
        self._parent.ask("cross", "folder")
        super().remove(name)

    def sync_folder(self) -> None:
        self._parent.ask("cross", "folder")
        super().sync_folder()
