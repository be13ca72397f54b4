"""Limits on what a file may ask for."""

import bz2
import io
import json
import os
import struct
import sys
import zipfile
from types import SimpleNamespace

import numpy as np
import pytest
from astropy.io import fits
from cases.audio import sound_file, voice
from container_files import WRITERS, pair_arguments, tfrecord_bytes
from data_sets import pipeline_of, random_coco, write_coco
from hypothesis import given
from hypothesis import strategies as st
from image_files import noise, png
from pyarrow import parquet, table
from support import build, encode, picture, python, run_examples
from videos import write

import stoker
from stoker import fn, limits
from stoker._features.containers.formats import compression
from stoker._io import index_cache
from stoker._io.text import parse_json


@pytest.fixture(autouse=True)
def defaults():
    yield
    limits.configure(**dict.fromkeys(limits.current()))


def decoding(decoder, path):
    return lambda: build(lambda _: decoder(fn.readers.file(files=[path])[0]), batch_size=1)


def reading(reader, **arguments):
    return lambda: pipeline_of(reader, 1, **arguments)


def written(path, contents):
    path.write_bytes(bytes(contents))
    return path


def archive(name, path, compress=bytes):
    written(path, compress(WRITERS[name]([(bytes(3000), 1)])))
    arguments = pair_arguments(name, [path])
    return lambda: build(lambda _: outputs(getattr(fn.readers, name)(**arguments)), batch_size=1)


def outputs(values):
    return list(values.values()) if isinstance(values, dict) else values


def saved(save, path, reader, **arguments):
    save(path)
    return reading(reader, files=[path], **arguments)


def masks(path, size=(60, 60)):
    document = {"images": [{"id": 1, "file_name": path.name, "height": size[0], "width": size[1]}]}
    return reading("readers.coco", **write_coco(path.parent, document), pixelwise_masks=True)


def nested(path):
    document = random_coco(["a"]) | {"info": json.loads("[" * 30 + "]" * 30)}
    arguments = write_coco(path.parent, document)
    os.rename(arguments["annotations_file"], path)
    return reading("readers.coco", annotations_file=path)


ZEROS = np.zeros(3000, np.uint8)
SOUND = ("aac", 8000, np.zeros((1, 8000)))
CASES = {
    ("image_pixels", "png"): lambda path: decoding(
        fn.decoders.image, written(path, encode(picture(9, 9), "PNG"))
    ),
    ("image_pixels", "mask"): masks,
    ("frame_pixels", "mp4"): lambda path: decoding(fn.decoders.video, write(path, 2)),
    ("clip_frames", "mp4"): lambda path: decoding(fn.decoders.video, write(path, 24)),
    ("clip_frames", "mkv"): lambda path: reading(
        "readers.video", filenames=write(path, 24), sequence_length=21
    ),
    ("audio_samples", "wav"): lambda path: decoding(
        fn.decoders.audio, written(path, sound_file(voice(800), format="WAV"))
    ),
    ("audio_samples", "mp4"): lambda path: reading(
        "readers.video", filenames=write(path, 4, sound=SOUND), sequence_length=4, enable_audio=True
    ),
    ("record_bytes", "jpg"): lambda path: saved(ZEROS.tofile, path, "readers.file"),
    **{("record_bytes", name): lambda path, name=name: archive(name, path) for name in WRITERS},
    ("record_bytes", "npz"): lambda path: saved(
        lambda at: np.savez_compressed(at, ZEROS), path, "readers.numpy"
    ),
    ("record_bytes", "fits"): lambda path: saved(
        lambda at: fits.writeto(at, ZEROS), path, "experimental.readers.fits", hdu_indices=1
    ),
    ("record_bytes", "parquet"): lambda path: saved(
        lambda at: parquet.write_table(table({"x": ZEROS}), at),
        path,
        "readers.parquet",
        columns="x",
    ),
    ("unpacked_bytes", "bz2"): lambda path: archive("webdataset", path, bz2.compress),
    ("unpacked_ratio", "bz2"): lambda path: archive("webdataset", path, bz2.compress),
    ("nesting", "json"): nested,
}


def test_every_limit_has_a_case():
    assert {name for name, _ in CASES} == set(limits.current())


@pytest.mark.parametrize(("name", "kind"), CASES)
def test_a_limit_names_the_file_and_the_way_to_raise_it(name, kind, tmp_path, monkeypatch):
    monkeypatch.setattr(compression, "_HARMLESS", 0)
    make = CASES[name, kind](tmp_path / f"odd.{kind}")
    limits.configure(**{name: 20})
    remedy = "max_samples" if kind == "wav" else f"STOKER_MAX_{name.upper()}"
    with pytest.raises(stoker.PipelineError, match=rf"odd\.{kind}.*\b20\b.*{remedy}"):
        make().run()
    limits.configure(**{name: None})
    make().run()


def test_configuring():
    limits.configure(record_bytes=np.int64(5), nesting=10**30)
    script = "import stoker; print(stoker.limits.current()['record_bytes'])"
    assert python(script).stdout == "5\n"
    with pytest.raises(TypeError, match="Did you mean 'nesting'"):
        limits.configure(record_bytes=6, nestin=1)
    with pytest.raises(ValueError, match="at least 1"):
        limits.configure(nesting=0)
    assert limits.current()["record_bytes"] == 5


def test_unpacking_leaves_room_on_the_disk_and_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.setenv("STOKER_INDEX_DIR", str(tmp_path))
    monkeypatch.setattr(compression, "_HARMLESS", 0)
    monkeypatch.setattr(compression, "_ABANDONED_SECONDS", -1)
    monkeypatch.setattr(compression.shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    (index_cache.cache_folder() / ".killed.1.data.0123abcd").touch()
    with pytest.raises(stoker.PipelineError, match=r"a\.bz2 cannot be unpacked in .*nearly full"):
        archive("tfrecord", tmp_path / "a.bz2", bz2.compress)().build()
    assert {path.suffix for path in index_cache.cache_folder().iterdir()} == {".lock"}


def depth_of(value):
    items = value.values() if isinstance(value, dict) else value
    return 1 + max(map(depth_of, items), default=0) if isinstance(value, list | dict) else 0


TEXTS = st.text('[]{}"\\\né', max_size=4)


@given(st.recursive(TEXTS, lambda it: st.lists(it) | st.dictionaries(TEXTS, it), max_leaves=12))
def test_nesting_is_measured_outside_strings(value):
    limits.configure(nesting=depth_of(value) + 1)
    assert parse_json(json.dumps([value]).encode("utf-16")) == [value]
    with pytest.raises(ValueError, match="is nested"):
        parse_json(json.dumps([[value]], ensure_ascii=False))


def bombs(folder):
    """Small files that claim gigabytes, or that would overflow the stack."""
    jpeg = bytes(encode(picture(16, 16)))
    written(folder / "jpeg", jpeg.replace(b"\x08\0\x10\0\x10", b"\x08\xff\xdc\xff\xdc"))
    written(folder / "png", png(noise(3), size=(100_000, 100_000)))
    flac = bytearray(sound_file(voice(800), format="FLAC"))
    flac[21] |= 15  # the high bits of its length
    written(folder / "flac", flac)
    header, fields = io.BytesIO(), {"descr": "|u1", "fortran_order": False, "shape": (2**40,)}
    np.lib.format.write_array_header_1_0(header, fields)
    written(folder / "npy", header.getvalue())
    with zipfile.ZipFile(folder / "npz", "w", zipfile.ZIP_BZIP2) as packed:
        packed.writestr("x.npy", header.getvalue())
        packed.filelist[0].file_size = 2**41
    fits.writeto(folder / "fits", ZEROS)
    wide = (folder / "fits").read_bytes().replace(b"        3000", b"300000000000")
    written(folder / "fits", wide)
    written(folder / "tfrecord", tfrecord_bytes([struct.pack("<Q", 2**50)])[12:])
    written(folder / "tar", bz2.compress(bytes(4 << 20)) * 250_000)
    with (folder / "whole").open("wb") as file:
        file.truncate(2**36)
    masks(folder / "mask", (40_000, 40_000))
    written(folder / "json", b'{"images":' + b"[" * 10**6)


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS and /proc")
def test_enormous_claims_are_refused_under_a_memory_cap(tmp_path):
    bombs(tmp_path)
    script = """
        import os, resource, sys, soundfile, astropy.io.fits
        import stoker
        from container_files import pair_features
        from stoker import fn
        from stoker._core.kernel import KERNELS
        from stoker._jit.loading import load

        os.chdir(sys.argv[1])
        for name in ("control", "read_file", "read_image_header", "read_start"):
            load(KERNELS[name])
        sys.setrecursionlimit(10**7)
        cap = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize() + (400 << 20)
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
        read, features = fn.readers, pair_features(stoker)
        for name, graph in [
            ("jpeg", lambda: fn.decoders.image(read.file(files=name)[0])),
            ("png", lambda: fn.decoders.image(read.file(files=name)[0])),
            ("flac", lambda: fn.decoders.audio(read.file(files=name)[0])),
            ("npy", lambda: read.numpy(files=name)),
            ("npy", lambda: fn.decoders.numpy(read.file(files=name)[0])),
            ("npz", lambda: read.numpy(files=name)),
            ("fits", lambda: fn.experimental.readers.fits(files=name, hdu_indices=1)),
            ("tfrecord", lambda: read.tfrecord(path=name, features=features)["data"]),
            ("tar", lambda: read.webdataset(paths=name, ext="jpg")),
            ("whole", lambda: read.file(files=name)),
            ("mask", lambda: read.coco(annotations_file="notes.json", pixelwise_masks=True)),
            ("json", lambda: read.coco(annotations_file=name)),
            ("json", lambda: read.file(file_list=name, label_columns="x")),
            ("json", lambda: read.nemo_asr(manifest_filepaths=name)),
        ]:
            try:
                stoker.pipeline_def(lambda: graph(), batch_size=1, num_threads=1)().run()
            except stoker.PipelineError as error:
                print(name, name in str(error).partition(" failed")[2], error)
        for load in stoker.Pipeline.deserialize, lambda text: stoker.Pipeline(1, checkpoint=text):
            try:
                load(open("json").read())
            except RuntimeError as error:
                print("saved True", error)
    """
    result = python(script, tmp_path, MALLOC_ARENA_MAX="1", STOKER_MAX_UNPACKED_BYTES=str(1 << 24))
    lines = result.stdout.splitlines()
    assert len(lines) == 16, (lines, result.stderr[-2000:])
    for line in lines:
        assert line.split()[1] == "True", line
        assert any(
            cause in line for cause in ("over the limit", "more than", "cut short", "damaged")
        )


def test_the_manual():
    run_examples("reliability")
