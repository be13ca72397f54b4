"""As much of the real CUDA stack as runs without a GPU."""

import contextlib
import re

import numpy as np
import pytest
from support import encode, picture, python, reference, within_levels

from stoker._core.arrays import address_of
from stoker._core.kernel import KERNELS
from stoker._device.cuda_libraries import NvImageCodec, open_decoder
from stoker._device.driver import DecodeRequest, DecoderOptions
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


@pytest.fixture(scope="module")
def codec():
    """The real binding, with nvImageCodec's CPU back end and host buffers."""
    library = pytest.importorskip("nvidia.nvimgcodec")
    decoder = open_decoder(library, -99999, [library.BackendKind.CPU_ONLY], DecoderOptions(True, 0))
    return NvImageCodec(library, decoder, "__array_interface__", contextlib.nullcontext)


def decode(codec, files, colours="RGB", window=(8, 16, 21, 30)):
    targets = np.zeros((len(files), *window[2:], 1 if colours == "GRAY" else 3), np.uint8)
    requests = [
        DecodeRequest(file, *window, address_of(target))
        for file, target in zip(files, targets, strict=True)
    ]
    return codec.decode(requests, colours, 0)[0], targets


@pytest.mark.parametrize("colours", ["RGB", "BGR", "GRAY"])
def test_nvimagecodec_writes_regions_into_our_buffers(codec, colours):
    kinds = [(3, {"subsampling": 0}), (3, {"progressive": True}), (1, {})]
    files = [encode(picture(50, 70, channels), **options) for channels, options in kinds]
    taken, targets = decode(codec, files, colours)
    assert all(taken)
    for file, target in zip(files, targets, strict=True):
        expected = reference(file, "L" if colours == "GRAY" else "RGB")[8:29, 16:46]
        within_levels(2, 0.1)(target, expected[..., ::-1] if colours == "BGR" else expected)


def test_nvimagecodec_takes_jpeg_2000_and_refuses_bad_files_one_by_one(codec):
    pixels = picture(50, 70)
    broken = encode(pixels).copy()
    broken[bytes(broken).index(b"\xff\xc4") + 5 :][:16] = 255
    files = [np.zeros(99, np.uint8), encode(pixels, "JPEG2000"), broken]
    taken, targets = decode(codec, files)
    assert taken == [False, True, False]
    np.testing.assert_array_equal(targets[1], pixels[8:29, 16:46])
