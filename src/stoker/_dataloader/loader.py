"""The DataLoader: its arguments, and what lasts from one epoch to the next."""

import copy
import weakref
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import torch
from torch.utils.data import IterableDataset
from torch.utils.data.dataloader import DataLoader as PlainLoader

from stoker._core import argtypes
from stoker._core.errors import Origin
from stoker._dataloader import accelerate, explanation, lightning
from stoker._dataloader.iterator import LoaderIterator, Place
from stoker._engine.recovery import POLICIES, BadSample, Recovery
from stoker._stream.state import DataLoaderState, opened, sealed

T = TypeVar("T", covariant=True)


class DataLoader(PlainLoader[T]):
    """PyTorch's DataLoader, with decoding and known transforms run by stoker's kernels.

    It takes all of PyTorch's arguments, and gives the same batches. Whatever it does not know runs
    as it was written; `explain` says what that is.

    Parameters
    ----------
    device
        Where each batch's tensors are moved to. For "cuda", with stoker's CUDA extra, known
        transforms run there. That has never run on a real GPU.
    hw_decoder_load
        With that, the share of the JPEG files that the GPU's engine decodes. The default is none,
        since its pixels can be more than a level from Pillow's.
    num_threads
        The threads that run the kernels. By default, this rank's share of the cores.
    on_error
        For a sample that cannot be loaded: "raise", "drop" it, or "replace" it by another of its
        batch.
    error_limit
        The share of bad samples, among the last 1,000, above which the run stops all the same.
    """

    __module__ = "stoker"

    # These have defaults, since a subclass such as torchdata's never calls `__init__`.
    num_threads: int | None = None
    hw_decoder_load = 0.0
    _gpus: dict[object, Any] | None = None  # that `placing` has opened
    _moves_to: torch.device | None = None
    _origin = Origin("DataLoader", "", 0)
    _recovery: Recovery | None = None
    _place = Place()  # of the latest iterator
    _saved: DataLoaderState | None = None  # that the next iterator resumes
    _is_proven = False
    _kept_workers: Any = None  # PyTorch's own loader, while its workers persist
    _kept_iterator: "weakref.ref[LoaderIterator] | None" = None

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Any = None,
        batch_sampler: Any = None,
        num_workers: int = 0,
        collate_fn: Callable[[list[Any]], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        multiprocessing_context: Any = None,
        generator: torch.Generator | None = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
        pin_memory_device: str = "",
        in_order: bool = True,
        device: str | torch.device | None = None,
        hw_decoder_load: float = 0.0,
        num_threads: int | None = None,
        on_error: str = "raise",
        error_limit: float = 0.5,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            *(dataset, batch_size, shuffle, sampler, batch_sampler, num_workers, collate_fn),
            *(pin_memory, drop_last, timeout, worker_init_fn, multiprocessing_context, generator),
            prefetch_factor=prefetch_factor,
            persistent_workers=persistent_workers,
            pin_memory_device=pin_memory_device,
            in_order=in_order,
            **kwargs,
        )
        self._moves_to = None if device is None else torch.device(device)
        settings = {
            "device": self._moves_to,
            "hw_decoder_load": argtypes.SHARE.checked("hw_decoder_load", hw_decoder_load),
            "num_threads": num_threads and argtypes.at_least(1).checked("num_threads", num_threads),
            "on_error": argtypes.one_of(*POLICIES).checked("on_error", on_error),
            "error_limit": argtypes.SHARE.checked("error_limit", error_limit),
        }
        # Lightning rebuilds a loader from its attributes. A subclass may have its own `device`.
        self.__dict__.update(settings | self.__dict__)
        if on_error != "raise" and not self._is_indexed:
            raise ValueError("`on_error` needs a data set with `__getitem__`, and a `batch_size`")
        self._origin = Origin.of_caller("DataLoader")
        self._recovery = None if on_error == "raise" else Recovery(on_error, error_limit)
        accelerate.install(DataLoader)

    @property
    def _is_sampled(self) -> bool:
        """Whether we go through the sampler. A subclass may have an iterator of its own."""
        is_plain = type(self)._get_iterator is PlainLoader._get_iterator
        return is_plain and not isinstance(self.dataset, IterableDataset)

    @property
    def _is_indexed(self) -> bool:
        return self._is_sampled and self.batch_sampler is not None

    def __iter__(self) -> LoaderIterator:
        # As in PyTorch, persistent workers have one iterator, which each `for` starts again.
        iterator = None if self._kept_iterator is None else self._kept_iterator()
        if iterator is not None:
            iterator.restart()
            return iterator
        iterator = LoaderIterator(self)
        self._kept_iterator = weakref.ref(iterator) if self.persistent_workers else None
        return iterator

    def __getstate__(self) -> dict[str, Any]:
        running = dict.fromkeys(("_kept_workers", "_kept_iterator", "_iterator", "_gpus"))
        return vars(self) | running | {"_place": copy.copy(self._place)}

    def explain(self) -> str:
        """Returns what runs natively, what does not and why, and what to change.

        It may fetch two samples to see, in a worker if there are any. No generator is advanced.
        """
        return explanation.of(self)

    def bad_samples(self) -> list[BadSample]:
        """Returns the samples that `on_error` has passed over, with their causes."""
        return list(self._recovery.listed) if self._recovery else []

    def state_dict(self) -> dict[str, Any]:
        """Returns the place after the last batch, as plain data. Any one rank's serves all."""
        return sealed(self._saved or lightning.state_of(self._place))

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next `for` go on from a state: with the rest of its epoch, or the next one."""
        self._saved = opened(DataLoaderState, accelerate.without_additions(state))
        self._kept_workers = self._iterator = None  # whose generators have moved on


accelerate.install(DataLoader)  # for a loader that is unpickled
