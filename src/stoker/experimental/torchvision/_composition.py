"""What transforms have in common, and chains of them."""

import inspect
import os
import threading
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import torch

from stoker import dynamic
from stoker._core.random import derive_seed
from stoker.experimental.torchvision._images import Images, checked_device
from stoker.pipeline import Pipeline


class Draws:
    """Random numbers, drawn as torchvision draws them. Without a seed, from PyTorch's generator."""

    def __init__(self, seed: int | None = None) -> None:
        self._seed = None if seed is None or seed < 0 else seed
        self._worker_seed: int | None = None
        self._own = None if self._seed is None else torch.Generator().manual_seed(self._seed)

    def unless_unseeded(self, other: "Draws") -> "Draws":
        return other if self._seed is None else self

    @property
    def _generator(self) -> torch.Generator | None:
        # Each worker of each epoch starts with a copy of this, and must not repeat the others.
        worker = torch.utils.data.get_worker_info()
        if self._own is not None and worker is not None and worker.seed != self._worker_seed:
            self._worker_seed = worker.seed
            self._own.manual_seed(derive_seed(str(self._seed), str(worker.seed)))
        return self._own

    def uniform(self, low: float, high: float) -> float:
        return torch.empty(1).uniform_(low, high, generator=self._generator).item()

    def happens(self, probability: float) -> bool:
        return torch.rand(1, generator=self._generator).item() < probability

    def below(self, limit: int) -> int:
        return torch.randint(0, limit, (), generator=self._generator).item()

    def order(self, count: int) -> list[int]:
        return torch.randperm(count, generator=self._generator).tolist()


def checked_probability(p: float) -> float:
    if not 0 <= p <= 1:
        raise ValueError(f"`p` must be from 0 to 1, got {p}")
    return p


class Transform:
    """Takes a PIL image, or a tensor of [..., C, H, W] whose images are all treated alike."""

    def __init__(self, device: str = "cpu") -> None:
        self.device = checked_device(device)

    def __call__(self, inpt: Any) -> Any:
        return _finished(self._step(inpt, Draws()))

    def _step(self, given: Any, draws: Draws) -> Any:
        return self._apply(Images.of(given, self.device), draws)

    def _apply(self, images: Images, draws: Draws) -> Images:
        raise NotImplementedError

    def __repr__(self) -> str:
        settings = [f"{name}={value!r}" for name, value in vars(self).items() if name[0] != "_"]
        return f"{type(self).__name__}({', '.join(settings)})"


def _finished(value: Any) -> Any:
    return value.result() if isinstance(value, Images) else value


class _Chain(Transform):
    def __init__(self, op_list: Sequence[Callable[[Any], Any]], device: str = "cpu") -> None:
        super().__init__(device)
        if not isinstance(op_list, Sequence) or not all(map(callable, op_list)):
            raise TypeError(f"`op_list` must be a list of transforms, got {op_list!r}")
        self.op_list = list(op_list)

    def _step(self, given: Any, draws: Draws) -> Any:
        if self.device == "gpu":
            given = Images.of(given, self.device)
        for step in self.op_list:
            is_ours = isinstance(step, Transform)
            given = step._step(given, draws) if is_ours else step(_finished(given))  # type: ignore[attr-defined]
        return given


class Compose(_Chain):
    """Applies transforms in turn. Nothing is computed between them, so that they can be fused.

    Parameters
    ----------
    op_list
        These transforms, torchvision's, or any other functions.
    batch_size
        Has no effect: a tensor may hold any number of images.
    num_threads
        The threads that share a tensor's images.
    **dali_pipeline_kwargs
        `seed` gives the transforms a generator of their own, and `device_id` chooses the GPU.
        `Pipeline`'s other arguments have no effect.
    """

    def __init__(
        self,
        op_list: Sequence[Callable[[Any], Any]],
        batch_size: int = 16,
        num_threads: int = 1,
        **dali_pipeline_kwargs: Any,
    ) -> None:
        super().__init__(op_list)
        inspect.signature(Pipeline).bind(**dali_pipeline_kwargs)
        self._draws = Draws(dali_pipeline_kwargs.get("seed"))
        self._context_settings = num_threads, dali_pipeline_kwargs.get("device_id")

    def __call__(self, inpt: Any) -> Any:
        with _context(os.getpid(), threading.get_ident(), *self._context_settings):
            return super().__call__(inpt)

    def _step(self, given: Any, draws: Draws) -> Any:
        return super()._step(given, self._draws.unless_unseeded(draws))


@lru_cache(maxsize=64)
def _context(process: int, thread: int, num_threads: int, device_id: int | None) -> Any:
    """Returns a thread's `EvalContext`. It is not in the transform, which is pickled and forked."""
    return dynamic.EvalContext(num_threads=num_threads, device_id=device_id)


class RandomApply(_Chain):
    """With probability `p`, applies all the transforms in `op_list`."""

    def __init__(
        self, op_list: Sequence[Callable[[Any], Any]], p: float = 0.5, device: str = "cpu"
    ) -> None:
        super().__init__(op_list, device)
        self.p = checked_probability(p)

    def _step(self, given: Any, draws: Draws) -> Any:
        if draws.happens(self.p):
            return super()._step(given, draws)
        return Images.of(given, self.device) if self.device == "gpu" else given
