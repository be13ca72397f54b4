"""Each case is an expression that must give the same result, or the same error, on DALI."""

import ctypes

import numpy as np
import pytest

import stoker


def grid():
    return np.arange(12, dtype=np.int16).reshape(2, 2, 3)


def ragged():
    return [np.ones((1, 2), np.float32), np.zeros((3, 2), np.float32)]


def after(subject, method, *args):
    return getattr(subject, method)(*args), subject


def after_writing_to_the_source(make):
    source = grid()
    made = make(source)
    source += 1
    return made


def copied_out(subject):
    destination = np.zeros(32, np.uint8)
    subject.copy_to_external(ctypes.c_void_p(destination.ctypes.data))
    return destination


def plain(value):
    """A result in terms that belong to neither library."""
    kind = type(value).__name__
    if kind == "TensorCPU":
        return repr(value), value.shape(), value.ndim(), value.layout(), plain(np.array(value))
    if kind == "TensorListCPU":
        return repr(value), value.shape(), value.layout(), [plain(tensor) for tensor in value]
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tolist()
    if isinstance(value, list | tuple):
        return kind, [plain(item) for item in value]
    return repr(value)


def outcome(lib, case):
    names = {"T": lib.tensors.TensorCPU, "L": lib.tensors.TensorListCPU, "types": lib.types}
    try:
        return plain(eval(case, globals() | names))
    except (TypeError, ValueError, LookupError, RuntimeError) as error:
        return TypeError if isinstance(error, TypeError) else type(error)


CASES = """
T(grid()), T(grid(), "HWC"), T(grid(), layout="HWC", is_pinned=False), T(b"ab"), T(np.float32(2))
T(grid().__dlpack__(), "HWC"), L(grid().__dlpack__(), "HW")
L(grid()), L(grid(), "HW"), L(np.arange(3)), L(np.zeros((30, 2))), L([])
L(ragged()), L([T(x) for x in ragged()], "HW"), L([T(grid(), "HWC")]), L([T(grid(), "HWC")], "CHW")
L(L(grid(), "HW")), L(L(grid(), "HW"), "AB")
L.from_dlpack_list(ragged(), "HW"), L.broadcast(T(grid(), "HWC"), 2)
T(grid()).dtype, L(grid()).dtype, L([]).dtype, L(grid()).ndim(), len(L(grid()))
L(grid(), "HW")[-1], L(grid())[np.int64(0)], L(grid()).at(1), L(np.arange(3)).at(1)
L(grid()).as_array(), np.array(L(grid())), L([]).as_array(), np.from_dlpack(T(grid()))
L(grid(), "HW").as_tensor(), L(grid()).as_tensor(), L(np.arange(3)).as_tensor()
[L(grid(), "HW").as_reshaped_tensor(shape) for shape in ([12], [4, 3], [3, 2, 2])]
L(ragged()).as_reshaped_tensor([8])
L(grid()).is_dense_tensor(), L(ragged()).is_dense_tensor(), L([grid(), grid()]).is_dense_tensor()
L.broadcast(T(grid()), 2).is_dense_tensor()
[T(x).data_ptr() == L(x).data_ptr() == x.ctypes.data for x in [grid()]]
[x.as_cpu() is x for x in (T(grid()), L(grid()))]
[T(grid(), "HWC").get_property(name) for name in ("layout", "source_info", "other")]
T(grid()).source_info(), [int(part) for part in T(grid()).__dlpack_device__()]
[after(T(grid()[:1, :1], "HWC"), "squeeze", *dim) for dim in ([], [1], [-3], [2])]
after(T(np.ones((1, 1)), "HW"), "squeeze")
after(T(-grid()), "reinterpret", types.UINT16), after(L(-grid(), "HW"), "reinterpret", types.UINT16)
after(T(grid()), "set_layout", "ABC"), after(T(grid(), "ABC"), "set_layout", None)
after(L(grid()), "set_layout", "AB"), after(L(grid(), "AB"), "set_layout", "")
after(L(grid(), "AB"), "reset")
copied_out(T(grid())), copied_out(L(grid())), copied_out(L(ragged()))
after_writing_to_the_source(lambda x: (T(x), L(x), L(x)[0], L(x).as_tensor()))
after_writing_to_the_source(lambda x: (L(x).at(0), L(x).as_array()))
after_writing_to_the_source(lambda x: (L([T(x)]), L([T(x)], contiguous=False)))
after_writing_to_the_source(lambda x: (L.broadcast(T(x), 2), L.from_dlpack_list([x])))
types.NCHW, types.NHWC, types.NFCHW, types.NFHWC, types.SAME, types.CPU_ONLY_DEVICE_ID
types.TensorLayout("HW") == "HW", str(types.TensorLayout("HW")), len(types.TensorLayout("HW"))
list(types.PipelineAPIType), types.CUDAStream().ptr, types.CUDAStream(3).ptr
vars(types.SampleInfo(1, 2, 3, 4)), vars(types.BatchInfo(1, 2))
[types.to_dali_type(x) for x in (np.float64, np.dtype("u2"), np.bool_, bool, float, "int8")]
[types.to_dali_type(x) for x in ("half", "float", "double", "short", "long")]
[types.to_numpy_type(types.DALIDataType(number)) for number in range(12)]
""".strip().splitlines()

ERRORS = """
T(grid(), "HW")
L(grid(), "HWC")
T([1, 2])
L([T(grid()), T(grid().astype(np.int8))])
L(grid())[2]
L(ragged()).as_array()
L(ragged()).as_tensor()
L(grid()).as_reshaped_tensor([4, 4])
L(grid()).as_reshaped_tensor([-1, 3])
L.broadcast(T(grid()), 2).data_ptr()
T(grid()).reinterpret(types.UINT8)
L(grid()).reinterpret(types.INT32)
T(grid()).set_layout("AB")
types.to_dali_type(int)
types.to_dali_type(np.complex64)
types.to_numpy_type(types.STRING)
""".strip().splitlines()


@pytest.mark.parametrize("case", CASES + ERRORS)
def test_same_outcome(dali, case):
    theirs = outcome(dali, case)
    assert isinstance(theirs, type) == (case in ERRORS)
    assert outcome(stoker, case) == theirs


@pytest.mark.parametrize("enumeration", ["DALIDataType", "DALIImageType", "DALIInterpType"])
def test_same_numbering(dali, enumeration):
    for member in getattr(stoker.types, enumeration):
        assert getattr(stoker.types, member.name) is member
        assert int(member) == int(getattr(dali.types, member.name))


def test_pytorch_shares_memory_both_ways():
    torch = pytest.importorskip("torch")
    original = torch.arange(6, dtype=torch.float16).reshape(2, 3)
    tensors = stoker.tensors.TensorListCPU(original)
    assert tensors.dtype == stoker.types.to_dali_type(original.dtype) == stoker.types.FLOAT16
    assert torch.from_dlpack(tensors).data_ptr() == original.data_ptr()
    assert torch.from_dlpack(tensors[1]).data_ptr() == original[1].data_ptr()
