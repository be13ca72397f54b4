"""From the user's call to cells: finds its batch size, its device and its random generator."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from stoker._core import argtypes
from stoker._core.errors import Origin
from stoker._core.operator import REGISTRY, Operator, Seeded
from stoker._device.batch import DeviceBatch
from stoker._device.gpu import Gpu
from stoker._engine.invocation import on_host
from stoker.dynamic import _devices
from stoker.dynamic._calls import Call, template_for
from stoker.dynamic._capture import submit
from stoker.dynamic._cells import Cell, Holder, View
from stoker.dynamic._context import THREAD, EvalMode
from stoker.dynamic._devices import Device
from stoker.dynamic._rng import RNG, get_default_rng
from stoker.dynamic._samples import is_tensor_list, read_operand, read_tensor_list

_BATCH_SIZE = argtypes.at_least(0)


class _Bare(Holder):
    """Lets a bare cell be passed where a tensor or a batch is expected."""

    def __init__(self, cell: Cell | View, is_batch: bool = True) -> None:
        self._cell, self._is_batch = cell, is_batch


class Outputs(NamedTuple):
    cells: list[Cell]
    is_batch: bool
    is_list: bool


def dispatch(
    declaration: type[Operator], inputs: Sequence[Any], keywords: dict[str, Any], name: str
) -> Outputs:
    """Makes a call, and returns its cells. `name` is for errors, and `keywords` is used up."""
    origin = Origin.of_caller(name, own_frames=2)
    try:
        size = checked_batch_size(keywords.pop("batch_size", None))
        asked = keywords.pop("device", None)
        rng = _rng(keywords) if issubclass(declaration, Seeded) else None
        while inputs and inputs[-1] is None:
            inputs = inputs[:-1]
        operands, names = [], []
        for data in inputs:
            cell, size = _operand(data, size)
            operands.append(cell)
        device, gpu = _placed(declaration, asked, operands, origin)
        for key, data in keywords.items():
            if is_tensor_list(data):
                data = _Bare(read_tensor_list(data))
            if isinstance(data, Holder):
                argument = declaration.arguments.get(key)
                if data._is_batch or (argument is not None and argument.per_sample):
                    keywords[key], size = _operand(data, size)
                    if key in declaration.arguments:
                        operands.append(keywords[key])
                        names.append(key)
                else:
                    keywords[key] = np.array(on_host(data._cell.evaluate()).sample(0))
    except (TypeError, ValueError) as error:
        error.args = (f"{name}: {error}",)
        raise
    count = 1 if size is None else size
    template = template_for(declaration, len(inputs), keywords, count, device, gpu, origin)
    call = Call(template, tuple(operands), tuple(names), count, gpu, origin)
    cells = submit(call, rng, THREAD.contexts[-1])
    if THREAD.modes[-1] is not EvalMode.eager:
        obey_mode(cells)
    return Outputs(cells, size is not None, template.returns_list)


def obey_mode(cells: Sequence[Cell]) -> None:
    mode = THREAD.modes[-1]
    if mode in (EvalMode.sync_cpu, EvalMode.sync_full):
        for value in map(Cell.evaluate, cells):
            if mode is EvalMode.sync_full and isinstance(value, DeviceBatch):
                value.synchronize()


def checked_batch_size(size: Any) -> int | None:
    try:
        return size if size is None else _BATCH_SIZE.parse(size)
    except (TypeError, ValueError) as error:
        raise type(error)(f"`batch_size` must be a number of samples, got {size!r}") from None


def _rng(keywords: dict[str, Any]) -> RNG:
    if keywords.get("seed") is not None:
        raise TypeError("there is no `seed`; pass `rng=random.RNG(seed)`, made outside the loop")
    rng = keywords.pop("rng", None)
    if rng is not None and not isinstance(rng, RNG):
        raise TypeError(f"`rng` must be a `random.RNG`, got {type(rng).__name__}")
    return rng or get_default_rng()


def _operand(data: Any, size: int | None) -> tuple[Cell, int | None]:
    """Returns the cell to read, and the call's batch size as far as it is known then."""
    if isinstance(data, Holder):
        cell, is_batch = data._cell.operand(), data._is_batch
    elif is_batch := is_tensor_list(data):
        cell = read_tensor_list(data).operand()
    else:
        cell = read_operand(data)
    if not is_batch:
        return cell, size
    if size not in (None, len(cell.value)):
        raise ValueError(
            f"all batches of a call, and `batch_size`, must have the same number of samples, got "
            f"{size} and {len(cell.value)}"
        )
    return cell, len(cell.value)


def _placed(
    declaration: type[Operator], asked: Any, inputs: Sequence[Cell], origin: Origin
) -> tuple[str, Gpu | None]:
    """Returns the device's name among the declaration's, and the GPU unless it falls back."""
    held = None
    for cell in inputs:
        if cell.gpu is not None:
            if held is not None and held.device_id != cell.gpu.device_id:
                raise ValueError("the inputs are on different GPUs; move them with `.gpu(index)`")
            held = cell.gpu
    if asked is None:
        return ("gpu", held) if held and "gpu" in declaration.devices else ("cpu", None)
    device = Device("gpu") if asked == "mixed" else _devices.device(asked)
    if device.device_type == "cpu":
        return "cpu", None
    names = [name for name in declaration.devices if name != "cpu"]
    if not names:
        raise ValueError(f"it runs only on the CPU, but `device` is {asked!r}")
    if held is None:
        return names[0], _devices.find_gpu(device.device_id, origin)
    if asked not in ("gpu", "cuda", "mixed") and held.device_id != device.device_id:
        raise ValueError(f"`device` is {device}, but an input is on GPU {held.device_id}")
    return names[0], held


def apply(operator: str, cell: Cell | View, name: str, **keywords: Any) -> Cell:
    """Calls a registered operator on all samples of one cell."""
    return dispatch(REGISTRY[operator], [_Bare(cell)], keywords, name).cells[0]
