"""The public operators, against the transforms that they stand for."""

import numpy as np
import pytest
import torch
from scipy.stats import ks_2samp
from support import build, encode, run, samples
from timm.data import auto_augment
from timm.data.random_erasing import RandomErasing
from torchvision.transforms import v2
from translated import picture, seed_all

import stoker
from stoker import fn

IMAGE, COUNT = picture(0, 30, 45), 1500


def ours(operator, count=COUNT, image=IMAGE):
    return run(lambda _, x: operator(x), [np.asarray(image)] * count, layout="HWC", seed=1)


def assert_alike(outputs, transform, measures):
    seed_all(0)
    theirs = [np.asarray(transform(IMAGE)) for _ in outputs]
    for measure in measures:
        pair = (np.round(list(map(measure, it)), 3) for it in (outputs, theirs))
        assert ks_2samp(*pair).pvalue > 1e-3


COLOURS = np.mean, np.std, lambda it: it[0, 0, 0], lambda it: it[..., 1].mean() - it[..., 2].mean()


def test_color_jitter():
    outputs = ours(
        lambda x: fn.color_jitter(x, brightness=0.3, contrast=[1, 2], saturation=1, hue=0.2)
    )
    assert_alike(outputs, v2.ColorJitter(0.3, (1, 2), 1, 0.2), COLOURS)
    [turned] = ours(lambda x: fn.color_jitter(x, hue=[0.2, 0.2]), 1)
    assert np.array_equal(turned, v2.functional.adjust_hue(IMAGE, 0.2))


@pytest.mark.parametrize("config", ["rand-m9-mstd0.5-inc1", "rand-m14-mmax20-n1-p0.9-mstd101"])
def test_rand_augment(config):
    outputs = ours(lambda x: fn.rand_augment(x, config=config))
    assert_alike(outputs, auto_augment.rand_augment_transform(config, {}), COLOURS)


@pytest.mark.parametrize("layout", ["HWC", "CHW"])
def test_random_erasing(layout):
    def erase(x):
        x = fn.crop_mirror_normalize(x, output_layout=layout)
        x = fn.random_erasing(x, probability=0.7, random_aspect_ratio=[1, 4], max_count=2)
        return x if layout == "CHW" else fn.transpose(x, perm=[2, 0, 1])

    theirs = RandomErasing(0.7, min_aspect=0.25, max_aspect=1, max_count=2, device="cpu")
    measures = [lambda it, axis=axis: (it[0] == 0).any(axis).sum() for axis in (0, 1)]
    assert_alike(ours(erase), v2.Compose([v2.PILToTensor(), theirs]), measures)


def test_random_crops_like_torchvisions():
    crop = v2.RandomResizedCrop((8, 12), (0.5, 1), interpolation=v2.InterpolationMode.BICUBIC)
    settings = {"random_area": [0.5, 1], "like": "pillow", "seed": 3}
    resized = ours(
        lambda x: fn.random_resized_crop(x, size=[8, 12], interp_type="bicubic", **settings)
    )
    assert_alike(resized, crop, COLOURS)

    def windows(_, files):
        shapes = fn.peek_image_shape(files)
        starts, extents = fn.random_crop_generator(shapes, **settings)
        return fn.cat(starts, extents), fn.decoders.image_random_crop(files, **settings)

    boxes, parts = map(samples, build(windows, [encode(np.asarray(IMAGE), "PNG")] * 20).run())
    for (top, left, height, width), part, own in zip(boxes, parts, resized, strict=False):
        expected = IMAGE.crop((left, top, left + width, top + height))
        assert np.array_equal(part, expected)
        assert np.array_equal(own, expected.resize((12, 8), 3))


def test_a_transform_of_each_library_is_a_step():
    import albumentations as A
    from transformers import CLIPImageProcessor

    to_float = v2.Compose([v2.ToDtype(torch.float32, scale=True), v2.CenterCrop(9)])
    chain = v2.Compose([v2.Resize(20), v2.ToImage(), to_float])
    flip = A.Compose([A.HorizontalFlip(p=1), A.CenterCrop(8, 9), A.Normalize()])
    processor = CLIPImageProcessor(size={"shortest_edge": 20}, crop_size=16)
    for transform, expected in (
        (chain, chain(IMAGE)),
        (to_float, to_float(v2.PILToTensor()(IMAGE))),
        (flip, flip(image=np.asarray(IMAGE))["image"]),
        (processor, processor(IMAGE, return_tensors="pt")["pixel_values"][0]),
    ):
        [result] = ours(lambda x, it=transform: fn.apply_transform(x, transform=it), 1)
        np.testing.assert_allclose(result, expected, atol=1e-4)
    crop = A.Compose([A.RandomCrop(8, 8), A.HorizontalFlip()])
    first, second = (ours(lambda x: fn.apply_transform(x, transform=crop), 9) for _ in range(2))
    assert np.array_equal(first, second) and len(np.unique(first, axis=0)) > 6


def test_a_serialised_step_needs_no_library():
    @stoker.pipeline_def(batch_size=3, seed=1)
    def graph():
        images = stoker.types.Constant(np.asarray(IMAGE), layout="HWC")
        steps = [v2.RandomApply([v2.RandAugment()], 0.9), v2.RandomCrop(9)]
        return fn.apply_transform(images, transform=v2.Compose(steps))

    restored = stoker.Pipeline.deserialize(graph().serialize())
    assert np.array_equal(restored.run()[0].as_array(), graph().run()[0].as_array())


def test_what_cannot_be_run_is_an_error():
    with pytest.raises(ValueError, match=r"<lambda> cannot be translated"):
        ours(lambda x: fn.apply_transform(x, transform=v2.Compose([lambda it: it])))
    with pytest.raises(stoker.PipelineError, match="would change a mask's ids"):
        run(
            lambda _, x: fn.color_jitter(fn.decoders.mask(x)),
            [encode(np.zeros((4, 4, 1), "u1"), "PNG")],
        )
    with pytest.raises(ValueError, match="`config` must be 'rand'"):
        ours(lambda x: fn.rand_augment(x, config="rand-m9-std0.5"))
