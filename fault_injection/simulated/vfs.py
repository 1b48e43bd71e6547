"""Puts real SQLite on the simulated disk."""

from typing import Any, Protocol

import apsw

from orderproof.fault_injection.simulated.disk import Disk
from orderproof.fault_injection.simulated.file import File
from orderproof.fault_injection.simulated.scheduler import Life


class Mounted(Protocol):
    disk: Disk
    life: Life


_NAME = "orderproof-simulated"
_mounts: dict[str, Mounted] = {}


def connect(mount: Mounted, name: str) -> apsw.Connection:
    _mounts[str(id(mount))] = mount
    connection = apsw.Connection(f"/{id(mount)}/{name}", vfs=_NAME)
    # A Python VFS has no shared memory, which WAL needs unless one connection owns the file.
    connection.execute("PRAGMA locking_mode = EXCLUSIVE").fetchall()
    return connection


def forget(mount: Mounted) -> None:
    _mounts.pop(str(id(mount)), None)


def _locate(path: str) -> tuple[Mounted, str]:
    _, key, name = path.split("/")
    return _mounts[key], name


class _Handle:
    """The methods are those of apsw.VFSFile."""

    def __init__(self, mount: Mounted, name: str) -> None:
        # SQLite's own VFS syncs the folder along with the first sync of a journal or a WAL.
        self._syncs_folder = name.endswith(("-journal", "-wal"))
        self._disk = mount.disk
        self._life = mount.life
        self._file = mount.disk.create(name) if mount.life.alive else File()

    def xRead(self, amount: int, offset: int) -> bytes:
        return bytes(self._file.data[offset : offset + amount])

    def xWrite(self, data: bytes, offset: int) -> None:
        if self._life.cross("write"):
            raise apsw.FullError("database or disk is full")
        if self._life.alive:
            self._file.write(data, offset)

    def xSync(self, flags: int) -> None:
        if self._life.cross("sync"):
            raise apsw.IOError("disk I/O error")
        if self._life.alive:
            self._file.sync()
            if self._syncs_folder:
                self._syncs_folder = False
                self._disk.sync_folder()

    def xTruncate(self, size: int) -> None:
        if self._life.alive:
            self._file.truncate(size)

    def xFileSize(self) -> int:
        return len(self._file.data)

    def xSectorSize(self) -> int:
        return 4096

    def xDeviceCharacteristics(self) -> int:
        return apsw.SQLITE_IOCAP_POWERSAFE_OVERWRITE  # as SQLite's own VFS claims

    def xFileControl(self, operation: int, pointer: int) -> bool:
        return False

    def xCheckReservedLock(self) -> bool:
        return False

    def xLock(self, level: int) -> None:
        pass

    def xUnlock(self, level: int) -> None:
        pass

    def xClose(self) -> None:
        pass


class _Vfs(apsw.VFS):
    def xFullPathname(self, name: str) -> str:
        return name

    def xOpen(self, name: Any, flags: list[int]) -> Any:
        flags[1] = flags[0]
        return _Handle(*_locate(name if isinstance(name, str) else name.filename()))

    def xAccess(self, pathname: str, flags: int) -> bool:
        mount, name = _locate(pathname)
        return name in mount.disk.files

    def xDelete(self, filename: str, syncdir: bool) -> None:
        mount, name = _locate(filename)
        if mount.life.alive:
            mount.disk.files.pop(name, None)
            if syncdir:
                mount.disk.sync_folder()


_registered = _Vfs(_NAME, "")
