"""What one run may use, and the two ways in which a box gives no result."""

import os
import re
from contextlib import suppress
from pathlib import Path

MIB = 2**20
MOST_MEMORY_MIB, MOST_WRITTEN_MIB = 2048, 1024  # by default
MOST_PROCESSES, MOST_THREADS = 200, 2000


class NoBox(Exception):
    """The system does not allow one."""


class Runaway(Exception):
    """A program went past a limit."""


def all_processes() -> list[int]:
    """Inside a box: all but its first."""
    return [int(name) for name in os.listdir("/proc") if name.isdecimal() and name != "1"]


def memory_in_use(most_bytes: int) -> int:
    """Inside a box: the bytes that its programs hold. Raises Runaway past a limit."""
    if len(pids := all_processes()) > MOST_PROCESSES:
        raise Runaway(f"it has over {MOST_PROCESSES} processes")
    used = sum(_bytes_in(f"/proc/{pid}/status", "RssAnon|RssShmem") for pid in pids)
    if used > most_bytes:  # forks share pages, which only this slower count tells apart
        used = sum(_bytes_in(f"/proc/{pid}/smaps_rollup", "Pss_Anon|Pss_Shmem") for pid in pids)
    if used > most_bytes:
        raise Runaway(
            f"it uses over {most_bytes // MIB:,} MiB of memory. If it needs that much, "
            "raise `most_memory_mib`"
        )
    return used


def free_memory() -> int:
    """Outside a box: the bytes that more runs could take, within a container's limit too."""
    free = _bytes_in("/proc/meminfo", "MemAvailable")
    with suppress(OSError, ValueError):  # there is no limit, or it reads "max"
        group = Path("/sys/fs/cgroup")
        held = re.findall(r"(?m)^(?:anon|shmem) (\d+)", (group / "memory.stat").read_text())
        free = min(free, int((group / "memory.max").read_text()) - sum(map(int, held)))
    return free


def _bytes_in(path: str, fields: str) -> int:
    try:
        text = Path(path).read_text(errors="replace")
    except OSError:  # the process has just ended
        return 0
    return 1024 * sum(map(int, re.findall(rf"(?m)^(?:{fields}):\s+(\d+)", text)))
