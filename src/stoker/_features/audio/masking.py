"""SpecAugment's masks."""

import numpy as np

from stoker._compute.compose.plan import COMPOSE_KERNEL, Piece, composed, for_all
from stoker._core import argtypes
from stoker._core.arrays import Array
from stoker._core.batch import Value
from stoker._core.operator import Seeded
from stoker._core.plan import Window
from stoker._core.schema import Input, option, per_sample
from stoker._operators.checks import require_finite, require_rule, require_type

_COUNT, _WIDTH = argtypes.between(0, 256), argtypes.between(0, 2**31)
_FREQUENCY, _TIME = range(2)


class SpecAugment(Seeded, name="spec_augment"):
    """Fills random bands of frequencies and stretches of time with one value.

    Each mask's width is uniform from zero to its limit, inclusive, and it lies wholly inside.
    """

    inputs = (Input("features", "Reals with the layout ft or tf."),)

    freq_masks = option(_COUNT, 2, "How many bands of frequencies.")
    freq_width = option(_WIDTH, 27, "The most bins in each.")
    time_masks = option(_COUNT, 2, "How many stretches of time.")
    time_width = option(_WIDTH, 100, "The most frames in each.")
    time_share = option(argtypes.SHARE, 0.2, "The greatest share of the frames in each.")
    frames = per_sample(
        argtypes.INT, None, "How many frames hold sound. Masks leave the padding after them alone."
    )
    fill_value = per_sample(argtypes.FLOAT, 0.0, "What masked elements become.")
    layout = option(argtypes.one_of("ft", "tf"), None, "The axes, if the input has no layout.")

    kernels = (COMPOSE_KERNEL,)

    def plan(self, features: Value) -> Value:
        require_type(features, "float32", "float16", "float64", subject="`features`")
        require_finite(fill_value=self.fill_value)
        layout = self._layout(features)
        frequency, time, heard = layout.index("f"), layout.index("t"), features.shapes.copy()
        if self.frames is not None:
            require_rule("frames", self.frames, self.frames >= 0, "at least 0")
            heard[:, time] = np.minimum(heard[:, time], self.frames)
        longest = np.minimum(self.time_width, heard[:, time] * self.time_share + 1e-9)
        widest = np.minimum(self.freq_width, heard[:, frequency])
        boxes = self._boxes(_FREQUENCY, self.freq_masks, heard, frequency, widest)
        boxes += self._boxes(_TIME, self.time_masks, heard, time, longest.astype(np.int64))
        fill = for_all(self.fill_value.astype(features.dtype), len(features))
        pieces = [Piece(features, Window.whole(features.shapes))]
        return composed(pieces + [Piece(fill, box) for box in boxes], features.shapes, layout)

    def _layout(self, features: Value) -> str:
        layout = features.layout or self.layout
        if features.ndim != 2 or layout not in ("ft", "tf"):
            raise ValueError(
                f"`features` must have the layout ft or tf, got {features.ndim} axes and the "
                f"layout {features.layout!r}; if it has none, pass `layout`"
            )
        if self.layout not in (None, layout):
            raise ValueError(f"`layout` is {self.layout}, but the input's is {layout}")
        return layout

    def _boxes(
        self, purpose: int, count: int, shapes: Array, axis: int, most: Array
    ) -> list[Window]:
        shares = self.streams().fork(purpose).uniform(2 * count).T
        boxes = [Window.whole(shapes.copy()) for _ in range(count)]
        for number, (start, extent) in enumerate(boxes):
            extent[:, axis] = shares[2 * number] * (most + 1)
            start[:, axis] = shares[2 * number + 1] * (shapes[:, axis] - extent[:, axis] + 1)
        return boxes
