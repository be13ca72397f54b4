"""Generated photographs, for a run without a data set, and variants of a data set."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, JpegImagePlugin

from stoker.cli._gpu_report.photos import scene as generated_scene

_SCENES, _CLASSES = 24, 8


def generate(data: Path) -> None:
    """`small` is like ImageNet, and `large` like photographs from the web. Others vary `small`."""
    rng = np.random.default_rng(0)
    scenes = [generated_scene(rng) for _ in range(_SCENES)]
    for index in range(768):
        scene, (left, top) = scenes[index % _SCENES], rng.integers(0, 64, 2).tolist()
        scene = scene.crop((left, top, *scene.size))
        small = scene.resize((500, 333))

        def path(folder: str, suffix: str, index: int = index) -> Path:
            (parent := data / folder / f"{index % _CLASSES}").mkdir(parents=True, exist_ok=True)
            return parent / f"{index}.{suffix}"

        small.save(path("small", "jpg"), quality=96, subsampling=0 if index % 4 else 2)
        small.resize((64, 64)).save(path("tiny", "jpg"))
        small.resize((32, 32)).save(path("tiny_png", "png"))
        if index < 256:
            scene.save(path("large", "jpg"), quality=90, subsampling=2)
        if index < 128:
            small.save(path("png", "png"))
            small.save(path("webp", "webp"), quality=85)


def _rewritten(source: Path, target: Path, count: int) -> Iterator[tuple[Image.Image, Path]]:
    files = sorted(source.glob("*/*"))
    for file in files[:: max(len(files) // count, 1)]:
        path = target / file.relative_to(source)
        path.parent.mkdir(parents=True, exist_ok=True)
        with Image.open(file) as image:
            yield image, path


def _like(image: Image.Image) -> dict[str, object]:
    if not isinstance(image, JpegImagePlugin.JpegImageFile):
        return {"format": "JPEG"}
    return {"qtables": image.quantization, "subsampling": JpegImagePlugin.get_sampling(image)}


def make_progressive(source: Path, target: Path) -> None:
    for image, path in _rewritten(source, target, 512):
        image.save(path, progressive=True, **_like(image))


def make_tiled(source: Path, target: Path, across: int, down: int) -> None:
    """Larger images with as much detail in each pixel, which enlarging would not give."""
    for image, path in _rewritten(source, target, 128):
        tiled = np.tile(np.asarray(image.convert("RGB")), (down, across, 1))
        Image.fromarray(tiled).save(path, **_like(image))
