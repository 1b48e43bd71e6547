"""What virtual time must know of each kind of processor: its registers, and a few instructions."""

import platform
import struct
from collections.abc import Callable, Mapping
from typing import NamedTuple

# After the code comes the address of the count of reads. Then the table: a timespec for each of
# clocks 0 to 7, and one timeval.
TABLE_AT = 192
READS_IN_AN_INSTANT = 1000  # the code below holds this number too


class Architecture(NamedTuple):
    words: int  # in its set of general registers
    number: int  # the places there of a system call's number, arguments and result
    arguments: tuple[int, ...]
    result: int
    number_set: int | None  # the register set through which the number is changed, if another
    code: bytes
    entries: Mapping[str, int]  # where in the code each of the vDSO's functions is to go
    jump: Callable[[int], bytes]  # over so many bytes from its own start


_AARCH64 = (
    *(0x71001C1F, 0x54000288),  # clock_gettime: past clock 7, go to the kernel
    *(0x51000802, 0x7100045F, 0x54000229),  # and so for clocks 2 and 3, which count CPU time
    *(0x58000525, 0xF94000A6, 0xF10FA0DF, 0x540001A2),  # and so at 1,000 reads; x6 is the count
    *(0x910004C6, 0x100004C2, 0x8B205042, 0xA9401043),  # count this one; x3, x4 = the clock's time
    *(0x8B060084, 0x18000307, 0xEB07009F, 0x540000A2),  # add the count; the kernel does any carry
    0xF90000A6,  # store the count
    *(0xA9001023, 0xD2800000, 0xD65F03C0),  # done: store the time at x1, and return 0
    *(0xD2800E28, 0xD4000001, 0xD65F03C0),  # kernel: make the system call, and return
    *(0xB4FFFF60, 0x580002A5, 0xF94000A6, 0xD2801528),  # gettimeofday: if asked, get the count
    *(0xF10FA0DF, 0x54FFFF22, 0x910004C6, 0xF90000A6),  # at 1,000 go to the kernel, or else count
    *(0xAA0003E1, 0x100005E2, 0xA9401043, 0x17FFFFEF),  # and copy the timeval
    *(0x928004A0, 0xD65F03C0),  # getrandom: return -ENOSYS, so that the system call is made
    1_000_000_000,
)
_X86_64 = (
    "83ff07 774c",  # clock_gettime: past clock 7, go to the kernel
    "8d47fe 83f801 7644",  # and so for clocks 2 and 3, which count CPU time
    "4c8b05a4000000 498b08 4881f9e8030000 7331",  # and so at 1,000 reads; rcx is the count
    "48ffc1 89f8 c1e004 488d1591000000",  # count this one; rax = 16 * clock; rdx = the table
    "4c8b4c0208 4901c9 4981f900ca9a3b 7311",  # add the count; the kernel does any carry
    "498908 488b0402 488906 4c894e08 31c0 c3",  # store the count and the time, and return 0
    "b8e4000000 0f05 c3",  # kernel: make the system call, and return
    "4885ff 74f0 b860000000",  # gettimeofday: if asked,
    "4c8b054e000000 498138e8030000 73e3 49ff00",  # at 1,000 go to the kernel, or else count
    "0f1005c3000000 0f1107 ebcc",  # and copy the timeval
    "b8c9000000 4c8b052a000000 498138e8030000 73bf 49ff00",  # time: count likewise
    "488b051f000000 4885ff 7403 488907 c3",  # and return the seconds of clock 0
    "48c7c0daffffff c3",  # getrandom: return -ENOSYS, so that the system call is made
)
ARCHITECTURES = {
    "aarch64": Architecture(
        *(34, 8, (0, 1, 2, 3, 4, 5), 0, 0x404),
        struct.pack(f"<{len(_AARCH64)}I", *_AARCH64),
        {"__kernel_clock_gettime": 0, "__kernel_gettimeofday": 96, "__kernel_getrandom": 144},
        # A landing pad for processors that check indirect calls, and then the branch.
        lambda distance: struct.pack("<II", 0xD503245F, 0x14000000 | (distance - 4) // 4 % 2**26),
    ),
    "x86_64": Architecture(
        *(27, 15, (14, 13, 12, 7, 9, 8), 10, None),
        bytes.fromhex(" ".join(_X86_64)),
        {
            "__vdso_clock_gettime": 0,
            "__vdso_gettimeofday": 89,
            "__vdso_time": 130,
            "__vdso_getrandom": 170,
        },
        lambda distance: struct.pack("<Bi", 0xE9, distance - 5),
    ),
}


def this_one() -> Architecture:
    if platform.machine() not in ARCHITECTURES:
        raise OSError(f"virtual time is not written for {platform.machine()}")
    return ARCHITECTURES[platform.machine()]
