"""A mock of CUDA under the real CuPy, so that the real driver can run without a GPU.

It shows contexts, lifetimes, leaks and graph capture. It shows no races, since all work is done at
once; the emulated device is for those. `install` changes the process for good, so tests call it in
a process of their own, and before anything imports CuPy.
"""

from functools import cache

from mock_cuda.binding import bind
from mock_cuda.runtime import MockRuntime

_installed = []


def install(compiles=True):
    """Returns the mock. Unless it `compiles`, kernels' modules are stand-ins, which saves time."""
    if not _installed:
        _installed.append(MockRuntime())
        bind(_installed[0])
        _watch_compiling(_installed[0], compiles)
        _replace_nvjpeg(_installed[0])
    return _installed[0]


def _watch_compiling(mock, compiles):
    """Tells the mock which kernel each name stands for, since it runs kernels from their source."""
    from stoker._device import cuda_driver

    compiled = cuda_driver.gpu_code

    def gpu_code(kernel, capability):
        mock.kernels[kernel.name] = kernel
        return compiled(kernel, capability) if compiles else b"\x7fELF" + kernel.name.encode()

    cuda_driver.gpu_code = gpu_code
    if not compiles:
        cuda_driver.prepare_for_gpu = lambda kernels, capability: None


def _replace_nvjpeg(mock):
    import nvjpeg_stub

    from stoker._device.nvjpeg import decoder

    decoder.load_library = cache(lambda: nvjpeg_stub.on_mock(mock).library)
