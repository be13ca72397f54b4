"""Runs whose states are kept in `stored/states-N.json`, with the batches that followed each.

`python tests/stored_runs.py N` writes that file with the stoker that it imports. The graphs use
only what every version has.
"""

import json
import shutil
import sys
import tempfile
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from container_files import tar_bytes
from file_server import serving

import stoker
from stoker import dynamic, fn, samplers
from stoker._graph.serialisation import _digest
from stoker.plugin._iterator import BaseIterator
from stoker.plugin.base_iterator import LastBatchPolicy

STORED = Path(__file__).parent / "stored"
COUNT, BATCH = 60, 8
SHUFFLED = {"random_shuffle": True}


def write_data(root):
    for name in "ab":  # kept as files, since a state has a digest of their bytes
        shutil.copy(STORED / f"states-{name}.parquet", root / f"{name}.parquet")
    (root / "a.tar").write_bytes(tar_bytes([(f"{n:02}.cls", bytes([n])) for n in range(COUNT)]))


def graphs(root, url):
    def files(count=COUNT, **options):
        return fn.readers.file(files=[f"unread{count}"] * count, **options)[1]

    def rows(name="a", **options):
        return fn.readers.parquet(file_root=root, files=[f"{name}.parquet"], columns="x", **options)

    def remote():
        return fn.readers.webdataset(paths=f"{url}/a.tar?id=1&token=dummy", ext="cls", **SHUFFLED)

    large = partial(rows, buffer_size=1)
    return {
        "in order": lambda: [files()],
        "shuffled": lambda: [files(**SHUFFLED)],
        "a later reader": lambda: [fn.random.uniform(), files(**SHUFFLED)],
        "second shard": lambda: [files(num_shards=2, shard_id=1, pad_last_batch=True, **SHUFFLED)],
        "after each epoch": lambda: [files(shuffle_after_epoch=True)],
        "in blocks": lambda: [files(shuffle_block=4, **SHUFFLED)],
        "a pair": lambda: [files(seed=3, **SHUFFLED), files(seed=3, **SHUFFLED)],
        "two without seeds": lambda: [files(**SHUFFLED), files(**SHUFFLED)],
        "weighted": lambda: [files(sampler=samplers.Weighted(np.arange(COUNT)))],
        "balanced": lambda: [files(sampler=samplers.ClassBalanced(np.arange(COUNT) // 50, seed=2))],
        "a function": lambda: [files(sampler=lambda epoch: np.roll(np.arange(COUNT), epoch))],
        "small table": lambda: [rows(**SHUFFLED)],
        "large table": lambda: [large(**SHUFFLED)],
        "large table in order": lambda: [large()],
        "table and files": lambda: [large(seed=3, **SHUFFLED), files(seed=3, **SHUFFLED)],
        "mix": lambda: [fn.readers.mix([files(), files(9)], ratios=[1, 1])],
        "mix of shuffling": lambda: [fn.readers.mix([files(**SHUFFLED), files(9, **SHUFFLED)])],
        "mix of tables": lambda: [fn.readers.mix([large(), large("b")], ratios=[1, 2])],
        "shuffled mix of tables": lambda: [fn.readers.mix([large(), large("b")], **SHUFFLED)],
        "lone remote": lambda: [fn.readers.webdataset(paths=f"{url}/a.tar", ext="cls", **SHUFFLED)],
        "remote": lambda: [remote(), files(seed=3, **SHUFFLED)],
    }


def pipeline(graph, **settings):
    define = stoker.pipeline_def(lambda: (*graph(), fn.random.coin_flip(shape=[3])))
    return define(batch_size=BATCH, num_threads=1, **settings)


def plain(batches):
    return [[np.ravel(output).tolist() for output in batch] for batch in batches]


def by_checkpoint(graph, state=None):
    pipe = pipeline(graph, seed=None if state else 7, checkpoint=state)
    for _ in range(0 if state else 3):
        pipe.run()
    return pipe.checkpoint().decode(), plain(pipe.run() for _ in range(8))


def by_loader(graph, state=None, **ranks):
    """Only the first reader's records, which are all that a state of version 1 covers."""
    loader = stoker.Loader(pipeline(graph, seed=None if state else 7), extras=["index"], **ranks)
    if state:
        loader.load_state_dict(state)
    steps = iter(loader)
    for _ in range(0 if state else 2):
        next(steps)
    return loader.state_dict(), plain(step[-2:] for step in [*steps, *loader])


class Iterator(BaseIterator):
    def _hand_over(self, batches):
        return batches[0].values()


def by_iterator(graph, state=None):
    pipe = pipeline(graph, seed=None if state else 7, checkpoint=state)
    iterator = Iterator(pipe, ["a", "b"], 20, None, True, False, LastBatchPolicy.PARTIAL, True)
    if not state:
        list(iterator), next(iterator)
    return iterator.checkpoints()[0].decode(), plain([*iterator, *iterator])


def by_dynamic_checkpoint(arguments, state=None):
    files = dynamic.readers.File(files=["unread"] * 20, **arguments)
    rng, checkpoint = dynamic.random.RNG(5), dynamic.checkpoint.Checkpoint()
    if state:
        checkpoint.deserialize(state)
    checkpoint.register(files), checkpoint.register(rng)
    for _ in () if state else [*files.next_epoch(BATCH), *islice(files.next_epoch(BATCH), 1)]:
        rng()
    checkpoint.collect()
    saved, steps = checkpoint.serialize(), [*files.next_epoch(BATCH), *files.next_epoch(BATCH)]
    return saved, plain((np.asarray(dynamic.as_tensor(labels)), rng()) for _, labels in steps)


def by_source_epochs(_, state=None):
    def source(info):
        if info.idx_in_epoch >= 2 * BATCH:
            raise StopIteration
        return np.array([info.epoch_idx, info.idx_in_epoch])

    pipe = pipeline(lambda: [fn.external_source(source, batch=False)], seed=None if state else 7)
    loader = stoker.Loader(pipe)
    loader.load_state_dict(state) if state else list(loader)
    return loader.state_dict(), plain(loader)


def by_serialising(root, url, name, state=None):
    """The place of the data is taken out of what is stored, and put in again."""
    if state is None:
        text = pipeline(graphs(root, url)[name], seed=7).serialize().decode()
        state = json.loads(text.replace(str(root), "ROOT").replace(url, "URL"))
        for node in state["graph"]["nodes"]:
            node["origin"][1:] = "", 0
    fields = json.loads(json.dumps(state).replace("ROOT", root.as_posix()).replace("URL", url))
    fields["sha256"] = _digest(fields["graph"])
    pipe = stoker.Pipeline.deserialize(stoker.Pipeline.deserialize(json.dumps(fields)).serialize())
    return state, plain(pipe.run() for _ in range(8))


def runs(root, url):
    """By name: a function of a state, or of None to make one, that gives it and the batches."""
    found = {"loader without a reader": partial(by_source_epochs, None)}
    for name, graph in (named := graphs(root, url)).items():
        found[f"checkpoint, {name}"] = partial(by_checkpoint, graph)
        found[f"loader, {name}"] = partial(by_loader, graph)
        found[f"rank 1, {name}"] = partial(by_loader, graph, rank=1, world_size=2)
    for name in "shuffled", "weighted", "small table", "large table", "lone remote":
        found[f"serialised, {name}"] = partial(by_serialising, root, url, name)
    found["iterator"] = partial(by_iterator, named["shuffled"])
    for name, arguments in {
        "shuffled": SHUFFLED,
        "sharded": {"num_shards": 3, "shard_id": 1, "seed": 4, **SHUFFLED},
        "weighted": {"sampler": samplers.Weighted(np.arange(20))},
    }.items():
        found[f"dynamic, {name}"] = partial(by_dynamic_checkpoint, arguments)
    return found


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder)) as server:
        write_data(Path(folder))
        lines = [
            f"{json.dumps(name)}: {json.dumps(run(), separators=(',', ':'))}"
            for name, run in runs(Path(folder), server.url).items()
        ]
    stored = STORED / f"states-{sys.argv[1]}.json"
    stored.write_text("{\n" + ",\n".join(lines) + "\n}\n")
