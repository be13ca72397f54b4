"""A pipeline as an operation, for programs that run a graph in a session."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from stoker._core.batch import Stored
from stoker._engine.invocation import on_host
from stoker._loading.export import to_tensorflow
from stoker.pipeline import Pipeline
from stoker.pipeline._pipeline import clone, handle_of
from stoker.plugin.tf._dataset import check_type, dense, given, specs_of


def DALIIterator() -> Callable[..., list[Any]]:
    """Returns a function that adds a pipeline to a graph, and returns its outputs as a list.

    Each run of the graph gets the next batch of a copy of the pipeline. So does each call in eager
    mode; calls of one function with one pipeline and the same settings share that copy.

    The function takes `pipeline` or `serialized_pipeline`; `dtypes`, and optionally `shapes`, with
    an entry for each output; and `sparse`, true for each output that is to be a `tf.SparseTensor`,
    whose samples may differ in shape. Its other keywords are those of `DALIDataset`.
    """
    copies: dict[Any, Pipeline] = {}
    lock = threading.Lock()

    def operation(
        pipeline: Pipeline | None = None,
        serialized_pipeline: bytes | str | None = None,
        sparse: Sequence[bool] = (),
        shapes: Sequence[Any] = (),
        dtypes: Sequence[Any] = (),
        batch_size: int | None = None,
        prefetch_queue_depth: int | None = None,
        *,
        num_threads: int | None = None,
        device_id: int | None = None,
        exec_separated: bool = False,
        exec_dynamic: bool | None = None,
        cpu_prefetch_queue_depth: int | None = None,
        gpu_prefetch_queue_depth: int | None = None,
        name: str | None = None,
    ) -> list[Any]:
        if (pipeline is None) == (serialized_pipeline is None):
            raise ValueError("give exactly one of `pipeline` and `serialized_pipeline`")
        settings = given(
            batch_size=batch_size,
            num_threads=num_threads,
            device_id=device_id,
            prefetch_queue_depth=cpu_prefetch_queue_depth
            if exec_separated
            else prefetch_queue_depth,
        )
        key = pipeline, serialized_pipeline, *settings.items()
        if key not in copies:
            copies[key] = (
                Pipeline.deserialize(serialized_pipeline, **settings)
                if pipeline is None
                else clone(pipeline, **settings)
            )
        running = copies[key]
        # An empty shape stands for an unknown one, since no batch is a scalar.
        declared = [None if shape in ((), []) else shape for shape in shapes]
        specs = specs_of(running, dtypes, declared or [None] * len(dtypes))
        if len(sparse) > len(specs):
            raise ValueError(f"`sparse` has {len(sparse)} entries for {len(specs)} outputs")
        are_sparse = [*sparse, *[False] * (len(specs) - len(sparse))]

        def step() -> list[Any]:
            with lock:
                batches = handle_of(running).take(list)
            return [
                (_sparse if are_sparse[number] else dense)(number, batch, specs[number])
                for number, batch in enumerate(batches)
            ]

        signature = [
            tf.SparseTensorSpec(None, spec.dtype) if is_sparse else spec
            for spec, is_sparse in zip(specs, are_sparse, strict=True)
        ]
        with tf.device("/cpu:0"):
            outputs = tf.py_function(step, [], signature, name=name)
        return [
            output if is_sparse else tf.ensure_shape(output, spec.shape)
            for output, spec, is_sparse in zip(outputs, specs, are_sparse, strict=True)
        ]

    return operation


def _sparse(number: int, batch: Stored, spec: tf.TensorSpec) -> tf.SparseTensor:
    """Returns an output as a sparse tensor that has every element of every sample, zero or not."""
    check_type(number, batch, spec)
    samples = on_host(batch).samples()
    indices = [
        np.insert(np.argwhere(np.ones(sample.shape, bool)), 0, row, axis=1)
        for row, sample in enumerate(samples)
    ]
    values = np.concatenate([sample.ravel() for sample in samples])
    shape = [len(batch), *batch.shapes.max(axis=0).tolist()]
    return tf.SparseTensor(np.concatenate(indices), to_tensorflow(values), shape)
