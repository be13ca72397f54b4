import numpy as np
import pytest
from support import build

from stoker import Pipeline, fn, pipeline_def, types


def counter(lib=None):
    return fn.external_source(lambda iteration: np.full(2, iteration))


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"batch_size": 0}, ValueError, "`batch_size` must be at least 1"),
        ({"num_threads": 0}, ValueError, "`num_threads` must be from 1 to 4096"),
        ({"num_threads": 10**6}, ValueError, "`num_threads` must be from 1 to 4096"),
        ({"py_num_workers": 10**6}, ValueError, "`py_num_workers` must be from 0 to 4096"),
        ({"prefetch_queue_depth": 10**6}, ValueError, "`prefetch_queue_depth` must be from 1 to"),
        ({"seed": "7"}, TypeError, "`seed` must be int"),
        ({"prefetch_queue_depth": {"cpu": 2}}, ValueError, "`cpu_size`"),
        ({"output_dtype": "uint8"}, TypeError, "`output_dtype` takes DALIDataType"),
        ({"checkpoint": b"{}"}, RuntimeError, "damaged"),
        ({"batchsize": 2}, TypeError, "Did you mean 'batch_size'"),
    ],
)
def test_bad_arguments_are_named(keywords, error, message):
    with pytest.raises(error, match=message):
        pipeline_def(counter, batch_size=2)(**keywords)


def test_a_wrong_output_is_described():
    with pytest.raises(RuntimeError, match="`output_layout` says 'W', but output 0 has ''"):
        build(counter, output_layout="W", output_dtype=types.INT64).run()


def test_a_definition_may_return_a_list_of_outputs():
    assert len(pipeline_def(lambda: [counter(), 1])(batch_size=2).run()) == 2


def test_a_definition_may_take_any_keywords():
    pipeline = pipeline_def(lambda **others: others["value"])(batch_size=2, value=5)
    assert pipeline.run()[0].as_array().tolist() == [5, 5]


def test_the_ways_of_running_can_be_mixed():
    pipeline = build(counter)
    ways = pipeline.outputs, pipeline.run, pipeline.share_outputs, pipeline.outputs
    assert [way()[0].at(0) for way in ways] == [0, 1, 2, 3]


def test_feeding_by_node():
    node, stranger = fn.external_source(), fn.external_source()
    pipeline = Pipeline(2)
    pipeline.set_outputs(node)
    pipeline.feed_input(node, np.ones((2, 1)), "W")
    assert pipeline.run()[0].layout() == "W"
    with pytest.raises(ValueError, match="no external source of this pipeline"):
        pipeline.feed_input(stranger, np.ones((2, 1)))


def test_a_checkpoint_file_holds_what_is_returned(tmp_path):
    pipeline = build(counter)
    pipeline.run()
    saved = pipeline.checkpoint(tmp_path / "state")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [saved]
    assert build(counter, checkpoint=saved).run()[0].at(0) == 1
