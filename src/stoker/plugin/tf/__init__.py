"""A pipeline as a `tf.data.Dataset`, or as an operation in a TensorFlow graph."""

from stoker._util.lazy import needing as _needing
from stoker.pipeline import Pipeline as _Pipeline

with _needing(__name__, "tensorflow"):
    from stoker.plugin.tf import experimental
    from stoker.plugin.tf._dataset import DALIDataset
    from stoker.plugin.tf._operation import DALIIterator

__all__ = [
    "DALIDataset",
    "DALIIterator",
    "dataset_compatible_tensorflow",
    "dataset_distributed_compatible_tensorflow",
    "dataset_inputs_compatible_tensorflow",
    "experimental",
    "serialize_pipeline",
]


def dataset_compatible_tensorflow() -> bool:
    """True: the plugin is Python, and works with any TensorFlow that it can be imported with."""
    return True


dataset_distributed_compatible_tensorflow = dataset_compatible_tensorflow
dataset_inputs_compatible_tensorflow = dataset_compatible_tensorflow


def serialize_pipeline(pipeline: _Pipeline) -> bytes:
    """The same as `pipeline.serialize()`."""
    return pipeline.serialize()
