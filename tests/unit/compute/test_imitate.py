"""The kernels that imitate Pillow give its pixels, and the same ones on every path."""

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageFilter
from planned import run_plan
from support import ROOT, exact, picture, python

from stoker._compute.copy.plan import Copy, Scaling
from stoker._compute.imitate.plan import box_blurred, erased, projected, sharpened

SIZES = [(1, 1), (2, 9), (9, 2), (3, 3), (5, 13), (40, 57), (64, 64), (31, 100)]
FILL = np.array([[124.0, 116, 104]])

# These plans have no path through NumPy.
each_path = pytest.mark.parametrize("put", ["kernel", "reference", "gpu"], indirect=True)
other_paths = pytest.mark.parametrize("put", ["reference", "gpu"], indirect=True)


def images_of(count):
    """Noise, smooth pictures and flat blocks, in colour and in grey."""
    rng, images = np.random.default_rng(0), []
    for n in range(count):
        (height, width), channels = SIZES[n % len(SIZES)], 1 if n % 5 == 4 else 3
        noise = rng.integers(0, 256, (height, width, channels), np.uint8)
        blocks = noise.repeat(6, 0).repeat(6, 1)[:height, :width].copy()
        images.append([noise, picture(height, width, channels, n), blocks][n % 3])
    return images


def by_pillow(images, is_active, change):
    for n, image in enumerate(images):
        opened = Image.fromarray(image.squeeze(2) if image.shape[2] == 1 else image)
        yield np.atleast_3d(change(n, opened)) if is_active[n] else image


def some_maps(count):
    rng, maps = np.random.default_rng(1), np.zeros((count, 8))
    for n in range(count):
        a, b, c, d = rng.uniform(-1, 1, 4)
        cos, sin = np.cos(3 * a), np.sin(3 * a)
        maps[n] = [
            (cos, sin, 9 * b + 9, -sin, cos, 9 * c + 9, 0, 0),
            (1, a / 3, 0, 0, 1, 0, 0, 0),
            (1, 0, 0, round(a / 3, 1), 1, 0, 0, 0),
            (1, 0, 9 * a, 0, 1, round(4 * b) / 2, 0, 0),
            (round(a + 1.1, 1), 0, round(b, 1), 0, round(c + 1.1, 1), 0.05, 0, 0),
            (1 + a / 4, b / 4, c, d / 4, 1, a, c / 50, d / 50),
            (0.1, 2000 * (n % 2), -2000 * (n % 2) * 1.5 + 0.05, 0.2, 0.2, 0, 0, 0),
            (0, -1, 9, 1, 0, 0, 0, 0),
            (1, 0, 0, 0, 1, 0, -0.4, 0),  # with a column at infinity
        ][n % 9]
    return maps


def projections(filters, count=144):
    images, maps, is_active = images_of(count), some_maps(count), np.arange(count) % 11 > 0
    sizes = np.array([np.add(it.shape[:2], (n % 7, n % 2)) for n, it in enumerate(images)])
    filters = np.resize(filters, count)

    def change(n, image):
        kind, data = (Image.PERSPECTIVE, maps[n]) if maps[n, 6] else (Image.AFFINE, maps[n, :6])
        fill = (124, 116, 104) if image.mode == "RGB" else 124
        size = tuple(sizes[n, ::-1].tolist())
        return image.transform(size, kind, data.tolist(), int(filters[n]), fillcolor=fill)

    def plan(batch):
        return projected(batch, sizes, maps, filters, FILL, is_active, "pillow")

    return plan, images, list(by_pillow(images, is_active, change))


@each_path
def test_the_nearest_pixel_is_the_one_that_pillow_finds(put):
    plan, images, expected = projections([0])
    for ours, theirs in zip(run_plan(plan, images, put), expected, strict=True):
        exact(ours, theirs)


@pytest.mark.parametrize("filter", [2, 3])
def test_blends_seldom_differ_from_pillows(filter):
    plan, images, expected = projections([filter])
    pairs = zip(run_plan(plan, images), expected, strict=True)
    errors = np.concatenate([(ours.astype(int) - theirs).ravel() for ours, theirs in pairs])
    assert np.abs(errors).max() <= 1 and np.abs(errors).mean() < 0.005


@other_paths
def test_projections_are_the_same_on_every_path(put, monkeypatch):
    plan, images, _ = projections([3, 2, 3, 0, 2, 3, 2])
    results = run_plan(plan, images, put)
    monkeypatch.undo()
    for ours, tuned in zip(results, run_plan(plan, images), strict=True):
        exact(ours, tuned)


@pytest.mark.parametrize("like", ["torch", "torch-nofill"])
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@other_paths
def test_the_torch_flavours_are_the_same_on_every_path(put, monkeypatch, like, dtype):
    images = [it if dtype == "uint8" else np.float32(it / 255) for it in images_of(72)]
    sizes, filters = np.array([[37, 45]]), np.resize([2, 0, 2, 2, 0, 2, 0], 72)
    is_active, fill = np.arange(72) % 11 > 0, np.array([[0.5, 0.25, 99.7]])

    def plan(batch):
        moved = projected(batch, sizes, some_maps(72), filters, fill, is_active, like)
        return sharpened(moved, np.array([1.7]), filters > 0, "torch")

    results = run_plan(plan, images, put)
    monkeypatch.undo()
    for ours, tuned in zip(results, run_plan(plan, images), strict=True):
        exact(ours, tuned)


@each_path
def test_sharpness_is_pillows(put):
    images, is_active = images_of(72), np.arange(72) % 11 > 0
    factors = np.resize([0, 0.1, 0.55, 1, 1.3, 1.9, 2, 7.7, -0.4], 72)
    results = run_plan(lambda x: sharpened(x, factors, is_active, "pillow"), images, put)
    expected = by_pillow(
        images, is_active, lambda n, it: ImageEnhance.Sharpness(it).enhance(factors[n])
    )
    for ours, theirs in zip(results, expected, strict=True):
        exact(ours, theirs)


@each_path
def test_the_blur_is_pillows(put):
    images, is_active = images_of(120), np.arange(120) % 11 > 0
    radii = np.random.default_rng(2).uniform(0.1, 3, 120)
    radii[:72] = np.resize([0, 1e-4, 0.1, 1, 2**0.5, 2, 9.5, 48, 70], 72)
    results = run_plan(lambda x: box_blurred(x, radii, is_active), images, put)
    expected = by_pillow(
        images, is_active, lambda n, it: it.filter(ImageFilter.GaussianBlur(float(radii[n])))
    )
    for ours, theirs in zip(results, expected, strict=True):
        exact(ours, theirs)


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32"])
@pytest.mark.parametrize("layout", ["HWC", "CHW"])
@each_path
def test_boxes_are_painted_in_order_over_the_written_image(put, dtype, layout):
    rng, images = np.random.default_rng(3), [it for it in images_of(20) if it.shape[2] == 3]
    boxes, values = rng.integers(0, 30, (16, 3, 4)), np.float32(rng.integers(0, 256, (16, 3, 3)))
    boxes[::2, 0, :2], boxes[::3, 1, 2] = 0, 0
    scaling = None if dtype == "uint8" else Scaling(np.float32([[0.1, 2, 3]]), np.float32([[-1]]))
    write = {"scaling": scaling, "dtype": np.dtype(dtype), "layout": layout}
    results = run_plan(lambda x: erased(x, boxes, values, None, **write), images, put)
    for n, expected in enumerate(run_plan(lambda x: Copy(x, **write), images)):
        pixels = expected.transpose(1, 2, 0) if layout == "CHW" else expected
        for (top, left, height, width), value in zip(boxes[n], values[n], strict=True):
            pixels[top : top + height, left : left + width] = value
        exact(results[n], expected)


@each_path
def test_random_boxes_are_independent_normal_numbers(put, monkeypatch):
    images, keys = [np.full((3, 90, 170), 99, np.float32)] * 2, np.uint64([5, 2**63 + 77])
    boxes, values = np.array([[[5, 7, 80, 151]]] * 2), np.zeros((2, 1, 3), np.float32)

    def noisy(layout, *put):
        return np.stack(
            run_plan(
                lambda x: erased(x, boxes, values, keys, layout=layout), images, *put, layout="CHW"
            )
        )

    results = noisy("CHW", put)
    monkeypatch.undo()
    exact(results, noisy("HWC").transpose(0, 3, 1, 2))
    noise = results[:, :, 5:85, 7:158]
    assert (results != 99).sum() == noise.size
    assert abs(noise.mean()) < 0.02 and abs(noise.std() - 1) < 0.02
    assert abs((np.abs(noise) > 1.96).mean() - 0.05) < 0.005
    for axis in range(4):
        assert abs((noise * np.roll(noise, 1, axis)).mean()) < 0.03


@pytest.mark.parametrize(
    ("image", "filter", "like", "message"),
    [
        (np.zeros((4, 4, 4), np.uint8), 0, "pillow", "1 or 3 channels, not 4"),
        (np.zeros((4, 4, 3), np.float32), 0, "pillow", "HWC and uint8, not"),
        (np.zeros((4, 4, 3), np.uint8), 1, "pillow", "filter 1 is not"),
        (np.zeros((4, 4, 3), np.uint8), 3, "torch", "filter 3 is not"),
    ],
)
def test_what_cannot_be_imitated_is_refused(image, filter, like, message):
    arguments = np.array([[4, 4]]), some_maps(1), np.array([filter]), FILL, np.array([True]), like
    with pytest.raises(Exception, match=message):
        run_plan(lambda x: projected(x, *arguments), [image])


@pytest.mark.thorough
def test_narrow_vectors_stay_in_bounds():
    script = "import sys, pytest; sys.exit(pytest.main(sys.argv[1:]))"
    chosen = "(kernel and not boxes_are_painted) or (reference and every_path)"
    narrow = {"NUMBA_CPU_FEATURES": "", "NUMBA_CPU_NAME": "generic"}
    arguments = __file__, "-q", "-k", chosen, "--rootdir", ROOT, "-p", "no:cacheprovider"
    result = python(script, *arguments, STOKER_CHECK_BOUNDS="1", **narrow)
    assert result.returncode == 0, result.stdout
