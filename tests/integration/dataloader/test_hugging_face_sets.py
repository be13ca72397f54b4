"""Hugging Face's data sets and image processors, against PyTorch's own DataLoader."""

import io
from collections.abc import Mapping

import datasets
import numpy as np
import pytest
import torch
import transformers
from PIL import Image, ImageFile
from tokenizers import Tokenizer, models
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2
from translated import picture

import stoker

CLIP = transformers.CLIPImageProcessor(size=28, crop_size=24)
CLIP_PIL = transformers.CLIPImageProcessorPil(size=28, crop_size=24)
EVALUATION = v2.Compose(
    [v2.Resize(28), v2.CenterCrop(24), v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]
)


def encoded(seed, mode, kind, orientation=None, **options):
    image, file = picture(seed, 40 + seed, 61 - seed).convert(mode), io.BytesIO()
    if mode == "RGBA":
        image.putalpha(picture(seed + 1, 40 + seed, 61 - seed, 1))
    if orientation:
        options["exif"] = exif = Image.Exif()
        exif[0x0112] = orientation
    image.save(file, kind, **options)
    return file.getvalue()


PLAIN = [
    *(encoded(0, "RGB", "JPEG"), encoded(1, "RGB", "PNG"), encoded(2, "RGB", "JPEG", 1)),
    *(encoded(3, "L", "JPEG"), encoded(4, "L", "PNG"), encoded(5, "CMYK", "JPEG")),
]
ODD = [
    *(encoded(6, "RGB", "JPEG", 6), encoded(7, "RGB", "PNG", 3), encoded(8, "RGBA", "PNG")),
    *(encoded(9, "P", "PNG"), encoded(10, "P", "PNG", transparency=100), encoded(11, "RGB", "BMP")),
]


def table(files, folder=None, mode=None):
    cells = [{"bytes": it, "path": None} for it in files]
    if folder:
        for number, cell in enumerate(cells):
            (path := folder / str(number)).write_bytes(cell["bytes"])
            cell.update(bytes=None, path=str(path))
    rows = datasets.Dataset.from_dict({"image": cells, "label": list(range(len(cells)))})
    return rows.cast_column("image", datasets.Image(mode=mode))


class Items(torch.utils.data.Dataset):
    def __init__(self, function, files=PLAIN + ODD):
        self.function, self.files = function, files

    def __len__(self):
        return len(self.files)

    def __getitem__(self, index):
        return self.function(Image.open(io.BytesIO(self.files[index])))


def assert_same(ours, theirs):
    assert type(ours) is type(theirs)
    if isinstance(theirs, Mapping):
        assert_same(list(ours.items()), list(theirs.items()))
    elif isinstance(theirs, list | tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    elif isinstance(theirs, str):
        assert ours == theirs
    else:
        torch.testing.assert_close(ours, theirs, atol=1e-5, rtol=0)


def explained(dataset, **options):
    """Compares an epoch, and returns the explanation."""
    loader = stoker.DataLoader(dataset, 3, num_threads=1, **options)
    assert_same(list(loader), list(torch.utils.data.DataLoader(dataset, 3, **options)))
    return loader.explain()


def is_native(explanation):
    return "  native" in explanation and "as written" not in explanation


def pixels(image, processor=CLIP, **options):
    return processor(image, return_tensors="pt", **options)["pixel_values"]


def with_torchvision(rows):
    images = [EVALUATION(it.convert("RGB")) for it in rows["image"]]
    return {"pixel_values": images, "label": rows["label"]}


def with_batch_feature(rows):
    features = CLIP(images=rows["image"], return_tensors="pt")
    features["label"] = rows["label"]
    return features


BATCHED = {
    "torchvision": with_torchvision,
    "batch feature": with_batch_feature,
    "list": lambda rows: {"x": CLIP_PIL(rows["image"])["pixel_values"]},
    "array": lambda rows: {"x": CLIP_PIL(rows["image"], return_tensors="np").pixel_values},
    "iterated": lambda rows: {"x": list(pixels(rows["image"]))},
}


@pytest.mark.parametrize("name", BATCHED)
@pytest.mark.parametrize("workers", [0, 2])
def test_a_table_of_images(name, workers, tmp_path):
    rows = table(PLAIN + ODD + PLAIN[:1], tmp_path if workers else None)
    assert is_native(explained(rows.with_transform(BATCHED[name]), num_workers=workers))


@pytest.mark.parametrize("name", ["torchvision", "batch feature"])
@pytest.mark.parametrize(("has_paths", "mode"), [(False, None), (True, None), (True, "RGB")])
def test_pillow_decodes_no_plain_file(name, has_paths, mode, tmp_path, monkeypatch):
    rows = table(PLAIN[:5], tmp_path if has_paths else None, mode).with_transform(BATCHED[name])
    expected = list(torch.utils.data.DataLoader(rows, 3))
    list(loader := stoker.DataLoader(rows, 3, num_threads=1))  # the first batch runs as written
    monkeypatch.setattr(ImageFile.ImageFile, "load", lambda _: pytest.fail("Pillow decodes"))
    assert_same(list(loader), expected)


@pytest.mark.parametrize("mode", [None, "L"])
def test_a_table_gives_the_same_images_to_other_code(mode, tmp_path):
    def facts(rows):
        said = [f"{it.mode} {it.format} {getattr(it, 'filename', 0)}" for it in rows["image"]]
        return {"said": said, "sum": [np.asarray(it).sum(dtype=int) for it in rows["image"]]}

    explained(table(PLAIN + ODD, tmp_path, mode).with_transform(facts))


MOBILENET = transformers.MobileNetV2ImageProcessor(size=28, crop_size=24, do_convert_rgb=True)
FLIP = v2.RandomHorizontalFlip(1)
NATIVE = {
    "indexed": lambda it: pixels(it)[0],
    "squeezed": lambda it: CLIP_PIL(images=it, return_tensors="pt").pixel_values.squeeze(),
    "first axis squeezed": lambda it: CLIP(it, return_tensors="np").pixel_values.squeeze(0),
    "whole": lambda it: CLIP(it, return_tensors="pt"),
    "list of one": lambda it: CLIP.preprocess(it)["pixel_values"],
    "overrides": lambda it: pixels(it, do_normalize=False, crop_size={"height": 9, "width": 31}),
    "class with masks": lambda it: MOBILENET.preprocess(it)["pixel_values"][0],
    "after a transform": lambda it: pixels(FLIP(it.convert("RGB")))[0],
    "of an array": lambda it: pixels(np.array(it.convert("RGB")))[0],
    "checked": lambda it: x if torch.is_tensor(x := pixels(it)[0]) else 0,
}


@pytest.mark.parametrize("name", NATIVE)
def test_calls_for_one_image(name):
    assert is_native(explained(Items(NATIVE[name])))


def doubled_in_place(image):
    stack = pixels([image, image])
    row = stack[0]
    if image.height > 42:  # after the first samples have shown nothing
        stack *= 2
    return row, stack[1]


DONUT = transformers.DonutImageProcessor(size={"height": 24, "width": 32})
AS_WRITTEN = {
    "it overrides": lambda it: pixels(it.convert("RGB"), DONUT),
    "input_data_format": lambda it: pixels(it, input_data_format="channels_last"),
    "shapes may differ": lambda it: pixels([it, it], do_center_crop=False)[0, :, :9, :9],
    "goes on to use": lambda it: pixels([it, it]),
    "more than images": lambda it: MOBILENET(it, it.convert("L"), return_tensors="pt"),
}


@pytest.mark.parametrize("reason", AS_WRITTEN)
def test_calls_that_run_as_written(reason):
    assert reason in explained(Items(AS_WRITTEN[reason], PLAIN))


def test_a_stack_that_is_used_late_becomes_real():
    explained(Items(doubled_in_place, PLAIN))
    explained(Items(lambda it: pixels([it] * (1 + (it.height > 42))), PLAIN))


@pytest.mark.parametrize("make", [torch.as_tensor, torch.asarray, torch.Tensor, torch.FloatTensor])
def test_native_code_does_not_take_a_stand_in_for_a_tensor(make):
    explained(Items(lambda it: make(pixels(it)[0]), PLAIN))


def test_a_processor_of_text_and_images():
    words = Tokenizer(models.WordLevel({"?": 0, "cat": 1}, "?"))
    both = transformers.CLIPProcessor(CLIP, transformers.TokenizersBackend(tokenizer_object=words))

    def prepared(rows):
        return both(text=["cat"] * len(rows["image"]), images=rows["image"], return_tensors="pt")

    assert is_native(explained(table(PLAIN + ODD).with_transform(prepared)))


def test_a_folder_whose_transform_is_a_processor_gives_its_dict(tmp_path):
    (tmp_path / "a").mkdir()
    for number, file in enumerate(PLAIN):
        (tmp_path / "a" / f"{number}.jpg").write_bytes(file)
    assert is_native(explained(ImageFolder(tmp_path, CLIP)))
    explained(ImageFolder(tmp_path, v2.Compose([FLIP, CLIP])))
