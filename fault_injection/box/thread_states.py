"""Tells a process that waits from one that has work to do, and is getting no CPU."""

import threading
from contextlib import suppress
from pathlib import Path


def other_threads_sleep(process: int | str) -> bool:
    for task in Path(f"/proc/{process}/task").glob("*/stat"):
        with suppress(OSError):  # it has just ended
            state = task.read_bytes().rpartition(b")")[2].split()[0]
            if state != b"S" and task.parent.name != str(threading.get_native_id()):
                return False
    return True
