"""NIfTI files that nibabel writes, and affines for them."""

import nibabel
import numpy as np


def affine_of(spacing, order=(0, 1, 2), angle=0.0, shear=0.0):
    """A negative spacing flips its axis. The values are float32's, as in a file."""
    cos, sin = np.cos(angle), np.sin(angle)
    turn = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    tilt = np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]])
    sheared = np.array([[1, 0, 0], [0, 1, shear], [0, 0, 1]])
    affine = np.eye(4)
    affine[:3, :3] = turn @ tilt @ sheared[:, list(order)] * spacing
    affine[:3, 3] = -20.5, 31, 7.25
    return affine.astype(np.float32).astype(np.float64)


def write(path, voxels, affine=None, version=1, order="<", scaling=None):
    kind = nibabel.Nifti1Image if version == 1 else nibabel.Nifti2Image
    header = kind.header_class(endianness=order)
    image = kind(voxels, np.eye(4) if affine is None else affine, header, dtype=voxels.dtype)
    if scaling:
        image.header.set_slope_inter(*scaling)
    path.parent.mkdir(parents=True, exist_ok=True)
    nibabel.save(image, path)
    return path


def write_pairs(root, affines, shape=(21, 18, 13)):
    """Writes a volume and its labels for each affine. Returns the reader's arguments."""
    rng = np.random.default_rng(0)
    for number, affine in enumerate(affines):
        own, name = np.add(shape, number % 3), f"{number:02}.nii.gz"
        voxels = rng.integers(-1000, 1000, own, np.int16)
        write(root / "images" / name, voxels, affine, scaling=(0.3, 5) if number % 2 else None)
        write(root / "labels" / name, rng.choice(np.uint8([0, 3, 200]), own), affine)
    return {"file_root": root / "images", "label_root": root / "labels"}
