"""Saves and restores what decides an epoch's order, so that a sampler can be replayed."""

import base64
import json
import random
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch.utils.data import IterableDataset

from stoker._stream.state import DataLoaderState

UNSTARTED = DataLoaderState(0, 0, False, 0, {}, {}, 0, 1, None, None, 0, False)


def _owners(loader: Any) -> list[Any]:
    """Returns the loader, and every sampler and iterable data set that it wraps, at any depth."""
    found = [loader]
    for owner in found:  # which grows on the way
        parts = [getattr(owner, it, None) for it in ("batch_sampler", "sampler", "_sampler")]
        dataset = getattr(owner, "dataset", None)
        # Lightning keeps a program's sampler as the data set of a distributed one.
        if isinstance(dataset, IterableDataset) or hasattr(dataset, "_sampler"):
            parts.append(dataset)
        for part in parts:
            if part is not None and all(part is not it for it in found):
                found.append(part)
    return found


def _generators(loader: Any) -> dict[str, torch.Generator]:
    found = enumerate(getattr(it, "generator", None) for it in _owners(loader))
    return {f"generator {n}": it for n, it in found if isinstance(it, torch.Generator)}


def epoch_counters(loader: Any) -> dict[str, Any]:
    """Returns the samplers that have an `epoch`, by their names in a state."""
    found = list(enumerate(_owners(loader)))[1:]
    return {
        f"epoch {n}": it for n, it in found if type(getattr(it, "__dict__", {}).get("epoch")) is int
    }


def carries_over(loader: Any) -> bool:
    """Whether an epoch leaves its mark on the next, in a way that only we would restore."""
    is_saved_apart = any(hasattr(it, "state_dict") for it in _owners(loader)[1:])
    return bool(_generators(loader) or epoch_counters(loader)) and not is_saved_apart


def saved_generators(loader: Any) -> dict[str, str]:
    """Returns the states of the global generators, and the samplers' own generators and epochs."""
    name, words, *rest = np.random.get_state()
    states = {
        "python": json.dumps(random.getstate()),
        "numpy": json.dumps((name, np.asarray(words).tolist(), *rest)),
    }
    for key, generator in {"torch": torch.default_generator, **_generators(loader)}.items():
        packed = zlib.compress(generator.get_state().numpy().tobytes(), 1)
        states[key] = base64.b64encode(packed).decode()
    return states | {key: str(it.epoch) for key, it in epoch_counters(loader).items()}


def restore_generators(loader: Any, states: dict[str, str]) -> None:
    """Restores those that both sides have, since a sampler may make its generator on first use."""
    version, words, spare = json.loads(states["python"])
    random.setstate((version, tuple(words), spare))
    np.random.set_state(tuple(json.loads(states["numpy"])))
    for key, generator in {"torch": torch.default_generator, **_generators(loader)}.items():
        if key in states:
            unpacked = bytearray(zlib.decompress(base64.b64decode(states[key])))
            generator.set_state(torch.frombuffer(unpacked, dtype=torch.uint8))
    for key, sampler in epoch_counters(loader).items():
        sampler.epoch = int(states.get(key, sampler.epoch))


def first_seeds(loader: Any) -> list[int]:
    """Returns what the program seeded the global generator with, and the loader's."""
    return [it.initial_seed() for it in (torch.default_generator, loader.generator) if it]


def seed_generators(seed: int) -> None:
    torch.default_generator.manual_seed(seed)
    random.seed(seed)
    np.random.seed(seed % 2**32)


@contextmanager
def global_generators_kept() -> Iterator[None]:
    own, pythons, numpys = (
        torch.default_generator.get_state(),
        random.getstate(),
        np.random.get_state(),
    )
    try:
        yield
    finally:
        torch.default_generator.set_state(own)
        random.setstate(pythons)
        np.random.set_state(numpys)


def rank_and_ranks() -> tuple[int, int]:
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return torch.distributed.get_rank(), torch.distributed.get_world_size()
    return 0, 1
