"""Drawing among given things: a tensor's rows, or a batch's samples."""

import numpy as np

from stoker._core import kinds
from stoker._core.arrays import Array
from stoker._core.batch import Batch, Value
from stoker._core.errors import of_sample, require
from stoker._core.operator import Seeded
from stoker._core.random import Streams
from stoker._core.schema import Input, Needs, option, ragged
from stoker._operators.random.distributions import SHAPE_LIKE, Shaped
from stoker._plans import tiny
from stoker._plans.plan import Window
from stoker._plans.selection import reshaped
from stoker._plans.take import Take

_SHUFFLES = 32  # each has no fixed point with a probability of at least 1/3


class Choice(Shaped, name="random.choice"):
    """Draws, with replacement, from a tensor's first axis, or from the numbers below a scalar."""

    inputs = (Input("a", "What to draw from.", needs=Needs.DATA), SHAPE_LIKE)
    devices = ("cpu",)

    p = ragged(kinds.FLOATS, "Each choice's probability; by default, they are equal.")

    def plan(self, choices: Batch, shape_like: Value | None = None) -> Value:
        if choices.ndim == 0 and choices.dtype.kind not in "iu":
            raise ValueError(f"a scalar `a` must be an integer, not {choices.dtype}")
        lengths = choices.shapes[:, 0] if choices.ndim else choices.array().astype(np.int64)
        require(lengths > 0, lambda i: f"there must be something to draw from, got {lengths[i]}")
        shapes = self.shapes(shape_like) + np.zeros((len(choices), 1), np.int64)
        counts = shapes.prod(axis=1)
        picks = self._picks(lengths, self.streams().uniform(int(counts.max(initial=0))))
        is_used = np.arange(picks.shape[1]) < counts[:, None]
        if choices.ndim == 0:
            return tiny.ragged(picks[is_used].astype(choices.dtype), shapes, "", None)
        # One axis of draws takes the name of the axis that is drawn from.
        layout = {0: choices.layout[1:], 1: choices.layout}.get(shapes.shape[1], "")
        if choices.ndim == 1:
            values = np.take_along_axis(tiny.padded(choices)[0], picks, axis=1)
            return tiny.ragged(values[is_used], shapes, layout, None)
        window = Window.whole(np.column_stack([counts, choices.shapes[:, 1:]]))
        rows = Take(choices, window, lists={0: picks})
        return reshaped(rows, np.column_stack([shapes, choices.shapes[:, 1:]]), layout)

    def _picks(self, lengths: Array, uniform: Array) -> Array:
        if self.p is None:
            return (uniform * lengths[:, None]).astype(np.int64)
        shares, counts = tiny.padded(self.p)
        require(
            counts == lengths,
            lambda i: f"`p` has {of_sample(counts, i)} values for {lengths[i]} choices",
        )
        bounds = np.cumsum(shares, axis=1, dtype=np.float64)
        require(
            (shares >= 0) & (np.abs(bounds[:, -1:] - 1) < 1e-3),
            lambda i: f"`p` must not be negative and must add up to 1, got {of_sample(shares, i)}",
        )
        bounds = np.broadcast_to(bounds / bounds[:, -1:], (len(uniform), bounds.shape[1]))
        picks = [
            row.searchsorted(draws, "right") for row, draws in zip(bounds, uniform, strict=True)
        ]
        return np.array(picks, np.int64).reshape(uniform.shape)


class BatchPermutation(Seeded, name="batch_permutation"):
    """Gives each sample the index of a sample in its batch, for `permute_batch`."""

    devices = ("cpu",)

    allow_repetitions = option(kinds.BOOL, False, "Draw each index independently.")
    no_fixed_points = option(kinds.BOOL, False, "No sample gets its own index, unless it is alone.")

    def plan(self) -> Batch:
        streams, size = self.streams(), self.iteration.size
        if self.allow_repetitions:
            skips = int(self.no_fixed_points and size > 1)
            steps = skips + (streams.uniform(1)[:, 0] * (size - skips)).astype(np.int64)
            indices = (np.arange(size) + steps) % max(size, 1)
        else:
            indices = (
                partners(streams) if self.no_fixed_points else streams.uniform(1)[:, 0].argsort()
            )
        return Batch.of_array(indices.astype(np.int32))


def partners(streams: Streams) -> Array:
    """A permutation of the samples in which none stays in its place, unless it is alone."""
    own = np.arange(len(streams.keys))
    shuffles = streams.uniform(_SHUFFLES).argsort(axis=0).T
    candidates = np.vstack([shuffles, np.roll(own, 1)])
    return candidates[(candidates != own).all(axis=1).argmax()]
