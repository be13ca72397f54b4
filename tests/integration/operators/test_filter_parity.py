"""The filters against DALI, and against OpenCV where DALI needs a GPU."""

import numpy as np
import pytest
from pixels import batch, between, by_frame
from support import compare, exact, resampled, run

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


FORMS = [
    ("HWC", "uint8"),
    ("HW", "float32"),
    ("W", "int8"),
    ("FCHW", "int16"),
    ("CFHW", "uint16"),
    ("DHWC", "float32"),
    ("FDHWC", "uint8"),
    ("CDHW", "int32"),
]


def data_in(layout, dtype):
    if layout == "W":
        return [image[0].copy() for image in batch("HW", dtype)], 1
    return batch(layout, dtype), len(layout.strip("FC"))


@pytest.mark.parametrize(("layout", "dtype"), FORMS)
def test_gaussian_blur(dali, layout, dtype):
    def graph(lib, x, sigmas, sizes):
        return (
            lib.fn.gaussian_blur(x, sigma=sigmas),
            lib.fn.gaussian_blur(x, window_size=sizes, dtype=lib.types.FLOAT),
            lib.fn.gaussian_blur(x, sigma=0.7, window_size=23),
        )

    data, count = data_in(layout, dtype)
    sizes = [size * 2 + 1 for size in between(0, 6, count, dtype=np.int32)]
    compare(dali, graph, data, between(0.1, 3, count), sizes, layout=layout, tolerance=resampled)


@pytest.mark.parametrize(("layout", "dtype"), FORMS)
def test_laplacian(dali, layout, dtype):
    def graph(lib, x, sizes, smoothing, scales):
        return (
            lib.fn.laplacian(x),
            lib.fn.laplacian(x, window_size=sizes, normalized_kernel=True, dtype=lib.types.FLOAT),
            lib.fn.laplacian(x, window_size=5, smoothing_size=smoothing, scale=scales),
        )

    data, count = data_in(layout, dtype)
    sizes = [size * 2 + 1 for size in between(1, 4, count, dtype=np.int32)]
    others = sizes, [size - 2 for size in sizes[::-1]], between(0.001, 0.02, count)
    compare(dali, graph, data, *others, layout=layout, tolerance=resampled)


@pytest.mark.parametrize("layout", ["FHWC", "FCHW", "CFHW"])
def test_separable_filters_by_frame(dali, layout):
    def graph(lib, clips, *values):
        reals, sizes = map(lib.fn.per_frame, values)
        return (
            lib.fn.gaussian_blur(clips, sigma=reals, window_size=sizes),
            lib.fn.laplacian(clips, window_size=sizes, smoothing_size=sizes, scale=reals),
        )

    clips, axis = batch(layout, "float32"), layout.index("F")
    sizes = [size * 2 + 1 for size in by_frame(clips, 1, 4, 2, dtype=np.int32, axis=axis)]
    reals = by_frame(clips, 0.3, 2, axis=axis)
    compare(dali, graph, clips, reals, sizes, layout=layout, tolerance=resampled)


@pytest.mark.parametrize("name", ["erode", "dilate"])
@pytest.mark.parametrize("border", ["constant", "replicate", "reflect", "reflect_101"])
@pytest.mark.parametrize("iterations", [1, 3])
def test_morphology_is_that_of_opencv(name, border, iterations):
    cv2 = pytest.importorskip("cv2")
    options = {"anchor": (1, 2), "iterations": iterations}

    def graph(lib, x):
        operator = getattr(lib.fn.experimental, name)
        return operator(x, mask_size=[4, 3], border_mode=border, **options)

    images, mode = batch(), getattr(cv2, f"BORDER_{border.upper()}")
    for result, image in zip(run(graph, images), images, strict=True):
        exact(result, getattr(cv2, name)(image, np.ones((3, 4)), borderType=mode, **options))
