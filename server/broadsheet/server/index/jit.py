"""How this package's kernels are compiled."""

import mmap
import threading
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numpy.typing import DTypeLike, NDArray

Function = TypeVar("Function", bound=Callable[..., Any])

Bytes = NDArray[np.uint8]
Words = NDArray[np.uint64]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Singles = NDArray[np.float32]
Doubles = NDArray[np.float64]
Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]

CACHE_LINE = 64

# Kernels allocate nothing, so they do without reference counting (`_nrt`), whose atomic operations would
# cost more than most of the steps do. Full fastmath would break comparisons with infinity.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
    "_nrt": False,
    "no_cfunc_wrapper": True,
}


def fingerprint(*files: Path) -> str:
    """A suffix for a kernel's name, since numba's cache notices an edit to the kernel's own file only."""
    return f"_{zlib.crc32(b''.join(file.read_bytes() for file in files)):08x}"


#: Of the files that kernels call into.
SHARED = fingerprint(*(Path(__file__).with_name(f"{name}.py") for name in ("jit", "simd", "best")))


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk and runs without the GIL."""
    function.__qualname__ += SHARED
    return cast(Function, njit(cache=True, nogil=True, **_OPTIONS)(function))


def step(function: Function) -> Function:
    """Compile a function that only kernels call, and that is inlined into them."""
    options: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}
    return cast(Function, njit(forceinline=True, **options)(function))


def aligned(shape: tuple[int, int], dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that start on a cache line, with room after them for blocks of vector loads to run into."""
    size = shape[0] * shape[1] * np.dtype(dtype).itemsize
    memory = np.zeros(size + 33 * CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


_local = threading.local()


def scratch(name: str, size: int, dtype: DTypeLike) -> NDArray[Any]:
    """At least `size` elements of this thread's working memory, kept so that a search faults in no pages."""
    memory: NDArray[Any] | None = getattr(_local, name, None)
    if memory is None or len(memory) < size:
        # NumPy would ask for huge pages, which make all of it resident, though searches touch little.
        pages = mmap.mmap(-1, (size + size // 4 + 1) * np.dtype(dtype).itemsize, access=mmap.ACCESS_COPY)
        memory = np.frombuffer(pages, dtype)
        setattr(_local, name, memory)
    return memory
