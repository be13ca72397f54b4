"""Keeps our loader under Accelerate, which builds a plain one of its own from the one it is given."""

import sys
import weakref
from functools import wraps
from typing import Any

_OWN_SETTINGS = "device", "num_threads", "on_error", "error_limit"
_loaders: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


def adopt(loader: Any) -> None:
    """Has whatever Accelerate prepares from this loader, or skips batches of, be one like it."""
    _loaders[id(loader)] = loader
    adapter = getattr(sys.modules.get("accelerate.data_loader"), "DataLoaderAdapter", None)
    if adapter is None or hasattr(adapter.__init__, "keeps_stoker"):
        return
    original = adapter.__init__

    @wraps(original)
    def initialise(
        self: Any,
        dataset: Any,
        use_stateful_dataloader: bool = False,
        batch_sampler: Any = None,
        **kwargs: Any,
    ) -> None:
        original(self, dataset, use_stateful_dataloader, batch_sampler, **kwargs)
        for given in reversed(list(_loaders.values())):
            if given.dataset is dataset and given.collate_fn is kwargs.get("collate_fn"):
                ours = next(it for it in type(given).__mro__ if it.__module__ == "stoker")
                kwargs |= {name: getattr(given, name) for name in _OWN_SETTINGS}
                self.base_dataloader = ours(dataset, batch_sampler=batch_sampler, **kwargs)
                self.base_dataloader._recovery = given._recovery
                self.dl_state_dict = self.base_dataloader.state_dict()
                return

    initialise.keeps_stoker = True  # type: ignore[attr-defined]
    adapter.__init__ = initialise
