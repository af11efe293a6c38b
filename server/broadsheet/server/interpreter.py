"""Tunes the interpreter and its allocator, in a process that does nothing but serve."""

import ctypes
import gc
import platform
import sys

# From glibc's malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def dedicate() -> None:
    """Call it once the process is warm."""
    # A request takes the interpreter's lock several times, and would wait 5 ms for it each time that a
    # background thread is busy. Much less than this, and feeds would interrupt one another.
    sys.setswitchinterval(0.001)
    # A full collection stops every thread, so later ones pass over what is loaded by now.
    gc.collect()
    gc.freeze()
    if platform.libc_ver()[0] == "glibc":
        # Left alone, it comes to take arrays of up to 32 MB from each thread's heap, which seldom shrinks.
        # A request's own arrays are under a megabyte, and still cost no system call.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 1 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 4 << 20)
        libc.malloc_trim(0)
