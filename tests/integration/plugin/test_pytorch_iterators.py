import importlib
import inspect
import itertools

import numpy as np
import pytest
from reading import label_pipeline, numbered, play, reader
from support import build

import stoker

torch = pytest.importorskip("torch")
pytestmark = [
    pytest.mark.filterwarnings("ignore:Please set `reader_name`"),
]
POLICIES = ["FILL", "DROP", "PARTIAL"]


def plugin(lib=stoker):
    return importlib.import_module(f"{lib.__name__}.plugin.pytorch")


def iterate(lib, pipelines, policy="FILL", **options):
    policy = plugin(lib).LastBatchPolicy[policy]
    return plugin(lib).DALIGenericIterator(
        pipelines, ["label"], last_batch_policy=policy, **options
    )


def epochs(iterator, count):
    seen = []
    for _ in range(count):
        seen.append((len(iterator), iterator.size, iterator._size, iterator._num_gpus))
        seen += [[batch["label"].tolist() for batch in step] for step in iterator]
        iterator.reset()
    return seen


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("padded", [False, True])
@pytest.mark.parametrize("mode", ["rotating", "staying", "size"])
def test_epochs_equal_dalis(dali, tmp_path, policy, padded, mode):
    layouts = [(1, [0]), (3, [1]), (4, [0, 1, 2, 3])]
    for size, (shards, ids), batch_size in itertools.product([5, 12, 14], layouts, [1, 2, 5]):
        smallest = size // shards
        if policy == "DROP" and smallest < batch_size:
            continue
        ends_in_padding = padded and size % shards and smallest % batch_size == 0
        if policy == "DROP" and mode != "size" and ends_in_padding:
            continue  # DALI then begins the next epoch with a batch of padding
        data = numbered(tmp_path, size) | {"num_shards": shards, "pad_last_batch": padded}
        data["stick_to_shard"] = mode == "staying"
        by_size = {"size": size * len(ids) // shards, "last_batch_padded": padded}
        options = by_size if mode == "size" else {"reader_name": "files"}
        seen = []
        for lib in (stoker, dali):
            pipes = [label_pipeline(batch_size, lib, shard_id=id, **data) for id in ids]
            seen.append(epochs(iterate(lib, pipes, policy, **options), 7))
        assert seen[0] == seen[1], (size, shards, ids, batch_size)


@pytest.mark.parametrize("auto_reset", [True, "yes", False, "no", None])
@pytest.mark.parametrize("prepare", [False, True])
def test_resetting_equals_dalis(dali, tmp_path, auto_reset, prepare):
    data = numbered(tmp_path, 7)
    options = {"auto_reset": auto_reset, "prepare_first_batch": prepare}
    scripts = ["nnnnnnnnn", "nnnnrnnnnrnn", "rnninninnnn", "nnnninnnnrrnn"]
    # After an automatic reset these would come in mid-epoch, where DALI ignores them.
    scripts = [
        script for script in scripts if auto_reset in (False, "no", None) or "r" not in script
    ]
    for policy, script in itertools.product(POLICIES, scripts):
        ours, theirs = (
            iterate(lib, label_pipeline(3, lib, **data), policy, reader_name="files", **options)
            for lib in (stoker, dali)
        )
        assert play(ours, script) == play(theirs, script), (policy, script)


@pytest.mark.parametrize("auto_reset", [False, True])
@pytest.mark.parametrize("script", ["nnnnnnnnn", "nnnnrnnnnrn", "nnnrnnnnn", "ninnninnnn"])
@pytest.mark.parametrize(("samples", "size"), [(7, -1), (9, 8.5)])
def test_external_sources_end_epochs_as_in_dali(dali, auto_reset, script, samples, size):
    batches = np.split(np.arange(samples)[:, None], [3, 6])

    def seen(lib):
        pipe = build(
            lambda lib: lib.fn.external_source(batches, cycle="raise"), lib=lib, batch_size=3
        )
        iterator = iterate(lib, pipe, "PARTIAL", size=size, auto_reset=auto_reset)
        return len(iterator), iterator.size, play(iterator, script)

    assert seen(stoker) == seen(dali)


@pytest.mark.filterwarnings("ignore::Warning:nvidia")
@pytest.mark.parametrize("fill_last_batch", [False, True])
def test_deprecated_arguments_by_position_equal_dalis(dali, tmp_path, fill_last_batch):
    def seen(lib):
        pipe = reader(3, lib, **numbered(tmp_path, 7))
        iterator = plugin(lib).DALIClassificationIterator(
            pipe, 7, None, True, fill_last_batch, True
        )
        assert iterator._pipes == [pipe]
        steps = [iterator.next()[0], *(step[0] for step in iterator)]
        return [{name: (t.dtype, t.tolist()) for name, t in step.items()} for step in steps]

    with pytest.warns(DeprecationWarning, match="is deprecated") as caught:
        ours = seen(stoker)
    assert [warning.filename for warning in caught] == [__file__] * 2
    assert ours == seen(dali)


@pytest.mark.parametrize("name", ["DALIGenericIterator", "DALIClassificationIterator"])
def test_signatures_equal_dalis(dali, name):
    def parameters(lib):
        found = inspect.signature(getattr(plugin(lib), name)).parameters
        return [(key, str(parameter.default)) for key, parameter in found.items()]

    assert parameters(stoker) == parameters(dali)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "uint16", "int64", "float16", "float32"])
def test_tensors_are_the_pipelines_own_buffers(dtype):
    samples = list(np.arange(24).reshape(4, 2, 3).astype(dtype))
    pipe = build(lambda lib, node: node, samples)
    outputs, take = [], pipe._handle._finish
    pipe._handle._finish = lambda head: outputs.append(take(head)) or outputs[-1]
    tensor = next(iterate(stoker, pipe, "PARTIAL", size=3))[0]["label"]
    assert tensor.dtype == getattr(torch, dtype)
    assert tensor.data_ptr() == outputs[0][0].addresses[0]
    np.testing.assert_array_equal(tensor.numpy(), samples[:3])


def test_tensors_outlive_later_batches_and_the_pipeline(tmp_path):
    pipe = reader(2, **numbered(tmp_path, 10))
    steps = list(plugin().DALIClassificationIterator(pipe, size=40))
    pipe.close()
    contents = [bytes(row.tolist()) for (batch,) in steps for row in batch["data"]]
    assert contents == [b"%d.jpg" % number for number in range(10)] * 4
