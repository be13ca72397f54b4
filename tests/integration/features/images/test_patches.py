"""Qwen2-VL's inputs, against its image processor."""

import numpy as np
import pytest
from PIL import Image
from support import build, picture, run
from transformers import Qwen2VLImageProcessor, Qwen2VLImageProcessorPil

import stoker
from stoker import fn

BUDGET = {"min_pixels": 112 * 112, "max_pixels": 28 * 28 * 300}


@pytest.mark.parametrize(
    ("like", "cls"), [("torch", Qwen2VLImageProcessor), ("pillow", Qwen2VLImageProcessorPil)]
)
def test_pixel_values_and_grids(real_data, like, cls):
    images = [
        np.asarray(Image.open(it).convert("RGB"))
        for it in sorted(real_data.glob("photos/*/*"))[::8]
    ]
    images += [picture(*it) for it in ((9, 30), (42, 70), (15, 2900), (300, 211), (126, 154))]
    processor = cls(**BUDGET)

    def graph(_, pixels):
        mean, std = (255 * np.array(it) for it in (processor.image_mean, processor.image_std))
        pixels = fn.resize_to_budget(pixels, like=like, **BUDGET)
        pixels = fn.crop_mirror_normalize(pixels, mean=mean, std=std)
        return fn.patchify(pixels, patch_size=14, merge_size=2, temporal_patch_size=2)

    values, grids = next(
        iter(stoker.Loader(build(graph, images, layout="HWC"), ragged={0: "concat"}))
    )
    expected = processor(list(map(Image.fromarray, images)), return_tensors="pt")
    np.testing.assert_array_equal(grids, expected["image_grid_thw"], strict=True)
    np.testing.assert_allclose(values, expected["pixel_values"], atol=1e-5, strict=True)


def test_plain_patches_are_those_of_unfold():
    import torch

    image = picture(8, 12)
    [ours] = run(lambda _, x: fn.patchify(x, patch_size=4), [image])
    theirs = torch.nn.functional.unfold(torch.tensor(image).permute(2, 0, 1).float(), 4, stride=4)
    np.testing.assert_array_equal(ours, theirs.T)


def test_what_cannot_be_cut_names_its_sample():
    with pytest.raises(stoker.PipelineError, match=r"sample 1.*not multiples of 4"):
        run(lambda _, x: fn.patchify(x, patch_size=4), [picture(4, 4), picture(4, 6)])
    with pytest.raises(stoker.PipelineError, match=r"sample 0.*200 times"):
        run(lambda _, x: fn.resize_to_budget(x), [picture(1, 300)])
