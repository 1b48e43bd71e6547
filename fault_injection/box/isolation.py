"""Runs a function as the first process of a new box, and brings its result home.

The kernel ends every process of a namespace with its first one, so nothing outlives the function.
"""

import gc
import os
import pickle
import signal
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, NoReturn, TypeVar

from orderproof.fault_injection.box import sandbox
from orderproof.fault_injection.box.libc import call
from orderproof.fault_injection.box.limits import NoBox

_Result = TypeVar("_Result")

_DIE_WITH_PARENT = 1


class Box(Generic[_Result]):
    """It starts at once. It is readable, as a file is, when it has ended."""

    def __init__(self, work: Callable[[], _Result]) -> None:
        self._pipe, theirs = os.pipe()
        self._pid: int | None = os.fork()
        if not self._pid:
            _keep(work, theirs)
        os.close(theirs)

    def fileno(self) -> int:
        return self._pipe

    def result(self) -> _Result:
        try:
            with open(self._pipe, "rb", closefd=False) as pipe:
                result, error = pickle.load(pipe)
        except EOFError:
            raise ChildProcessError("the box ended without a result") from None
        finally:
            self.close()
        if error is not None:
            raise error
        found: _Result = result
        return found

    def close(self) -> None:
        """Returns once all that ran in it is gone."""
        if self._pid:
            os.kill(self._pid, signal.SIGTERM)
            os.waitpid(self._pid, 0)
            os.close(self._pipe)
            self._pid = None


def die_with_parent() -> None:
    call("prctl", _DIE_WITH_PARENT, signal.SIGKILL, 0, 0, 0)


def _has_ended(pid: int) -> bool:
    return os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None


def _keep(work: Callable[[], object], pipe: int) -> NoReturn:
    """A process cannot itself enter a new process namespace. Its first child does."""
    try:
        gc.freeze()  # so that none of the parent's objects is finalized here
        awaited = {signal.SIGTERM, signal.SIGCHLD}
        signal.pthread_sigmask(signal.SIG_SETMASK, awaited)
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGALRM, signal.SIGCHLD):
            signal.signal(number, signal.SIG_DFL)
        die_with_parent()
        os.setsid()  # with no terminal to read, to type into, or to take Ctrl-C from
        try:
            sandbox.leave_the_network(sandbox.ALL_OTHERS)
        except OSError as error:
            _send(pipe, None, NoBox(str(error)))
        if not (first := os.fork()):
            die_with_parent()
            signal.pthread_sigmask(signal.SIG_SETMASK, ())
            _work(work, pipe)
        os.close(pipe)
        while signal.sigwait(awaited) == signal.SIGCHLD and not _has_ended(first):
            pass
        os.kill(first, signal.SIGKILL)
        os.waitpid(first, 0)
    finally:
        os._exit(0)


def _work(work: Callable[[], object], pipe: int) -> NoReturn:
    try:
        result = work()
    except Exception as error:
        error.add_note(traceback.format_exc())
        _send(pipe, None, error)
    _send(pipe, result, None)


def _send(pipe: int, result: object, error: Exception | None) -> NoReturn:
    with suppress(BrokenPipeError), open(pipe, "wb") as file:
        pickle.dump((result, error), file)
    os._exit(0)
