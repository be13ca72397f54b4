"""A pipeline as a `tf.data.Dataset`, or as an operation in a TensorFlow graph."""

from stoker._core.frameworks import needing as _needing

with _needing(__name__, "tensorflow"):
    from stoker.plugin.tf import experimental
    from stoker.plugin.tf._dataset import DALIDataset
    from stoker.plugin.tf._operation import DALIIterator

__all__ = ["DALIDataset", "DALIIterator", "experimental"]
