"""Draws docs/gallery.jpg, or the file that is named: what operators do to a generated picture."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from stoker import fn, pipeline_def, types
from stoker.auto_aug import auto_augment, rand_augment, trivial_augment

SIDE, CAPTION, COLUMNS = 150, 20, 7
ONE_BOX = np.array([[0.2, 0.2, 0.8, 0.8]], np.float32)
EMBOSS = np.array([[-2, -1, 0], [-1, 1, 1], [0, 1, 2]], np.float32)
KEYSTONE = np.array([[1, 0.3, -10], [0, 1.4, -10], [0, 0.004, 1]], np.float32)
GREY: dict[str, Any] = {"image_type": types.RGB, "output_type": types.GRAY}

TILES: dict[str, Callable[[Any], Any]] = {
    "the input": lambda x: x,
    "flip": fn.flip,
    "crop": lambda x: fn.crop(x, crop=[90, 110]),
    "random_resized_crop": lambda x: fn.random_resized_crop(x, size=SIDE, random_area=0.3),
    "slice, reflected": lambda x: fn.slice(x, start=60, shape=SIDE, out_of_bounds_policy="reflect"),
    "paste": lambda x: fn.paste(fn.resize(x, size=75), ratio=2, fill_value=90, paste_x=0.8),
    "transpose": lambda x: fn.transpose(x, perm=[1, 0, 2], output_layout="HWC"),
    "rotate": lambda x: fn.rotate(x, angle=25, keep_size=True, fill_value=0),
    "warp_affine": lambda x: fn.warp_affine(x, matrix=[1, 0.4, -30, 0, 1, 0], fill_value=0),
    "warp_perspective": lambda x: fn.experimental.warp_perspective(x, KEYSTONE),
    "water": lambda x: fn.water(x, ampl_x=5, ampl_y=5, freq_x=0.12, freq_y=0.12),
    "sphere": fn.sphere,
    "jitter": lambda x: fn.jitter(x, nDegree=6),
    "erase": lambda x: fn.erase(x, anchor=[30, 20, 100, 80], shape=[50, 40, 25, 60]),
    "brightness": lambda x: fn.brightness(x, brightness=1.5),
    "contrast": lambda x: fn.contrast(x, contrast=0.4),
    "hue": lambda x: fn.hue(x, hue=120),
    "saturation": lambda x: fn.saturation(x, saturation=2.5),
    "color_space_conversion": lambda x: fn.color_space_conversion(x, **GREY),
    "equalize": fn.equalize,
    "clahe": lambda x: fn.clahe(x, tiles_x=4, tiles_y=4, clip_limit=6),
    "gaussian_blur": lambda x: fn.gaussian_blur(x, sigma=3),
    "laplacian": lambda x: fn.laplacian(x, window_size=3),
    "filter": lambda x: fn.filter(x, EMBOSS),
    "median_blur": lambda x: fn.experimental.median_blur(x, window_size=11),
    "erode": lambda x: fn.experimental.erode(x, mask_size=7),
    "dilate": lambda x: fn.experimental.dilate(x, mask_size=7),
    "jpeg_compression_distortion": lambda x: fn.jpeg_compression_distortion(x, quality=3),
    "noise.gaussian": lambda x: fn.noise.gaussian(x, stddev=35),
    "noise.shot": lambda x: fn.noise.shot(x, factor=25),
    "noise.salt_and_pepper": lambda x: fn.noise.salt_and_pepper(x, prob=0.1),
    "grid_mask": lambda x: fn.grid_mask(x, tile=30, ratio=0.5, angle=0.3),
    "mixup": lambda x: fn.mixup(x, 0, num_classes=1, alpha=99)[0],
    "cutmix": lambda x: fn.cutmix(x, 0, num_classes=1, alpha=99)[0],
    "mosaic": lambda x: fn.mosaic(x, ONE_BOX, np.zeros(1, np.int32), size=SIDE)[0],
    "auto_augment": lambda x: auto_augment.auto_augment(x, "svhn", (SIDE, SIDE), seed=2),
    "rand_augment": lambda x: rand_augment.rand_augment(x, 3, 15, seed=1),
    "trivial_augment_wide": lambda x: trivial_augment.trivial_augment_wide(x, seed=4),
}


def scene(number: int) -> np.ndarray:
    """A house under a sun, in colours and places that depend on the number."""
    rng = np.random.default_rng(number)
    sky = np.array([[[70, 120, 200]], [[190, 210, 225]]]) + rng.integers(-30, 30, 3) * number
    picture = Image.fromarray(sky.clip(0, 255).astype(np.uint8)).resize((600, 600))
    draw, left = ImageDraw.Draw(picture), 80 + 70 * number
    draw.ellipse((430 - 110 * number, 50, 550 - 110 * number, 170), (245, 205, 70))
    draw.ellipse((-250, 400, 900, 900), (70 + 25 * number, 140, 70))
    draw.rectangle((left, 270, left + 240, 480), (225, 215, 195))
    draw.polygon(
        [(left - 30, 270), (left + 120, 140), (left + 270, 270)], (170, 60, 45 + 50 * number)
    )
    draw.rectangle((left + 150, 350, left + 205, 480), (95, 60, 35))
    draw.rectangle((left + 35, 320, left + 110, 395), (110, 160, 200), (60, 50, 40), 8)
    for x in range(10, 600, 40):
        draw.rectangle((x, 500, x + 14, 580), (240, 240, 235))
    return np.asarray(picture.resize((SIDE, SIDE), Image.Resampling.LANCZOS))


@pipeline_def(batch_size=4, seed=3)
def gallery() -> Any:
    images = fn.external_source([list(map(scene, range(4)))], layout="HWC")
    return tuple(fn.cast(make(images), dtype=types.UINT8) for make in TILES.values())


def main(path: Path) -> None:
    width, height = SIDE + 6, SIDE + CAPTION + 6
    sheet = Image.new("RGB", (COLUMNS * width, -(-len(TILES) // COLUMNS) * height), "white")
    for number, (name, batch) in enumerate(zip(TILES, gallery().run(), strict=True)):
        x, y = number % COLUMNS * width + 3, number // COLUMNS * height + 3
        sheet.paste(Image.fromarray(batch.at(0).squeeze()), (x, y))
        ImageDraw.Draw(sheet).text((x, y + SIDE + 3), name, "black", font_size=11)
    sheet.save(path, quality=80)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "docs" / "gallery.jpg")
