"""Makes a function for each registered operator, and a class for each reader."""

import inspect
import os
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from stoker._core import binder
from stoker._core.arrays import Array
from stoker._core.operator import Operator, Seeded
from stoker._features import all_operators
from stoker._operators.namespaces import follow_registry, publish
from stoker._stream import reader as readers
from stoker._stream.source import Source
from stoker.dynamic._data import Batch, Tensor, call
from stoker.dynamic._readers import Reader

_Parameter = inspect.Parameter
_CALL_DOC = """
batch_size : int
    Gives a batch even if no input is one. Tensors and constants are repeated for each sample.
device : Device or str
    Where the operator runs; by default, where its inputs are."""
_RNG_DOC = """
rng : random.RNG
    Takes the place of `seed`; by default, the calling thread's generator."""
_READER_DOC = """
max_batch_size : int
    The batch size, if `next_epoch` is not given one.
name : str
    Appears in errors.
enable_checkpointing : bool
    Has no effect. The state can always be taken."""

_NAME = "dynamic.imread"
_READ, _DECODE = (all_operators()[name] for name in ("io.file.read", "decoders.image"))


def install(root: str) -> None:
    def offer(name: str, declaration: type[Operator]) -> None:
        if name != declaration.name and not name.startswith("experimental."):
            return  # dynamic mode is younger than the flat names
        if issubclass(declaration, Source):
            return  # `ExternalSource` is written by hand
        module, _, leaf = f"{root}.{name}".rpartition(".")
        leaf = declaration.__name__ if issubclass(declaration, readers.ReaderOperator) else leaf
        publish(f"{module}.{leaf}", partial(_member, declaration, module))

    follow_registry(all_operators(), offer)


def _member(declaration: type[Operator], module: str) -> Callable[..., Any]:
    member = (_reader if issubclass(declaration, readers.ReaderOperator) else _function)(
        declaration
    )
    member.__module__ = module
    return member


def _function(declaration: type[Operator]) -> Callable[..., Any]:
    name = f"dynamic.{declaration.name}"

    def function(*inputs: Any, **keywords: Any) -> Any:
        return call(declaration, *binder.name_positional(declaration, inputs, keywords), name)

    function.__name__ = function.__qualname__ = name.rpartition(".")[2]
    is_random = issubclass(declaration, Seeded)
    function.__doc__ = binder.documentation(declaration) + _CALL_DOC + _RNG_DOC * is_random
    added = ["batch_size", *binder.deprecated_names(declaration), *["rng"] * is_random]
    parameters = [*binder.signature(declaration).parameters.values(), *map(keyword, added)]
    offered = [parameter for parameter in parameters if parameter.name not in ("name", "seed")]
    vars(function)["__signature__"] = inspect.Signature(offered)
    return function


def _reader(declaration: type[Operator]) -> Callable[..., Any]:
    """Returns a reader's class, which has the name of the declaration's own."""
    own = inspect.signature(Reader).parameters
    declared = binder.signature(declaration).parameters
    parameters = [
        *(parameter for parameter in own.values() if parameter.kind is not _Parameter.VAR_KEYWORD),
        *(declared[name].replace(kind=_Parameter.KEYWORD_ONLY) for name in declaration.arguments),
        *map(keyword, binder.deprecated_names(declaration)),
    ]
    members = {
        "_declaration": declaration,
        "__doc__": binder.documentation(declaration) + _READER_DOC,
        "__signature__": inspect.Signature(parameters),
    }
    return type(declaration.__name__, (Reader,), members)


def keyword(name: str) -> inspect.Parameter:
    return _Parameter(name, _Parameter.KEYWORD_ONLY, default=None)


def imread(filepaths: Any, /, *, device: Any = "cpu", **decoding: Any) -> Any:
    """Reads and decodes an image into a tensor, or a list of them into a batch.

    `filepaths` may also be a tensor or a batch that holds paths as bytes. The other arguments are
    those of `decoders.image`.
    """
    if isinstance(filepaths, list | tuple):
        if not filepaths:
            raise ValueError(f"{_NAME}: the list of paths is empty")
        filepaths = Batch([_bytes_of(path) for path in filepaths])
    elif not isinstance(filepaths, Tensor | Batch):
        filepaths = _bytes_of(filepaths)
    files = call(_READ, [filepaths], {}, _NAME)
    return call(_DECODE, [files], decoding | {"device": device}, _NAME)


def _bytes_of(path: Any) -> Array:
    if not isinstance(path, str | bytes | os.PathLike):
        raise TypeError(f"{_NAME}: expected a path or a list of paths, got {type(path).__name__}")
    return np.frombuffer(os.fsencode(path), np.uint8)


_options = [
    name for name in (*_DECODE.arguments, *binder.deprecated_names(_DECODE)) if name != "seed"
]
vars(imread)["__signature__"] = inspect.Signature(
    [*[*inspect.signature(imread).parameters.values()][:2], *map(keyword, _options)]
)
