"""Errors, and the facts that let them name their cause."""

import difflib
import inspect
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

_PACKAGE = str(Path(__file__).parent.parent) + os.sep


class PipelineError(RuntimeError):
    """An operator failed. The message names it, the line that created it, and the sample."""


class SampleError(ValueError):
    """One sample of a batch is at fault. The engine adds the operator and the sample's file."""

    def __init__(self, sample: int, cause: str) -> None:
        super().__init__(cause)
        self.sample = sample

    def __reduce__(self) -> Any:
        return type(self), (self.sample, *self.args), vars(self)


def require(valid: NDArray[np.bool_], complaint: Callable[[int], str]) -> None:
    """Raises for the first sample whose row of `valid` is not true throughout."""
    if np.count_nonzero(valid) < valid.size:
        sample = int(np.argwhere(~valid)[0, 0])
        raise SampleError(sample, complaint(sample))


def of_sample(values: NDArray[Any], sample: int) -> Any:
    """A sample's entry, for a message, from an array with one row for each sample or for all."""
    return values[sample if len(values) > 1 else 0].tolist()


@dataclass(frozen=True)
class Origin:
    """An operator, and the place in the user's program that created it."""

    operator: str
    file: str
    line: int

    @classmethod
    def of_caller(cls, operator: str) -> "Origin":
        frame = inspect.currentframe()
        assert frame is not None
        while frame.f_back is not None and frame.f_code.co_filename.startswith(_PACKAGE):
            frame = frame.f_back
        return cls(operator, frame.f_code.co_filename, frame.f_lineno)

    def __str__(self) -> str:
        return f"{self.operator} (created at {self.file}:{self.line})"

    def place_of(self, sample: int) -> int:
        """The number that the user knows one of the operator's samples by."""
        return sample

    def renumbered(self, places: NDArray[Any]) -> "Origin":
        """For a call whose samples are, or are parts of, these samples of this one's."""
        return _Renumbered(self.operator, self.file, self.line, self, places)

    def failure(self, cause: BaseException, sample: str | None = None) -> PipelineError:
        subject = f" on {sample}" if sample else ""
        error = PipelineError(f"{self} failed{subject}: {str(cause) or type(cause).__name__}")
        error.__cause__ = cause
        return error


@dataclass(frozen=True)
class _Renumbered(Origin):
    outer: Origin = field(compare=False, repr=False)
    places: NDArray[Any] = field(compare=False, repr=False)

    def place_of(self, sample: int) -> int:
        return self.outer.place_of(int(self.places[sample]))


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence offering the known name nearest to a misspelt one; empty if none is near."""
    nearest = difflib.get_close_matches(name, list(known), n=1, cutoff=0.5)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""
