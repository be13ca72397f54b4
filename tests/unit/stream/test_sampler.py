import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stoker._stream.order import RecordOrder, Shuffle


@st.composite
def settings(draw):
    records = draw(st.integers(1, 40))
    shards = draw(st.integers(1, records))
    return {
        "records": records,
        "shards": shards,
        "first_shard": draw(st.integers(0, shards - 1)),
        "rotates": draw(st.booleans()),
        "pad_to": draw(st.none() | st.integers(1, 9)),
    }


def plain_stream(records, shards, first_shard, rotates, pad_to):
    for epoch in itertools.count():
        shard = (first_shard + epoch * rotates) % shards
        part = list(range(records * shard // shards, records * (shard + 1) // shards))
        while pad_to and (len(part) * shards < records or len(part) % pad_to):
            part.append(part[-1])
        yield from part


@given(settings())
def test_the_order_is_that_of_reading_shard_after_shard(options):
    expected = list(itertools.islice(plain_stream(**options), 150))
    assert RecordOrder(**options).take(0, 150).tolist() == expected


@given(
    settings(),
    st.sampled_from(Shuffle),
    st.lists(st.tuples(st.integers(0, 80), st.integers(0, 20)), max_size=5),
)
def test_records_depend_only_on_the_position(options, shuffle, requests):
    whole = RecordOrder(**options, shuffle=shuffle).take(0, 100).tolist()
    sampler = RecordOrder(**options, shuffle=shuffle)
    for offset, count in requests:
        assert sampler.take(offset, count).tolist() == whole[offset : offset + count]


@pytest.mark.parametrize("shuffle", [Shuffle.ONCE, Shuffle.WITHIN_SHARD])
def test_shards_are_disjoint_and_complete_whatever_the_ranks_seeds(shuffle):
    ranks = [RecordOrder(60, 3, rank, shuffle=shuffle, seed=rank) for rank in range(3)]
    for epoch in range(4):
        read = [record for rank in ranks for record in rank.take(20 * epoch, 20)]
        assert sorted(read) == list(range(60))


def test_a_shards_first_batch_has_all_classes_of_a_sorted_data_set():
    batch = RecordOrder(20_000, 8, 3, shuffle=Shuffle.WITHIN_SHARD).take(0, 256)
    assert set(batch // 1000) == set(range(20))


def test_padding_repeats_the_last_sample_of_the_shuffled_order():
    epoch = RecordOrder(10, pad_to=8, shuffle=Shuffle.WITHIN_SHARD).take(16, 16).tolist()
    assert sorted(epoch[:10]) == list(range(10))
    assert epoch[10:] == epoch[9:10] * 6


def test_a_far_position_is_found_directly():
    assert RecordOrder(10, 3, 1).take(10**18, 3).tolist() == [3, 4, 5]
