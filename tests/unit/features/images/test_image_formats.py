"""The library path, from a file's bytes to its pixels."""

import io
import struct
import sys

import imagecodecs
import numpy as np
import pytest
from image_files import (
    EXAMPLES,
    HEIGHT,
    PHOTO,
    WIDTH,
    as_array,
    exif,
    noise,
    pillow_reads,
    png,
    tiff,
)
from PIL import Image, ImageFile, ImageOps
from support import encode, exact, picture, within_levels

from stoker import types
from stoker._features.images import formats

pytestmark = pytest.mark.filterwarnings("error", "ignore:::PIL.TiffImagePlugin")

HUFFMAN_JPEGS = [name for name in EXAMPLES if name.startswith("jpeg") and "arithmetic" not in name]
NARROWED_WITHOUT_EXTRA = {"tiff-3x16", "tiff-4x16", "avif-3x10"}
UNREAD_WITHOUT_EXTRA = {
    *("jpeg-3x12", "jpeg-lossless-1x12", "jpeg-lossless-1x16"),
    *("jp2-2x16", "jp2-3x16", "jp2-4x16", "jp2-3x12"),
    *("tiff-2x16", "tiff-6x16", "tiff-3x12", "tiff-planar-3x16"),
    *("tiff-3-bands", "tiff-signed", "tiff-3xfloat"),
}


def decode(file, colours=types.ANY_DATA, dtype=np.uint8, region=None, accepts_damage=False):
    file = as_array(file)
    height, width, _, orientation = formats.read_header(file)[:4]
    whole = (0, 0, height, width) if orientation < 5 else (0, 0, width, height)
    region = formats.Region(*region or whole)
    choices = formats.DecodeOptions(may_narrow=True, accepts_damage=accepts_damage)
    return formats.decode(file, region, orientation, colours, np.dtype(dtype), choices)


def assert_at_full_depth(example):
    assert formats.read_header(example.file)[:4] == (*example.pixels.shape, 1)
    decoded = decode(example.file, dtype=np.float32)
    np.testing.assert_allclose(decoded, example.pixels / example.peak, rtol=1e-6)
    exact(decode(example.file), np.floor(example.pixels / example.peak * 255 + 0.5))


@pytest.fixture(autouse=True)
def lax_pillow(monkeypatch):
    """Many training programs set this, and it must change nothing."""
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    yield
    assert ImageFile.LOAD_TRUNCATED_IMAGES


@pytest.fixture(params=["with imagecodecs", "without imagecodecs"])
def has_extra(request, monkeypatch):
    if request.param.startswith("without"):
        monkeypatch.setitem(sys.modules, "imagecodecs", None)
    return not request.param.startswith("without")


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_kind_decodes_at_full_depth_or_names_the_extra(name, has_extra, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1)
    example = EXAMPLES[name]
    if has_extra or name not in NARROWED_WITHOUT_EXTRA | UNREAD_WITHOUT_EXTRA:
        assert_at_full_depth(example)
        assert_at_full_depth(example._replace(file=as_array(bytes(example.file) + b"\n more")))
        return
    assert formats.read_header(example.file)[:3] == example.pixels.shape
    with pytest.raises(ValueError, match=r'pip install "\.\[imagecodecs\]"'):
        decode(example.file, dtype=np.uint16)
    if name in NARROWED_WITHOUT_EXTRA:
        within_levels(1, 0.5)(decode(example.file), example.pixels / example.peak * 255)


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_cut_file_fails_whatever_the_region(name, has_extra):
    file = EXAMPLES[name].file
    needed = len(file) // 2 if name == "gif-animated" else len(file) - 8
    if name.startswith("tiff"):  # a file may end with tags that do not matter
        needed = len(file) * 2 // 3
    for length in np.linspace(1, needed, 12, dtype=int):
        with pytest.raises(ValueError, match=r"cannot read this|not an image"):
            decode(file[:length], region=(0, 0, 0, 0))


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_mutated_file_decodes_or_raises_value_error(name):
    rng = np.random.default_rng(0)
    for _ in range(12):
        file = EXAMPLES[name].file.copy()
        file[rng.integers(0, min(len(file), 300), 2)] = rng.integers(0, 256, 2)
        try:
            if np.prod(formats.read_header(file)[:3], dtype=float) < 1e6:
                assert decode(file, types.RGB, accepts_damage=True).shape[2] == 3
        except ValueError as error:
            assert str(error).startswith(("cannot read this", "the file is not an image"))


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (b"", "the file is empty"),
        (b"<!DOCTYPE html>", "not an image in a known format.*DOCTYPE"),
        (b"BMW annual report, 2024", "not an image in a known format"),
        (encode(PHOTO, "TGA"), "not an image in a known format"),
        (encode(PHOTO, "EPS"), "not an image in a known format"),
        (b"\xff\xd8\xff\xd9", "JPEG file: it holds no image"),
        (bytes(128) + b"DICM" + bytes(9), "it is a DICOM file"),
        (b"II*\0\0\x10".ljust(128, b"\0") + b"DICM" + bytes(9), "it is a DICOM file"),
        (b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", "it is a HEIC"),
        (b"P5 0 4 255 ", "impossible shape"),
        (b"P2 2 1 9 3 10", "values outside the range"),
        (png(noise(3), size=(HEIGHT + 1, WIDTH)), "PNG file: its data ends before"),
        (png(noise(1), colour_type=3), "no PLTE chunk"),
        (png(noise(3))[:-13] + b"?" + png(noise(3))[-12:], "IDAT chunk has a wrong checksum"),
        (tiff(noise(3), tags={257: [2 * HEIGHT]}), "TIFF file: its data ends before"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_errors_name_their_cause(file, cause):
    with pytest.raises(ValueError, match=cause):
        decode(file)


@pytest.mark.parametrize("name", HUFFMAN_JPEGS)
def test_a_jpeg_needs_no_end_marker(name):
    file = EXAMPLES[name].file
    exact(decode(file[:-2]), decode(file))
    exact(decode(file[:-1]), decode(file))


@pytest.mark.parametrize("name", [*HUFFMAN_JPEGS, "jpeg-arithmetic"])
def test_a_jpeg_that_lacks_any_data_and_its_end_marker_fails(name):
    file = bytes(EXAMPLES[name].file)
    markers = [i for i in range(2, len(file) - 2) if file[i] == 0xFF and file[i + 1]]
    cuts = [*markers, *(place + 2 for place in markers), *range(len(file) - 20, len(file) - 2)]
    for length in cuts:
        try:
            decoded = decode(file[:length])
        except ValueError as error:
            assert "cut short" in str(error) or "not an image" in str(error)
        else:
            exact(decoded, decode(file))  # only padding was lost


def test_a_cut_jpeg_that_is_padded_with_zeros_fails():
    with pytest.raises(ValueError, match="cut short"):
        decode(bytes(EXAMPLES["jpeg"].file[:-40]) + bytes(4096))


def test_the_end_marker_of_a_thumbnail_is_not_that_of_the_image():
    file = encode(PHOTO, comment=bytes(encode(PHOTO[:8, :8])))
    exact(decode(file), EXAMPLES["jpeg"].pixels)
    with pytest.raises(ValueError, match="cut short"):
        decode(file[:-50])


def test_a_damaged_jpeg_is_refused_unless_that_is_accepted():
    file = bytes(encode(picture(64, 64)))
    progressive = bytes(EXAMPLES["jpeg-progressive"].file)
    cases = [
        (file[:-300] + file[-2:], "ends before"),
        (file[:900] + b"\xff\xc4" + file[902:], "ends before"),
        (file[:-2] + file[700:], "goes on after"),
        (progressive[: progressive.rindex(b"\xff\xda")] + file[-2:], "scans are missing"),
    ]
    for damaged, complaint in cases:
        exact(decode(damaged, accepts_damage=True), pillow_reads(damaged))
        with pytest.raises(ValueError, match=f"{complaint}.*accept_damage"):
            decode(damaged)


def test_cmyk_without_adobes_marker_is_not_inverted():
    file = bytes(EXAMPLES["jpeg-cmyk"].file).replace(b"Adobe", b"Other")
    inks = Image.frombytes("CMYK", (WIDTH, HEIGHT), (255 - pillow_reads(file)).tobytes())
    exact(decode(file, types.RGB), np.array(inks.convert("RGB")))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF"])
def test_orientation(format, orientation):
    options = {"speed": 10} if format == "AVIF" else {}
    file = encode(PHOTO, format, exif=exif(orientation), **options)
    upright = np.array(ImageOps.exif_transpose(Image.open(io.BytesIO(file))))
    assert formats.read_header(file)[:4] == (HEIGHT, WIDTH, 3, orientation)
    exact(decode(file, region=(2, 5, 11, 7)), upright[2:13, 5:12])
    whole, uint8 = formats.Region(0, 0, HEIGHT, WIDTH), np.dtype(np.uint8)
    stored = formats.decode(file, whole, 1, types.RGB, uint8)
    exact(stored, pillow_reads(encode(PHOTO, format, **options)))


def test_orientation_in_less_usual_places():
    turned = np.rot90(noise(3), -1)
    body = b"JpgTiffExif->JP2" + exif(6)
    box = struct.pack(">I4s", 8 + len(body), b"uuid") + body
    exact(decode(bytes(EXAMPLES["jp2-tiled"].file) + box), turned)
    deep = tiff(noise(3, 16), tags={274: [6]})
    exact(decode(deep, dtype=np.uint16), np.rot90(noise(3, 16), -1))


@pytest.mark.parametrize("tags", [exif(0), exif(9), exif(6)[:18], b"Exif\0\0nonsense"])
def test_malformed_exif_counts_as_upright(tags):
    assert formats.read_header(encode(PHOTO, exif=tags)).orientation == 1


@pytest.mark.parametrize("format", ["JPEG", "WEBP"])
def test_exif_with_its_prefix_twice(format):
    file = encode(PHOTO, format, exif=b"Exif\0\0" * 2 + exif(6))
    assert formats.read_header(file).orientation == 6


@pytest.mark.parametrize(
    ("bits", "masks"),
    [
        (32, (0xFF000000, 0xFF0, 0xFF0000)),
        (32, (0x3FF00000, 0xFFC00, 0x3FF)),
        (16, (0xF00, 0xF0, 0xF, 0xF000)),
        (16, (0x1F, 0x7E0, 0xF800)),
        (16, (0xF800, 0x7E0, 0x1F)),
    ],
)
@pytest.mark.parametrize("top_down", [False, True])
def test_bmp_with_any_bit_fields(bits, masks, top_down):
    words = np.random.default_rng(0).integers(0, 2**bits, (4, 5)).astype(f"<u{bits // 8}")
    rows = np.pad(words if top_down else words[::-1], [(0, 0), (0, (bits == 16 and 1) or 0)])
    fields = 40, 5, -4 if top_down else 4, 1, bits, 3 * (len(masks) - 2), *masks
    info = struct.pack(f"<IiiHHI20x{len(masks)}I", *fields)
    file = b"BM" + struct.pack("<8xI", 14 + len(info)) + info + rows.tobytes()
    expected = np.dstack([(words & mask) / mask for mask in masks]) * 255
    within_levels(1, 0.5)(decode(file)[..., : len(masks)], expected)
    if masks[0] == 0xF800:
        exact(decode(file), pillow_reads(file))
    with pytest.raises(ValueError, match="cut short"):
        decode(file[:-4])


@pytest.mark.parametrize("pixels", [noise(1), noise(3), noise(1, 16), noise(6)], ids=np.shape)
def test_tiff_without_a_photometric_tag(pixels):
    file = tiff(pixels).replace(struct.pack(">HHI", 262, 3, 1), struct.pack(">HHI", 263, 3, 1))
    exact(decode(file, dtype=pixels.dtype), pixels)


@pytest.mark.parametrize("bits", [10, 12])
@pytest.mark.parametrize("shape", [(64, 80, 3), (64, 80)])
def test_a_deep_animated_avif_gives_its_first_frame(bits, shape):
    frames = np.stack([np.full(shape, level * (2**bits - 1)) for level in (0.2, 0.5, 0.8)])
    file = imagecodecs.avif_encode(frames.astype(np.uint16), bitspersample=bits, speed=10)
    within_levels(2, 2)(decode(file, types.RGB), np.full((64, 80, 3), 51))


def test_colour_spaces():
    rgba = noise(4)
    file, rgb = png(rgba), rgba[..., :3]
    luma = rgb @ np.array([[0.299], [0.587], [0.114]])
    chroma = (rgb[..., ::-2] - luma) / [1.772, 1.402]
    exact(decode(file, types.RGB), rgb)
    exact(decode(file, types.BGR), rgb[..., ::-1])
    within_levels(1.01, 0.6)(decode(file, types.GRAY), luma)
    studio = np.dstack([16 + luma * 219 / 255, 128 + chroma * 224 / 255])
    within_levels(0.51, 0.3)(decode(file, types.YCbCr), studio)
    exact(decode(png(noise(2)), types.RGB), noise(2)[..., [0, 0, 0]])


def test_grey_from_a_colour_jpeg_is_its_luma_plane():
    file = EXAMPLES["jpeg"].file
    image = Image.open(io.BytesIO(file))
    image.draft("L", None)
    exact(decode(file, types.GRAY)[..., 0], np.array(image))


@pytest.mark.parametrize("dtype", formats.OUTPUT_TYPES, ids=str)
@pytest.mark.parametrize("colours", list(types.DALIImageType))
def test_an_empty_region(colours, dtype):
    decoded = decode(EXAMPLES["png-3x8"].file, colours, dtype, region=(3, WIDTH, 2, 0))
    assert (decoded.shape, decoded.dtype) == ((2, 0, 1 if colours is types.GRAY else 3), dtype)
