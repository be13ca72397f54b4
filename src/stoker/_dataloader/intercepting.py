"""Routes a thread's calls of known transforms to its recorder, for as long as it fetches samples.

The libraries' classes are patched, since a data set may reach its transform through any wrapper,
closure or global. Other threads, and everything afterwards, get the libraries' own behaviour.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from typing import Any

from PIL import Image

from stoker._dataloader import albumentations, hugging_face, images, with_targets
from stoker._dataloader.deferring import Note, Recorder
from stoker._features.transforms import processors
from stoker._features.transforms.table import Untranslatable, key_of, key_of_class, name_of, rules

Handler = Callable[..., Any]  # takes the recorder, the original function, and its arguments

_TRANSFORM_MODULES = (
    "stoker.experimental.torchvision",
    *("torchvision.transforms", "torchvision.transforms.v2", "torchvision.transforms._presets"),
    *("timm.data.transforms", "timm.data.auto_augment", "timm.data.random_erasing"),
)
_SEEDING = {
    "torch": "get_rng_state set_rng_state",
    "torch.random": "get_rng_state set_rng_state",
    "random": "seed getstate setstate",
    "numpy.random": "seed get_state set_state",
}
_MISSING = object()


class _Local(threading.local):
    recorder: Recorder | None = None


local = _Local()
_lock, _users = threading.Lock(), list[int]()
_originals: list[tuple[Any, str, Any]] = []


def _transform(recorder: Recorder, original: Any, transform: Any, *args: Any, **kwargs: Any) -> Any:
    try:
        key = key_of(transform)
    except Untranslatable as error:
        recorder.note([Note(name_of(transform), str(error))])
        return recorder.run(original, transform, *args, **kwargs)
    if kwargs or not args or not recorder.is_final:
        return recorder.run(original, transform, *args, **kwargs)
    if key.startswith("v2.") and (len(args) > 1 or issubclass(type(args[0]), dict | list | tuple)):
        return with_targets.call(recorder, original, transform, *args)
    if len(args) > 1:
        return recorder.run(original, transform, *args)
    return recorder.call(transform, original, args[0])


def _convert(recorder: Recorder, original: Any, image: Any, *args: Any, **kwargs: Any) -> Any:
    given = [*args, *kwargs.values()]
    is_plain = len(given) == 1 and kwargs.keys() <= {"mode"} and not recorder.is_probe
    if is_plain and (later := images.converted_later(image, given[0])) is not None:
        recorder.undecoded = [it for it in recorder.undecoded if it is not image]
        return recorder.put_off(later)
    return original(image, *args, **kwargs)


def _decode_example(
    recorder: Recorder, original: Any, feature: Any, value: Any, **kwargs: Any
) -> Any:
    if not recorder.is_probe and (image := images.opened_for_datasets(feature, value)) is not None:
        return recorder.put_off(image)
    return recorder.run(original, feature, value, **kwargs)


def _seeding(recorder: Recorder, original: Any, *args: Any, **kwargs: Any) -> Any:
    recorder.has_seeded = True
    return original(*args, **kwargs)


def _targets() -> dict[tuple[Any, str], Handler]:
    """Returns what to patch, of the modules that the program has imported."""
    found: dict[tuple[Any, str], Handler] = {(Image.Image, "convert"): _convert}
    for name, functions in _SEEDING.items():
        found |= {
            (sys.modules[name], it): _seeding for it in functions.split() if name in sys.modules
        }
    if "datasets.features.image" in sys.modules:
        found[sys.modules["datasets.features.image"].Image, "decode_example"] = _decode_example
    if (base := processors.base_class()) is not None:
        found |= {(base, it): hugging_face.call for it in ("__call__", "preprocess")}
    for module in filter(None, map(sys.modules.get, _TRANSFORM_MODULES)):
        for cls in vars(module).values():
            with suppress(Untranslatable):
                if isinstance(cls, type) and key_of_class(cls) in rules():
                    found[cls, "__call__"] = _transform
    return found | albumentations.targets(_seeding)


def _routed(original: Callable[..., Any], handler: Handler) -> Callable[..., Any]:
    @wraps(original)
    def routed(*args: Any, **kwargs: Any) -> Any:
        recorder = local.recorder
        if recorder is None or recorder.is_paused:
            return original(*args, **kwargs)
        return handler(recorder, original, *args, **kwargs)

    return routed


@contextmanager
def patched() -> Iterator[None]:
    with _lock:
        if not _users:
            targets = [(*at, getattr(*at), handler) for at, handler in _targets().items()]
            for owner, name, original, handler in targets:
                _originals.append((owner, name, vars(owner).get(name, _MISSING)))
                setattr(owner, name, _routed(original, handler))
        _users.append(0)
    try:
        yield
    finally:
        with _lock:
            _users.pop()
            while _originals and not _users:
                owner, name, original = _originals.pop()
                if original is _MISSING:
                    delattr(owner, name)
                else:
                    setattr(owner, name, original)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )
