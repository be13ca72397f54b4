"""Picking and reordering the frames of sequences, and the samples of a batch."""

import numpy as np

from stoker._compute import numpy_eval
from stoker._compute.copy.selection import frame_of
from stoker._compute.take.plan import Take
from stoker._compute.views import take_samples
from stoker._core import argtypes
from stoker._core.arrays import Array
from stoker._core.batch import Value
from stoker._core.errors import require
from stoker._core.operator import Operator
from stoker._core.plan import Window
from stoker._core.schema import REQUIRED, Input, option, per_sample, ragged

_MOST_FRAMES = 2**53
_SEQUENCES = Input("input", "Sequences: tensors whose first axis counts frames.")


def _check_sequences(sequences: Value) -> None:
    if sequences.ndim == 0 or sequences.layout[:1] not in ("", "F"):
        raise ValueError(
            f"the input's first axis must count frames, but it has {sequences.ndim} axes and the "
            f"layout {sequences.layout!r}"
        )


class ElementExtract(Operator, name="element_extract"):
    """Returns single frames, each as an output of its own."""

    inputs = (_SEQUENCES,)

    element_map = option(argtypes.list_of(argtypes.at_least(0)), REQUIRED, "The frames' indices.")

    @property
    def output_count(self) -> int:
        return len(self.element_map)

    def validate(self) -> None:
        if not self.element_map:
            raise ValueError("`element_map` must not be empty")

    def plan(self, sequences: Value) -> tuple[Value, ...]:
        _check_sequences(sequences)
        lengths, last = sequences.shapes[:, 0], max(self.element_map)
        require(lengths > last, lambda i: f"there is no frame {last} among {lengths[i]}")
        return tuple(frame_of(sequences, index) for index in self.element_map)


class SequenceRearrange(Operator, name="sequence_rearrange"):
    """Reorders, repeats or drops frames."""

    inputs = (_SEQUENCES,)

    new_order = ragged(argtypes.INTS, "The input's frame for each frame of the output.", REQUIRED)

    def validate(self) -> None:
        self._constant = self._orders() if self.is_constant("new_order") else None

    def _orders(self) -> tuple[Array, Array, Array]:
        """Returns padded rows of frame indices, each row's length, and the frames it needs."""
        assert self.new_order is not None
        order, counts = numpy_eval.padded(self.new_order)
        require(counts > 0, lambda _: "`new_order` must not be empty")
        is_index = (order >= 0) & (order < _MOST_FRAMES) & (order % 1 == 0)
        order = np.where(is_index, order.astype(np.float64), _MOST_FRAMES).astype(np.int64)
        return order, counts, order.max(axis=1) + 1

    def plan(self, sequences: Value) -> Value:
        _check_sequences(sequences)
        order, counts, needed = self._constant or self._orders()
        shapes, given = sequences.shapes, self.new_order
        assert given is not None
        require(
            shapes[:, 0] >= needed,
            lambda i: (
                f"`new_order` must hold indices of {shapes[i, 0]} frames, got "
                f"{given.sample(i % len(given)).tolist()}"
            ),
        )
        window = Window.whole(shapes.copy())
        window.extent[:, 0] = counts
        return Take(sequences, window, lists={0: order})


class PermuteBatch(Operator, name="permute_batch"):
    """Reorders, repeats or drops the samples of a batch, without copying them."""

    inputs = (Input("input", "Tensors of any shape."),)
    moves_samples = True

    indices = per_sample(
        argtypes.INTS,
        REQUIRED,
        "The input's sample for each output: one list, or a scalar for each.",
    )

    is_samplewise = False

    def plan(self, tensors: Value) -> Value:
        indices, count = self.indices.ravel(), len(tensors)
        if len(indices) != count:
            raise ValueError(f"`indices` has {len(indices)} values for {count} samples")
        require(
            (indices >= 0) & (indices < count),
            lambda i: f"`indices` must be from 0 to {count - 1}, got {indices[i]}",
        )
        return take_samples(self.iteration.store([tensors]), indices)
