"""The pictures that the demo makes: samples to read, and a contact sheet of the result."""

import math
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from stoker._core.arrays import Array

_CORNERS = {"triangles": 3, "squares": 4, "hexagons": 6, "discs": 64}
_SAMPLES_PER_CLASS = 16
_SIZES = (500, 375), (375, 500), (500, 333)
_MOST_TILES = 64
_GAP = 4


def generate_samples(folder: Path) -> Path:
    """Fills `folder` with JPEG files that resemble ImageNet's in size, a subfolder to a class."""
    rng = np.random.default_rng(0)
    for name, corners in _CORNERS.items():
        (folder / name).mkdir()
        for number in range(_SAMPLES_PER_CLASS):
            picture = _polygons(_SIZES[number % len(_SIZES)], corners, rng)
            picture.save(folder / name / f"{number:02}.jpg", quality=96, subsampling=0)
    return folder


def _polygons(size: tuple[int, int], corners: int, rng: np.random.Generator) -> Image.Image:
    picture = Image.fromarray(rng.integers(0, 256, (2, 2, 3), np.uint8))
    picture = picture.resize(size, Image.Resampling.BICUBIC)
    draw = ImageDraw.Draw(picture)
    for _ in range(12):
        x, y, radius, turn = rng.integers([0, 0, 20, 0], [*size, 90, 360]).tolist()
        colour = tuple(rng.integers(0, 256, 3).tolist())
        draw.regular_polygon((x, y, radius), corners, turn, colour, outline="white", width=3)
    # Without grain the files would be far smaller than photos, and the rate would flatter.
    grain = rng.integers(-6, 7, (size[1], size[0], 1), np.int16)
    return Image.fromarray((np.asarray(picture) + grain).clip(0, 255).astype(np.uint8))


def check_destination(path: Path) -> None:
    """Fails before the work is done if the sheet could not be saved after it."""
    if Image.registered_extensions().get(path.suffix.lower()) not in Image.SAVE:
        raise ValueError(f"cannot save {path}: its name must end like an image's, as in .png")
    if not path.parent.is_dir():
        raise ValueError(f"cannot save {path}: there is no folder {path.parent}")


def save_contact_sheet(images: Array, mean: Array, std: Array, path: Path) -> None:
    """Saves the first of some normalised CHW images side by side, in their original colours."""
    tiles = images[:_MOST_TILES].transpose(0, 2, 3, 1) * std + mean
    count, height, width, _ = tiles.shape
    columns = math.ceil(math.sqrt(count))
    rows = math.ceil(count / columns)
    size = _GAP + columns * (width + _GAP), _GAP + rows * (height + _GAP)
    sheet = Image.new("RGB", size, "white")
    for index, tile in enumerate(tiles.round().clip(0, 255).astype(np.uint8)):
        row, column = divmod(index, columns)
        corner = _GAP + column * (width + _GAP), _GAP + row * (height + _GAP)
        sheet.paste(Image.fromarray(tile), corner)
    sheet.save(path)
