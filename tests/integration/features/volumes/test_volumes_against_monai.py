"""Volumes against MONAI, and Zarr arrays as data sets."""

import numpy as np
import pytest
from support import build, samples
from volume_files import affine_of, write_pairs

from stoker import fn

AFFINES = [
    np.eye(4),
    affine_of([-0.8, -0.8, 2.5]),
    affine_of([1.3, 0.9, 1.7]),
    affine_of([1.3004, 0.9, 1.7]),
    affine_of([0.7, -1.1, 3], (2, 0, 1)),
    affine_of([1, 1, 2], (1, 2, 0), shear=0.3),
    affine_of([1, -1.2, 2], angle=0.2, shear=-0.25),
    *(affine_of([0.9, -1.2, 2], (0, 2, 1), angle) for angle in np.linspace(0.1, 3, 12)),
]


@pytest.mark.parametrize(
    ("orientation", "spacing"),
    [("RAS", (1.3, 0.9, 1.7)), ("SPL", (2, 2, 2)), ("LPS", None), (None, (0.8, 1.5, 1))],
)
def test_resampling_equals_monai(tmp_path, orientation, spacing):
    transforms = pytest.importorskip("monai.transforms")
    folders, keys = write_pairs(tmp_path, AFFINES), ["file_root", "label_root"]
    steps = [transforms.LoadImaged(keys, ensure_channel_first=True)]
    if orientation:
        steps.append(transforms.Orientationd(keys, orientation, labels=None))
    if spacing:
        steps.append(transforms.Spacingd(keys, spacing, mode=["bilinear", "nearest"]))

    def graph(_):
        image, labels, affine = fn.readers.nifti(**folders, affine=True)
        grid = {"orientation": orientation, "spacing": spacing}
        labels, _ = fn.resample_volume(labels, affine, **grid)
        return *fn.resample_volume(image, affine, **grid), labels, affine

    outputs = map(samples, build(graph, batch_size=len(AFFINES)).run())
    for number, (image, affine, labels, old) in enumerate(zip(*outputs, strict=True)):
        paths = {key: folders[key] / f"{number:02}.nii.gz" for key in keys}
        their_image, their_labels = map(transforms.Compose(steps)(paths).get, keys)
        assert image.shape == labels.shape == their_image.shape[1:]
        np.testing.assert_allclose(affine, their_image.affine, atol=1e-6)
        np.testing.assert_allclose(image, their_image[0].numpy(), atol=0.2)  # of a range of 2,000
        # Halfway between two voxels, MONAI's rounding errors choose.
        wrong = np.argwhere(labels != their_labels[0].numpy())
        places = np.column_stack([wrong, np.ones(len(wrong))]) @ np.linalg.solve(old, affine).T
        assert (np.abs(places % 1 - 0.5) < 2e-4).any(axis=1).all()


@pytest.mark.parametrize("workers", [0, 1])
def test_a_zarr_array_is_a_data_set(tmp_path, workers):
    zarr = pytest.importorskip("zarr")
    values = np.arange(120, dtype=np.int16).reshape(4, 5, 6)
    array = zarr.create_array(tmp_path / "a.zarr", data=values, chunks=(2, 3, 3))
    pipeline = build(lambda _: fn.readers.dataset(array, num_workers=workers))
    np.testing.assert_array_equal(samples(pipeline.run()[0]), values)
    with pytest.raises(TypeError, match="`dataset` must be"):
        fn.readers.dataset(zarr.array(np.array(3)))
