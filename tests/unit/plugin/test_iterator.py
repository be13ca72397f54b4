"""The epoch logic that all frameworks share, with NumPy standing in for a framework."""

import gc
import subprocess
import sys
import weakref

import numpy as np
import pytest
from reading import label_pipeline, numbered, play

from stoker import Pipeline, PipelineError, fn
from stoker.plugin._iterator import BaseIterator
from stoker.plugin.base_iterator import LastBatchPolicy

FILL, DROP, PARTIAL = LastBatchPolicy


class Iterator(BaseIterator):
    def __init__(self, pipelines, policy=FILL, **options):
        defaults = {"output_map": ["label"], "size": -1, "reader_name": None, "auto_reset": True}
        defaults |= {"last_batch_padded": False, "prepare_first_batch": True}
        super().__init__(pipelines, last_batch_policy=policy, **defaults | options)

    def _hand_over(self, batches):
        return batches


def ranks(data, count=2, checkpoints=None, batch_size=2, **arguments):
    return [
        label_pipeline(
            batch_size,
            pipeline={"checkpoint": checkpoints and checkpoints[rank]},
            num_shards=count,
            shard_id=rank,
            **data | arguments,
        )
        for rank in range(count)
    ]


def external(source, checkpoint=None, **arguments):
    pipe = Pipeline(2, 1, checkpoint=checkpoint)
    with pipe:
        pipe.set_outputs(fn.external_source(source, **arguments))
    return pipe


def three_batches(info):
    if info.iteration == 3:
        raise StopIteration
    return np.full((2, 1), 10 * info.epoch_idx + info.iteration)


def assert_resumes_at_every_step(make, script):
    iterator, saved, seen = make(None), [], []
    for action in script:
        saved.append(iterator.checkpoints())
        seen.append(play(iterator, action))
    for at, checkpoints in enumerate(saved):
        resumed = make(checkpoints)
        assert [play(resumed, action) for action in script[at:]] == seen[at:]


@pytest.mark.parametrize("policy", LastBatchPolicy)
@pytest.mark.parametrize(("padded", "auto_reset"), [(False, True), (True, False)])
@pytest.mark.parametrize("by_size", [False, True])
def test_checkpoints_resume_at_every_step(tmp_path, policy, padded, auto_reset, by_size):
    data = numbered(tmp_path, 11) | {"random_shuffle": True, "pad_last_batch": padded}
    epoch = {"size": 11, "last_batch_padded": padded} if by_size else {"reader_name": "files"}
    assert_resumes_at_every_step(
        lambda saved: Iterator(ranks(data, 2, saved), policy, auto_reset=auto_reset, **epoch),
        "nnnnrnnninnnn",
    )


@pytest.mark.parametrize("size", [-1, 4, 5, 6, 20])
@pytest.mark.parametrize("prepare", [False, True])
def test_checkpoints_resume_an_external_source(size, prepare):
    def make(saved):
        pipe = external(three_batches, saved and saved[0], batch_info=True)
        return Iterator(pipe, size=size, prepare_first_batch=prepare)

    assert_resumes_at_every_step(make, "nnnnnnninnnn")


def test_a_pipelines_own_checkpoint_gives_the_place_in_the_epoch(tmp_path):
    data = numbered(tmp_path, 11)
    iterator = Iterator(pipes := ranks(data), PARTIAL, reader_name="files")
    play(iterator, "nnnnn")
    resumed = ranks(data, 2, [pipe.checkpoint() for pipe in pipes])
    assert play(Iterator(resumed, PARTIAL, reader_name="files"), "nnnn") == play(iterator, "nnnn")


def test_checkpoints_of_another_iterator_or_step_are_refused(tmp_path):
    data = numbered(tmp_path, 11)
    iterator = Iterator(ranks(data), reader_name="files")
    before, _, after = iterator.checkpoints(), next(iterator), iterator.checkpoints()
    with pytest.raises(RuntimeError, match=r"was 11 records.*FILL, and is now.*DROP"):
        Iterator(ranks(data, 2, after), DROP, reader_name="files")
    with pytest.raises(RuntimeError, match="one call of `checkpoints`"):
        Iterator(ranks(data, 2, [before[0], after[1]]), reader_name="files")


def test_a_bad_sample_costs_all_pipelines_one_step(tmp_path):
    data = numbered(tmp_path, 12)
    (tmp_path / "2.jpg").unlink()
    iterator = Iterator(ranks(data, preserve=True, stick_to_shard=True), reader_name="files")
    for _ in range(2):
        assert play(iterator, "n") == [[[0, 1], [6, 7]]]
        with pytest.raises(PipelineError, match=r"2\.jpg"):
            next(iterator)
        assert play(iterator, "nn") == [[[4, 5], [10, 11]], None]


def test_a_bad_sample_in_a_dropped_batch_is_no_error(tmp_path):
    data = numbered(tmp_path, 3) | {"preserve": True, "pad_last_batch": True}
    (tmp_path / "2.jpg").unlink()
    iterator = Iterator(ranks(data, 1), DROP, reader_name="files")
    assert play(iterator, "nnnn") == [[[0, 1]], None] * 2


def test_an_interrupt_between_pipelines_loses_nothing(tmp_path):
    def interrupt(*_):
        del pipes[1]._handle.take
        raise KeyboardInterrupt

    data = numbered(tmp_path, 8)
    iterator = Iterator(pipes := ranks(data), reader_name="files")
    pipes[1]._handle.take = interrupt
    with pytest.raises(KeyboardInterrupt):
        next(iterator)
    resumed = Iterator(ranks(data, 2, iterator.checkpoints()), reader_name="files")
    expected = [[[0, 1], [4, 5]], [[2, 3], [6, 7]], None]
    assert play(iterator, "nnn") == play(resumed, "nnn") == expected


def test_drop_skips_a_batch_of_nothing_but_padding(tmp_path):
    iterator = Iterator(
        ranks(numbered(tmp_path, 5), pad_last_batch=True), DROP, reader_name="files"
    )
    assert play(iterator, "nnnn") == [[[0, 1], [2, 3]], None, [[2, 3], [0, 1]], None]


def test_reset_in_mid_epoch_begins_a_sources_next_epoch():
    iterator = Iterator(external(three_batches, batch_info=True))
    assert play(iterator, "nrnnrn") == [[[0, 0]], [[10, 10]], [[11, 11]], [[20, 20]]]


@pytest.mark.parametrize("parallel", [False, True])
@pytest.mark.parametrize("taken", [1, 6])
def test_reset_in_mid_epoch_starts_an_iterable_again(parallel, taken):
    batches = [np.array([n, n]) for n in range(7)]
    iterator = Iterator(external(batches, cycle="raise", parallel=parallel), auto_reset=False)
    play(iterator, "n" * taken + "r")
    assert play(iterator, "n" * 8) == [*([[n, n]] for n in range(7)), None]


@pytest.mark.parametrize("policy", LastBatchPolicy)
@pytest.mark.parametrize("padded", [False, True])
def test_reset_in_mid_epoch_gives_what_would_have_come(tmp_path, policy, padded):
    data = numbered(tmp_path, 17) | {"pad_last_batch": padded, "random_shuffle": True, "seed": 3}
    whole, cut = (Iterator(ranks(data, 2), policy, reader_name="files") for _ in "ab")
    for _ in range(3):
        assert play(cut, "nnr") == play(whole, "nn")
        list(whole)


def test_a_short_last_batch_is_taken_only_if_it_has_what_is_due():
    batches = [np.array([0, 1]), np.array([2])]
    assert play(Iterator(external(batches), PARTIAL, size=3), "nnn") == [[[0, 1]], [[2]], None]
    with pytest.raises(RuntimeError, match="1 samples where 2 are due"):
        play(Iterator(external(batches), FILL, size=3), "nn")


def test_a_source_that_is_fed_late_spends_no_step():
    pipe = external(None, name="input")
    with pytest.raises(RuntimeError, match="prepare_first_batch=False"):
        Iterator(pipe, size=2)
    iterator = Iterator(pipe, size=2, prepare_first_batch=False)
    with pytest.raises(PipelineError, match="feed_input"):
        next(iterator)
    pipe.feed_input("input", np.array([4, 5]))
    assert play(iterator, "nn") == [[[4, 5]], None]


def test_samples_of_different_shapes_name_the_output():
    with pytest.raises(RuntimeError, match=r"output 'label'.*\[1\].*\[2\]"):
        next(Iterator(external([[np.zeros(1), np.zeros(2)]])))


@pytest.mark.parametrize("prepare", [False, True])
def test_batches_are_under_way_during_the_users_step(prepare):
    asked = []
    pipe = external(lambda number: asked.append(number) or np.zeros(2))
    iterator = Iterator(pipe, prepare_first_batch=prepare)
    assert asked == ([0, 1] if prepare else [])
    next(iterator)
    assert asked == [0, 1, 2]


def test_dropping_the_iterator_drops_its_pipelines_even_after_an_error(tmp_path):
    data = numbered(tmp_path, 8)
    (tmp_path / "0.jpg").unlink()
    gc.disable()
    try:
        iterator = Iterator(ranks(data, preserve=True), reader_name="files")
        pipelines = list(map(weakref.ref, iterator._pipes))
        try:
            next(iterator)
        except PipelineError:
            batch = next(iterator)
        del iterator
        assert [pipeline() for pipeline in pipelines] == [None, None]
        assert batch[0]["label"].tolist() == [[2], [3]]
    finally:
        gc.enable()


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({}, "several pipelines need"),
        ({"size": 0}, "`size` must be at least 1"),
        ({"size": "files"}, "reader_name="),
        ({"size": 4, "reader_name": "files"}, "`size` cannot be given"),
        ({"last_batch_padded": True, "reader_name": "files"}, "`last_batch_padded` cannot"),
        ({"reader_name": "file"}, "Did you mean 'files'"),
        ({"size": 3, "policy": DROP}, "no whole batch"),
        ({"policy": 1}, "LastBatchPolicy"),
        ({"auto_reset": "always"}, "`auto_reset`"),
        ({"output_map": "label"}, "list of names"),
        ({"output_map": ["a", "a"]}, "must differ"),
        ({"output_map": ["a", "b"]}, "has 1 outputs"),
    ],
)
def test_wrong_arguments_are_explained(tmp_path, options, complaint):
    with pytest.raises(Exception, match=complaint):
        Iterator(ranks(numbered(tmp_path, 8)), **options)


def test_pipelines_that_do_not_belong_together_are_refused():
    pipe = label_pipeline(2, files=["a"])
    for other, complaint in [
        (pipe, "same pipeline twice"),
        (label_pipeline(3, files=["a"]), "same batch size"),
        (label_pipeline(2, files=["a", "b"]), "same epoch_size"),
    ]:
        with pytest.raises(ValueError, match=complaint):
            Iterator([pipe, other], reader_name="files")


def test_only_the_pytorch_plugin_needs_pytorch():
    program = (
        "import sys; sys.modules['torch'] = None\n"
        "import stoker.plugin.base_iterator; print('imported')\n"
        "import stoker.plugin.pytorch"
    )
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.stdout == "imported\n"
    assert "pip install torch" in result.stderr
