"""One traced thread: its registers, its process's memory, and whether it sleeps."""

import ctypes
import os
import signal
import struct
from pathlib import Path

from orderproof.fault_injection.box.architectures import Architecture
from orderproof.fault_injection.box.libc import LIBC
from orderproof.fault_injection.box.spinning import Spinning

CONTINUE, TO_THE_CALLS_END, SEIZE, INTERRUPT = 7, 24, 0x4206, 0x4207
Unreadable = struct.error
_GET_EVENT, _GET_REGISTERS, _SET_REGISTERS, _GENERAL = 0x4201, 0x4204, 0x4205, 1
_PAIR = struct.Struct("<qq")

_ptrace = LIBC.ptrace
_ptrace.argtypes = ctypes.c_long, ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p


def ptrace(request: int, thread_id: int, address: int = 0, data: object = 0) -> None:
    if _ptrace(request, thread_id, address, data) < 0:
        code = ctypes.get_errno()
        raise OSError(code, f"ptrace: {os.strerror(code)}")


class Registers:
    """One buffer, for whichever thread has stopped."""

    def __init__(self, machine: Architecture) -> None:
        self._machine = machine
        self._words = (ctypes.c_int64 * machine.words)()
        self._span = (ctypes.c_size_t * 2)(
            ctypes.addressof(self._words), ctypes.sizeof(self._words)
        )
        self._number = ctypes.c_int()
        self._number_span = (ctypes.c_size_t * 2)(ctypes.addressof(self._number), 4)

    def read(self, thread_id: int) -> tuple[int, list[int]]:
        """The system call's number, and its arguments."""
        ptrace(_GET_REGISTERS, thread_id, _GENERAL, self._span)
        words = self._words
        return words[self._machine.number], [words[at] for at in self._machine.arguments]

    @property
    def result(self) -> int:
        found: int = self._words[self._machine.result]
        return found

    def write(
        self,
        thread_id: int,
        arguments: list[int],
        result: int | None = None,
        number: int | None = None,
    ) -> None:
        """Follows a `read` of the same thread. A number of -1 skips the call."""
        machine, words = self._machine, self._words
        for at, value in zip(machine.arguments, arguments, strict=True):
            words[at] = value
        if result is not None:
            words[machine.result] = result
        if number is not None and machine.number_set is None:
            words[machine.number] = number
        ptrace(_SET_REGISTERS, thread_id, _GENERAL, self._span)
        if number is not None and machine.number_set is not None:
            self._number.value = number
            ptrace(_SET_REGISTERS, thread_id, machine.number_set, self._number_span)


class Process:
    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.memory = os.open(f"/proc/{pid}/mem", os.O_RDWR)
        self.table_at: int | None = None
        self.reads_at = 0  # of its count of the clock's reads in this instant
        self.cpu_clock = ~pid << 3 | 2
        self.used_ns = 0
        self.alarm: tuple[int, int] | None = None  # when, and how often after that

    def reads(self) -> int:
        if not self.reads_at:
            return 0
        return int.from_bytes(os.pread(self.memory, 8, self.reads_at), "little")

    def set_reads(self, reads: int) -> None:
        self.write(self.reads_at, reads.to_bytes(8, "little"))

    def read_pair(self, address: int) -> tuple[int, int]:
        seconds, rest = _PAIR.unpack(os.pread(self.memory, 16, address))
        return seconds, rest

    def write_pair(self, address: int, pair: tuple[int, int]) -> None:
        self.write(address, _PAIR.pack(*pair))

    def write(self, address: int, data: bytes) -> None:
        if address:
            os.pwrite(self.memory, data, address)


class Thread:
    def __init__(self, thread_id: int, process: Process) -> None:
        self.id = thread_id
        self.process = process
        self.stat = os.open(f"/proc/{process.pid}/task/{thread_id}/stat", os.O_RDONLY)
        self.spinning = Spinning()

    def sleeps(self) -> bool:
        head = os.pread(self.stat, 64, 0)
        return head[head.rindex(b")") + 2] in b"SZX"

    def runs(self) -> bool:
        """Slower than `sleeps`, but it sees a thread that was preempted on its way to sleep."""
        try:
            call = Path(f"/proc/{self.process.pid}/task/{self.id}/syscall").read_bytes()
        except OSError:  # it has ended
            return False
        return call.startswith(b"running")


def process_of(thread_id: int) -> int:
    return int(Path(f"/proc/{thread_id}/status").read_bytes().partition(b"Tgid:")[2].split()[0])


def child_of(thread_id: int) -> int:
    """That a stopped thread has just made."""
    child = ctypes.c_ulong()
    ptrace(_GET_EVENT, thread_id, 0, ctypes.byref(child))
    return child.value


def readable_when_a_child_stops() -> int:
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
    signals = (1 << signal.SIGCHLD - 1).to_bytes(128, "little")
    descriptor: int = LIBC.signalfd(-1, signals, os.O_NONBLOCK | os.O_CLOEXEC)
    return descriptor
