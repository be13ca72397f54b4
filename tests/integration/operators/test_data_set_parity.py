"""The readers of data sets, against DALI and the formats' own libraries."""

import io
import json
import re
import runpy
import sys
import wave
from pathlib import Path

import numpy as np
import pytest
from data_sets import pipeline_of, random_coco, read_all, write_coco
from PIL import Image
from support import ROOT, assert_same, exact, picture

import stoker

COCO = "readers.coco"


@pytest.fixture(scope="module")
def masks():
    return pytest.importorskip("pycocotools.mask")


@pytest.fixture(scope="module")
def coco(tmp_path_factory, masks):
    """Half of the crowds' runs are compressed, by pycocotools."""
    document = random_coco([f"{number}.jpg" for number in range(200)])
    for note in document["annotations"][::2]:
        if note["iscrowd"]:
            runs = note["segmentation"]
            runs["counts"] = masks.frPyObjects(runs, *runs["size"])["counts"].decode()
    return write_coco(tmp_path_factory.mktemp("coco"), document)


def agree(dali, reader, size, **arguments):
    ours, theirs = (pipeline_of(reader, size, lib, **arguments) for lib in (stoker, dali))
    for _ in range(2):
        mine, other = ours.run(), theirs.run()
        assert_same(mine, other)
        assert [x.source_info() for x in mine[0]] == [x.source_info() for x in other[0]]
    assert ours.reader_meta() == theirs.reader_meta()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    "more",
    [
        {"image_ids": True, "num_shards": 3, "shard_id": 1, "pad_last_batch": True},
        {"ratio": True, "ltrb": True, "polygon_masks": True, "skip_empty": True},
        {"masks": True, "size_threshold": 9.0, "include_iscrowd": False, "save_img_ids": True},
        {"avoid_class_remapping": True},
        {"images": ["7.jpg", "3.jpg", "7.jpg", "11.jpg"], "polygon_masks": True},
    ],
    ids=str,
)
def test_coco_against_dali(dali, coco, more):
    agree(dali, COCO, 110, **coco, **more)


@pytest.mark.parametrize("more", ["ltrb", "avoid_class_remapping"])
def test_pixel_masks_against_dali(dali, coco, tmp_path, more):
    """With one object in each image, since DALI loses parts of masks when it merges them."""
    document = json.loads(Path(coco["annotations_file"]).read_text())
    document["annotations"] = [
        *{note["image_id"]: note for note in document["annotations"]}.values()
    ]
    agree(dali, COCO, 110, **write_coco(tmp_path, document), pixelwise_masks=True, **{more: True})


def test_real_annotations_against_dali(dali, real_data):
    root = real_data / "coco"
    data = {"file_root": str(root / "images"), "annotations_file": str(root / "instances.json")}
    agree(dali, COCO, 3, **data, pixelwise_masks=True, image_ids=True)


@pytest.mark.parametrize("kind", ["polygon_masks", "pixelwise_masks"])
def test_each_library_reads_what_the_other_preprocessed(dali, coco, tmp_path, kind):
    more = {kind: True, "image_ids": True}
    for saver, loader in ((stoker, dali), (dali, stoker)):
        (folder := tmp_path / saver.__name__).mkdir()
        saving = {
            "save_preprocessed_annotations": True,
            "save_preprocessed_annotations_dir": str(folder),
        }
        pipeline_of(COCO, 200, saver, **coco, **more, **saving, ltrb=True).run()
        expected = pipeline_of(COCO, 200, loader, **coco, **more, ltrb=True).run()
        again = {"file_root": coco["file_root"], "preprocessed_annotations": str(folder)}
        assert_same(pipeline_of(COCO, 200, loader, **again, **more).run(), expected)


def test_relative_vertices_are_not_mistaken_for_pixels(dali, coco, tmp_path):
    more = {"pixelwise_masks": True, "ratio": True, "save_preprocessed_annotations": True}
    for saver, kind in ((dali, "pixelwise_masks"), (stoker, "polygon_masks")):
        saving = {"save_preprocessed_annotations_dir": str(tmp_path)}
        saved = pipeline_of(COCO, 9, saver, **coco, **more, **saving).run()
        again = {"file_root": coco["file_root"], "preprocessed_annotations": tmp_path}
        with pytest.raises(stoker.PipelineError, match=f"do not suit `{kind}`"):
            pipeline_of(COCO, 9, **again, **{kind: True}).run()
    assert_same(pipeline_of(COCO, 9, **again, pixelwise_masks=True).run(), saved)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_masks_and_key_points_against_pycocotools(coco, masks):
    reference = pytest.importorskip("pycocotools.coco").COCO(coco["annotations_file"])
    more = {"pixelwise_masks": True, "keypoints": True, "image_ids": True, "size_threshold": 0}
    outputs = read_all(COCO, **coco, **more, avoid_class_remapping=True)
    for _, boxes, _, mask, points, number in zip(*outputs, strict=True):
        notes, expected = reference.imgToAnns[number.item()], np.zeros(mask.shape[:2], np.int32)
        for note in notes:
            if not note["iscrowd"]:  # vertices are float32, as in DALI
                note["segmentation"] = [np.float32(p).tolist() for p in note["segmentation"]]
            expected = np.maximum(expected, reference.annToMask(note) * note["category_id"])
        exact(mask[..., 0], expected)
        exact(boxes, np.float32([note["bbox"] for note in notes]).reshape(-1, 4))
        exact(points, np.reshape([note["keypoints"] for note in notes], (-1, 2, 3)))


@pytest.mark.parametrize(
    "more",
    [
        {"num_shards": 2, "shard_id": 1, "cache_header_information": True},
        {"rel_roi_start": [0.25, 0.26, 0], "rel_roi_shape": [0.25, 0.26, 1]},
        {"rel_roi_start": [0.25, 0.25], "rel_roi_end": [0.5, 0.55], "roi_axes": [1, 0]},
        {"roi_start": [1], "rel_roi_shape": [0.25], "roi_axes": [-2]},
        {"roi_start": [-1, 8, 0], "roi_end": [9, 12, 3], "out_of_bounds_policy": "trim_to_shape"},
        {"roi_start": [-1, 8, 1], "roi_shape": 5, "out_of_bounds_policy": "pad", "fill_value": 2.6},
    ],
    ids=str,
)
@pytest.mark.parametrize("dtype", ["u1", "i8", "f4"])
def test_numpy_against_dali(dali, tmp_path, more, dtype):
    for number, name in enumerate(["z.npy", "a.npy", "s/a.npy", "r/c.npy", "r/b.npy"]):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        array = picture(7 + number, 10 + number, seed=number).astype(dtype)
        np.save(tmp_path / name, np.asfortranarray(array) if number == 2 else array)
    agree(dali, "readers.numpy", 3, file_root=str(tmp_path), **more)


@pytest.fixture
def datasets(monkeypatch, tmp_path):
    monkeypatch.setenv("HF_HOME", str(tmp_path / "cache"))
    return pytest.importorskip("datasets")


def test_parquet_that_datasets_writes(datasets, tmp_path):
    pictures = [picture(5 + n, 9, seed=n) for n in range(7)]
    columns = {
        "image": list(map(Image.fromarray, pictures)),
        "label": [n % 2 for n in range(7)],
        "objects": [{"bbox": [[n, 1, 2, 3]] * (n % 3)} for n in range(7)],
        "grid": [np.full((2, 2), n) for n in range(7)],
    }
    box = datasets.List(datasets.Value("float32"), length=4)
    features = {
        "image": datasets.Image(),
        "label": datasets.ClassLabel(names=["cat", "dog"]),
        "objects": {"bbox": datasets.List(box)},
        "grid": datasets.Array2D((2, 2), "int16"),
    }
    rows = datasets.Dataset.from_dict(columns, datasets.Features(features))
    for part in range(2):
        rows.shard(2, part).to_parquet(
            tmp_path / f"train-0000{part}-of-00002.parquet", batch_size=2
        )
    data = {"file_root": tmp_path, "columns": ["image", "label", "objects.bbox", "grid"]}
    for n, (file, label, boxes, grid) in enumerate(
        zip(*read_all("readers.parquet", **data), strict=True)
    ):
        exact(np.asarray(Image.open(io.BytesIO(file))), pictures[n])
        assert (label.tolist(), boxes.shape) == ([n % 2], (n % 3, 4))
        assert (boxes.tolist(), grid.tolist()) == (rows[n]["objects"]["bbox"], rows[n]["grid"])
    assert n == 6
    assert pipeline_of("readers.parquet", 1, **data).class_names() == ["cat", "dog"]


def test_audio_that_datasets_writes(datasets, tmp_path):
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(range(200)))
    columns = {"audio": [{"bytes": file.getvalue(), "path": "a.wav"}], "text": ["hello"]}
    rows = datasets.Dataset.from_dict(columns).cast_column("audio", datasets.Audio(decode=False))
    rows.to_parquet(tmp_path / "a.parquet")
    sounds, texts = read_all("readers.parquet", file_root=tmp_path, columns=["audio", "text"])
    assert (bytes(sounds[0]), bytes(texts[0])) == (file.getvalue(), b"hello")


@pytest.mark.parametrize("name", ["coco_detection", "segment_volumes"])
def test_the_examples_learn(name, monkeypatch, capsys):
    pytest.importorskip("torch")
    monkeypatch.setattr(sys, "argv", [name])
    runpy.run_path(str(ROOT / f"examples/{name}.py"), run_name="__main__")
    losses = [float(loss) for loss in re.findall(r"loss (\S+)", capsys.readouterr().out)]
    assert losses[-1] < losses[0] / 2
