"""The source of each random call's seed."""

import operator
import re
import secrets
import threading
from typing import Any

from stoker._core.forking import at_fork
from stoker._core.random import derive_seed

_WORD = (1 << 64) - 1
_STATE = re.compile(r"stoker-rng-1:(\d{1,20}):(\d{1,20})")

_drawing = threading.Lock()


class RNG:
    """Random numbers for the operators that get it as `rng`. Each call of one takes one draw.

    Give a `seed`, of which 64 bits count, or a `state`. With neither, the seed is random.
    """

    def __init__(self, seed: int | None = None, state: str | None = None) -> None:
        if state is None:
            self._restart(secrets.randbits(64) if seed is None else seed)
        elif seed is None:
            self.set_state(state)
        else:
            raise ValueError("`seed` and `state` cannot be given together")

    def __call__(self) -> int:
        """The next draw, as 32 random bits."""
        return self._seed_of(self._take(1)) & 0xFFFFFFFF

    def advance(self, n: int) -> None:
        """Skips `n` draws."""
        if not 0 <= operator.index(n) <= _WORD:
            raise ValueError(f"`n` must be from 0 to 2**64 - 1, got {n}")
        self._take(operator.index(n))

    def clone(self) -> "RNG":
        """Another generator that goes on as this one will."""
        return RNG(state=self.state)

    def get_state(self, *, cuda_stream: Any = None) -> str:
        """A short text that `set_state` takes. `cuda_stream` has no effect."""
        return f"stoker-rng-1:{self._seed}:{self._draws}"

    def set_state(self, value: str) -> None:
        if (match := _STATE.fullmatch(str(value))) is None:
            raise ValueError(f"{value!r} is not the state of an RNG of this version of stoker")
        self._seed, self._draws = (int(number) & _WORD for number in match.groups())

    state = property(get_state, set_state, doc="What `get_state` returns. It can be assigned.")

    @property
    def seed(self) -> int:
        """Assigning one starts the sequence afresh."""
        return self._seed

    @seed.setter
    def seed(self, seed: int) -> None:
        self._restart(seed)

    def __repr__(self) -> str:
        return f"RNG(state={self.state!r})"

    def _restart(self, seed: int) -> None:
        self._seed, self._draws = operator.index(seed) & _WORD, 0

    def _take(self, count: int) -> int:
        """Returns the number of the first draw that it takes."""
        with _drawing:
            first, self._draws = self._draws, (self._draws + count) & _WORD
        return first

    def _seed_of(self, draw: int) -> int:
        """Part of the checkpoint format, since a resumed run must draw what the first would."""
        return derive_seed("rng", self._seed, draw)


class _Default(threading.local):
    def __init__(self) -> None:
        self.rng = RNG()
        self.automatic_seed = self.rng.seed


_default = _Default()


def get_default_rng() -> RNG:
    """The calling thread's generator, for the calls that are given none."""
    return _default.rng


def set_seed(seed: int) -> None:
    """Seeds the calling thread's default generator."""
    _default.rng.seed = seed


def _after_fork() -> None:
    """Children that nobody has seeded must not all augment alike."""
    global _drawing
    _drawing = threading.Lock()
    if _default.rng.seed == _default.automatic_seed:
        _default.rng.seed = _default.automatic_seed = secrets.randbits(64)


at_fork(after_in_child=_after_fork)
