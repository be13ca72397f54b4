"""The native paths for PNG and WebP, against Pillow and against our library path."""

import io
import struct
import sys
import zlib
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from image_files import PNG_KINDS, exif, filtered_rows, png, png_of_chunks, random_png
from PIL import Image
from support import encode, exact, picture, reference, run

import stoker
from stoker import types
from stoker._features.images import formats

needs_libwebp = pytest.mark.skipif(sys.platform == "win32", reason="Pillow hides it on Windows")

seeds, sides = st.integers(0, 2**16), st.integers(1, 12) | st.integers(1, 140)
COLOURS = types.RGB, types.BGR, types.GRAY, types.YCbCr, types.ANY_DATA
DTYPES = {"u1": types.UINT8, "u2": types.UINT16, "i2": types.INT16, "f4": types.FLOAT}
ID_TYPES = {**DTYPES, "i4": types.INT32, "i8": types.INT64}


def windows_of(height, width, rng):
    boxes = [(0, 0, height, width), (height - 1, width - 1, 1, 1)]
    for _ in range(5):
        top, left = rng.integers(height), rng.integers(width)
        boxes.append((top, left, 1 + rng.integers(height - top), 1 + rng.integers(width - left)))
    return np.int32(boxes)


def check_windows(file, expected, rng, decoder="image", **arguments):
    """The library is shut off, or a kernel that declined everything would pass."""

    def graph(lib, files, start, shape):
        images = getattr(lib.fn.decoders, decoder)(files, **arguments)
        return lib.fn.slice(images, start=start, shape=shape, axis_names="HW")

    boxes = windows_of(*expected.shape[:2], rng)
    with patch.multiple(formats, decode=None, decode_mask=None, read_header=None):
        found = run(graph, [file] * len(boxes), list(boxes[:, :2]), list(boxes[:, 2:]))
    for (top, left, height, width), window in zip(boxes, found, strict=True):
        exact(window, expected[top : top + height, left : left + width])


def whole(file):
    header = formats.read_header(file)
    sizes = (header.height, header.width)[:: -1 if header.orientation >= 5 else 1]
    return file, formats.Region(0, 0, *sizes), header.orientation


@settings(max_examples=250)
@given(st.sampled_from([kind for kind in PNG_KINDS if kind[2] <= 8]), sides, sides, seeds)
def test_png_equals_pillow(kind, height, width, seed):
    rng = np.random.default_rng(seed)
    file = random_png(rng, kind, height, width)
    check_windows(file, reference(file), rng)


@pytest.mark.parametrize("seed", range(12))
def test_long_streams_with_long_codes_and_far_matches(seed):
    rng = np.random.default_rng(seed)
    pixels = np.minimum(rng.geometric([0.5, 0.3, 0.05][seed % 3], (200, 300, 3)), 255)
    for _ in range(300):
        size, (start, to) = rng.geometric(0.02) % 999, np.sort(rng.integers(0, 170_000, 2))
        start = max(start, to - int(2 ** rng.uniform(0, 15)))
        pixels.flat[to : to + size] = np.resize(pixels.flat[start : to + 1], size)
    header = struct.pack(">IIBB3x", 300, 200, 8, 2)
    stream = zlib.compress(filtered_rows(pixels.astype(np.uint8), 8, [0] * 200), 1 + seed % 9)
    file = np.frombuffer(png_of_chunks([("IHDR", header), ("IDAT", stream)]), np.uint8)
    check_windows(file, pixels.astype(np.uint8), rng)


@settings(max_examples=200)
@given(st.sampled_from(PNG_KINDS), st.sampled_from(COLOURS), st.sampled_from(list(DTYPES)), seeds)
def test_png_in_any_colours_type_and_orientation(kind, colours, dtype, seed):
    if kind[2] == 16 and (dtype == "u1" or colours is types.YCbCr):
        dtype, colours = "u2", types.GRAY
    rng = np.random.default_rng(seed)
    after = [("eXIf", exif(int(rng.integers(1, 9)))[6:])] * (seed % 2)
    file = random_png(rng, kind, *rng.integers(1, 45, 2), after=after)
    expected = formats.decode(*whole(file), colours, np.dtype(dtype))
    check_windows(file, expected, rng, output_type=colours, dtype=DTYPES[dtype])


@settings(max_examples=250)
@given(st.sampled_from(PNG_KINDS), st.sampled_from(list(ID_TYPES)), st.booleans(), seeds)
def test_a_mask_is_the_librarys_or_is_refused_as_by_it(kind, dtype, has_palette, seed):
    rng, (_, channels, bits) = np.random.default_rng(seed), kind
    height, width = rng.integers(1, 45, 2)
    ids = rng.integers(0, min(2**bits, rng.choice([1, 5, 200, 70_000])), (height, width, 1))
    pixels = ids.repeat(channels, axis=2)
    if seed % 3 == 0:  # one pixel has a colour, or another alpha
        pixels[-1, -1, -1] ^= 1
    after = [("eXIf", exif(int(rng.integers(1, 9)))[6:])] * (seed % 2)
    file, palette = random_png(rng, kind, height, width, pixels, after=after), None
    if has_palette and bits <= 8:
        palette = rng.permutation(np.unique(reference(file).reshape(-1, 3), axis=0))
        palette = palette[: max(len(palette) - (seed % 5 == 0), 1)].astype(np.int64)
    arguments = {"dtype": ID_TYPES[dtype], "palette": None if palette is None else palette.tolist()}
    try:
        options = formats.MaskOptions(np.dtype(dtype), palette)
        expected = formats.decode_mask(*whole(file), options, False)
    except ValueError as error:
        with pytest.raises(stoker.PipelineError) as refusal:
            run(lambda lib, x: lib.fn.decoders.mask(x, **arguments)[:1, :1], [file])
        assert str(error) in str(refusal.value)
    else:
        if bits < 16 or channels == 1:
            check_windows(file, expected, rng, "mask", **arguments)


def first_pixel(file):
    return run(lambda lib, x: lib.fn.decoders.image(x)[:1, :1], [np.frombuffer(file, np.uint8)])


@pytest.mark.parametrize("kind", ["PNG", "WEBP"])
@pytest.mark.parametrize("missing", [1, 12, 13, 500])
def test_a_cut_file_is_refused_whatever_the_crop(kind, missing):
    with pytest.raises(stoker.PipelineError, match="cut short"):
        first_pixel(bytes(encode(picture(90, 90), kind, quality=100))[:-missing])


@pytest.mark.parametrize("rows", [1, 2, 3, 50])
def test_any_changed_byte_of_a_png_is_noticed_whatever_the_crop(rows):
    file = png(np.random.default_rng(rows).integers(0, 256, (rows, 20, 3), np.uint8))
    for at in range(41, len(file) - 12, 1 + rows):
        with pytest.raises(stoker.PipelineError, match="wrong checksum"):
            first_pixel(file[:at] + bytes([file[at] ^ 0x10]) + file[at + 1 :])


@settings(max_examples=120)
@given(sides, sides, st.sampled_from([3, 4]), st.booleans(), st.integers(0, 100), seeds)
@needs_libwebp
def test_webp_equals_pillow(height, width, channels, lossless, quality, seed):
    rng = np.random.default_rng(seed)
    pixels = rng.integers(0, 256, (height, width, channels), np.uint8)
    pixels = pixels if seed % 3 else picture(height, width, channels, seed)
    turned = {"exif": exif(int(rng.integers(1, 9)))} if seed % 2 else {}
    file = encode(pixels, "WEBP", lossless=lossless, quality=quality, method=0, **turned)
    check_windows(file, reference(file), rng)
    colours, dtype = COLOURS[rng.integers(5)], rng.choice(list(DTYPES))
    expected = formats.decode(*whole(file), colours, np.dtype(dtype))
    check_windows(file, expected, rng, output_type=colours, dtype=DTYPES[dtype])


@needs_libwebp
def test_a_batch_of_every_format_and_of_what_is_declined():
    pixels, animation = picture(30, 41), io.BytesIO()
    frames = Image.fromarray(pixels), Image.fromarray(255 - pixels)
    frames[0].save(animation, "WEBP", save_all=True, append_images=frames[1:], lossless=True)
    files = [encode(pixels, kind) for kind in ("JPEG", "PNG", "WEBP", "BMP")]
    files += [encode(pixels, progressive=True), encode(pixels, exif=exif(6))]
    files += [
        np.frombuffer(it, "u1") for it in (png(pixels, interlaced=True), animation.getvalue())
    ]
    with patch.object(formats, "decode", wraps=formats.decode) as library:
        images = run(lambda lib, x: lib.fn.decoders.image(x), files, prefetch_queue_depth=1)
    for image, file in zip(images, files, strict=True):
        exact(image, reference(file))
    assert library.call_count == 3
