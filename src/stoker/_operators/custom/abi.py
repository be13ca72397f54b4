"""The structures of `include/stoker.h`."""

import ctypes

import numpy as np

VERSION = 1
ENTRY_POINT = "stoker_plugin"
MAX_NDIM = 8
INTEGER, REAL, TEXT = range(3)

TENSOR = np.dtype(
    [
        ("data", np.int64),
        ("type", np.int64),
        ("ndim", np.int64),
        ("shape", np.int64, (MAX_NDIM,)),
        ("layout", "S16"),
    ]
)
SAMPLE = np.dtype([("outputs", np.int64), ("inputs", np.int64), ("arguments", np.int64)])

RunOnGpu = ctypes.CFUNCTYPE(ctypes.c_char_p, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p)


class Argument(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("doc", ctypes.c_char_p),
        ("kind", ctypes.c_int64),
        ("default_value", ctypes.c_char_p),
    )


class Operator(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("doc", ctypes.c_char_p),
        ("input_count", ctypes.c_int64),
        ("output_count", ctypes.c_int64),
        ("argument_count", ctypes.c_int64),
        ("arguments", ctypes.POINTER(Argument)),
        ("setup", ctypes.c_void_p),
        ("run_cpu", ctypes.c_void_p),
        ("run_gpu", ctypes.c_void_p),
    )


class Plugin(ctypes.Structure):
    _fields_ = (
        ("abi_version", ctypes.c_int64),
        ("operator_count", ctypes.c_int64),
        ("operators", ctypes.POINTER(Operator)),
    )
