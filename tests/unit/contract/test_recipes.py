"""The manual's recipes, on files that are laid out as each expects."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import videos
import volume_files
from cases.audio import sound_file, voice
from container_files import tar_bytes
from PIL import Image
from support import ROOT, class_folders, encode, picture, run_examples

import stoker


def write(path, contents):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(contents.encode() if isinstance(contents, str) else bytes(contents))


def write_files():
    class_folders(Path("photos"), 4, (120, 130))
    jpeg, numbers = encode(picture(30, 60)).tobytes(), range(4)
    for n in numbers:
        write(f"speech/{n}.flac", sound_file(voice(8000 + 160 * n), format="FLAC"))
        for folder in "images/train", "coco", "scenes":
            write(f"{folder}/{n}.jpg", jpeg)
        write(f"labels/train/{n}.txt", "3 0.5 0.5 0.5 1\n")
        write(f"masks/{n}.png", b"")
        Image.new("L", (60, 30), 7).save(f"masks/{n}.png")
    document = {
        "images": [{"id": n, "file_name": f"{n}.jpg", "width": 60, "height": 30} for n in numbers],
        "categories": [{"id": 18, "name": "dog"}],
        "annotations": [
            {"image_id": n, "category_id": 18, "bbox": [0, 0, 30, 40], "iscrowd": crowd}
            for n in range(3)
            for crowd in (0, 1)
        ],
    }
    write("coco/instances.json", json.dumps(document))
    write("shard-0.tar", tar_bytes([("0.jpg", jpeg), ("0.txt", "un café".encode())]))
    for folder, value in ("imagesTr", 250), ("labelsTr", 2):
        for n in range(2):
            voxels, affine = np.full((20, 20, 20), value, np.int16), np.diag([-12.0, 12, 12, 1])
            volume_files.write(Path(f"{folder}/{n}.nii.gz"), voxels, affine)
    videos.write(Path("0.mp4"), [np.full((32, 32, 3), 40 * n, np.uint8) for n in range(5)])


@pytest.mark.thorough
def test_each_gives_what_its_model_takes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files()
    table = {"videos": ["0.mp4"] * 4, "times": np.arange(4) / 10, "actions": np.arange(4)[:, None]}
    names = run_examples("recipes", tokenizer=lambda texts, **_: texts, **table)
    first = {k[:-7]: next(iter(it)) for k, it in names.items() if isinstance(it, stoker.Loader)}

    assert first["whisper"]["input_features"].shape == (4, 80, 3000)
    assert first["fbank"]["features"].shape[::2] == (4, 80)
    grids = first["patch"]["image_grid_thw"]
    assert first["patch"]["pixel_values"].shape == (grids.prod(axis=1).sum(), 1176)
    assert first["diffusion"]["pixel_values"].shape == (4, 3, 512, 512)
    assert first["yolo"]["img"].shape == (4, 3, 640, 640)
    np.testing.assert_allclose(first["yolo"]["bboxes"][0], [[0.5] * 4])
    np.testing.assert_allclose(np.concatenate(first["detr"]["boxes"]), [[0.25, 0.5, 0.5, 1]] * 3)
    assert sorted(it.tolist() for it in first["detr"]["labels"]) == [[], [18], [18], [18]]
    assert first["detr"]["images"].shape[3] == 1333
    assert {7} <= set(np.unique(first["segmentation"]["mask"])) <= {7, 255}
    assert (names["tokens"], names["pixel_values"].shape) == (["un café"], (1, 3, 224, 224))
    assert [it.shape()[0][1] for it in names["dino"]().run()] == [224] * 2 + [96] * 6
    assert first["ct"]["image"].shape == (2, 4, 1, 96, 96, 96)
    assert set(np.unique(first["ct"]["label"])) == {2}
    shown = np.rint(first["robot"]["frames"].mean(axis=(2, 3, 4)) / 40)
    np.testing.assert_array_equal(shown, np.maximum(np.add(first["robot"]["action"], [-1, 0]), 0))


def test_none_has_more_than_ten_lines():
    blocks = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/recipes.md").read_text("utf-8"))
    assert max(len(list(filter(None, block.splitlines()))) for block in blocks) <= 10


def test_a_column_that_lost_a_row_is_refused():
    @stoker.pipeline_def(batch_size=4)
    def columns(own_seed=None):
        read = stoker.fn.readers.dataset
        return read(dataset=np.arange(200)), read(dataset=np.arange(199), seed=own_seed)

    with pytest.raises(stoker.PipelineError, match=r"199 records and the leading reader 200"):
        next(iter(stoker.Loader(columns(), shuffle=True)))
    assert len(stoker.Loader(columns(own_seed=1), shuffle=True)) == 50
