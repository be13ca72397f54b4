"""The check that the readers in use give each class the same label.

A validation set that lacks a class numbers the rest otherwise than the training set. Neither reader
can tell by itself, so each claims its numbering for as long as it is in use.
"""

import gc
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from unicodedata import normalize

from stoker._util.lazy import lazy


@dataclass(frozen=True, eq=False)
class Numbering:
    """The class that each label stands for, in some outputs of a reader."""

    names: tuple[str, ...]  # by label; empty where a label has no class
    outputs: tuple[int, ...]
    location: str  # of the data set, for a message
    is_stated: bool = False  # by the program, with `class_names`
    chooses: Callable[[list[str]], list[str]] = list  # which classes the program asked for
    remedy: str = "give both readers the same `class_names`, such as `Pipeline.class_names()`"
    column: str = ""  # its title, unless it is the reader's first with classes

    @lazy
    def labels(self) -> dict[str, int]:
        return {normalize("NFC", name): label for label, name in enumerate(self.names) if name}

    def disputed_class(self, whole: "Numbering") -> str | None:
        """Returns a class that has another label in `whole`, or None.

        Only if `whole` has all of these classes, and the program did not ask for the difference.
        """
        mine, theirs = self.labels, whole.labels
        if self.column != whole.column or not mine.keys() <= theirs.keys():
            return None
        if self.is_stated and whole.is_stated:
            return None
        lacking = [name for name in theirs if name not in mine]
        if lacking and (self.is_stated or not self.chooses(lacking)):
            return None
        return next((name for name in mine if mine[name] != theirs[name]), None)


class Claims:
    """The numberings of one pipeline's readers, or of one reader outside any pipeline."""

    def __init__(self) -> None:
        self._numberings: list[Numbering] = []

    @staticmethod
    def current() -> "Claims":
        """Returns the claims of the pipeline that is being built, or else new ones."""
        return _building.get(None) or Claims()

    @contextmanager
    def building(self) -> Iterator[None]:
        """Makes these claims current. A pipeline that fails to build claims nothing."""
        token = _building.set(self)
        try:
            yield
        except BaseException:
            self.release()
            raise
        finally:
            _building.reset(token)

    def add(self, numbering: Numbering) -> None:
        """Raises ValueError if another reader in use has other labels for the same classes."""
        if _dispute(numbering):
            gc.collect()  # a reader that only waits for the collector is not in use
            if complaint := _dispute(numbering):
                raise ValueError(complaint)
        self._numberings.append(numbering)
        _live[id(self)] = self

    def release(self) -> None:
        self._numberings = []


_building: ContextVar[Claims] = ContextVar("claims")
_live: "weakref.WeakValueDictionary[int, Claims]" = weakref.WeakValueDictionary()


def _dispute(new: Numbering) -> str | None:
    holders = [claims for reference in _live.valuerefs() if (claims := reference())]
    for old in (numbering for claims in holders for numbering in claims._numberings):
        if name := new.disputed_class(old) or old.disputed_class(new):
            remedy = f"give both `class_names={{{new.column!r}: [...]}}`"
            return (
                f"the class {name!r} has the label {new.labels[name]} in {new.location}, but "
                f"{old.labels[name]} in {old.location}, which another reader has open; "
                f"{remedy if new.column else new.remedy}. If they are unrelated, give each its own "
                "`class_names`"
            )
    return None
