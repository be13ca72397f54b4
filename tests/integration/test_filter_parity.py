"""The filters against DALI, and against OpenCV where DALI needs a GPU."""

import numpy as np
import pytest
from pixels import batch, between, by_frame
from support import compare, resampled

BORDERS = ["reflect_101", "reflect_1001", "clamp", "wrap", "constant"]
WEIGHTS = [
    np.random.default_rng(0).uniform(-0.1, 0.3, shape).astype(np.float32)
    for shape in [(3, 3), (4, 7), (2, 5), (2, 2)]
]


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize(
    ("layout", "dtype"),
    [("HWC", "uint8"), ("HW", "float32"), ("FCHW", "int16"), ("FHWC", "uint16")],
)
def test_filter(dali, border, layout, dtype):
    def graph(lib, images, weights, fills, anchors):
        return (
            lib.fn.filter(images, weights, border=border),
            lib.fn.filter(images, weights, fills, border=border, anchor=anchors),
            lib.fn.filter(images, weights, mode="valid", dtype=lib.types.FLOAT),
        )

    others = WEIGHTS, between(0, 99, dtype=dtype), between(-1.5, 2, 2, dtype=np.int32)
    compare(dali, graph, batch(layout, dtype), *others, layout=layout, tolerance=resampled)


def test_filter_by_frame(dali):
    def graph(lib, clips, *values):
        weights, fills, anchors = map(lib.fn.per_frame, values)
        return lib.fn.filter(clips, weights, fills, anchor=anchors, border="constant")

    clips = batch("FHWC")
    values = (
        by_frame(clips, 0, 0.2, 3, 4),
        by_frame(clips, 0, 255, dtype=np.uint8),
        by_frame(clips, 0, 3, 2, dtype=np.int32),
    )
    compare(dali, graph, clips, *values, layout="FHWC", tolerance=resampled)
