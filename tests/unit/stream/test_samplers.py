"""Weighted, balanced, user-supplied and mixed epochs."""

import numpy as np
import pytest
from support import encode, exact, picture, samples

import stoker
import stoker.dynamic as ndd
from stoker import PipelineError, fn, samplers

LABELS = [0] * 30 + [5] * 8 + [9] * 2


def pipeline(sampler, labels=None, batch_size=20, checkpoint=None, **reading):
    def definition():
        names = [str(n) for n in range(40)]
        return fn.readers.file(files=names, labels=labels, sampler=sampler, **reading)[1][0]

    return stoker.pipeline_def(definition, batch_size=batch_size, checkpoint=checkpoint)()


def drawn(pipe, batches):
    return np.concatenate([samples(pipe.run()[0]) for _ in range(batches)])


def test_records_come_in_proportion_to_their_weights():
    weights = np.arange(40) % 4
    counts = np.bincount(drawn(pipeline(samplers.Weighted(weights), batch_size=400), 30) % 4)
    assert counts[0] == 0
    np.testing.assert_allclose(counts / 12_000, np.arange(4) / 6, atol=0.015)


def test_classes_get_their_shares_and_go_through_all_their_records():
    sampler = samplers.ClassBalanced(LABELS, ratios=[1, 1, 2], num_samples=20)
    epochs = drawn(pipeline(sampler), 6).reshape(6, 20)
    for epoch in epochs:
        exact(np.unique(np.take(LABELS, epoch), return_counts=True)[1], [5, 5, 10])
    assert sorted(epochs[epochs < 30]) == list(range(30))


def test_balancing_by_the_readers_own_labels():
    sampler = samplers.ClassBalanced()
    counts = np.unique(drawn(pipeline(sampler, LABELS), 60), return_counts=True)[1]
    assert np.abs(counts - 400).max() <= 2
    with pytest.raises(PipelineError, match="pass `labels`"):
        pipeline(sampler, LABELS[::-1]).build()


SAMPLERS = [
    samplers.Weighted(np.arange(40), 30),
    samplers.ClassBalanced(LABELS, num_samples=30),
    lambda epoch: np.random.default_rng(epoch).permutation(40)[:30],
    list(range(35, 5, -1)),
]


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_shards_divide_each_epoch_and_checkpoints_resume(sampler):
    whole = drawn(pipeline(sampler, batch_size=5), 12).reshape(2, 3, 10)
    for shard in range(3):
        options = {"batch_size": 5, "shard_id": shard, "num_shards": 3}
        first = pipeline(sampler, **options)
        head = drawn(first, 1)
        rest = drawn(pipeline(sampler, checkpoint=first.checkpoint(), **options), 3)
        exact(np.append(head, rest), whole[:, shard].ravel())
    with pytest.raises(RuntimeError, match="does not fit"):
        pipeline(range(30), checkpoint=first.checkpoint(), **options).build()


@pytest.mark.parametrize("sampler", SAMPLERS[:2])
def test_the_built_in_samplers_are_serialised(sampler):
    original = pipeline(sampler)
    exact(drawn(stoker.Pipeline.deserialize(original.serialize()), 3), drawn(original, 3))


@pytest.mark.parametrize(
    ("sampler", "message"),
    [
        (lambda epoch: np.random.default_rng().permutation(40), "two orders for one epoch"),
        (lambda epoch: range(20 + epoch), "gave 20 indices, and then 21"),
        ([40], "index 40 for 40 records"),
        (samplers.Weighted([1]), "1 weights for 40 records"),
    ],
)
def test_a_sampler_that_would_go_wrong_is_refused(sampler, message):
    with pytest.raises(PipelineError, match=message):
        drawn(pipeline(sampler), 3)


def test_blocks_stay_together_and_every_record_comes_once():
    records = drawn(pipeline(None, random_shuffle=True, shuffle_block=4), 2)
    exact(np.diff(records.reshape(10, 4)), 1)
    assert sorted(records) == list(range(40)) != records.tolist()


@pytest.fixture
def photos(tmp_path):
    for number in range(4):
        (tmp_path / f"{number}.jpg").write_bytes(encode(picture(8 + number, 8)).tobytes())
    return tmp_path


def mixture(folder, on_error="raise", **options):
    items = [(encode(picture(20 + n, 8)), np.int32([1])) for n in range(12)]

    @stoker.pipeline_def(batch_size=8, on_error=on_error)
    def definition():
        sources = [fn.readers.file(file_root=folder), fn.readers.dataset(items, num_outputs=2)]
        data, labels = fn.readers.mix(sources, **options)
        return fn.decoders.image(data).shape()[0], labels[0]

    return definition()


def test_sources_of_different_kinds_are_mixed_by_ratio(photos):
    loader = stoker.Loader(mixture(photos, ratios=[3, 1], num_samples=16))
    epochs = [np.concatenate(list(loader), axis=1) for _ in range(3)]
    for heights, labels in epochs:
        exact(labels, heights >= 20)
        exact(np.bincount(heights[heights < 20])[8:], [3, 3, 3, 3])
    assert sorted(h for heights, _ in epochs for h in heights if h >= 20) == list(range(20, 32))


def test_without_ratios_the_sources_are_joined(photos):
    exact(drawn(mixture(photos), 2), [*range(8, 12), *range(20, 32)])
    reader = ndd.readers.Mix(sources=[ndd.readers.File(file_root=photos)] * 2)
    assert len(list(reader.next_epoch())) == 8


def test_a_bad_record_of_a_mixed_source_is_the_one_that_is_dropped(photos):
    pipe = mixture(photos, "drop", random_shuffle=True)
    pipe.build()
    (photos / "2.jpg").unlink()
    assert sorted(drawn(pipe, 2)) == [8, 9, 11, *range(20, 32)]
    assert [sample.source for sample in pipe.bad_samples()] == ["2.jpg"]
