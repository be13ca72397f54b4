"""Trains a small Keras network on images that stoker reads, decodes and augments.

    python examples/train_keras.py FOLDER [--epochs N]

FOLDER has a subfolder of images for each class.
"""

import argparse
from pathlib import Path

import keras
import tensorflow as tf

from stoker import fn, pipeline_def
from stoker.plugin.tf import DALIDataset


@pipeline_def
def training_pipeline(folder):
    files, labels = fn.readers.file(file_root=folder, shuffle_after_epoch=True, name="files")
    images = fn.resize(fn.decoders.image_random_crop(files, random_area=[0.3, 1.0]), size=[32, 32])
    images = fn.crop_mirror_normalize(
        images, mean=128.0, std=64.0, mirror=fn.random.coin_flip(), output_layout="HWC"
    )
    return images, labels


def train(folder, epochs, batch_size):
    pipeline = training_pipeline(folder, batch_size=batch_size, num_threads=2, seed=0)
    batches = DALIDataset(
        pipeline,
        output_dtypes=(tf.float32, tf.int32),
        output_shapes=((batch_size, 32, 32, 3), (batch_size,)),
    )

    keras.utils.set_random_seed(0)
    model = keras.Sequential(
        [
            keras.layers.Conv2D(16, 3, strides=2, activation="relu"),
            keras.layers.Conv2D(32, 3, strides=2, activation="relu"),
            keras.layers.GlobalAveragePooling2D(),
            keras.layers.Dense(len(pipeline.class_names()), activation="softmax"),
        ]
    )
    model.compile(keras.optimizers.Adam(1e-2), "sparse_categorical_crossentropy")
    steps = pipeline.epoch_size("files") // batch_size  # a reader starts over, so it never ends
    model.fit(batches, epochs=epochs, steps_per_epoch=steps, shuffle=False, verbose=2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="a subfolder of images for each class")
    parser.add_argument("--epochs", type=int, default=6)
    parser.add_argument("--batch-size", type=int, default=32)
    train(**vars(parser.parse_args()))
