"""Masks keep their ids, from the file through every kind of geometry."""

import numpy as np
import pytest
from file_server import serving
from image_files import as_array, exif, noise, png, pnm, saved, tiff
from PIL import Image
from support import assert_same, build, encode, exact, picture, run, samples

import stoker
import stoker.dynamic as ndd
from stoker import PipelineError, fn, types
from stoker._operators.control.conditionals import converted

IDS = np.uint8([0, 1, 15, 200])[noise(1, 2)]
FILE = encode(IDS, "PNG")
LARGE = np.int32([0, 2**24 + 1, 2**31 - 1, -(2**30) - 1])[noise(1, 2)]
TURN = np.float32([[0.9, 0.3, 0.2], [-0.3, 0.9, 0.4], [0, 0, 1]])
POINTS = np.float32(np.mgrid[:20, :30] * 0.7 + 1.2)
NO_BOXES = np.zeros((0, 4), np.float32), np.zeros(0, np.int32)
GEOMETRY = {
    "resize": lambda f, x, **k: f.resize(x, size=[47, 19], **k),
    "like pillow": lambda f, x, **k: f.resize(x, size=[47, 19], like="pillow", **k),
    "like opencv": lambda f, x, **k: f.resize(x, size=[47, 19], like="opencv", **k),
    "random_resized_crop": lambda f, x, **k: f.random_resized_crop(x, size=[40, 40], **k),
    "resize_crop_mirror": lambda f, x, **k: f.resize_crop_mirror(
        x, size=[47, 50], crop=[40, 30], mirror=1, **k
    ),
    "tensor_resize": lambda f, x, **k: f.tensor_resize(x, sizes=[47], axes=[0], **k),
    "rotate": lambda f, x, **k: f.rotate(x, angle=20, **k),
    "warp_affine": lambda f, x, **k: f.warp_affine(x, matrix=TURN[:2].ravel().tolist(), **k),
    "warp_perspective": lambda f, x, **k: f.experimental.warp_perspective(
        x, matrix=TURN.ravel().tolist(), **k
    ),
    "remap": lambda f, x, **k: f.experimental.remap(
        x, POINTS[1], POINTS[0], **({"interp": k["interp_type"]} if k else {})
    ),
    "random_affine": lambda f, x, **k: f.random_affine(x, rotation=[10, 20], size=[15, 25], **k),
    "mosaic": lambda f, x, **k: f.mosaic(x, *NO_BOXES, size=50, **k)[0],
}
each_geometry = pytest.mark.parametrize("name", GEOMETRY)


def decode(file, **arguments):
    return run(lambda _, x: fn.decoders.mask(x, **arguments), [as_array(file)])[0]


def ids_in(mask):
    return set(np.unique(mask).tolist())


def paletted(ids, format, **options):
    image = Image.fromarray(ids[..., 0])
    image.putpalette(np.random.default_rng(0).bytes(768))
    return saved(image, format, **options)


def stored_masks():
    bit, crumb, deep = noise(1, 1), noise(1, 2), noise(1, 16)
    yield from ((paletted(IDS, format), IDS) for format in ("PNG", "TIFF", "BMP"))
    yield paletted(IDS, "PNG", transparency=0), IDS
    yield paletted(IDS, "GIF", optimize=False), IDS
    yield paletted(crumb, "PNG", bits=2), crumb
    for format in ("PNG", "TIFF", "BMP", "PPM"):
        yield saved(Image.fromarray(bit[..., 0] > 0), format), bit
    for write in (png, tiff):
        yield from ((write(ids, bits), ids) for ids, bits in ((crumb, 2), (IDS, 8), (deep, 16)))
    yield tiff(IDS, photometric=0), IDS
    yield from ((tiff(LARGE.astype(kind)), LARGE) for kind in ("int32", "int64", "float64"))
    yield pnm(deep // 100, 700), deep // 100
    yield png(IDS.repeat(3, axis=2)), IDS
    yield png(np.dstack([IDS, IDS, IDS, noise(1)])), IDS
    yield encode(IDS, "WEBP", lossless=True), IDS
    yield encode(IDS, "JPEG2000"), IDS
    yield encode(IDS, "PNG", exif=exif(6)), np.rot90(IDS, -1)


@pytest.mark.parametrize(("file", "ids"), stored_masks(), ids=lambda value: "")
def test_the_stored_ids_come_out(file, ids):
    found = decode(file)
    assert (found.dtype, found.shape) == (np.int32, ids.shape)
    exact(found, ids)


def test_the_decoders_options():
    exact(decode(encode(IDS, "PNG", exif=exif(6)), adjust_orientation=False), IDS)
    assert decode(FILE, dtype=types.UINT8).dtype == np.uint8
    exact(decode(tiff(np.int64([[[2**60 + 1]]])), dtype=types.INT64), [[[2**60 + 1]]])
    with pytest.raises(PipelineError, match="over the limit"):
        decode(FILE, max_pixels=9)
    exact(decode(FILE, max_pixels=IDS.size), IDS)


@pytest.mark.parametrize(
    ("file", "dtype", "cause"),
    [
        (png(np.uint16([[[300]]]), 16), types.UINT8, "300, which UINT8 cannot.*`dtype`"),
        (tiff(np.uint32([[[2**31]]])), types.INT32, "INT32 cannot"),
        (tiff(np.int8([[[-1]]])), types.UINT64, "UINT64 cannot"),
        (tiff(LARGE), types.FLOAT, "FLOAT cannot"),
        (tiff(np.float32([[[0.5]]])), types.INT32, "0.5, which"),
        (png(noise(3)), types.INT32, "colours and not ids.*`palette`"),
        (png(np.dstack([0 * IDS, IDS])), types.INT32, "only its alpha varies"),
        (encode(IDS), types.INT32, "accept_lossy"),
        (encode(IDS, "WEBP"), types.INT32, "accept_lossy"),
        (encode(IDS, "AVIF"), types.INT32, "accept_lossy"),
        (encode(IDS, "JPEG2000", irreversible=True), types.INT32, "accept_lossy"),
        (FILE[:-20], types.INT32, "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_ids_is_refused(file, dtype, cause):
    with pytest.raises(PipelineError, match=cause):
        decode(file, dtype=dtype)


def test_a_lossy_mask_can_be_thresholded():
    shape = np.pad(np.full((9, 14, 3), 255, np.uint8), [(5, 6), (3, 2), (0, 0)])
    exact(decode(encode(shape), accept_lossy=True) > 127, shape[..., :1] > 0)


def test_colours_become_their_places_in_a_palette():
    palette, ids = np.uint8([[9, 0, 0], [0, 0, 0], [0, 200, 7], [0, 0, 9]]), noise(1, 2)
    painted = Image.fromarray(palette[ids[..., 0]])
    for file in (saved(painted, "PNG"), saved(painted.quantize(4), "PNG")):
        exact(decode(file, palette=palette.tolist()), ids)
    with pytest.raises(PipelineError, match=r"\[0, 0, 9\], which is not in `palette`"):
        decode(file, palette=palette[:3])
    with pytest.raises(ValueError, match="none twice"):
        decode(file, palette=[[0, 0, 0]] * 2)


@each_geometry
@pytest.mark.parametrize("device", ["cpu", "mixed"])
@pytest.mark.parametrize("dtype", [types.UINT8, types.INT32])
def test_geometry_takes_the_nearest_id_unless_a_filter_is_named(name, dtype, device, gpu):
    def moved(**named):
        def graph(_, files):
            return GEOMETRY[name](fn, fn.decoders.mask(files, dtype=dtype, device=device), **named)

        return run(graph, [FILE] * 2)[0]

    exact(moved(), moved(interp_type=types.INTERP_NN))
    assert ids_in(moved()) == ids_in(IDS)
    assert ids_in(moved(interp_type=types.INTERP_LINEAR)) - ids_in(IDS)


@each_geometry
@pytest.mark.parametrize(
    "ids",
    [LARGE, LARGE.view(np.uint32), LARGE * np.int64(2**31 + 1), IDS > 1],
    ids=lambda ids: ids.dtype,
)
def test_wide_integers_from_anywhere_move_like_small_ones(name, ids, put):
    table, places = np.unique(ids, return_inverse=True)
    places = places.reshape(ids.shape).astype(np.uint8) + 1
    nearest = {"interp_type": types.INTERP_NN}
    (small,) = run(lambda _, x: GEOMETRY[name](fn, put(x), **nearest), [places], layout="HWC")
    (wide,) = run(lambda _, x: GEOMETRY[name](fn, put(x)), [ids], layout="HWC")
    assert wide.dtype == ids.dtype
    exact(wide, np.insert(table, 0, 0)[small])


@pytest.mark.parametrize("layout", ["CHW", "FHWC", "DHWC", "CDHW"])
@pytest.mark.parametrize("dtype", [types.INT64, types.UINT8, types.FLOAT])
def test_wide_ids_in_any_layout_and_with_a_fused_write(layout, dtype, put):
    places = np.random.default_rng(0).integers(0, 4, (3, 5, 9, 11)[-len(layout) :], np.uint8)
    table = np.int32([7, 2**24 + 1, 2**31 - 1, -5])

    def graph(_, small, wide):
        small = fn.resize(put(small), resize_x=14, resize_y=4, interp_type=types.INTERP_NN)
        wide = fn.resize(put(fn.reshape(wide, layout=layout)), resize_x=14, resize_y=4)
        return fn.flip(small), fn.cast(fn.flip(wide), dtype=dtype), fn.cast(table, dtype=dtype)

    outputs = build(graph, [places], [table[places]], layout=layout).run()
    (small,), (wide,), (expected,) = map(samples, outputs)
    exact(wide, expected[small])


def test_blending_wide_integers_agrees_with_floats_and_with_the_rules_off(put):
    def graph(_, x):
        blended = fn.resize(put(x), size=[30, 9], interp_type=types.INTERP_LINEAR)
        return fn.cast(blended, dtype=types.FLOAT64)

    values = (IDS.astype(np.int64) - 100) << 33
    assert_same(*(build(graph, [values], rewrite=on).run() for on in (True, False)))
    np.testing.assert_allclose(run(graph, [values]), run(graph, [np.float32(values)]), rtol=1e-6)


def test_only_the_named_filter_blends():
    def graph(_, files, size):
        return fn.resize(fn.decoders.mask(files), size=size, min_filter=types.INTERP_LINEAR)

    shrunk, grown = run(graph, [FILE] * 2, [np.float32([9, 9]), np.float32([50, 50])])
    assert ids_in(grown) == ids_in(IDS) != ids_in(shrunk)


def sometimes_flipped(x):
    return fn.flip(x) if fn.random.coin_flip() else x


STEPS = {
    "crop": lambda x: fn.crop(x, crop=[15, 20]),
    "flip": fn.flip,
    "cast": lambda x: fn.cast(x, dtype=types.FLOAT),
    "normalize": lambda x: fn.crop_mirror_normalize(x, mirror=1),
    "index": lambda x: x[2:, ::-1],
    "pad": lambda x: fn.pad(x, align=[8, 8, 1]),
    "paste": lambda x: fn.paste(x, ratio=1.5, fill_value=0),
    "erase": lambda x: fn.erase(x, anchor=[1, 1], shape=[3, 3]),
    "reshape": lambda x: fn.expand_dims(fn.squeeze(x, axes=2), axes=2, new_axis_names="C"),
    "transpose": lambda x: fn.transpose(x, perm=[2, 0, 1]),
    "stack": lambda x: fn.stack(x, x, axis_name="F"),
    "arithmetic": lambda x: (
        fn.cast(fn.random.coin_flip(probability=1), dtype=types.UINT8) * x * (x != 7)
    ),
    "lookup": lambda x: fn.lookup_table(x, keys=[1, 15, 200], values=[1, 15, 200]),
    "permute": lambda x: fn.permute_batch(x, indices=fn.batch_permutation()),
    "warp": lambda x: fn.rotate(x, angle=10),
    "python": lambda x: fn.python_function(
        picture(4, 4), x, function=lambda a, b: (a, b), num_outputs=2
    )[1],
    "conditional": converted(sometimes_flipped),
}


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("marked", [False, True], ids=["decoded", "marked"])
def test_a_mask_of_bytes_stays_one(step, marked):
    def graph(_, x):
        masks = (
            fn.segmentation.as_mask(fn.flip(x))
            if marked
            else fn.decoders.mask(x, dtype=types.UINT8)
        )
        return fn.resize(STEPS[step](masks), size=[50, 50])

    pipeline = build(graph, [IDS if marked else FILE] * 4, layout="HWC" if marked else None)
    assert ids_in(samples(pipeline.run()[0])) == ids_in(IDS)


def test_an_image_that_is_combined_with_a_mask_is_still_an_image():
    def graph(_, images, files):
        masks = fn.decoders.mask(files, dtype=types.UINT8)
        swapped = fn.python_function(masks, images, function=lambda a, b: (a, b), num_outputs=2)
        return [fn.resize(x, size=[50, 50]) for x in (images, (masks < 255) * images, swapped[1])]

    expected, *others = map(samples, build(graph, [noise(3)], [FILE], layout="HWC").run())
    for found in others:
        exact(found, expected)


@each_geometry
def test_dynamic_mode_tells_masks_from_images_of_the_same_form(name):
    def moved(value):
        return ids_in(np.asarray(GEOMETRY[name](ndd, value).cpu()))

    image, mask = ndd.tensor(IDS, layout="HWC"), ndd.decoders.mask(FILE, dtype=ndd.uint8)
    for value in [image] * 3 + [mask] * 3 + [image]:  # a repeated call reuses its plan
        assert (moved(value) == ids_in(IDS)) == (value is mask)


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_dynamic_mode_keeps_masks_through_batches_and_copies(device, gpu):
    masks = ndd.decoders.mask(ndd.batch([FILE] * 2), dtype=ndd.uint8).to_device(device).evaluate()
    np.asarray(masks.tensors[0].cpu())
    for again in (
        masks,
        ndd.as_batch(list(masks.tensors)),
        ndd.batch([masks.tensors[1]]),
        masks.slice[2:],
    ):
        assert ids_in(np.asarray(ndd.resize(again, size=[50, 50]).tensors[0].cpu())) == ids_in(IDS)


def test_a_mask_from_a_signed_url_stays_one_in_a_new_batch(tmp_path):
    FILE.tofile(tmp_path / "a.png")
    with serving(tmp_path) as server:
        reader = ndd.readers.File(files=[f"{server.url}/a.png?token=secret"])
        [(files, _)] = reader.next_epoch(batch_size=1)
        mask = ndd.decoders.mask(files, dtype=ndd.uint8).evaluate().tensors[0]
    resized = ndd.resize(ndd.batch([mask]), size=[50, 50])
    assert ids_in(np.asarray(resized.tensors[0])) == ids_in(IDS)


def test_a_serialised_pipeline_keeps_masks_and_its_palette():
    def graph(_):
        colours = [[level] * 3 for level in (200, 15, 1, 0, 9)]
        masks = fn.decoders.mask(FILE.copy(), dtype=types.UINT8, palette=colours)
        return fn.rotate(fn.resize(masks * np.uint8(50), size=[50, 50]), angle=9)

    again = stoker.Pipeline.deserialize(build(graph).serialize())
    assert ids_in(samples(again.run()[0])) == {0, 50, 100, 150}
