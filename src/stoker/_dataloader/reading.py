"""A transform's members and steps, which are worked out again only once it has changed."""

from contextlib import suppress
from typing import Any

from stoker._features.transforms.table import Step, Untranslatable, describe, key_of, members

_MOST_KEPT = 64
_SCALARS = frozenset({int, float, str, bool, type(None)})


class Reading:
    """`steps` are those of the last members that have one, and `reasons` why others have none."""

    def __init__(self, transform: Any) -> None:
        self.transform, self.parts = transform, members(transform)
        self.reasons: dict[int, str] = {}
        steps: list[Step] = []
        for number, part in enumerate(self.parts):
            try:
                steps.append(describe(part))
            except Untranslatable as error:
                self.reasons[number], steps = str(error), []
        self.steps = tuple(steps)
        self._containers: list[Any] = []
        self._copies: list[Any] = []
        self._arrays: list[tuple[Any, Any]] = []

    def watch(self) -> None:
        """Copies each list, dict and array that a step could have been read from."""
        waiting, seen = [self.transform], set[int]()
        while waiting:
            if type(thing := waiting.pop()) in _SCALARS or id(thing) in seen:
                continue
            seen.add(id(thing))
            if isinstance(thing, list | dict):
                self._containers.append(thing)
                self._copies.append(thing.copy())
            if isinstance(thing, list | tuple | dict):
                waiting += thing.values() if isinstance(thing, dict) else thing
            elif type(thing).__name__ in ("Tensor", "ndarray"):
                self._arrays.append((thing, thing.tolist()))
            elif hasattr(thing, "__dict__") and _is_known(thing):
                waiting.append(vars(thing))

    @property
    def is_current(self) -> bool:
        with suppress(ValueError, RuntimeError):  # from comparing an array that is new
            is_same = bool(self._containers) and self._containers == self._copies
            return is_same and all(it.tolist() == values for it, values in self._arrays)
        return False


def _is_known(thing: Any) -> bool:
    with suppress(Untranslatable):
        return bool(key_of(thing))
    return False


_readings: dict[int, Reading] = {}


def reading_of(transform: Any) -> Reading:
    if (last := _readings.get(id(transform))) is not None and last.is_current:
        return last
    if len(_readings) >= _MOST_KEPT:
        _readings.clear()
    reading = _readings[id(transform)] = Reading(transform)
    if last is not None:  # so that one that is made for each sample is never watched
        reading.watch()
    return reading
