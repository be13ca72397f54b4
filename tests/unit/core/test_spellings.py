"""NumPy's dtypes, and filters by name or as Pillow's members."""

import warnings

import numpy as np
import pytest
from PIL import Image
from support import build, picture

from stoker import Pipeline, dynamic, fn, ops, tfrecord, types
from stoker.tensors import TensorListCPU


@pytest.mark.parametrize("dtype", [np.float16, np.dtype("i8"), np.bool_, np.longlong])
def test_numpys_types_serve_wherever_a_type_is_taken(dtype):
    def graph(lib, x):
        constants = types.Constant([1, 2], dtype), types.Constant(1, dtype)
        return fn.cast(x, dtype=dtype), ops.Cast(dtype=dtype)(x), *constants

    pipeline = build(graph, [np.arange(3)], output_dtype=dtype)
    assert [it.as_array().dtype for it in pipeline.run()] == [np.dtype(dtype)] * 4
    assert np.asarray(dynamic.cast(np.arange(3), dtype=dtype)).dtype == dtype
    source = build(lambda lib: fn.external_source([np.zeros((4, 1), "u1")], dtype=dtype))
    with pytest.raises(Exception, match=f"must have type {np.dtype(dtype)}"):
        source.run()


def test_other_places_and_types_that_there_are_none_of():
    assert tfrecord.VarLenFeature(np.float32, 0) == tfrecord.VarLenFeature(tfrecord.float32, 0)
    assert tfrecord.VarLenFeature(str, "") == tfrecord.VarLenFeature(tfrecord.string, "")
    tensors = TensorListCPU(np.full((1, 1), 255, np.uint8))
    tensors.reinterpret(np.int8)
    assert tensors.as_array().item() == -1
    for dtype in np.complex64, np.dtype(">f4"):
        with pytest.raises(ValueError, match="`dtype` cannot be"):
            fn.zeros(dtype=dtype)


@pytest.mark.parametrize("name", ["nearest", "bilinear", "bicubic", "lanczos"])
def test_a_filter_by_name_or_member_is_pillows_filter(name):
    pixels = np.random.default_rng(0).integers(64, 192, (20, 30, 3), np.uint8)
    member = Image.Resampling[name.upper()]
    expected = np.asarray(Image.fromarray(pixels).resize((90, 60), member))

    def graph(lib, x):
        given = name, member, types.Constant(member), fn.random.choice([member, member])
        return tuple(fn.resize(x, size=[60, 90], interp_type=it) for it in given)

    results = [it.at(0) for it in build(graph, [pixels], layout="HWC").run()]
    image = dynamic.tensor(pixels, layout="HWC")
    results.append(dynamic.resize(image, size=[60, 90], interp_type=member))
    assert all(np.array_equal(results[0], it) for it in results)
    assert np.abs(results[0].astype(int) - expected)[9:-9, 9:-9].mean() < 0.5


def test_a_plain_number_warns_unless_it_was_stored_and_other_filters_are_refused():
    image = types.Constant(picture(8, 8), layout="HWC")
    with pytest.warns(UserWarning, match="means INTERP_LANCZOS3"):
        fn.resize(image, size=[4, 4], min_filter=Image.BICUBIC)
    saved = build(lambda lib: fn.resize(image, size=[4, 4], interp_type="bicubic")).serialize()
    with warnings.catch_warnings(action="error"):
        Pipeline.deserialize(saved)
    for wrong in Image.Resampling.BOX, "area":
        with pytest.raises(ValueError, match="`interp_type` must be one of"):
            fn.rotate(image, angle=1, interp_type=wrong)
