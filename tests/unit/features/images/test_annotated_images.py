"""Images stay with their annotations: masks that are paired by name, and COCO's sizes."""

import json
import shutil

import numpy as np
import pytest
from data_sets import read_all
from file_server import serving
from image_files import exif
from support import build, encode, exact, picture, run, run_examples, samples

import stoker
import stoker.dynamic as ndd
from stoker import PipelineError, fn, types

PIXELS = picture(16, 24)
TURNED = np.rot90(PIXELS, -1)


@pytest.fixture(autouse=True)
def write(tmp_path, monkeypatch):
    """Moves to an empty folder, and gives a function that writes an image there."""
    monkeypatch.chdir(tmp_path)

    def write(name, pixels=PIXELS, **options):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(encode(pixels, "PNG", **options))

    return write


def pairs(write, images, masks, **arguments):
    """The names of the files in each pair that is read."""
    names = [*images.split(), *masks.split()]
    for number, name in enumerate(names):
        write(name, np.full((4, 4, 1), number, np.uint8))
    by_contents = {bytes(np.fromfile(name, np.uint8)): name for name in names}
    roots = {"image_root": "images", "mask_root": "masks"}
    outputs = read_all("readers.segmentation", **roots | arguments)
    return [
        " ".join(by_contents[bytes(file)] for file in pair) for pair in zip(*outputs, strict=True)
    ]


def test_pairs_go_by_name_and_not_by_sorted_place(write):
    images = "images/a.jpg images/a.k.JPG images/b/a.png"
    found = pairs(write, images, "masks/a.png masks/a.k.png masks/b/a.tif masks/.hidden.png")
    assert found == [
        "images/a.jpg masks/a.png",
        "images/a.k.JPG masks/a.k.png",
        "images/b/a.png masks/b/a.tif",
    ]


def test_names_and_indices_are_the_images(write):
    for name in "images/a.jpg", "images/b.jpg", "masks/a.png", "masks/b.png":
        write(name)
    traces = {"file_names": True, "record_indices": True}
    *_, names, records = read_all(
        "readers.segmentation", image_root="images", mask_root="masks", **traces
    )
    assert list(map(bytes, names)) == [b"a.jpg", b"b.jpg"]
    assert [it.tolist() for it in records] == [[0], [1]]


def test_a_root_may_be_at_home(write, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    roots = {"image_root": "~/images", "mask_root": "~/masks"}
    assert pairs(write, "images/a.jpg", "masks/a.png", **roots) == ["images/a.jpg masks/a.png"]


@pytest.mark.parametrize(
    ("image", "mask", "other", "arguments"),
    [
        (
            "images/a_8bit.png",
            "masks/a_ids.png",
            "masks/a_color.png",
            {"image_suffix": "_8bit", "mask_suffix": "_ids"},
        ),
        ("images/a.png", "images/a_mask.png", "", {"mask_root": "images", "mask_suffix": "_mask"}),
        ("images/a.jpg", "images/a.png", "", {"mask_root": "images", "mask_suffix": ".png"}),
        ("images/a.jpg", "images/masks/a.png", "", {"mask_root": "images/masks"}),
        ("images/a.jpg", "masks/a.png", "images/unlabelled.jpg", {"names": ["a"]}),
    ],
)
def test_layouts_of_well_known_data_sets(image, mask, other, arguments, write):
    assert pairs(write, image, f"{mask} {other}", **arguments) == [f"{image} {mask}"]


@pytest.mark.parametrize(
    ("more", "arguments", "cause"),
    [
        ("images/b.jpg images/c.jpg", {}, "'b.jpg' has no mask in .*masks, nor have 1 more"),
        ("masks/b.png", {}, "'b.png' has no image in .*`mask_suffix`"),
        ("masks/a.tif", {}, "both 'a.png' and 'a.tif'.*`mask_suffix`"),
        ("images/train/a.jpg images/val/a.jpg", {}, "splits of a data set, in train and val"),
        ("", {"names": ["b"]}, "`names` has 'b'"),
        ("", {"mask_root": "images"}, "`mask_suffix` must tell"),
    ],
)
def test_a_file_without_one_partner_is_an_error(more, arguments, cause, write):
    with pytest.raises((PipelineError, ValueError), match=cause):
        pairs(write, "images/a.jpg", f"masks/a.png {more}", **arguments)


def paired(_, **arguments):
    images, masks = fn.readers.segmentation(image_root="images", mask_root="masks", **arguments)
    return fn.decoders.image(images), fn.decoders.mask(masks)


def test_an_image_is_turned_as_its_mask_was_drawn(write):
    for name, drawn in (("a", PIXELS), ("b", TURNED)):
        write(f"images/{name}.png", exif=exif(6))
        write(f"masks/{name}.png", drawn[..., :1])
    images, masks = map(samples, build(paired, batch_size=2).run())
    for image, mask in zip(images, masks, strict=True):
        exact(image[..., :1], mask)
    reader = ndd.readers.Segmentation(image_root="images", mask_root="masks")
    found = [np.asarray(ndd.decoders.image(image)).shape for image, _ in reader.next_epoch()]
    assert found == [PIXELS.shape, TURNED.shape]


def test_pairs_in_a_bucket(write, tmp_path):
    write("bucket/images/a.png", exif=exif(6))
    write("bucket/masks/a.png", PIXELS[..., :1])

    def graph(_):
        roots = {"image_root": "s3://bucket/images", "mask_root": "s3://bucket/masks/"}
        images, masks = fn.readers.segmentation(**roots)
        return fn.decoders.image(images)[..., :1] == fn.decoders.mask(masks)

    with serving(tmp_path):
        assert run(graph, batch_size=1)[0].all()


def test_a_loader_drops_both_files_of_a_bad_pair(write, tmp_path):
    for number in range(6):
        write(f"images/{number}.png", PIXELS + number)
        write(f"masks/{number}.png", (PIXELS + number)[: 9 if number == 2 else None, :, :1])
    (tmp_path / "masks/4.png").write_text("text")
    pipeline = build(paired, batch_size=2, on_error="drop", error_limit=1)
    seen = []
    for images, masks in stoker.Loader(pipeline, framework="numpy", shuffle=True):
        exact(images[..., :1], masks)
        seen += (masks[:, 0, 0, 0] - PIXELS[0, 0, 0]).tolist()
    assert sorted(seen) == [0, 1, 3, 5]
    unchecked = run(lambda lib: paired(lib, check_sizes=False, names=["2"]), batch_size=1)
    exact(unchecked[0], PIXELS + 2)


def test_the_manuals_examples(write):
    for number in range(8):
        ids = np.uint8([0, 3, 200])[picture(40, 50 + number, 1) // 86]
        write(f"images/{number}.jpg", picture(40, 50 + number))
        write(f"masks/{number}.png", ids)
    names = run_examples("segmentation")
    assert set(np.unique(names["masks"])) - {255} == {0, 3, 200}


def coco(size, **arguments):
    image = {"id": 1, "file_name": "a.png", **dict(zip(["height", "width"], size, strict=False))}
    with open("notes.json", "w") as file:
        json.dump({"images": [image]}, file)
    return fn.readers.coco(annotations_file="notes.json", **arguments)[0]


@pytest.mark.parametrize(
    ("size", "arguments", "expected"),
    [
        ((16, 24), {}, PIXELS),
        ((24, 16), {}, TURNED),
        ((), {}, TURNED),
        ((0, 0), {}, TURNED),
        ((161, 240), {"ratio": True}, PIXELS),
        ((12, 8), {"ratio": True}, TURNED),
        ((16, 24), {"check_sizes": False}, TURNED),
        ((32, 48), {}, None),
        ((32, 32), {"ratio": True}, None),
        ((32, 48), {"ratio": True, "pixelwise_masks": True}, None),
    ],
    ids=lambda value: "" if isinstance(value, np.ndarray) else str(value),
)
def test_cocos_size_decides_the_turn(size, arguments, expected, write):
    write("a.png", exif=exif(6))

    def graph(_):
        files = coco(size, **arguments)
        return fn.decoders.image(files), fn.peek_image_shape(files)

    if expected is None:
        with pytest.raises(PipelineError, match=r"a\.png.*annotated as.*check_sizes"):
            run(graph, batch_size=1)
    else:
        (image,), (shape,) = map(samples, build(graph, batch_size=1).run())
        exact(image, expected)
        exact(shape, expected.shape)


@pytest.mark.parametrize(("orientation", "side"), [(6, 16), (3, 24)])
def test_where_sizes_cannot_tell_the_image_is_upright(orientation, side, write):
    write("a.png", PIXELS[:, :side], exif=exif(orientation))
    (image,) = run(lambda _: fn.decoders.image(coco((16, side))), batch_size=1)
    exact(image, np.rot90(PIXELS[:, :side], {6: -1, 3: 2}[orientation]))


def test_the_size_follows_a_file_into_branches_and_mixes(write):
    write("a.png", exif=exif(6))
    shutil.copy("a.png", "b.png")

    @stoker.pipeline_def(batch_size=8, seed=1, enable_conditionals=True)
    def pipeline():
        files = fn.readers.mix([coco((16, 24)), fn.readers.file(files=["b.png"])[0]])
        if fn.random.coin_flip():
            images = fn.decoders.image(files)
        else:
            images = fn.decoders.image_slice(files, rel_end=[1.0, 1.0], dtype=types.UINT8)
        return images

    assert [x.shape for x in samples(pipeline().run()[0])] == [PIXELS.shape, TURNED.shape] * 4


def test_preprocessed_annotations_keep_the_sizes(write):
    write("a.png", exif=exif(6))
    saving = {"save_preprocessed_annotations": True, "save_preprocessed_annotations_dir": "saved"}
    run(lambda _: coco((32, 48), ratio=True, **saving), batch_size=1)

    def graph(_):
        return fn.decoders.image(
            fn.readers.coco(preprocessed_annotations="saved", file_root=".")[0]
        )

    exact(run(graph, batch_size=1)[0], PIXELS)
