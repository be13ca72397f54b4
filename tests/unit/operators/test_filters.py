"""The filters against SciPy, and what they refuse."""

import numpy as np
import pytest
from pixels import batch, by_frame
from scipy import ndimage
from support import exact, floating, run, within_levels

from stoker import fn, types

BORDERS = {"reflect_101": "mirror", "reflect_1001": "reflect", "clamp": "nearest", "wrap": "wrap"}


def check(operator, reference, layout="HWC", dtype="float32", tolerance=floating):
    data = batch(layout, dtype, channels=2)
    results = run(lambda _, x: operator(x), data, layout=layout)
    for result, sample in zip(results, data, strict=True):
        tolerance(result, reference(sample.astype(np.float64)))


@pytest.mark.parametrize("border", [*BORDERS, "constant"])
def test_filter_on_volumes(border):
    weights = np.random.default_rng(0).normal(size=(2, 3, 3)).astype(np.float32)
    options = {"anchor": [0, -1, 2], "border": border.upper(), "dtype": types.FLOAT}
    mode = BORDERS.get(border, border)
    check(
        lambda x: fn.filter(x, weights, -7, **options),
        lambda x: ndimage.correlate(x, weights[..., None], None, mode, -7, (-1, 0, 1, 0)),
        "DHWC",
        "int8",
    )


@pytest.mark.parametrize(
    ("dtype", "tolerance"),
    [("float32", floating), ("float16", floating), ("uint8", within_levels(0.63, 0.3))],
)
def test_gaussian_blur(dtype, tolerance):
    check(
        lambda x: fn.gaussian_blur(x, sigma=[0.5, 1, 6], window_size=[0, 23, 0]),
        lambda x: ndimage.gaussian_filter(x, [0.5, 1, 6, 0], mode="mirror", radius=[2, 11, 18, 0]),
        "DHWC",
        dtype,
        tolerance,
    )


def test_laplacian_without_smoothing():
    check(
        lambda x: fn.laplacian(x, smoothing_size=1),
        lambda x: ndimage.laplace(x, mode="mirror"),
        "DHW",
    )


def test_a_normalised_laplacian_measures_curvature():
    y, x = np.mgrid[:20, :20].astype(np.float32)
    options = {"window_size": [5, 7], "normalized_kernel": True}
    [result] = run(lambda _, bowl: fn.laplacian(bowl, **options), [y * y + 3 * x * x])
    exact(result[3:-3, 3:-3], 8)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint16", "float32"])
@pytest.mark.parametrize("size", [(3, 3), (5, 1), (7, 9)])
def test_median_blur(dtype, size):
    check(
        lambda x: fn.experimental.median_blur(x, window_size=size),
        lambda x: ndimage.median_filter(x, (1, 1, *size[::-1]), mode="nearest"),
        "FCHW",
        dtype,
        exact,
    )


@pytest.mark.parametrize(("border", "mode"), [("constant", "nearest"), ("wrap", "wrap")])
@pytest.mark.parametrize(("dtype", "times"), [("int8", 0), ("int8", 1), ("float32", 4)])
@pytest.mark.parametrize(("name", "extreme"), [("erode", "minimum"), ("dilate", "maximum")])
def test_morphology(name, extreme, dtype, times, border, mode):
    def repeatedly(x):
        for _ in range(times):
            x = getattr(ndimage, f"{extreme}_filter")(x, (2, 3, 1), mode=mode, origin=(0, -1, 0))
        return x

    options = {"mask_size": [3, 2], "anchor": [0, -1], "iterations": times, "border_mode": border}
    check(lambda x: getattr(fn.experimental, name)(x, **options), repeatedly, "HWC", dtype, exact)


@pytest.mark.parametrize(
    "operator",
    [
        lambda x, sizes: fn.experimental.erode(x, mask_size=sizes + 1, anchor=sizes),
        lambda x, sizes: fn.experimental.dilate(x, mask_size=sizes + 2),
        lambda x, sizes: fn.gaussian_blur(x, window_size=2 * sizes + 1),
    ],
)
def test_a_frame_with_its_own_arguments_is_treated_as_an_image(put, operator):
    clips = batch("FHWC")
    sizes = by_frame(clips, 0, 5, 2, dtype=np.int32)
    results = run(lambda _, x, n: operator(put(x), fn.per_frame(n)), clips, sizes, layout="FHWC")
    for result, clip, size in zip(results, clips, sizes, strict=True):
        exact(result, run(lambda _, x, n: operator(x, n), list(clip), list(size), layout="HWC"))


def test_green_follows_the_axis_along_which_red_and_blue_change_less():
    stripes = np.tile(np.uint8([0, 40, 90, 150, 220, 240, 250, 255]), (8, 1))
    options = {"blue_position": [0, 1], "algorithm": "default_npp"}
    for sensor in (stripes, stripes.T.copy()):
        [image] = run(lambda _, x: fn.debayer(x, **options), [sensor])
        exact(image[2:-2, 2:-2, 1], sensor[2:-2, 2:-2])


def test_clahe_with_fewer_bins_gives_their_levels_one_value():
    ramp = np.arange(256, dtype=np.uint8).reshape(16, 16, 1)
    [image] = run(lambda _, x: fn.clahe(x, tiles_x=1, tiles_y=1, clip_limit=2, bins=4), [ramp])
    exact(image.ravel(), np.repeat([64, 128, 191, 255], 64))


def test_clahe_takes_grey_and_colour_in_one_batch():
    def graph(_, x):
        return fn.clahe(x, tiles_x=2, tiles_y=3, clip_limit=2)

    images = [batch(channels=1)[0], batch()[0]]
    for result, image in zip(run(graph, images), images, strict=True):
        exact(result, *run(graph, [image]))


BOX = np.ones((3, 3), np.float32)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (lambda x: fn.filter(x, BOX[0]), "must have 2 axes"),
        (lambda x: fn.filter(x, BOX, anchor=3), r"within the window of \[3, 3\], got \[3, 3\]"),
        (lambda x: fn.filter(x, BOX, mode="valid"), r"sample 3.*\[3, 3\] and \[2, 3\]"),
        (lambda x: fn.filter(x, BOX, BOX), "`fill_value` must be one number"),
        (lambda x: fn.filter(x, BOX[:0]), "must not be empty"),
        (lambda x: fn.filter(x, BOX, dtype=types.INT16), "float32 or the input's uint8"),
        (lambda x: fn.filter(x, BOX, border="warp"), "Did you mean 'wrap'"),
        (lambda x: fn.gaussian_blur(x), "needs `sigma` or `window_size`"),
        (lambda x: fn.gaussian_blur(x, sigma=np.nan), "`sigma` must be finite"),
        (lambda x: fn.gaussian_blur(x, sigma=1e30), "at most 682"),
        (lambda x: fn.gaussian_blur(x, sigma=[1, 2, 3]), "one for each of 2 axes, got 3"),
        (lambda x: fn.gaussian_blur(x, window_size=4), "odd"),
        (lambda x: fn.gaussian_blur(x[0, 0], sigma=1), "layout C has 0"),
        (lambda x: fn.laplacian(x, window_size=1), "odd and from 3 to 63"),
        (lambda x: fn.laplacian(x, scale=2, normalized_kernel=True), "cannot be given together"),
        (lambda x: fn.experimental.median_blur(x, window_size=-3), "odd and from 1"),
        (lambda x: fn.experimental.erode(x, iterations=10**30), "at most 4095 pixels"),
        (lambda x: fn.experimental.dilate(x, mask_size=2**63 - 1), "at most 4095 pixels"),
        (lambda x: fn.debayer(x[:, :, 0], blue_position=0), r"even, got \[37, 53\]"),
        (lambda x: fn.debayer(x[:2, :2, 0], blue_position=2), "zeros and ones"),
        (lambda x: fn.clahe(x, tiles_x=1, tiles_y=10**9, clip_limit=1), "at most 256"),
        (lambda x: fn.clahe(x, tiles_x=1, tiles_y=1, clip_limit=np.nan), "not be negative"),
    ],
)
def test_errors_state_the_rule(graph, message):
    with pytest.raises((RuntimeError, ValueError), match=message):
        run(lambda _, x: graph(x), batch(), layout="HWC")
