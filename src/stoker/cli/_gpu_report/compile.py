"""Compiles every kernel on all cores, which fills the cache, and loads those for the GPU."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor, as_completed

from stoker._core.kernel import KERNELS, Kernel
from stoker._device.cuda_driver import CudaDriver
from stoker._jit.loading import recipe, runs_on
from stoker._util.cores import usable_cores
from stoker.cli._gpu_report.results import Results
from stoker.cli._gpu_report.settings import Settings

_MOST_JOBS = 32  # each compiler takes several hundred megabytes


def run(settings: Settings, results: Results) -> None:
    def kernels_for(device: str) -> list[Kernel]:
        kernels = [kernel for kernel in KERNELS.values() if runs_on(kernel, device)]
        return kernels[:2] if settings.is_rehearsal else kernels

    with results.attempt("for the GPU"):
        driver = CudaDriver(0)
        for kernel in _compile_all(kernels_for("gpu"), driver.capability, results):
            with results.attempt(f"loading {kernel.name}"):
                driver.prepare([kernel])
    with results.attempt("for the CPU"):
        _compile_all(kernels_for("cpu"), None, results)


def _compile_all(
    kernels: list[Kernel], capability: tuple[int, int] | None, results: Results
) -> list[Kernel]:
    """Returns the kernels that compiled."""
    target = "the CPU" if capability is None else "sm_{}{}".format(*capability)
    jobs, began = min(usable_cores(), _MOST_JOBS), time.perf_counter()
    seconds: dict[Kernel, float | None] = {}
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) as pool:
        futures = {pool.submit(_compile, kernel, capability): kernel for kernel in kernels}
        for future in as_completed(futures):
            with results.attempt(f"{futures[future].name} for {target}"):
                seconds[futures[future]] = future.result()
    new = {kernel.name: taken for kernel, taken in seconds.items() if taken is not None}
    slowest = max(new, key=new.__getitem__, default=None)
    cells = {
        "target": target,
        "compiled": len(new),
        "in the cache already": len(seconds) - len(new),
        "processes": jobs,
        "seconds": time.perf_counter() - began,
        "slowest": "" if slowest is None else f"{slowest}, {new[slowest]:.1f} s",
    }
    results.row("Kernels", cells)
    return list(seconds)


def _compile(kernel: Kernel, capability: tuple[int, int] | None) -> float | None:
    """Returns the seconds that it took, or None if the kernel was in the cache."""
    from stoker._jit import cache

    name, make = recipe(kernel, capability)
    is_new, began = not cache.has(name), time.perf_counter()
    cache.stored(name, make)
    return time.perf_counter() - began if is_new else None
