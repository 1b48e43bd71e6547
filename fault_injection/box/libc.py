"""The few system calls that Python has no function for."""

import ctypes
import os

LIBC = ctypes.CDLL(None, use_errno=True)


def call(name: str, *arguments: object, about: str = "") -> int:
    wide = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    result: int = getattr(LIBC, name)(*wide)
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, f"{about or name}: {os.strerror(code)}")
    return result
