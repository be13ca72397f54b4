"""MixUp, CutMix and mosaic: the labels must tell the truth about the pixels."""

import numpy as np
import pytest
from scipy import stats
from support import build, exact, samples

from stoker import PipelineError, types

COUNT = 8
FLAT = [np.full((20, 30, 3), 30 * n, np.uint8) for n in range(COUNT)]
LABELS = [np.int32([n]) for n in range(COUNT)]


def mixed(name, put=lambda x: x, labels=LABELS, batches=1, **arguments):
    def graph(lib, x, y):
        return getattr(lib.fn, name)(put(x), y, **{"num_classes": COUNT} | arguments)

    pipeline = build(graph, FLAT, labels)
    outputs = [[np.stack(samples(part)) for part in pipeline.run()] for _ in range(batches)]
    return [np.concatenate(parts) for parts in zip(*outputs, strict=True)]


@pytest.mark.parametrize("name", ["mixup", "cutmix"])
def test_the_labels_weigh_the_images_as_the_pixels_do(name, put):
    images, labels = mixed(name, put, batches=3)
    assert (images.dtype, labels.dtype) == (np.uint8, np.float32)
    np.testing.assert_allclose(labels.sum(axis=1), 1, atol=1e-6)
    np.testing.assert_allclose(
        images.mean(axis=(1, 2, 3)), labels @ np.arange(0, 240, 30), atol=0.51
    )
    assert ((labels > 0).sum(axis=1) == 2).mean() > 0.9


def test_shares_follow_the_beta_distribution_where_samples_are_mixed():
    labels = mixed("mixup", batches=150, alpha=2.0, probability=0.7)[1].reshape(-1, COUNT, COUNT)
    own = labels.diagonal(axis1=1, axis2=2).ravel()
    assert abs((own == 1).mean() - 0.3) < 0.05
    assert stats.kstest(own[own < 1], stats.beta(2, 2).cdf).pvalue > 0.001


@pytest.mark.parametrize("name", ["mixup", "cutmix"])
def test_vectors_are_smoothed(name):
    vectors = list(np.eye(COUNT, dtype=np.float32))
    images, labels = mixed(name, labels=vectors, alpha=0.2, probability=0.0, label_smoothing=0.2)
    exact(images, FLAT)
    np.testing.assert_allclose(labels, 0.8 * np.eye(COUNT) + 0.2 / COUNT, rtol=1e-6)


def test_a_label_that_is_no_class_is_refused():
    with pytest.raises(PipelineError, match="sample 5: the label 5 is not among 5 classes"):
        mixed("mixup", num_classes=5)


@pytest.mark.parametrize(
    "arguments",
    [
        {"min_visibility": 0.0, "center_range": [0.1, 0.9], "interp_type": types.INTERP_NN},
        {"min_filter": types.INTERP_NN, "mag_filter": types.INTERP_NN, "dtype": types.FLOAT},
        {"antialias": False},
    ],
)
def test_a_mosaics_boxes_frame_their_objects(put, arguments):
    rng, images, boxes = np.random.default_rng(0), [], []
    for number in range(COUNT):
        size = rng.integers(60, 120, 2)
        (top, left), (bottom, right) = rng.integers(0, 30, 2), rng.integers(40, 60, 2)
        images.append(np.zeros((*size, 3), np.uint8))
        images[-1][top:bottom, left:right] = 30 * (number + 1)
        boxes.append(np.float32([[left, top, right, bottom]] / np.tile(size[::-1], 2)))

    def graph(lib, x, boxes, labels):
        return lib.fn.mosaic(put(x), boxes, labels, size=[160, 200], **arguments)

    outputs = map(samples, build(graph, images, boxes, LABELS).run())
    seen = 0
    for image, found, labels in zip(*outputs, strict=True):
        assert image.shape == (160, 200, 3) and len(set(labels)) == len(labels) == len(found)
        for box, label in zip(found * [200, 160, 200, 160], labels, strict=True):
            if min(box[2:] - box[:2]) > 5:
                inner = np.rint(box + np.array([2, 2, -2, -2])).astype(int)
                assert (image[inner[1] : inner[3], inner[0] : inner[2]] == 30 * (label + 1)).all()
                seen += 1
            if "antialias" not in arguments and min(box[2:] - box[:2]) > 1:
                y, x = np.nonzero(image[..., 0] == 30 * (label + 1))
                np.testing.assert_allclose(
                    box, [x.min(), y.min(), x.max() + 1, y.max() + 1], atol=0.51
                )
    assert seen > COUNT


def test_a_mosaic_refuses_boxes_in_pixels():
    images, boxes = [np.zeros((60, 60, 3), np.uint8)] * COUNT, [np.float32([[0, 0, 1, 1]])] * COUNT
    boxes[2] = np.float32([[10, 10, 40, 50]])
    pipeline = build(lambda lib, *data: lib.fn.mosaic(*data, size=32), images, boxes, LABELS)
    with pytest.raises(RuntimeError, match=r"sample 2.*far from 0 to 1"):
        pipeline.run()
