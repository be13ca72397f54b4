"""Operators on tensors, pasting and the further resizers, against DALI."""

import numpy as np
import pytest
from cases.tensors import npy_file
from support import compare, exact, picture, pointwise, resampled

SIZES = [(30, 41), (12, 20), (17, 13)]
TYPES = ["uint8", "int16", "float32"]


def images(dtype="uint8", sizes=SIZES):
    return [picture(*size, seed=i).astype(dtype) for i, size in enumerate(sizes)]


def clips(dtype="uint8"):
    return [np.stack([x, x[::-1], x // 2]) for x in images(dtype)]


def each(*rows, dtype=np.float32):
    return [np.array(row, dtype) for row in rows]


def fed(lib, *rows, dtype=np.float32, layout=None):
    return lib.fn.external_source([each(*rows, dtype=dtype)], cycle=True, layout=layout)


def whole(lib, *rows):
    return fed(lib, *rows, dtype=np.int32)


def call(name, *more, **arguments):
    """Arguments that are functions get the library."""

    def graph(lib, x):
        function = lib.fn
        for part in name.split("."):
            function = getattr(function, part)
        inputs = [value(lib, x) for value in more]
        return function(
            x, *inputs, **{k: v(lib) if callable(v) else v for k, v in arguments.items()}
        )

    return pytest.param(graph, id=f"{name} {' '.join(arguments)}")


def same(lib, x):
    return x


def flipped(lib, x):
    return lib.fn.flip(x)


def as_float(lib):
    return lib.types.FLOAT


MOVES = [
    call("copy"),
    call("cast_like", lambda lib, x: fed(lib, 1, 2, 3)),
    call("transpose"),
    call("transpose", perm=[2, 0, 1], transpose_layout=False),
    call("transpose", perm=[1, 0, 2], output_layout="XYZ"),
    call("cat", flipped, same),
    call("cat", flipped, axis=-1),
    call("cat", flipped, axis_name="W"),
    call("stack", flipped),
    call("stack", flipped, same, axis=3, axis_name="N"),
    call("stack", flipped, axis=-3, axis_name="F"),
    call("reshape", shape=[-1, 1, 3]),
    call("reshape", layout="ABC"),
    call("reshape", rel_shape=[1, -1], layout="HX"),
    call("reshape", src_dims=[2, 0, 1]),
    call("reshape", src_dims=[1, -1, 0], rel_shape=[1, 3, -1]),
    call("reshape", lambda lib, x: whole(lib, [1, 3, -1], [4, 3, -1], [-1, 3, 1])),
    call("reinterpret", dtype=lambda lib: lib.types.UINT8),
    call("reinterpret", dtype=lambda lib: lib.types.INT8, shape=[-1], layout="X"),
    call("reinterpret", rel_shape=[1, 1, -1], src_dims=[1, 0, 2]),
    call("expand_dims", axes=[4, 0], new_axis_names="XF"),
    call("pad"),
    call("pad", axes=[1], fill_value=7.7, shape=[25]),
    call("pad", axis_names="CH", align=[4, 8], shape=[1, -1]),
    call(
        "pad", fill_value=lambda lib: fed(lib, 1, 2, 3), axes=lambda lib: whole(lib, [0], [0], [0])
    ),
    call("erase", anchor=[2, 3], shape=[5, 40]),
    call(
        "erase", anchor=[1.6, -3, 9, 7], shape=[2.6, 9, 2, 2], axis_names="WH", fill_value=[1, 2, 3]
    ),
    call("erase", anchor=[0.5], shape=[0.3], axes=[1], normalized=True, centered_anchor=True),
    call("erase", anchor=[0.2, 0.1], shape=[4, 4], normalized_anchor=True, fill_value=9.9),
    call(
        "erase",
        anchor=lambda lib: fed(lib, [1, 2], [0, 0, 8, 8], []),
        shape=lambda lib: fed(lib, [0.3, 0.4], [0.1, 0.1, 0.2, 0.2], []),
        normalized_shape=True,
        fill_value=lambda lib: fed(lib, [1], [2], [3]),
    ),
    call("slice", start=[2, 1], end=[9, 8]),
    call("slice", rel_start=[0.25], rel_shape=[0.5], axis_names="H", dtype=as_float),
    call("slice", start=[1, 1, 1], rel_end=[1, 0.5, 1], axes=[0, 1, 2]),
    call("slice", lambda lib, x: np.float32([0.1, 0.2]), lambda lib, x: np.float32([0.5, 0.5])),
    call(
        "slice",
        lambda lib, x: np.float32([1, 2]),
        lambda lib, x: np.float32([5, 6]),
        normalized_anchor=False,
        normalized_shape=False,
    ),
    *[
        call(
            "slice",
            start=[-45, 5],
            shape=[99, 50],
            out_of_bounds_policy=policy,
            fill_values=[1, 2.7, 3],
        )
        for policy in ("pad", "trim_to_shape", "edge", "reflect", "reflect_101", "wrap")
    ],
    call("crop", crop=[50, 50], out_of_bounds_policy="reflect"),
    call("crop", crop=[50, 50], out_of_bounds_policy="pad", fill_values=2.7),
    call("permute_batch", indices=[2, 2, 0]),
    call("permute_batch", indices=lambda lib: whole(lib, 1, 0, 2)),
    call("zeros_like"),
    call("zeros_like", dtype=as_float),
    call("ones_like", dtype=as_float),
    call("full_like", lambda lib, x: np.float32([1, 2.7, 3])),
    call("one_hot", num_classes=200, axis=1, axis_name="K", on_value=3.5, off_value=-1),
    call("one_hot", num_classes=130, dtype=lambda lib: lib.types.INT16, on_value=2.7),
    call("multi_paste", in_ids=[1, 2], output_size=[40, 45], dtype=as_float),
    call(
        "multi_paste",
        flipped,
        output_size=[30, 30],
        in_anchors=np.int32([[1, 2], [3, 0]]),
        shapes=np.int32([[9, 9], [5, 12]]),
        out_anchors=np.int32([[4, 4], [6, 10]]),
    ),
    call(
        "multi_paste",
        in_ids=lambda lib: whole(lib, [2], [0], [0]),
        output_size=[50, 60],
        in_anchors_rel=np.float32([[0.25, 0.1]]),
        shapes_rel=np.float32([[0.31, 0.59]]),
        out_anchors_rel=np.float32([[0.39, 0.2]]),
    ),
]


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("graph", MOVES)
def test_moving_data(dali, graph, dtype):
    compare(dali, graph, images(dtype), layout="HWC")


@pytest.mark.parametrize(
    "graph",
    [
        call("element_extract", element_map=[2, 0, 2]),
        call("sequence_rearrange", new_order=[2, 2, 0, 1]),
        call("sequence_rearrange", new_order=lambda lib: whole(lib, [1], [2, 0], [0, 0, 0])),
        call("erase", anchor=[1, 2], shape=[1, 5], axis_names="FW"),
    ],
)
def test_sequences(dali, graph):
    compare(dali, graph, clips(), layout="FHWC")


@pytest.mark.parametrize(
    "graph",
    [
        call("paste", ratio=1.9, fill_value=[1, 2, 3], n_channels=3),
        call("paste", ratio=1, fill_value=9, min_canvas_size=25.7, paste_x=0.3, paste_y=1),
        call("paste", ratio=lambda lib: fed(lib, 1, 2.5, 1.3), fill_value=0),
        lambda lib, x: lib.fn.squeeze(x[:1, :, :1], axis_names="CH"),
        lambda lib, x: lib.fn.squeeze(x[:1], axes=[0]),
        lambda lib, x: lib.fn.zeros(shape=[30, 20], layout="HW", dtype=lib.types.UINT8),
        lambda lib, x: lib.fn.ones(
            shape=x.shape(dtype=lib.types.INT32), dtype=lib.types.FLOAT, layout="ABC"
        ),
        lambda lib, x: lib.fn.ones(),
        lambda lib, x: lib.fn.full(np.int16([1, 2, 3]), shape=[100, 3], layout="AB"),
        lambda lib, x: lib.fn.one_hot(whole(lib, [1], [7], [0]), num_classes=3),
        lambda lib, x: lib.fn.one_hot(whole(lib, [1], [7], [0]), num_classes=3, axis=0),
        lambda lib, x: lib.fn.stack(fed(lib, 1, 2, 3), fed(lib, 4, 5, 6), axis_name="X"),
    ],
)
def test_the_rest(dali, graph):
    compare(dali, graph, images(), layout="HWC")


@pytest.mark.parametrize("dtype", [None, "FLOAT"])
def test_decoding_npy(dali, dtype):
    files = [npy_file(x) for x in images("int16")]
    compare(dali, lambda lib, x: lib.fn.decoders.numpy(x, dtype=dtype and lib.types.FLOAT), files)


AXES = [{}, {"axes": [0, 1]}, {"axes": [-1], "keep_dims": True}, {"axis_names": "HC"}, {"axes": []}]


@pytest.mark.parametrize("dtype", ["uint8", "int32", "float32"])
@pytest.mark.parametrize("axes", AXES, ids=str)
def test_reductions(dali, axes, dtype):
    def exactly(lib, x):
        return [getattr(lib.fn.reductions, name)(x, **axes) for name in ("min", "max", "sum")]

    def nearly(lib, x):
        module, real = lib.fn.reductions, {"dtype": lib.types.FLOAT}
        means = [
            getattr(module, name)(x, **axes, **real)
            for name in ("mean", "mean_square", "rms", "sum")
        ]
        ddof = int(axes != {"axes": []})
        spreads = [f(x, means[0], ddof=ddof, **axes) for f in (module.variance, module.std_dev)]
        return means + spreads

    compare(dali, exactly, images(dtype), layout="HWC", tolerance=exact)
    compare(dali, nearly, images(dtype), layout="HWC", tolerance=pointwise)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(
    "graph",
    [
        call("normalize"),
        call("normalize", axes=[0, 1], ddof=1, epsilon=50.0),
        call("normalize", axis_names="W", scale=40, shift=128, dtype=lambda lib: lib.types.UINT8),
        call("normalize", axes=[0, 1], batch=True, ddof=1),
        call("normalize", mean=100.0, batch=True),
        call("normalize", mean=np.float32([[[90, 100, 110]]])),
        call("normalize", stddev=lambda lib: fed(lib, [[[2]]], [[[3]]], [[[4]]]), epsilon=5.0),
        call("normalize", mean=3, stddev=np.float32([[[1, 2, 4]]])),
    ],
)
def test_normalize(dali, graph, dtype):
    compare(dali, graph, images(dtype), layout="HWC", tolerance=pointwise)


def cubic(lib):
    return lib.types.INTERP_CUBIC


def lanczos(lib):
    return lib.types.INTERP_LANCZOS3


REGION = {"roi_start": [0.1, 0.2], "roi_end": [0.9, 0.7], "roi_relative": True}
FUSED = [
    {"resize_shorter": 24, "crop": [20, 21], "mirror": lambda lib: whole(lib, 1, 2, 3)},
    {"resize_longer": 40, "crop_h": 9, "crop_w": 8, "crop_pos_x": 0.3, "crop_pos_y": 0.9},
    {"size": [14, 15], "crop": [20, 11], "rounding": "truncate", "interp_type": cubic},
    {"resize_x": 30, "resize_y": 9, "mode": "not_smaller", "max_size": 33, "dtype": as_float},
    {"size": 11.3, "subpixel_scale": False, "min_filter": cubic, "mag_filter": lanczos, **REGION},
    {"size": 9, "antialias": True},
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize(
    "graph",
    [
        *[
            call(name, **a)
            for a in FUSED
            for name in ("resize_crop_mirror", "fast_resize_crop_mirror")
        ],
        call("tensor_resize", sizes=[14, 25, 5], interp_type=cubic),
        call("tensor_resize", sizes=[25], axes=[1], dtype=as_float, antialias=False),
        call(
            "tensor_resize", scales=[0.6, 1.7], axis_names="WH", size_rounding="ceil", alignment=0
        ),
        call(
            "tensor_resize",
            scales=[0.6, 1.7],
            axes=[0, 1],
            size_rounding="truncate",
            alignment=[1, 0.3],
        ),
        call("tensor_resize", scales=[0.55], axes=[0, 1], subpixel_scale=False, min_filter=cubic),
        call("tensor_resize", sizes=[20, 20], axes=[0, 1], mag_filter=lanczos, **REGION),
        call("tensor_resize", sizes=[60, 70], axes=[0, 1], mode="stretch", max_size=[50, 80]),
    ],
)
def test_resizing(dali, graph, dtype):
    compare(dali, graph, images(dtype), layout="HWC", tolerance=resampled)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["resize_crop_mirror", "fast_resize_crop_mirror"])
def test_resizing_volumes(dali, name):
    window = {"crop_d": 4, "crop_h": 5, "crop_w": 6, "crop_pos_z": 1.0}
    graph = call(name, resize_z=6, resize_y=9, resize_x=9, mirror=5, **window).values[0]
    compare(dali, graph, clips(), layout="DHWC", tolerance=resampled)
