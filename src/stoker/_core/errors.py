"""Errors, and the facts that let them name their cause."""

import difflib
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stoker._util.redaction import redact_error, redacted
from stoker._util.threads import PACKAGE


class PipelineError(RuntimeError):
    """An operator failed. The message names it, the line that created it, and the sample."""

    operator = ""
    # The source and cause of each sample that is known to be at fault, by its index in the batch.
    bad_samples: Mapping[int, tuple[str, str]] = MappingProxyType({})


class SampleError(ValueError):
    """One sample of a batch is at fault. The engine adds the operator and the sample's file."""

    def __init__(self, sample: int, cause: str, source: str = "") -> None:
        super().__init__(cause)
        self.sample, self.source = sample, source

    def __reduce__(self) -> Any:
        return type(self), (self.sample, *self.args), vars(self)


class SampleTooLarge(SampleError, MemoryError):
    """A sample is larger than any machine's memory."""


def require(valid: NDArray[np.bool_], complaint: Callable[[int], str]) -> None:
    """Raises for the first sample whose row of `valid` is not true throughout."""
    if np.count_nonzero(valid) < valid.size:
        sample = int(np.argwhere(~valid)[0, 0])
        raise SampleError(sample, complaint(sample))


def of_sample(values: NDArray[Any], sample: int) -> Any:
    """Returns a sample's entry, from an array with one row for each sample or one for all."""
    return values[sample if len(values) > 1 else 0].tolist()


class Origin(NamedTuple):
    """An operator, and the line of the user's program that created it."""

    operator: str
    file: str
    line: int

    @classmethod
    def of_caller(cls, operator: str, own_frames: int = 0) -> "Origin":
        """Returns the nearest line outside stoker. It skips `own_frames` unseen, to save time."""
        frame = sys._getframe(1 + own_frames)
        while frame.f_back is not None and frame.f_code.co_filename.startswith(PACKAGE):
            frame = frame.f_back
        return cls(operator, frame.f_code.co_filename, frame.f_lineno)

    def __str__(self) -> str:
        return f"{self.operator} (created at {self.file}:{self.line})"

    @property
    def brief(self) -> str:
        return f"{self.operator} ({os.path.basename(self.file)}:{self.line})"

    def place_of(self, sample: int) -> int:
        """Returns the index, in the user's batch, of one of the operator's samples."""
        return sample

    def renumbered(self, places: NDArray[Any]) -> "Origin":
        """Returns the origin of a call whose sample `i` is, or is part of, sample `places[i]`."""
        renumbered = _Renumbered(*self)
        renumbered.outer, renumbered.places = self, places
        return renumbered

    def failure(self, cause: BaseException) -> PipelineError:
        error = PipelineError(f"{self} failed: {_message(cause)}")
        error.__cause__ = cause
        return error

    def failure_on(self, culprits: Sequence[tuple[int, str, BaseException]]) -> PipelineError:
        """Returns the error for bad samples (index, source, cause). It speaks of the first."""
        culprits = [(sample, redacted(source), cause) for sample, source, cause in culprits]
        sample, source, cause = culprits[0]
        subject = f"sample {self.place_of(sample)}" + (f" ({source})" if source else "")
        error = PipelineError(f"{self} failed on {subject}: {_message(cause)}")
        error.__cause__, error.operator = cause, self.operator
        error.bad_samples = {self.place_of(n): (name, _message(why)) for n, name, why in culprits}
        return error


def _message(error: BaseException) -> str:
    """Returns an error's redacted message. It redacts the error too, which becomes a cause."""
    redact_error(error)
    return redacted(str(error)) or type(error).__name__


class _Renumbered(Origin):
    outer: Origin
    places: NDArray[Any]

    def place_of(self, sample: int) -> int:
        return self.outer.place_of(int(self.places[sample]))


def suggestion(name: str, known: Iterable[str]) -> str:
    """Returns a sentence that offers the nearest known name, or nothing if none is near."""
    nearest = difflib.get_close_matches(name, list(known), n=1, cutoff=0.5)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""
