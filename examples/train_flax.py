"""Trains a small Flax network on all of JAX's devices, each with its own shard of the images.

    python examples/train_flax.py FOLDER [--epochs N]

FOLDER has a subfolder of images for each class. To try several devices without an accelerator, set
XLA_FLAGS=--xla_force_host_platform_device_count=4.
"""

import argparse
from pathlib import Path

import jax
import numpy as np
import optax
from flax import linen as nn
from flax.training.train_state import TrainState
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from stoker import fn
from stoker.plugin.jax import data_iterator


def training_pipeline(folder, shard_id, num_shards):
    files, labels = fn.readers.file(
        file_root=folder,
        shuffle_after_epoch=True,
        shard_id=shard_id,
        num_shards=num_shards,
        name="files",
    )
    images = fn.resize(fn.decoders.image_random_crop(files, random_area=[0.3, 1.0]), size=[32, 32])
    images = fn.crop_mirror_normalize(
        images, mean=128.0, std=64.0, mirror=fn.random.coin_flip(), output_layout="HWC"
    )
    return images, labels[0]


class Network(nn.Module):
    classes: int

    @nn.compact
    def __call__(self, x):
        for features in 16, 32:
            x = nn.relu(nn.Conv(features, (3, 3), strides=2)(x))
        return nn.Dense(self.classes)(x.mean(axis=(1, 2)))


@jax.jit
def train_step(state, batch):
    def loss_of(params):
        scores = state.apply_fn(params, batch["images"])
        return optax.softmax_cross_entropy_with_integer_labels(scores, batch["labels"]).mean()

    loss, gradients = jax.value_and_grad(loss_of)(state.params)
    return state.apply_gradients(grads=gradients), loss


def train(folder, epochs, batch_size):
    mesh = Mesh(np.array(jax.devices()), ("batch",))
    batches = data_iterator(
        training_pipeline,
        output_map=["images", "labels"],
        reader_name="files",
        sharding=NamedSharding(mesh, PartitionSpec("batch")),
    )(folder, batch_size=batch_size, num_threads=2, seed=0)

    model = Network(classes=sum(path.is_dir() for path in folder.iterdir()))
    params = jax.jit(model.init)(jax.random.key(0), np.zeros((1, 32, 32, 3), np.float32))
    state = TrainState.create(apply_fn=model.apply, params=params, tx=optax.adam(1e-2))
    state = jax.device_put(state, NamedSharding(mesh, PartitionSpec()))

    for epoch in range(1, epochs + 1):
        losses = []
        for batch in batches:
            state, loss = train_step(state, batch)
            losses.append(float(loss))
        print(f"epoch {epoch}: loss {np.mean(losses):.3f}, on {mesh.size} devices")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="a subfolder of images for each class")
    parser.add_argument("--epochs", type=int, default=6)
    parser.add_argument("--batch-size", type=int, default=32, help="of all devices together")
    train(**vars(parser.parse_args()))
