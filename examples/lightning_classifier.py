"""Trains a small classifier with Lightning, which validates, saves and resumes.

    python examples/lightning_classifier.py TRAIN VAL [--epochs N] [--resume CHECKPOINT]

TRAIN and VAL have a subfolder of images for each class.
"""

import argparse

import lightning
import torch
from torch import nn

import stoker
from stoker import fn


@stoker.pipeline_def(batch_size=32, num_threads=2, seed=0)
def images_and_labels(folder, is_training):
    files, labels = fn.readers.file(file_root=folder)
    if is_training:
        images = fn.decoders.image_random_crop(files, random_area=[0.3, 1.0])
    else:
        images = fn.decoders.image(files)
    images = fn.crop_mirror_normalize(
        fn.resize(images, size=[48, 48]),
        mean=128.0,
        std=64.0,
        mirror=fn.random.coin_flip() if is_training else False,
    )
    return images, fn.cast(labels[0], dtype=stoker.types.INT64)


class Classifier(lightning.LightningModule):
    def __init__(self, classes):
        super().__init__()
        layers = []
        for inputs, outputs in (3, 16), (16, 32), (32, 64):
            layers += [nn.Conv2d(inputs, outputs, 3, stride=2), nn.BatchNorm2d(outputs), nn.ReLU()]
        head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, classes)
        self.network = nn.Sequential(*layers, *head)

    def training_step(self, batch):
        images, labels = batch
        return nn.functional.cross_entropy(self.network(images), labels)

    def validation_step(self, batch):
        images, labels = batch
        accuracy = (self.network(images).argmax(1) == labels).float().mean()
        self.log("accuracy", accuracy, batch_size=len(labels), sync_dist=True)

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=3e-3)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("train")
    parser.add_argument("val")
    parser.add_argument("--epochs", type=int, default=6)
    parser.add_argument("--resume", metavar="CHECKPOINT")
    options = parser.parse_args()

    # With several devices, the loaders take their shards once Lightning has started the ranks.
    train = stoker.Loader(images_and_labels(options.train, True), framework="torch", shuffle=True)
    val = stoker.Loader(images_and_labels(options.val, False), framework="torch")
    torch.manual_seed(0)
    model = Classifier(len(train.pipeline.class_names()))
    trainer = lightning.Trainer(max_epochs=options.epochs, logger=False)
    trainer.fit(model, train, val, ckpt_path=options.resume)
    print(f"accuracy {trainer.callback_metrics['accuracy']:.0%} after {trainer.global_step} steps")


if __name__ == "__main__":
    main()
