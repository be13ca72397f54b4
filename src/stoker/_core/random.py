"""Counter-based random numbers: a value depends only on a seed and on its place in the stream.

The generator is SplitMix64 used as a hash. Its output is part of the checkpoint format, since a
resumed run must draw what the first one would have.
"""

import hashlib
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from stoker._core.batch import Array

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_STREAM_SPACING = np.uint64(0xD1B54A32D192ED03)
ROUNDS = (
    (np.uint64(30), np.uint64(0xBF58476D1CE4E5B9)),
    (np.uint64(27), np.uint64(0x94D049BB133111EB)),
)
LAST_SHIFT = np.uint64(31)
_SPARE_BITS = np.uint64(64 - 53)


def derive_seed(*parts: int | str) -> int:
    """A 63-bit seed that is unrelated to the seed of any other sequence of parts."""
    digest = hashlib.blake2b("/".join(map(str, parts)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little") >> 1


def _scramble(words: Array) -> Array:
    """Mixes in place. It is a bijection, so distinct words stay distinct."""
    for shift, multiplier in ROUNDS:
        words ^= words >> shift
        words *= multiplier
    words ^= words >> LAST_SHIFT
    return words


@lru_cache(maxsize=1024)
def _epoch_key(seed: int, epoch: int) -> np.uint64:
    return np.uint64(derive_seed(seed, epoch))


def permutation(size: int, seed: int) -> Array:
    """The numbers below `size` in an order that depends on `seed` alone."""
    return np.argsort(_scramble(np.arange(size, dtype=np.uint64) * GOLDEN + _epoch_key(seed, 0)))


@dataclass(frozen=True)
class Streams:
    """An independent stream of random numbers for each sample of a batch."""

    keys: Array

    @classmethod
    def at(cls, seed: int, epoch: int, indices: Array) -> "Streams":
        return cls(indices.view(np.uint64) * _STREAM_SPACING + _epoch_key(seed, epoch))

    def uniform(self, count: int) -> Array:
        """The first numbers of each stream, in [0, 1), as (samples, count)."""
        words = _scramble(self.keys[:, None] + np.arange(count, dtype=np.uint64) * GOLDEN)
        return (words >> _SPARE_BITS) * 2.0**-53
