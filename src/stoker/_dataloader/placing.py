"""Decides whether a DataLoader's images are computed on the GPU that they are wanted on."""

import warnings
import weakref
from typing import Any, NamedTuple

import torch
from torch.utils.data import default_collate

from stoker._compute.copy.plan import COPY_KERNEL
from stoker._dataloader.parcels import Group, Parcel
from stoker._device.driver import NoGpuError
from stoker._device.gpu import Gpu
from stoker._engine.program import GpuFallbackWarning
from stoker._features.images.sharing import EngineUse, engine_use
from stoker._features.transforms.canvas import PILLOW


class GpuUse(NamedTuple):
    gpu: Gpu
    jpeg: EngineUse


def pinning_index(loader: Any) -> int | None:
    """Returns the index of the accelerator to pin memory for, if any."""
    device = loader._moves_to
    is_wanted = loader.pin_memory or (device is not None and device.type == "cuda")
    if not (is_wanted and torch.accelerator.is_available()) or torch.mps.is_available():
        return None
    if device is None or device.index is None:
        return int(torch.accelerator.current_device_index())
    return int(device.index)


def gpu_use(loader: Any, index: int | None) -> GpuUse | str | None:
    """Returns the loader's use of GPU `index`, or why it has none; None if it wants none."""
    if index is None or loader._moves_to is None or loader._moves_to.type != "cuda":
        return None
    if not loader._is_indexed:
        return "the data set runs as written"
    if loader.collate_fn is not default_collate:
        return "a `collate_fn` expects them there"
    if (key := (index, loader.hw_decoder_load)) not in (loader._gpus or {}):
        loader._gpus = (loader._gpus or {}) | {key: _opened(loader, index)}
    return loader._gpus[key]


def _opened(loader: Any, index: int) -> GpuUse | str:
    """The GPU lasts from one epoch to the next, with its memory and its kernels."""
    try:
        gpu = Gpu.open(index)
        gpu.driver.prepare([COPY_KERNEL])
    except (ImportError, RuntimeError) as error:  # PyTorch can do without CuPy and the compiler
        _warn(loader, error)
        return str(error)
    weakref.finalize(loader, gpu.close)
    try:
        return GpuUse(gpu, engine_use(gpu, loader.hw_decoder_load, True))
    except NoGpuError as problem:
        _warn(loader, problem)
        return GpuUse(gpu, EngineUse(0, True, str(problem)))


def _warn(loader: Any, problem: Exception) -> None:
    if loader.hw_decoder_load:
        message = f"`hw_decoder_load` asks for nvJPEG, but {problem}; the host decodes"
        warnings.warn_explicit(
            message, GpuFallbackWarning, loader._origin.file, loader._origin.line
        )


def ends_on_gpu(parcel: Parcel, group: Group) -> bool:
    """Whether a group's results are whole fields of the batch, which need no stacking."""
    is_whole = len(group.places) == len(parcel.request.indices)
    return is_whole and not any(it.is_output and it.form.kind == PILLOW for it in group.work.nodes)


def runs_on_gpu(group: Group) -> bool:
    """Albumentations' rules give some samples steps of their own, which a GPU cannot mask."""
    steps = [edit.step for row in group.edits for edits in row for edit in edits]
    return not any(step.key.startswith("A.") for step in (*group.work.steps, *steps))
