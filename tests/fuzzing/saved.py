"""Checkpoints of every kind, and serialised pipelines: ours and DALI's."""

import json
from functools import cache
from pathlib import Path

import numpy as np
from cases import IMAGES
from container_files import WRITERS, pair_arguments, some_pairs
from reading import numbered, reader

import stoker
from fuzzing import mutations
from fuzzing.verdicts import refusal
from stoker import dynamic, fn, samplers, types
from stoker._graph import serialisation
from stoker._stream import state

_STORED = Path(__file__).parents[1] / "stored"
_ARGUMENT_ERRORS = (ValueError, TypeError, OSError, RuntimeError, MemoryError)


def _shuffled(rng, folder):
    orders = [{}, {"random_shuffle": True}, {"sampler": samplers.ClassBalanced([0, 0, 1, 1, 1])}]
    sharding = {"num_shards": rng.randint(1, 2), "pad_last_batch": rng.random() < 0.5}
    return numbered(folder, 5) | rng.choice(orders) | sharding


def _forged(rng, fields):
    """A damaged state with the right checksum, or the damage would get no further."""
    envelope = {name: fields.pop(name) for name in ("format", "version", "crc32")}
    body = mutations.of_tree(rng, fields)
    if rng.random() < 0.5:  # a number alone, since most other damage is refused for its type
        counts = fields.get("position", fields)
        name = rng.choice([name for name, value in counts.items() if type(value) is int])
        counts[name], body = mutations.integer(rng), fields
    return envelope | body | {"crc32": state._checksum(body)} if isinstance(body, dict) else body


def _of_pipeline(rng, arguments):
    original = reader(2, **arguments)
    original.run()
    fields = json.loads(original.checkpoint())
    damaged = (
        json.dumps(_forged(rng, fields)) if rng.random() < 0.9 else mutations.of_json(rng, fields)
    )
    with refusal():
        resumed = reader(2, pipeline={"checkpoint": damaged}, **arguments)
        resumed.build()
    for _ in range(3):
        assert set(resumed.run()[1].as_array().ravel()) <= set(range(5))


def _of_loader(rng, arguments):
    def loader():
        pipeline = stoker.Pipeline(2, 1, None, seed=1)
        with pipeline:
            pipeline.set_outputs(fn.readers.file(**arguments)[1])
        return stoker.Loader(pipeline, framework="numpy")

    original, resumed = loader(), loader()
    next(iter(original))
    with refusal():
        resumed.load_state_dict(_forged(rng, original.state_dict()))
    assert {label for step in resumed for label in np.ravel(step[0])} <= set(range(5))


def _of_dynamic_mode(rng, arguments):
    def registered(checkpoint):
        checkpoint.register(files := dynamic.readers.File(**arguments), "reader")
        checkpoint.register(dynamic.random.RNG(1), "rng")
        return files

    files = registered(original := dynamic.checkpoint.Checkpoint())
    next(files.next_epoch(2))
    original.collect()
    fields = json.loads(original.serialize())
    if rng.random() < 0.6:
        forged = json.dumps(_forged(rng, json.loads(fields["states"]["reader"]["state"])))
        original.set_state("reader", forged)
        text = original.serialize()
    else:
        text = mutations.of_json(rng, fields).decode("latin-1")
    with refusal(kinds=(ValueError, RuntimeError, KeyError, TypeError)):  # all as in DALI
        (resumed := dynamic.checkpoint.Checkpoint()).deserialize(text)
        files = registered(resumed)
    with refusal():
        for _, labels in files.next_epoch(2):
            assert set(np.ravel(labels)) <= set(range(5))


def checkpoints(rng, folder):
    rng.choice([_of_pipeline, _of_pipeline, _of_loader, _of_dynamic_mode])(
        rng, _shuffled(rng, folder)
    )


def _branching():
    x = types.Constant(IMAGES[2], layout="HWC")
    if fn.random.coin_flip():
        x = fn.flip(x, vertical=fn.random.coin_flip())[1:, ::-1]
    return fn.cast(x * 2 + 1.5, dtype=types.INT16)


def _reading():
    outputs = fn.readers.tfrecord(
        **pair_arguments("tfrecord", ["a"]), sampler=samplers.Weighted([1])
    )
    return outputs["data"], outputs["label"]


@cache
def _ours():
    settings = {"batch_size": 2, "num_threads": 1, "seed": 1, "enable_conditionals": True}
    saved = [stoker.pipeline_def(it, **settings)().serialize() for it in (_branching, _reading)]
    return list(map(json.loads, [*saved, (_STORED / "pipeline-1.json").read_bytes()]))


@cache
def _dalis():
    return [path.read_bytes() for path in sorted(_STORED.glob("dali-*.bin"))]


def pipelines(rng, folder):
    size = (folder / "a").write_bytes(WRITERS["tfrecord"](some_pairs(1)))
    (folder / "a.idx").write_text(f"0 {size}")
    if rng.random() < 0.5:
        saved = bytearray(rng.choice(_dalis()))
        if rng.random() < 0.6:  # the lengths stay right, so that the damage gets further
            for _ in range(rng.randint(1, 3)):
                at = rng.randrange(len(saved))
                saved[at] = rng.choice([saved[at] ^ 1, rng.randrange(12), rng.choice(saved)])
        else:
            saved = mutations.of_bytes(rng, saved)
    elif rng.random() < 0.1:
        saved = mutations.of_json(rng, rng.choice(_ours()))
    else:  # with the right digest
        fields = rng.choice(_ours())
        graph = mutations.of_tree(rng, fields["graph"])
        saved = json.dumps(fields | {"graph": graph, "sha256": serialisation._digest(graph)})
    with refusal(kinds=_ARGUMENT_ERRORS):
        saved = saved if isinstance(saved, str) else bytes(saved)
        sizes = {"batch_size": 2, "num_threads": 1, "prefetch_queue_depth": 1}
        pipeline = stoker.Pipeline.deserialize(saved, device_id=None, **sizes)
        pipeline.build()
    # A graph that is forged may be nonsense. Its operators are fuzzed by themselves.
    with refusal(kinds=(*_ARGUMENT_ERRORS, IndexError, OverflowError)):
        pipeline.run()
