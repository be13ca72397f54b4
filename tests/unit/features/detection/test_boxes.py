"""Boxes, points and masks against NumPy and SciPy."""

import numpy as np
import pytest
from scipy import ndimage
from support import build, exact, floating, picture, run, samples

from stoker import fn, types
from stoker._core.scalars import saturate


def random_boxes(count, seed=0):
    corners = np.random.default_rng([count, seed]).random((count, 2, 2), np.float32)
    return np.sort(corners, axis=1).reshape(count, 4)


BOXES = [random_boxes(count) for count in (3, 0, 1, 40)]
LABELS = [np.arange(1, 1 + len(boxes)) for boxes in BOXES]


def outputs(graph, *batches, **options):
    return list(map(samples, build(lambda _, *x: graph(*x), *batches, **options).run()))


def area(boxes):
    return (boxes[..., 2:] - boxes[..., :2]).clip(0).prod(axis=-1)


def iou(boxes, others):
    one, other = boxes[:, None], others[None]
    shared = area(
        np.concatenate([np.maximum(one, other)[..., :2], np.minimum(one, other)[..., 2:]], -1)
    )
    return shared / (area(one) + area(other) - shared)


@pytest.mark.parametrize("count", [3, 8, 301])
@pytest.mark.parametrize("offset", [False, True])
def test_box_encoder(put, count, offset):
    anchors = np.repeat(random_boxes(count, seed=1), 2, axis=0)[:count]

    def centred(boxes):
        return np.hstack([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]])

    def graph(boxes, labels):
        return fn.box_encoder(put(boxes), put(labels), anchors=anchors, offset=offset, stds=[2] * 4)

    for encoded, labels, boxes in zip(*outputs(graph, BOXES, LABELS), BOXES, strict=True):
        overlaps = np.vstack([np.full(count, 0.5), iou(boxes, anchors)])
        expected = overlaps.argmax(axis=0)
        for label, row in enumerate(overlaps[1:], 1):
            expected[count - 1 - row[::-1].argmax()] = label
        exact(labels, expected)
        own = wanted = centred(anchors)
        wanted = np.where(expected[:, None], centred(np.vstack([anchors[0], boxes]))[expected], own)
        if offset:
            wanted = (
                np.hstack([(wanted - own)[:, :2] / own[:, 2:], np.log(wanted / own)[:, 2:]]) / 2
            )
        floating(encoded, wanted)


def test_wild_boxes_match_without_harm(put):
    wild = np.float32([[np.nan] * 4, [-np.inf, 0, np.inf, 1], [1, 1, 0, 0], [0, 0, 3e38, 3e38]])
    anchors = np.vstack([random_boxes(20), np.zeros(4)])

    def graph(boxes, labels):
        return fn.box_encoder(put(boxes), put(labels), anchors=anchors, offset=True)

    _, (labels,) = outputs(graph, [np.vstack([anchors[5], wild])], [np.arange(1, 6)])
    assert labels[5] == 1 and labels[-1] == 5


@pytest.mark.parametrize(("taken", "given"), [(1, 1), (2, 3), (3, 3), (3, 1), (5, 4)])
@pytest.mark.parametrize("dtype", ["uint8", "int32", "float32"])
def test_coord_transform(put, taken, given, dtype):
    data = [picture(*size, taken).astype(dtype) for size in ((9, 70), (1, 1), (0, 4))]
    matrix = np.random.default_rng(0).integers(-8, 9, (given, taken + 1)) / 4

    def graph(x):
        return [fn.coord_transform(put(x), MT=matrix, dtype=t) for t in (None, types.UINT8)]

    for reals, levels, points in zip(*outputs(graph, data), data, strict=True):
        exact(reals, points @ matrix[:, :-1].T + matrix[:, -1])
        exact(levels, saturate(reals, levels.dtype))


def test_a_missing_coordinate_does_not_spoil_the_others(put):
    flipped = run(lambda _, x: fn.coord_flip(put(x)), [np.float32([[0.25, np.nan], [np.inf, 3]])])
    exact(flipped[0], [[0.75, np.nan], [-np.inf, 3]])


def test_random_bbox_crop_keeps_its_promises():
    def graph(boxes, labels):
        return fn.random_bbox_crop(
            boxes,
            labels,
            thresholds=[0.3],
            all_boxes_above_threshold=False,
            scaling=[0.2, 0.9],
            aspect_ratio=[0.5, 2],
            allow_no_crop=False,
            output_bbox_indices=True,
        )

    boxes = [random_boxes(count) for count in range(5, 60)]
    results = outputs(graph, boxes, [np.arange(len(sample))[:, None] * 2.5 for sample in boxes])
    for start, extent, kept, labels, indices, given in zip(*results, boxes, strict=True):
        assert (start >= 0).all() and (start + extent <= 1).all()
        assert iou(given, np.hstack([start, start + extent])[None]).max() >= 0.3
        moved = (given - np.tile(start, 2)) / np.tile(extent, 2)
        exact(indices, np.flatnonzero((abs(moved[:, :2] + moved[:, 2:] - 1) <= 1).all(axis=1)))
        floating(kept, moved[indices].clip(0, 1))
        exact(labels[:, 0], indices * 2.5)


def test_one_ratio_of_a_volume_can_be_fixed():
    def graph(boxes):
        ratios = [0.5, 2, 0.5, 2, 1.5, 1.5]
        return fn.random_bbox_crop(
            boxes, scaling=[0.3, 1], aspect_ratio=ratios, allow_no_crop=False
        )

    x, y, z = np.transpose(outputs(graph, [np.zeros((0, 6))] * 100)[1])
    floating(y / z, np.full(100, 1.5))
    assert 0.5 <= (x / y).min() < 0.6 and 1.8 < (x / z).max() <= 2


@pytest.mark.parametrize("ratios", [[1, 1], [50, 60]])
@pytest.mark.needs_gil("warnings are caught only in their own context")
def test_an_impossible_crop_ends_with_a_warning(ratios):
    def graph(boxes):
        return fn.random_bbox_crop(
            boxes,
            thresholds=[1],
            scaling=[0.5, 1],
            aspect_ratio=ratios,
            allow_no_crop=False,
            num_attempts=10**15,
        )

    with pytest.warns(RuntimeWarning, match="no window met"):
        _, (extent,), _ = outputs(graph, BOXES[:1], exec_async=False, exec_pipelined=False)
    assert (extent >= 0.5).all()


@pytest.mark.parametrize(
    "dtype", ["bool", "uint8", "int8", "uint16", "int64", "float16", "float32"]
)
def test_rare_foreground_pixels_are_found_evenly(dtype):
    mask, places = (
        np.zeros((30, 40, 50), dtype),
        [(0, 0, 0), (3, 16, 45), (3, 16, 46), (29, 39, 49)],
    )
    mask[tuple(np.transpose(places))] = 1
    picked = run(lambda _, x: fn.segmentation.random_mask_pixel(x, foreground=1), [mask] * 200)
    found, counts = np.unique(picked, axis=0, return_counts=True)
    exact(found, places)
    assert counts.min() > 30


@pytest.mark.parametrize("shape", [(70,), (9, 40), (5, 6, 21), (6, 19, 1), (2, 3, 1, 4, 5), (1, 1)])
@pytest.mark.parametrize("dtype", ["uint8", "int64"])
def test_objects_are_scipys(shape, dtype):
    noise = ndimage.uniform_filter(np.random.default_rng(0).normal(size=shape), 3)
    mask = ((noise > 0.05) * 2 + (noise < -0.1) * 7).astype(dtype)
    expected = {
        (*(axis.start for axis in box), *(axis.stop for axis in box), label)
        for label in (2, 7)
        for box in ndimage.find_objects(ndimage.label(mask == label)[0])
    }

    def graph(x):
        return fn.segmentation.random_object_bbox(x, format="box", output_class=True)

    boxes, labels = outputs(graph, [mask] * 500)
    assert {(*box, int(label)) for box, label in zip(boxes, labels, strict=True)} == expected


def test_each_sample_may_list_its_own_classes():
    def graph(mask, classes, weights):
        return fn.segmentation.random_object_bbox(
            mask, classes=classes, class_weights=weights, output_class=True
        )

    classes = [np.int32(listed) for listed in ([3], [1, 2], [], [0, 9])]
    weights = [np.float32(listed) for listed in ([1], [0, 5], [], [0, 1])]
    exact(outputs(graph, [np.arange(5)] * 4, classes, weights)[2], [3, 2, 0, -1])


def test_a_masks_polygons_need_not_be_neighbours():
    polygons, vertices = outputs(
        fn.segmentation.select_masks,
        [np.int64([5])],
        [np.int64([[5, 0, 2], [1, 2, 3], [5, 3, 6]])],
        [np.arange(6)[:, None]],
    )
    exact(polygons[0], [[5, 0, 2], [5, 2, 5]])
    exact(vertices[0][:, 0], [0, 1, 3, 4, 5])


def region(*inputs, **changes):
    return fn.roi_random_crop(
        *inputs, **{"crop_shape": [2], "roi_start": [1], "roi_end": [3]} | changes
    )


def objects(x, **arguments):
    return fn.segmentation.random_object_bbox(fn.cast(x, dtype=types.UINT8), **arguments)


def select(ids, polygons):
    return fn.segmentation.select_masks(np.int32(ids), np.int32(polygons), BOXES[0])


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (lambda x: fn.bb_flip(x[:, :3]), r"4 coordinates, but the boxes' shape is \[3, 3\]"),
        (lambda x: fn.bbox_paste(x, ratio=0.5), "at least 1, got 0.5"),
        (lambda x: fn.bbox_paste(x, ratio=2, paste_y=2), "`paste_y` must be from 0 to 1"),
        (lambda x: fn.bbox_rotate(x, angle=1, input_shape=[0, 5]), "must be positive"),
        (lambda x: fn.bbox_rotate(x, angle=1, input_shape=[5]), "too few"),
        (lambda x: fn.bbox_rotate(x / 0, angle=1, input_shape=[5, 5]), "must be finite"),
        (lambda x: fn.box_encoder(x, LABELS[0], anchors=[0] * 4), "sample 1.*0 boxes, but 3"),
        (lambda x: fn.box_encoder(x, x[:, 0], anchors=[0] * 4), "must be integers"),
        (lambda x: fn.box_encoder(x, x, anchors=[0] * 5), "4 values for each anchor"),
        (lambda x: fn.box_encoder(x, x, anchors=[0] * 4, stds=[0] * 4), "must not be zero"),
        (lambda x: fn.coord_flip(x), "1 to 3 coordinates, got 4"),
        (lambda x: fn.coord_flip(x, layout="xx"), "at most once"),
        (lambda x: fn.coord_transform(x, M=[1, 2, 3]), "4 columns"),
        (lambda x: fn.coord_transform(x, T=[1, 2, 3]), "1 or 4 values"),
        (lambda x: fn.random_bbox_crop(x * 9), "must lie from 0 to 1"),
        (lambda x: fn.random_bbox_crop(x, LABELS[0]), "sample 1.*0 boxes, but `labels` has 3"),
        (lambda x: fn.random_bbox_crop(x, bbox_layout="xyXH"), "`bbox_layout` must"),
        (lambda x: fn.random_bbox_crop(x, bbox_layout="xyzXYZ"), r"shape \(boxes, 6\)"),
        (lambda x: fn.random_bbox_crop(x, crop_shape=[2, 2]), "go together"),
        (lambda x: fn.random_bbox_crop(x, input_shape=[2, 2, 3]), "has 3 values"),
        (lambda x: fn.random_bbox_crop(x, aspect_ratio=[2, 1]), "rising pairs"),
        (lambda x: fn.random_bbox_crop(x, thresholds=[np.nan]), "from 0 to 1"),
        (lambda x: fn.random_crop_generator(x.shape()), "sample 1.*must be positive"),
        (lambda _: region(roi_end=[0]), "ends before it starts"),
        (lambda _: region(in_shape=[2]), "region from .* does not fit"),
        (lambda _: region(in_shape=[4], crop_shape=[5]), r"window of \[5\] does not fit"),
        (lambda _: region(np.int32(7)), "1 axes, but `input` has 0"),
        (lambda x: fn.segmentation.random_mask_pixel(x), "sample 1.*no pixel"),
        (lambda x: fn.segmentation.random_object_bbox(x), "must be integers"),
        (lambda x: objects(x, classes=[0], background=0), "also the `background`"),
        (lambda x: objects(x, class_weights=[-1]), "not negative"),
        (lambda x: objects(x, classes=[1], class_weights=[1, 2]), "1 `classes`, but 2"),
        (lambda x: objects(x, threshold=[1, 2, 3]), "3 values, for 2 axes"),
        (lambda x: objects(x, ignore_class=True, output_class=True), "cannot be given with"),
        (lambda _: select([1, 1], [[1, 0, 3]]), "has 1 more than once"),
        (lambda _: select([2], [[1, 0, 3]]), "mask 2 has no polygon"),
        (lambda _: select([1], [[1, 0, 4]]), "not within the 3 vertices"),
    ],
)
def test_mistakes_are_named(graph, message):
    with pytest.raises((TypeError, ValueError, RuntimeError), match=message):
        outputs(graph, BOXES)
