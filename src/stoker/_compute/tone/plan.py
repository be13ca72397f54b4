"""A pass over HWC images that gives each sample its own list of colour steps.

A step that needs a fact about the whole image, or a table, reads the sample's SUMMARY.
"""

import numpy as np

from stoker._compute.copy.plan import on_gpu
from stoker._compute.tabled import Tabled
from stoker._core.arrays import Array
from stoker._core.batch import HostBatch, Value
from stoker._core.kernel import declare, record_type, table_of

LEVELS, MOST_STEPS = 256, 6

# The first three blend with black, the mean and grey. HUE turns by `amount` of a whole turn.
# PERMUTE takes the channels that are the digits of `amount` in base 3.
BRIGHTNESS, CONTRAST, SATURATION, HUE, GREY, PERMUTE, TABLE = range(7)
# These are for bytes. The first blends with OpenCV's grey. The second adds three whole numbers in
# OpenCV's HSV, whose hue is from 0 to 179; a grey pixel stays grey.
OPENCV_SATURATION, OPENCV_HSV = range(7, 9)
# What is measured on a pass's input. The last three fill the tables.
NOTHING, MEAN, OPENCV_MEAN, STRETCH, EQUALIZE, OPENCV_EQUALIZE = range(6)

# `rest` is 1 - amount. The last two are those of OPENCV_HSV, whose amount is for the hue.
STEP = record_type("kind", **dict.fromkeys(("amount", "rest", "saturation", "value"), np.float32))
TONE = record_type(
    *("pixels", "source_channels", "target_channels", "is_float", "is_pillow", "measure", "count")
)
SUMMARY = record_type(mean=np.float64, tables=(np.uint8, (3, LEVELS)))
_ROW = record_type(head=TONE, steps=(STEP, (MOST_STEPS,)))

ADJUST_TONES_KERNEL = declare(
    __package__, "adjust_tones", TONE, reference="kernels.adjust_pixels", cpu="kernels.adjust_tones"
)
SUMMARISE_KERNEL = declare(
    __package__, "summarise", TONE, reference="kernels.summarise_image", cpu="kernels.summarise"
)
# `sharing` consecutive elements get one number.
WHOLE_NOISE = record_type("key", "sharing", mean=np.float32, deviation=np.float32)
ADD_WHOLE_NOISE_KERNEL = declare(
    __package__,
    "add_whole_noise",
    WHOLE_NOISE,
    reference="noise.add_to_elements",
    cpu="noise.add_whole_noise",
)


def with_whole_noise(
    images: Value, keys: Array, means: Array, deviations: Array, per_channel: bool
) -> Value:
    """Returns HWC bytes plus normal numbers that are truncated towards zero."""
    table = table_of(WHOLE_NOISE, len(images), key=keys.view(np.int64), mean=means)
    table["deviation"], table["sharing"] = deviations, 1 if per_channel else images.shapes[:, 2]
    return Tabled(ADD_WHOLE_NOISE_KERNEL, table, [images], np.uint8, images.shapes, "HWC")


class TonePass:
    """Collects the steps of one pass. `chosen` is always a mask of samples."""

    def __init__(self, images: Value, is_pillow: bool) -> None:
        self._images, self._rows = images, np.zeros(len(images), _ROW)
        self._head = head = self._rows["head"]
        head["pixels"] = images.shapes[:, 0] * images.shapes[:, 1]
        head["source_channels"] = images.shapes[:, 2]
        head["is_float"], head["is_pillow"] = images.dtype == np.float32, is_pillow
        self._summaries = table_of(SUMMARY, len(images))
        self._has_table = np.zeros(len(images), np.bool_)

    def has_room(self, chosen: Array, kind: int, measure: int) -> bool:
        most = MOST_STEPS if measure == NOTHING else 1
        is_full = self._head["count"] >= most
        return not (chosen & (is_full | self._has_table if kind == TABLE else is_full)).any()

    def add(self, chosen: Array, kind: int, amounts: Array | float, measure: int) -> None:
        """`amounts` is for all samples or for each.

        For a TABLE it is (samples, 1 or 3, LEVELS), and for OPENCV_HSV (samples, 3).
        """
        rows, head = np.flatnonzero(chosen), self._head
        steps, at = self._rows["steps"], (rows, head["count"][rows])
        own = amounts[rows] if isinstance(amounts, np.ndarray) and len(amounts) > 1 else amounts
        steps["kind"][at] = kind
        head["count"] += chosen
        if measure != NOTHING:
            head["measure"][rows] = measure
        if kind == TABLE:
            self._has_table |= chosen
            self._summaries["tables"][rows] = own
        elif kind == OPENCV_HSV:
            steps["amount"][at], steps["saturation"][at], steps["value"][at] = np.transpose(own)
        else:
            steps["amount"][at], steps["rest"][at] = own, 1 - own

    def extend(self, taken: Array, kinds: Array, amounts: Array) -> bool:
        """Adds several plain steps, if there is room. All three are (samples, steps)."""
        ends = self._head["count"][:, None] + taken.cumsum(axis=1)
        if ends.max() > MOST_STEPS:
            return False
        steps, own = self._rows["steps"], amounts[taken]
        at = taken.nonzero()[0], ends[taken] - 1
        steps["kind"][at], steps["amount"][at], steps["rest"][at] = kinds[taken], own, 1 - own
        self._head["count"] = ends[:, -1]
        return True

    def result(self, channels: int) -> Value:
        """Returns the adjusted images. One channel is the first of three; three repeat one."""
        images, rows = self._images, self._rows
        self._head["target_channels"] = channels
        summaries: Value = HostBatch.of_array(self._summaries[:, None].view(np.uint8))
        if images.device == "gpu":
            summaries = on_gpu(summaries)
        if self._head["measure"].any():
            inputs = images, summaries
            summaries = Tabled(SUMMARISE_KERNEL, rows, inputs, np.uint8, summaries.shapes)
        shapes = images.shapes.copy()
        shapes[:, 2] = channels
        return Tabled(ADJUST_TONES_KERNEL, rows, [images, summaries], images.dtype, shapes, "HWC")
