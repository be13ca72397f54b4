"""Boxes, points and masks against DALI: by value, or for what is random by distribution."""

from collections import Counter

import numpy as np
import pytest
from scipy import stats
from support import build, compare, floating, picture, pointwise, samples

import stoker


def random_boxes(count, ndim=2, seed=0):
    corners = np.random.default_rng([count, seed]).random((count, 2, ndim), np.float32)
    return np.sort(corners, axis=1).reshape(count, 2 * ndim)


BOXES = [random_boxes(count) for count in (3, 0, 1, 40)]
LABELS = [np.arange(1, 1 + len(boxes), dtype=np.int32) for boxes in BOXES]
FLAGS = list(np.int32([1, 0, 0, 1]))
SHARES = list(np.float32([0.1, 0.5, 1, 0]))
TWO = np.float32([[0.1, 0.2, 0.4, 0.6], [0.35, 0.3, 0.9, 0.7]])
DRAWS = 1500


@pytest.mark.parametrize("ltrb", [False, True])
def test_flipping_and_pasting(dali, ltrb):
    def graph(lib, boxes, flag, share):
        fn = lib.fn
        return (
            fn.bb_flip(boxes, ltrb=ltrb),
            fn.bb_flip(boxes, ltrb=ltrb, horizontal=flag, vertical=1),
            fn.bb_flip(boxes, ltrb=ltrb, horizontal=0, vertical=flag),
            fn.bbox_paste(boxes, ltrb=ltrb, ratio=2.5),
            fn.bbox_paste(boxes, ltrb=ltrb, ratio=share + 1, paste_x=share, paste_y=0.2),
            fn.coord_flip(boxes[:, :1]),
            fn.coord_flip(boxes[:, :2], layout="yx", flip_x=flag, flip_y=1, center_y=share),
            fn.coord_flip(boxes[:, :3], flip_z=flag, center_x=7, center_z=-share),
        )

    compare(dali, graph, BOXES, FLAGS, SHARES, tolerance=floating)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint16", "int32", "float32"])
def test_coord_transform(dali, dtype):
    data = [picture(*size).astype(dtype) for size in ((9, 70), (1, 1), (0, 4), (3, 5))]
    matrices = list(np.random.default_rng(0).normal(size=(4, 2, 4)).astype(np.float32))

    def graph(lib, x, matrix, share):
        move = lib.fn.coord_transform
        own = getattr(lib.types, dtype.upper().replace("FLOAT32", "FLOAT"))
        return (
            move(x),
            move(x, M=share, T=[1, 2, 3]),
            move(x, M=[0.3, 0.6, 0.1], T=share),
            move(x, M=np.linspace(-1, 2, 15).tolist(), T=1, dtype=own),
            move(x, M=matrix[:, :3], T=matrix[:, 3]),
            move(x, MT=matrix, dtype=own),
            move(x, MT=2),
            move(x[:, :, :2], MT=lib.fn.transforms.rotation(angle=share * 90)),
        )

    compare(dali, graph, data, matrices, SHARES, layout="HWC", tolerance=pointwise)


def test_coord_transform_by_frame(dali):
    points = [np.stack([boxes[:, :2]] * 3) for boxes in BOXES if len(boxes)]

    def graph(lib, x, angles):
        turns = lib.fn.transforms.rotation(angle=lib.fn.per_frame(angles))
        return lib.fn.coord_transform(x, MT=turns)

    compare(dali, graph, points, [np.float32([0, 30, 70])] * 3, layout="F**", tolerance=floating)


@pytest.mark.parametrize("mode", ["expand", "fixed", "halfway"])
@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"keep_size": True, "remove_threshold": 0.6},
        {"size": [50, 300], "remove_threshold": 0},
        {"bbox_layout": "xyWH", "shape_layout": "WH"},
        {"bbox_normalized": False, "keep_size": True},
    ],
    ids=str,
)
def test_bbox_rotate(dali, mode, arguments):
    def graph(lib, boxes, labels, angle):
        boxes = boxes if arguments.get("bbox_normalized", True) else boxes * 100
        shape = [100, 201, 3]
        return lib.fn.bbox_rotate(
            boxes, labels, angle=angle, input_shape=shape, mode=mode, **arguments
        )

    angles = list(np.float32([30, 10, -50, 115, 44, 0, 136, 200]))
    compare(dali, graph, BOXES * 2, LABELS * 2, angles, tolerance=floating)


@pytest.mark.parametrize("count", [5, 1003])
@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"criteria": 0.2, "scale": 300},
        {"offset": True},
        {"offset": True, "scale": 300, "means": [0.1, 0.2, 0.3, 0.4], "stds": [0.1, 0.1, 0.2, 3]},
    ],
    ids=str,
)
def test_box_encoder(dali, count, arguments):
    # Anchors and boxes that repeat make ties.
    anchors = np.vstack([random_boxes(count, seed=1)[:-2], random_boxes(count, seed=1)[:2]])

    def graph(lib, boxes, labels):
        return lib.fn.box_encoder(boxes, labels, anchors=anchors.ravel().tolist(), **arguments)

    boxes = [*BOXES[:2], np.vstack([anchors[:2], TWO, TWO]), BOXES[3]]
    labels = [np.arange(1, 1 + len(sample), dtype=np.int32) for sample in boxes]
    compare(dali, graph, boxes, labels, tolerance=floating)


@pytest.mark.parametrize("reindex", [False, True])
def test_select_masks(dali, reindex):
    # Of a mask with several polygons, DALI keeps only the last.
    polygons = np.int32([[3, 0, 3], [4, 3, 7], [1, 7, 10], [9, 10, 15]])
    ids = [np.int32(chosen) for chosen in ([9, 4], [], [1], [4, 1, 9])]
    vertices = [random_boxes(15 + n)[:, :2].copy() for n in range(4)]

    def graph(lib, *inputs):
        return lib.fn.segmentation.select_masks(*inputs, reindex_masks=reindex)

    compare(dali, graph, ids, [polygons] * 4, vertices)


def draws(dali, graph, *data, **options):
    """Each library's outputs for many copies of one sample, which must agree in form."""
    batches = [[sample] * DRAWS for sample in data]
    ours, theirs = (
        list(map(samples, build(graph, *batches, lib=lib, batch_size=DRAWS, **options).run()))
        for lib in (stoker, dali)
    )
    for mine, other in zip(ours, theirs, strict=True):
        assert (mine[0].dtype, mine[0].ndim) == (other[0].dtype, other[0].ndim)
    return ours, theirs


def assert_alike(ours, theirs):
    """Each column has the same distribution."""
    ours, theirs = (np.reshape(values, (DRAWS, -1)).round(4) for values in (ours, theirs))
    for mine, other in zip(ours.T, theirs.T, strict=True):
        assert stats.ks_2samp(mine, other, method="asymp").pvalue > 1e-4


FREE = {"scaling": [0.3, 1], "aspect_ratio": [0.5, 2]}
CROP = {"allow_no_crop": False}


@pytest.mark.parametrize(
    ("boxes", "arguments"),
    [
        (TWO, FREE | {"thresholds": [0, 0.1, 0.3, 0.5], "num_attempts": 50}),
        (TWO, FREE | {"thresholds": [0.3, 0.6], "all_boxes_above_threshold": False}),
        (TWO, FREE | CROP | {"thresholds": [0.8], "threshold_type": "overlap"}),
        (TWO, FREE | CROP | {"bbox_prune_threshold": 0.7}),
        (TWO, CROP | {"scaling": [0.1, 0.3], "bbox_prune_threshold": 0.0}),
        (TWO, FREE | CROP | {"thresholds": [0.9], "num_attempts": 5, "total_num_attempts": 7}),
        (TWO, FREE | CROP | {"input_shape": [100, 160], "shape_layout": "HW"}),
        (TWO, CROP | {"scaling": [0.3, 0.6], "aspect_ratio": [2, 2], "input_shape": [90, 70]}),
        (TWO, {"crop_shape": [50, 130], "input_shape": [100, 120], "thresholds": [0.1]}),
        (TWO / 2, FREE | {"bbox_layout": "xyWH"}),
        (TWO / 2, FREE | {"ltrb": False}),
        (TWO[:0], FREE | {"thresholds": [0.5]}),
        (TWO[:0], FREE | {"thresholds": [0.5], "all_boxes_above_threshold": False}),
        (random_boxes(3, 3), FREE),
        (random_boxes(3, 3), CROP | FREE | {"aspect_ratio": [2, 2, 4, 4, 2, 2]}),
        (random_boxes(3, 3), CROP | FREE | {"aspect_ratio": [1, 2, 0.5, 0.8, 0.3, 0.6]}),
        (
            random_boxes(3, 3),
            {"crop_shape": [5, 6, 7], "input_shape": [9, 11, 8], "shape_layout": "DHW"},
        ),
    ],
)
def test_random_bbox_crop(dali, boxes, arguments):
    def graph(lib, *inputs):
        return lib.fn.random_bbox_crop(*inputs, output_bbox_indices=True, quiet=True, **arguments)

    def features(start, extent, kept, labels, indices):
        sums = [
            [len(b), *b.sum(axis=0), n.sum(), i.sum()]
            for b, n, i in zip(kept, labels, indices, strict=True)
        ]
        return np.hstack([start, extent, np.prod(extent, axis=1, keepdims=True), sums])

    ours, theirs = draws(dali, graph, boxes, np.arange(5, 5 + len(boxes), dtype=np.int32))
    assert_alike(features(*ours), features(*theirs))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(("count", "attempts"), [(2, 1), (2, 20), (1, 50), (0, 1)])
def test_ssd_random_crop(dali, count, attempts):
    def graph(lib, *inputs):
        return lib.fn.ssd_random_crop(*inputs, num_attempts=attempts)

    def features(*outputs):
        return [
            [*image.shape, *image[0, 0], *boxes.sum(axis=0), labels.sum()]
            for image, boxes, labels in zip(*outputs, strict=True)
        ]

    grid = np.stack(np.mgrid[:50, :80], axis=-1).astype(np.uint8)
    ours, theirs = draws(dali, graph, grid, TWO[:count], LABELS[0][:count], layout="HWC")
    assert_alike(features(*ours), features(*theirs))


def test_random_windows(dali):
    def graph(lib, data):
        fn, region = lib.fn, {"roi_start": [2, 30, 0], "crop_shape": [20, 8, 3]}
        return (
            fn.roi_random_crop(roi_end=[9, 50, 3], **region),
            fn.roi_random_crop(data, roi_shape=[7, 20, 0], **region),
            fn.roi_random_crop(in_shape=[21, 55, 3], roi_end=[9, 33, 1], **region),
            *fn.random_crop_generator(data.shape()),
            *fn.random_crop_generator(
                data.shape()[:2],
                random_area=[0.2, 0.5],
                random_aspect_ratio=[1, 3],
                num_attempts=50,
            ),
        )

    for ours, theirs in zip(*draws(dali, graph, picture(40, 60)), strict=True):
        assert_alike(ours, theirs)


MASK = np.array(
    [
        [0, 1, 0, 2, 2, 2, 0],
        [1, 0, 0, 2, 0, 2, 0],
        [0, 0, 3, 0, 0, 2, 1],
        [1, 1, 3, 0, 2, 0, 1],
        [1, 0, 0, 0, 0, 1, 1],
    ]
)


def assert_same_outcomes(ours, theirs):
    counts = [
        Counter(tuple(np.hstack(outcome)) for outcome in zip(*outputs, strict=True))
        for outputs in (ours, theirs)
    ]
    assert counts[0].keys() == counts[1].keys()
    assert stats.chi2_contingency([[c[key] for key in counts[0]] for c in counts]).pvalue > 1e-4


@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint32", "float32"])
@pytest.mark.parametrize(
    "arguments",
    [{"foreground": 0}, {}, {"threshold": 1.5}, {"threshold": 2}, {"value": 1}, {"value": 300}],
    ids=str,
)
def test_random_mask_pixel(dali, dtype, arguments):
    def graph(lib, mask):
        return lib.fn.segmentation.random_mask_pixel(mask, **{"foreground": 1} | arguments)

    assert_same_outcomes(*draws(dali, graph, MASK.astype(dtype)))


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"foreground_prob": 0.7, "format": "box", "background": 2},
        {"classes": [0, 3], "foreground_prob": 0.8, "format": "start_end"},
        {"classes": [2, 1, 8], "class_weights": [1, 3, 9], "cache_objects": True},
        {"class_weights": [1, 2, 0]},
        {"class_weights": [1, 2, 4], "background": 2},
        {"k_largest": 2},
        {"k_largest": 1, "threshold": [2, 1]},
        {"threshold": 9},
        {"ignore_class": True, "output_class": False},
        {"ignore_class": True, "output_class": False, "k_largest": 3},
    ],
    ids=str,
)
def test_random_object_bbox(dali, arguments):
    def graph(lib, mask):
        return lib.fn.segmentation.random_object_bbox(mask, **{"output_class": True} | arguments)

    for dtype in ("uint8", "int16"):
        assert_same_outcomes(*draws(dali, graph, MASK.astype(dtype)))
