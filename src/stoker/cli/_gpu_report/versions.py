"""Lists the machine, and the libraries that are found on it."""

import ctypes
import importlib
import importlib.metadata
import platform
import shutil
import subprocess
from collections.abc import Callable
from functools import partial

import stoker
from stoker._device.cuda_driver import CudaDriver
from stoker._device.nvjpeg import decoder as nvjpeg
from stoker._util.cores import usable_cores
from stoker.cli._gpu_report.results import Results, described
from stoker.cli._gpu_report.settings import Settings

_PACKAGES = (
    *("numpy", "numba", "llvmlite", "pillow", "cupy-cuda13x", "cupy-cuda12x", "cuda-bindings"),
    *("cuda-pathfinder", "numba-cuda", "torch", "torchvision", "av", "pytest", "pytest-xdist"),
)


def run(settings: Settings, results: Results) -> None:
    probes: dict[str, Callable[[], object]] = {
        "stoker": lambda: stoker.__version__,
        "Python": lambda: f"{platform.python_version()} on {platform.platform()}",
        "a clone, for the tests": lambda: "found" if settings.clone else "none",
        **{name: partial(importlib.metadata.version, name) for name in _PACKAGES},
        "processor": _processor,
        "nvidia-smi": _nvidia_smi,
        "compute-sanitizer": lambda: shutil.which("compute-sanitizer") or "not on the PATH",
        "libnvcuvid": lambda: ctypes.CDLL("libnvcuvid.so.1") and "found",
        "nvJPEG": _nvjpeg,
        "the JPEG engine": _jpeg_engine,
        "FFmpeg's CUDA": lambda: (
            CudaDriver(0).video_engine(importlib.import_module("av")) and "yes"
        ),
        "GPUDirect Storage": lambda: CudaDriver(0).file_reader() and "yes",
    }
    # Nothing runs on a GPU without these.
    needed: dict[str, Callable[[], object]] = {
        "GPU": _gpu,
        "importing Numba": lambda: importlib.import_module("numba") and "works",
        "llvmlite's NVPTX target": _nvptx,
        "libdevice": lambda: importlib.import_module("stoker._jit.cuda").libdevice(),
        "nvJitLink": lambda: importlib.import_module("cuda.bindings.nvjitlink").version(),
    }
    for name, probe in (needed | probes).items():
        try:
            found = str(probe())
        except importlib.metadata.PackageNotFoundError:
            found = "missing"
        except Exception as error:
            found = f"no: {described(error)}"
            if name in needed:
                results.fail(f"{name}: {described(error)}")
        results.row("Found", {"what": name, "found": found})


def _processor() -> str:
    from stoker._jit.machine import processor

    return f"{processor()[1]}, {usable_cores()} usable cores"


def _nvidia_smi() -> str:
    query = "--query-gpu=name,driver_version,clocks.max.sm,power.limit"
    listed = subprocess.check_output(["nvidia-smi", query, "--format=csv,noheader"], timeout=30)
    return "; ".join(listed.decode().splitlines())


def _gpu() -> str:
    driver = CudaDriver(0)
    total = driver.memory_sizes()[2] >> 20
    return "{}, compute capability {}.{}, {:,} MiB".format(driver.name, *driver.capability, total)


def _nvptx() -> str:
    from llvmlite import binding as llvm

    llvm.initialize_all_targets()
    target = llvm.Target.from_triple("nvptx64-nvidia-cuda")
    return f"{target.name}, of LLVM {llvm.llvm_version_info[0]}"


def _nvjpeg() -> str:
    from cuda.pathfinder import load_nvidia_dynamic_lib

    return f"{load_nvidia_dynamic_lib('nvjpeg').abs_path}, version {nvjpeg.version()}"


def _jpeg_engine() -> str:
    return "starts" if CudaDriver(0).jpeg_decoder(False) else "this GPU has none"
