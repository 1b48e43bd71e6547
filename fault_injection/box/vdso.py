"""Makes a process's clocks read what the box says, at no cost to a read.

Programs ask the time of the vDSO, a small library that the kernel maps into each of them. Its
functions are redirected to code that copies from a table, and the table is rewritten at each jump.
Both go over the library's section headers, which nothing reads once it is loaded. The code also
counts its calls, in the last word of the stack, which the kernel leaves unused.
"""

import io
import os
import struct
from functools import cache
from pathlib import Path

from elftools.elf.elffile import ELFFile

from orderproof.fault_injection.box.architectures import TABLE_AT, this_one

WALL_CLOCKS = (0, 5, 8, 11)
_TABLE = struct.Struct("<18q")
_BILLION = 10**9


def table_for(wall_ns: int, monotonic_ns: int) -> bytes:
    wall, monotonic = divmod(wall_ns, _BILLION), divmod(monotonic_ns, _BILLION)
    return _TABLE.pack(*wall, *monotonic * 4, *wall, *monotonic * 2, wall[0], wall[1] // 1000)


def redirect(pid: int, memory: int) -> tuple[int, int]:
    """For a process that has just begun a new program. Returns its `places_in`."""
    table_at, reads_at = places_in(pid)
    patches, code_at = patches_here()
    for offset, patch in patches.items():
        os.pwrite(memory, patch, table_at - TABLE_AT - code_at + offset)
    os.pwrite(memory, reads_at.to_bytes(8, "little"), table_at - 8)
    return table_at, reads_at


def places_in(pid: int) -> tuple[int, int]:
    """Where its table goes, and its count of reads. A forked process has its parent's."""
    maps = _maps(pid)
    return _place(maps, b"[vdso]")[0] + patches_here()[1] + TABLE_AT, _place(maps, b"[stack]")[
        1
    ] - 8


@cache
def patches_here() -> tuple[dict[int, bytes], int]:
    """By offset, and the offset of the code. Every process of one kernel has the same library."""
    start, end = _place(_maps("self"), b"[vdso]")
    with open("/proc/self/mem", "rb", buffering=0) as memory:
        library = ELFFile(io.BytesIO(os.pread(memory.fileno(), end - start, start)))
    machine, code_at = this_one(), -(-library["e_shoff"] // 16) * 16
    if library["e_shnum"] * library["e_shentsize"] < 16 + TABLE_AT + _TABLE.size:
        raise OSError("the vDSO has no room for a clock")
    patches = {code_at: machine.code}
    for symbol in library.get_section_by_name(".dynsym").iter_symbols():  # type: ignore[union-attr]
        if (entry := machine.entries.get(symbol.name)) is not None:
            patches[symbol["st_value"]] = machine.jump(code_at + entry - symbol["st_value"])
    return patches, code_at


def _maps(pid: int | str) -> list[bytes]:
    return Path(f"/proc/{pid}/maps").read_bytes().splitlines()


def _place(maps: list[bytes], name: bytes) -> tuple[int, int]:
    for line in reversed(maps):
        if line.endswith(name):
            start, end = line.split()[0].split(b"-")
            return int(start, 16), int(end, 16)
    raise ProcessLookupError(f"the process has no {name.decode()}")
