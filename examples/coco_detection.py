"""Trains a small single-shot detector on images with COCO's annotations.

    python examples/coco_detection.py [IMAGES ANNOTATIONS] [--epochs N]

Without a data set, the network learns to find shapes that this script draws.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw
from torch import nn

import stoker
from stoker import fn

SIZE, GRID = 64, 4
CENTRES = (np.arange(GRID) + 0.5) / GRID
ANCHORS = [[x - 0.2, y - 0.2, x + 0.2, y + 0.2] for y in CENTRES for x in CENTRES]


@stoker.pipeline_def
def detection_pipeline(folder, annotations):
    files, boxes, labels = fn.readers.coco(
        file_root=folder, annotations_file=annotations, ratio=True, ltrb=True, skip_empty=True
    )
    start, shape, boxes, labels = fn.random_bbox_crop(
        boxes, labels, thresholds=[0, 0.1], scaling=[0.7, 1.0], bbox_layout="xyXY"
    )
    images = fn.resize(fn.decoders.image_slice(files, start, shape), size=[SIZE, SIZE])
    flip = fn.random.coin_flip()
    images = fn.crop_mirror_normalize(images, mean=128.0, std=64.0, mirror=flip)
    boxes = fn.bb_flip(boxes, ltrb=True, horizontal=flip)
    # Each anchor gets an offset and a label, so ragged boxes become dense targets.
    offsets, labels = fn.box_encoder(boxes, labels, anchors=np.ravel(ANCHORS), offset=True)
    return images, offsets, labels


def network(classes):
    layers = []
    for inputs, outputs in (3, 16), (16, 32), (32, 32), (32, 64):
        layers += [nn.Conv2d(inputs, outputs, 3, 2, 1), nn.BatchNorm2d(outputs), nn.ReLU()]
    return nn.Sequential(*layers, nn.Conv2d(64, 4 + classes, 3, padding=1), nn.Flatten(2))


def train(folder, annotations, epochs):
    pipeline = detection_pipeline(folder, annotations, batch_size=16, num_threads=2, seed=0)
    loader = stoker.Loader(pipeline, framework="torch", shuffle=True)
    names = pipeline.class_names()  # label 0 is the background
    print("classes:", ", ".join(names[1:]))
    torch.manual_seed(0)
    model = network(len(names))
    optimiser = torch.optim.Adam(model.parameters(), 3e-3)
    for epoch in range(epochs):
        total = 0.0
        for images, offsets, labels in loader:
            output, is_object = model(images), labels > 0
            misses = (output[:, :4].mT - offsets)[is_object].abs().sum()
            loss = nn.functional.cross_entropy(output[:, 4:], labels.long())
            loss = loss + misses / (4 * is_object.sum().clamp(min=1))
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            total += loss.item()
        print(f"epoch {epoch}: loss {total / len(loader):.3f}")


def draw_shapes(folder, count=128):
    rng, images, objects = np.random.default_rng(0), [], []
    for number in range(count):
        image, kind = Image.new("RGB", (96, 96), "grey"), number % 2
        (x, y), side = rng.integers(8, 48, 2).tolist(), int(rng.integers(28, 40))
        pen = ImageDraw.Draw(image)
        (pen.rectangle, pen.ellipse)[kind]([x, y, x + side, y + side], ("red", "blue")[kind])
        image.save(folder / f"{number}.jpg")
        images.append({"id": number, "file_name": f"{number}.jpg", "width": 96, "height": 96})
        objects.append({"image_id": number, "category_id": kind, "bbox": [x, y, side, side]})
    categories = [{"id": 0, "name": "square"}, {"id": 1, "name": "disc"}]
    document = {"images": images, "annotations": objects, "categories": categories}
    (folder / "shapes.json").write_text(json.dumps(document))
    return folder, folder / "shapes.json"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("images", nargs="?")
    parser.add_argument("annotations", nargs="?")
    parser.add_argument("--epochs", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        given = options.images, options.annotations
        train(*given if options.images else draw_shapes(Path(scratch)), options.epochs)


if __name__ == "__main__":
    main()
