"""A kernel's declaration, and the records through which a plan talks to it.

A kernel gets one row of its step's table for each sample. A declaration names its versions without
importing them, so that declaring one loads no Numba.
"""

import importlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from stoker._core.arrays import Array, DType

THREADS = 256  # in a GPU's block, unless its kernel declares another number


class Block(NamedTuple):
    """The shape of a GPU's block of threads."""

    threads: int = THREADS
    shared: int = 0  # bytes, up to 48 KiB
    elements: int = 6  # of the output for each thread, unless the step says how many blocks
    resident: int = 2  # blocks that must fit in a multiprocessor, which limits their registers


class Kernel(NamedTuple):
    """A kernel's record and versions. A version is "module.function", within `package`.

    `reference(row, operands, first, stride)` defines the result: it computes the items `first`,
    `first + stride` and so on. It runs on each device that has no tuned version. `gpu` has the same
    form, and `cpu(row, operands, workspace)` computes a whole sample and returns a status.

    `blocks(row, operands, block, blocks, thread, constants)` is a version for a GPU whose threads
    work together (`_jit/blocks.py`), as thread `thread` of one of a sample's `blocks`. It is
    compiled with the `constants` folded in, so a kernel is specialised by declaring it with others.
    """

    package: str
    name: str
    record: DType | None  # that a row is, or has as its field `head` or `setting`
    reference: str | None = None
    cpu: str | None = None
    gpu: str | None = None
    reads_files: bool = False
    blocks: str | None = None
    block: Block = Block()
    constants: tuple[int, ...] = ()

    @property
    def gpu_version(self) -> str | None:
        return self.blocks or self.gpu or self.reference

    def function(self, version: str) -> Callable[..., Any]:
        """Returns one of the versions, which imports Numba."""
        module, _, name = version.rpartition(".")
        return getattr(importlib.import_module(f"{self.package}.{module}"), name)


KERNELS: dict[str, Kernel] = {}


def declare(package: str | None, name: str, record: DType | None, **versions: Any) -> Kernel:
    """Returns a kernel, and lists it for `stoker warmup` and the tests."""
    kernel = Kernel(str(package), name, record, **versions)
    if KERNELS.setdefault(name, kernel) != kernel:
        raise ValueError(f"two kernels are named {name!r}")
    return kernel


def record_type(*integers: str, **others: Any) -> DType:
    """Returns a record with int64 fields of those names, and then fields of the given types."""
    return np.dtype([(name, np.int64) for name in integers] + list(others.items()), align=True)


def foreign_record(**fields: tuple[Any, int]) -> DType:
    """Returns a record with some fields of a library's structure, each a type and an offset."""
    types, offsets = zip(*fields.values(), strict=True)
    return np.dtype({"names": list(fields), "formats": types, "offsets": offsets})


def fill(rows: Array, /, **fields: Any) -> Array:
    """Sets the named fields of records, and returns the records."""
    for name, value in fields.items():
        rows[name] = value
    return rows


def table_of(record: DType, count: int, /, **fields: Any) -> Array:
    """Returns `count` records. The fields that are not named are zero."""
    return fill(np.zeros(count, record), **fields)
