"""A wrong argument fails where it is written, and a lenient one means what it does in DALI."""

import numpy as np
import pytest
from support import picture, run

from stoker import fn, types


@pytest.mark.parametrize(
    ("call", "error", "complaint"),
    [
        (lambda x: fn.resize(x, resize_sorter=3), TypeError, "Did you mean 'resize_shorter'"),
        (lambda x: fn.resize(x, size=3, mode="strech"), ValueError, "Did you mean 'stretch'"),
        (lambda x: fn.resize(x, size="big"), TypeError, "`size` must be float.*'big'"),
        (lambda x: fn.resize(x), TypeError, "a size is required"),
        (lambda x: fn.resize(x, size=3, resize_x=3), ValueError, "cannot be given together"),
        (lambda x: fn.resize(x, size=3, roi_start=0), ValueError, "go together"),
        (lambda x: fn.resize(x, size=3, antialias=x), TypeError, "must be a constant"),
        (lambda x: fn.resize(x, size=3, interp_type=17), ValueError, "interp_type"),
        (lambda x: fn.resize(x, x, size=3), TypeError, "positional inputs must be 1, got 2"),
        (lambda x: fn.resize("a.jpg", size=3), TypeError, "got str"),
        (lambda x: fn.resize(x, size=3, device="cuda"), ValueError, "`device` must be"),
        (lambda x: fn.cast(x), TypeError, "`dtype` is required"),
        (lambda x: fn.cast(x, dtype=types.STRING), ValueError, "numeric type"),
        (lambda x: fn.crop(x, crop=[1]), ValueError, "2 or 3 values"),
        (lambda x: fn.crop(x, crop=[1, 1], crop_pos_x=2), ValueError, "from 0 to 1"),
        (lambda x: fn.crop_mirror_normalize(x, std=0), ValueError, "must not be zero"),
        (lambda x: fn.random_resized_crop(x, size=2.5), TypeError, "must be int"),
        (lambda x: fn.random_resized_crop(x, size=2, random_area=[1, 0]), ValueError, "rising"),
        (lambda x: fn.random.uniform(range=[1, 1]), ValueError, "must be finite and rise"),
        (lambda x: fn.random.unifrom(), AttributeError, "Did you mean 'uniform'"),
    ],
)
def test_mistakes(call, error, complaint):
    with pytest.raises(error, match=complaint):
        call(fn.external_source(name="images"))


def test_none_whole_floats_and_arrays_pass():
    def graph(lib, x):
        return fn.random_resized_crop(x, size=np.array([3.0, 4.0]), dtype=None, antialias=None)

    assert run(graph, [picture(9, 9)])[0].shape == (3, 4, 3)


def test_a_deprecated_name_warns_at_the_users_line_and_works():
    with pytest.warns(DeprecationWarning, match="use `dtype`") as caught:
        [found] = run(lambda lib, x: fn.crop(x, output_dtype=types.FLOAT), [picture(2, 2)])
    assert found.dtype == np.float32
    assert caught[0].filename == __file__
