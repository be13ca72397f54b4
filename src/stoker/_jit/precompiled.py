"""Kernels that `stoker warmup` compiled ahead of time, for whole families of processors.

They lie in `$STOKER_PRECOMPILED/edition/family/`, which is only ever read. As with `PYTHONPATH`,
naming the folder is what makes it trusted, so it may belong to another user.
"""

import os
import stat
import warnings
from pathlib import Path

VARIABLE = "STOKER_PRECOMPILED"

_V2 = "cx16", "sahf", "popcnt", "sse3", "ssse3", "sse4.1", "sse4.2", "crc32"
_V3 = *_V2, "avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"
_V4 = *_V3, "avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"

# By architecture, and from the most capable down: LLVM's name for a family, and its features.
FAMILIES: dict[str, dict[str, tuple[str, ...]]] = {
    "x86_64": {"x86-64-v4": _V4, "x86-64-v3": _V3, "x86-64-v2": _V2},
    "aarch64": {"generic": ("neon", "fp-armv8", "crc")},
}
USUAL_FAMILY = {"x86_64": "x86-64-v3", "aarch64": "generic"}


def usable_folders(edition: str, features: str) -> list[Path]:
    """Returns the folders whose code runs on a processor with LLVM's `features`, best first."""
    if not (root := os.environ.get(VARIABLE)):
        return []
    present, top = set(features.split(",")), Path(root, edition).absolute()
    built = {
        top / family: needs
        for families in FAMILIES.values()
        for family, needs in families.items()
        if os.path.isdir(top / family)
    }
    usable = [at for at, needs in built.items() if present >= {f"+{name}" for name in needs}]
    if not built:
        problem = (
            "it has no kernels for these versions of stoker, Python and Numba, and its settings"
        )
    elif not usable:
        problem = f"this processor cannot run code for {', '.join(at.name for at in built)}"
    elif any(map(_is_open_to_all, (top.parent, top, *usable))):
        problem = "every user can write to it"
    else:
        return usable
    warnings.warn(f"{VARIABLE}={root} is ignored: {problem}", RuntimeWarning, stacklevel=1)
    return []


def _is_open_to_all(folder: Path) -> bool:
    return os.name == "posix" and bool(folder.stat().st_mode & stat.S_IWOTH)
