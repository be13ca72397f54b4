"""Limits on what a file may ask for. They live in the environment, which children inherit."""

import operator
import os
from typing import NamedTuple

from stoker._core.errors import suggestion

_HIGHEST = 2**56  # so that no count of bytes overflows


class LimitError(ValueError):
    """A file asks for more than is allowed. It need not be damaged."""


class Limit(NamedTuple):
    """One limit, which an environment variable can change."""

    name: str
    default: int
    unit: str

    @property
    def variable(self) -> str:
        return f"STOKER_MAX_{self.name.upper()}"

    def value(self, chosen: int | None = None) -> int:
        """Returns the limit. `chosen` is an operator's own argument, which takes precedence."""
        if chosen is None:
            text = os.environ.get(self.variable, "").strip()
            if text and not (text.isdecimal() and int(text) > 0):
                raise ValueError(f"{self.variable} must be a positive whole number, got {text!r}")
            chosen = int(text) if text else self.default
        return min(chosen, _HIGHEST)

    def check(self, amount: int, subject: str) -> None:
        """Raises LimitError if `amount` is over the limit.

        `subject` begins the message, and has `{}` for the amount with its unit.
        """
        if amount > (most := self.value()):
            raise LimitError(
                f"{subject.replace('{}', f'{amount:,} {self.unit}')}, which is over the limit of "
                f"{most:,}; to allow it, raise the environment variable {self.variable}"
            )


IMAGE_PIXELS = Limit("image_pixels", 2**28, "pixels")
FRAME_PIXELS = Limit("frame_pixels", 2**26, "pixels")  # twice those of 8K
CLIP_FRAMES = Limit("clip_frames", 2**17, "frames")
AUDIO_SAMPLES = Limit("audio_samples", 2**30, "samples")
RECORD_BYTES = Limit("record_bytes", 2**32, "bytes")
UNPACKED_BYTES = Limit("unpacked_bytes", 2**40, "bytes")
UNPACKED_RATIO = Limit("unpacked_ratio", 10_000, "times its size")
NESTING = Limit("nesting", 100, "levels")

_LIMITS = {limit.name: limit for limit in list(globals().values()) if isinstance(limit, Limit)}


def current() -> dict[str, int]:
    """Each limit's value, by its name."""
    return {name: limit.value() for name, limit in _LIMITS.items()}


def configure(**limits: int | None) -> None:
    """Sets limits by the names in `current()`, for pipelines that are defined afterwards.

    None restores a default. `record_bytes=n` sets the environment variable STOKER_MAX_RECORD_BYTES,
    and so on, so it holds in processes that this one starts too.
    """
    for name, most in limits.items():
        if name not in _LIMITS:
            raise TypeError(f"there is no limit {name!r}.{suggestion(name, _LIMITS)}")
        if most is not None and operator.index(most) < 1:
            raise ValueError(f"`{name}` must be at least 1, got {most}")
    for name, most in limits.items():
        if most is None:
            os.environ.pop(_LIMITS[name].variable, None)
        else:
            os.environ[_LIMITS[name].variable] = str(int(most))
