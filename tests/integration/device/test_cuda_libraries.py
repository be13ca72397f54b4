"""As much of the real CUDA stack as runs without a GPU."""

import re

import pytest
from support import python

from stoker._core.kernel import KERNELS
from stoker._jit.loading import gpu_code, runs_on
from stoker.cli import _warmup, main


@pytest.mark.parametrize("name", [it.name for it in KERNELS.values() if runs_on(it, "gpu")])
def test_every_kernel_compiles(name):
    pytest.importorskip("numba_cuda")
    from stoker._jit import cuda

    ptx = cuda.compile_ptx(KERNELS[name], (7, 5))
    assert re.findall(r"\.entry (\w+)\(\s*\.param \.[ub]64 \w+\s*\)", ptx) == [name]
    assert not re.search(r"\.extern \.func|\bcall\b.*malloc", ptx)
    for capability in ((7, 5), (12, 0)):
        assert cuda.assemble(ptx, capability).startswith(b"\x7fELF")
    assert name.encode() in gpu_code(KERNELS[name], (9, 0))


def test_compiling_for_a_gpu_first_leaves_numba_whole():
    pytest.importorskip("numba_cuda")
    result = python(
        """
        import numba, numpy
        from stoker._compute.take.plan import TAKE_KERNEL
        from stoker._jit import cuda

        cuda.compile_ptx(TAKE_KERNEL, (8, 0))
        print(numba.njit(lambda count: numpy.ones(count).sum())(3))
        """
    )
    assert result.stdout == "3.0\n"


def test_warmup_compiles_for_a_gpu_that_is_not_there(tmp_path, monkeypatch):
    pytest.importorskip("numba_cuda")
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
