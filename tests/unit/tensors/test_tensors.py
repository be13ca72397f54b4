import copy
import ctypes
import gc
import pickle
import weakref

import numpy as np
import pytest

from stoker.tensors import TensorCPU, TensorListCPU


def grid():
    return np.arange(12, dtype=np.int16).reshape(2, 2, 3).copy()


VIEWS = {
    "list": np.asarray,
    "sample": lambda tensors: np.asarray(tensors[1]),
    "tensor": lambda tensors: np.asarray(tensors.as_tensor()),
    "reshaped": lambda tensors: np.asarray(tensors.as_reshaped_tensor([12])),
    "dlpack of list": np.from_dlpack,
    "dlpack of sample": lambda tensors: np.from_dlpack(tensors[1]),
    "buffer": lambda tensors: np.asarray(tensors[1].__buffer__(0)),
    "broadcast": lambda tensors: np.asarray(TensorListCPU.broadcast(tensors[1], 3)[2]),
}


@pytest.mark.parametrize("view_of", VIEWS.values(), ids=VIEWS)
def test_a_view_keeps_the_memory_alive_and_no_longer(view_of):
    memory = grid()
    alive, tensors = weakref.ref(memory), TensorListCPU(memory)
    view = view_of(tensors)
    assert np.shares_memory(view, memory)
    tensors.reset()
    del memory, tensors
    gc.collect()
    assert alive() is not None
    assert view.flat[-1] == 11
    del view
    assert alive() is None


def test_a_view_outlives_changes_to_its_tensor():
    tensor = TensorCPU(grid()[:1].copy())
    view = np.asarray(tensor)
    tensor.squeeze()
    assert view.shape == (1, 2, 3)
    assert np.shares_memory(view, tensor)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_copies_own_their_memory(clone):
    tensors = TensorListCPU([np.arange(2), np.arange(3)], "W")
    twin, one = clone(tensors), clone(tensors[1])
    np.asarray(tensors[1])[:] = 0
    assert twin.at(1).tolist() == np.asarray(one).tolist() == [0, 1, 2]
    assert twin.layout() == one.layout() == "W"


@pytest.mark.parametrize("data", [grid().T, grid().astype(">i2"), np.frombuffer(b"ab", np.uint8)])
def test_what_cannot_be_shared_is_copied(data):
    for view in np.asarray(TensorCPU(data)), np.asarray(TensorListCPU(data).as_tensor()):
        np.testing.assert_array_equal(view, data)
        assert view.flags.carray
        assert not np.shares_memory(view, data)


def test_scattered_samples_are_gathered_on_demand():
    tensors = TensorListCPU([grid()[1], grid()[0]], contiguous=False)
    assert not tensors.is_dense_tensor()
    np.testing.assert_array_equal(tensors.as_array(), grid()[::-1])
    np.testing.assert_array_equal(tensors.as_reshaped_tensor([12]), grid()[::-1].ravel())
    with pytest.raises(ValueError, match="must be copied"):
        np.asarray(tensors, copy=False)


def test_a_contiguous_list_of_dlpack_objects_is_a_copy():
    memory = grid()
    tensors = TensorListCPU.from_dlpack_list(list(memory), contiguous=True)
    assert tensors.is_dense_tensor()
    assert not np.shares_memory(tensors, memory)


def test_ragged_samples_name_the_shapes_that_differ():
    with pytest.raises(RuntimeError, match=r"sample 0 has \[2\] and sample 1 has \[3\]"):
        TensorListCPU([np.arange(2), np.arange(3)]).as_array()


def test_indices_are_checked():
    tensors = TensorListCPU(grid())
    assert tensors.at(-1).tolist() == grid()[1].tolist()
    for index in (2, -3):
        with pytest.raises(IndexError, match=f"no sample {index} among 2"):
            tensors.at(index)
    with pytest.raises(TypeError):
        tensors[:1]
    with pytest.raises(IndexError, match="no axis 2"):
        tensors[0].squeeze(2)


def test_a_null_destination_is_refused():
    with pytest.raises(ValueError, match="null pointer"):
        TensorListCPU(grid()).copy_to_external(ctypes.c_void_p())


def test_changing_a_list_leaves_its_origin_alone():
    origin = TensorListCPU(grid(), "HW")
    TensorListCPU(origin).set_layout("AB")
    origin[0].set_layout("AB")
    assert origin.layout() == "HW"


def test_printing_shows_the_elements():
    text = str(TensorListCPU([np.uint8([1, 2]), np.uint8([3])], "W"))
    assert all(part in text for part in ("[1 2]", "[3]", "UINT8", 'layout="W"', "[(2,), (1,)]"))
