"""JAX's iterators and operator, on four devices of the host."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from frameworks import (
    error_without,
    losses_of_example,
    numbered_files,
    pipeline_of,
    ragged,
    records,
    watched,
)
from numpy.testing import assert_array_equal
from support import build, python

import stoker
from stoker import fn
from stoker.plugin.base_iterator import LastBatchPolicy

jax = pytest.importorskip("jax")
dax = pytest.importorskip("stoker.plugin.jax")
clu = pytest.importorskip("stoker.plugin.jax.clu")

NAMES = ["number", "noise"]


@pytest.fixture
def files(tmp_path):
    return numbered_files(tmp_path, 14)


def sharding(*spec, shape=(4, 1)):
    mesh = jax.sharding.Mesh(np.array(jax.devices()[::-1]).reshape(shape), ("data", "model"))
    return jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec(*spec))


def numbers(step):
    return np.asarray(step["number"])[..., 0].tolist()


def test_the_bytes_are_the_pipelines(files):
    plain = pipeline_of(files)
    steps = list(
        dax.DALIGenericIterator(
            pipeline_of(files), NAMES, 14, last_batch_policy=LastBatchPolicy.PARTIAL
        )
    )
    assert [len(step["noise"]) for step in steps] == [4, 4, 4, 2]
    for step in steps:
        assert isinstance(step["noise"], jax.Array)
        assert_array_equal(step["noise"], plain.run()[1].as_array()[: len(step["noise"])])


@pytest.mark.parametrize("policy", ["FILL", "DROP"])
@pytest.mark.parametrize(("count", "pmap"), [(1, None), (1, True), (2, None), (2, False)])
def test_epochs_are_dalis(dali, files, policy, count, pmap):
    import nvidia.dali.plugin.jax

    def epochs(lib):
        iterator = lib.plugin.jax.DALIGenericIterator(
            [pipeline_of(files, n, count, lib=lib) for n in range(count)],
            NAMES,
            reader_name="files",
            auto_reset=True,
            last_batch_policy=lib.plugin.base_iterator.LastBatchPolicy[policy],
            pmap_compatible=pmap,
        )
        return [list(map(numbers, iterator)) for _ in range(3)]

    assert epochs(stoker) == epochs(nvidia.dali)


def test_nothing_is_copied():
    addresses = []
    [array] = next(dax.DALIGenericIterator(watched(addresses), ["x"])).values()
    assert [array.unsafe_buffer_pointer()] == addresses
    addresses.clear()
    pipelines = [watched(addresses) for _ in range(4)]
    [array] = next(
        dax.DALIGenericIterator(pipelines, ["x"], 99, sharding=sharding("data"))
    ).values()
    assert {s.data.unsafe_buffer_pointer() for s in array.addressable_shards} == set(addresses)


@pytest.mark.parametrize(
    ("spec", "shape", "shards"),
    [
        (["data"], (4, 1), 4),
        (["data"], (2, 2), 2),
        ([("model", "data")], (2, 2), 4),
        ([], (4, 1), 1),
    ],
)
def test_each_shard_of_the_batch_has_a_pipeline(files, spec, shape, shards):
    wanted = sharding(*spec, shape=shape)
    make = dax.data_iterator(records, NAMES, reader_name="files", sharding=wanted)
    step = next(make(files, batch_size=8, num_threads=1))
    assert step["noise"].sharding == wanted
    assert numbers(step) == [
        14 * n // shards + i for n in range(shards) for i in range(8 // shards)
    ]
    for shard in step["noise"].addressable_shards:
        assert_array_equal(shard.data, np.asarray(step["noise"])[shard.index])


def test_one_pipeline_can_fill_a_sharding_of_several_axes():
    wanted = sharding("data", "model", shape=(2, 2))
    step = next(dax.DALIGenericIterator(watched([]), ["x"], sharding=wanted))
    assert step["x"].sharding == wanted
    assert_array_equal(step["x"], watched([]).run()[0].as_array())


def test_devices_suit_pmap_and_checkpoints_resume(files):
    def make(**options):
        return dax.data_iterator(output_map=NAMES, reader_name="files", **options)(
            stoker.pipeline_def(records, num_threads=1)
        )

    iterator = make(devices=jax.devices())(files, batch_size=8)
    step = next(iterator)
    assert numbers(step) == [[0, 1], [3, 4], [7, 8], [10, 11]]
    total = jax.pmap(lambda x: jax.lax.psum(x.sum(), "i"), "i")(step["number"])
    assert total.tolist() == [44] * 4
    resumed = make(devices=jax.devices())(files, batch_size=8, checkpoints=iterator.checkpoints())
    assert_array_equal(next(resumed)["noise"], next(iterator)["noise"])
    flat = make(devices=jax.devices()[3:], pmap_compatible=False)(files, batch_size=4)
    step = next(flat)
    assert numbers(step) == [0, 1, 2, 3]
    assert step["noise"].devices() == set(jax.devices()[3:])
    pair = [pipeline_of(files, n, 2) for n in range(2)]
    assert next(dax.DALIGenericIterator(pair, NAMES, 14))["noise"].shape == (2, 4, 2, 16)


def test_mistakes_are_named(files):
    make = dax.data_iterator(records, NAMES, reader_name="files", sharding=sharding("data"))
    with pytest.raises(ValueError, match="multiple of the 4 shards, got 6"):
        make(files, batch_size=6)
    with pytest.raises(ValueError, match="`shard_id` cannot be given"):
        make(files, batch_size=4, shard_id=1)
    with pytest.raises(ValueError, match="must list 4"):
        make(files, batch_size=4, checkpoints=[b""])
    with pytest.raises(ValueError, match="not both"):
        dax.data_iterator(sharding=sharding("data"), devices=jax.devices())
    with pytest.raises(ValueError, match="4 shards of the batch, which 3 pipelines"):
        dax.DALIGenericIterator([ragged() for _ in range(3)], ["x"], 9, sharding=sharding("data"))
    with pytest.raises(ValueError, match="cannot be PARTIAL"):
        dax.DALIGenericIterator(
            [ragged(), ragged()], ["x"], 9, None, False, False, LastBatchPolicy(2)
        )
    with pytest.raises(RuntimeError, match=r"output 'x' .* \[3\] .* \[5\]"):
        next(dax.DALIGenericIterator(ragged(), ["x"]))
    unlike = [build(lambda lib, x: x, [np.zeros(n, np.uint8)]) for n in (2, 3)]
    with pytest.raises(RuntimeError, match=r"output 'x' .* uint8\[1, 2\], uint8\[1, 3\]"):
        next(dax.DALIGenericIterator(unlike, ["x"], 9))
    assert "`pip install jax`" in error_without("jax", "jax")


def test_integers_are_not_cut_short_in_silence():
    def first(value):
        return next(
            iter(stoker.Loader(build(lambda lib, x: x, [np.int64(value)]), framework="jax"))
        )

    assert first(-5).tolist() == [-5]
    with pytest.raises(ValueError, match="cannot hold 4294967296"):
        first(1 << 32)


def test_a_gpus_batches_reach_a_jax_without_one(emulated):
    data = np.arange(24, dtype=np.float32).reshape(4, 6)
    double = dax.fn.jax_function(lambda x: x * 2)
    pipeline = build(lambda lib, x: double(x.gpu()) + 1, list(data))
    step = next(dax.DALIGenericIterator(pipeline, ["x"], sharding=sharding("data")))
    assert_array_equal(step["x"], data * 2 + 1)


def test_peeking_changes_nothing(files):
    def make(**options):
        decorate = clu.peekable_data_iterator(
            output_map=NAMES, reader_name="files", auto_reset=True
        )
        return decorate(records)(files, batch_size=4, seed=1, **options)

    iterator, plain = make(), make()
    assert iterator.element_spec["noise"] == clu.ArraySpec(np.dtype("float32"), (4, 2, 16))
    iterator.reset()
    for expected in [*plain]:
        peeked = iterator.peek_async().result()
        assert iterator.peek() is peeked
        assert_array_equal(next(make(checkpoints=iterator.checkpoints()))["noise"], peeked["noise"])
        assert next(iter(iterator)) is peeked
        assert_array_equal(peeked["noise"], expected["noise"])
    for call in iterator.peek, iterator.peek, iterator.next:
        with pytest.raises(StopIteration):
            call()
    assert numbers(next(iterator)) == numbers(next(plain))
    iterator.peek()
    iterator.reset(), plain.reset()
    assert numbers(next(iterator)) == numbers(next(plain))


def test_padding_is_marked(files):
    make = clu.peekable_data_iterator(
        records, NAMES, reader_name="files", sharding=sharding("data")
    )
    iterator = make(files, pad_last_batch=True, batch_size=12, num_threads=1)
    for _ in range(2):
        real = [np.asarray(s["number"])[np.asarray(iterator.is_nonpadding), 0] for s in iterator]
        assert sorted(np.concatenate(real)) == list(range(14))
    assert iterator.is_nonpadding.sharding == sharding("data")


def test_a_peekable_iterators_shapes_must_stay():
    pipeline = build(lambda lib: fn.external_source(lambda n: np.zeros((4, n + 1), np.uint8)))
    iterator = clu.DALIGenericPeekableIterator(pipeline, ["x"])
    next(iterator)
    with pytest.raises(ValueError, match="output 'x' must stay"):
        iterator.peek()


@pytest.mark.parametrize("is_sharded", [False, True])
def test_jax_function(is_sharded):
    data = np.arange(96, dtype=np.float32).reshape(4, 2, 4, 3)

    @dax.fn.jax_function(num_outputs=2, sharding=sharding("data") if is_sharded else None)
    @jax.jit
    @jax.vmap
    def flip_and_sum(image):
        return image[:, ::-1], image.sum()

    flipped, sums = build(lambda lib, x: flip_and_sum(x), list(data), layout="HWC").run()
    assert (flipped.layout(), sums.layout()) == ("HWC", "")
    assert_array_equal(flipped.as_array(), data[:, :, ::-1])
    assert_array_equal(sums.as_array(), data.sum(axis=(1, 2, 3)))


@pytest.mark.parametrize("preserve", [False, True])
def test_jax_functions_options(preserve):
    seen = []

    @stoker.pipeline_def(batch_size=4, enable_conditionals=True)
    def graph():
        x = dax.fn.jax_function(lambda: jax.numpy.ones((4, 2)), output_layouts="W", device="cpu")()
        dax.fn.jax_function(seen.append, num_outputs=0, preserve=preserve)(x)
        return x

    assert graph().run()[0].layout() == "W"
    assert bool(seen) == preserve
    with pytest.raises(Exception, match="must have one shape"):
        build(lambda lib, x: dax.fn.jax_function(abs)(x), [np.ones(1), np.ones(2)]).run()


def test_the_flax_example_learns(tmp_path, monkeypatch, capsys):
    losses = losses_of_example("train_flax.py", tmp_path, monkeypatch, capsys)
    assert len(losses) == 8
    assert losses[-1] < losses[0] / 2


RANK = """
import json, sys
import jax, numpy as np
import stoker
from frameworks import records
from support import build
from stoker.plugin.jax import data_iterator, fn

address, rank, *files = sys.argv[1:]
jax.config.update("jax_num_cpu_devices", 2)
jax.distributed.initialize(
    address, 2, int(rank), cluster_detection_method="deactivate",
    coordinator_bind_address=address, initialization_timeout=60,
)
# Gloo would otherwise listen on whatever the machine's name resolves to.
from jax._src import distributed, xla_bridge
from jaxlib import _jax
gloo = _jax.make_gloo_tcp_collectives(distributed.global_state.client, hostname="127.0.0.1")
xla_bridge.register_backend_factory("cpu", lambda: xla_bridge.make_cpu_client(gloo))

def loader(files):
    return stoker.Loader(build(lambda lib: lib.fn.readers.file(files=files)[1]), framework="jax")

found = {"loader": [number for step in loader(files) for number in step.ravel().tolist()]}
try:
    next(iter(loader(files[int(rank):])))
except RuntimeError as error:
    found["disagreement"] = str(error)

def first(definition=records, **options):
    make = data_iterator(definition, ["number", "noise"], reader_name="files", **options)
    array = next(make(files, batch_size=4, num_threads=1, prefetch_queue_depth=1))["number"]
    return array.shape, [shard.data.ravel().tolist() for shard in array.addressable_shards]

mesh = jax.sharding.Mesh(np.array(jax.devices()), ("data",))
split = jax.NamedSharding(mesh, jax.P("data"))
found["sharding"], found["devices"] = first(sharding=split), first(devices=jax.local_devices())
try:
    first(sharding=jax.NamedSharding(mesh, jax.P()))
except ValueError as error:
    found["replicas"] = str(error)

@stoker.pipeline_def(batch_size=2, exec_pipelined=False)
def reversed_over_all():
    reverse = fn.jax_function(jax.jit(lambda x: x[::-1]), sharding=split)
    return reverse(records(files, int(rank), 2)[0])

found["function"] = reversed_over_all().run()[0].as_array().ravel().tolist()
print(json.dumps(found))
"""


def test_two_processes(files):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"

    def run(rank):
        return python(RANK, address, rank, *files[:13], timeout=90, no_grpc_proxy="127.0.0.1")

    with ThreadPoolExecutor(2) as pool:
        runs = list(pool.map(run, [0, 1]))
    assert [run.returncode for run in runs] == [0, 0], runs[0].stderr + runs[1].stderr
    first, second = (json.loads(run.stdout.splitlines()[-1]) for run in runs)
    assert sorted(first["loader"] + second["loader"]) == list(range(13))
    assert "the ranks disagree on the data" in first["disagreement"] == second["disagreement"]
    assert [first["sharding"], second["sharding"]] == [[[4, 1], [[0], [3]]], [[4, 1], [[6], [9]]]]
    assert second["devices"] == [[2, 1, 1], [[6], [9]]]
    assert "set a `seed`" in first["replicas"]
    assert [first["function"], second["function"]] == [[7, 6], [1, 0]]
