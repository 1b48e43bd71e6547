"""What a program prints, line by line at the virtual time of each."""

import os
import re
import termios
from collections.abc import Callable

from orderproof.fault_injection.box.limits import Runaway
from orderproof.models.history import Event, Printed

MOST_BYTES = 32 * 1024 * 1024  # in one run
MOST_LINES = 200_000
_LONGEST_LINE = 4000
_ROWS_AND_COLUMNS = 50, 200
_COLORS = re.compile(r"\x1b(\[[0-9;?]*[A-Za-z]|[()].|[=>78])")  # and moves of the cursor


class Output:
    def __init__(
        self, history: list[Event], now: Callable[[], float], *, terminal: bool = False
    ) -> None:
        self._history, self._now = history, now
        self._end, self.theirs = os.openpty() if terminal else os.pipe()
        if terminal:
            termios.tcsetwinsize(self.theirs, _ROWS_AND_COLUMNS)
        os.set_blocking(self._end, False)
        self._unfinished, self._bytes, self._lines = b"", 0, 0

    def fileno(self) -> int:
        return self._end

    def read(self) -> bool:
        try:
            data = os.read(self._end, 65536)
        except BlockingIOError:
            return False
        *lines, self._unfinished = (self._unfinished[: 2 * _LONGEST_LINE] + data).split(b"\n")
        self._bytes, self._lines = self._bytes + len(data), self._lines + len(lines)
        if self._bytes > MOST_BYTES or self._lines > MOST_LINES:
            raise Runaway(
                f"it printed over {MOST_BYTES // 2**20} MiB or {MOST_LINES:,} lines in one run"
            )
        for line in lines:
            self._keep(line)
        return True

    def finish(self) -> None:
        while self.read():
            pass
        self._keep(self._unfinished)
        self._unfinished = b""

    def _keep(self, line: bytes) -> None:
        # It is cut far beyond what any report shows, so no half of a key is left in view.
        if text := _COLORS.sub("", line[:_LONGEST_LINE].decode(errors="replace")).rstrip():
            self._history.append(Printed(self._now(), text))
