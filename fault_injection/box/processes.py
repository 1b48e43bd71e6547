"""The processes of a box, in real time: started without privileges, and killed whole."""

import fcntl
import os
import select
import signal
import socket
import termios
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from orderproof.fault_injection.box import sandbox, traps
from orderproof.fault_injection.box.keeper import Keeper
from orderproof.fault_injection.box.libc import call
from orderproof.fault_injection.box.limits import all_processes

NOT_FOUND = 127


class Processes:
    """Only the first process of a box may have one."""

    is_virtual = False

    def __init__(self, keeper: Keeper) -> None:
        self._keeper = keeper
        self._silence, _ = os.pipe()  # an input that stays open, as a server's does
        self.exits: dict[int, int] = {}  # by process ID; below zero for a signal
        self.unsupported: set[str] = set()
        self._families: dict[int, int] = {}  # each one's mark, kept open so that it is not reused
        self._began = time.monotonic()
        self._filter = sandbox.call_filter()

    @property
    def now(self) -> float:
        """Seconds since the start."""
        return time.monotonic() - self._began

    def start(self, command: Sequence[str], variables: Mapping[str, str], output: int) -> int:
        """Returns the process ID, which also names the family of all that it starts.

        If `output` is a terminal, it is the input too.
        """
        ours, theirs = socket.socketpair()
        if not (pid := os.fork()):
            self._become(command, variables, output, theirs)
        theirs.close()
        with ours:
            self._keeper.adopt(ours)
            self._families[pid] = os.open(f"/proc/{pid}/ns/uts", os.O_RDONLY)
            self._adopt(pid)
            ours.send(b".")
        return pid

    def waits_for_input(self, family: int) -> bool:
        """Whether a thread of it is blocked in a read of its standard input."""
        reads = f"{traps.number_of('read')} 0x0 "
        for pid in self._members(family):
            for each in Path(f"/proc/{pid}/task").glob("*/syscall"):
                with suppress(OSError):
                    if each.read_text().startswith(reads):
                        return True
        return False

    def is_of(self, family: int, thread_id: int) -> bool:
        return _family_of(thread_id) == self._mark_of(family)

    def is_alive(self, family: int) -> bool:
        return family not in self.exits or bool(self._members(family))

    def kill(self, family: int) -> None:
        while members := self._members(family):
            for pid in members:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            os.sched_yield()
            self._reap()
        self._reap()

    def ask_to_stop(self, family: int) -> None:
        for pid in self._members(family):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)

    def step_the_wall_clock(self, seconds: float) -> None:
        """The real one cannot be moved."""

    def run(
        self, until: Callable[[], float], serve: Callable[[], bool], files: Sequence[Any]
    ) -> None:
        """Let them run until that moment, or less far.

        `serve` answers them, and says whether there was anything to do. It can move `until`.
        """
        self._keeper.serve()
        serve()
        select.select([*files, self._keeper], [], [], min(max(until() - self.now, 0), 0.1))
        self._reap()

    def _adopt(self, pid: int) -> None:
        pass

    def _reap(self) -> bool:
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] in self._families:
                    self.exits[ended[0]] = os.waitstatus_to_exitcode(ended[1])
        return False

    def _members(self, family: int) -> list[int]:
        mark = self._mark_of(family)
        return [pid for pid in all_processes() if _family_of(pid) == mark]

    def _mark_of(self, family: int) -> str:
        return os.readlink(f"/proc/self/fd/{self._families[family]}")

    def _become(
        self, command: Sequence[str], variables: Mapping[str, str], output: int, box: socket.socket
    ) -> NoReturn:
        try:
            # A namespace is the one mark that a child can neither lose nor take off.
            call("unshare", sandbox.HOST_NAME)
            os.setsid()
            if is_a_terminal := os.isatty(output):
                fcntl.ioctl(output, termios.TIOCSCTTY, 0)
            for number, file in enumerate(
                (output if is_a_terminal else self._silence, output, output)
            ):
                os.dup2(file, number)
            traps.set_traps(box)
            box.recv(1)
            os.closerange(3, 2**20)
            for number in (signal.SIGPIPE, signal.SIGXFSZ):
                signal.signal(number, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_SETMASK, ())
            sandbox.give_up_privileges()
            self._filter.load()
            os.execvpe(command[0], list(command), variables)
        except OSError as error:
            os.write(2, f"cannot start {command[0]}: {error.strerror}\n".encode(errors="replace"))
        finally:
            os._exit(NOT_FOUND)


def _family_of(pid: int) -> str:
    """Empty once it has died."""
    with suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):  # the first may have ended before the others
            with suppress(OSError):
                return os.readlink(f"/proc/{pid}/task/{thread}/ns/uts")
    return ""
