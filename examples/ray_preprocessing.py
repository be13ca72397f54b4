"""Decodes and augments on a Ray cluster, for a trainer whose own cores are too few.

Every machine of the cluster must see the folder at the same path.
"""

import argparse
from functools import partial

import ray

import stoker
from stoker import fn
from stoker.data_node import DataNode
from stoker.plugin.ray import distribute


@stoker.pipeline_def(seed=1)
def training(root: str) -> tuple[DataNode, DataNode]:
    files, labels = fn.readers.file(file_root=root, random_shuffle=True)
    images = fn.resize(fn.decoders.image_random_crop(files), size=[224, 224])
    # Bytes cross the network, which is a quarter of floats. Normalise on the trainer.
    return fn.flip(images, horizontal=fn.random.coin_flip()), labels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", help="class folders of images")
    parser.add_argument("--address", default="auto", help="of the cluster")
    parser.add_argument("--actors", type=int, default=4)
    parser.add_argument("--threads", type=int, default=8, help="of each actor")
    parser.add_argument("--batch-size", type=int, default=256)
    options = parser.parse_args()
    if not ray.is_initialized():
        ray.init(options.address)

    factory = partial(
        training, options.root, batch_size=options.batch_size, num_threads=options.threads
    )
    loader = stoker.Loader(distribute(factory, options.actors), ["image", "label"])
    for epoch in range(2):
        print(f"epoch {epoch}: {sum(len(batch['image']) for batch in loader)} images")


if __name__ == "__main__":
    main()
