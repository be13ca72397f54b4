"""TensorFlow's data sets and operation."""

import numpy as np
import pytest
from frameworks import (
    error_without,
    losses_of_example,
    numbered_files,
    pipeline_of,
    ragged,
    watched,
)
from numpy.testing import assert_array_equal
from support import build, python

import stoker
from stoker import fn

tf = pytest.importorskip("tensorflow")
plugin = pytest.importorskip("stoker.plugin.tf")
DALIDataset, Input = plugin.DALIDataset, plugin.experimental.Input
WithInputs = plugin.experimental.DALIDatasetWithInputs

TYPES = tf.int32, tf.float32


@pytest.fixture
def files(tmp_path):
    return numbered_files(tmp_path, 14)


def address(tensor):
    return np.asarray(memoryview(tensor)).ctypes.data


def test_each_iterator_gives_the_pipelines_bytes_from_the_start(files):
    dataset = DALIDataset(pipeline_of(files), TYPES, ((4,), (None, 2, 1, 16)))
    assert isinstance(dataset, tf.data.Dataset)
    assert dataset.element_spec[0] == tf.TensorSpec([4], tf.int32)
    plain = pipeline_of(files)
    for one, other in zip(dataset.take(5), dataset.map(lambda *x: x).prefetch(2), strict=False):
        numbers, noise = (batch.as_array() for batch in plain.run())
        for step in one, other:
            assert_array_equal(step[0], numbers[:, 0], strict=True)
            assert_array_equal(step[1], noise[:, :, None], strict=True)
    resumed = build(lambda lib: pipeline_of(files)._graph_outputs, checkpoint=plain.checkpoint())
    assert_array_equal(next(iter(DALIDataset(resumed, TYPES)))[1], plain.run()[1].as_array())


def test_settings_replace_the_pipelines_and_a_source_ends_it():
    def source(info):
        if info.idx_in_epoch >= 6:
            raise StopIteration
        return np.uint8([info.idx_in_epoch])

    pipeline = build(lambda lib: fn.external_source(source, batch=False))
    dataset = DALIDataset(pipeline, tf.uint8, [None], batch_size=3, num_threads=1, device_id=None)
    for _ in range(2):
        assert [step.tolist() for (step,) in dataset.as_numpy_iterator()] == [[0, 1, 2], [3, 4, 5]]
    with pytest.warns(DeprecationWarning):
        scalars = DALIDataset(pipeline, dtypes=[tf.uint8], shapes=[()], batch_size=1)
    assert list(scalars.as_numpy_iterator()) == [(n,) for n in range(6)]


def test_nothing_is_copied(monkeypatch):
    addresses = []
    tensor = next(iter(stoker.Loader(watched(addresses), framework="tensorflow")))
    assert [address(tensor)] == addresses
    monkeypatch.setattr(plugin._dataset, "clone", lambda pipeline, **_: pipeline)
    assert address(next(iter(DALIDataset(watched(addresses), tf.float32)))[0]) == addresses[1]


@pytest.mark.parametrize("dtype", "?BHILbhilefd")
def test_samples_at_any_address_reach_tensorflow(dtype):
    samples = [np.arange(n).astype(dtype) for n in (3, 5, 0, 2)]
    pipeline = build(lambda lib, x: x, samples)
    found = next(iter(stoker.Loader(pipeline, framework="tensorflow", ragged={0: "list"})))
    for tensor, sample in zip(found, samples, strict=True):
        assert_array_equal(tf.concat([tensor] * 2, 0), np.tile(sample, 2), strict=True)


def test_a_gpus_batches_come_to_the_host(emulated):
    data = np.arange(24, dtype=np.float32).reshape(4, 6)
    pipeline = build(lambda lib, x: x.gpu() + 1, list(data))
    assert_array_equal(next(iter(DALIDataset(pipeline, tf.float32)))[0], data + 1)
    assert_array_equal(next(iter(stoker.Loader(pipeline, framework="tensorflow"))), data + 1)


def test_mistakes_are_named(files):
    for dataset, message in [
        (DALIDataset(ragged(), tf.uint8), r"output 0 cannot be one tensor: .* \[3\] .* \[5\]"),
        (DALIDataset(ragged(), tf.int32), "output 0 is declared as int32, but has uint8"),
        (DALIDataset(pipeline_of(files), TYPES, (None, (4, 16, 2))), r"output 1 .* \[4, 2, 16\]"),
        (DALIDataset(pipeline_of(files), TYPES, ((1, 4), None)), r"output 0 .* has \[4, 1\]"),
    ]:
        with pytest.raises(tf.errors.OpError, match=message):
            next(iter(dataset))
    with pytest.raises(ValueError, match="has 2 outputs, but the types are"):
        DALIDataset(pipeline_of(files), tf.int32)
    with pytest.raises(ValueError, match="DALIDatasetWithInputs"):
        DALIDataset(fed(), TYPES)
    with pytest.raises(ValueError, match=r"has \['a'\], but .* \['a', 'b'\]"):
        WithInputs(fed(), TYPES, input_datasets={"a": tf.data.Dataset.range(3)})
    with pytest.raises(TypeError, match=r"input 'a' must be a tf\.data\.Dataset"):
        WithInputs(fed(), TYPES, input_datasets={"a": [1], "b": [2]})
    assert "`pip install tensorflow`" in error_without("tensorflow", "tf")


def fed():
    def graph(lib):
        a, b = fn.external_source(name="a"), fn.external_source(name="b")
        return fn.reductions.sum(a, axis_names="W", dtype=stoker.types.INT32), b * 2

    return build(graph)


@pytest.mark.parametrize(("size", "count"), [(None, 10), (4, 8)])
@pytest.mark.parametrize("depth", [1, 2, 5])
def test_samples_from_other_data_sets(size, count, depth):
    inputs = {
        "a": Input(tf.data.Dataset.range(10).map(lambda n: tf.ones([n + 1], tf.int32)), layout="W"),
        "b": tf.data.Dataset.range(99, output_type=tf.float32),
    }
    dataset = WithInputs(
        fed(), TYPES, ([size], [size]), input_datasets=inputs, prefetch_queue_depth=depth
    )
    for _ in range(2):
        sums, doubles = map(np.concatenate, zip(*dataset, strict=True))
        assert_array_equal(sums, np.arange(count) + 1)
        assert_array_equal(doubles, np.arange(count) * 2)


def test_batches_from_other_data_sets(files):
    inputs = {
        "a": Input(
            DALIDataset(build(lambda lib: pipeline_of(files)._graph_outputs[0]), tf.int32),
            layout="W",
            batch=True,
        ),
        "b": Input(tf.data.Dataset.range(8, output_type=tf.float32).batch(4), batch=None),
    }
    sums, doubles = zip(*WithInputs(fed(), TYPES, input_datasets=inputs), strict=True)
    assert_array_equal(np.concatenate(sums) * 2, np.concatenate(doubles))
    assert np.concatenate(sums).tolist() == list(range(8))


def test_only_a_pipeline_without_shards_is_sharded_by_tensorflow(files):
    policies = [
        DALIDataset(pipeline_of(files, 0, n), TYPES).options().experimental_distribute
        for n in (1, 2)
    ]
    assert [policy.auto_shard_policy.name for policy in policies] == ["AUTO", "OFF"]


def test_the_operation_in_a_session_a_function_and_eagerly(files):
    expected = [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]]
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        numbers, _ = plugin.DALIIterator()(pipeline_of(files), shapes=[[4], ()], dtypes=TYPES)
        assert numbers.shape == [4]
        assert [session.run(numbers).tolist() for _ in range(3)] == expected

    operation, saved = plugin.DALIIterator(), pipeline_of(files).serialize()

    def step():
        return operation(serialized_pipeline=saved, dtypes=TYPES)[0][:, 0]

    assert [call().numpy().tolist() for call in (step, tf.function(step), step)] == expected


def test_sparse_outputs():
    pipeline = build(
        lambda lib, x: (x, fn.shapes(x)), [np.ones((n, 2), "f") * n for n in (2, 0, 1)]
    )
    operation = plugin.DALIIterator()
    found, shapes = tf.function(
        lambda: operation(pipeline, dtypes=[tf.float32, tf.int64], sparse=[True])
    )()
    assert_array_equal(tf.sparse.to_dense(found)[..., 1], [[2, 2], [0, 0], [1, 0]])
    assert_array_equal(shapes[:, 0], [2, 0, 1])


def test_the_keras_example_learns(tmp_path, monkeypatch, capsys):
    losses = losses_of_example("train_keras.py", tmp_path, monkeypatch, capsys)
    assert len(losses) == 8
    assert losses[-1] < losses[0] / 2


def test_each_epoch_of_keras_goes_on_from_the_last():
    counting = build(lambda lib: fn.external_source(lambda n: np.full((4, 1), n, np.float32)))
    dataset = DALIDataset(counting, tf.float32, (4, 1)).map(lambda x: (x, x))
    model = tf.keras.Sequential([tf.keras.layers.Dense(1, kernel_initializer="zeros")])
    model.compile(tf.keras.optimizers.SGD(0.0), "mae")
    fitted = model.fit(dataset, epochs=3, steps_per_epoch=2, shuffle=False, verbose=0)
    assert fitted.history["loss"] == [0.5, 2.5, 4.5]


def test_a_distribution_strategy(files):
    script = """
        import sys
        import tensorflow as tf
        from frameworks import pipeline_of
        from stoker.plugin.tf import DALIDataset

        [cpu] = tf.config.list_physical_devices("CPU")
        halves = [tf.config.LogicalDeviceConfiguration()] * 2
        tf.config.set_logical_device_configuration(cpu, halves)
        strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])

        def dataset(context=None):
            return DALIDataset(pipeline_of(sys.argv[1:]), (tf.int32, tf.float32), ([4], [4, 2, 16]))

        @tf.function
        def step(iterator):
            numbers = strategy.run(lambda x: x[0], [next(iterator)])
            return strategy.experimental_local_results(numbers)

        for spread in (
            strategy.experimental_distribute_dataset(dataset()),
            strategy.distribute_datasets_from_function(dataset),
        ):
            iterator = iter(spread)  # it is still open when the process ends
            print([part.numpy().tolist() for _ in range(2) for part in step(iterator)])
    """
    run = python(script, *files, timeout=90)
    assert run.returncode == 0, run.stderr
    assert run.stdout.splitlines() == [
        "[[0, 1], [2, 3], [4, 5], [6, 7]]",
        "[[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11], [12, 13, 0, 1]]",
    ]
    assert "Traceback" not in run.stderr


def test_python_ends_while_tensorflow_is_prefetching():
    script = """
        import numpy as np
        import tensorflow as tf
        import stoker
        from stoker.plugin.tf import DALIDataset

        def graph():
            return stoker.fn.external_source(lambda: np.zeros((4, 2), np.int32))

        dataset = DALIDataset(stoker.pipeline_def(graph, batch_size=4)(), tf.int32)
        iterators = [iter(dataset.prefetch(300)) for _ in range(3)]
        for iterator in iterators:
            next(iterator)
    """
    run = python(script, timeout=90)
    assert run.returncode == 0, run.stderr


def test_inputs_and_version_checks_in_a_session():
    script = """
        import tensorflow.compat.v1 as tf
        import stoker

        plugin = stoker.plugin.tf
        assert plugin.dataset_inputs_compatible_tensorflow()
        tf.disable_eager_execution()
        pipe = stoker.pipeline_def(lambda: stoker.fn.external_source(name="x"), batch_size=2)()
        inputs = {"x": tf.data.Dataset.range(3)}
        data = plugin.experimental.DALIDatasetWithInputs(pipe, tf.int64, input_datasets=inputs)
        steps = tf.data.make_initializable_iterator(data)
        with tf.Session() as session:
            for _ in range(2):
                session.run(steps.initializer)
                assert [session.run(steps.get_next())[0].tolist() for _ in "ab"] == [[0, 1], [2]]
    """
    run = python(script, timeout=120)
    assert run.returncode == 0, run.stderr
