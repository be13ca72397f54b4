"""What transforms have in common, and chains of them."""

import inspect
import os
import threading
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any

import torch

from stoker import dynamic
from stoker._features.transforms.table import Rule, Untranslatable, frozen, rules
from stoker.experimental.torchvision._arguments import checked_device, checked_probability
from stoker.experimental.torchvision._draws import OwnGenerator, TorchDraws
from stoker.experimental.torchvision._images import Images
from stoker.pipeline import Pipeline


class Transform:
    """Takes a PIL image, or a tensor of [..., C, H, W] whose images are all treated alike."""

    _own: OwnGenerator | None = None

    def __init__(self, device: str = "cpu") -> None:
        self.device = checked_device(device)

    def __call__(self, inpt: Any) -> Any:
        return _finished(self._step(inpt, None))

    @property
    def _refusal(self) -> str:
        """Why a loader or a pipeline cannot run the rule in its place."""
        if self._own is not None:
            return "it has a seed of its own"
        return 'its `device` is "gpu"' if self.device == "gpu" else ""

    def _step(self, given: Any, generator: torch.Generator | None) -> Any:
        images = Images.of(given, self.device)
        images.draws = TorchDraws(len(images), self._own.current() if self._own else generator)
        try:
            self._apply(images)
        except Untranslatable as error:
            raise ValueError(f"{type(self).__name__} cannot be applied: {error}") from None
        return images

    def _apply(self, images: Images) -> None:
        rule = _rule_of(type(self))  # type: ignore[arg-type]
        settings = {name: frozen(getattr(self, name)) for name in rule.attributes}
        rule.function(images, **settings, **rule.constants)

    def __repr__(self) -> str:
        settings = [f"{name}={value!r}" for name, value in vars(self).items() if name[0] != "_"]
        return f"{type(self).__name__}({', '.join(settings)})"


@cache
def _rule_of(cls: type) -> Rule:
    own = next(it for it in cls.__mro__ if it.__module__.startswith(f"{__package__}."))
    return rules()[f"stoker.{own.__name__}"]


def _finished(value: Any) -> Any:
    return value.finished() if isinstance(value, Images) else value


class _Chain(Transform):
    def __init__(self, op_list: Sequence[Callable[[Any], Any]], device: str = "cpu") -> None:
        super().__init__(device)
        if not isinstance(op_list, Sequence) or not all(map(callable, op_list)):
            raise TypeError(f"`op_list` must be a list of transforms, got {op_list!r}")
        self.op_list = list(op_list)

    def _step(self, given: Any, generator: torch.Generator | None) -> Any:
        if self.device == "gpu":
            given = Images.of(given, self.device)
        for step in self.op_list:
            is_ours = isinstance(step, Transform)
            given = step._step(given, generator) if is_ours else step(_finished(given))  # type: ignore[attr-defined]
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
        self._own = OwnGenerator.of(dali_pipeline_kwargs.get("seed"))
        self._context_settings = num_threads, dali_pipeline_kwargs.get("device_id")

    def __call__(self, inpt: Any) -> Any:
        with _context(os.getpid(), threading.get_ident(), *self._context_settings):
            return super().__call__(inpt)

    @property
    def _is_plain(self) -> bool:
        """Whether calling its members in turn does the same."""
        is_in_place = any(getattr(it, "inplace", False) for it in self.op_list)
        return not (self._refusal or is_in_place) and self._context_settings[1] is None

    def _step(self, given: Any, generator: torch.Generator | None) -> Any:
        return super()._step(given, self._own.current() if self._own else generator)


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

    def _step(self, given: Any, generator: torch.Generator | None) -> Any:
        if TorchDraws(1, generator).chance(self.p)[0]:
            return super()._step(given, generator)
        return Images.of(given, self.device) if self.device == "gpu" else given
