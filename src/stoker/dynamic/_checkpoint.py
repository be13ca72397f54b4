"""Saves and restores readers and random generators together."""

import os
import re
import string
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from stoker._stream.state import DynamicCheckpoint, Entry, dumps, opened
from stoker._util.files import write_atomically

_AUTOMATIC = "__op_"


class Checkpoint:
    """The states of objects that have `get_state` and `set_state`, each under a name.

    A state that was loaded or set is applied once: when its object is registered, or by `restore`.
    """

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        """Forgets all objects and states."""
        self._objects: dict[str, Any] = {}
        self._entries: dict[str, Entry] = {}
        self._unapplied: set[str] = set()
        self._is_complete = self._is_loaded = False

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the registered objects."""
        return tuple(self._objects)

    @property
    def is_complete(self) -> bool:
        """Whether the states are those that `collect` took."""
        return self._is_complete

    @property
    def is_loaded(self) -> bool:
        """Whether the states came from `load` or `deserialize`."""
        return self._is_loaded

    def __len__(self) -> int:
        return len(self._objects)

    def __contains__(self, name: object) -> bool:
        return name in self._objects

    def register(self, op: Any, name: str | None = None) -> str:
        """Adds an object, or replaces the one of that name. Unnamed ones are numbered in order."""
        if not (hasattr(op, "get_state") and hasattr(op, "set_state")):
            raise TypeError(f"a {type(op).__name__} has no `get_state` and `set_state`")
        if name is None:
            known = [known for known, other in self._objects.items() if other is op]
            number = sum(known.startswith(_AUTOMATIC) for known in self._objects)
            name = known[0] if known else f"{_AUTOMATIC}{number}"
        elif not isinstance(name, str) or name.startswith(_AUTOMATIC):
            raise ValueError(f"a name must be a string that does not start with {_AUTOMATIC!r}")
        if (self._is_loaded or self._is_complete) and name not in self._entries:
            raise (KeyError if self._is_loaded else RuntimeError)(
                f"the checkpoint has states for {_listed(self._entries)}, but none for {name!r}; "
                "register the same objects as when it was collected, or `clear` it"
            )
        self._apply(name, op)
        self._objects[name] = op
        return name

    def collect(self) -> None:
        """Takes the present state of every registered object."""
        self._require_objects()
        self._entries = {
            name: Entry(op.get_state(), type(op).__qualname__) for name, op in self._objects.items()
        }
        self._unapplied, self._is_complete, self._is_loaded = set(), True, False

    def restore(self) -> None:
        """Applies the states that have been loaded or set, and not applied yet."""
        self._require_objects()
        if self._entries and (missing := self._objects.keys() - self._entries.keys()):
            raise RuntimeError(f"the checkpoint has no state for {_listed(missing)}")
        for name, op in self._objects.items():
            self._apply(name, op)

    def get_state(self, name: str) -> Any:
        if name not in self._entries:
            raise KeyError(f"the checkpoint has no state for {name!r}")
        return self._entries[name].state

    def set_state(self, name: str, value: Any, op_type: type | str | None = None) -> None:
        """Sets one state, to be applied only to an object of `op_type`, if that is given."""
        type_name = op_type.__qualname__ if isinstance(op_type, type) else op_type
        self._entries[name] = Entry(value, type_name)
        self._unapplied.add(name)

    def serialize(self) -> str:
        """The states, as JSON."""
        if not self._entries:
            raise RuntimeError("the checkpoint is empty; `register` objects and then `collect`")
        states = {name: Entry(str(state), kind) for name, (state, kind) in self._entries.items()}
        return dumps(DynamicCheckpoint(states))

    def deserialize(self, data: str) -> None:
        """Replaces the states with those from `serialize`."""
        self._entries = opened(DynamicCheckpoint, data).states
        self._unapplied, self._is_complete, self._is_loaded = set(self._entries), False, True

    def save(self, filename: str | os.PathLike[str]) -> str:
        """Writes a file, whole or not at all, and returns its path.

        `{seq}` or the like in the file's name becomes a number above those of the existing files.
        """
        text, pattern = self.serialize(), os.fspath(filename)
        path = pattern.format(seq=max(_numbered_files(pattern), default=-1) + 1)
        write_atomically(Path(path), text.encode())
        return path

    def load(self, filename: str | os.PathLike[str]) -> str:
        """Reads a file, for `{seq}` the one with the highest number, and returns its path."""
        if not (files := _numbered_files(os.fspath(filename))):
            raise FileNotFoundError(f"there is no checkpoint like {os.fspath(filename)!r}")
        path = files[max(files)]
        self.deserialize(Path(path).read_text("utf-8", "replace"))
        return path

    def _apply(self, name: str, op: Any) -> None:
        if name in self._unapplied:
            state, type_name = self._entries[name]
            if type_name not in (None, type(op).__qualname__):
                found = type(op).__qualname__
                raise TypeError(f"the state called {name!r} is for a {type_name}, not a {found}")
            op.set_state(state)
            self._unapplied.discard(name)

    def _require_objects(self) -> None:
        if unclaimed := self._entries.keys() - self._objects.keys():
            raise RuntimeError(f"nothing is registered for the state of {_listed(unclaimed)}")


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(repr, sorted(names)))


def _numbered_files(pattern: str) -> dict[int, str]:
    """The existing files that fit a pattern, by number. A name without `{seq}` has number 0."""
    folder, name = os.path.split(pattern)
    parts = list(string.Formatter().parse(name))
    in_folder = [field for _, field, _, _ in string.Formatter().parse(folder)]
    if any(in_folder) or any(field not in (None, "seq") for _, field, _, _ in parts):
        raise ValueError(f"only `{{seq}}`, in the file's own name, can be filled in: {pattern!r}")
    shape = "".join(re.escape(text) + (r" *(\d+)" if field else "") for text, field, _, _ in parts)
    folder = folder.format()
    names = os.listdir(folder or ".") if os.path.isdir(folder or ".") else []
    return {
        int(match[1]) if match.groups() else 0: os.path.join(folder, match[0])
        for match in (re.fullmatch(shape, other) for other in names)
        if match
    }
