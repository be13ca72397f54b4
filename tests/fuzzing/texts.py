"""What people write: lists of files and of clips, tables, COCO's annotations and manifests."""

import json
import os

from data_sets import pipeline_of, random_coco
from reading import write_files

from fuzzing import mutations
from fuzzing.verdicts import epoch, refusal
from stoker._features.audio.nemo import read_manifest
from stoker._features.video.formats.catalogue import read_clip_list
from stoker._io.tables.file_list import read_name_list

_NAMES = ["a.jpg", "d/b c.jpg", "é.jpg"]
_FILE_LISTS = [
    "a.jpg 0\nd/b c.jpg 1\né.jpg 22\n",
    'file;label\r\n"a.jpg";0\r\nd\\b c.jpg;1.0\r\n# a comment\r\n',
    "id,label,path\n1,0,a.jpg\n2,1,é.jpg\n",
]
_TABLES = [
    'file_name,label,weight,box\na.jpg,cat,0.5,"[1, 2]"\nd/b c.jpg,dog,1e3,[]\né.jpg,猫,2,[3]\n',
    "title\n\npath;label;weight;box\na.jpg;1;0,5;true\né.jpg;2;1,25;false\n",
]
_ROW = {"file_name": "a.jpg", "label": "cat", "weight": 1.5, "objects": [{"box": [1, 2]}] * 2}
_ENTRY = {"audio_filepath": "a.jpg", "duration": 1.5, "offset": 0, "text": "é"}
_COCO_PARTS = ["polygon_masks", "pixelwise_masks", "keypoints", "image_ids"]


def _written(path, contents):
    path.write_bytes(contents)
    return str(path)


def _json_lines(rng, row):
    return b"\n".join(
        [json.dumps(row).encode(), mutations.of_json(rng, row)][:: rng.choice([1, -1])]
    )


def _through(reader, folder, **arguments):
    with refusal(folder):
        pipeline = pipeline_of(reader, 1, **arguments)
        pipeline.build()
    epoch(pipeline, "", 4)  # the file that is named may be one that the list has made up


def _file_list(rng, folder):
    path = _written(folder / "list", mutations.of_text(rng, rng.choice(_FILE_LISTS).encode()))
    _through("readers.file", folder, file_list=path)


def _table(rng, folder):
    if rng.random() < 0.5:
        contents, box = mutations.of_text(rng, rng.choice(_TABLES).encode()), "box"
    else:
        contents, box = _json_lines(rng, _ROW), "objects.box"
    columns = rng.choice([["label"], ["label", "weight", box], [["weight", "weight"], box]])
    path = _written(folder / "list", contents)
    _through("readers.file", folder, file_list=path, label_columns=columns)


def _other_lists(rng, folder):
    for _ in range(5):
        names = mutations.of_text(rng, "\n".join(["name", *_NAMES]).encode())
        clips = mutations.of_text(rng, b'name label\na.mp4 1 0.5 2\n"b c.mp4",2,-3\nd.mp4 0\n')
        read, contents, *more = rng.choice(
            [
                (read_name_list, names, str(folder)),
                (read_clip_list, clips, [str(folder)]),
                (read_manifest, _json_lines(rng, _ENTRY), str(folder)),
            ]
        )
        with refusal(folder):
            read(_written(folder / "list", contents), *more)


def _coco(rng, folder):
    document = random_coco(_NAMES, rng.randrange(20))
    for note in document["annotations"]:
        if note["iscrowd"]:
            size = note["segmentation"]["size"]
            counts = [size[0] * size[1] - 1, 1] if size[0] * size[1] > 15 else "1"
            note["segmentation"]["counts"] = counts
    parts = dict.fromkeys(rng.sample(_COCO_PARTS[1:], 2) if rng.random() < 0.6 else [], True)
    parts = parts or dict.fromkeys(rng.sample(_COCO_PARTS, rng.randrange(2)), True)
    if rng.random() < 0.7:
        flags = ["ratio", "ltrb", "skip_empty", "avoid_class_remapping", "include_iscrowd"]
        choices = {flag: rng.random() < 0.5 for flag in flags}
        path = _written(folder / "notes", mutations.of_json(rng, document))
        _through("readers.coco", folder, annotations_file=path, **parts, **choices)
        return
    path, saved = _written(folder / "notes", json.dumps(document).encode()), folder / "saved"
    saving = {"save_preprocessed_annotations": True, "save_preprocessed_annotations_dir": saved}
    with refusal(folder):
        pipeline_of("readers.coco", 1, annotations_file=path, **parts, **saving).build()
    victim = saved / rng.choice(sorted(os.listdir(saved)))
    if victim.suffix == ".json":
        victim.write_bytes(mutations.of_json(rng, json.loads(victim.read_bytes())))
    else:
        victim.write_bytes(mutations.of_bytes(rng, victim.read_bytes()))
    _through("readers.coco", folder, preprocessed_annotations=saved, file_root=folder, **parts)


def lists(rng, folder):
    write_files(folder, _NAMES)
    rng.choice([_file_list, _table, _other_lists, _coco])(rng, folder)
