"""The state folder on this machine's disk."""

import fcntl
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import apsw
import filelock

_BUSY_MILLISECONDS = 2000  # an operator who reads the journal can hold it for a moment
_APPENDING = os.O_WRONLY | os.O_CREAT | os.O_APPEND
_CREATING = os.O_WRONLY | os.O_CREAT | os.O_EXCL
_OWNER_ONLY = 0o600
_OUR_FILES = ("journal.sqlite", "events.jsonl", "writer.lock", "command-", "KILL_SWITCH")


class Folder:
    def __init__(self, path: Path) -> None:
        self._path = path.absolute()  # a later chdir must not move the kill switch
        self._writer = filelock.FileLock(
            self._path / "writer.lock", mode=_OWNER_ONLY, thread_local=False
        )

    def claim(self) -> bool:
        created = [path for path in (self._path, *self._path.parents) if not path.exists()]
        self._path.mkdir(0o700, parents=True, exist_ok=True)
        for path in created:
            _sync(path.parent)
        with _turn_at(self._path):
            is_ours = self._try_to_lock()
        if is_ours:
            self._make_private()
        return is_ours

    @contextmanager
    def borrowed(self) -> Iterator[bool]:
        """Be the writer for a moment, if there is none. A gateway that opens meanwhile waits."""
        with _turn_at(self._path):
            is_ours = self._try_to_lock()
            try:
                yield is_ours
            finally:
                self._writer.release()

    def has_writer(self) -> bool:
        with _turn_at(self._path):
            try:
                with open(self._writer.lock_file, "rb") as file:
                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
            except FileNotFoundError:
                pass
        return False

    def connect(self, name: str) -> apsw.Connection:
        with suppress(FileExistsError):  # SQLite gives its other files this one's mode
            os.close(os.open(self._path / name, _CREATING, _OWNER_ONLY))
        return _connect(self._path / name, apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_CREATE)

    def connect_to_read(self, name: str) -> apsw.Connection:
        return _connect(self._path / name, apsw.SQLITE_OPEN_READONLY)

    def put(self, name: str, data: bytes) -> None:
        """A new file, which appears whole and survives a power cut."""
        draft = self._path / f".{name}"
        try:
            with open(os.open(draft, _CREATING, _OWNER_ONLY), "wb") as file:
                if os.geteuid() == 0:  # under sudo, the gateway's own user must still read it
                    os.fchown(file.fileno(), self._path.stat().st_uid, -1)
                file.write(data)
                file.flush()
                os.fsync(file)
            draft.rename(self._path / name)
        finally:
            draft.unlink(missing_ok=True)
        self.sync_folder()

    def read(self, name: str, last_bytes: int) -> bytes:
        with open(self._path / name, "rb") as file:
            file.seek(max(os.fstat(file.fileno()).st_size - last_bytes, 0))
            return file.read(last_bytes)

    def names(self) -> list[str]:
        return os.listdir(self._path)

    def append(self, name: str, data: bytes) -> None:
        # Joining paths, or making a file object, costs more than the write.
        descriptor = os.open(f"{self._path}/{name}", _APPENDING, _OWNER_ONLY)
        try:
            while data:  # a disk that fills up takes a part, and refuses only the rest
                data = data[os.write(descriptor, data) :]
        finally:
            os.close(descriptor)

    def exists(self, name: str) -> bool:
        # Path.exists() would answer False where the truth is "cannot tell".
        try:
            os.lstat(f"{self._path}/{name}")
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

    def _make_private(self) -> None:
        ours = [path for path in self._path.iterdir() if path.name.startswith(_OUR_FILES)]
        for path in (self._path, *ours):
            # A mount that has no modes, or a file that has just gone, must not stop trading.
            with suppress(OSError):
                if (mode := stat.S_IMODE(path.stat().st_mode)) & 0o077:
                    path.chmod(mode & ~0o077)

    def _try_to_lock(self) -> bool:
        try:
            self._writer.acquire(blocking=False)
        except filelock.Timeout:
            return False
        return True


def _connect(path: Path, flags: int) -> apsw.Connection:
    connection = apsw.Connection(str(path), flags)
    connection.set_busy_timeout(_BUSY_MILLISECONDS)
    return connection


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def _turn_at(folder: Path) -> Iterator[None]:
    """Held to touch the writer's lock, so that an operator is never taken for a second gateway."""
    with _opened(folder) as descriptor:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        try:
            yield
        finally:
            fcntl.flock(descriptor, fcntl.LOCK_UN)  # a forked child may hold the descriptor too


def _sync(folder: Path) -> None:
    with _opened(folder) as descriptor:
        os.fsync(descriptor)
