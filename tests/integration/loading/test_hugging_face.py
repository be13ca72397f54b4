"""The loader under Hugging Face's Trainer and Accelerate, and with PyTorch's spellings."""

import json

import numpy as np
import pytest
import torch
from support import build, picture
from torchvision.transforms import InterpolationMode

from stoker import dynamic, fn, types
from tests.integration.loading.test_torchrun import torchrun

ALL = [*range(17)]


@pytest.fixture(scope="module", params=[1, 2])
def ranks(request, tmp_path_factory):
    accelerate = pytest.importorskip("accelerate")
    pytest.importorskip("transformers")
    root = tmp_path_factory.mktemp("job")
    (root / "data").write_bytes(b"x")
    if request.param == 2:
        torchrun("tests/trainer_ranks.py", root)
        return [json.loads((root / f"{rank}.json").read_text()) for rank in range(2)]
    from trainer_ranks import run

    try:
        return [run(root)]
    finally:
        accelerate.state.AcceleratorState._reset_state(reset_partial_state=True)
        accelerate.state.GradientState._reset_state()


def test_each_epoch_has_every_sample_once_in_a_new_order(ranks):
    half = len(ranks[0]["steps"]) // 2
    first, second = (
        [label for seen in ranks for labels, _ in seen["steps"][part] for label in labels]
        for part in (slice(half), slice(half, None))
    )
    assert sorted(first) == sorted(second) == ALL and ALL != first != second
    assert ranks[0]["examples"] == 17 and ranks[0]["weight"] < 0


def test_evaluation_counts_each_sample_once(ranks):
    for seen in ranks:
        for metrics in seen["metrics"], seen["padded"]:
            assert metrics["eval_labels"] == " ".join(map(str, ALL))
        loss = np.mean((np.array(ALL) + seen["weight"]) ** 2)
        assert seen["metrics"]["eval_loss"] == pytest.approx(loss, rel=1e-5)


def test_a_resumed_run_goes_on_with_the_very_next_batch(ranks):
    for seen in ranks:
        half = len(seen["steps"]) // 2
        for name, done in ("first", 2), ("between", half), ("second", half + 2):
            assert seen[name]["steps"] == seen["steps"][done:]
            assert seen[name]["weight"] == pytest.approx(seen["weight"])


def test_accelerate_shards_nothing_again_and_sees_the_end_of_an_epoch(ranks):
    assert sorted(label for seen in ranks for step in seen["whole"] for label in step) == ALL
    for seen in ranks:
        assert seen["rest"] == seen["whole"][2:]
        assert seen["syncs"] == ([0, 0, 0, 1, 1] if len(ranks) == 1 else [0, 0, 1])


def test_pytorchs_types_and_torchvisions_filters():
    def graph(lib, x):
        filters = InterpolationMode.BICUBIC, types.INTERP_CUBIC
        resized = [fn.resize(x, size=[9, 9], interp_type=it) for it in filters]
        return fn.cast(x, dtype=torch.long), types.Constant(1, torch.half), *resized

    long, half, theirs, ours = map(np.asarray, build(graph, [picture(5, 5)], layout="HWC").run())
    assert (long.dtype, half.dtype) == (np.int64, np.float16) and (theirs == ours).all()
    assert np.asarray(dynamic.cast(np.arange(2), dtype=torch.float16)).dtype == np.float16
    for make in fn.zeros, dynamic.zeros, lambda dtype: types.Constant(1, dtype):
        with pytest.raises(ValueError, match=r"cannot be bfloat16.*convert the batch"):
            make(dtype=torch.bfloat16)
