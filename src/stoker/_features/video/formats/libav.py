"""PyAV's own libavcodec, for kernels to call without the GIL.

PyAV gives up the GIL several times for each packet, and beside a busy thread must wait for it each
time. FFmpeg keeps its structures' layout within a major version, so only known versions are used.
"""

import ctypes
import importlib
import sys
from contextlib import suppress
from functools import cache
from typing import Any

from stoker._core.arrays import Array
from stoker._core.kernel import table_of
from stoker._features.video.kernels import LIBAV, LIBAV_FUNCTIONS, LIBAV_OPTIONS

_KNOWN = (62, 60), (63, 61)  # of libavcodec and libavutil, whose headers agree on what we use
_SEARCH_A_CLASS, _OFFSET_IN_AN_OPTION = 2, 16
# Threads may race to make the record, and kernels hold only the address of the one that they got.
_records: list[Array] = []


@cache
def _library() -> Any:
    with suppress(ImportError, OSError):
        versions = importlib.import_module("av").library_versions
        library = ctypes.CDLL(importlib.import_module("av.codec.context").__file__)
        is_known = (versions["libavcodec"][0], versions["libavutil"][0]) in _KNOWN
        if is_known and sys.maxsize > 2**32 and all(hasattr(library, it) for it in LIBAV_FUNCTIONS):
            return library
    return None


def _pointer(name: str, *arguments: Any) -> int:
    function = _library()[name]
    function.restype = ctypes.c_void_p
    return function(*arguments) or 0


@cache
def libav() -> Array | None:
    """Returns a LIBAV record, or None if PyAV is missing, is of another version, or hides them."""
    if (library := _library()) is None:
        return None
    fields = {name: ctypes.cast(library[name], ctypes.c_void_p).value for name in LIBAV_FUNCTIONS}
    context = ctypes.byref(ctypes.c_void_p(_pointer("avcodec_get_class")))
    for name in LIBAV_OPTIONS:
        if not (
            option := _pointer("av_opt_find", context, name.encode(), None, 0, _SEARCH_A_CLASS)
        ):
            return None
        fields[name] = ctypes.c_int.from_address(option + _OFFSET_IN_AN_OPTION).value
    _records.append(record := table_of(LIBAV, 1, **fields))
    return record


@cache
def decoder_named(name: str) -> int:
    """Returns the address of an `AVCodec`, or zero."""
    return 0 if libav() is None else _pointer("avcodec_find_decoder_by_name", name.encode())


def free_decoders(decoders: Array) -> None:
    """Frees the parts of DECODER records. One that was in use at a fork is left alone."""
    parts = {
        "context": "avcodec_free_context",
        "packet": "av_packet_free",
        "frame": "av_frame_free",
    }
    for decoder in decoders[(decoders["is_taken"] == 0) & (decoders["frame"] != 0)]:
        for name, function in parts.items():
            _library()[function](ctypes.byref(ctypes.c_void_p(int(decoder[name]))))
