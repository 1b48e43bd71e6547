"""Messages between the harness and its own child processes."""

import pickle
import socket
from typing import Any

from multiprocess.connection import Connection


class Channel:
    """`receive` raises EOFError once the other side is gone."""

    def __init__(self, end: socket.socket) -> None:
        self._connection = Connection(end.detach())

    def send(self, *message: object) -> None:
        self._connection.send_bytes(pickle.dumps(message))

    def receive(self) -> Any:
        try:
            return pickle.loads(self._connection.recv_bytes())
        except ConnectionError:
            raise EOFError from None

    def has_message(self, timeout_seconds: float) -> bool:
        return bool(self._connection.poll(timeout_seconds))

    def fileno(self) -> int:
        return int(self._connection.fileno())

    def close(self) -> None:
        self._connection.close()
