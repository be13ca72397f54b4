"""Operators that installed packages offer. They are loaded when an unknown name is first used."""

import threading
import warnings

GROUP = "stoker.operators"

_loading = threading.RLock()
_has_begun = False


def load_entry_points() -> None:
    global _has_begun
    with _loading:
        if _has_begun:
            return
        _has_begun = True
        from importlib.metadata import entry_points

        for entry in entry_points(group=GROUP):
            try:
                if callable(loaded := entry.load()) and not isinstance(loaded, type):
                    loaded()
            except Exception as error:  # one broken package must not hide the others
                message = f"the operators of {entry.value} cannot be loaded: {error!r}"
                warnings.warn(message, RuntimeWarning, stacklevel=1)
