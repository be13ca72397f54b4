"""`~`, braces and stars in the paths that readers take."""

import json
import shutil
import subprocess
import tarfile

import numpy as np
import pytest
import videos
from cases.audio import sound_file, voice
from file_server import serving
from PIL import Image
from reading import listing, write_files

import stoker
import stoker.dynamic as ndd
from stoker import fn
from stoker._io import storage

each = pytest.mark.parametrize
NAMES = ["a-08.x", "a-09.x", "a-10.x", "b[1]/a-1.x", "b[1]/c/a-2.x", "b[1]/.a-3.x"]


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.setenv("STOKER_INDEX_DIR", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    return write_files(tmp_path / "home", NAMES)


def contents(**arguments):
    return [text for text, _, _ in listing(**arguments)]


@pytest.mark.skipif(shutil.which("bash") is None, reason="bash is the reference")
@each(
    "pattern",
    ["s-{000..011}.t", "{9..11}", "{3..1}{a,b}", "x{,y}", "{a,b{1..2},c}", "{a}{}", "{0..10}"],
)
def test_braces_are_the_shells(pattern):
    said = subprocess.run(["bash", "-c", f"echo {pattern}"], capture_output=True, text=True).stdout
    assert storage.expand(pattern) == said.split()


@each("root", ["home", "~", "s3://home"])
@each(
    ("pattern", "places"),
    [
        ("a-{10..08}.x", [2, 1, 0]),
        ("*.x", [0, 1, 2]),
        ("b[1]/*.x", [3]),
        ("*/**/*.x", [3, 4]),
        ("a-{1,0}*.x", [2, 0, 1]),
    ],
)
def test_files_are_found_alike_on_a_disk_and_in_a_bucket(home, root, pattern, places):
    with serving(home.parent):
        expected = [NAMES[place] for place in places]
        assert contents(files=f"{root}/{pattern}") == expected
        assert contents(file_root=root, files=[pattern]) == expected
        with pytest.raises(ValueError, match=r"`files` matches no file: .*\*\.y"):
            contents(files=f"{root}/*.y")


@each("name", ["~/a-08.x", "a-{1,2}.x", "a-{1..2}.x", "*.x", "~$a.x"])
def test_a_file_that_is_really_named_so_is_found(home, name):
    write_files(home.parent / "odd", [name, "a-1.x", "a-2.x"])
    assert contents(file_root="odd", files=[name]) == [name]
    with serving(home.parent):
        assert contents(files=[f"s3://odd/{name}"]) == [name]


@each("root", ["home", "~", "s3://home", "{}/home"])
def test_shards(home, root):
    for number in range(3):
        with tarfile.open(home / f"shard-{number:03}.tar", "w") as archive:
            archive.add(home / NAMES[number], "0.x")
    with serving(home.parent) as server:
        paths = root.format(server.url) + "/shard-{000..002}.tar" + "?a={1,2}" * ("{" in root)
        pipeline = stoker.Pipeline(3, 1)
        pipeline.set_outputs(fn.readers.webdataset(paths=paths, ext="x"))
        assert [bytes(np.array(it)).decode() for it in pipeline.run()[0]] == NAMES[:3]
        assert pipeline.epoch_size().popitem()[1] == 3


@each(
    "reader",
    [
        lambda: fn.readers.file(file_root="~/set/frames"),
        lambda: fn.readers.file(file_list="~/set/list.txt"),
        lambda: fn.readers.numpy(file_root="~/set"),
        lambda: fn.readers.numpy(files="~/set/{0,1}.npy"),
        lambda: fn.readers.sequence(file_root="~/set/frames", sequence_length=1),
        lambda: fn.readers.coco(file_root="~/set/frames/a", annotations_file="~/set/coco.json"),
        lambda: fn.readers.nemo_asr(manifest_filepaths="~/set/speech-*.json"),
        lambda: fn.readers.video(file_root="~/set/films", sequence_length=1),
        lambda: fn.readers.video(filenames="~/set/films/*/*.mp4", sequence_length=1),
        lambda: fn.readers.segmentation(image_root="~/set/frames", mask_root="~/set/masks"),
    ],
)
def test_every_reader_finds_the_home_folder(home, reader):
    for folder in "frames/a", "masks/a", "films/a":
        (home / "set" / folder).mkdir(parents=True)
    for number in range(2):
        np.save(home / f"set/{number}.npy", np.arange(3))
        for folder in "frames", "masks":
            Image.new("L", (8, 8)).save(home / f"set/{folder}/a/{number}.png")
        (home / f"set/speech-{number}.json").write_text('{"audio_filepath": "~/set/a.wav"}')
    (home / "set/a.wav").write_bytes(sound_file(voice(99)))
    (home / "set/list.txt").write_text("frames/a/0.png 0\nframes/a/1.png 1\n")
    videos.write(home / "set/films/a/0.mp4", [videos.numbered(0), videos.numbered(1)])
    images = [{"id": n, "file_name": f"{n}.png", "width": 8, "height": 8} for n in range(2)]
    document = {"images": images, "annotations": [], "categories": []}
    (home / "set/coco.json").write_text(json.dumps(document))
    pipeline, outputs = stoker.Pipeline(2, 1), reader()
    pipeline.set_outputs(outputs[0] if isinstance(outputs, list | tuple) else outputs)
    assert len(pipeline.run()[0]) == pipeline.epoch_size().popitem()[1] == 2


def test_labels_serialising_and_dynamic_mode_see_the_expanded_names(home):
    pipeline = stoker.Pipeline(3, 1)
    pipeline.set_outputs(fn.readers.file(files="~/*.x", labels=[5, 6, 7])[1])
    saved = pipeline.serialize()
    assert len(ndd.readers.File(files="~/a-0*.x")(batch_size=2)[0].tensors) == 2
    write_files(home, ["a-00.x"])
    assert stoker.Pipeline.deserialize(saved).run()[0].as_array().ravel().tolist() == [5, 6, 7]
