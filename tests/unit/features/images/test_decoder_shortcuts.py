"""The decoders' opt-in modes: reduced scale, and the caches of bit offsets and of pixels."""

import io
from functools import partial

import numpy as np
import pytest
from image_files import exif
from jpeg_writer import write_jpeg
from PIL import Image
from support import assert_same, build, encode, exact, picture, reference, run, samples

import stoker
from stoker import fn, types
from stoker._features.images import decoders, formats
from stoker._features.images.plans import DecoderCache


def decode(file, operator="image", **arguments):
    return run(lambda lib, data: getattr(fn.decoders, operator)(data, **arguments), [file])[0]


def smooth(height, width):
    small = Image.fromarray(picture(max(height // 12, 2), max(width // 12, 2)))
    return np.asarray(small.resize((width, height), Image.BICUBIC))


def squares(pixels, factor):
    return np.asarray(Image.fromarray(pixels).reduce(factor)).astype(int)


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("subsampling", [0, 1, 2])
@pytest.mark.parametrize("factor", [2, 4, 8])
def test_a_reduced_image_is_libjpegs(factor, subsampling, progressive, monkeypatch):
    monkeypatch.delattr(formats, "decode")
    file = encode(picture(93, 157), subsampling=subsampling, progressive=progressive, quality=90)
    found = decode(file, reduce_to=[93 // factor, 1])
    image = Image.open(io.BytesIO(file))
    image.draft("RGB", (157 // factor, 93 // factor))
    assert found.shape == (int(93 / factor + 0.5), int(157 / factor + 0.5), 3)
    difference = np.abs(np.asarray(image)[: len(found), : found.shape[1]] - found.astype(int))
    if (factor, subsampling) != (8, 1):  # where libjpeg does not interpolate the chroma
        assert difference.max() <= 3 and difference.mean() < 0.1


@pytest.mark.parametrize("sampling", [[(1, 2)], [(4, 2)], [(3, 1)], [(4, 1)]], ids=str)
@pytest.mark.parametrize("factor", [2, 4, 8])
def test_any_sampling_can_be_reduced(sampling, factor):
    file = write_jpeg(smooth(64, 96), [*sampling, (1, 1), (1, 1)], 0, 3)
    whole = decode(file, reduce_to=64 // factor)
    luma = decode(file, reduce_to=64 // factor, output_type=stoker.types.GRAY)
    assert np.abs(luma[..., 0] - squares(reference(file, "L")[..., 0], factor)).mean() < 0.6
    box = {"start": [16, 40], "shape": [32, 48], "axis_names": "HW", "reduce_to": 32 // factor}
    exact(
        decode(file, "image_slice", **box),
        whole[16 // factor : 48 // factor, 40 // factor : 88 // factor],
    )


@pytest.mark.parametrize("by_library", [False, True])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_reduced_window_shows_the_same_place(orientation, by_library):
    file = encode(smooth(205, 229), exif=exif(orientation), quality=98, subsampling=0)
    upright = reference(file)
    if by_library:  # a second marker at the end of the scan is too unusual for the kernel
        file = np.concatenate([file[:-2], np.uint8([0xFF, 0xFE, 0, 2]), file[-2:]])
    errors = []
    for top in range(40, 48):
        box = {"start": [top, top + 9], "shape": [96, 128], "axis_names": "HW"}
        found = decode(file, "image_slice", reduce_to=12, **box)
        errors.append(np.abs(found - squares(upright[top:, top + 9 :][:96, :128], 8)).mean())
    whole = squares(upright[40:136, 49:177], 8), squares(upright[45:141, 54:182], 8)
    assert max(errors) < np.abs(whole[0] - whole[1]).mean()  # it is off by at most half a square


def test_only_jpeg_is_reduced_and_never_below_the_size():
    pixels = picture(64, 95)
    assert decode(encode(pixels, "PNG"), reduce_to=8).shape == (64, 95, 3)
    for least, shape in [([16, 23], (16, 24)), ([16, 24], (32, 48)), (33, (64, 95)), (1, (8, 12))]:
        assert decode(encode(pixels), reduce_to=least).shape == (*shape, 3)
    for operator, box in [("image_crop", {"crop": (64, 64)}), ("image_random_crop", {})]:
        assert 8 <= min(decode(encode(pixels), operator, reduce_to=8, **box).shape[:2]) < 16
    with pytest.raises(ValueError, match="one or two numbers"):
        decode(encode(pixels), reduce_to=[1, 2, 3])


@pytest.fixture
def caches(monkeypatch):
    made = []
    monkeypatch.setattr(
        decoders, "DecoderCache", lambda *sizes: made.append(DecoderCache(*sizes)) or made[-1]
    )
    return made


def files_of_all_kinds():
    return [
        encode(picture(90 + 7 * i, 300 - 11 * i, 3 if i else 1, i), subsampling=i % 3, **options)
        for i, options in enumerate(
            [{}, {}, {"quality": 100}, {"restart_marker_blocks": 37}, {"progressive": True}, {}]
        )
    ]


@pytest.mark.parametrize(
    "graph",
    [
        lambda x, **cache: fn.decoders.image_random_crop(x, seed=1, **cache),
        lambda x, **cache: fn.random_resized_crop(fn.decoders.image(x, **cache), size=9, seed=1),
        lambda x, **cache: fn.decoders.image_crop(x, crop=(20, 20), **cache),
        lambda x, **cache: fn.decoders.image_slice(x, rel_start=[0.7, 0.5], **cache),
    ],
)
def test_the_cache_changes_no_pixel(graph, caches):
    files = files_of_all_kinds() * 2
    plain = build(lambda lib, x: graph(x), files)
    cached = build(lambda lib, x: graph(x, cache_size=1), files, num_threads=3)
    for _ in range(12):
        for found, expected in zip(samples(cached.run()[0]), samples(plain.run()[0]), strict=True):
            exact(found, expected)
    assert 0 < caches[0].bytes_used < 4000  # each file once, or twice if workers met


def test_a_later_visit_goes_by_the_seek_points(caches):
    file = encode(picture(64, 400), subsampling=0)
    graph = lambda lib, x: fn.decoders.image_slice(x, rel_start=[0.7, 0.5], cache_size=1)  # noqa: E731
    pipeline = build(graph, [file], exec_pipelined=False, exec_async=False)
    [first] = samples(pipeline.run()[0])
    points = caches[0]._words
    points[points != 0] += 9 << 24  # the luma's DC value
    assert (samples(pipeline.run()[0])[0] != first).any()


def test_files_that_differ_in_one_byte_share_no_seek_points(caches):
    file = encode(picture(64, 400), subsampling=0)
    files = [np.concatenate([file, np.eye(200, dtype=np.uint8)[place]]) for place in range(200)]
    run(lambda lib, x: fn.decoders.image(x, cache_size=1), files, exec_pipelined=False)
    slots = caches[0]._slots
    assert len(set(slots["first_key"][slots["end"] > 0])) == 200


def test_a_full_cache_keeps_to_its_limit(monkeypatch):
    cache = DecoderCache(2048, 512)
    monkeypatch.setattr(decoders, "DecoderCache", lambda *_: cache)
    files = [encode(picture(200, 500, seed=seed), subsampling=0) for seed in range(5)]
    graph = lambda lib, x: fn.decoders.image_slice(x, rel_start=[0.5, 0.5], cache_size=1)  # noqa: E731
    pipeline = build(graph, files)
    for _ in range(3):
        for found, file in zip(samples(pipeline.run()[0]), files, strict=True):
            exact(found, reference(file)[100:, 250:])
    assert 0 < cache.bytes_used <= 2048


def mixed_files():
    pixels = [picture(300 + n, 400 - n, seed=n) for n in range(6)]
    files = [
        encode(it, kind) for it, kind in zip(pixels, ["PNG", "BMP", "WEBP", "TIFF"], strict=False)
    ]
    return [*files, encode(pixels[4], exif=exif(6)), encode(pixels[5], progressive=True)]


@pytest.mark.parametrize("megabytes", [1, 20])
@pytest.mark.parametrize("arguments", [{}, {"dtype": types.FLOAT, "output_type": types.GRAY}])
def test_cached_pixels_are_the_decoded_ones(megabytes, arguments):
    def graph(lib, files):
        crop = partial(fn.decoders.image_random_crop, files, seed=3, **arguments)
        return crop(), crop(pixel_cache_size=megabytes)

    files = mixed_files()
    source = [files, files[::-1], files[:1] * 6, files]
    pipeline = build(lambda lib: graph(lib, fn.external_source(source)), batch_size=6)
    for _ in source:
        plain, cached = pipeline.run()
        assert_same([plain], [cached])


@pytest.mark.parametrize(
    ("name", "region"),
    [("image_crop", {"crop": [9, 11]}), ("image_slice", {"start": [3, 2], "shape": [9, 11]})],
)
def test_fixed_regions_of_cached_pixels(name, region):
    decode = getattr(fn.decoders, name)

    def graph(lib, files):
        return decode(files, **region), decode(files, pixel_cache_size=20, **region)

    pipeline = build(graph, mixed_files())
    for _ in range(3):
        plain, cached = pipeline.run()
        assert_same([plain], [cached])


def test_a_cached_file_is_decoded_once_and_a_changed_one_again(monkeypatch):
    calls, decode_by_library = [], formats.decode
    monkeypatch.setattr(formats, "decode", lambda *it: calls.append(1) or decode_by_library(*it))
    first, second = (encode(picture(40, 50, seed=seed), "BMP") for seed in (1, 2))
    source = [[first], [first], [second], [first], [second]]

    def graph(lib):
        return fn.decoders.image(fn.external_source(source), pixel_cache_size=1)

    pipeline = build(graph, batch_size=1, prefetch_queue_depth=1)
    for (file,) in source:
        exact(pipeline.run()[0].at(0), reference(file))
    assert len(calls) == 2
