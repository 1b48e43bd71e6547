"""The disk as one life of a process sees it."""

import errno

import apsw

from orderproof.fault_injection.simulated import vfs
from orderproof.fault_injection.simulated.disk import Disk
from orderproof.fault_injection.simulated.interrupts import Boundary
from orderproof.fault_injection.simulated.scheduler import Life


class Mount:
    """Once its life is over, nothing done through it has effect."""

    def __init__(self, disk: Disk, life: Life) -> None:
        self.disk = disk
        self.life = life
        self._connections: list[apsw.Connection] = []

    def claim(self) -> bool:
        holder = self.disk.writer
        if not self.life.alive or (holder is not None and holder.alive):
            return False
        self.disk.writer = self.life
        return True

    def release(self) -> None:
        if self.disk.writer is self.life:
            self.disk.writer = None

    def connect(self, name: str) -> apsw.Connection:
        connection = vfs.connect(self, name)
        self._connections.append(connection)
        return connection

    def append(self, name: str, data: bytes) -> None:
        self._cross("append")
        file = self.disk.create(name)
        file.write(data, len(file.data))

    def read(self, name: str, last_bytes: int) -> bytes:
        self._cross("stat")
        if name not in self.disk.files:
            raise FileNotFoundError(name)
        return bytes(self.disk.files[name].data[-last_bytes:])

    def names(self) -> list[str]:
        self._cross("stat")
        return list(self.disk.files)

    def exists(self, name: str) -> bool:
        self._cross("stat")
        return name in self.disk.files

    def remove(self, name: str) -> None:
        self._cross("folder")
        self.disk.files.pop(name, None)

    def sync_folder(self) -> None:
        self._cross("folder")
        self.disk.sync_folder()

    def unmount(self) -> None:
        """Free a dead life's connections. Call outside SQLite."""
        while self._connections:
            self._connections.pop().close(force=True)
        vfs.forget(self)

    def _cross(self, boundary: Boundary) -> None:
        if self.life.cross(boundary) or not self.life.alive:
            raise OSError(errno.EIO, "Input/output error")
