"""The fixed-point resize equals Pillow's, whatever the kernel, the device or the rules."""

import numpy as np
import PIL
import pytest
from fixed_resizing import cases, resized
from PIL import Image
from support import encode, exact, load_reference, picture, reference, run

from stoker import fn, types
from stoker._compute.fixed_resample import plan
from stoker._engine import job

LIKE = "pillow" if int(PIL.__version__.split(".")[0]) >= 13 else "pillow-12"
FILTERS = "NEAREST", "BILINEAR", "BICUBIC", "LANCZOS", "BOX", "HAMMING"


def by_pillow(image, size, code):
    planes = (Image.fromarray(image[..., channel]) for channel in range(image.shape[2]))
    return np.stack([np.asarray(it.resize((size[1], size[0]), int(code))) for it in planes], -1)


def assert_equal(ours, theirs):
    for one, other in zip(ours, theirs, strict=True):
        np.testing.assert_array_equal(one, other, strict=True)


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize("version", ["cpu", "reference"])
def test_each_filter_equals_pillows(name, version, monkeypatch):
    if version == "reference":
        monkeypatch.setattr(job, "load", load_reference)
    images, sizes = cases(1, 40)
    if tuple(map(int, PIL.__version__.split(".")[:2])) < (12, 2):  # no rule for slender images
        images = [it[: 100 * it.shape[1]] for it in images]
    expected = [by_pillow(*it, Image.Resampling[name]) for it in zip(images, sizes, strict=True)]
    assert_equal(resized(images, sizes, getattr(plan, name), LIKE), expected)


def test_pillow_12_takes_the_width_first_unless_the_image_is_slender():
    def in_two_steps(image, size):
        height, width, _ = image.shape
        is_slender = height > max(100 * width, size[0])
        between = (size[0], width) if is_slender else (height, size[1])
        return by_pillow(by_pillow(image, between, plan.BICUBIC), size, plan.BICUBIC)

    images, sizes = cases(2, 20)
    images[0], sizes[0] = picture(250, 2), (30, 9)
    assert_equal(
        resized(images, sizes, plan.BICUBIC, "pillow-12"), map(in_two_steps, images, sizes)
    )


def flipped(images):
    return fn.flip(images, horizontal=fn.random.coin_flip(), vertical=fn.random.coin_flip())


def cropped(images):
    start = fn.random.uniform(range=[0, 0.5], shape=[2])
    return flipped(fn.slice(images, rel_start=start, rel_shape=[0.45, 0.45], axis_names="HW"))


def normalised(layout, dtype):
    return lambda images: fn.crop_mirror_normalize(
        flipped(images), mean=[9, 99, 120], std=[3, 50, 0.7], output_layout=layout, dtype=dtype
    )


WRITES = {
    "flip": flipped,
    "crop": cropped,
    "planar bytes": lambda images: fn.transpose(cropped(images), perm=[2, 0, 1]),
    "columns": lambda images: fn.transpose(flipped(images), perm=[1, 0, 2]),
    "planar reals": normalised("CHW", types.FLOAT),
    "interleaved reals": normalised("HWC", types.FLOAT),
    "halves": normalised("CHW", types.FLOAT16),
    "scaled bytes": normalised("HWC", types.UINT8),
}


def written(write, like="pillow", antialias=True, **options):
    images, sizes = cases(3, 30)
    if write not in ("flip", "crop", "planar bytes", "columns"):
        images = [image[..., np.arange(3) % image.shape[2]].copy() for image in images]
    sizes[-8:] = 32, 80  # whole cache lines, which are streamed
    filters = np.resize(range(6) if like == "pillow" else [0, 2, 3, 6], len(images))
    return resized(images, sizes, filters, like, antialias, after=WRITES[write], **options)


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("style", [("pillow",), ("torch", True), ("torch", False)], ids=str)
def test_neither_the_rules_nor_the_kernel_change_a_bit(write, style, monkeypatch):
    # The conversion is computed only where it is read, which tests the footprints.
    def before(images):
        return fn.lookup_table(images, keys=range(256), values=range(256), dtype=types.UINT8)

    expected = written(write, *style, rewrite=False)
    assert_equal(written(write, *style, before=before), expected)
    monkeypatch.setattr(job, "load", load_reference)
    assert_equal(written(write, *style, before=before), expected)


@pytest.mark.parametrize("write", ["crop", "planar reals"])
@pytest.mark.parametrize("like", ["pillow", "torch"])
def test_the_devices_agree(gpu, write, like):
    assert_equal(written(write, like, before=lambda images: images.gpu()), written(write, like))


def test_crops_before_and_after_reach_the_decoder(monkeypatch):
    seen, step = [], plan.FixedResample.step

    def noting(self, stored, allocate):
        seen.append((self.dtype, stored[0].extent[0].tolist()))
        return step(self, stored, allocate)

    monkeypatch.setattr(plan.FixedResample, "step", noting)
    file = encode(picture(200, 300))
    (ours,) = resized(
        [file],
        [[80, 100]],
        plan.BICUBIC,
        LIKE,
        before=lambda files: fn.decoders.image(files)[20:180, 50:250],
        after=lambda images: fn.crop_mirror_normalize(images[:30, 40:60]),
    )
    expected = by_pillow(reference(file)[20:180, 50:250], (80, 100), plan.BICUBIC)[:30, 40:60]
    exact(ours, expected.transpose(2, 0, 1))
    dtype, (height, width, _) = seen[0]
    assert dtype == np.float32 and height < 70 and width < 56


def test_the_operator_equals_pillow():
    image = picture(90, 130)

    def graph(_, images):
        return fn.resize(images, size=[41, 150], like=LIKE, interp_type=types.INTERP_LANCZOS3)

    exact(run(graph, [image], layout="HWC")[0], by_pillow(image, (41, 150), plan.LANCZOS))


@pytest.mark.parametrize(
    ("size", "code", "like", "message"),
    [
        ((0, 4), plan.BILINEAR, "pillow", "cannot resize"),
        ((4, 4), plan.NEAREST_EXACT, "pillow", "no filter 6"),
        ((4, 4), -1, "pillow", "no filter -1"),
        ((4, 4), plan.BOX, "torch", "no filter 4"),
        ((4, 4), plan.BILINEAR, "opencv", "`like` must be"),
    ],
)
def test_what_cannot_be_done_is_refused(size, code, like, message):
    with pytest.raises(Exception, match=message):
        resized([picture(9, 9)], [size], code, like)
