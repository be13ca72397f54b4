"""`numba_function` on the pool, and on the emulated GPU through Numba's simulator."""

import threading
import traceback

import numba
import numpy as np
import pytest
from support import build, picture, run, samples

import stoker
from stoker import fn, types
from stoker.plugin.numba.experimental import NumbaFunction
from stoker.plugin.numba.fn.experimental import numba_function

pytestmark = pytest.mark.thorough

IMAGES = [picture(5 + n, 9 - n, seed=n) for n in range(4)]
BYTES = {"in_types": [types.UINT8], "ins_ndim": [3], "out_types": [types.UINT8], "outs_ndim": [3]}
NUMBERS = {"in_types": types.INT32, "ins_ndim": 1, "out_types": types.INT32, "outs_ndim": 1}
PLANES = BYTES | {"out_types": [types.UINT8] * 3, "outs_ndim": [2] * 3, "batch_processing": True}


def swap_shape(outs, ins):
    for sample in range(len(outs[0])):
        outs[0][sample][0] = ins[0][sample][1]
        outs[0][sample][1] = ins[0][sample][0]
        outs[0][sample][2] = ins[0][sample][2]


def rotate(target, source):
    for y in range(target.shape[0]):
        for x in range(target.shape[1]):
            for channel in range(target.shape[2]):
                target[y, x, channel] = source[x, target.shape[0] - 1 - y, channel]


def plane_shapes(outs, ins):
    for output in range(3):
        for sample in range(len(ins[0])):
            for axis in range(2):
                outs[output][sample][axis] = ins[0][sample][axis]


def split(reds, greens, blues, images):
    for red, green, blue, image in zip(reds, greens, blues, images):  # noqa: B905
        for y in range(image.shape[0]):
            for x in range(image.shape[1]):
                red[y, x], green[y, x], blue[y, x] = image[y, x, 0], image[y, x, 1], image[y, x, 2]


def assert_planes(outputs, images):
    for channel, tensors in enumerate(outputs):
        for plane, image in zip(samples(tensors), images, strict=True):
            np.testing.assert_array_equal(plane, image[..., channel], strict=True)


def test_rotating_with_a_set_up_function():
    operator = NumbaFunction(rotate, [types.UINT8], [types.UINT8], [3], [3], swap_shape)
    for found, image in zip(run(lambda lib, x: operator(x), IMAGES), IMAGES, strict=True):
        np.testing.assert_array_equal(found, np.rot90(image))


def test_splitting_channels_in_batch_mode():
    def graph(lib, x):
        return numba_function(x, run_fn=split, setup_fn=plane_shapes, **PLANES)

    assert_planes(build(graph, IMAGES).run(), IMAGES)


def test_seven_inputs_and_outputs_of_several_types_and_ranks():
    def shift(o0, o1, o2, o3, o4, o5, o6, i0, i1, i2, i3, i4, i5, i6):
        o0[()], o1[0], o2[0], o3[0] = i1[0], i2[0], i3[0], i4[0]
        o4[0], o5[0], o6[0] = i5[0], i6[0], i0[()] / 2

    kinds = [types.INT32] * 7
    forms = {"in_types": kinds, "out_types": [*kinds[1:], types.FLOAT64]}
    forms |= dict.fromkeys(("ins_ndim", "outs_ndim"), (0, 1, 1, 1, 1, 1, 1))
    inputs = [[np.int32(7)], *([np.int32([n])] for n in range(1, 7))]
    outputs = build(lambda lib, *x: numba_function(*x, run_fn=shift, **forms), *inputs).run()
    assert [tensors.at(0).item() for tensors in outputs] == [1, 2, 3, 4, 5, 6, 3.5]


def test_samples_run_at_once_without_the_gil():
    """Each sample waits, in compiled code, for this thread and for the other sample."""
    flags = np.zeros(3, np.int64)
    address = flags.ctypes.data
    from stoker._operators.custom.numba_function import _pointer

    pointer, pause = _pointer(), numba.types.ExternalFunction("usleep", numba.int32(numba.int32))

    def meet(target, source):
        seen = numba.carray(pointer(address), 3, np.int64)
        seen[source[0]] = 1
        for _ in range(20_000):
            if seen[2]:
                break
            pause(1000)
        target[0] = seen[2]

    def release():
        while not (flags[:2].all() or done.wait(0.005)):
            pass
        flags[2] = 1

    done, thread = threading.Event(), threading.Thread(target=release)
    thread.start()
    found = run(
        lambda lib, x: numba_function(x, run_fn=meet, **NUMBERS), list(np.int32([[0], [1]]))
    )
    done.set()
    assert found == [1, 1]


def invert(target, source):
    target[0] = 12 // source[0]


def invert_all(targets, sources):
    for index in range(len(sources)):
        if sources[index][0] == 0:
            raise ValueError("zero")
        targets[index][0] = 12 // sources[index][0]


def refuse_zero(target, source):
    if source[0] == 0:
        raise ValueError("zero")
    target[0] = 12 // source[0]


@pytest.mark.parametrize(
    ("function", "message", "line"),
    [
        (refuse_zero, "on sample 1: ValueError: zero", "in refuse_zero"),
        (invert_all, "failed: zero", "in invert_all"),
        (numba.njit(invert), "on sample 1: ZeroDivisionError", ""),
    ],
)
@pytest.mark.filterwarnings("ignore:divide by zero")
def test_an_exception_reaches_the_caller_and_the_next_batch_works(function, message, line):
    def graph(lib):
        x = fn.external_source([np.int32([[1], [0]]), np.int32([[3]])])
        return numba_function(
            x, run_fn=function, batch_processing=function is invert_all, **NUMBERS
        )

    pipeline = build(graph)
    with pytest.raises(stoker.PipelineError, match=message) as caught:
        pipeline.run()
    assert line in "".join(traceback.format_exception(caught.value))
    assert pipeline.run()[0].at(0) == 4


def negative(outs, ins):
    outs[0][1][0] = -2


def enormous(outs, ins):
    outs[0][1][0] = 1 << 62


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"in_types": [types.UINT8] * 2}, "`in_types` has 2 entries for 1 inputs"),
        ({"outs_ndim": [3, 3]}, "`outs_ndim` has 2 entries for 1 outputs"),
        ({"outs_ndim": [2]}, "add a `setup_fn`"),
        ({"out_types": types.FLOAT16}, "no FLOAT16"),
        ({"setup_fn": negative}, r"sample 1.*no negative extent, got \[-2, 8, 3\]"),
        ({"setup_fn": enormous}, "too large"),
        ({"in_types": [types.INT8]}, "declared as int8 with 3 dimensions, but is uint8 with 3"),
        ({"run_fn": lambda a, b: open("x")}, "nopython"),  # noqa: SIM115
        ({"device": "gpu"}, "`blocks` has 0 entries for 3 axes"),
        ({"device": "gpu", "blocks": [1] * 3, "threads_per_block": [1] * 3}, "no GPU to run it"),
    ],
)
@pytest.mark.filterwarnings("ignore::stoker.pipeline.GpuFallbackWarning")
def test_mistakes_are_explained(changes, message, no_gpu):
    with pytest.raises((stoker.PipelineError, ValueError, TypeError), match=message):
        run(lambda lib, x: numba_function(x, **BYTES | {"run_fn": rotate} | changes), IMAGES)


def test_a_cuda_kernel_gets_its_grid(gpu):
    from user_kernels import rotate_on_gpu

    def graph(lib, x):
        grid = {"blocks": [2, 1, 1], "threads_per_block": [1, 3, 1]}
        x = fn.flip(x.gpu())
        return numba_function(x, run_fn=rotate_on_gpu, setup_fn=swap_shape, **BYTES, **grid)

    for found, image in zip(run(graph, IMAGES), IMAGES, strict=True):
        np.testing.assert_array_equal(found, np.rot90(image[:, ::-1]))


@pytest.mark.parametrize("images", [IMAGES, IMAGES[:1] * 3], ids=["ragged", "uniform"])
def test_a_cuda_kernel_gets_a_whole_batch(gpu, images):
    from user_kernels import split_on_gpu

    def graph(lib, x):
        grid = {"blocks": [len(images), 1, 1], "threads_per_block": [2, 1, 1]}
        return numba_function(x.gpu(), run_fn=split_on_gpu, setup_fn=plane_shapes, **PLANES, **grid)

    assert_planes(build(graph, images).run(), images)
