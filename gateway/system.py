"""The real ports: this machine's clock, disk, threads and network."""

import os
import threading
import time
from pathlib import Path

import apsw
import filelock

from orderproof.gateway.ports import Ports
from orderproof.gateway.transport import HttpTransport


def system_ports(folder: Path, url: str) -> Ports:
    return Ports(time, HttpTransport(url), Folder(folder), threading.RLock)


class Folder:
    def __init__(self, path: Path) -> None:
        self._path = path.absolute()  # a later chdir must not move the kill switch
        self._writer = filelock.FileLock(self._path / "writer.lock", thread_local=False)

    def claim(self) -> bool:
        created = [path for path in (self._path, *self._path.parents) if not path.exists()]
        self._path.mkdir(parents=True, exist_ok=True)
        for path in created:
            _sync(path.parent)
        try:
            self._writer.acquire(blocking=False)
        except filelock.Timeout:
            return False
        return True

    def connect(self, name: str) -> apsw.Connection:
        return apsw.Connection(str(self._path / name))

    def append(self, name: str, data: bytes) -> None:
        with open(self._path / name, "ab") as file:
            file.write(data)

    def exists(self, name: str) -> bool:
        # Path.exists() would answer False where the truth is "cannot tell".
        try:
            os.lstat(self._path / name)
        except FileNotFoundError:
            os.stat(self._path)
            return False
        return True

    def remove(self, name: str) -> None:
        (self._path / name).unlink(missing_ok=True)

    def sync_folder(self) -> None:
        _sync(self._path)

    def release(self) -> None:
        self._writer.release()


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
