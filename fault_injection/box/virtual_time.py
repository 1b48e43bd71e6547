"""Runs any program on a clock that jumps whenever the program has nothing to do.

Each wait that has a limit is trapped. Its deadline is noted, and it is made endless. When every
thread sleeps and nobody has an answer for any, the clock moves to the earliest deadline. That one
thread is interrupted, and its call returns as if its time had run out.

Work takes no virtual time, so the same program makes the same calls at the same moments, however
busy the machine is. Only threads that run within one instant can still race.

A loop that only watches the clock never waits, so reading the clock moves it too. Each read adds a
nanosecond. After a thousand reads in one instant, a read becomes a short sleep: see `spinning.py`.
"""

import errno
import math
import os
import select
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from random import Random
from typing import Any

from orderproof.fault_injection.box import timed_calls, tracee, vdso
from orderproof.fault_injection.box.architectures import READS_IN_AN_INSTANT, this_one
from orderproof.fault_injection.box.keeper import Keeper
from orderproof.fault_injection.box.limits import MOST_PROCESSES, MOST_THREADS, Runaway
from orderproof.fault_injection.box.processes import Processes
from orderproof.fault_injection.box.timed_calls import BILLION, UNSUPPORTED, WAITS
from orderproof.fault_injection.box.tracee import Process, Registers, Thread, ptrace

# Small, since asyncio adds a nanosecond to it as a float, and spins if that is lost.
_MONOTONIC_START_NS = 1000 * BILLION
_LATE_NS = 1000
_STARVED_NS = BILLION // 4  # of CPU, after which a thread that waits for its turn gets one
_YIELDS_PER_NUDGE, _NUDGE_NS = 20, 50_000  # some runtimes yield until a few microseconds have gone
# Follow threads and children, stop at exec and at the filter's traps, and kill all if we die.
_OPTIONS = 0x1 | 0x2 | 0x4 | 0x8 | 0x10 | 0x80 | 0x100000
_BIRTHS, _EXEC, _TRAPPED = (1, 2, 3), 4, 7  # ptrace's events; a birth is a fork, vfork or clone
_CALLS_END, _ALL_CHILDREN = signal.SIGTRAP | 0x80, 0x40000000
_INTERRUPTED = (-errno.EINTR, -512, -513, -514, -516)  # the last four ask the kernel to restart it
_CPU_CLOCKS = (2, 3)


@dataclass(slots=True)
class _Wait:
    name: str
    number: int
    arguments: list[int]
    length_ns: int
    deadline_ns: int
    is_up: bool = False


class VirtualTime(Processes):
    is_virtual = True

    def __init__(
        self, keeper: Keeper, wall_start: float, seed: int, most_busy_seconds: float
    ) -> None:
        """Raises OSError where the system does not allow it."""
        super().__init__(keeper)
        self._now_ns = 0
        self._wall_start_ns = round(wall_start * BILLION)
        self._most_busy_ns = most_busy_seconds * BILLION
        self._chance = Random(seed)
        self._names = timed_calls.trap_them(self._filter)
        self._endless_sleep = next(
            number for number, name in self._names.items() if name == "ppoll"
        )
        self._registers = Registers(this_one())
        self._processes: dict[int, Process] = {}
        self._threads: dict[int, Thread] = {}  # oldest first
        self._waits: dict[Thread, _Wait] = {}
        self._restarting: dict[Thread, _Wait] = {}
        self._latest: Thread | None = None  # to be resumed
        self._yields = 0
        self._has_lost_a_child = False
        self._cpu_at_the_jump_ns = self._ended_cpu_ns = 0
        self._wakeup = tracee.readable_when_a_child_stops()

    def run(
        self, until: Callable[[], float], serve: Callable[[], bool], files: Sequence[Any]
    ) -> None:
        exits = len(self.exits)
        while len(self.exits) == exits:
            self._settle(serve, files)
            limit_ns = math.ceil(until() * BILLION)
            thread, wait = min(self._waits.items(), key=_by_deadline, default=(None, None))
            with_alarms = (each for each in self._processes.values() if each.alarm)
            alarmed = min(with_alarms, key=_by_alarm, default=None)
            alarm_ns = alarmed.alarm[0] if alarmed and alarmed.alarm else math.inf
            if len(self.exits) != exits:
                break
            if limit_ns <= min(alarm_ns, wait.deadline_ns if wait else math.inf):
                self._jump(limit_ns)
                break
            if thread and wait and wait.deadline_ns <= alarm_ns:
                self._jump(wait.deadline_ns)
                self._wake(thread)
            elif alarmed and alarmed.alarm:
                at_ns, every_ns = alarmed.alarm
                self._jump(at_ns)
                alarmed.alarm = (at_ns + every_ns, every_ns) if every_ns else None
                os.kill(alarmed.pid, signal.SIGALRM)

    @property
    def now(self) -> float:
        return self._now_ns / BILLION

    def step_the_wall_clock(self, seconds: float) -> None:
        self._wall_start_ns += round(seconds * BILLION)
        self._set_clocks(self._now_ns)

    def _settle(self, serve: Callable[[], bool], files: Sequence[Any]) -> None:
        """Returns when every thread sleeps, and nothing is on its way to any."""
        tries, starved_at_ns = 0, self._cpu_at_the_jump_ns + _STARVED_NS
        while True:
            os.sched_yield()
            if self._reap():
                tries = 0
            # A thread may wake another and fall asleep as they are looked at. Its CPU shows that.
            used_ns = self._cpu_ns()
            is_asleep = self._all_sleep()
            if self._keeper.serve() or serve():
                tries = 0
            elif is_asleep and self._cpu_ns() == used_ns and self._deaths_are_over():
                return
            elif not is_asleep and (tries := tries + 1) > 2:
                backoff_seconds = min(20e-6 * 2 ** min(tries, 20), 0.004)
                select.select([*files, self._keeper, self._wakeup], [], [], backoff_seconds)
                with suppress(BlockingIOError):
                    os.read(self._wakeup, 4096)
            if used_ns > self._cpu_at_the_jump_ns + self._most_busy_ns:
                raise Runaway(
                    f"it used {self._most_busy_ns / BILLION:g} s of CPU without once waiting. "
                    "If it only works hard, raise `most_busy_seconds`"
                )
            if used_ns > starved_at_ns:  # as for Python's lock, which changes hands at a timeout
                starved_at_ns = used_ns + _STARVED_NS
                for thread, wait in list(self._waits.items()):
                    if wait.name == "futex" and wait.length_ns <= BILLION // 100:
                        self._wake(thread)

    def _all_sleep(self) -> bool:
        for thread in filter(None, (self._latest, *self._threads.values())):
            try:
                if not thread.sleeps():
                    return False
            except ProcessLookupError:  # it had ended before its parent told of it
                self._forget(thread.id, 0)
                return False
        return True

    def _deaths_are_over(self) -> bool:
        """A dead child looks asleep. So does its parent, while it clears the child away."""
        if self._has_lost_a_child and (
            any(each.runs() for each in self._threads.values()) or not self._all_sleep()
        ):
            return False
        if self._reap():
            return False
        self._has_lost_a_child = False
        return True

    def _cpu_ns(self) -> int:
        total = self._ended_cpu_ns
        for process in self._processes.values():
            with suppress(OSError):
                process.used_ns = time.clock_gettime_ns(process.cpu_clock)
            total += process.used_ns
        return total

    def _jump(self, to_ns: int) -> None:
        if to_ns > self._now_ns:
            self._cpu_at_the_jump_ns, self._yields = self._cpu_ns(), 0
            self._set_clocks(to_ns)

    def _set_clocks(self, now_ns: int) -> None:
        # Reads have added up to a microsecond, and no clock may go back.
        is_a_new_instant = now_ns - self._now_ns >= READS_IN_AN_INSTANT
        self._now_ns = now_ns
        table = self._table()
        for process in self._processes.values():
            with suppress(OSError):
                process.write(process.table_at or 0, table)
                if is_a_new_instant:
                    process.set_reads(0)

    def _table(self) -> bytes:
        return vdso.table_for(
            self._wall_start_ns + self._now_ns, _MONOTONIC_START_NS + self._now_ns
        )

    def _wake(self, thread: Thread) -> None:
        self._waits[thread].is_up, self._latest = True, thread
        with suppress(ProcessLookupError):
            ptrace(tracee.INTERRUPT, thread.id)

    # What the threads report

    def _adopt(self, pid: int) -> None:
        ptrace(tracee.SEIZE, pid, 0, _OPTIONS)
        self._meet(pid, has_a_clock=False)

    def _reap(self) -> bool:
        has_heard = False
        while True:
            try:
                thread_id, status = os.waitpid(-1, os.WNOHANG | _ALL_CHILDREN)
            except ChildProcessError:
                thread_id = 0
            if not thread_id:
                return has_heard
            has_heard = True
            if not os.WIFSTOPPED(status):
                self._forget(thread_id, os.waitstatus_to_exitcode(status))
                continue
            with suppress(ProcessLookupError, FileNotFoundError):  # it can be killed at any step
                self._resume(self._threads.get(thread_id) or self._meet(thread_id), status)

    def _resume(self, thread: Thread, status: int) -> None:
        event, number, how, passed = status >> 16, os.WSTOPSIG(status), tracee.CONTINUE, 0
        if event == _TRAPPED:
            how = self._trapped(thread)
        elif number == _CALLS_END:
            self._wait_ended(thread)
        elif event == _EXEC:
            thread = self._began_a_program(thread)
        elif event in _BIRTHS:  # so that the child is looked at, even before its own first stop
            with suppress(ProcessLookupError, FileNotFoundError):
                if (child := tracee.child_of(thread.id)) not in self._threads:
                    self._meet(child)
        elif not event:
            passed = number
        self._latest = thread
        ptrace(how, thread.id, 0, passed)

    def _meet(self, thread_id: int, *, has_a_clock: bool = True) -> Thread:
        pid = tracee.process_of(thread_id)
        if pid not in self._processes:
            process = Process(pid)
            if has_a_clock:
                process.table_at, process.reads_at = vdso.places_in(pid)
            self._processes[pid] = process
        thread = self._threads[thread_id] = Thread(thread_id, self._processes[pid])
        if len(self._processes) > MOST_PROCESSES or len(self._threads) > MOST_THREADS:
            raise Runaway(
                f"it has over {MOST_PROCESSES} processes, or over {MOST_THREADS:,} threads"
            )
        return thread

    def _began_a_program(self, thread: Thread) -> Thread:
        process = thread.process
        for other in [each for each in self._threads.values() if each.process is process]:
            self._forget_thread(other)
        os.close(process.memory)
        process.memory = os.open(f"/proc/{process.pid}/mem", os.O_RDWR)
        process.table_at, process.reads_at = vdso.redirect(process.pid, process.memory)
        process.write(process.table_at, self._table())
        return self._meet(process.pid)

    def _forget(self, thread_id: int, exit_code: int) -> None:
        if thread := self._threads.get(thread_id):
            self._forget_thread(thread)
        if process := self._processes.pop(thread_id, None):
            self._has_lost_a_child = True
            self._ended_cpu_ns += process.used_ns
            os.close(process.memory)
        if thread_id in self._families:
            self.exits[thread_id] = exit_code

    def _forget_thread(self, thread: Thread) -> None:
        del self._threads[thread.id]
        os.close(thread.stat)
        self._waits.pop(thread, None)
        self._restarting.pop(thread, None)
        self._latest = None

    def _trapped(self, thread: Thread) -> int:
        number, arguments = self._registers.read(thread.id)
        name = self._names[number]
        try:
            if name in WAITS:
                return self._begin_wait(thread, name, number, arguments)
            if _reads_the_clock(name, arguments) and thread.process.reads() >= READS_IN_AN_INSTANT:
                return self._begin_a_spinners_sleep(thread, name, number, arguments)
            if (result := self._answer(thread.process, name, arguments)) is not None:
                self._registers.write(thread.id, arguments, result, number=-1)
        except (OSError, OverflowError, tracee.Unreadable) as error:
            if isinstance(error, ProcessLookupError):
                raise  # any other is a bad address, which the kernel will refuse by itself
        return tracee.CONTINUE

    def _begin_wait(self, thread: Thread, name: str, number: int, arguments: list[int]) -> int:
        now_ns, call = self._now_ns, WAITS[name]
        clocks = self._wall_start_ns + now_ns, _MONOTONIC_START_NS + now_ns
        length_ns = timed_calls.length_ns(name, arguments, thread.process, *clocks)
        is_over = length_ns is not None and length_ns <= 0
        if length_ns is None or (is_over and name not in ("futex", "clock_nanosleep")):
            return tracee.CONTINUE
        if name != "futex":  # for which Python's own lock waits
            thread.spinning.leave_off()
        deadline_ns = now_ns + max(length_ns, 0) + _LATE_NS
        earlier = self._restarting.pop(thread, None)
        if earlier and (earlier.arguments, earlier.length_ns) == (arguments, length_ns):
            deadline_ns = earlier.deadline_ns
        endless = [arguments[0], 0, 0, 0, 0, 0] if call.is_sleep else arguments.copy()
        if not call.is_sleep:
            endless[call.limit_at] = -1 if call.unit == "milliseconds" else 0
        self._registers.write(
            thread.id, endless, number=self._endless_sleep if call.is_sleep else None
        )
        self._waits[thread] = _Wait(name, number, arguments, length_ns, deadline_ns)
        return tracee.TO_THE_CALLS_END

    def _begin_a_spinners_sleep(
        self, thread: Thread, name: str, number: int, arguments: list[int]
    ) -> int:
        length_ns = thread.spinning.next_sleep_ns(self._now_ns, thread.process.used_ns)
        self._registers.write(thread.id, [0] * 6, number=self._endless_sleep)
        self._waits[thread] = _Wait(name, number, arguments, length_ns, self._now_ns + length_ns)
        return tracee.TO_THE_CALLS_END

    def _wait_ended(self, thread: Thread) -> None:
        self._registers.read(thread.id)
        wait, result, process = self._waits.pop(thread), self._registers.result, thread.process
        if wait.name not in WAITS:
            told = self._answer(process, wait.name, wait.arguments)
            self._registers.write(thread.id, wait.arguments, told, wait.number)
            return
        call, arguments = WAITS[wait.name], wait.arguments
        if wait.is_up and result in _INTERRUPTED:
            result = call.result
            for address in arguments[1:4] if call.has_sets else ():
                process.write(address, bytes(-(-(arguments[0] & 0xFFFFFFFF) // 64) * 8))
            if call.has_sets:
                with suppress(OSError):
                    process.write_pair(arguments[call.limit_at], (0, 0))
        elif result in _INTERRUPTED:
            self._restarting[thread] = wait
            if call.is_sleep and not (wait.name == "clock_nanosleep" and arguments[1] & 1):
                left = divmod(max(wait.deadline_ns - self._now_ns, 0), BILLION)
                process.write_pair(arguments[call.limit_at + 1], left)
        self._registers.write(thread.id, arguments, result, wait.number if call.is_sleep else None)

    def _answer(self, process: Process, name: str, arguments: list[int]) -> int | None:
        """The result of a call that is not to reach the kernel."""
        first = arguments[0] & 0xFFFFFFFF
        if _reads_the_clock(name, arguments):
            return self._tell_the_time(process, name, arguments)
        if name == "getrandom":
            process.write(arguments[0], self._chance.randbytes(size := min(arguments[1], 2**20)))
            return size
        if name == "alarm" or (name == "setitimer" and first == signal.ITIMER_REAL):
            return self._set_alarm(process, name, arguments)
        if name == "sched_yield":
            self._yields += 1
            if not self._yields % _YIELDS_PER_NUDGE:
                self._set_clocks(self._now_ns + _NUDGE_NS)
        elif name in UNSUPPORTED:
            self.unsupported.add(UNSUPPORTED[name])
        return None

    def _tell_the_time(self, process: Process, name: str, arguments: list[int]) -> int:
        process.set_reads(reads := min(process.reads() + 1, READS_IN_AN_INSTANT))
        wall_ns = self._wall_start_ns + self._now_ns + reads
        if name == "time":
            process.write(arguments[0], (wall_ns // BILLION).to_bytes(8, "little"))
            return wall_ns // BILLION
        if name == "gettimeofday":
            process.write_pair(arguments[0], divmod(wall_ns // 1000, 10**6))
        elif arguments[0] & 0xFFFFFFFF in vdso.WALL_CLOCKS:
            process.write_pair(arguments[1], divmod(wall_ns, BILLION))
        else:
            monotonic_ns = _MONOTONIC_START_NS + self._now_ns + reads
            process.write_pair(arguments[1], divmod(monotonic_ns, BILLION))
        return 0

    def _set_alarm(self, process: Process, name: str, arguments: list[int]) -> int:
        was_at_ns, was_every_ns = process.alarm or (self._now_ns, 0)
        every_ns, after_ns = 0, (arguments[0] & 0xFFFFFFFF) * BILLION
        if name == "setitimer":
            pairs = (process.read_pair(arguments[1] + at) for at in (0, 16))
            every_ns, after_ns = (seconds * BILLION + rest * 1000 for seconds, rest in pairs)
            if arguments[2]:  # the place for the old timer
                for at, old_ns in ((0, was_every_ns), (16, was_at_ns - self._now_ns)):
                    process.write_pair(arguments[2] + at, divmod(old_ns // 1000, 10**6))
        process.alarm = (self._now_ns + after_ns, every_ns) if after_ns else None
        return -(-(was_at_ns - self._now_ns) // BILLION) if name == "alarm" else 0


def _reads_the_clock(name: str, arguments: list[int]) -> bool:
    clock = arguments[0] & 0xFFFFFFFF
    if name == "clock_gettime":
        return clock < 12 and clock not in _CPU_CLOCKS
    return name in ("gettimeofday", "time")


def _by_deadline(waiting: tuple[Thread, _Wait]) -> tuple[int, int]:
    return waiting[1].deadline_ns, waiting[0].id


def _by_alarm(process: Process) -> tuple[int, int]:
    return process.alarm or (0, 0)
