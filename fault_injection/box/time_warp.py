"""Puts a whole process on another's virtual clock: sleeps, clocks, selectors and socket timeouts.

Whenever the process has nothing to do but wait, it calls `wait_until`, and whoever owns the clock
either gives it something to read or moves time on. Install it before importing the code to be run,
so that `from time import sleep` gets it too.
"""

import math
import os
import queue
import select
import selectors
import socket
import ssl
import stat
import threading
import time
from collections.abc import Callable, Iterable
from typing import Any

import time_machine

from orderproof.fault_injection.box.architectures import READS_IN_AN_INSTANT
from orderproof.fault_injection.box.spinning import Spinning
from orderproof.fault_injection.box.thread_states import other_threads_sleep
from orderproof.fault_injection.simulated.clock import MONOTONIC_START, WALL_START

_real_sleep, _real_select = time.sleep, select.select
_QUIET_SECONDS = 0.004  # real, in which no thread must have run before time may move
_SMALLEST_STEP = 1e-6  # asyncio wakes only once the clock has passed its deadline

# Given real seconds that it may block for, it returns something true once the wait is over.
Readiness = Callable[[float], Any]


class TimeWarp:
    def __init__(self) -> None:
        self.now = 0.0
        self.wait_until: Callable[[float], object] | None = None
        self.turn = threading.RLock()  # hold it to talk to the clock's owner
        self._news = 0
        self._deadlines: dict[int, float] = {}  # by thread
        self._reads, self._spinning = 0, Spinning()
        self._wall = time_machine.travel(WALL_START, tick=False).start()
        os.register_at_fork(after_in_child=self._leave_the_shared_clock)
        self._warp_clocks()
        self._warp_sockets()
        self._warp_tls()
        self._warp_selectors()
        self._warp_threads()

    def move_to(self, now: float, *, brings_work: bool) -> None:
        self._news += brings_work or now != self.now
        if now != self.now:
            self.now, self._reads = now, 0
            self._wall.move_to(WALL_START + now)

    def wait(self, seconds: float | None, ready: Readiness) -> Any:
        """Returns the last that `ready` said."""
        deadline = math.inf if seconds is None else self.now + max(seconds, _SMALLEST_STEP)
        thread = threading.get_ident()
        self._deadlines[thread] = deadline
        try:
            while not (result := ready(0)) and self.now < deadline and self.wait_until:
                if threading.active_count() == 1:
                    self.wait_until(deadline)
                    continue
                self.wait_until(self.now)  # a reply that is due costs no time
                used, seen = time.process_time(), self._news
                if result := ready(_QUIET_SECONDS):
                    break
                is_quiet = time.process_time() - used < _QUIET_SECONDS / 4
                with self.turn:  # while it waited for its turn, another thread may have got work
                    soonest = min(list(self._deadlines.values()))
                    if is_quiet and seen == self._news and other_threads_sleep("self"):
                        self.wait_until(soonest)
            return result
        finally:
            del self._deadlines[thread]

    def _count_a_read(self) -> int:
        """A loop that only watches the clock sees it move, as it does under `VirtualTime`."""
        self._reads += 1
        if self._reads > READS_IN_AN_INSTANT:
            self._reads = 0
            if self.wait_until and threading.get_ident() not in self._deadlines:
                sleep_ns = self._spinning.next_sleep_ns(
                    round(self.now * 1e9), time.process_time_ns()
                )
                time.sleep(sleep_ns / 1e9)
        return self._reads

    def _leave_the_shared_clock(self) -> None:
        """A process that the bot forks cannot ask the clock's owner, so its waits end at once."""

        def wait_until(deadline: float) -> None:
            if deadline == math.inf:
                _real_sleep(_QUIET_SECONDS / 4)
            else:
                self.move_to(deadline, brings_work=False)

        if self.wait_until is not None:
            self.wait_until, self.turn, self._deadlines = wait_until, threading.RLock(), {}

    def _warp_clocks(self) -> None:
        wall_ns = self._wall.time_ns

        def monotonic() -> float:
            added_ns = self._count_a_read()
            return MONOTONIC_START + self.now + added_ns / 1e9

        def time_ns() -> int:
            added_ns = self._count_a_read()
            return wall_ns() + added_ns

        def sleep(seconds: float) -> None:
            if seconds < 0:
                raise ValueError("sleep length must be non-negative")
            self.wait(seconds, lambda real_seconds: real_seconds and _real_sleep(real_seconds))

        vars(self._wall)["time_ns"] = time_ns
        vars(time).update(monotonic=monotonic, perf_counter=monotonic, sleep=sleep)
        vars(time)["monotonic_ns"] = vars(time)["perf_counter_ns"] = lambda: int(monotonic() * 1e9)
        vars(threading)["_time"] = vars(queue)["time"] = monotonic

    def _warp_sockets(self) -> None:
        def warped(receive: Callable[..., Any]) -> Callable[..., Any]:
            def wait_then_receive(sock: socket.socket, *arguments: Any, **options: Any) -> Any:
                if sock.gettimeout() != 0 and sock.family == socket.AF_INET and self.wait_until:
                    self._wait_to_read(sock)
                return receive(sock, *arguments, **options)

            return wait_then_receive

        for name in ("recv", "recv_into"):
            setattr(socket.socket, name, warped(getattr(socket.socket, name)))

    def _warp_tls(self) -> None:
        def warped(operation: Callable[..., Any]) -> Callable[..., Any]:
            def until_done(sock: ssl.SSLSocket, *arguments: Any, **options: Any) -> Any:
                seconds = sock.gettimeout()
                if seconds == 0 or self.wait_until is None:
                    return operation(sock, *arguments, **options)
                while True:
                    sock.setblocking(False)
                    try:
                        return operation(sock, *arguments, **options)
                    except ssl.SSLWantReadError:
                        pass
                    finally:
                        sock.settimeout(seconds)
                    self._wait_to_read(sock)

            return until_done

        for name in ("do_handshake", "read"):
            setattr(ssl.SSLSocket, name, warped(getattr(ssl.SSLSocket, name)))

    def _wait_to_read(self, sock: socket.socket) -> None:
        if not self.wait(sock.gettimeout(), lambda real: _real_select([sock], [], [], real)[0]):
            raise TimeoutError("timed out")

    def _warp_selectors(self) -> None:
        def warped(real: Callable[..., Any]) -> Callable[..., Any]:
            def choose(selector: selectors.BaseSelector, timeout: float | None = None) -> Any:
                if self._is_real_wait(timeout, selector.get_map()):
                    return real(selector, timeout)
                return self.wait(timeout, lambda real_seconds: real(selector, real_seconds))

            return choose

        for kind in {selectors.DefaultSelector, selectors.PollSelector}:
            setattr(kind, "select", warped(kind.select))  # noqa: B010

        def choose(readers: Any, writers: Any, others: Any, timeout: float | None = None) -> Any:
            def ready(real_seconds: float) -> Any:
                lists = _real_select(readers, writers, others, real_seconds)
                return lists if any(lists) else None

            if self._is_real_wait(timeout, [*readers, *writers]):
                return _real_select(readers, writers, others, timeout)
            return self.wait(timeout, ready) or ([], [], [])

        vars(select)["select"] = choose

    def _warp_threads(self) -> None:
        real_wait = threading.Condition.wait

        def wait(condition: threading.Condition, timeout: float | None = None) -> bool:
            if timeout is None or timeout <= 0 or self.wait_until is None:
                return real_wait(condition, timeout)
            # A lock of our own stands in the condition's queue, so that no notice is missed.
            inner: Any = condition
            waiter = threading.Lock()
            waiter.acquire()
            inner._waiters.append(waiter)
            held = inner._release_save()
            try:
                return bool(self.wait(timeout, lambda real: waiter.acquire(timeout=real)))
            finally:
                inner._acquire_restore(held)
                if waiter in inner._waiters:
                    inner._waiters.remove(waiter)

        threading.Condition.wait = wait  # type: ignore[method-assign,assignment]

    def _is_real_wait(self, timeout: float | None, files: Iterable[Any]) -> bool:
        """A pipe leads to another process, whose work takes real time."""
        if self.wait_until is None or (timeout is not None and timeout <= 0):
            return True
        descriptors = (each if isinstance(each, int) else each.fileno() for each in files)
        return not all(stat.S_ISSOCK(os.fstat(each).st_mode) for each in descriptors)
