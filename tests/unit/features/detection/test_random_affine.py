"""The joint transform: what is marked on an image must end up where its pixels do."""

import numpy as np
import pytest
from support import build, exact, floating, picture, run, run_examples, samples

import stoker.dynamic as ndd
from stoker import fn, types

SIZES = [(60, 90), (80, 50), (64, 64), (45, 100)] * 8
BOXES = np.float32([[2, 3, 14, 12], [20, 15, 36, 27], [38, 30, 48, 43]])
CLASSES = np.int64([7, 2**40 + 1, -3])
WILD = {"rotation": 180, "shear": 15, "scale": [0.8, 2], "translation": 0.3}
FLIPS = {"horizontal_flip": 0.5, "vertical_flip": 0.5}
POINTS = np.float32(
    [
        [[left + 2, top + 3, 2], [right - 2, top + 3, 1], [9, 9, 0]]
        for left, top, right, bottom in BOXES
    ]
)


def outputs(graph, *batches, **options):
    return list(map(samples, build(lambda _, *x: graph(*x), *batches, **options).run()))


def coordinates(size):
    """An image whose pixels say where they are."""
    return np.stack(np.mgrid[: size[0], : size[1]][::-1], axis=-1).astype(np.float32) + 0.5


def mask(size):
    pixels = np.full(size, 5)
    for (left, top, right, bottom), label in zip(BOXES.astype(int), CLASSES, strict=True):
        pixels[top:bottom, left:right] = label
    return pixels


@pytest.mark.parametrize("fit", ["contain", "cover", "stretch", "none"])
@pytest.mark.parametrize("normalized", [False, True])
def test_everything_moves_together(put, fit, normalized):
    def graph(images, masks, boxes, labels, points):
        return fn.random_affine(
            put(images),
            put(masks),
            boxes=boxes,
            labels=labels,
            keypoints=points,
            size=[96, 120],
            fit=fit,
            normalized=normalized,
            fill_value=[-1000, -2000],
            mask_fill_value=255,
            remove_threshold=0.3,
            flip_pairs=[[0, 1]],
            output_matrix=True,
            **WILD | FLIPS,
        )

    units = [np.float32(size[::-1] if normalized else (1, 1)) for size in SIZES]
    results = outputs(
        graph,
        list(map(coordinates, SIZES)),
        list(map(mask, SIZES)),
        [BOXES / np.tile(unit, 2) for unit in units],
        [CLASSES] * len(SIZES),
        [POINTS / np.float32([*unit, 1]) for unit in units],
    )
    unit, seen = np.array((120, 96) if normalized else (1, 1)), set()
    for image, classes, boxes, labels, points, matrix, old_unit in zip(
        *results, units, strict=True
    ):
        assert set(np.unique(classes)) <= {5, 255, *CLASSES}
        assert (image[classes == 255] < 0).all()
        linear = matrix[:, :2] * unit[:, None] / old_unit
        is_mirrored = np.linalg.det(linear) < 0
        for label, original in zip(CLASSES, BOXES, strict=True):
            corners = original[[[0, 1], [0, 3], [2, 1], [2, 3]]] @ linear.T + matrix[:, 2] * unit
            around = np.array([corners.min(axis=0), corners.max(axis=0)])
            inside = around.clip(0, (120, 96))
            share = np.diff(inside, axis=0).prod() / np.diff(around, axis=0).prod()
            assert (label in labels) == (share >= 0.3)
            seen.add((is_mirrored, label in labels))
            if label not in labels:
                continue
            row = labels.tolist().index(label)
            floating(boxes[row].reshape(2, 2) * unit, inside)
            pixels = np.argwhere(classes == label)[:, ::-1] + 0.5
            assert ((pixels > inside[0] - 0.01) & (pixels < inside[1] + 0.01)).all()
            given = POINTS[CLASSES.tolist().index(label)][[1, 0, 2] if is_mirrored else [0, 1, 2]]
            for point, source in zip(points[row], given, strict=True):
                moved = linear @ source[:2] + matrix[:, 2] * unit
                if source[2] and (moved >= 0).all() and (moved <= (120, 96)).all():
                    x, y = (point[:2] * unit).astype(int)
                    assert point[2] == source[2] and np.abs(image[y, x] - source[:2]).max() < 1.5
                else:
                    exact(point, 0)
    assert len(seen) == 4


def test_each_amount_has_its_range_and_direction():
    def matrices(**arguments):
        graph = lambda x: fn.random_affine(x, output_matrix=True, normalized=False, **arguments)  # noqa: E731
        return np.array(outputs(graph, [picture(10, 20)] * 400)[1])

    def assert_spans(values, low, high):
        np.testing.assert_allclose(
            np.quantile(values, [0, 0.5, 1]), np.linspace(low, high, 3), atol=(high - low) * 0.07
        )

    assert_spans(np.degrees(np.arcsin(matrices(rotation=[10, 50])[:, 0, 1])), 10, 50)
    assert_spans(matrices(scale=[0.5, 2])[:, 1, 1], 0.5, 2)
    assert_spans(np.degrees(np.arctan(matrices(shear=20)[:, 1, 0])), -20, 20)
    assert_spans(matrices(translation=0.2)[:, 0, 2], -4, 4)
    assert abs((matrices(horizontal_flip=0.25)[:, 0, 0] < 0).mean() - 0.25) < 0.07
    for fit, scales in {
        "contain": [2, 2],
        "cover": [4, 4],
        "stretch": [2, 4],
        "none": [1, 1],
    }.items():
        floating(matrices(size=[40, 40], fit=fit)[0].diagonal(), np.float32(scales))


@pytest.mark.parametrize("kind", [types.INTERP_NN, types.INTERP_LINEAR, types.INTERP_CUBIC])
def test_a_flip_alone_is_exact(kind):
    def graph(frames, boxes, points):
        return fn.random_affine(
            frames,
            boxes=boxes,
            keypoints=points,
            horizontal_flip=1,
            flip_pairs=[(0, 2)],
            bbox_layout="xyWH",
            normalized=False,
            interp_type=kind,
        )

    film = np.stack([picture(9, 20, seed=n) for n in range(2)])
    boxes, points = np.float32([[1, 2, 3, 4]]), np.float32([[0, 1], [2, 3], [25, 5]])
    frames, boxes, points = outputs(graph, [film] * 2, [boxes[:0], boxes], [points[:0], points])
    exact(frames[1], film[:, :, ::-1])
    assert [sample.tolist() for sample in boxes] == [[], [[16, 2, 3, 4]]]
    assert [sample.tolist() for sample in points] == [[], [[-5, 5], [18, 3], [20, 1]]]


def test_plain_arrays_serve_as_annotations():
    arguments = {"boxes": BOXES, "labels": [4, 5, 6], "keypoints": POINTS, "normalized": False}
    image = picture(20, 30)
    in_graph = outputs(lambda x: fn.random_affine(x, **arguments), [image] * 2)
    for results in ([output[1] for output in in_graph], ndd.random_affine(image, **arguments)):
        _, boxes, labels, points = map(np.asarray, results)
        exact(boxes, [[2, 3, 14, 12], [20, 15, 30, 20]])
        exact(labels, [4, 5])
        exact(points[1], [[22, 18, 2], [0, 0, 0], [0, 0, 0]])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (lambda x, b: {"masks": x}, "`mask_fill_value` is required"),
        (lambda x, b: {"masks": x, "mask_fill_value": -1}, "uint8 cannot hold"),
        (lambda x, b: {"masks": x[1:], "mask_fill_value": 0}, r"mask's size is \[8, 20\]"),
        (lambda x, b: {"boxes": b}, "normalized=False"),
        (lambda x, b: {"keypoints": b[:, :2]}, "normalized=False"),
        (lambda x, b: {"boxes": b[:, ::-1] / 99}, "ends before it starts"),
        (lambda x, b: {"boxes": b / 99, "labels": b[1:]}, "3 boxes, but `labels` has 2"),
        (lambda x, b: {"labels": b}, "go together"),
        (lambda x, b: {"keypoints": b}, "`keypoints` must have shape"),
        (lambda x, b: {"keypoints": b, "vertical_flip": 0.1}, "`flip_pairs` is required"),
        (lambda x, b: {"keypoints": b[:, :2] / 99, "flip_pairs": [0, 3]}, "names point 3"),
        (lambda x, b: {"flip_pairs": [[0, 1], [1, 2]]}, "no point twice"),
        (lambda x, b: {"scale": [0, 1]}, "must be positive"),
        (lambda x, b: {"shear": 90}, "less than 90"),
    ],
)
def test_mistakes_are_named(arguments, message):
    def graph(images, boxes):
        given = arguments(images, boxes)
        return fn.random_affine(images, given.pop("masks", None), **given)

    with pytest.raises((TypeError, ValueError, RuntimeError), match=message):
        outputs(graph, [picture(9, 20)], [BOXES])


def test_the_examples_in_the_docs():
    names = run_examples("detection")
    images, sizes = [picture(*size) for size in SIZES[:4]], SIZES[:4]
    masks = [(mask(size) % 9).astype(np.uint8) for size in sizes]
    boxes, labels = [BOXES / 50] * 4, [np.int32([1, 2, 3])] * 4
    anchors = np.random.default_rng(0).uniform(0, 0.5, (99, 4)) + np.array([0, 0, 0.5, 0.5])

    crops, targets, classes = outputs(lambda *x: names["ssd"](*x, anchors), images, boxes, labels)
    assert (crops[0].shape, targets[0].shape) == ((300, 300, 3), (99, 4))
    assert all(sample.any() for sample in classes)

    people = [np.tile(POINTS[:, :1], (1, 17, 1)) / np.float32([50, 50, 1])] * 4
    results = outputs(names["augmented"], images, masks, boxes, labels, people)
    for image, classes, kept, kept_labels, points in zip(*results, strict=True):
        assert image.shape[:2] == classes.shape == (512, 512)
        assert len(kept) == len(kept_labels) == len(points)

    volumes = [np.zeros((70, 80, 90), np.uint8)] * 2
    volumes[0][60:65, 3:9, 40:50] = 2
    patches, _ = outputs(names["patches"], volumes, volumes, layout="DHW", seed=3)
    assert patches[0].shape == (64, 64, 64) and max(patch.sum() for patch in patches) == 600


@pytest.mark.parametrize("interp_type", [types.INTERP_LINEAR, types.INTERP_CUBIC])
def test_a_shrinking_image_is_smoothed_as_by_resize(interp_type):
    stripes = np.tile(np.uint8([0, 255])[:, None], (200, 150, 3))

    def graph(_, images):
        options = {"size": [22, 33], "interp_type": interp_type}
        return (
            fn.resize(images, **options),
            fn.random_affine(images, **options),
            fn.random_affine(images, rotation=[30, 30], **options),
            fn.random_affine(images, antialias=False, **options),
        )

    (resized,), (fitted,), (turned,), (aliased,) = map(samples, build(graph, [stripes]).run())
    exact(fitted, resized)
    assert np.ptp(turned[7:15, 11:22]) < 8 < 100 < np.ptp(aliased)


def test_smoothing_leaves_the_other_samples_of_a_batch_alone():
    def graph(_, images):
        return fn.random_affine(images, size=[40, 40], rotation=30)

    small = picture(20, 30)
    exact(*(run(graph, [small, other])[0] for other in (small, picture(90, 120))))
