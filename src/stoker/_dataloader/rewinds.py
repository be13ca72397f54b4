"""Notices that a sample has put PyTorch's generator back, by any means, from repeated draws."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import torch

_SPENT_WORDS = 256  # more than a sample's own code is likely to draw after going back
_MARK_WORDS = 2


def _drawn(count: int, generator: torch.Generator | None = None) -> bytes:
    words = torch.empty(count, dtype=torch.int32, device="cpu").random_(generator=generator)
    return words.numpy().tobytes()


class Rewinds:
    """The numbers that one sample's transforms have drawn."""

    def __init__(self) -> None:
        self.is_found, self._seen, self._spendings = False, b"", 0

    def spend(self) -> Callable[[], None]:
        """Advances the generator in place of a deferred transform, and returns what undoes that."""
        before, seen = torch.default_generator.get_state(), self._seen
        self._note(_drawn(_SPENT_WORDS))
        self._spendings += 1
        return partial(self._refund, before, torch.default_generator.get_state(), seen)

    def _refund(self, before: torch.Tensor, after: torch.Tensor, seen: bytes) -> None:
        """A transform that must run after all gets its own numbers, if nothing has drawn since."""
        if torch.equal(after, torch.default_generator.get_state()):
            torch.default_generator.set_state(before)
            self._seen, self._spendings = seen, self._spendings - 1

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Notes the first numbers that a transform draws as it runs."""
        before = torch.default_generator.get_state()
        yield
        if not torch.equal(before, torch.default_generator.get_state()):
            self._note(_drawn(_MARK_WORDS, torch.Generator().set_state(before)))

    def finish(self) -> None:
        """If the sample's own code went back to draw, the generator is among the spent numbers."""
        if self._spendings:
            self._note(_drawn(_MARK_WORDS))

    def _note(self, words: bytes) -> None:
        self.is_found |= words[: 4 * _MARK_WORDS] in self._seen
        self._seen += words
