"""Keys and random directions that depend on the text alone, so that every process agrees on them."""

from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

Keys = NDArray[np.uint64]
Floats = NDArray[np.float32]

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def key_of(text: str) -> int:
    """A 64-bit key."""
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=8).digest(), "little")


def _mixed(keys: Keys) -> Keys:
    """SplitMix64's finaliser: every input bit reaches every output bit."""
    keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return keys ^ (keys >> np.uint64(31))


def paired(first: Keys, second: Keys) -> Keys:
    """The keys of ordered pairs."""
    return _mixed(first * _GOLDEN + second)


def signs(keys: Keys, width: int) -> Floats:
    """(len(keys), width) of ±1, nearly orthogonal for different keys. A narrower row starts a wider one."""
    steps = np.arange(1, -(-width // 64) + 1, dtype=np.uint64) * _GOLDEN
    words = _mixed(keys[:, None] + steps).astype("<u8", copy=False)
    bits = np.unpackbits(words.view(np.uint8), axis=1, count=width).view(np.int8)
    return (2 * bits - 1).astype(np.float32)


def unit(rows: Floats) -> Floats:
    """The rows at length 1; zero rows stay zero."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
    scaled: Floats = rows / np.maximum(lengths, np.float32(1e-20))
    return scaled
