"""The schemes choose as their papers say, and take users' own augmentations."""

from collections import Counter

import numpy as np
import pytest
from support import assert_same, build, exact, picture, run, samples

import stoker
from stoker import PipelineError, fn, types
from stoker.auto_aug import augmentations, auto_augment, rand_augment, trivial_augment
from stoker.auto_aug.core import Policy, augmentation, select, signed_bin


def noting(number, **settings):
    """Appends its number and its parameter to a vector."""

    def note(data, parameter, offset=0):
        entry = fn.stack(
            np.float32(number + offset), np.float32(0) if parameter is None else parameter
        )
        return fn.cat(data, entry)

    return augmentation(note, **settings)


PLAIN = noting(1)
SCALED = noting(2, mag_range=(0, 20), mag_to_param=lambda magnitude: magnitude / 2)
SIGNED = noting(3, mag_range=np.float32([5, 6, 7]), randomly_negate=True)


def shares(scheme):
    notes = run(lambda lib, x: scheme(x), [np.zeros(0, np.float32)] * 4000)
    return {key: count / 4000 for key, count in Counter(tuple(n.tolist()) for n in notes).items()}


def test_auto_augment_runs_each_step_with_its_probability():
    rows = [[(PLAIN, 0.5, None), (SCALED, 0.8, 1)], [(SIGNED, 1.0, 2)]]
    found = shares(lambda x: auto_augment.apply_auto_augment(Policy("own", 3, rows), x, seed=1))
    expected = {(): 0.05, (1, 0): 0.05, (2, 5): 0.2, (1, 0, 2, 5): 0.2, (3, 7): 0.25, (3, -7): 0.25}
    assert found == pytest.approx(expected, abs=0.025)


def test_rand_augment_draws_each_step_anew():
    found = shares(lambda x: rand_augment.apply_rand_augment([PLAIN, SIGNED], x, 2, 1, 3, seed=1))
    steps = {(1, 0): 0.5, (3, 6): 0.25, (3, -6): 0.25}
    expected = {a + b: steps[a] * steps[b] for a in steps for b in steps}
    assert found == pytest.approx(expected, abs=0.025)


def test_trivial_augment_draws_the_magnitude_too():
    found = shares(lambda x: trivial_augment.apply_trivial_augment([PLAIN, SCALED], x, 3, offset=9))
    expected = {(10, 0): 1 / 2, (11, 0): 1 / 6, (11, 5): 1 / 6, (11, 10): 1 / 6}
    assert found == pytest.approx(expected, abs=0.025)


SCHEMES = [
    *[
        lambda x, name=name: auto_augment.auto_augment(x, name, (20, 30), max_translate_rel=0.3)
        for name in ("reduced_image_net", "reduced_cifar10", "svhn")
    ],
    lambda x: auto_augment.auto_augment_image_net(x, fill_value=None, interp_type=types.INTERP_NN),
    lambda x: rand_augment.rand_augment(x, 2, 9, monotonic_mag=False, excluded=["rotate"]),
    lambda x: trivial_augment.trivial_augment_wide(x, shape=x.shape()[-3:], seed=3),
]


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_video_is_treated_as_its_frames_would_be_and_the_devices_agree(scheme, gpu):
    images = [picture(20, 30 + n % 3, seed=n) for n in range(48)]
    clips = [np.stack([image, image]) for image in images]
    expected = run(lambda lib, x: scheme(x), images, layout="HWC")
    assert sum((a != b).any() for a, b in zip(expected, images, strict=True)) > 30
    on_cpu = build(lambda lib, x: scheme(x), clips, layout="FHWC").run()
    for clip, image in zip(samples(on_cpu[0]), expected, strict=True):
        exact(clip, [image, image])
    assert_same(build(lambda lib, x: scheme(x.gpu()), clips, layout="FHWC").run(), on_cpu)


def test_an_augmentation_may_branch_and_be_used_in_a_branch():
    @augmentation(mag_range=(1, 2))
    def grow(data, amount):
        return data + amount if data > 1 else data - amount

    @stoker.pipeline_def(batch_size=4, enable_conditionals=True)
    def pipeline():
        x = fn.external_source([np.float32([0, 1, 2, 3])])
        if x != 1:
            bins = signed_bin(1, shape=(2,))[0]
            x = select(
                [grow, augmentations.identity], x == 3, x, magnitude_bin=bins, num_magnitude_bins=2
            )
        return x

    exact(samples(pipeline().run()[0]), [-2, 1, 4, 3])


@pytest.mark.parametrize(
    ("graph", "error", "message"),
    [
        (lambda x: auto_augment.auto_augment(x, "imagenet"), ValueError, "mean 'image_net'"),
        (lambda x: auto_augment.auto_augment(x, max_translate_rel=1), ValueError, "with a shape"),
        (lambda x: rand_augment.rand_augment(x, 1, 31), ValueError, "from 0 to 30"),
        (lambda x: rand_augment.rand_augment(x, 1, 1, excluded=["x"]), ValueError, "exclude 'x'"),
        (lambda x: trivial_augment.apply_trivial_augment([PLAIN], x, a=1), TypeError, "`a`"),
        (lambda x: augmentations.translate_x(x, magnitude_bin=1), TypeError, "`shape`"),
        (lambda x: Policy("", 3, [[(SCALED, 1, None)]]), ValueError, "from 0 to 2, got None"),
        (lambda x: SIGNED(x, magnitude_bin=types.Constant([3])), PipelineError, "0 to 2, got 3"),
        (lambda x: select([fn.copy], 1, x), PipelineError, "sample 0: the index"),
        (lambda x: select([fn.copy, fn.stack], x > 0, x), PipelineError, "one type, rank"),
    ],
)
def test_mistakes_are_explained(graph, error, message):
    with pytest.raises(error, match=message):
        run(lambda lib, x: graph(x), [np.float32([0]), np.float32([1])])
