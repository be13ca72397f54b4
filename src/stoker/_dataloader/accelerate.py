"""Keeps our loader under Accelerate, which builds a plain one of its own from the one it is given.

Loaders of any other class pass through these wrappers unchanged.
"""

import inspect
import sys
from collections.abc import Callable, Mapping
from functools import partial, wraps
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import torch
from torch.utils.data import IterableDataset

from stoker._alias.site._stoker_after_import import after_import

_MODULE = "accelerate.data_loader"
_ITERATION, _FINISHED = "_iteration", "_iterator_finished"
_INHERITED = "device", "hw_decoder_load", "num_threads", "on_error", "error_limit"
_INHERITED_PRIVATELY = "_moves_to", "_origin", "_recovery", "_is_proven"


def install(ours: type) -> None:
    """Wraps Accelerate's functions now, or when it is imported."""
    after_import(_MODULE, partial(_wrap_loaders, ours))
    after_import("accelerate.checkpointing", partial(_wrap_checkpoints, ours))


def without_additions(state: Any) -> Any:
    """Returns our state, of one that a prepared loader gave."""
    if not isinstance(state, Mapping):
        return state
    return {key: it for key, it in state.items() if key not in (_ITERATION, _FINISHED)}


def _wrap(ours: type, module: Any, **wrappers: Callable[[type, Any], Any]) -> bool:
    """Replaces a module's functions, once. Returns whether it has done so now."""
    # Under `stoker run --dataloader`, we are imported while that module is still being run.
    if not all(hasattr(module, it) for it in wrappers) or hasattr(module, "_keeps_stoker"):
        return False
    module._keeps_stoker = True
    for name, wrapped in wrappers.items():
        original = getattr(module, name)
        wrapper = wrapped(ours, original)
        for user in list(sys.modules.values()):  # which may have imported the function by name
            if (type(user) is ModuleType or user is module) and vars(user).get(name) is original:
                setattr(user, name, wrapper)
    return True


def _wrap_checkpoints(ours: type, module: Any) -> None:
    _wrap(ours, module, save_accelerator_state=_saving, load_accelerator_state=_loading)


def _wrap_loaders(ours: type, module: Any) -> None:
    if not hasattr(module, "DataLoaderAdapter"):
        return
    if not _wrap(ours, module, prepare_data_loader=_keeping, skip_first_batches=_keeping):
        return
    for owner, name, method in (
        (module.DataLoaderAdapter, "_update_state_dict", _update_state),
        (module.DataLoaderAdapter, "load_state_dict", _load_state),
        (module.DataLoaderDispatcher, "_fetch_batches", _fetch_batches),
    ):
        if hasattr(owner, name):  # another version's private names must not break its import
            setattr(owner, name, _for_ours(ours, getattr(owner, name), method))


def _keeping(ours: type, original: Callable[..., Any]) -> Callable[..., Any]:
    signature = inspect.signature(original)

    @wraps(original)
    def rebuild(*args: Any, **kwargs: Any) -> Any:
        call = signature.bind(*args, **kwargs)
        given = call.arguments["dataloader"]
        given = getattr(given, "base_dataloader", given)
        is_stateful = call.arguments.get("use_stateful_dataloader", False)
        if not isinstance(given, ours) or (is_stateful and _saves_itself(given)):
            return original(*args, **kwargs)
        if is_stateful:  # torchdata's loader would start its workers, only to be replaced
            call.arguments["use_stateful_dataloader"] = False
        result = original(*call.args, **call.kwargs)
        adapter = getattr(result, "dataloader", result)  # XLA's wrapper holds it
        if not hasattr(adapter, "base_dataloader"):
            return _like(ours, given, result) if adapter is result else result
        adapter.base_dataloader = _like(ours, given, adapter.base_dataloader)
        adapter.use_stateful_dataloader = is_stateful
        adapter._update_state_dict()
        return result

    return rebuild


def _saves_itself(loader: Any) -> bool:
    """Whether torchdata can resume the data without reading it again. Nothing native is lost."""
    return isinstance(loader.dataset, IterableDataset) and hasattr(loader.dataset, "state_dict")


def _like(ours: Any, given: Any, plain: Any) -> Any:
    """Returns Accelerate's loader as one of ours. Accelerate keeps nothing of a subclass either."""
    loader = ours.__new__(ours)
    inherited = (it for it in (*_INHERITED, *_INHERITED_PRIVATELY) if it in vars(given))
    vars(loader).update(vars(plain), **{name: vars(given)[name] for name in inherited})
    return loader


def _saving(ours: type, original: Callable[..., Any]) -> Callable[..., Any]:
    """Accelerate has all ranks write a loader's state to one file, which ours would garble."""

    @wraps(original)
    def save(*args: Any, **kwargs: Any) -> Any:
        call = inspect.signature(original).bind(*args, **kwargs)
        loaders = call.arguments["dataloaders"] = list(call.arguments["dataloaders"])
        for index, path in _own_files(ours, call.arguments["output_dir"], call.arguments):
            torch.save(loaders[index].state_dict(), path)
            loaders[index] = SimpleNamespace(dataset=None)  # which has nothing to save
        return original(*call.args, **call.kwargs)

    return save


def _loading(ours: type, original: Callable[..., Any]) -> Callable[..., Any]:
    """A rank that saved no state of its own keeps the first rank's, which Accelerate gives it."""

    @wraps(original)
    def load(*args: Any, **kwargs: Any) -> Any:
        result = original(*args, **kwargs)
        given = inspect.signature(original).bind(*args, **kwargs).arguments
        for index, path in _own_files(ours, given["input_dir"], given):
            if path.exists():
                adapter, own = given["dataloaders"][index], torch.load(path, weights_only=True)
                first = adapter.base_dataloader._saved  # None on a node that lacks its file
                # A job with fewer ranks leaves older files in a folder that it saves over.
                if first is None or (first.epoch, first.done) == (own["epoch"], own["done"]):
                    adapter.load_state_dict(own)
        return result

    return load


def _own_files(ours: type, folder: Any, given: Mapping[str, Any]) -> list[tuple[int, Path]]:
    """Returns this rank's files, by the loader's index. The first rank uses Accelerate's."""
    rank = given["process_index"]
    return [
        (index, Path(folder, f"dl_state_dict_{index}_rank_{rank}.bin"))
        for index, it in enumerate(given["dataloaders"])
        if rank
        and type(getattr(it, "base_dataloader", None)) is ours
        and it.use_stateful_dataloader
    ]


def _for_ours(ours: type, original: Any, method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(original)
    def chosen(adapter: Any, *args: Any, **kwargs: Any) -> Any:
        if type(adapter.base_dataloader) is ours:
            return method(original, adapter, *args, **kwargs)
        return original(adapter, *args, **kwargs)

    return chosen


def _update_state(original: Any, adapter: Any) -> None:
    """Adds the epoch that Accelerate gives to samplers, which it would count from 0 again."""
    original(adapter)
    adapter.dl_state_dict[_ITERATION] = getattr(adapter, "iteration", 0)


def _load_state(original: Any, adapter: Any, state_dict: Any) -> None:
    original(adapter, state_dict)
    adapter.dl_state_dict = dict(state_dict)
    if _ITERATION in state_dict:
        adapter.iteration = state_dict[_ITERATION] + state_dict["is_finished"]


def _fetch_batches(original: Any, dispatcher: Any, iterator: Any) -> Any:
    """The first rank loads for all, a step ahead of the loop. A state is from before that step."""
    dispatcher._update_state_dict()
    before, fetched = dispatcher.dl_state_dict, original(dispatcher, iterator)
    dispatcher.dl_state_dict = before
    if dispatcher.use_stateful_dataloader:  # then any rank may be asked for the state
        shared = [dispatcher.base_dataloader.state_dict()]
        sys.modules[_MODULE].broadcast_object_list(shared)
        if dispatcher.state.process_index:
            dispatcher.base_dataloader.load_state_dict(shared[0])
    return fetched
