"""Exact epochs, on any number of ranks, and exact resumption."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import class_folders, exact

import stoker
from stoker import Loader, fn, samplers


def numbers(count, batch_size, seed=1, **reading):
    """Each record's number, the same from a paired reader, and a random number."""

    def definition():
        first, second = (
            fn.readers.file(files=["unread"] * count, seed=5, **reading)[1][0] for _ in "ab"
        )
        return first, second, fn.random.uniform()

    return stoker.pipeline_def(definition, batch_size=batch_size, seed=seed, num_threads=1)()


def job(count, batch_size, ranks, reading=None, **options):
    options = {"shuffle": True, "extras": ("valid", "index"), "world_size": ranks} | options
    return [
        Loader(numbers(count, batch_size, **reading or {}), rank=rank, **options)
        for rank in range(ranks)
    ]


def valid_samples(loaders, steps=None):
    """In the epoch's order. All ranks must take as many steps."""
    seen = []
    for number, step in enumerate(zip(*loaders, strict=True), 1):
        for first, second, drawn, valid, index in step:
            exact(first, second)
            exact(first, index)
            seen += zip(first[valid].tolist(), drawn[valid].tolist(), strict=True)
        if number == steps:
            break
    return seen


SIZES = st.integers(1, 40), st.integers(1, 6), st.integers(1, 4)


@settings(max_examples=60)
@given(*SIZES, st.sampled_from(["partial", "pad"]), st.sampled_from([1, 3]))
def test_an_epoch_has_each_sample_once(count, batch_size, ranks, last_batch, block):
    loaders = job(count, batch_size, ranks, {"shuffle_block": block}, last_batch=last_batch)
    epochs = [valid_samples(loaders) for _ in range(2)]
    for epoch in epochs:
        assert sorted(record for record, _ in epoch) == list(range(count))
    assert epochs[0] != epochs[1]
    assert (
        epochs[0] == valid_samples(job(count, 3, 1, {"shuffle_block": block}, seed=0)) or ranks == 1
    )
    steps = [list(loader) for loader in loaders]
    assert {len(each) for each in steps} == {len(loaders[0])} == {-(-count // (batch_size * ranks))}
    masks = [step[3] for each in steps for step in each]
    if last_batch == "pad":
        assert {len(mask) for mask in masks} == {batch_size}
    elif batch_size > 1 and count >= ranks:
        assert np.concatenate(masks).all()  # so that a loop that ignores the mask is exact too


@settings(max_examples=60)
@given(*SIZES, *SIZES[1:], st.integers(1, 9), st.booleans())
def test_resuming_on_other_ranks_loses_and_repeats_nothing(
    count, batch_size, ranks, new_size, new_ranks, steps, chooses_epoch
):
    whole, before = (job(count, batch_size, ranks, seed=9) for _ in "ab")
    expected = [sample for _ in range(3) for sample in valid_samples(whole)]
    seen = valid_samples(before) + valid_samples(before, steps)
    state = json.loads(json.dumps(before[-1].state_dict()))
    after = [
        Loader(
            numbers(count, new_size, 77),
            rank=rank,
            world_size=new_ranks,
            shuffle=True,
            extras=("valid", "index"),
        )
        for rank in range(new_ranks)
    ]
    for loader in after:
        loader.load_state_dict(state)
        if chooses_epoch:
            loader.set_epoch(1)
    while len(seen) < len(expected):
        seen += valid_samples(after)
    assert seen == expected


def test_a_foreign_state_is_refused():
    state = Loader(numbers(10, 4), shuffle=True).state_dict()
    for loader, given_state, message in [
        (Loader(numbers(11, 4), shuffle=True), state, "data set was 10 records"),
        (Loader(numbers(10, 4)), state, "order was .*shuffled"),
        (Loader(numbers(10, 4)), state | {"version": 3}, "version 3"),
        (Loader(numbers(10, 4)), state | {"done": -1}, "damaged"),
    ]:
        with pytest.raises(RuntimeError, match=message):
            loader.load_state_dict(given_state)


def records(loader):
    return np.concatenate([step[0] for step in loader]).tolist()


def test_each_loop_starts_an_epoch_even_after_a_break():
    epochs = [records(loader) for loader in [Loader(numbers(20, 3, random_shuffle=True))] * 3]
    loader = Loader(numbers(20, 3, random_shuffle=True))
    iter(loader)
    abandoned = iter(loader)
    assert next(abandoned)[0].tolist() == epochs[0][:3]
    assert records(loader) == epochs[1]
    with pytest.raises(RuntimeError, match="moved on"):
        next(abandoned)
    loader.sampler.set_epoch(0)
    assert [records(loader) for _ in range(3)] == epochs and loader.epoch == 2


def test_the_readers_shard_is_the_rank_and_seeds_may_differ():
    shard = {"num_shards": 3, "random_shuffle": True}
    loaders = [Loader(numbers(20, 2, n, shard_id=n, **shard), last_batch="drop") for n in range(3)]
    seen = [record for loader in loaders for record in records(loader)]
    assert len(seen) == len(set(seen)) == 18


def test_a_sampler_is_sharded_and_paired():
    sampler = samplers.Weighted([0, 1] * 15, num_samples=12, replacement=False)
    seen = valid_samples(job(30, 4, 2, {"sampler": sampler}, shuffle=None))
    assert len({record for record, _ in seen if record % 2}) == len(seen) == 12


def test_ragged_outputs_and_extras(tmp_path):
    paths = class_folders(tmp_path, 3)

    @stoker.pipeline_def(batch_size=3)
    def pipeline():
        images = fn.decoders.image(fn.readers.file(file_root=tmp_path)[0])
        return images, images, images

    names, ragged = ["a", "b", "c"], {"a": "list", "b": "pad", "c": 7}
    [step] = Loader(pipeline(), names, ragged=ragged, extras=["source", "shapes"])
    assert step["source"] == [str(path.relative_to(tmp_path)) for path in paths]
    exact(step["shapes"]["b"], [image.shape for image in step["a"]])
    for name, value in (("b", 0), ("c", 7)):
        margins = [[(0, 42 - len(image)), (0, 0), (0, 0)] for image in step["a"]]
        exact(
            step[name],
            [np.pad(*pair, constant_values=value) for pair in zip(step["a"], margins, strict=True)],
        )
    with pytest.raises(RuntimeError, match=r"output 'b' .*\[40, 56, 3\].*\[41, 56, 3\].*ragged"):
        list(Loader(pipeline(), names, ragged={"a": "list"}))


def test_gpu_outputs_as_numpy(gpu):
    pipeline = stoker.pipeline_def(lambda: fn.readers.file(files=["x"] * 3)[1].gpu(), batch_size=2)
    assert [step.tolist() for step in Loader(pipeline())] == [[[0], [1]], [[2]]]


def test_a_source_decides_the_epochs_of_a_pipeline_without_a_reader():
    def batch(info):
        if info.iteration == 4:
            raise StopIteration
        return np.array([10 * info.epoch_idx + info.iteration])

    pipeline = stoker.pipeline_def(lambda: fn.external_source(batch, batch_info=True), batch_size=1)
    loader = Loader(pipeline())
    assert np.ravel(list(loader)).tolist() == [0, 1, 2, 3]
    assert next(iter(loader)) == 10
    assert np.ravel(list(loader)).tolist() == [20, 21, 22, 23]
    with pytest.raises(TypeError, match="no length"):
        len(loader)


def test_a_source_beside_a_reader_is_cut_to_the_last_batch():
    def definition():
        return fn.readers.file(files=["x"] * 5)[1], fn.external_source(lambda: np.arange(3))

    steps = list(Loader(stoker.pipeline_def(definition, batch_size=3)()))
    assert [step[1].tolist() for step in steps] == [[0, 1, 2], [0, 1]]
