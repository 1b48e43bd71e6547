"""The kill switch: a file in the state folder that anyone can create."""

from orderproof.gateway.ports import Files, Lock
from orderproof.gateway.values.errors import JournalError

FILE_NAME = "KILL_SWITCH"


class Switch:
    def __init__(self, files: Files, lock: Lock) -> None:
        self._files = files
        self._lock = lock
        self._on_in_memory = False  # a trip that the disk has not taken

    def is_on(self) -> bool:
        try:
            return self._on_in_memory or self._files.exists(FILE_NAME)
        except OSError:
            return True

    def trip(self) -> None:
        with self._lock:
            self._on_in_memory = True
            try:
                self._files.append(FILE_NAME, b"")
                self._files.sync_folder()
            except OSError as error:
                raise JournalError(
                    f"cannot write {FILE_NAME}, so the halt will not survive a restart: {error}"
                ) from error
            self._on_in_memory = False

    def release(self) -> None:
        with self._lock:
            try:
                self._files.remove(FILE_NAME)
                self._files.sync_folder()
            except OSError as error:
                raise JournalError(f"cannot remove {FILE_NAME}: {error}") from error
            self._on_in_memory = False
