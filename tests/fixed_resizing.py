"""Runs `FixedResample` in a pipeline, with filters and styles that no operator's argument names."""

import numpy as np
import pytest
from support import build, samples

from stoker import fn
from stoker._compute.fixed_resample.plan import FixedResample
from stoker._operators.geometry import sizing

# Pairs of (H, W), before and after.
EXTREMES = [
    ((1, 1), (1, 1)),
    ((1, 1), (70, 33)),
    ((40, 30), (1, 1)),
    ((1, 90), (1, 41)),
    ((90, 1), (41, 3)),
    ((2, 5000), (3, 3)),
    ((5000, 2), (3, 3)),
    ((3, 3), (2000, 2)),
    ((3, 3), (2, 2000)),
    ((70, 45), (70, 45)),
    ((70, 45), (70, 64)),
    ((70, 45), (128, 45)),
    ((150, 64), (50, 32)),
    ((501, 7), (500, 6)),
]


def cases(seed, count, most=150):
    """Returns noisy images of one to four channels, and a size for each."""
    rng = np.random.default_rng(seed)
    pairs = [*EXTREMES, *rng.integers(1, most, (count, 2, 2)).tolist()]
    shapes = [(*before, rng.integers(1, 5)) for before, _ in pairs]
    # Clipping makes many values black or white, where filters overshoot.
    images = [rng.integers(-99, 355, shape).clip(0, 255).astype(np.uint8) for shape in shapes]
    return images, np.array([after for _, after in pairs])


def resized(inputs, sizes, filters, like, antialias=True, before=None, after=None, **options):
    """Returns the resized samples. `before` and `after` add operators around the resize."""

    def planned(library, images, *_):
        count = len(images)  # of several batches, when they are planned as one
        own = np.resize(sizes, (count, 2)), np.resize(filters, count)
        return FixedResample(images, *own, like, antialias)

    def graph(lib, images):
        images = fn.resize(before(images) if before else images, size=1, like="pillow")
        return after(images) if after else images

    layout = "HWC" if inputs[0].ndim == 3 else None
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sizing, "resized_like", planned)
        with build(graph, inputs, layout=layout, prefetch_queue_depth=1, **options) as pipeline:
            return samples(pipeline.run()[0])
