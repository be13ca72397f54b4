"""Turns anything into the cell of a tensor or a batch, with a given type, device and layout."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from stoker._compute.copy.plan import Copy
from stoker._core.arrays import DType
from stoker._core.batch import HostBatch, Stored
from stoker._core.enums import DALI_TYPES, NUMPY_TYPES, DALIDataType, enumeration_of, stored_type
from stoker._core.errors import Origin
from stoker._core.operands import ARRAY_PROTOCOLS
from stoker._core.plan import Window
from stoker._device.foreign import check_layout
from stoker._engine.invocation import attribute, on_host
from stoker.dynamic import _devices, _samples
from stoker.dynamic._cells import Cell, Holder, View, borrowed, shared
from stoker.dynamic._context import THREAD
from stoker.dynamic._devices import Device
from stoker.dynamic._dispatch import apply
from stoker.dynamic._samples import is_tensor_list, read_sample, read_tensor_list
from stoker.dynamic._types import ENUMERATIONS, type_id


def numpy_type(dtype: Any) -> DType | None:
    if dtype is not None and type_id(dtype) not in NUMPY_TYPES | ENUMERATIONS:
        raise TypeError(f"tensors cannot have elements of type {dtype}")
    return None if dtype is None else stored_type(type_id(dtype))


def enumeration(data: Any, dtype: Any) -> DALIDataType | None:
    """Returns the enumeration whose members a new tensor holds, if it does."""
    if dtype is None:
        return getattr(data, "_enumeration", None) or enumeration_of(data)
    return type_id(dtype) if type_id(dtype) in ENUMERATIONS else None


def as_sample(data: Any, dtype: DType | None, pad: bool = False) -> Cell | View:
    """Returns `data` as the cell of one sample. A batch gains a first axis."""
    if isinstance(data, Holder):
        return _stacked(data._cell, pad) if data._is_batch else data._cell
    if is_tensor_list(data):
        return _stacked(read_tensor_list(data), pad)
    if isinstance(data, list | tuple) and data and isinstance(data[0], Holder):
        return _stacked(as_samples(data, dtype), pad)
    return read_sample(data, dtype)


def as_samples(data: Any, dtype: DType | None) -> Cell | View:
    """Returns `data` as the cell of a batch. A tensor or an array loses its first axis."""
    if isinstance(data, Holder) and data._is_batch:
        return data._cell
    if is_tensor_list(data):
        return read_tensor_list(data)
    if any(hasattr(data, name) for name in ARRAY_PROTOCOLS) or not isinstance(data, Iterable):
        return View(as_sample(data, dtype), Stored.unstacked)
    items = list(data)
    if not items:
        if dtype is None:
            raise ValueError("a batch without samples needs a `dtype`")
        return Cell(HostBatch.of_array(np.empty(0, dtype)))
    if all(type(item) in (bool, int, float) for item in items):
        return View(read_sample(items, dtype), Stored.unstacked)
    if any(isinstance(item, Holder) and item._is_batch for item in items):
        raise TypeError("a batch is made of tensors, not of batches; pass their `tensors`")
    if dtype is None and any(map(_is_blank, items)):  # those take the type of the others
        dtype = next((as_sample(it, None).value.dtype for it in items if not _is_blank(it)), None)
    cells = [as_sample(item, dtype) for item in items]
    device = device_of(cells[0])
    cells = [converted(cell, dtype, device, None, False, "dynamic.batch") for cell in cells]
    if all(isinstance(cell, Cell) and cell.is_shared for cell in cells):
        return shared(_samples.joined([cell.evaluate() for cell in cells]))
    return borrowed(_samples.joined([cell.operand().evaluate() for cell in cells]))


def _is_blank(item: Any) -> bool:
    return isinstance(item, list | tuple) and all(map(_is_blank, item))


def _stacked(cell: Cell | View, pad: bool) -> Cell | View:
    value = cell.evaluate()
    if pad and not value.is_uniform:
        cell = _padded(cell.operand())
    elif not value.is_uniform:
        try:
            value.require_uniform()
        except ValueError as error:
            raise ValueError(f"{error}; resize or crop them, or pass `pad=True`") from None
    elif not value.is_contiguous:
        cell = Cell(cell.operand().evaluate().copy())
    return View(cell, _samples.stacked)


def _padded(cell: Cell) -> Cell:
    value = cell.evaluate()
    largest = np.tile(value.shapes.max(axis=0), (len(value), 1))
    unlabelled = value.relabelled("")  # so that channels are padded like any other axis
    plan = Copy(unlabelled, window=Window.whole(largest), fill=np.zeros(1, np.float32))
    plan.layout = value.layout
    attribute(plan, Origin.of_caller("dynamic.as_tensor"))
    padded = Cell(plan, cell.gpu)
    padded.defer((), THREAD.contexts[-1])
    return padded


def device_of(cell: Cell | View) -> Device:
    return Device.CPU if cell.gpu is None else Device("gpu", cell.gpu.device_id)


def converted(
    cell: Cell | View, dtype: DType | None, device: Any, layout: str | None, copy: bool, name: str
) -> Cell | View:
    """Returns a cell with that dtype, device and layout.

    Unless `copy`, that is `cell` itself if nothing is to change, and a view if only the layout is.
    """
    original = cell
    if device is not None:
        cell = _moved(cell, _devices.device(device), name)
    if dtype is not None and dtype != cell.value.dtype:
        cell = apply("cast", cell, name, dtype=DALI_TYPES[dtype])
    if copy and cell is original:
        cell = _copied(cell, name)
    if layout is not None and layout != cell.value.layout:
        if not isinstance(layout, str):
            raise TypeError(f"a layout must be a string, got {layout!r}")
        check_layout(layout, cell.value.ndim)

        def relabelled(value: Stored) -> Stored:
            return value.relabelled(layout)

        cell = View(cell, relabelled)
    return cell


def _copied(cell: Cell | View, name: str) -> Cell:
    """Returns a copy. Memory that the user cannot reach is copied only when it is to be shared."""
    operand = cell.operand()
    if operand.depth:
        return apply("_to_gpu" if operand.gpu else "_to_cpu", operand, name)
    return borrowed(operand.evaluate()) if operand.is_borrowed else operand


def _moved(cell: Cell | View, device: Device, name: str) -> Cell | View:
    if device.device_type == "gpu" and not _devices.find_gpu(
        device.device_id, Origin.of_caller(name)
    ):
        return cell
    if device == device_of(cell):
        return cell
    if cell.gpu is not None:
        cell = Cell(on_host(cell.evaluate()))
    return cell if device == Device.CPU else apply("_to_gpu", cell, name, device=device)
