"""The real driver and the real CuPy, over a mock of CUDA."""

import re
import sys

import pytest
from support import ROOT, python

from stoker._device.cuda_driver import CudaDriver
from stoker._device.driver import NoGpuError

PYTEST = """
import sys, pytest
sys.modules.update(dict.fromkeys(sys.argv[1].split()))
sys.exit(pytest.main(["-q", "-rs", "-p", "no:cacheprovider", "--real-gpu", *sys.argv[2:]]))
"""


def on_a_gpu(*arguments, without):
    """Runs tests as on a GPU machine that lacks some libraries, and returns what they print."""
    done = python(PYTEST, without, *arguments, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Exception ignored" not in done.stderr
    return done.stdout


def test_the_driver_passes_its_checks_without_numba_cuda():
    pytest.importorskip("cupy"), pytest.importorskip("av")
    files = ("integration/device/driver_checks.py", "unit/device/test_gpu_streams.py")
    paths = [ROOT / "tests" / name for name in files]
    printed = on_a_gpu("--mock-cuda=compiling", "--no-skips", *paths, without="numba_cuda")
    assert int(re.search(r"(\d+) passed", printed)[1]) >= 35


def test_the_real_tests_are_chosen_by_marker_and_skipped_for_a_missing_library():
    folders = [ROOT / "tests/unit" / name for name in ("features/video", "features/arrays")]
    folders.append(ROOT / "tests/unit/contract/test_contract.py")
    chosen = ROOT / "tests/unit/operators/test_indexing.py"
    printed = on_a_gpu("--collect-only", *folders, chosen, without="av astropy imagecodecs")
    assert "needs av" in printed and "devices_agree[resize]" in printed
    tests = [line for line in printed.splitlines() if chosen.name in line]
    assert tests and all(re.search(r"\bgpu\b", line) for line in tests)


def test_a_cupy_that_cannot_be_imported_is_explained(tmp_path, monkeypatch):
    (tmp_path / "cupy.py").write_text("raise AttributeError('numpy has no such thing')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "cupy", raising=False)
    with pytest.raises(NoGpuError, match=r"CuPy cannot be imported.*no such thing.*pip install"):
        CudaDriver(0)


def test_a_users_kernel_compiles_though_numpy_has_no_row_stack():
    pytest.importorskip("numba_cuda")
    script = """
        import numba.np.arrayobj, numpy, user_kernels
        from stoker._device.cuda_numba import numba_cuda

        if vars(numpy).pop("row_stack", None):  # after Numba, which goes by NumPy's version
            numpy.__all__.remove("row_stack")
        image = numba.types.Array(numba.types.uint8, 3, "C")
        ptx, _ = numba_cuda().compile_ptx(user_kernels.rotate_on_gpu, (image, image), cc=(7, 5))
        print(".entry" in ptx, hasattr(numpy, "row_stack"))
    """
    done = python(script)
    assert done.stdout == "True False\n", done.stderr


@pytest.mark.parametrize(
    ("source", "complaint"),
    [(None, "needs numba-cuda; install"), ("import cuda.gone", "cannot be imported.*cuda.gone")],
)
def test_a_missing_or_broken_numba_cuda_is_explained(tmp_path, monkeypatch, source, complaint):
    from stoker._device.cuda_numba import numba_cuda

    monkeypatch.setitem(sys.modules, "numba_cuda", None)
    if source is not None:
        (tmp_path / "numba_cuda.py").write_text(source)
        monkeypatch.syspath_prepend(tmp_path)
        del sys.modules["numba_cuda"]
    with pytest.raises(ImportError, match=f"numba_function.*{complaint}"):
        numba_cuda.__wrapped__()
