"""Write a model folder for Triton Inference Server's Python back end."""

import argparse
import io
import json
import re
import runpy
import site
from pathlib import Path
from typing import NamedTuple

import numpy as np

import stoker
from stoker._core.arrays import Array, DType
from stoker._core.enums import DALI_TYPES, NUMPY_TYPES
from stoker._graph.nodes import Node
from stoker._util.files import write_atomically
from stoker.pipeline._pipeline import handle_of

_NAME = re.compile(r"[A-Za-z_][\w.:/-]*", re.ASCII)
_PROBE_EXTENT = 256
_MODEL = """\
{paths}from stoker.plugin import triton


class TritonPythonModel(triton.TritonPythonModel):
    pass
"""


class _Tensor(NamedTuple):
    name: str
    dtype: DType
    ndim: int


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["export"])
    parser.add_argument(
        "source",
        type=Path,
        help="a Python file with an `@autoserialize` definition, which is run; or a pipeline that "
        "stoker or DALI serialised",
    )
    parser.add_argument("folder", type=Path, help="the model's folder, in a model repository")
    parser.add_argument("--version", type=int, default=1, help="the model's version (default: 1)")
    parser.add_argument("--outputs", nargs="+", metavar="NAME", help="default: OUTPUT_0 and so on")
    parser.add_argument(
        "--sample",
        action="append",
        default=[],
        metavar="NAME=FILE",
        help="a sample of an input, as .npy or as an encoded file, to learn types that the "
        "pipeline does not declare",
    )
    parser.add_argument(
        "--queue-delay",
        type=int,
        default=0,
        metavar="µS",
        help="how long to wait for a fuller batch",
    )
    parser.add_argument(
        "--this-python",
        action="store_true",
        help="have the model use this environment's packages, since the server's lacks stoker",
    )


def run(arguments: argparse.Namespace) -> None:
    try:
        saved = _serialised(arguments.source)
        pipeline = stoker.Pipeline.deserialize(saved, prefetch_queue_depth=1, on_error="raise")
    except (RuntimeError, TypeError) as error:
        raise ValueError(f"{arguments.source}: {error}") from None
    given = dict(map(_sample, arguments.sample))
    sources = list(handle_of(pipeline).program.sources)
    if not sources or given.keys() - {node.label for node in sources}:
        raise ValueError(f"the pipeline's external sources are {[node.label for node in sources]}")
    samples = {node.label: given.get(node.label) for node in sources}
    samples |= {node.label: _probe(pipeline, node) for node in sources if node.label not in given}
    inputs = [_Tensor(name, array.dtype, array.ndim) for name, array in samples.items()]  # type: ignore[union-attr]
    outputs = _outputs(pipeline, samples, arguments.outputs)  # type: ignore[arg-type]
    config = _config(pipeline, inputs, outputs, arguments.queue_delay)

    paths = ""
    if arguments.this_python:
        folders = [*site.getsitepackages(), str(Path(stoker.__file__).parents[1])]
        paths = f"import sys\n\nsys.path[:0] = {folders[::-1]!a}\n"
    version = arguments.folder / str(arguments.version)
    version.mkdir(parents=True, exist_ok=True)
    write_atomically(version / "pipeline.json", saved)
    write_atomically(version / "model.py", _MODEL.format(paths=paths).encode())
    write_atomically(arguments.folder / "config.pbtxt", config.encode())


def _serialised(source: Path) -> bytes:
    if source.suffix != ".py":
        return stoker.Pipeline.deserialize(filename=source).serialize()
    if "nvidia" in source.read_text("utf-8", "replace"):
        stoker.replace_dali()
    defined = runpy.run_path(str(source)).values()
    marked = {value for value in defined if getattr(value, "_is_served", None) is True}
    if len(marked) != 1:
        raise RuntimeError(f"it must have one `@autoserialize` definition, but has {len(marked)}")
    return marked.pop()().serialize()


def _sample(text: str) -> tuple[str, Array]:
    name, _, path = text.partition("=")
    return name, np.load(path) if path.endswith(".npy") else np.fromfile(path, np.uint8)


def _probe(pipeline: stoker.Pipeline, source: Node) -> Array:
    """A sample that the source is likely to take."""
    nodes = handle_of(pipeline).program.nodes
    users = [node.operator.name for node in nodes if source in (v._node for v in node.inputs[:1])]
    if any(name.startswith(("decoders.image", "peek_image")) for name in users):
        from PIL import Image

        Image.new("RGB", (4 * _PROBE_EXTENT,) * 2).save(file := io.BytesIO(), "JPEG")
        return np.frombuffer(file.getvalue(), np.uint8)
    if any(name.startswith("decoders.") for name in users):
        return np.zeros(1, np.uint8)
    dtype, ndim, layout = (
        np.ravel(vars(source.operator)[key])[0] for key in ("dtype", "ndim", "layout")
    )
    if dtype is None or (ndim is None and not layout):
        raise ValueError(
            f"give the source {source.label!r} a `dtype` and an `ndim`, or pass `--sample`"
        )
    extent = _PROBE_EXTENT if len(layout or "") <= 3 else 16
    return np.ones([3 if axis == "C" else extent for axis in layout or "*" * ndim], dtype)


def _outputs(
    pipeline: stoker.Pipeline, samples: dict[str, Array], names: list[str] | None
) -> list[_Tensor]:
    names = names or [f"OUTPUT_{number}" for number in range(pipeline.num_outputs)]
    if len(set(names)) != pipeline.num_outputs:
        raise ValueError(
            f"the pipeline has {pipeline.num_outputs} outputs, but the names are {names}"
        )
    forms = list(zip(pipeline.output_dtype(), pipeline.output_ndim(), strict=True))
    if any(dtype is None or ndim is None for dtype, ndim in forms):
        try:
            batches = pipeline.run(**{name: [sample] for name, sample in samples.items()})
        except stoker.PipelineError as error:
            raise ValueError(
                "to learn the outputs' types, declare `output_dtype` and `output_ndim` or pass "
                f"`--sample`; a trial gave: {error}"
            ) from None
        forms = [(DALI_TYPES[batch._batch.dtype], batch._batch.ndim) for batch in batches]
    return [
        _Tensor(n, NUMPY_TYPES[t], ndim or 0) for n, (t, ndim) in zip(names, forms, strict=True)
    ]


def _declaration(kind: str, tensor: _Tensor) -> str:
    if not _NAME.fullmatch(tensor.name):
        raise ValueError(f"{tensor.name!r} cannot name a tensor; use letters, digits and _.:/-")
    dtype = tensor.dtype.name.upper().replace("FLOAT", "FP")
    dims = [-1] * tensor.ndim or [1]
    ragged = " allow_ragged_batch: true" if kind == "input" and tensor.ndim else ""
    return f'{kind} {{ name: "{tensor.name}" data_type: TYPE_{dtype} dims: {dims}{ragged} }}'


def _config(
    pipeline: stoker.Pipeline, inputs: list[_Tensor], outputs: list[_Tensor], delay: int
) -> str:
    uses_gpu = any(node.device != "cpu" for node in handle_of(pipeline).program.nodes)
    scalars = json.dumps(json.dumps([tensor.name for tensor in inputs if tensor.ndim == 0]))
    lines = [
        'backend: "python"',
        f"max_batch_size: {pipeline.max_batch_size}",
        *(_declaration("input", tensor) for tensor in inputs),
        *(_declaration("output", tensor) for tensor in outputs),
        f"dynamic_batching {{ max_queue_delay_microseconds: {max(delay, 0)} }}",
        f"instance_group {{ kind: KIND_{'AUTO' if uses_gpu else 'CPU'} count: 1 }}",
        f'parameters {{ key: "scalar_inputs" value {{ string_value: {scalars} }} }}',
    ]
    return "\n".join([*lines, ""])
