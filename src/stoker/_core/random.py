"""Counter-based random numbers: a value depends only on a seed and on its place in the stream.

The generator is SplitMix64 used as a hash. Its output is part of the checkpoint format, since a
resumed run must draw what the first one would have.
"""

import hashlib
from dataclasses import dataclass

import numpy as np

from stoker._core.batch import Array

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_ROUNDS = (
    (np.uint64(30), np.uint64(0xBF58476D1CE4E5B9)),
    (np.uint64(27), np.uint64(0x94D049BB133111EB)),
)
_LAST_SHIFT = np.uint64(31)
_SPARE_BITS = np.uint64(64 - 53)


def derive_seed(*parts: int | str) -> int:
    """A 63-bit seed that is unrelated to the seed of any other sequence of parts."""
    digest = hashlib.blake2b("/".join(map(str, parts)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little") >> 1


def _scramble(words: Array) -> Array:
    """Mixes in place. It is a bijection, so distinct words stay distinct."""
    for shift, multiplier in _ROUNDS:
        words ^= words >> shift
        words *= multiplier
    words ^= words >> _LAST_SHIFT
    return words


def _sequence(seed: int, counters: Array) -> Array:
    return _scramble(counters.view(np.uint64) * _GOLDEN + np.uint64(seed))


def permutation(size: int, seed: int) -> Array:
    """The numbers below `size` in an order that depends on `seed` alone."""
    return np.argsort(_sequence(derive_seed(seed), np.arange(size, dtype=np.int64)))


@dataclass(frozen=True)
class Streams:
    """An independent stream of random numbers for each sample of a batch."""

    keys: Array

    @classmethod
    def at(cls, seed: int, epoch: int, indices: Array) -> "Streams":
        return cls(_sequence(derive_seed(seed, epoch), indices))

    def uniform(self, count: int, first: int = 0) -> Array:
        """Numbers `first` to `first + count` of each stream, in [0, 1), as (samples, count)."""
        counters = np.arange(first + 1, first + count + 1, dtype=np.uint64)
        words = _scramble(self.keys[:, None] + counters * _GOLDEN)
        return (words >> _SPARE_BITS) * 2.0**-53
