"""Puts a state where Lightning's loop is, which may differ from where its loader is."""

import sys
from typing import Any

from stoker._dataloader.iterator import Place
from stoker._stream.state import DataLoaderState


def state_of(place: Place) -> DataLoaderState:
    """Returns the place's own state, unless Lightning is saving a checkpoint."""
    frame: Any = sys._getframe()
    while frame and not frame.f_globals.get("__name__", "").endswith(".loops.fit_loop"):
        frame = frame.f_back
    if frame is None or frame.f_code.co_name != "on_save_checkpoint":
        return place.state
    loop, state = frame.f_locals["self"], place.state
    # Lightning holds a batch in advance if the loader has no length.
    if getattr(getattr(loop, "_data_fetcher", None), "batches", None):
        state = place.earlier
    # `limit_train_batches` ends an epoch early.
    return state._replace(is_finished=True) if state.done >= loop.max_batches else state
