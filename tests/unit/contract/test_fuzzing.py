"""A few cases of each fuzzer, and what the fuzzers have found."""

import io
import json
import zlib

import numpy as np
import pytest
from container_files import tar_bytes
from data_sets import pipeline_of, random_coco, write_coco
from fuzzing import TARGETS
from PIL import Image
from support import encode, picture, python, run

import stoker
from stoker import fn
from stoker._features.arrays.formats import read_header
from stoker._io import index_cache

pytestmark = pytest.mark.thorough

RUN = "import runpy; runpy.run_module('fuzzing', run_name='__main__')"


def test_a_short_run_finds_nothing():
    result = python(RUN, "--cases", 40)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-1000:]
    assert result.stdout.count("accepted") == len(TARGETS)


@pytest.mark.parametrize(
    ("reader", "argument", "text"),
    [
        ("file", "file_list", "a" * 40_000 + ".jpg 0"),
        ("numpy", "file_list", "a" * 40_000 + ".npy"),
        ("nemo_asr", "manifest_filepaths", '{"audio_filepath": "\\ud800"}'),
        ("coco", "annotations_file", '{"images": [{"id": 1, "file_name": "\\ud800"}]}'),
        ("coco", "annotations_file", '{"images": [{"id": ' + "9" * 5000 + "}]}"),
    ],
    ids=range(5),
)
def test_an_impossible_value_is_blamed_on_its_list(tmp_path, reader, argument, text):
    (tmp_path / "odd").write_text(text)
    with pytest.raises(stoker.PipelineError, match=r"failed: .*odd"):
        pipeline_of(f"readers.{reader}", 1, **{argument: tmp_path / "odd"}).build()


@pytest.mark.parametrize("change", [{"keypoints": -1}, {"keypoints": "2"}, {"class_names": 3}])
def test_damage_to_our_part_of_preprocessed_annotations(tmp_path, change):
    saving = {"save_preprocessed_annotations": True, "save_preprocessed_annotations_dir": tmp_path}
    arguments = write_coco(tmp_path, random_coco(list("abc")))
    pipeline_of("readers.coco", 1, **arguments, **saving, keypoints=True).build()
    ours = tmp_path / "stoker.json"
    ours.write_text(json.dumps(json.loads(ours.read_text()) | change))
    with pytest.raises(stoker.PipelineError, match=r"stoker\.json in .* damaged"):
        pipeline_of("readers.coco", 1, preprocessed_annotations=tmp_path, keypoints=True).build()


@pytest.mark.parametrize("form", [["(,)u1,", [0]], ["|u1", [10**30]], ["<U1", [0]]], ids=str)
def test_a_cached_index_with_the_right_checksum_and_a_wrong_form(form):
    head = {"format": "stoker-index", "version": 1, "stamp": "s", "arrays": {"a": form}}
    contents = json.dumps(head).encode() + b"\n" + bytes(8)
    assert index_cache.decode(contents + zlib.crc32(contents).to_bytes(4, "little"), "s") is None


@pytest.mark.parametrize(("version", "shape"), [(b"\1\1", (1,)), (b"\1\0", (0, 2**40, 2**40))])
def test_impossible_npy_headers(version, shape):
    text = repr({"descr": "|u1", "fortran_order": False, "shape": shape}).encode()
    with pytest.raises(ValueError, match=r"version 1\.1|claims the shape"):
        read_header(b"\x93NUMPY" + version + len(text).to_bytes(2, "little") + text)


def test_a_npy_header_of_version_3_is_read_as_strictly_as_by_numpy():
    def header(padding):
        text = b"{'descr': '<i2', 'fortran_order': False, 'shape': (), }" + padding
        return b"\x93NUMPY\3\0" + len(text).to_bytes(4, "little") + text

    assert read_header(header(b"  \n")).shape == ()
    with pytest.raises(ValueError, match="header is damaged"):
        read_header(header(b"  \n  "))


@pytest.mark.parametrize("size", [1e-45, -1e-30, 1e-9])
def test_a_minute_size_does_not_widen_the_filter_without_end(size):
    image = np.full((4, 4, 1), 9, np.uint8)
    (result,) = run(lambda _, x: fn.resize(x, size=[size, 2]), [image], layout="HWC")
    assert result.tolist() == [[[9], [9]]]


def test_a_long_run_of_spaces_in_a_tar_index(tmp_path):
    """In quadratic time, this would take an hour."""
    (tmp_path / "a.tar").write_bytes(tar_bytes([("a.jpg", b"x")]))
    (tmp_path / "a.idx").write_text(f"v1.2 1\njpg 512 1 a{' ' * 10**6}.jpg \n")
    arguments = {"paths": tmp_path / "a.tar", "index_paths": tmp_path / "a.idx", "ext": "jpg"}
    assert pipeline_of("readers.webdataset", 1, **arguments).run()[0].at(0).tobytes() == b"x"


def test_a_tiff_whose_offsets_are_not_whole():
    file = bytes(encode(picture(4, 4), "TIFF")).replace(b"\x11\1\4\0", b"\x11\1\x0b\0")
    with pytest.raises(stoker.PipelineError, match="cannot read this TIFF file"):
        run(lambda _, x: fn.decoders.image(x), [np.frombuffer(file, np.uint8)])


def test_a_tiff_whose_palette_is_negative():
    Image.fromarray(picture(4, 4)).convert("P").save(saved := io.BytesIO(), "TIFF")
    file = saved.getvalue().replace(b"\x40\1\3\0", b"\x40\1\x08\0")
    with pytest.raises(stoker.PipelineError, match="cannot read this TIFF file"):
        run(lambda _, x: fn.decoders.image(x), [np.frombuffer(file, np.uint8)])


def test_mixing_needs_a_possible_number_of_classes():
    with pytest.raises(ValueError, match="`num_classes` must be from 1 to"):
        fn.mixup(0, 0, num_classes=2**63 - 1)
    with pytest.raises(stoker.PipelineError, match="the labels are empty"):
        run(lambda _, x: fn.mixup(x, x[:0])[1], [np.ones(3, np.float32)])


@pytest.mark.parametrize(
    ("operator", "name", "others"),
    [
        (fn.external_source, "num_outputs", {"source": [[]]}),
        (fn.python_function, "num_outputs", {"function": tuple}),
        (fn.readers.dataset, "num_outputs", {"dataset": [()]}),
        (fn.readers.caffe2, "additional_inputs", {"path": "absent"}),
    ],
)
def test_billions_of_outputs_are_refused_at_once(operator, name, others):
    with stoker.Pipeline(1), pytest.raises(ValueError, match=f"`{name}` must be from . to 65536"):
        operator(**{name: 2**31}, **others)


@pytest.mark.parametrize("colours", [stoker.types.RGB, stoker.types.YCbCr])
def test_an_image_of_one_signed_bit_has_no_white(colours):
    file = encode(picture(4, 4)[..., :1], "JPEG2000", no_jp2=True).copy()
    file[42] = 0x80  # the first component's depth and sign
    with pytest.raises(stoker.PipelineError, match="1-bit signed samples have no value for white"):
        run(lambda _, x: fn.decoders.image(x, output_type=colours), [file])
