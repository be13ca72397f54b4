"""Dynamic mode's readers, capture, random generators and checkpoints."""

import itertools

import numpy as np
import pytest
from support import ROOT, class_folders

import stoker.dynamic as ndd
from stoker import PipelineError
from stoker.dynamic import _capture
from stoker.dynamic.checkpoint import Checkpoint
from stoker.dynamic.random import RNG

STORED = ROOT / "tests/stored" / "dynamic-checkpoint-1.json"


@pytest.fixture
def reader(tmp_path):
    """Makes readers of ten files, whose labels are their numbers."""
    names = [str(path.relative_to(tmp_path)) for path in class_folders(tmp_path, 10)]
    return lambda **options: ndd.readers.File(file_root=tmp_path, files=names, **options)


def epoch(reader, *arguments, **options):
    return [np.ravel(labels).tolist() for _, labels in reader.next_epoch(*arguments, **options)]


def test_an_epoch_covers_the_shard_in_batches_or_samples(reader):
    assert epoch(reader(), 4) == [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 0, 1]]
    assert epoch(reader(max_batch_size=6, pad_last_batch=True))[1] == [6, 7, 8, 9, 9, 9]
    rotating = reader(num_shards=3, shard_id=1)
    assert [np.ravel(epoch(rotating)).tolist() for _ in range(3)] == [
        [3, 4, 5],
        [6, 7, 8, 9],
        [0, 1, 2],
    ]
    assert isinstance(rotating()[0], ndd.Tensor) and rotating.get_metadata()["epoch_size"] == 10
    with pytest.raises(ValueError, match="gives single samples"):
        rotating.next_epoch(2)


def test_a_missing_file_fails_in_its_own_batch(reader, tmp_path):
    files = reader()
    next(tmp_path.glob("*/005.jpg")).unlink()
    first, second, third = (contents for contents, _ in files.next_epoch(4))
    with pytest.raises(PipelineError, match=r"readers.File.*test_dynamic_state.py.*005\.jpg"):
        ndd.decoders.image(second)
    assert len(first.shape) == len(third.shape) == 4


@pytest.mark.parametrize("capture", [False, True])
@pytest.mark.parametrize("options", [{"random_shuffle": True}, {"pad_last_batch": True}])
def test_a_reader_resumes_at_every_step(reader, capture, options):
    original, states, labels = reader(**options), [], []
    for _ in range(3):
        for _, batch in original.next_epoch(4, capture=capture):
            labels.append(np.ravel(batch).tolist())
            states.append(str(original.get_state()))
    used = reader(**options)
    for step, state in enumerate(states[:-3], 1):
        for resumed in (reader(**options), used):
            resumed.set_state(state)
            assert epoch(resumed, 4) == labels[step : step + 3]


def test_a_state_that_does_not_fit_is_refused(reader):
    original = reader()
    original(batch_size=2)
    with pytest.raises(RuntimeError, match="does not fit"):
        reader(max_batch_size=2, num_shards=2).set_state(original.get_state())
    late = reader(random_shuffle=True)
    late.set_state(original.get_state())
    late.get_metadata()
    with pytest.raises(RuntimeError, match="does not fit"):
        epoch(late)
    with pytest.raises(ValueError, match="damaged"):
        original.set_state(original.get_state()[:-4])


def augmented(reader, capture, vary):
    rng, outputs, steps = RNG(3), [], itertools.count()
    files, scale = reader(random_shuffle=True, seed=1), ndd.tensor(2.0)
    for _ in range(3):
        for jpegs, _ in files.next_epoch(2, capture=capture):
            step = next(steps) if vary else 1
            if step % 4 == 0:
                rng()
            if step == 10:
                np.asarray(scale)[...] = 3
            images = ndd.decoders.image_random_crop(jpegs, rng=rng)
            images = ndd.resize(images, size=[8, 8 + step // 5])
            if step % 7 == 0:
                np.asarray(images)[...] = step
            images = ndd.flip(images, horizontal=ndd.random.coin_flip(batch_size=2, rng=rng))
            outputs.append((np.array(images * scale), rng.state))
    return outputs


@pytest.mark.parametrize("vary", [False, True])
def test_capture_changes_no_result(reader, vary):
    np.testing.assert_equal(augmented(reader, True, vary), augmented(reader, False, vary))


def test_capture_starts_a_steady_loop_s_calls_ahead(reader, monkeypatch):
    calls, run = [], _capture.run
    monkeypatch.setattr(_capture, "run", lambda *given: calls.append(1) or run(*given))
    for step, (jpegs, _) in enumerate(reader().next_epoch(1, capture=True)):
        before = len(calls)
        images = ndd.resize(ndd.decoders.image_random_crop(jpegs), size=ndd.capture.invariant(8))
        if step >= 2:
            assert len(calls) == before and images._cell._task is not None
        images.evaluate()
    assert _capture._active.capture is None


def test_with_capture_an_error_comes_in_its_turn_and_from_its_own_result(reader, tmp_path):
    damaged = next(tmp_path.glob("*/006.jpg"))
    damaged.write_bytes(damaged.read_bytes()[:-300])
    failed = []
    for step, (jpegs, _) in enumerate(reader().next_epoch(1, capture=True)):
        images, tail = ndd.decoders.image(jpegs), ndd.cast(jpegs, dtype=ndd.int16)
        tail.evaluate()
        try:
            images.evaluate()
        except PipelineError:
            failed.append(step)
    assert failed == [6]


def test_a_generator_repeats_from_its_seed_or_state():
    def draw(rng=None):
        return np.array(ndd.random.uniform(shape=[2], batch_size=3, rng=rng)).tolist()

    rng = RNG(5)
    first, clone, state = draw(rng), rng.clone(), str(rng.state)
    assert len(set(np.ravel(first))) == 6
    assert draw(rng) == draw(clone) == draw(RNG(state=state)) != first
    ndd.random.set_seed(5)
    assert draw() == first
    rng.seed = 5
    rng.advance(2)
    assert rng() == clone()
    with pytest.raises(ValueError, match="not the state"):
        rng.state = "5"


def test_a_checkpoint_is_saved_under_rising_numbers_and_restores(reader, tmp_path):
    pattern, files, rng = (
        str(tmp_path / "run[1]_{seq:02d}.json"),
        reader(random_shuffle=True),
        RNG(),
    )
    with ndd.EvalContext() as context:
        checkpoint = ndd.checkpoint.current()
    assert checkpoint is context.checkpoint is not ndd.checkpoint.current()
    assert checkpoint.register(files, "files") == "files"
    assert checkpoint.register(rng) == checkpoint.register(rng)
    for number in range(2):
        files(batch_size=4), rng()
        checkpoint.collect()
        assert checkpoint.save(pattern) == pattern.format(seq=number)
    loaded, new_files, new_rng = Checkpoint(), reader(random_shuffle=True), RNG()
    assert loaded.load(pattern) == pattern.format(seq=1) and loaded.is_loaded
    loaded.register(new_files, "files")
    with pytest.raises(RuntimeError, match="nothing is registered"):
        loaded.restore()
    loaded.register(new_rng)
    assert (epoch(new_files, 4), new_rng()) == (epoch(files, 4), rng())
    loaded.restore()
    assert new_rng() == rng()


def test_a_checkpoint_refuses_what_does_not_fit(tmp_path):
    checkpoint, text = Checkpoint(), STORED.read_text()
    with pytest.raises(FileNotFoundError):
        checkpoint.load(tmp_path / "{seq}.json")
    with pytest.raises(ValueError, match="damaged"):
        checkpoint.deserialize(text[:-9])
    with pytest.raises(RuntimeError, match="version 3"):
        checkpoint.deserialize(text.replace('"version": 1', '"version": 3'))
    checkpoint.deserialize(text)
    with pytest.raises(TypeError, match="for a File"):
        checkpoint.register(RNG(), "reader")
    with pytest.raises(KeyError, match="none for 'other'"):
        checkpoint.register(RNG(), "other")


def test_a_stored_checkpoint_goes_on_as_its_run_did(reader):
    checkpoint, files, rng = Checkpoint(), reader(random_shuffle=True), RNG()
    checkpoint.load(STORED)
    checkpoint.register(files, "reader")
    checkpoint.register(rng, "rng")
    assert epoch(files, 4) == [[3, 5, 1, 0], [0, 7, 6, 3], [1, 8, 4, 9]]
    drawn = ndd.random.uniform(range=[0, 1000], dtype=ndd.int32, batch_size=3, rng=rng)
    assert np.array(drawn).tolist() == [819, 777, 646]
