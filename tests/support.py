"""Runs one graph on stoker or on DALI, and owns the tolerances for comparing them."""

import io
import os
import re
import runpy
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

import stoker
from stoker._jit.loading import load

ROOT = Path(__file__).parents[1]  # of the checkout


def build(graph, *batches, lib=stoker, layout=None, **options):
    """A pipeline of `graph(lib, *nodes)`, where each node repeats one list of samples.

    `layout` is that of the first list.
    """
    defaults = {"batch_size": len(batches[0]) if batches else 4, "num_threads": 2, "seed": 7}
    pipeline = lib.Pipeline(**{"device_id": None} | defaults | options)
    with pipeline:
        nodes = [
            lib.fn.external_source([batch], cycle=True, layout=None if index else layout)
            for index, batch in enumerate(batches)
        ]
        outputs = graph(lib, *nodes)
        pipeline.set_outputs(*outputs if isinstance(outputs, tuple | list) else [outputs])
    return pipeline


def samples(tensors):
    tensors = tensors.as_cpu()
    return [np.array(tensors.at(index)) for index in range(len(tensors))]


def run(graph, *batches, **options):
    """The samples in the first batch of the graph's first output."""
    return samples(build(graph, *batches, **options).run()[0])


def load_reference(kernel):
    """Stands in for `load`. A kernel that has no reference, or nothing else, stays as it is."""
    if kernel.reference and kernel.cpu:
        kernel = kernel._replace(name=f"{kernel.name}_reference", cpu=None)
    return load(kernel)


def exact(ours, theirs):
    np.testing.assert_array_equal(ours, theirs)


def within_levels(most, mean):
    def check(ours, theirs):
        difference = np.abs(ours.astype(np.float64) - theirs)
        assert difference.max(initial=0) <= most
        assert difference.sum() <= max(mean * difference.size, most)

    return check


def floating(ours, theirs):
    precision = 1e-3 if ours.dtype == np.float16 else 1e-4
    scale = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
    np.testing.assert_allclose(ours, theirs, rtol=precision, atol=precision * scale)


def pointwise(ours, theirs):
    (floating if ours.dtype.kind == "f" else within_levels(1, 0.05))(ours, theirs)


def resampled(ours, theirs):
    (floating if ours.dtype.kind == "f" else within_levels(2, 0.5))(ours, theirs)


def assert_same(ours, theirs, tolerance=exact):
    """Compares the outputs of two `run()` calls."""
    for our_tensors, their_tensors in zip(ours, theirs, strict=True):
        assert our_tensors.layout() == their_tensors.layout()
        for mine, other in zip(samples(our_tensors), samples(their_tensors), strict=True):
            assert (mine.shape, mine.dtype) == (other.shape, other.dtype)
            tolerance(mine, other)


def compare(dali, graph, *batches, tolerance=exact, **options):
    """Asserts that stoker and DALI agree on shapes, types, layouts and values."""
    ours, theirs = (build(graph, *batches, lib=lib, **options).run() for lib in (stoker, dali))
    assert_same(ours, theirs, tolerance)


def picture(height, width, channels=3, seed=0):
    """Smooth colour with edges and some noise, as uint8 HWC."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[:height, :width][..., None]
    waves = np.sin(x * rng.uniform(0.02, 0.3, channels) + y * rng.uniform(0.02, 0.3, channels))
    blocks = (x // 11 + y // 7) % 2 * rng.uniform(-70, 70, channels)
    noise = rng.normal(0, 12, (height, width, channels))
    return (128 + 90 * waves + blocks + noise).clip(0, 255).astype(np.uint8)


def encode(pixels, format="JPEG", **options):
    """An HWC array as the bytes of a file that Pillow wrote."""
    file = io.BytesIO()
    Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels).save(
        file, format, **options
    )
    return np.frombuffer(file.getvalue(), np.uint8)


def class_folders(root, count=12, size=(40, 56)):
    """Writes JPEGs into three class folders, and returns their paths in reading order."""
    paths = []
    for index in range(count):
        paths.append(root / f"class{index * 3 // count}" / f"{index:03}.jpg")
        paths[-1].parent.mkdir(parents=True, exist_ok=True)
        paths[-1].write_bytes(encode(picture(size[0] + index % 5, size[1], seed=index)).tobytes())
    return paths


def python(script, *arguments, timeout=300, **environment):
    """Runs a script in a new process, with the tests' helpers importable."""
    paths = [str(Path(module).parents[up]) for module, up in ((__file__, 0), (stoker.__file__, 1))]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)} | environment
    command = [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=timeout)


def reference(file, mode="RGB"):
    """What Pillow decodes."""
    image = Image.open(io.BytesIO(file.tobytes()))
    image.draft(mode, image.size)
    return np.atleast_3d(ImageOps.exif_transpose(image).convert(mode))


def run_examples(page, run_name=None, **names):
    """Runs the Python blocks of a page of the manual in order, and returns what they define."""
    path = ROOT / "docs" / f"{page}.md"
    # Other lines become blank, so that an error has the number of its line in the page.
    parts = re.split(r"(?ms)(?<=^```python\n)(.*?)(?=^```$)", path.read_text("utf-8"))
    source = "".join(part if n % 2 else "\n" * part.count("\n") for n, part in enumerate(parts))
    assert source.strip()
    script = Path(f"{path.stem}_examples.py").resolve()
    script.write_text(source, "utf-8")
    return runpy.run_path(str(script), names, run_name)
