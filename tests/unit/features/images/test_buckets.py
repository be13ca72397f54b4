"""Buckets by aspect ratio, and folders that Hugging Face has laid out."""

import numpy as np
import pytest
from PIL import Image, ImageOps
from support import build, encode, picture, run, samples, within_levels

import stoker
from stoker import fn, samplers
from stoker._features.images import buckets

SHAPES = [(40, 40), (30, 90), (90, 30), (41, 44), (33, 80), (200, 20)] * 3


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("STOKER_INDEX_DIR", str(tmp_path / "indexes"))
    (folder := tmp_path / "photos").mkdir()
    for number, shape in enumerate(SHAPES):
        turned = Image.Exif()
        turned[0x0112] = 6 if number % 4 == 1 else 1
        suffix = ("jpg", "png", "webp")[number // 6]
        Image.fromarray(picture(*shape)).save(folder / f"{number:02}.{suffix}", exif=turned)
    return folder


def epoch(root, **options):
    sampler = samplers.SizeBuckets([(16, 16), (8, 24), (24, 8)])

    def graph(_):
        return fn.resize_to_bucket(
            fn.decoders.image(fn.readers.file(file_root=root)[0]), sizes=sampler.sizes
        )

    loader = stoker.Loader(
        build(graph, **options), shuffle=True, batch_sampler=sampler, extras=["source"]
    )
    return {name: images.shape[1:3] for images, names in loader for name in names}


def test_each_image_comes_once_in_the_size_nearest_its_upright_shape(root, monkeypatch):
    sizes = epoch(root)
    assert len(sizes) == len(SHAPES)
    for name, size in sizes.items():
        width, height = ImageOps.exif_transpose(Image.open(root / name)).size
        assert size == (
            (8, 24) if width > 2 * height else (24, 8) if height > 2 * width else (16, 16)
        )
    with monkeypatch.context() as patch:
        patch.setattr(buckets, "_aspect_ratio", None)  # since they are cached
        assert epoch(root) == sizes
    Image.fromarray(picture(10, 50)).save(root / "00.jpg")
    assert epoch(root) == sizes | {"00.jpg": (8, 24)}


def test_a_bad_file_obeys_on_error(root):
    (root / "02.jpg").write_bytes(b"nothing")
    with pytest.raises(stoker.PipelineError, match=r"02\.jpg"):
        epoch(root)
    assert len(epoch(root, on_error="replace")) == len(SHAPES) - 1


def test_images_that_are_not_files_need_their_ratios():
    files = [encode(picture(*shape)).tobytes() for shape in SHAPES[:6]]

    def batches(ratios):
        sampler = samplers.SizeBuckets([(16, 16), (8, 24), (24, 8)], aspect_ratios=ratios)
        pipeline = build(
            lambda _: fn.resize_to_bucket(
                fn.decoders.image(fn.readers.dataset(files)), sizes=sampler.sizes
            )
        )
        loader = stoker.Loader(pipeline, batch_sampler=sampler, extras=["index"])
        return {images.shape[1:3]: records.tolist() for images, records in loader}

    ratios = [width / height for height, width in SHAPES[:6]]
    assert batches(ratios) == {(16, 16): [0, 3], (8, 24): [1, 4], (24, 8): [2, 5]}
    for wrong in None, ratios[1:], [np.nan, *ratios[1:]], [0, *ratios[1:]]:
        with pytest.raises(ValueError, match="`aspect_ratios`"):
            batches(wrong)


def test_a_reader_says_where_on_error_belongs(root):
    with pytest.raises(TypeError, match="give it to `pipeline_def`"):
        labels_of(root, on_error="drop")


def test_the_usual_sizes():
    sizes = samplers.SizeBuckets(1024).sizes
    assert {(1024, 1024), (896, 1152), (1216, 832), (512, 2048)} <= set(map(tuple, sizes))
    assert all(0.9 < height * width / 1024**2 <= 1 for height, width in sizes)


@pytest.mark.parametrize("position", [0, 0.5, 1])
def test_the_crop_is_pillows_fit(position):
    image = picture(48, 120)
    [ours] = run(
        lambda _, x: fn.resize_to_bucket(x, sizes=[[24, 48], [48, 24]], crop_pos=position), [image]
    )
    theirs = ImageOps.fit(Image.fromarray(image), (48, 24), Image.BILINEAR, 0, (position, position))
    within_levels(1, 0.3)(ours[1:-1, 1:-1], np.asarray(theirs)[1:-1, 1:-1])


def labels_of(root, **arguments):
    pipeline = build(lambda _: fn.readers.file(file_root=root, **arguments)[1], batch_size=2)
    return [it.tolist() for it in samples(pipeline.run()[0])], pipeline


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Metadata.CSV", "file_name,label\n01.jpg,dog\n00.jpg,cat\n"),
        (
            "metadata.jsonl",
            '{"file_name": "01.jpg", "label": 1}\n{"file_name": "00.jpg", "label": 0}\n',
        ),
    ],
)
def test_a_folders_metadata_gives_its_labels(root, name, text):
    (root / name).write_text(text)
    assert labels_of(root)[0] == [[1], [0]]
    assert labels_of(root, file_filters="*.jpg")[0] == [[0], [0]]
    with pytest.raises(Exception, match=rf"{name} holds labels"):
        labels_of(root.parent)


def test_metadata_without_a_label_names_itself(root):
    (root / "metadata.csv").write_text("file_name,text\n00.jpg,a\n01.jpg,b\n")
    with pytest.raises(Exception, match=r"metadata\.csv.*\]; .*`label_columns`.*`label_types=str`"):
        labels_of(root)
    assert labels_of(root, label_columns=["text"], label_types=[str])[0] == [[97], [98]]
