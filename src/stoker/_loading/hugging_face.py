"""What Accelerate and Hugging Face's Trainer need of a loader. Neither is imported for that.

Accelerate adapts only PyTorch's DataLoader, and passes a `Loader` through, which is why nothing is
sharded twice. So the loader itself supplies what that adapter would have.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from stoker._core.arrays import Array


def is_loaded() -> bool:
    return "accelerate.data_loader" in sys.modules


class TrainerCall(NamedTuple):
    trainer: Any
    is_evaluating: bool

    @property
    def seed(self) -> int:
        arguments = self.trainer.args
        return int(arguments.seed if arguments.data_seed is None else arguments.data_seed)


def trainer_call() -> TrainerCall | None:
    """Returns the Trainer that is taking a step from a loader, if one is."""
    frame: Any = sys._getframe() if "transformers.trainer" in sys.modules else None
    while frame and frame.f_globals.get("__name__") != "transformers.trainer":
        frame = frame.f_back
    # A model or a callback may have a loader of its own, and those are called from other methods.
    name = frame and frame.f_code.co_name
    if name not in ("evaluation_loop", "get_batch_samples"):
        return None
    return TrainerCall(frame.f_locals["self"], name == "evaluation_loop")


class LoopState:
    """A loop as Accelerate sees it, so that accumulated gradients are applied at an epoch's end."""

    end_of_dataloader = False
    remainder = -1  # Accelerate must trim nothing, since fillers are not at the end of a gathering

    def __init__(self, call: TrainerCall | None) -> None:
        self._gradients: Any = None
        self._valid: Array = np.empty(0, np.bool_)
        self._trainer: Any = call.trainer if call and call.is_evaluating else None
        state = sys.modules["accelerate.state"].GradientState
        # A loader that is used within another's loop must not hide the end of that one.
        if state._shared_state and (self._trainer is not None or not state().in_dataloader):
            self._gradients = state()
            self._gradients._add_dataloader(self)
        if self._trainer is not None:
            self._trainer.gather_function = self._gathered  # which the Trainer resets afterwards

    def note(self, valid: Array, is_last: bool) -> None:
        self._valid, self.end_of_dataloader = valid, is_last

    def close(self) -> None:
        gradients, self._gradients = self._gradients, None
        if gradients is not None and gradients.initialized:
            gradients._remove_dataloader(self)

    def _gathered(self, values: Any) -> Any:
        """Returns the rows of all ranks' valid samples, though their batches differ in size."""
        if isinstance(values, dict):
            return {key: self._gathered(value) for key, value in values.items()}
        if isinstance(values, list | tuple):
            return type(values)(map(self._gathered, values))
        torch, accelerator = sys.modules["torch"], self._trainer.accelerator
        valid = torch.as_tensor(self._valid, device=accelerator.device)
        if not torch.is_tensor(values):
            return values
        values = torch.atleast_1d(values).to(accelerator.device)
        if len(values) != len(valid) and values.ndim == 1 and (values == values[0]).all():
            # This is the loss, which the Trainer repeats for the batch size in its own arguments.
            values = values[:1].repeat(len(valid))
        kept = values[valid] if len(values) == len(valid) else values
        counts = accelerator.gather(torch.tensor([len(kept)], device=kept.device)).tolist()
        padded = kept.new_zeros(max(*counts, 1), *kept.shape[1:])
        padded[: len(kept)] = kept
        parts = accelerator.gather(padded).chunk(len(counts))
        return torch.cat([part[:size] for part, size in zip(parts, counts, strict=True)])


@dataclass
class _Resumption:
    """One loop that begins at the first step that is asked of it."""

    begin: Callable[[int], Iterator[Any]]
    loop: Iterator[Any] | None = None

    def take(self, step: int) -> Any:
        self.loop = self.loop or self.begin(step)
        return next(self.loop)


class _StepIndex(NamedTuple):
    resumption: _Resumption
    step: int


class EpochSamples:
    """A loader's `dataset`, whose length is an epoch's samples over all ranks.

    To resume, Accelerate makes a DataLoader of this and the loader's `sampler`, less some batches.
    Each of that sampler's batches is one index, which stands for a whole step.
    """

    def __init__(self, length: Callable[[], int]) -> None:
        self._length = length

    def __len__(self) -> int:
        return self._length()

    def __getitem__(self, index: _StepIndex) -> Any:
        if not isinstance(index, _StepIndex):
            raise TypeError("a loader's `dataset` has only a length; samples come from the loader")
        return index.resumption.take(index.step)


class _Steps:
    """A batch sampler whose batches each stand for one of a loader's steps."""

    def __init__(self, loader: Any, begin: Callable[[int], Iterator[Any]]) -> None:
        self._loader, self._begin = loader, begin
        self.set_epoch = loader.set_epoch

    def __len__(self) -> int:
        return len(self._loader)

    def __iter__(self) -> Iterator[list[_StepIndex]]:
        resumption = _Resumption(self._begin)  # whose loop's StopIteration ends the DataLoader's
        return ([_StepIndex(resumption, step)] for step in count())


@cache
def _steps_class() -> type[_Steps]:
    """Accelerate takes a loader's `sampler` for its batches only if that is PyTorch's class."""
    return type("Steps", (_Steps, sys.modules["torch.utils.data"].BatchSampler), {})


def steps_of(loader: Any, begin: Callable[[int], Iterator[Any]]) -> Any:
    return _steps_class()(loader, begin)
