"""Readers, sources, seeds, loops and states in combination."""

import json
import signal
import threading
import time
from contextlib import nullcontext, suppress
from functools import partial
from types import SimpleNamespace

import av
import numpy as np
import pyarrow as pa
import pytest
import soundfile
from container_files import tar_bytes
from data_sets import write_coco
from file_server import serving
from pyarrow import parquet
from reading import numbered
from support import python

import stoker
import stoker.dynamic as ndd
from stoker import Loader, PipelineError, fn, samplers
from stoker.plugin._lists import ListIterator

each = pytest.mark.parametrize


def pipeline(graph, batch_size=4, **settings):
    return stoker.pipeline_def(graph, batch_size=batch_size, num_threads=1, **settings)()


class Iterator(ListIterator):
    def __init__(self, pipeline, **options):
        super().__init__(pipeline, ["label"], **options)


def numbers(*bounds, **options):
    return fn.readers.dataset(list(range(*bounds)), **options)


def columns(steps):
    """For each output, its values over all steps."""
    rows = [step if isinstance(step, tuple) else (step,) for step in steps]
    return [np.concatenate(list(map(np.ravel, x))).tolist() for x in zip(*rows, strict=True)]


def table(path, values, group=10):
    parquet.write_table(pa.table({"x": values}), path, row_group_size=group)
    return partial(fn.readers.parquet, files=[path], columns="x")


@each("debug", [False, True])
@each("seeds", [(-1, -1), (5, 5), (-1, 5), (5, -1), (5, 6)], ids=str)
def test_shuffling_readers_share_an_order_unless_their_seeds_differ(tmp_path, seeds, debug):
    rows = table(tmp_path / "a.parquet", range(60))

    def graph():
        first = numbers(60, random_shuffle=True, seed=seeds[0])
        return first, fn.random.uniform(), rows(random_shuffle=True, seed=seeds[1], buffer_size=1)

    pipe = pipeline(graph, 30, debug=debug)
    first, _, second = columns([pipe.run(), pipe.run()])
    assert sorted(first) == sorted(second) == list(range(60)) != first
    assert (first == second) == (seeds != (5, 6))


@each("debug", [False, True])
@each("side", [0, 1])
@each(
    "option",
    [
        {"random_shuffle": True},
        {"shuffle_after_epoch": True},
        {"num_shards": 2, "shard_id": 1},
        {"pad_last_batch": True},
    ],
    ids=str,
)
def test_an_order_that_one_of_two_readers_lacks_is_refused(option, side, debug):
    def run(*seeds):
        def graph():
            options = [option if at == side else {} for at in range(2)]
            return tuple(numbers(10, seed=it, **options[at]) for at, it in enumerate(seeds))

        return columns([pipeline(graph, debug=debug).run()])

    for seeds in (-1, -1), (5, -1), (5, 5):
        with pytest.raises(PipelineError, match=r"not be paired with it.*each a different `seed`"):
            run(*seeds)
    assert run(5, 6)[1 - side] == [0, 1, 2, 3]


def test_a_loader_refuses_only_what_it_does_not_pair_itself():
    def graph():
        return numbers(10, random_shuffle=True, pad_last_batch=True), numbers(10)

    with pytest.raises(PipelineError, match="would not be paired"):
        list(Loader(pipeline(graph), framework="numpy"))
    first, second = columns(Loader(pipeline(graph), framework="numpy", shuffle=True, seed=1))
    assert sorted(first) == list(range(10)) != first == second


@each("version", [1, 2])
def test_a_stored_pipeline_of_version_1_keeps_its_unpaired_readers(version):
    def graph():
        files = {"files": [__file__] * 10, "labels": list(range(10))}
        return fn.readers.file(**files, random_shuffle=True)[1], fn.readers.file(**files)[1]

    stored = json.loads(pipeline(graph).serialize()) | {"version": version}
    with pytest.raises(PipelineError, match="paired") if version == 2 else nullcontext():
        assert columns([stoker.Pipeline.deserialize(json.dumps(stored)).run()])[1] == [0, 1, 2, 3]


def test_a_table_that_fits_in_memory_shuffles_as_any_reader(tmp_path):
    reads = table(tmp_path / "a.parquet", range(60)), partial(numbers, 60)
    first, second = (pipeline(partial(r, random_shuffle=True, seed=1), 60).run() for r in reads)
    assert columns([first]) == columns([second])


def test_dynamic_readers_that_are_made_together_are_paired():
    def orders():
        readers = [ndd.readers.Dataset(dataset=range(40), random_shuffle=True) for _ in "ab"]
        return [columns([it(batch_size=40)]) for it in readers]

    (first, second), (later, _) = orders(), orders()
    assert first == second != later


@each("parallel", [False, True])
@each("batch", [False, True])
def test_a_source_is_told_its_samples_places(parallel, batch):
    def graph():
        source = (
            (lambda n: np.arange(4 * n, 4 * n + 4))
            if batch
            else lambda at: np.int64(at.idx_in_epoch)
        )
        return numbers(19), fn.external_source(source, batch=batch, parallel=parallel)

    loader = Loader(pipeline(graph), rank=1, world_size=2, last_batch="pad")
    for _ in range(2):
        records, places = columns(loader)
        assert records == places == [4, 5, 6, 7, 12, 13, 14, 15, 17, 18, 0, 1]


@each("parallel", [False, True])
@each("cycle", [None, "quiet", "raise"])
@each("batch", [False, True])
def test_an_iterated_source_begins_again_with_each_epoch(parallel, cycle, batch):
    items = np.split(np.arange(18), range(4, 18, 4)) if batch else list(np.arange(18))
    source = partial(fn.external_source, items, batch=batch, cycle=cycle, parallel=parallel)
    loader = Loader(pipeline(lambda: (numbers(18), source())))
    next(iter(loader))
    assert columns(loader) == columns(loader) == [list(range(18))] * 2


def test_a_generator_cannot_begin_again():
    generator = (np.int64(n) for n in range(99))
    loader = Loader(pipeline(lambda: (numbers(8), fn.external_source(generator, batch=False))))
    assert columns(loader) == [list(range(8))] * 2
    with pytest.raises(ValueError, match="pass the generator function"):
        next(iter(loader))


def test_a_second_readers_data_is_checked():
    def loader(length):
        return Loader(pipeline(lambda: (numbers(40), numbers(length))))

    with pytest.raises(RuntimeError, match=r"data set was 100 records.*now 77"):
        loader(77).load_state_dict(loader(100).state_dict())


def test_a_batch_that_cannot_be_collated_is_spent():
    steps = iter(Loader(pipeline(lambda: fn.readers.dataset([[1], [1, 2], [3], [4]]), 2)))
    with pytest.raises(RuntimeError, match="ragged"):
        next(steps)
    assert columns(steps) == [[3, 4]]


CHANGING = {
    "data set": lambda values: fn.readers.dataset(values),
    "in processes": lambda values: fn.readers.dataset(values, num_workers=2),
    "in threads": lambda values: fn.readers.dataset(values, num_workers=2, start_method="thread"),
    "in a mix": lambda values: fn.readers.mix([fn.readers.dataset(values, num_workers=1)]),
    "sampler": lambda values: numbers(9, sampler=values),
}


@each("graph", [*CHANGING, "function"])
def test_a_change_counts_from_an_epochs_first_batch(graph):
    values = [0] * 8
    function = lambda _: fn.python_function(numbers(8), function=lambda _: np.array(values[0]))  # noqa: E731
    loader = Loader(pipeline(partial(CHANGING.get(graph, function), values)))
    for epoch in range(1, 4):
        time.sleep(0.05)
        values[:] = [epoch] * (8 if graph == "function" else 8 + 3 * epoch)
        assert len(loader) == -(-len(values) // 4)
        assert columns(loader) == [values]


@each("graph", CHANGING)
def test_a_change_counts_in_dalis_iterators_too_but_no_new_length(graph):
    values = [0] * 8
    iterator = Iterator(pipeline(partial(CHANGING[graph], values)), size=8)
    for epoch in range(1, 3):
        time.sleep(0.05)
        values[:] = [epoch] * 8
        assert columns(step[0]["label"] for step in iterator) == [values]
    values.append(1)
    with pytest.raises(RuntimeError, match="only a `Loader`"):
        list(iterator)


def test_a_change_counts_in_dynamic_mode():
    reader = ndd.readers.Dataset(dataset=(values := [0] * 8))
    for epoch in range(3):
        values[:] = [epoch] * 8
        assert columns(reader.next_epoch(4)) == [values]


def test_persistent_workers_keep_their_copy():
    values = [0] * 4
    read = partial(fn.readers.dataset, values, num_workers=1, persistent_workers=True)
    loader = Loader(pipeline(read))
    values[:] = [1] * 4
    assert columns(loader) == [[0] * 4]


def test_changed_weights_count():
    sampler = samplers.Weighted(weights := np.array([1, 0]))
    loader = Loader(pipeline(lambda: fn.readers.file(files=["a", "b"], sampler=sampler)[1]))
    assert columns(loader) == [[0, 0]]
    weights[:] = 0, 1
    assert columns(loader) == [[1, 1]]


def test_a_world_size_without_a_job_needs_a_rank(monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    loader = Loader(pipeline(lambda: numbers(8)))
    with pytest.raises(RuntimeError, match=r"WORLD_SIZE is 2.*`rank`"):
        next(iter(loader))
    assert columns(Loader(pipeline(lambda: numbers(8)), rank=1, world_size=2)) == [[4, 5, 6, 7]]
    assert columns(Loader(pipeline(lambda: numbers(8, num_shards=2)))) == [[0, 1, 2, 3]]


def test_a_sampler_that_has_a_ranks_share_is_not_shared_out_again():
    class Share(list):
        num_replicas = 2

    with pytest.raises(ValueError, match="rank=0, world_size=1"):
        Loader(pipeline(lambda: numbers(8, sampler=Share([1, 3]))), rank=1, world_size=2)
    with pytest.raises(PipelineError, match="shared out again"):
        pipeline(lambda: numbers(8, sampler=Share([1, 3]), num_shards=2)).build()
    assert columns(Loader(pipeline(lambda: numbers(8, sampler=Share([1, 3]))))) == [[1, 3]]


SEEDED = {
    "shuffle": lambda: numbers(40, random_shuffle=True),
    "after each epoch": lambda: numbers(40, shuffle_after_epoch=True),
    "weighted": lambda: numbers(40, sampler=samplers.Weighted(np.ones(40))),
    "balanced": lambda: numbers(40, sampler=samplers.ClassBalanced(np.arange(40) % 2)),
    "mix": lambda: fn.readers.mix([numbers(40), numbers(40, 80)], ratios=[1, 1]),
    "mix of shuffling": lambda: fn.readers.mix([numbers(40, random_shuffle=True), numbers(9)]),
    "augmentation": lambda: numbers(40) + fn.random.uniform(),
}


@each("graph", SEEDED)
def test_a_seed_of_the_loader_or_of_a_lone_pipeline_decides(graph):
    def by_loader(seed):
        return columns(Loader(pipeline(SEEDED[graph]), seed=seed, rank=1, world_size=2))

    def by_pipeline(seed):
        return columns(Loader(pipeline(SEEDED[graph], seed=seed)))

    for epoch in by_loader, by_pipeline:
        assert epoch(1) == epoch(1) != epoch(2)


def test_shards_with_different_seeds_divide_one_sampled_epoch():
    def shard(number):
        sampler = samplers.Weighted(np.ones(40), replacement=False)
        read = partial(numbers, 40, sampler=sampler, num_shards=2, shard_id=number)
        return columns([pipeline(read, 20, seed=number).run()])[0]

    assert sorted(shard(0) + shard(1)) == list(range(40))


@each("debug", [False, True])
def test_shards_with_one_seed_draw_differently(debug):
    def draws(shard, debug):
        graph = lambda: (fn.random.uniform(), numbers(16, shard_id=shard, num_shards=2))  # noqa: E731
        return columns([pipeline(graph, seed=1, debug=debug).run()])[0]

    assert draws(1, debug) == draws(1, False)
    assert len({*draws(0, debug), *draws(1, debug)}) == 8


def test_forked_children_draw_differently_and_repeatably():
    script = """import os, stoker.dynamic as ndd
for _ in range(2):
    ndd.random.set_seed(0)
    for _ in range(2):
        if os.fork() == 0:
            print(ndd.random.get_default_rng()(), flush=True)
            os._exit(0)
        os.wait()"""
    first, second, *again = python(script).stdout.split()
    assert first != second and again == [first, second]


def test_a_data_set_is_called_once_at_a_time_even_by_two_pipelines():
    file = SimpleNamespace()

    class OneOpenFile(list):
        def __getitem__(self, index):
            file.place = index
            time.sleep(0.001)
            return file.place

    make = partial(stoker.pipeline_def(fn.readers.dataset), batch_size=8, num_threads=4)
    loaders = [Loader(make(OneOpenFile(range(32))), shuffle=n, extras=["index"]) for n in (0, 1)]
    for steps in zip(*loaders, strict=True):
        assert all(items.tolist() == index.tolist() for items, index in steps)


def test_a_data_set_that_is_stuck_does_not_hang_the_others(monkeypatch):
    begun, gate = threading.Event(), threading.Event()

    class Stuck(list):
        def __getitem__(self, index):
            return begun.set() or int(gate.wait(60))

    monkeypatch.setattr("stoker._operators.inputs.dataset._LONGEST_ITEM", 0)
    (stuck := pipeline(lambda: fn.readers.dataset(Stuck([0])))).schedule_run()
    begun.wait(60)
    with pytest.raises(PipelineError, match="holds up all others"):
        pipeline(lambda: numbers(4)).run()
    gate.set()
    stuck.run()


def test_a_sampler_on_one_of_two_readers_needs_a_word():
    def graph(**second):
        return numbers(3, sampler=[2, 1, 0]), numbers(3, **second)

    with pytest.raises(PipelineError, match="give both the same `sampler`"):
        pipeline(graph, 3).run()
    assert columns([pipeline(partial(graph, seed=1), 3).run()]) == [[2, 1, 0], [0, 1, 2]]


def test_a_state_between_epochs_takes_new_data_batches_and_sizes():
    rows, rng = list(range(6)), np.random.default_rng(0)

    def loader(size):
        unseeded = lambda _: rng.permutation(len(rows)).reshape(-1, size)  # noqa: E731
        return Loader(pipeline(lambda: fn.readers.dataset(rows)), batch_sampler=unseeded)

    list(first := loader(2))
    rows += 6, 7
    (second := loader(4)).load_state_dict(first.state_dict())
    assert len(second) == 2 and sorted(columns(second)[0]) == rows and second.epoch == 1


def test_nothing_else_may_run_a_pipeline_in_mid_loop():
    pipe = pipeline(lambda: numbers(12))
    steps, other = iter(loader := Loader(pipe)), Loader(pipe)
    assert next(steps).tolist() == [0, 1, 2, 3]
    for intrude in (
        pipe.run,
        partial(list, other),
        partial(other.load_state_dict, other.state_dict()),
    ):
        with pytest.raises(RuntimeError, match="loop over a `Loader` is under way"):
            intrude()
    assert columns(steps) == [list(range(4, 12))]
    state = loader.state_dict()
    pipe.run()
    assert loader.state_dict() == state
    assert columns(other) == columns(loader) == [list(range(12))]


def test_an_iterator_notices_that_its_pipeline_was_run():
    iterator = Iterator(pipe := pipeline(lambda: numbers(12, name="r")), reader_name="r")
    next(iterator), pipe.run()
    with pytest.raises(RuntimeError, match="something else has run"):
        next(iterator)
    iterator.reset()
    assert columns(step[0]["label"] for step in iterator) == [list(range(12))]


@each("on_error", ["drop", "replace"])
@each("in_branch", [False, True])
def test_only_the_bad_sample_goes_after_permute_batch(on_error, in_branch):
    def graph():
        moved = fn.permute_batch(numbers(8), indices=fn.batch_permutation(no_fixed_points=True))
        alpha = (moved != 5) * 1.0  # which must be positive
        if in_branch and moved > 2:
            moved = moved + fn.cast(0 * fn.random.beta(alpha=alpha), dtype=stoker.types.INT64)
        return moved, 0 if in_branch else fn.random.beta(alpha=alpha)

    pipe = pipeline(graph, 8, on_error=on_error, enable_conditionals=True, seed=1)
    assert {*columns([pipe.run()])[0]} == {0, 1, 2, 3, 4, 6, 7}
    assert pipe.validity_mask().sum() == 7


@each("field", ["done", "epoch", "seed", "crc32"])
def test_a_state_that_was_altered_is_refused(field):
    loader = Loader(pipeline(lambda: numbers(8)))
    state = loader.state_dict()
    for altered in (
        state | {field: state[field] + 1},
        {k: v for k, v in state.items() if k != field},
    ):
        with pytest.raises(RuntimeError, match="damaged"):
            loader.load_state_dict(altered)


@each("rewritten", [[1, 0, 2, 3], [0, 1, 2, 2]], ids=str)
def test_a_state_is_refused_once_a_tables_labels_are_rewritten(tmp_path, rewritten):
    rows = table(tmp_path / "a.parquet", [0, 1, 2, 3])
    state, checkpoint = Loader(pipeline(rows)).state_dict(), pipeline(rows).checkpoint()
    Loader(pipeline(table(tmp_path / "a.parquet", [0, 1, 2, 3]))).load_state_dict(state)
    table(tmp_path / "a.parquet", rewritten)
    with pytest.raises(RuntimeError, match="digest of its values"):
        Loader(pipeline(rows)).load_state_dict(state)
    with pytest.raises(RuntimeError, match="digest of its values"):
        pipeline(rows, checkpoint=checkpoint).build()


def coco(root, sizes, box=(0, 0, 1, 1)):
    images = [
        {"id": n, "file_name": "x", "width": w, "height": h} for n, (w, h) in enumerate(sizes)
    ]
    boxes = [{"image_id": 0, "category_id": 1, "bbox": box}]
    document = {"images": images, "annotations": boxes, "categories": [{"id": 1, "name": "a"}]}
    arguments = write_coco(root, document)
    return lambda: fn.readers.coco(**arguments, image_ids=True)[-1]


def test_a_state_is_refused_once_boxes_are_redrawn(tmp_path):
    state = Loader(pipeline(coco(tmp_path, [(8, 8)]))).state_dict()
    with pytest.raises(RuntimeError, match="digest of its values"):
        Loader(pipeline(coco(tmp_path, [(8, 8)], (0, 0, 2, 2)))).load_state_dict(state)


def test_a_checkpoint_of_any_version_needs_its_checksum(tmp_path):
    fields = json.loads(pipeline(lambda: numbers(8)).checkpoint())
    del fields["crc32"]
    for version in 1, 2:
        with pytest.raises(RuntimeError, match="damaged"):
            pipeline(lambda: numbers(8), checkpoint=json.dumps(fields | {"version": version}))


def test_a_state_is_refused_if_the_sampler_now_draws_another_epoch():
    def loader(shift):
        sampler = lambda epoch: np.roll(np.arange(8), epoch * shift)  # noqa: E731
        return Loader(pipeline(lambda: numbers(8, sampler=sampler)))

    (first := loader(1)).set_epoch(1)
    next(iter(first))
    loader(1).load_state_dict(first.state_dict())
    with pytest.raises(RuntimeError, match="sampler now gives another"):
        loader(2).load_state_dict(first.state_dict())


@pytest.fixture
def alarm():
    """Has a signal's handler raise TimeoutError on this thread, as soon as it is called."""

    def watchdog(*_):
        raise TimeoutError

    before = signal.signal(signal.SIGUSR1, watchdog)
    yield partial(signal.pthread_kill, threading.get_ident(), signal.SIGUSR1)
    signal.signal(signal.SIGUSR1, before)


@each("where", ["data set", "source", "framework"])
@each("exec_async", [False, True])
def test_the_same_batch_follows_a_signal_handlers_error(alarm, where, exec_async):
    alarms = [True] * 6

    def hook(place, value):
        if place == where and 4 in np.ravel(value) and alarms and alarms.pop():
            alarm()
            time.sleep(0.05)
        return value

    class Items(list):
        def __getitem__(self, index):
            return hook("data set", index)

    def graph():
        source = fn.external_source(
            lambda at: hook("source", np.int64(at.idx_in_epoch)), batch=False
        )
        return fn.readers.dataset(Items(range(12))), source

    pipe = pipeline(graph, exec_async=exec_async, prefetch_queue_depth=1, on_error="drop")
    steps, got = iter(Loader(pipe, framework=partial(hook, "framework"))), []
    while len(got) < 3:
        with suppress(TimeoutError):
            got.append(next(steps))
    assert not alarms and columns(got) == [list(range(12))] * 2


def test_a_state_that_is_saved_during_a_step_is_from_before_it():
    done = []
    loader = Loader(
        pipeline(lambda: numbers(12)), framework=lambda _: done.append(loader.state_dict()["done"])
    )
    list(loader)
    assert done == [0, 4, 8]


def test_an_iterated_source_keeps_step_through_an_interruption():
    class Interrupting:
        """An item whose conversion is interrupted once, after it has been drawn."""

        def __init__(self, value):
            self.values = [value, KeyboardInterrupt()]

        def __array__(self, *_, **__):
            if len(self.values) > 1:
                raise self.values.pop()
            return np.array(self.values[0])

    items = [Interrupting(n) if n % 5 == 1 else np.array(n) for n in range(12)]
    steps, got = (
        iter(Loader(pipeline(lambda: (numbers(12), fn.external_source(items, batch=False))))),
        [],
    )
    while len(got) < 3:
        with suppress(KeyboardInterrupt):
            got.append(next(steps))
    assert columns(got) == [list(range(12))] * 2 and len(items[6].values) == 1


def test_no_interrupt_loses_a_batch_or_leaves_a_thread():
    script = """import signal, sys, threading, time, numpy as np, stoker

def interrupt(_, frame):
    if frame.f_code.co_filename != "<string>":  # in this script, the batch has been handed over
        raise KeyboardInterrupt

graph = lambda: stoker.fn.readers.dataset(range(1 << 20))
pipe, firsts = stoker.pipeline_def(graph, batch_size=16, num_threads=2)(), []
signal.signal(signal.SIGALRM, interrupt)
for delay in [0, *np.linspace(1e-5, 1e-3, 300)]:
    try:
        signal.setitimer(signal.ITIMER_REAL, delay)
        outputs = pipe.run()
        signal.setitimer(signal.ITIMER_REAL, 0)
    except KeyboardInterrupt:
        outputs = pipe.run()
    with pipe:  # which stops the threads, so that their start is interrupted too
        pass
    firsts.append(int(outputs[0].as_array()[0]))
pipe.close()
deadline = time.monotonic() + 20
while len(sys._current_frames()) > 1 and time.monotonic() < deadline:
    time.sleep(0.05)
print(firsts == list(range(0, 16 * 301, 16)), threading.active_count())"""
    assert python(script).stdout.split() == ["True", "1"]


@each("ratios", [None, [1, 2]], ids=str)
@each("ranks", [1, 2])
def test_a_mix_reads_each_row_group_about_once(tmp_path, monkeypatch, ratios, ranks):
    reads, real = [], parquet.ParquetFile.read_row_group
    monkeypatch.setattr(
        parquet.ParquetFile, "read_row_group", lambda *a, **k: reads.append(1) or real(*a, **k)
    )
    tables = [table(tmp_path / f"{n}.parquet", np.arange(n, 2 * n), 50) for n in (1000, 2000)]

    def graph():
        sources = [rows(buffer_size=2400, random_shuffle=True) for rows in tables]
        return fn.readers.mix(sources, ratios=ratios)

    loaders = [Loader(pipeline(graph, 60), rank=rank, world_size=ranks) for rank in range(ranks)]
    steps = [step for loader in loaders for step in loader]
    assert sorted(columns(steps)[0]) == list(range(1000, 4000))
    assert all(5 < (step < 2000).sum() < 36 for step in steps)
    assert len(reads) < 1.6 * 60


def test_a_state_does_not_go_through_the_records_again(tmp_path, monkeypatch):
    loader = Loader(pipeline(lambda: fn.readers.file(**numbered(tmp_path, 4))[1]))
    state = loader.state_dict()
    monkeypatch.setattr("hashlib.sha256", None)
    assert loader.state_dict() == state


def test_buckets_by_name_by_function_and_by_count():
    def batches(*arguments, **options):
        sampler = samplers.Buckets(*arguments, **options)
        loader = Loader(pipeline(lambda: numbers(7)), batch_sampler=sampler)
        found = sorted(step.tolist() for step in loader)
        assert len(found) == len(loader)
        return found

    assert batches(list("abababa")) == [[0, 2, 4, 6], [1, 3, 5]]
    assert batches(lambda record: record % 2, 3) == [[0, 2, 4], [1, 3, 5], [6]]
    assert batches(np.arange(7.0), boundaries=2) == [[0, 1, 2], [3, 4, 5, 6]]
    assert batches([1, 1, 2, 3, 3, 3, 6], max_total=6, boundaries=[3, 5]) == [
        [0, 1, 2],
        [3, 4],
        [5],
        [6],
    ]
    for arguments, message in [
        ({"key": [1] * 6}, "each of 7 records"),
        ({"key": [1] * 6 + [9], "max_total": 6}, "record 6 is 9"),
        ({"key": [1] * 6 + [np.nan]}, "record 6 is nan"),
        ({"key": [1] * 7, "max_samples": 5}, "batch size 4"),
        ({"key": "duration"}, "give the values as `key`"),
    ]:
        with pytest.raises(ValueError, match=message):
            batches(**arguments)


def test_shuffled_buckets_give_every_epoch_as_many_steps():
    lengths = np.random.default_rng(0).uniform(1, 20, 500)
    sampler = samplers.Buckets(lengths, max_total=100)
    loader = Loader(pipeline(lambda: numbers(500), 64), shuffle=True, batch_sampler=sampler)
    steps, epochs = len(loader), [list(loader) for _ in range(4)]
    assert {len(epoch) for epoch in epochs} == {steps} and columns(epochs[0]) != columns(epochs[1])
    padded = [len(batch) * lengths[batch].max() for batch in epochs[0]]
    assert max(padded) <= 100 and sum(padded) < 1.1 * lengths.sum()


def test_an_epoch_that_was_resumed_cannot_change_its_length():
    rows = [0] * 8
    first, second = (Loader(pipeline(partial(fn.readers.dataset, rows))) for _ in "ab")
    next(iter(first))
    second.load_state_dict(first.state_dict())
    rows.append(1)
    with pytest.raises(RuntimeError, match="8 samples, and now has 9"):
        next(iter(second))


def test_buckets_by_what_the_reader_knows(tmp_path):
    def batches(graph, *arguments, **options):
        sampler = samplers.Buckets(*arguments, **options)
        return sorted(np.ravel(x).tolist() for x in Loader(pipeline(graph), batch_sampler=sampler))

    images = coco(tmp_path, [(8, 4), (4, 8), (6, 3), (3, 6), (5, 5)])
    assert batches(images, "aspect_ratio", boundaries=[1, 1.5]) == [[0, 2], [1, 3], [4]]

    soundfile.write(tmp_path / "a.wav", np.zeros(800), 100)
    entries = ({"audio_filepath": "a.wav", "duration": n} for n in (1, 4, 1, 4, 1, 4))
    (tmp_path / "a.json").write_text("\n".join(map(json.dumps, entries)))
    speech = lambda: fn.readers.nemo_asr(manifest_filepaths=tmp_path / "a.json", read_idxs=True)[-1]  # noqa: E731
    assert batches(speech, "duration", max_total=8) == [[0, 2, 4], [1, 3], [5]]

    paths = [tmp_path / f"{n}.mp4" for n in range(3)]
    for path, width in zip(paths, (32, 64, 32), strict=True):
        with av.open(path, "w") as file:
            stream = file.add_stream("mpeg4", 10, width=width, height=32)
            frame = av.VideoFrame.from_ndarray(np.zeros((32, width, 3), np.uint8))
            file.mux(stream.encode(frame) + stream.encode())
    clips = lambda: fn.readers.video(filenames=paths, labels=[0, 1, 2], sequence_length=1)[1]  # noqa: E731
    assert batches(clips, "aspect_ratio") == [[0, 2], [1]]


@each("ranks", [1, 2])
def test_a_remote_archive_is_fetched_in_runs_and_mixed_as_from_disk(tmp_path, ranks):
    count, size = 12_000, 256
    members = ((f"{n:05}.cls", np.uint16(n // 12).tobytes().ljust(4000)) for n in range(count))
    (tmp_path / "a.tar").write_bytes(tar_bytes(members))

    def classes(root):
        read = partial(fn.readers.webdataset, paths=f"{root}/a.tar", ext="cls", random_shuffle=True)
        loader = Loader(pipeline(read, size, seed=1), rank=0, world_size=ranks, last_batch="drop")
        server.requests.clear()
        return np.mean([len(np.unique(step.view(np.uint16)[:, 0])) for step in loader])

    with serving(tmp_path) as server:
        assert classes(tmp_path) * 0.97 < classes(server.url)
        assert len(server.requests) < count / ranks / 5


def test_a_batch_sampler_must_fit_and_be_repeatable_on_several_ranks():
    def loader(sampler, order=(), **options):
        return Loader(pipeline(lambda: numbers(8, **dict(order))), batch_sampler=sampler, **options)

    rng = np.random.default_rng(0)
    unseeded = lambda _: rng.permutation(8).reshape(4, 2)  # noqa: E731
    assert sorted(columns(loader(unseeded))[0]) == list(range(8))
    assert columns(loader([[1], [2, 3], [4]], rank=1, world_size=2, last_batch="drop")) == [[2, 3]]
    for make, message in [
        (partial(loader, unseeded, rank=0, world_size=2), "two orders"),
        (partial(loader, [range(5)]), "batch size of 4"),
        (partial(loader, [[8]]), "index 8 for 8 records"),
        (partial(loader, [0, 1]), "flat list"),
        (partial(loader, [[0]], {"random_shuffle": True}), "decides the order"),
    ]:
        with pytest.raises(ValueError, match=message):
            make()
