"""Shows versions, processor features, GPUs, extras and the kernel cache."""

import argparse
import importlib.metadata
import itertools
import platform
from collections.abc import Iterator
from pathlib import Path

import stoker
from stoker._device import gpu as gpus
from stoker._device.driver import NoGpuError

_REQUIRED = "numpy", "numba", "pillow"
_EXTRAS = {
    "audio": ("soundfile",),
    "fits": ("astropy",),
    "flow": ("opencv-python-headless",),
    "imagecodecs": ("imagecodecs",),
    "parquet": ("pyarrow",),
    "ray": ("ray",),
    "remote": ("obstore",),
    "video": ("av",),
    "zstd": ("backports.zstd",),
    "cuda12": ("cupy-cuda12x", "cuda-bindings", "nvidia-nvjpeg-cu12"),
    "cuda13": ("cupy-cuda13x", "cuda-bindings", "nvidia-nvjpeg"),
}
_FEATURES = "sse4.2", "avx2", "fma", "f16c", "bmi2", "avx512f", "neon", "sve"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(arguments: argparse.Namespace) -> None:
    for label, text in (*_software(), *_processor(), *_gpus(), *_cache()):
        print(f"{label + ':':20}{text}")


def _version(package: str) -> str:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return "missing"


def _software() -> Iterator[tuple[str, str]]:
    yield "stoker", stoker.__version__
    yield "Python", f"{platform.python_version()} on {platform.platform()}"
    yield "libraries", ", ".join(f"{name} {_version(name)}" for name in _REQUIRED)
    for extra, packages in _EXTRAS.items():
        yield f"extra {extra}", ", ".join(f"{name} {_version(name)}" for name in packages)


def _processor() -> Iterator[tuple[str, str]]:
    from stoker._jit.machine import processor

    _, name, features = processor()
    present = [feature for feature in _FEATURES if f"+{feature}" in features.split(",")]
    yield "processor", f"{name} ({' '.join(present) or 'no vector extensions'})"


def _gpus() -> Iterator[tuple[str, str]]:
    for device_id in itertools.count():
        try:
            device = gpus.open_driver(device_id)
        except NoGpuError as problem:
            yield "GPU", f"none: {problem}"
            return
        except ValueError:  # past the last one
            return
        _, free, total = device.memory_sizes()
        try:
            decoding = "has a JPEG engine" if device.jpeg_decoder(False) else "has no JPEG engine"
        except NoGpuError as problem:
            decoding = str(problem)
        yield (
            f"GPU {device_id}",
            f"{device.name}, {free >> 20:,} of {total >> 20:,} MiB free; {decoding}",
        )


def _cache() -> Iterator[tuple[str, str]]:
    from stoker._jit.cache import cache_folder, precompiled_folders

    if (folder := cache_folder()) is None:
        yield "kernel cache", "none is writable; set STOKER_CACHE_DIR"
    else:
        yield "kernel cache", _described(folder)
    for folder in precompiled_folders():
        yield "precompiled", _described(folder)


def _described(folder: Path) -> str:
    return f"{folder} ({sum(entry.suffix != '.lock' for entry in folder.iterdir())} kernels)"
