"""The operators that decode images."""

import numpy as np
import pytest
from image_files import EXAMPLES, HEIGHT, PHOTO, WIDTH, as_array, exif, noise, png, saved, tiff
from PIL import Image
from support import build, encode, exact, reference, run, within_levels

from stoker import fn, types

FILE = encode(PHOTO, "PNG")
TURNED = encode(PHOTO, "PNG", exif=exif(6))
DECODERS = {
    "image": {},
    "image_crop": {"crop": (2, 2)},
    "image_random_crop": {},
    "image_slice": {"shape": (2, 2)},
}


def decode(operator, *files, **arguments):
    return run(lambda lib, data: getattr(fn.decoders, operator)(data, **arguments), list(files))


def test_a_batch_may_mix_formats_and_channels():
    examples = [EXAMPLES[name] for name in ("jpeg", "jpeg-grey", "png-2x8", "gif-animated", "avif")]
    decoded = decode("image", *(example.file for example in examples), output_type=types.ANY_DATA)
    for pixels, example in zip(decoded, examples, strict=True):
        exact(pixels, example.pixels)


def test_windows_are_in_the_upright_image():
    upright = np.rot90(PHOTO, -1)
    exact(decode("image", TURNED)[0], upright)
    exact(decode("image", TURNED, adjust_orientation=False)[0], PHOTO)
    exact(decode("image_crop", TURNED, crop=(30, 5), crop_pos_x=1)[0], upright[2:32, -5:])
    exact(decode("image_slice", TURNED, start=(1, 2), end=(4, 30))[0], upright[2:30, 1:4])


def test_a_random_crop_is_a_window_of_the_image():
    places = np.dstack([*np.mgrid[:HEIGHT, :WIDTH], noise(1)]).astype(np.uint8)
    crops = decode("image_random_crop", *[encode(places, "PNG")] * 16)
    assert len({crop.shape for crop in crops}) > 4
    for crop in crops:
        (top, left, _), (height, width, _) = crop[0, 0], crop.shape
        exact(crop, places[top : top + height, left : left + width])


def test_a_slice_may_be_empty():
    assert decode("image_slice", FILE, start=(3, 4), shape=(0, 5))[0].shape == (5, 0, 3)


def test_slice_inputs_may_be_of_any_numeric_type():
    (window,) = run(
        lambda lib, *inputs: fn.decoders.image_slice(*inputs),
        [FILE],
        [np.array([2, 3], np.uint8)],
        [np.array([0.5, 1 / 3])],
    )
    exact(window, PHOTO[3:10, 2:19])


def test_peeking_reads_only_the_header():
    huge = as_array(png(noise(4), size=(70_000, 90_000)))
    shapes = run(
        lambda lib, data: fn.peek_image_shape(data, image_type=types.ANY_DATA), [TURNED, huge]
    )
    exact(shapes, [[WIDTH, HEIGHT, 3], [70_000, 90_000, 4]])


@pytest.mark.parametrize("operator", DECODERS)
def test_the_pixel_limit(operator, monkeypatch):
    arguments, pixels = DECODERS[operator], HEIGHT * WIDTH
    huge = as_array(png(noise(3), size=(2**31 - 1, 2**31 - 1)))
    with pytest.raises(RuntimeError, match=f"sample 1.*2147483647 × 2147483647.*{2**28}"):
        decode(operator, FILE, huge, **arguments)
    monkeypatch.setenv("STOKER_MAX_IMAGE_PIXELS", str(pixels - 1))
    with pytest.raises(RuntimeError, match=f"`max_pixels`.*STOKER_MAX_IMAGE_PIXELS to {pixels}"):
        decode(operator, FILE, **arguments)
    decode(operator, FILE, max_pixels=pixels, **arguments)
    decode(operator, FILE, max_pixels=10**30, **arguments)


def test_channels_count_towards_the_pixel_limit():
    file = as_array(tiff(noise(1), tags={256: [9000], 257: [9000], 277: [60_000]}))
    with pytest.raises(RuntimeError, match="of 60000 channels, which is over the limit"):
        decode("image", file)


def test_a_malformed_limit_in_the_environment(monkeypatch):
    monkeypatch.setenv("STOKER_MAX_IMAGE_PIXELS", "lots")
    with pytest.raises(ValueError, match="STOKER_MAX_IMAGE_PIXELS must be a positive whole"):
        decode("image", FILE)


@pytest.mark.parametrize("operator", DECODERS)
@pytest.mark.parametrize(
    "content", [b"", b"Not found", bytes(EXAMPLES["jpeg"].file[:-30])], ids=len
)
def test_a_bad_file_is_named_and_the_next_batch_works(operator, content, tmp_path):
    (tmp_path / "bad.jpg").write_bytes(content)
    (tmp_path / "good.jpg").write_bytes(FILE)

    def graph(lib):
        data, _ = fn.readers.file(file_root=tmp_path, files=["bad.jpg", "good.jpg"])
        return getattr(fn.decoders, operator)(data, **DECODERS[operator])

    pipeline = build(graph, batch_size=1)
    with pytest.raises(RuntimeError, match=rf"{operator} .*test_image_decoders.py.*bad\.jpg"):
        pipeline.run()
    assert pipeline.run()[0][0].source_info().endswith("good.jpg")


@pytest.mark.parametrize(
    ("pixels", "colours", "cause"),
    [
        (np.uint16([[[1], [26]]]), types.RGB, "black"),
        (np.uint16([[[0, 0, 900, 65535]]]), types.GRAY, "black"),
        (np.int32([[[0], [70000]]]), types.RGB, "black"),
        (np.float32([[[2], [200]]]), types.RGB, "clipped"),
        (np.float32([[[-1], [1]]]), types.RGB, "clipped"),
        (np.int16([[[-1000], [3000]]]), types.GRAY, "clipped"),
        (np.uint16([[[5000], [60000]]]), types.ANY_DATA, "ANY_DATA"),
    ],
)
def test_narrowing_that_loses_the_image_must_be_asked_for(pixels, colours, cause):
    file = as_array(tiff(pixels))
    with pytest.raises(RuntimeError, match=rf"{cause}.*`dtype`.*decoders\.mask"):
        decode("image_crop", file, output_type=colours, crop=[1, 1])
    assert decode("image", file, output_type=colours, dtype=types.UINT8)[0].dtype == np.uint8


def test_deep_photos_are_narrowed_unasked():
    ringing = PHOTO.astype(np.float32) / 250 - 0.01
    for pixels, peak in [(PHOTO * np.uint16(257), 65535), (ringing, 1), (0 * noise(3, 16), 1)]:
        exact(decode("image", as_array(tiff(pixels)))[0], np.rint(pixels / peak * 255).clip(0, 255))
    paletted = Image.fromarray(PHOTO).quantize(9)
    (found,) = decode("image", as_array(saved(paletted, "TIFF")), output_type=types.ANY_DATA)
    within_levels(1, 0.75)(found, np.asarray(paletted.convert("RGB")))


def pages(*arrays, **options):
    first, *others = (Image.fromarray(np.squeeze(array)) for array in arrays)
    return as_array(saved(first, "TIFF", save_all=True, append_images=others, **options))


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
@pytest.mark.parametrize("bands", [noise(5), noise(3, 16), noise(4, 30, np.int32)], ids=np.shape)
def test_equal_pages_are_channels_or_an_error(bands, compression):
    preview = bands[::4, ::4, 0].copy()
    layers = [layer.copy() for layer in np.moveaxis(bands, 2, 0)]
    dtype = {1: types.UINT8, 2: types.UINT16, 4: types.INT32}[bands.itemsize]
    raw = {"output_type": types.ANY_DATA, "dtype": dtype}
    for arrays in (layers, [*layers, preview], [preview, *layers]):
        file = pages(*arrays, compression=compression)
        with pytest.raises(RuntimeError, match=f"has {len(layers)} pages.*`pages="):
            decode("image", file, **raw)
        exact(decode("image", file, pages="all", **raw)[0], bands)
        exact(decode("image", file, pages="first", **raw)[0], bands[..., :1])
        exact(decode("mask", file, pages="all")[0], bands)
    exact(decode("image", pages(layers[0], preview), **raw)[0], bands[..., :1])


@pytest.mark.parametrize("operator", DECODERS)
def test_every_decoder_takes_pages(operator):
    file, arguments = pages(PHOTO, PHOTO[::-1]), DECODERS[operator]
    (found,) = decode(operator, file, pages="all", output_type=types.ANY_DATA, **arguments)
    assert found.shape[2] == 6
    assert decode(operator, file, **arguments)[0].shape[2] == 3
    with pytest.raises(ValueError, match="needs ANY_DATA"):
        decode(operator, file, pages="all", **arguments)


def test_peeking_counts_pages_and_lost_pages_are_noticed():
    file = pages(PHOTO, PHOTO, PHOTO)
    peek = {"image_type": types.ANY_DATA, "pages": "all"}
    exact(run(lambda _, x: fn.peek_image_shape(x, **peek), [file])[0], [HEIGHT, WIDTH, 9])
    with pytest.raises(RuntimeError, match="cut short"):
        decode("image", file[: len(file) // 2], pages="all", output_type=types.ANY_DATA)
    with pytest.raises(RuntimeError, match="pages differ"):
        decode("image", pages(PHOTO, noise(1)), pages="all", output_type=types.ANY_DATA)


@pytest.mark.parametrize("data", [PHOTO, FILE.astype(np.int32)], ids=["decoded", "int32"])
def test_the_input_must_be_bytes(data):
    with pytest.raises(RuntimeError, match="must be an encoded file, as a vector of uint8"):
        decode("image", data)


@pytest.mark.parametrize(
    ("operator", "arguments", "cause"),
    [
        ("image", {"dtype": types.FLOAT16}, "`dtype` must be one of UINT8"),
        ("image", {"max_pixels": 0}, "at least 1"),
        ("image_slice", {}, "a window is required"),
        ("image_slice", {"start": 1, "rel_start": 0.1}, "cannot be given together"),
        ("image_slice", {"end": 1, "rel_shape": 0.1}, "cannot be given together"),
        ("image_slice", {"end": 1, "axes": 0, "axis_names": "H"}, "cannot be given together"),
    ],
)
def test_arguments_refused_where_they_are_written(operator, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        getattr(fn.decoders, operator)(FILE, **arguments)


@pytest.mark.parametrize(
    ("operator", "arguments", "cause"),
    [
        ("image_crop", {"crop": (HEIGHT + 1, 2)}, "does not fit"),
        ("image_slice", {"start": (-1, 0)}, "does not fit"),
        ("image_slice", {"rel_end": (1.1, 1)}, "does not fit"),
        ("image_slice", {"start": (3, 3), "end": (2, 5)}, "cannot run from"),
        ("image_slice", {"shape": (2**62, 2)}, "cannot run from"),
        ("image_slice", {"rel_start": (np.nan, 0)}, "cannot run from"),
        ("image_slice", {"start": (1, 2, 3)}, "a value for each of 2 axes"),
        ("image_slice", {"start": 1, "axes": 2}, "must be from -2 to 1"),
        ("image_slice", {"start": 1, "axes": (1, -1)}, "named twice"),
        ("image_slice", {"start": 1, "axis_names": "C"}, "not in the layout 'HW'"),
    ],
)
def test_impossible_windows(operator, arguments, cause):
    with pytest.raises(RuntimeError, match=cause):
        decode(operator, FILE, **arguments)


@pytest.mark.parametrize("step", [40, 130, 255])
def test_coefficients_that_no_picture_gives_overflow_as_in_libjpeg(step):
    file = bytearray(encode(noise(3), quality=100))
    table = file.index(b"\xff\xdb") + 5
    file[table : table + 64] = bytes([step]) * 64
    file = np.frombuffer(file, np.uint8)
    exact(decode("image", file)[0], reference(file))
