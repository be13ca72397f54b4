"""Batches as arrays, as a framework's tensors, and as what one step of a loader yields.

A dense batch is shared, not copied, wherever the framework allows that.
"""

import importlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from stoker._core.arrays import ALIGNMENT, Array, address_of, aligned_empty
from stoker._core.batch import HostBatch, Stored
from stoker._device.text import decoded, is_text
from stoker._util.lazy import needing
from stoker.tensors import TensorGPU, TensorListGPU

# Both offer DLPack. For a GPU tensor that is also how the framework's stream comes to wait for it.
Exported = Array | TensorGPU

# What to install for each module.
_PACKAGES = {"cupy": "cupy-cuda13x", "paddle": "paddlepaddle setuptools"}

EXTRAS = ("valid", "index", "source", "shapes")


def as_one(batch: Stored, size: int | None = None) -> Exported:
    if isinstance(batch, HostBatch):
        return batch.array()[:size]
    batch.require_uniform()
    return TensorListGPU._of_batch(batch)._stacked(size)


def as_list(batch: Stored) -> list[Any]:
    return batch.samples() if isinstance(batch, HostBatch) else list(TensorListGPU._of_batch(batch))


def as_concatenated(batch: Stored) -> Exported:
    """Returns the samples joined along their first axis, without a copy."""
    rows = batch.shapes[:, 1:]
    if batch.ndim == 0 or (rows != rows[0]).any():
        raise ValueError("its samples must have a first axis, and differ only along that")
    batch = batch if batch.is_contiguous else batch.copy()
    shape = np.array([[batch.shapes[:, 0].sum(), *rows[0]]])
    return as_list(batch.viewed(shape, batch.addresses[:1], batch.layout, None))[0]


def as_padded(batch: Stored, value: float) -> Exported:
    if batch.is_uniform:
        return as_one(batch)
    if not isinstance(batch, HostBatch):
        raise ValueError("it is on the GPU; pad it there with `fn.pad`")
    shape = (len(batch), *batch.shapes.max(axis=0).tolist())
    padded = np.ndarray(
        shape, batch.dtype, aligned_empty(int(np.prod(shape)) * batch.dtype.itemsize)
    )
    padded[...] = value
    for row, sample in zip(padded, batch.samples(), strict=True):
        row[tuple(map(slice, sample.shape))] = sample
    return padded


def on_host(array: Exported) -> Array:
    return array if isinstance(array, np.ndarray) else np.asarray(array.as_cpu())


def to_jax(array: Exported, device: Any = None) -> Any:
    """Returns a JAX array. Without a `device`, one on the host goes to JAX's default device."""
    import jax

    if isinstance(array, TensorGPU) and jax.default_backend() == "gpu":
        return jax.device_put(jax.numpy.from_dlpack(array), device)
    array = on_host(array)
    narrowed = jax.dtypes.canonicalize_dtype(array.dtype)
    if narrowed != array.dtype and narrowed.kind in "iu":
        wide, array = array, array.astype(narrowed)
        if (lost := wide[wide != array]).size:
            raise ValueError(
                f"JAX would make {wide.dtype} into {narrowed}, which cannot hold {lost[0]}; set "
                "`jax_enable_x64`"
            )
    return jax.device_put(array, device, may_alias=True)


def to_tensorflow(array: Exported) -> Any:
    import tensorflow as tf

    if isinstance(array, TensorGPU) and tf.config.list_logical_devices("GPU"):
        # TensorFlow names no stream, and lets go of a buffer while its kernels are still queued.
        aligned = array._batch.copy() if array.data_ptr() % ALIGNMENT else array._batch
        aligned.synchronize()
        lent = tf.experimental.dlpack.from_dlpack(TensorGPU._of_batch(aligned).__dlpack__())
        with tf.device(lent.device):
            owned = tf.raw_ops.DeepCopy(x=lent)
        tf.test.experimental.sync_devices()
        return owned
    return tf.experimental.dlpack.from_dlpack(_shareable(on_host(array)).__dlpack__())


def to_paddle(array: Exported) -> Any:
    import paddle

    if (array._batch if isinstance(array, TensorGPU) else array).dtype == np.uint16:
        array = on_host(array).astype(np.int32)  # Paddle would read the bits as bfloat16
    if isinstance(array, TensorGPU) and paddle.is_compiled_with_cuda():
        return paddle.from_dlpack(array)
    return paddle.from_dlpack(_shareable(on_host(array)))


def to_cupy(array: Exported) -> Any:
    import cupy

    # Only DLPack tells us CuPy's current stream, which the memory must outlive.
    return cupy.from_dlpack(array) if isinstance(array, TensorGPU) else cupy.asarray(array)


def _shareable(array: Array) -> Array:
    """Returns the array, or a copy unless it is contiguous, writable and aligned.

    TensorFlow aborts the process on memory that is not aligned, as a batch's samples are not.
    """
    if array.flags.c_contiguous and array.flags.writeable and address_of(array) % ALIGNMENT == 0:
        return array
    copy = np.ndarray(array.shape, array.dtype, aligned_empty(array.nbytes))
    copy[...] = array
    return copy


# By the module that each needs: a function, or the name of one in that module.
_CONVERTERS: dict[str, str | Callable[[Exported], Any]] = {
    "numpy": on_host,
    "torch": "from_dlpack",
    "jax": to_jax,
    "tensorflow": to_tensorflow,
    "paddle": to_paddle,
    "cupy": to_cupy,
}


def converter(framework: str | Callable[[Any], Any]) -> Callable[[Exported], Any]:
    if callable(framework):
        return framework
    if framework not in _CONVERTERS:
        names = ", ".join(map(repr, _CONVERTERS))
        raise ValueError(f"`framework` must be a function or one of {names}, got {framework!r}")
    with needing(
        f"`framework={framework!r}`", framework, requirements=_PACKAGES.get(framework, "")
    ):
        module, convert = importlib.import_module(framework), _CONVERTERS[framework]
    return getattr(module, convert) if isinstance(convert, str) else convert


class Collation:
    """Turns a pipeline's outputs into what one step of a loader yields."""

    def __init__(
        self,
        text_errors: Sequence[str | None],
        names: Sequence[str] | None,
        framework: str | Callable[[Any], Any],
        ragged: Mapping[str | int, str | float] | None,
        extras: Sequence[str],
    ) -> None:
        """`text_errors` has, for each output that may be text, how to decode it."""
        count = len(text_errors)
        if isinstance(names, str) or not (names is None or len(set(names)) == len(names) == count):
            raise ValueError(f"`output_map` must list {count} different names, got {names!r}")
        self.names = None if names is None else list(names)
        self._keys: list[str | int] = list(range(count) if names is None else names)
        self._text_errors = dict(zip(self._keys, text_errors, strict=True))
        self._convert, self._ragged = converter(framework), dict(ragged or {})
        self.extras = [extras] if isinstance(extras, str) else list(extras)
        for key, how in self._ragged.items():
            if key not in self._keys:
                raise ValueError(f"`ragged` has {key!r}, but the outputs are {self._keys}")
            if isinstance(how, str) and how not in ("list", "pad", "concat"):
                raise ValueError(f"`ragged` takes 'list', 'pad', 'concat' or a number, got {how!r}")
        for extra in self.extras:
            if extra not in EXTRAS or extra in self._keys:
                raise ValueError(f"`extras` are among {EXTRAS} and no output's name, got {extra!r}")

    def collate(self, batches: Sequence[Stored], valid: Array | None, records: Array | None) -> Any:
        outputs = dict(zip(self._keys, batches, strict=True))
        step: dict[str | int, Any] = {key: self._output(key, b) for key, b in outputs.items()}
        for extra in self.extras:
            if extra == "source":
                named = next((b for b in batches if b.sources is not None), batches[0])
                step[extra] = [str(named.source_of(sample)) for sample in range(len(named))]
            elif extra == "shapes":
                step[extra] = {key: self._tensor(outputs[key].shapes) for key in self._ragged}
            else:
                step[extra] = self._tensor(valid if extra == "valid" else records)
        if self.names is not None:
            return step
        return step[0] if len(step) == 1 else tuple(step.values())

    def _tensor(self, array: Any) -> Any:
        # The copy is aligned, which some frameworks need.
        return self._convert(HostBatch.of_array(array).copy().array())

    def _output(self, key: str | int, batch: Stored) -> Any:
        how = self._ragged.get(key)
        errors = self._text_errors[key]
        if how is None and errors and isinstance(batch, HostBatch) and is_text(batch):
            return _strings(key, batch, errors)
        if how == "list":
            return list(map(self._convert, as_list(batch)))
        try:
            if how is None:
                array = as_one(batch)
            elif how == "concat":
                array = as_concatenated(batch)
            else:
                array = as_padded(batch, 0 if isinstance(how, str) else how)
        except ValueError as error:
            advice = f"; see `ragged={{{key!r}: ...}}`" if how is None else ""
            if how is None and batch.dtype == np.uint8 and batch.ndim == 1:
                advice += ", or `fn.decoders.text` if it is text"
            raise RuntimeError(f"output {key!r} cannot be one tensor: {error}{advice}") from None
        return self._convert(array)


def _strings(key: str | int, batch: HostBatch, errors: str) -> list[Any]:
    strings: list[Any] = []
    try:
        for sample in batch.samples():
            strings.append(decoded(sample, errors))
    except UnicodeDecodeError as error:
        raise RuntimeError(
            f"output {key!r} is not UTF-8 in {batch.describe(len(strings))}: {error}. "
            f"`ragged={{{key!r}: 'list'}}` gives bytes, and `fn.decoders.text` makes this a bad "
            "sample for `on_error`"
        ) from None
    return strings
