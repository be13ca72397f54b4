"""The source of each random call's seed."""

import operator
import secrets
import sys
import threading
from typing import Any

from stoker._core.random import derive_seed
from stoker._stream.state import RngState, dumps, opened
from stoker._util.forking import at_fork

_WORD = (1 << 64) - 1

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
        return dumps(RngState(self._seed, self._draws))

    def set_state(self, value: str) -> None:
        self._seed, self._draws = (number & _WORD for number in opened(RngState, str(value)))

    state = property(get_state, set_state, doc="What `get_state` returns. It can be assigned.")

    @property
    def seed(self) -> int:
        """The seed. Assigning one starts the sequence afresh."""
        return self._seed

    @seed.setter
    def seed(self, seed: int) -> None:
        self._restart(seed)

    def __repr__(self) -> str:
        return f"RNG(state={self.state!r})"

    def _restart(self, seed: int) -> None:
        self._seed, self._draws = operator.index(seed) & _WORD, 0

    def _take(self, count: int) -> int:
        """Advances by `count` draws, and returns the index of the first."""
        with _drawing:
            first, self._draws = self._draws, (self._draws + count) & _WORD
        return first

    def _seed_of(self, draw: int) -> int:
        """Returns a draw's seed. Checkpoints depend on it: a resumed run must draw the same."""
        return derive_seed("rng", self._seed, draw)


def _torch_worker() -> Any:
    """Returns what PyTorch knows of this process, if it is a worker of a DataLoader."""
    ask = getattr(sys.modules.get("torch.utils.data"), "get_worker_info", None)
    return ask and ask()


class _Default(threading.local):
    def __init__(self) -> None:
        self.rng = RNG()
        self.note_seeding()

    def note_seeding(self) -> None:
        self.is_inherited, self.worker, self.forks = False, _torch_worker(), _forks


_forks = 0
_default = _Default()


def get_default_rng() -> RNG:
    """The calling thread's generator, for the calls that are given none.

    A worker or a forked child gets numbers of its own, which follow from the parent's.
    """
    if (worker := _torch_worker()) is not _default.worker or _default.is_inherited:
        # A spawned worker has only PyTorch's seed to tell it from the others, and from its last.
        child = _forks - _default.forks if _default.is_inherited else worker and worker.seed
        set_seed(derive_seed(_default.rng.seed, _default.rng._draws, child))
    return _default.rng


def set_seed(seed: int) -> None:
    """Seeds the calling thread's default generator."""
    _default.rng.seed = seed
    _default.note_seeding()


def _before_fork() -> None:
    global _forks
    _forks += 1


def _after_fork() -> None:
    global _drawing
    _drawing, _default.is_inherited = threading.Lock(), True


at_fork(before=_before_fork, after_in_child=_after_fork)
