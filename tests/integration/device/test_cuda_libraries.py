"""As much of the real CUDA stack as runs without a GPU."""

import gpu_compiling
import pytest
from support import python

from stoker._core.kernel import KERNELS
from stoker.cli import _warmup, main


@pytest.mark.parametrize("name", gpu_compiling.NAMES)
def test_every_kernel_compiles(name):
    gpu_compiling.check(name, (9, 0))


def test_compiling_for_a_gpu_first_leaves_numba_whole():
    result = python(
        """
        import numba, numpy
        from stoker._compute.take.plan import TAKE_KERNEL
        from stoker._jit import cuda

        cuda.compile_ptx(TAKE_KERNEL)
        print(numba.njit(lambda count: numpy.ones(count).sum())(3))
        """
    )
    assert result.stdout == "3.0\n"


def test_warmup_compiles_for_a_gpu_that_is_not_there(tmp_path, monkeypatch):
    name = "claim_anchors"  # which has no version for the CPU
    monkeypatch.setattr(_warmup, "KERNELS", {name: KERNELS[name]})
    assert main(["warmup", str(tmp_path / "image"), "--gpu=8.6", "--jobs=1"]) == 0
    result = python(
        f"""
        from stoker._core.kernel import KERNELS
        from stoker._jit import cuda
        from stoker._jit import loading

        cuda.compile_ptx = None
        print(loading.gpu_code(KERNELS[{name!r}], (8, 6))[:4])
        """,
        STOKER_PRECOMPILED=str(tmp_path / "image"),
        STOKER_CACHE_DIR=str(tmp_path / "cache"),
    )
    assert (result.stdout, result.stderr) == ("b'\\x7fELF'\n", "")
