"""The kill switch: a file in the state folder that anyone can create."""

import re

from orderproof.gateway.ports import Files, Lock
from orderproof.gateway.values.errors import JournalError

FILE_NAME = "KILL_SWITCH"
# A person in a hurry picks the letter case, and their editor the extension.
_SPELLINGS = re.compile(r"kill[ _-]?switch *(\..*)?", re.IGNORECASE)


class Switch:
    def __init__(self, files: Files, lock: Lock) -> None:
        self._files = files
        self._lock = lock
        self._on_in_memory = False  # a trip that the disk has not taken
        self.is_heeded = False  # the cancels have begun, since it was last seen off

    def is_on(self) -> bool:
        try:
            if self._on_in_memory or self._files.exists(FILE_NAME) or self._spellings():
                return True
        except OSError:
            return True
        self.is_heeded = False
        return False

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
                for name in self._spellings():
                    self._files.remove(name)
                self._files.sync_folder()
            except OSError as error:
                raise JournalError(f"cannot remove {FILE_NAME}: {error}") from error
            self._on_in_memory = False

    def _spellings(self) -> list[str]:
        return [name for name in self._files.names() if _SPELLINGS.fullmatch(name)]
