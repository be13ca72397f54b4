"""What the tests of the frameworks' plugins share."""

import os
import re
import runpy
import sys
from pathlib import Path

import numpy as np
from support import build, python

import stoker
from stoker import fn

EXAMPLES = Path(__file__).parents[1] / "examples"

# Before JAX is imported: it must look for no accelerator, and has four devices on the host.
os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["JAX_NUM_CPU_DEVICES"] = "4"


def numbered_files(folder, count):
    for number in range(count):
        (folder / f"{number:02}").write_bytes(bytes([number]))
    return sorted(map(str, folder.iterdir()))


def records(files, shard_id=0, num_shards=1, lib=stoker, **reading):
    """Each record's number, and noise."""
    _, numbers = lib.fn.readers.file(
        files=files, shard_id=shard_id, num_shards=num_shards, name="files", **reading
    )
    return numbers, lib.fn.random.uniform(shape=[2, 16])


def pipeline_of(files, *shard, lib=stoker, **reading):
    return build(lambda lib: records(files, *shard, lib=lib, **reading), lib=lib)


def ragged():
    return build(lambda lib, x: x, [np.arange(n, dtype=np.uint8) for n in (3, 5, 0, 2)])


def watched(addresses):
    """A pipeline that notes where each of its batches is."""
    pipeline = build(lambda lib: fn.random.uniform(shape=[64, 64]))
    take = pipeline._handle._finish

    def noting(head):
        batches = take(head)
        addresses.append(int(batches[0].addresses[0]))
        return batches

    pipeline._handle._finish = noting
    return pipeline


def losses_of_example(name, folder, monkeypatch, capsys):
    """Trains on patterns that only their form tells apart."""
    from PIL import Image

    rng, (y, x) = np.random.default_rng(0), np.mgrid[:48, :48, :1][:2]
    for label, axis in enumerate([y, x]):
        (folder / str(label)).mkdir()
        for number in range(64):
            pixels = np.where(axis // rng.integers(3, 6) % 2, *rng.uniform(0, 255, (2, 3)))
            Image.fromarray(pixels.astype(np.uint8)).save(folder / str(label) / f"{number}.jpg")
    monkeypatch.setattr(sys, "argv", [name, str(folder), "--epochs", "8"])
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    return [float(loss) for loss in re.findall(r"loss:? (\d\S*\d)", capsys.readouterr().out)]


def error_without(module, plugin):
    script = f"import sys; sys.modules[{module!r}] = None; import stoker.plugin.{plugin}"
    return python(script).stderr.splitlines()[-1]
