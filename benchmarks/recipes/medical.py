"""Patches of CT-like NIfTI volumes and their labels, against MONAI. A sample is one volume."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

import stoker
from stoker import fn

SHAPE, SPACING, PATCH, COUNT, BATCH, FILES = (512, 512, 90), (1.5, 1.5, 2.0), 96, 4, 2, 32
Start = Callable[[], Callable[[], Any]]


def write_scans(root: Path) -> None:
    """Writes one made-up scan, with the size and noise of an abdominal CT, under many names."""
    x, y, z = np.ogrid[tuple(slice(-1, 1, extent * 1j) for extent in SHAPE)]
    organ = (x - 0.3) ** 2 + y**2 + z**2 < 0.04
    tissue = np.where(x**2 + 2 * y**2 < 0.6, 40, -1000) + 60 * organ
    noisy = tissue + np.random.default_rng(0).normal(0, 15, SHAPE)
    scan = np.where(x**2 + y**2 < 1, noisy, -1024).astype(np.int16)
    for folder, voxels in ("images", scan), ("labels", organ.astype(np.uint8)):
        (root / folder).mkdir()
        first = root / folder / "0.nii.gz"
        nibabel.save(nibabel.Nifti1Image(voxels, np.diag([-0.8, -0.8, 5, 1])), first)
        for number in range(1, FILES):
            first.with_name(f"{number}.nii.gz").hardlink_to(first)


def ours(root: Path, foreground: float) -> Callable[[], Any]:
    @stoker.pipeline_def(batch_size=BATCH, num_threads=2, seed=0)
    def patches() -> Any:
        *volumes, affine = fn.readers.nifti(
            file_root=root / "images", label_root=root / "labels", affine=True
        )
        volumes = [
            fn.resample_volume(it, affine, spacing=SPACING, orientation="RAS")[0] for it in volumes
        ]
        return tuple(fn.random_patches(*volumes, size=PATCH, count=COUNT, foreground=foreground))

    return chain.from_iterable(repeat(stoker.Loader(patches(), framework="torch"))).__next__


def theirs(root: Path, foreground: float) -> Callable[[], Any]:
    from monai import data, transforms

    keys, size = ["images", "labels"], [PATCH] * 3
    steps = [
        transforms.LoadImaged(keys, ensure_channel_first=True),
        transforms.Orientationd(keys, "RAS", labels=None),
        transforms.Spacingd(keys, SPACING, mode=["bilinear", "nearest"]),
        transforms.RandCropByPosNegLabeld(keys, "labels", size, num_samples=COUNT)
        if foreground
        else transforms.RandSpatialCropSamplesd(keys, size, COUNT),
    ]
    items = [{key: root / key / f"{n}.nii.gz" for key in keys} for n in range(FILES)]
    dataset = data.Dataset(items, transforms.Compose(steps))
    loader = data.DataLoader(dataset, batch_size=BATCH, num_workers=2, persistent_workers=True)
    return chain.from_iterable(repeat(loader)).__next__


def races(data: Path) -> Iterator[tuple[str, str, Start, Start, int]]:
    with tempfile.TemporaryDirectory() as folder:
        write_scans(root := Path(folder))
        for name, share in ("CT patches", 0.0), ("CT patches, half on the foreground", 0.5):
            yield name, "MONAI", partial(ours, root, share), partial(theirs, root, share), BATCH
