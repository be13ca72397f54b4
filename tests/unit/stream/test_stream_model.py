"""Random graphs and jobs, through random scripts of steps, breaks and resumes, against a model.

The model knows only arithmetic: which places each rank takes in each step. It learns the shuffled
orders from what it is shown, and holds them to that.
"""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
import pytest
from container_files import tar_bytes
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

import stoker
from stoker import Loader, fn, samplers, types

pytestmark = pytest.mark.thorough

LONGEST, DRAW_SEED = 30, 11
KINDS = "file", "dataset", "tar", "table", "large table", "mix"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """For each length, files whose records hold their own numbers."""
    root = tmp_path_factory.mktemp("records")
    for count in range(2, LONGEST + 1):
        table = pa.table({"x": np.arange(count)})
        parquet.write_table(table, root / f"{count}.parquet", row_group_size=4)
        members = [(f"{n:02}.cls", bytes([n])) for n in range(count)]
        (root / f"{count}.tar").write_bytes(tar_bytes(members))
    return root


def read(root, kind, count, **order):
    if kind == "file":
        return fn.readers.file(files=["unread"] * count, **order)[1]
    if kind == "dataset":
        return fn.readers.dataset(np.arange(count)[:, None], **order)
    if kind == "tar":
        return fn.readers.webdataset(paths=root / f"{count}.tar", ext="cls", **order)
    if kind == "mix":
        parts = np.split(np.arange(count)[:, None], [count // 2])
        return fn.readers.mix(list(map(fn.readers.dataset, parts)), **order)
    size = {"buffer_size": 1} if kind == "large table" and "sampler" not in order else {}
    return fn.readers.parquet(files=[root / f"{count}.parquet"], columns="x", **size, **order)


@dataclass
class Graph:
    readers: list  # of a kind and a length; the first leads
    order: str
    source: str | None
    on_error: str
    bad: frozenset
    last_batch: str

    @property
    def count(self):
        return self.readers[0][1]

    def sampled(self, epoch):
        """The records of an epoch, if the model can know them."""
        if self.order == "function":
            return [(n * n + epoch) % self.count for n in range(self.count)]
        return None if self.order == "weighted" else list(range(self.count))

    def define(self, root, size):
        def order(count):
            if count != self.count or self.order in ("stored", "shuffled"):
                return {"random_shuffle": self.order != "stored"}
            weighted = samplers.Weighted(1 + np.arange(count))
            return {"sampler": weighted if self.order == "weighted" else self.sampled}

        records = [
            fn.cast(read(root, kind, count, **order(count)), dtype=types.INT32)
            for kind, count in self.readers
        ]
        # `alpha` must be positive, so this fails for the bad records.
        bad = [*self.bad, 99]
        alpha = fn.lookup_table(records[0], keys=bad, values=[0] * len(bad), default_value=1)
        check = fn.random.beta(alpha=alpha)
        sources = {
            None: lambda: -1,
            "samples": lambda: fn.external_source(
                lambda at: np.int64(at.idx_in_epoch), batch=False
            ),
            "batches": lambda: fn.external_source(lambda n: np.arange(n * size, (n + 1) * size)),
            "iterated": lambda: fn.external_source(list(np.arange(self.count)), batch=False),
        }
        return *records, sources[self.source](), fn.random.uniform(seed=DRAW_SEED), check


def some_graph(rng):
    """Drawn evenly, since Hypothesis would favour a single reader of the first kind."""
    count = rng.randint(4, LONGEST)
    others = [rng.choice([count, rng.randint(2, LONGEST)]) for _ in range(rng.randint(0, 2))]
    return Graph(
        [(rng.choice(KINDS), length) for length in (count, *others)],
        rng.choice(["stored", "shuffled", "shuffled", "weighted", "function"]),
        rng.choice([None, "samples", "batches", "iterated"]),
        rng.choice(["raise", "replace", "drop"]),
        frozenset(rng.sample(range(3), rng.randint(0, 2))),
        rng.choice(["partial", "pad", "drop"]),
    )


@cache
def draws(epoch):
    """The random numbers of an epoch's places, from a pipeline that has only a source."""

    def source(info):
        if info.iteration:
            raise StopIteration
        return np.zeros(LONGEST)

    def graph():
        return fn.external_source(source, batch_info=True), fn.random.uniform(seed=DRAW_SEED)

    pipeline = stoker.pipeline_def(graph, batch_size=LONGEST, num_threads=1)()
    for _ in range(epoch):
        list(iter(pipeline.run, None))
        pipeline.reset()
    return pipeline.run()[1].as_array().tolist()


class Model:
    def __init__(self, graph, root):
        self.graph, self.root = graph, root
        self.epoch, self.done, self.loops = 0, 0, None
        self.shown = defaultdict(dict)  # by reader: the record at each offset

    def start_job(self, ranks, size, state=None):
        graph, self.loops = self.graph, None
        self.size = min(size, max(graph.count // ranks, 1))
        self.ranks, self.has_begun = ranks, False
        settings = {"batch_size": self.size, "on_error": graph.on_error, "error_limit": 1}
        make = stoker.pipeline_def(graph.define, num_threads=1, **settings)
        options = {"world_size": ranks, "last_batch": graph.last_batch, "extras": ["valid"]}
        self.loaders = [
            Loader(make(self.root, self.size), rank=rank, **options) for rank in range(ranks)
        ]
        for loader in self.loaders if state else ():
            loader.load_state_dict(state)

    @property
    def is_over(self):
        least = self.ranks * self.size if self.graph.last_batch == "drop" else 1
        return self.graph.count - self.done < least

    def shares(self):
        count, ranks = self.graph.count, self.ranks
        end = min(self.done + ranks * self.size, count)
        if self.graph.last_batch == "partial" and self.size > 1 and 0 < count - end < ranks:
            end = count - ranks
        cuts = [self.done + (end - self.done) * rank // ranks for rank in range(ranks + 1)]
        return list(map(range, cuts, cuts[1:]))

    def step(self):
        if self.loops is not None and self.is_over:
            assert [next(loop, None) for loop in self.loops] == [None] * self.ranks
            self.loops = None
        if self.loops is None:
            if self.has_begun or self.is_over:
                self.epoch, self.done = self.epoch + 1, 0
            self.loops, self.has_begun = list(map(iter, self.loaders)), True
        shares = self.shares()
        for loop, places in zip(self.loops, shares, strict=True):
            try:
                self.check(next(loop), places)
            except stoker.PipelineError as error:
                assert self.graph.bad and error.bad_samples
                assert self.graph.on_error == "raise" or "no good sample" in str(error.__notes__)
                self.shown["failed"] |= dict.fromkeys(self.offset(place) for place in places)
        self.done = shares[-1].stop

    def offset(self, place):
        return self.epoch * self.graph.count + place

    def check(self, outputs, places):
        graph, expected_draws = self.graph, draws(self.epoch)
        *records, sourced, drawn, _, valid = (np.ravel(output).tolist() for output in outputs)
        lead = records[0]
        assert not graph.bad & {*lead}
        for (_, count), own in zip(graph.readers, records, strict=True):
            assert count != graph.count or own == lead
        if graph.last_batch == "pad" and graph.on_error != "drop":
            assert len(valid) == self.size
        found = [expected_draws.index(x) for x, ok in zip(drawn, valid, strict=True) if ok]
        assert found == [place for place in places if place in found]
        assert graph.bad or found == list(places)
        for place, sample in zip(found, np.flatnonzero(valid), strict=True):
            assert sourced[sample] == (place if graph.source else -1)
            for number, own in enumerate(records):
                assert self.offset(place) not in self.shown[number]
                self.shown[number][self.offset(place)] = own[sample]
        self.shown["bad"] |= dict.fromkeys(self.offset(p) for p in places if p not in found)

    def check_coverage(self):
        graph = self.graph
        is_split = "large table" in [kind for kind, count in graph.readers if count == graph.count]
        for number, (_, count) in enumerate(graph.readers):
            laps = defaultdict(dict)
            for offset, record in self.shown[number].items():
                laps[offset // count][offset % count] = record
            for lap, records in laps.items():
                whole = graph.sampled(lap) if count == graph.count else list(range(count))
                is_as_listed = graph.order == "stored" and not (is_split and count == graph.count)
                if is_as_listed or (graph.order == "function" and count == graph.count):
                    assert records == {place: whole[place] for place in records}
                if whole is not None:
                    assert not Counter(records.values()) - Counter(whole)
                    offsets = {*range(lap * count, (lap + 1) * count)}
                    if number == 0 and offsets <= {*self.shown[0], *self.shown["bad"]}:
                        assert sorted(records.values()) == sorted(
                            r for r in whole if r not in graph.bad
                        )


JOBS = st.tuples(st.integers(1, 3), st.integers(1, 6))
ACTIONS = st.integers(1, 12) | st.just("break") | JOBS


@settings(max_examples=150)
@given(
    st.randoms(use_true_random=True).map(some_graph),
    JOBS,
    st.lists(ACTIONS, min_size=2, max_size=7),
)
def test_no_script_puts_anything_out_of_step(root, graph, job, script):
    model, is_sequential = Model(graph, root), graph.source == "iterated"
    model.start_job(*job)
    for action in [*script, 8]:
        if action == "break":
            model.loops = None
        elif isinstance(action, int):
            if is_sequential and model.ranks > 1:
                with pytest.raises(stoker.PipelineError, match="share an epoch among ranks"):
                    next(iter(model.loaders[0]))
                break
            for _ in range(action):
                model.step()
        else:
            state = json.loads(json.dumps(model.loaders[-1].state_dict()))
            model.done = graph.count if model.is_over else model.done
            try:
                model.start_job(*action, state)
            except stoker.PipelineError as error:
                assert is_sequential and model.done and "resume in mid-epoch" in str(error)
                break
            assert not is_sequential or not model.done or model.is_over
    model.check_coverage()


@settings(max_examples=80)
@given(
    st.lists(st.integers(1, 9), min_size=6, max_size=LONGEST),
    st.sampled_from(["buckets", "lists"]),
    st.lists(st.tuples(st.integers(1, 3), st.integers(1, 4)), min_size=1, max_size=3),
)
def test_batch_samplers_are_shared_out_and_resumed(root, lengths, kind, jobs):
    count, lengths = len(lengths), np.array(lengths)

    def lists(epoch):
        order = np.random.default_rng(epoch).permutation(count)
        return np.split(order, np.unique(lengths.cumsum() // 3 % count).clip(1)[::2])

    def small(epoch):
        return [part[at : at + 5] for part in lists(epoch) for at in range(0, len(part), 5)]

    def graph():
        order = {"random_shuffle": kind == "buckets"}
        return read(root, "file", count, **order), read(root, "dataset", count, **order)

    sampler = small if kind == "lists" else samplers.Buckets(lengths, max_total=18, boundaries=[5])
    state, seen = None, []
    for number, (ranks, steps) in enumerate(jobs, 1):
        make = stoker.pipeline_def(graph, batch_size=5, num_threads=1)
        options = {"batch_sampler": sampler, "world_size": ranks, "extras": ["valid"]}
        loaders = [Loader(make(), rank=rank, **options) for rank in range(ranks)]
        for loader in loaders:
            loader.load_state_dict(state) if state else None
            loader.set_epoch(1)
        for taken, step in enumerate(zip(*loaders, strict=True), 1):
            for first, second, valid in step:
                assert first.tolist() == second.tolist()
                seen += (batch := first.ravel()[valid]).tolist()
                if kind == "lists":
                    assert any({*batch} <= {*whole} for whole in small(1))
                elif len(batch):
                    assert len(batch) * lengths[batch].max() <= 18
                    assert len({*(lengths[batch] >= 5)}) == 1
            if taken == steps and number < len(jobs):
                break
        state = loaders[0].state_dict()
    assert sorted(seen) == list(range(count))
