"""A stand-in for nvJPEG, compiled from `stub.c` and nvJPEG's own header. Pillow makes its pixels.

It serves the emulated device, whose streams run late, and the mock of CUDA.
"""

import ctypes
import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from emulated_gpu import jpeg_window

from stoker._core.arrays import view_memory
from stoker._device.driver import NoGpuError

# The header needs two names from the rest of the toolkit, which its wheel does not bring.
_SHIMS = {
    "cuda_runtime_api.h": "#include <stddef.h>\ntypedef struct CUstream_st *cudaStream_t;\n",
    "library_types.h": "typedef enum { MAJOR_VERSION, MINOR_VERSION, PATCH_LEVEL }"
    " libraryPropertyType;\n",
}
_INT, _WORD, _TEXT = ctypes.c_int, ctypes.c_size_t, ctypes.c_char_p
_HOOKS = {
    "fault": ctypes.CFUNCTYPE(None, _TEXT),
    "has_context": ctypes.CFUNCTYPE(_INT),
    "enqueue": ctypes.CFUNCTYPE(None, _WORD, _WORD),
    "write": ctypes.CFUNCTYPE(None, _WORD, _WORD, _TEXT, *[_INT] * 4, _WORD, _WORD),
}


def header():
    """Returns the path of nvjpeg.h, from its wheel or the toolkit, or None."""
    places = [it for path in sys.path for it in Path(path).glob("nvidia/*/include/nvjpeg.h")]
    places.append(Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "include/nvjpeg.h"))
    return next(filter(Path.is_file, places), None)


@cache
def _compiled():
    if header() is None or not shutil.which("gcc"):
        raise NoGpuError("the stub of nvJPEG needs gcc and nvjpeg.h")
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(header(), folder)
        for name, text in _SHIMS.items():
            Path(folder, name).write_text(text)
        flags = "-shared", "-fPIC", "-Wall", "-Werror", f"-I{folder}", "-o", f"{folder}/stub.so"
        subprocess.run(["gcc", *flags, Path(__file__).with_name("stub.c")], check=True)
        return Path(folder, "stub.so").read_bytes()


class Stub:
    """One copy of the library. Index it by the names of its variables, such as "engines".

    `enqueue(stream, work)` queues work, and `bytes_at(address, size)` gives the device's memory.
    """

    _all = []  # noqa: RUF012 - a decoder's finaliser may call back at any later time

    def __init__(self, faults, enqueue, bytes_at, has_context):
        with tempfile.NamedTemporaryFile(suffix=f"-{len(self._all)}.so") as file:
            file.write(_compiled())
            file.flush()
            self.library = ctypes.CDLL(file.name)
        self._faults, self._queue, self._bytes_at = faults, enqueue, bytes_at
        self._has_context, self._hooks = has_context, []
        for name, prototype in _HOOKS.items():
            self._hooks.append(hook := prototype(self._guarded(getattr(self, f"_{name}"))))
            address = ctypes.cast(hook, ctypes.c_void_p).value
            ctypes.c_void_p.in_dll(self.library, f"stub_{name}").value = address
        self._all.append(self)

    def __getitem__(self, name):
        return _INT.in_dll(self.library, f"stub_{name}").value

    def __setitem__(self, name, value):
        _INT.in_dll(self.library, f"stub_{name}").value = value

    def _guarded(self, hook):
        def call(*arguments):
            try:
                return hook(*arguments)
            except Exception as error:  # which ctypes would only print
                self._faults.append(f"nvJPEG: {error!r}")
                return 0

        return call

    def _fault(self, condition):
        self._faults.append(f"nvJPEG requires {condition.decode()}")

    def _enqueue(self, stream, state):
        self._queue(stream, lambda: self.library.stub_finish(_WORD(state)))

    def _write(self, file, size, colours, top, left, height, width, target, pitch):
        pixels = jpeg_window(
            ctypes.string_at(file, size), colours.decode(), top, left, height, width
        )
        for y, row in enumerate(pixels.reshape(height, -1)):
            self._bytes_at(target + y * pitch, len(row))[:] = row


def on_mock(mock):
    """Returns a stub that runs on the mock of CUDA. Raises NoGpuError if it cannot be compiled."""

    def enqueue(stream, work):
        mock._stream(stream)
        work()

    def bytes_at(address, size):
        assert mock._holds(mock.memory, address, size), "the target is not in the device's memory"
        return view_memory(address, (size,), "B", None)

    return Stub(mock.faults, enqueue, bytes_at, lambda: bool(mock._thread.contexts))
