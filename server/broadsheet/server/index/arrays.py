"""Array types, and the memory that kernels work in."""

import mmap
import threading
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Bytes = NDArray[np.uint8]
Words = NDArray[np.uint64]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Singles = NDArray[np.float32]
Doubles = NDArray[np.float64]
Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]

CACHE_LINE = 64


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
