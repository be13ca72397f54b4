"""COCO's annotations, as tools write them and as they get damaged."""

import copy
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from data_sets import listed, pipeline_of, read_all, write_coco
from file_server import serving
from support import ROOT

import stoker

STORED = ROOT / "tests/stored" / "coco-1"
DOCUMENT = {
    "images": [
        {"id": 10, "file_name": "x/a.jpg", "width": 4, "height": 2},
        {"id": 2, "file_name": "b.jpg", "width": 2, "height": 2},
        {"id": 5, "file_name": "c.jpg", "width": 1, "height": 1},
    ],
    "categories": [{"id": 7, "name": "cat"}, {"id": 3, "name": "dog"}],
    "annotations": [
        {
            "id": 1,
            "image_id": 10,
            "category_id": 7,
            "bbox": [1, 0, 3, 2],
            "iscrowd": 0,
            "segmentation": [[1, 0, 4, 0, 4, 2, 1, 2]],
            "keypoints": [2, 1, 2, 0, 0, 0],
        },
        {"id": 2, "image_id": 2, "category_id": 7, "bbox": [0, 0, 1, 1], "iscrowd": 0},
        {
            "id": 3,
            "image_id": 10,
            "category_id": 3,
            "bbox": [0, 1, 2, 1],
            "iscrowd": 1,
            "segmentation": {"size": [2, 4], "counts": [1, 1, 1, 1, 4]},
        },
    ],
}
EVERYTHING = {"pixelwise_masks": True, "keypoints": True, "image_ids": True}


def read(**arguments):
    return listed(read_all("readers.coco", **arguments))


@pytest.fixture
def data(tmp_path):
    return write_coco(tmp_path, DOCUMENT)


def edited(data, edit):
    document = copy.deepcopy(DOCUMENT)
    edit(document)
    Path(data["annotations_file"]).write_text(json.dumps(document))
    return data


def test_every_output(data):
    files, boxes, labels, masks, points, ids, names, records = read(
        **data, **EVERYTHING, file_names=True, record_indices=True
    )
    assert list(map(bytes, files)) == list(map(bytes, names)) == [b"b.jpg", b"c.jpg", b"x/a.jpg"]
    assert boxes == [[[0, 0, 1, 1]], [], [[1, 0, 3, 2], [0, 1, 2, 1]]]
    assert (labels, ids, records) == ([[1], [], [1, 2]], [[2], [5], [10]], [[0], [1], [2]])
    assert np.squeeze(masks[2]).tolist() == [[0, 1, 1, 1], [2, 2, 1, 1]]
    assert points[2] == [[[2, 1, 2], [0, 0, 0]], [[0, 0, 0], [0, 0, 0]]]
    assert pipeline_of("readers.coco", 1, **data).class_names() == ["", "cat", "dog"]


def test_choices(data):
    more = {"ratio": True, "ltrb": True, "skip_empty": True, "size_threshold": 1.5}
    _, boxes, labels, polygons, vertices, points = read(
        **data, **more, polygon_masks=True, keypoints=True, avoid_class_remapping=True
    )
    assert (boxes, labels, polygons) == ([[[0.25, 0, 1, 1]]], [[7]], [[[0, 0, 4]]])
    assert vertices == [[[0.25, 0], [1, 0], [1, 1], [0.25, 1]]]
    assert points == [[[[0.5, 0.5, 2], [0, 0, 0]]]]
    chosen = read(**data, images=["x/a.jpg", "b.jpg", "x/a.jpg"], include_iscrowd=False, masks=True)
    assert chosen[2:4] == [[[1]] * 3, [[[0, 0, 8]], [], [[0, 0, 8]]]]


def each(section, key, change):
    def edit(document):
        for entry in document[section]:
            if key in entry:
                entry[key] = change(entry[key])

    return edit


@pytest.mark.parametrize(
    "edit",
    [
        each("images", "id", str),
        each("images", "width", float),
        each("images", "height", str),
        each("images", "file_name", lambda name: name.replace("/", "\\")),
        each("categories", "id", lambda number: f"{number}.0"),
        each("annotations", "image_id", float),
        each("annotations", "category_id", str),
        each("annotations", "iscrowd", bool),
        each("annotations", "iscrowd", str),
        each("annotations", "iscrowd", lambda flag: "True" if flag else None),
        each("annotations", "bbox", lambda box: list(map(str, box))),
        each("annotations", "bbox", lambda box: [box]),
        each("annotations", "segmentation", lambda s: s[0] if isinstance(s, list) else s),
        each(
            "annotations",
            "segmentation",
            lambda s: np.reshape(s, (1, 4, 2)).tolist() if isinstance(s, list) else s,
        ),
    ],
)
def test_fields_of_other_json_types(data, edit):
    ways = EVERYTHING, {"include_iscrowd": False}
    expected = [read(**data, **way) for way in ways]
    assert [read(**edited(data, edit), **way) for way in ways] == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_encodings_and_layouts(data, encoding):
    expected, text = read(**data), json.dumps(DOCUMENT, indent=2, sort_keys=True)
    Path(data["annotations_file"]).write_text(text, encoding, newline="\r\n")
    assert read(**data) == expected


def test_ids_that_are_words_or_large(data):
    def renamed(change):
        edits = each("images", "id", change), each("annotations", "image_id", change)
        return edited(data, lambda document: [edit(document) for edit in edits])

    assert read(**renamed(lambda n: n << 40), image_ids=True)[3] == [[n << 40] for n in (2, 5, 10)]
    assert read(**renamed(lambda n: f"n{n:02}"))[2] == [[1], [], [1, 2]]


@pytest.mark.parametrize(
    ("section", "changes", "message"),
    [
        ("annotations", {"bbox": [1, 2, 3]}, r'annotations\[0\] \(id 1\): "bbox" is \[1, 2, 3\]'),
        ("annotations", {"bbox": [1, 2, 3, float("nan")]}, "four finite numbers"),
        ("annotations", {"category_id": 99}, '"categories" has no id 99'),
        ("annotations", {"image_id": None}, '"image_id" is None'),
        ("annotations", {"segmentation": [[1, 2, 3]]}, "x and y in turn"),
        ("annotations", {"segmentation": [[1, 2, 3, 1e99]]}, r"annotations\[0\].*finite"),
        ("annotations", {"segmentation": {"size": [2, 4], "counts": [9]}}, "add up"),
        ("annotations", {"segmentation": {"size": [2, 4], "counts": "o"}}, "add up"),
        ("annotations", {"segmentation": {"size": [4, 2], "counts": [8]}}, r"size is \[4, 2\]"),
        ("annotations", {"keypoints": [1, 2]}, "visibility"),
        ("images", {"id": 2}, r"images\[1\].*images\[0\] has the same id"),
        ("images", {"width": 0}, '"width" is 0'),
        ("images", {"width": 10**6, "height": 10**6}, "claims to have"),
        ("images", {"file_name": 3}, '"file_name" is 3'),
    ],
)
def test_a_bad_entry_is_named(data, section, changes, message):
    edited(data, lambda document: document[section][0].update(changes))
    with pytest.raises(stoker.PipelineError, match=f"notes.json: .*{message}"):
        read(**data, **EVERYTHING)


def test_annotations_without_an_image_are_refused_unless_skipped(data):
    edited(data, lambda document: document["annotations"][1].update(image_id=4))
    with pytest.raises(stoker.PipelineError, match=r"no image with the id 4.*skip_unlisted"):
        read(**data)
    assert read(**data, skip_unlisted=True)[2] == [[], [], [1, 2]]


@pytest.mark.parametrize("masks", [False, True])
def test_a_file_that_is_cut_anywhere_is_refused(data, masks):
    path = Path(data["annotations_file"])
    text = path.read_text()
    for end in range(0, len(text), 13):
        path.write_text(text[:end])
        with pytest.raises(stoker.PipelineError, match=r"notes.json, line 1, column \d+"):
            read(**data, polygon_masks=masks)


@pytest.mark.parametrize(
    ("outline", "painted"),
    [
        ([-1e30, -1e30, 1e30, -1e30, 1e30, 1e30, -1e30, 1e30], 8),
        ([], 0),
        ([1, 1], 0),
        ([0, 0, 4, 2], 0),
    ],
)
def test_extreme_polygons(data, outline, painted):
    edited(data, lambda document: document["annotations"][0].update(segmentation=[outline]))
    assert np.sum(read(**data, pixelwise_masks=True, include_iscrowd=False)[3][2]) == painted


def saved(data, folder, **more):
    return read(
        **data, **more, save_preprocessed_annotations=True, save_preprocessed_annotations_dir=folder
    )


def test_preprocessed_annotations(data, tmp_path):
    expected = saved(data, tmp_path / "saved", **EVERYTHING)
    for folder in (tmp_path / "saved", STORED):
        again = {"file_root": tmp_path, "preprocessed_annotations": folder}
        assert read(**again, **EVERYTHING) == expected
        assert pipeline_of("readers.coco", 1, **again).class_names() == ["", "cat", "dog"]
    saved(data, tmp_path / "saved")
    with pytest.raises(stoker.PipelineError, match=r"no original_ids\.dat.*`image_ids`"):
        read(preprocessed_annotations=tmp_path / "saved", image_ids=True)
    with pytest.raises(ValueError, match="`ratio` cannot be given together"):
        read(preprocessed_annotations=STORED, ratio=True)


@pytest.mark.parametrize("name", sorted(path.name for path in STORED.glob("*")))
def test_a_damaged_preprocessed_file_is_refused(tmp_path, name):
    path = shutil.copytree(STORED, tmp_path / "copy") / name
    path.write_bytes(path.read_bytes()[:-3])
    with pytest.raises(stoker.PipelineError, match=f"{name} in .* is cut short"):
        read(preprocessed_annotations=path.parent, **EVERYTHING)


def test_a_missing_image_can_be_dropped(data, tmp_path):
    (tmp_path / "c.jpg").unlink()
    pipeline = pipeline_of("readers.coco", 3, options={"on_error": "drop"}, **data, **EVERYTHING)
    assert pipeline.run()[-1].as_array().ravel().tolist() == [2, 10]


def test_urls(data, tmp_path):
    expected = saved(data, tmp_path / "saved", **EVERYTHING)
    with serving(tmp_path) as server:
        assert read(annotations_file=f"{server.url}/notes.json", **EVERYTHING) == expected
        remote = {"file_root": server.url, "preprocessed_annotations": f"{server.url}/saved"}
        assert read(**remote, **EVERYTHING) == expected
