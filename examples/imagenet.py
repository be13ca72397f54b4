"""Trains ResNet-50 or EfficientNet on ImageNet, with AutoAugment and mixed precision.

    torchrun --nproc-per-node 8 examples/imagenet.py FOLDER [--model efficientnet_b0]

FOLDER has `train` and `val`, each with a subfolder of images for each class. Without GPUs, it
trains on the CPU. Run again, it carries on from its checkpoint, with any number of ranks.
"""

import argparse
import math
import os
from pathlib import Path

import torch
import torch.distributed as dist
import torchvision
from torch.nn.functional import cross_entropy

import stoker
from stoker import fn
from stoker.auto_aug import auto_augment

MEAN, STD = [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]


@stoker.pipeline_def(enable_conditionals=True, on_error="replace")
def training(folder, size, decoder):
    files, labels = fn.readers.file(file_root=folder)
    images = fn.decoders.image_random_crop(files, device=decoder)
    images = auto_augment.auto_augment_image_net(fn.resize(images, size=[size, size]), [size, size])
    return fn.crop_mirror_normalize(
        images, mean=MEAN, std=STD, mirror=fn.random.coin_flip()
    ), labels


@stoker.pipeline_def
def validation(folder, size, decoder):
    files, labels = fn.readers.file(file_root=folder)
    images = fn.resize(fn.decoders.image(files, device=decoder), resize_shorter=size * 8 // 7)
    return fn.crop_mirror_normalize(images, crop=[size, size], mean=MEAN, std=STD), labels


def loaders(options, device):
    """They find their ranks in torch.distributed."""
    settings = {
        "size": options.size,
        "decoder": "mixed" if device.type == "cuda" else "cpu",
        "device_id": device.index,
        "batch_size": options.batch_size,
        "num_threads": options.threads,
        "seed": 0,
    }
    train = training(options.folder / "train", **settings)
    val = validation(options.folder / "val", **settings)
    return (
        stoker.Loader(train, framework="torch", shuffle=True, last_batch="drop"),
        stoker.Loader(val, framework="torch", extras=["valid"]),
    )


def learning_rate(options, epochs_done):
    """A linear warm-up and a cosine decay, scaled to the batch of all ranks."""
    peak = options.rate * options.batch_size * dist.get_world_size() / 256
    progress = epochs_done / options.epochs
    return peak * min(20 * progress, 1) * (1 + math.cos(math.pi * progress)) / 2


@torch.no_grad()
def evaluate(model, loader, device):
    model.eval()
    counts = torch.zeros(2, dtype=torch.int64, device=device)
    for images, labels, valid in loader:
        with torch.autocast(device.type, torch.bfloat16):
            is_right = model(images).argmax(1).cpu() == labels[:, 0]
        counts += torch.stack([(is_right & valid).sum(), valid.sum()]).to(device)
    dist.all_reduce(counts)
    return counts.tolist()


def save(path, parts, **counters):
    if dist.get_rank() == 0:  # a loader's state is the same on all ranks
        unfinished = path.with_suffix(".partial")
        torch.save({name: part.state_dict() for name, part in parts.items()} | counters, unfinished)
        unfinished.replace(path)


def report(line):
    if dist.get_rank() == 0:
        print(line, flush=True)


def train(options, device):
    loader, val_loader = loaders(options, device)
    torch.manual_seed(0)
    classes = len(loader.pipeline.class_names())
    model = torchvision.models.get_model(options.model, num_classes=classes).to(device)
    optimizer = torch.optim.SGD(model.parameters(), momentum=0.9, weight_decay=1e-4)
    parts, step = {"model": model, "optimizer": optimizer, "loader": loader}, 0
    if options.checkpoint.exists():
        saved = torch.load(options.checkpoint, map_location=device)
        for name, part in parts.items():
            part.load_state_dict(saved[name])
        step = saved["step"]
        report(f"resuming in epoch {loader.epoch}, after step {step}")
    parallel = torch.nn.parallel.DistributedDataParallel(model)
    samples = loader.pipeline.epoch_size().popitem()[1]

    for epoch in range(loader.epoch, options.epochs):
        loader.set_epoch(epoch)
        model.train()
        for images, labels in loader:
            epochs_done = epoch + loader.state_dict()["done"] / samples
            optimizer.param_groups[0]["lr"] = learning_rate(options, epochs_done)
            with torch.autocast(device.type, torch.bfloat16):
                targets = labels[:, 0].to(device, torch.int64)
                loss = cross_entropy(parallel(images), targets, label_smoothing=0.1)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            step += 1
            if step % options.save_every == 0 or step == options.stop_after:
                report(f"step {step}: loss {loss.item():.3f}")
                save(options.checkpoint, parts, step=step)
            if step == options.stop_after:
                return
        save(options.checkpoint, parts, step=step)
        right, seen = evaluate(model, val_loader, device)
        report(f"epoch {epoch}, step {step}: {right} of {seen} right")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="resnet50", help="any classifier of torchvision's")
    parser.add_argument("--epochs", type=int, default=90)
    parser.add_argument("--batch-size", type=int, default=128, help="for each rank")
    parser.add_argument("--rate", type=float, default=0.1, help="for 256 samples a step")
    parser.add_argument("--size", type=int, default=224)
    parser.add_argument("--threads", type=int, default=4, help="for each rank")
    parser.add_argument("--checkpoint", type=Path, default=Path("imagenet.pt"))
    parser.add_argument("--save-every", type=int, default=1000, metavar="STEPS")
    parser.add_argument("--stop-after", type=int, metavar="STEP", help="save and exit there")
    options = parser.parse_args()

    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    train(options, device)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
