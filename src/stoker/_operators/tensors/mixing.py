"""MixUp and CutMix."""

import numpy as np

from stoker._compute.compose.plan import Piece, composed
from stoker._compute.expression.plan import apply
from stoker._compute.views import take_samples
from stoker._core import argtypes
from stoker._core.arrays import Array
from stoker._core.batch import HostBatch, Stored, Value
from stoker._core.errors import require
from stoker._core.operator import Seeded
from stoker._core.plan import Window
from stoker._core.schema import Input, Needs, option, per_sample
from stoker._operators.checks import require_fractions
from stoker._operators.random import draw_beta, partners, require_concentration
from stoker._operators.tensors.copies import converted

_LABELS = Input("labels", "A class number, or a vector of probabilities.", needs=Needs.DATA)
_PAIRING, _WEIGHTS, _CENTRES = range(3)


class _Mixing(Seeded):
    """Pairs each sample with another of its batch."""

    alpha = per_sample(
        argtypes.FLOAT, 1.0, "A sample's own share is drawn from Beta(alpha, alpha)."
    )
    probability = per_sample(argtypes.FLOAT, 1.0, "The chance that a sample is mixed at all.")
    num_classes = option(
        argtypes.between(1, 2**31 - 1), None, "Required if the labels are class numbers."
    )
    label_smoothing = option(
        argtypes.SHARE, 0.0, "The share that is spread evenly over all classes."
    )

    is_samplewise = False

    @property
    def output_count(self) -> int:
        return 2

    def mix(self, own: Stored, other: Stored, shares: Array) -> tuple[Value, Array]:
        """Returns the mixture, and the share that each sample really has in it."""
        raise NotImplementedError

    def plan(self, images: Value, labels: HostBatch) -> tuple[Value, HostBatch]:
        require_concentration("alpha", self.alpha)
        chance, streams = self.probability, self.streams()
        require_fractions(probability=chance)
        vectors, others = self._vectors(labels), partners(streams.fork(_PAIRING))
        shares = draw_beta(streams.fork(_WEIGHTS), self.alpha, self.alpha, 1)[:, 0]
        shares = np.where(streams.uniform(1)[:, 0] < chance, shares, 1)
        (stored,) = self.iteration.store([images])
        stored.require_uniform()
        mixed, shares = self.mix(stored, take_samples([stored], others), shares)
        shares = shares.astype(np.float32)[:, None]
        vectors = shares * vectors + (1 - shares) * vectors[others]
        return mixed, HostBatch.of_array(vectors, sources=labels.sources)

    def _vectors(self, labels: HostBatch) -> Array:
        values, count = labels.array(), self.num_classes
        values = values.reshape(len(values), labels.shapes[:1].prod())
        if values.shape[1] == 1 and values.dtype.kind != "f":
            if count is None:
                raise ValueError("`num_classes` is required, since the labels are class numbers")
            numbers = values
            require(
                (numbers >= 0) & (numbers < count),
                lambda i: f"the label {numbers[i, 0]} is not among {count} classes",
            )
            values = numbers == np.arange(count)
        elif values.shape[1] == 0:
            raise ValueError("the labels are empty")
        elif count not in (None, values.shape[1]):
            raise ValueError(f"`num_classes` is {count}, but labels have {values.shape[1]} values")
        smoothing = self.label_smoothing
        return values.astype(np.float32) * (1 - smoothing) + smoothing / values.shape[1]


class Mixup(_Mixing, name="mixup"):
    """Blends each sample with another of its batch. Returns the blends and FLOAT label vectors."""

    inputs = (Input("images", "Tensors of one shape."), _LABELS)

    def mix(self, own: Stored, other: Stored, shares: Array) -> tuple[Value, Array]:
        weight, rest = (
            HostBatch.of_array(part.astype(np.float32)) for part in (shares, 1 - shares)
        )
        blend = apply("+", apply("*", own, weight), apply("*", other, rest))
        return blend if blend.dtype == own.dtype else converted(blend, own.dtype), shares


class Cutmix(_Mixing, name="cutmix"):
    """Replaces a box in each image by that of another image in its batch.

    Returns the images and FLOAT label vectors, weighted by the areas that really show.
    """

    inputs = (
        Input("images", "Images or frames of one shape.", ("HWC", "CHW", "FHWC", "FCHW", "CFHW")),
        _LABELS,
    )

    def mix(self, own: Stored, other: Stored, shares: Array) -> tuple[Value, Array]:
        axes = [own.layout.index(name) for name in "HW"]
        sizes = own.shapes[:, axes]
        centres = self.streams().fork(_CENTRES).uniform(2) * sizes
        reach = np.sqrt(1 - shares)[:, None] * sizes / 2
        first, end = (np.rint(centres + side * reach).clip(0, sizes) for side in (-1, 1))
        start, extent = Window.whole(own.shapes.copy())
        start[:, axes], extent[:, axes] = first, end - first
        pieces = [Piece(own, Window.whole(own.shapes)), Piece(other, Window(start, extent), start)]
        shown = 1 - (end - first).prod(axis=1) / sizes.prod(axis=1).clip(1)
        return composed(pieces, own.shapes, own.layout), shown
