"""Saving and restoring a place in an epoch, by replaying the sampler from the epoch's start."""

import base64
import json
import random
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from stoker._stream.state import DataLoaderState

UNSTARTED = DataLoaderState(0, 0, False, 0, [], [], 0, None, 0)
_GLOBALS = 3  # PyTorch's, Python's and NumPy's generators


def _samplers(loader: Any) -> list[Any]:
    """Returns the loader and every sampler that it wraps, at any depth."""
    found = [loader]
    for owner in found:  # which grows on the way
        for name in "batch_sampler", "sampler", "_sampler":
            inner = getattr(owner, name, None)
            if inner is not None and all(inner is not it for it in found):
                found.append(inner)
    return found


def own_generators(loader: Any) -> list[torch.Generator]:
    found = (getattr(it, "generator", None) for it in _samplers(loader))
    return list({id(it): it for it in found if isinstance(it, torch.Generator)}.values())


def counting_samplers(loader: Any) -> list[Any]:
    return [it for it in _samplers(loader)[1:] if type(getattr(it, "epoch", None)) is int]


def _text(generator: torch.Generator) -> str:
    return base64.b64encode(zlib.compress(generator.get_state().numpy().tobytes(), 1)).decode()


def saved_generators(loader: Any) -> list[str]:
    """Returns the states of the global generators, and then of the samplers' own."""
    name, words, *rest = np.random.get_state()
    states = random.getstate(), (name, np.asarray(words).tolist(), *rest)
    own = map(_text, own_generators(loader))
    return [_text(torch.default_generator), *map(json.dumps, states), *own]


def restore_generators(loader: Any, states: list[str]) -> None:
    generators = [torch.default_generator, *own_generators(loader)][: len(states) - _GLOBALS + 1]
    texts = [states[0], *states[_GLOBALS:]]
    if len(generators) != len(texts):
        raise RuntimeError("the state is that of a loader with other generators")
    for generator, text in zip(generators, texts, strict=True):
        words = np.frombuffer(zlib.decompress(base64.b64decode(text)), np.uint8)
        generator.set_state(torch.from_numpy(words.copy()))
    (version, words, spare), numpys = map(json.loads, states[1:_GLOBALS])
    random.setstate((version, tuple(words), spare))
    np.random.set_state(tuple(numpys))


def seed_generators(seed: int) -> None:
    torch.default_generator.manual_seed(seed)
    random.seed(seed)
    np.random.seed(seed % 2**32)


@contextmanager
def global_generators_kept() -> Iterator[None]:
    states = saved_generators(None)
    try:
        yield
    finally:
        restore_generators(None, states)


def digest_after(digest: int, indices: Any) -> int:
    """Returns the checksum of the indices so far. Those that are not numbers count for nothing."""
    try:
        return zlib.crc32(np.asarray(indices, np.int64).tobytes(), digest)
    except (TypeError, ValueError, OverflowError):
        return digest


def rank() -> int:
    is_distributed = torch.distributed.is_available() and torch.distributed.is_initialized()
    return torch.distributed.get_rank() if is_distributed else 0
