"""The variables that give the parts the tests, carried wheels and libdevice."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import stoker
from stoker.cli._gpu_report.settings import Settings


def environment_for(settings: Settings, wheels: Path | None) -> dict[str, str]:
    """Wheels in the subfolder `spare` are used only if Numba fails to import without them."""
    environment = os.environ | {"PYTHONUNBUFFERED": "1"}
    if settings.clone is not None:
        _prepend(environment, "PYTHONPATH", Path(stoker.__file__).parents[1])
        _prepend(environment, "PYTHONPATH", settings.clone / "tests")
    if wheels is not None:
        _add_wheels(environment, wheels, settings.scratch / "site")
        if (wheels / "spare").is_dir() and not _imports_numba(environment):
            print(f"Numba cannot be imported, so the wheels in {wheels / 'spare'} are used too")
            _add_wheels(environment, wheels / "spare", settings.scratch / "spare")
    if not {"CUDA_PATH", "CUDA_HOME"} & environment.keys() and (nvcc := shutil.which("nvcc")):
        toolkit = Path(nvcc).resolve().parents[1]
        if (toolkit / "nvvm").is_dir():  # which has libdevice
            environment["CUDA_PATH"] = str(toolkit)
    return environment


def _prepend(environment: dict[str, str], variable: str, path: Path) -> None:
    environment[variable] = os.pathsep.join(filter(None, (str(path), environment.get(variable))))


def _add_wheels(environment: dict[str, str], folder: Path, site: Path) -> None:
    if not (files := sorted(folder.glob("*.whl"))):
        raise ValueError(f"{folder} has no wheels")
    options = "--quiet", "--no-index", "--no-deps", "--no-compile", "--no-cache-dir"
    command = [sys.executable, "-m", "pip", "install", *options, "--target", str(site)]
    if subprocess.run([*command, *map(str, files)]).returncode:
        raise ValueError(f"pip could not install the wheels in {folder}")
    _prepend(environment, "PYTHONPATH", site)
    # NVIDIA's finder of libraries looks only in the interpreter's own site-packages.
    for libraries in site.glob("nvidia/*/lib"):
        _prepend(environment, "LD_LIBRARY_PATH", libraries)


def _imports_numba(environment: dict[str, str]) -> bool:
    command = [sys.executable, "-c", "import numba"]
    return subprocess.run(command, env=environment, capture_output=True).returncode == 0
