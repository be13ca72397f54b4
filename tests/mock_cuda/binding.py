"""Sends the calls of CuPy, and of whatever loads `libcuda.so.1`, to a Python object's methods.

CuPy's modules call its wrappers of CUDA through the pointers in `__pyx_capi__`, which they read
when they are imported. Those are replaced by C functions, since a callback of ctypes cannot raise.
"""

import ctypes
import importlib
import importlib.util
import re
import subprocess
import sys
import tempfile
from pathlib import Path

_PRELUDE = """
typedef void *Object;
int PyGILState_Ensure(void), Py_IsInitialized(void);
void PyGILState_Release(int), Py_DecRef(Object), PyErr_WriteUnraisable(Object);
Object PyObject_CallMethod(Object, const char *, const char *, ...);
long PyLong_AsLong(Object);
double PyFloat_AsDouble(Object);
Object mock;
static long as_long(Object it, long failed) {
    if (!it) return failed;
    long value = PyLong_AsLong(it);
    Py_DecRef(it);
    return value;
}
static float as_float(Object it) {
    if (!it) return 0;
    float value = PyFloat_AsDouble(it);
    Py_DecRef(it);
    return value;
}
"""
_DRIVER_FUNCTION = """
int {name}(long a, long b, long c) {{
    if (!Py_IsInitialized()) return 4;
    int state = PyGILState_Ensure();
    Object result = PyObject_CallMethod(mock, "{name}", "lll", a, b, c);
    if (!result) PyErr_WriteUnraisable(0);
    int status = as_long(result, 999);
    PyGILState_Release(state);
    return status;
}}
"""
_NOT_SUPPORTED = 801
# By C type: ours, and its letter for `PyObject_CallMethod`.
_TYPES = {
    "PyObject *": ("Object", "O"),
    "int": ("int", "i"),
    "unsigned int": ("int", "i"),
    "intptr_t": ("long", "l"),
    "size_t": ("long", "l"),
}
_RESULTS = {
    "PyObject *": "Object {} {{ return {}; }}",
    "float": "float {} {{ return as_float({}); }}",
    "int": "int {} {{ return as_long({}, -1); }}",
    "intptr_t": "long {} {{ return as_long({}, 0); }}",
}

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_set_pointer = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_void_p)(
    ("PyCapsule_SetPointer", ctypes.pythonapi)
)


def bind(mock):
    assert "cupy" not in sys.modules, "CuPy has read the pointers already"
    wrapped = [
        (module, name, capsule)
        for part in ("runtime", "driver")
        for module in [importlib.import_module(f"cupy_backends.cuda.api.{part}")]
        for name, capsule in module.__pyx_capi__.items()
        if hasattr(mock, name)
    ]
    ours = {name for name in dir(mock) if re.match("cu[A-Z]", name)}
    source = [
        _PRELUDE,
        *(_wrapper(name, _capsule_name(capsule).decode()) for _, name, capsule in wrapped),
        *(_DRIVER_FUNCTION.format(name=name) for name in ours),
        *(f"int {name}(void) {{ return {_NOT_SUPPORTED}; }}" for name in _ffmpeg_needs() - ours),
    ]
    with tempfile.TemporaryDirectory() as folder:
        # Whatever asks for that name later gets this library.
        command = ["cc", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-xc", "-"]
        subprocess.run(
            [*command, "-o", f"{folder}/m.so"], input="\n".join(source).encode(), check=True
        )
        library = ctypes.CDLL(f"{folder}/m.so")
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(mock))  # destructors call it as the process ends
    ctypes.c_void_p.in_dll(library, "mock").value = id(mock)
    for module, name, capsule in wrapped:
        _set_pointer(capsule, ctypes.cast(library[f"mock_{name}"], ctypes.c_void_p))
        setattr(module, name, getattr(mock, name))


def _wrapper(name, signature):
    result, declared = re.fullmatch(r"(.*?) ?\((.*)\)", signature).groups()
    kinds = [_TYPES[it] for it in declared.split(", ") if "__pyx" not in it and it != "void"]
    parameters = ", ".join(f"{kind} a{n}" for n, (kind, _) in enumerate(kinds))
    letters = "".join(letter for _, letter in kinds)
    values = "".join(f", a{n}" for n in range(len(kinds)))
    call = f'PyObject_CallMethod(mock, "{name}", "({letters})"{values})'
    result = "PyObject *" if result.endswith("*") else result
    return _RESULTS[result].format(f"mock_{name}({parameters})", call)


def _ffmpeg_needs():
    """Returns the names that FFmpeg looks up, since it gives up if one is missing."""
    if (spec := importlib.util.find_spec("av")) is None:
        return set()
    files = Path(spec.origin).parent.with_name("av.libs").glob("libavutil*")
    text = b"".join(map(Path.read_bytes, files))
    return {name.decode() for name in re.findall(rb"(?<=\0)cu[A-Z]\w+(?=\0)", text)}
