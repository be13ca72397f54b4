"""Compiles and assembles GPU kernels. As a script it takes them all, and needs no pytest."""

import re
import sys

import numpy as np

from stoker._core.kernel import KERNELS
from stoker._features import all_operators
from stoker._jit import cache
from stoker._jit.loading import gpu_code, ptx_recipe, runs_on

all_operators()
NAMES = [it.name for it in KERNELS.values() if runs_on(it, "gpu")]


def check(name, *capabilities):
    ptx = cache.stored(*ptx_recipe(KERNELS[name])).decode()
    assert re.findall(r"\.entry (\w+)\(\s*\.param \.[ub]64 \w+\s*\)", ptx) == [name]
    # The assembler may fuse a product or a sum that has no explicit rounding.
    assert not re.search(r"\.extern|\b(mul|add|sub)\.f(32|64)", ptx), name
    for capability in capabilities:
        code = gpu_code(KERNELS[name], capability)
        assert code.startswith(b"\x7fELF") and name.encode() in code


if __name__ == "__main__":
    for name in NAMES:
        check(name, (7, 5), (12, 0))
    print(
        f"{len(NAMES)} kernels compile on Python {sys.version.split()[0]}, NumPy {np.__version__}"
    )
