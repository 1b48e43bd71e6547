"""Finds out, in a fraction of a second, whether this system can give a box virtual time."""

import os
import sys
from functools import cache

from orderproof.fault_injection.box import traps, vdso
from orderproof.fault_injection.box.isolation import Box
from orderproof.fault_injection.box.keeper import Keeper
from orderproof.fault_injection.box.limits import MOST_MEMORY_MIB, MOST_WRITTEN_MIB, NoBox, Runaway
from orderproof.fault_injection.box.virtual_time import VirtualTime

_START = 1_000_000_000
# Each kind of wait must end on time, and both clocks must show it.
_PROGRAM = f"""
import _thread, select, time
began, lock = time.monotonic(), _thread.allocate_lock()
lock.acquire()
time.sleep(100), select.select([], [], [], 100), select.epoll().poll(100), lock.acquire(True, 100)
raise SystemExit(round(time.monotonic() - began) != 400 or round(time.time()) != {_START + 400})
"""


@cache
def why_time_is_real() -> str | None:
    """Raises NoBox if there can be no box at all."""
    try:
        traps.prepare()
    except OSError as error:
        raise NoBox(str(error)) from None
    if (why := Box(_try_it).result()) is None:
        vdso.patches_here()  # once, and not in every box
    return why


def _try_it() -> str | None:
    try:
        keeper = Keeper(MOST_MEMORY_MIB, MOST_WRITTEN_MIB)
        traps.try_them()
    except OSError as error:
        raise NoBox(str(error)) from None
    try:
        machine, nowhere = VirtualTime(keeper, _START, 0, 10), os.open(os.devnull, os.O_WRONLY)
        pid = machine.start([sys.executable, "-ISc", _PROGRAM], {}, nowhere)
        while pid not in machine.exits and machine.now < 1000:
            machine.run(lambda: 1000, lambda: False, [])
    except (OSError, Runaway) as error:
        return str(error)
    return None if machine.exits.get(pid) == 0 else "a test program's clocks went wrong"
