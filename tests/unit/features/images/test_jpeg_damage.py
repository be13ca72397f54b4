"""Damaged JPEG data makes a bad sample, and bytes that harm no pixel do not."""

import re

import numpy as np
import pytest
from image_files import as_array, exif, pillow_reads, saved
from PIL import Image
from support import exact, picture, reference, run

from stoker import PipelineError, fn

PHOTO = Image.fromarray(picture(192, 256))
KINDS = {
    "baseline": saved(PHOTO, "JPEG", quality=90),
    "grey": saved(PHOTO.convert("L"), "JPEG", quality=95, optimize=True),
    "restarts": saved(PHOTO, "JPEG", quality=90, restart_marker_rows=4),
    "short restarts": saved(PHOTO, "JPEG", quality=90, restart_marker_blocks=2),
    "progressive": saved(PHOTO, "JPEG", quality=90, progressive=True),
    "progressive restarts": saved(
        PHOTO, "JPEG", quality=90, progressive=True, restart_marker_rows=1
    ),
    "CMYK": saved(PHOTO.convert("CMYK"), "JPEG"),
    "CMYK restarts": saved(PHOTO.convert("CMYK"), "JPEG", restart_marker_rows=1),
    "CMYK progressive": saved(PHOTO.convert("CMYK"), "JPEG", progressive=True),
}
DAMAGE = {
    "missing": lambda file, at: file[:at] + file[at + 4096 :],
    "zeroed": lambda file, at: file[:at] + bytes(4096) + file[at + 4096 :],
    "cut": lambda file, at: file[:at] + b"\xff\xd9",
}
each_kind = pytest.mark.parametrize("kind", KINDS)


def decode(file, operator="image", **arguments):
    return run(lambda _, x: getattr(fn.decoders, operator)(x, **arguments), [as_array(file)])[0]


@each_kind
@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_refused(kind, damage):
    file = KINDS[kind]
    for at in np.linspace(1000, len(file) - 4098, 7, dtype=int):
        with pytest.raises(PipelineError, match=r"cannot read this JPEG|cut short"):
            decode(DAMAGE[damage](file, at))


@pytest.mark.parametrize(
    ("operator", "arguments"),
    [
        ("image", {}),
        ("image_crop", {"crop": [192, 256]}),
        ("image_slice", {"shape": [256, 192]}),
        ("image_random_crop", {"random_area": [1, 1], "random_aspect_ratio": [4 / 3, 4 / 3]}),
    ],
)
def test_accepted_damage_gives_libjpegs_pixels(operator, arguments):
    file = DAMAGE["missing"](KINDS["baseline"], 5000)
    with pytest.raises(PipelineError, match="accept_damage=True"):
        decode(file, operator, **arguments)
    exact(decode(file, operator, accept_damage=True, **arguments), pillow_reads(file))


@pytest.mark.parametrize("cache_size", [0, 1])
def test_a_zeroed_sector_fails_a_crop_that_ends_above_the_last_row(cache_size):
    file = KINDS["baseline"]
    with pytest.raises(PipelineError, match="damaged"):
        window = {"start": [90, 80], "shape": [30, 30], "cache_size": cache_size}
        decode(file[:3072] + bytes(512) + file[3584:], "image_slice", **window)


def test_a_crop_that_reaches_the_last_row_checks_the_end():
    with pytest.raises(PipelineError, match="damaged"):
        decode(KINDS["baseline"][:-300] + b"\xff\xd9", "image_slice", start=[0, 180], shape=[9, 9])


def test_flat_images_are_full_of_zeros_and_whole():
    for mode in ("L", "RGB"):
        file = saved(Image.new(mode, (1200, 1000), "grey"), "JPEG", optimize=True)
        assert bytes(1024) in file
        exact(decode(file, "image_crop", crop=[9, 9]), reference(as_array(file))[:9, :9])


@each_kind
@pytest.mark.parametrize("stray", [b"\x01", bytes(3), bytes(700), b"written by a camera"], ids=len)
def test_stray_bytes_before_any_marker_are_accepted(kind, stray):
    file, expected = KINDS[kind], decode(KINDS[kind])
    for marker in (b"\xdb", b"\xc4", b"\xda", b"\xd1", b"\xd9"):
        places = [found.start() for found in re.finditer(b"\xff" + marker, file)]
        for at in {*places[:1], *places[-1:]}:
            exact(decode(file[:at] + stray + file[at:]), expected)


def test_a_long_tail_that_is_no_image_data_is_accepted():
    file, tail = KINDS["baseline"], np.random.default_rng(0).bytes(900).replace(b"\xff", b"")
    exact(decode(file[:-2] + tail + file[-2:]), decode(file))


def test_a_doubled_exif_prefix_still_turns_the_image():
    once, twice = (saved(PHOTO, "JPEG", exif=b"Exif\0\0" * n + exif(6)) for n in (0, 1))
    exact(decode(twice), reference(as_array(once)))
