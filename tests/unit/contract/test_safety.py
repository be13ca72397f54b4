"""What is saved survives a kill and a full disk, is private, and can run no code."""

import json
import os
import pickle
import stat

import numpy as np
import pytest
from data_sets import pipeline_of
from support import python, run

import stoker
from stoker import fn
from stoker._features import all_operators
from stoker._graph import serialisation
from stoker._util import files
from stoker.dynamic.checkpoint import Checkpoint

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and file modes")

WRITERS = """
import gzip, os, pathlib, resource, signal, sys
import stoker, stoker.dynamic as ndd
from container_files import WRITERS, pair_arguments, pairs_of, pipeline_of, some_pairs
from data_sets import random_coco, read_all, write_coco
from reading import numbered, reader
from stoker._io.storage import Status
from stoker._io.storage.disk_cache import DiskCache
from stoker.cli import main
import numpy as np

root = pathlib.Path(sys.argv[1])
os.chdir(root)
files, archive = numbered(root, 3), root / "a.gz"

def dynamic(version):
    checkpoint = ndd.checkpoint.Checkpoint()
    checkpoint.register(ndd.random.RNG(version))
    checkpoint.collect()
    checkpoint.save("out/saved")

def coco(version):
    saving = {"save_preprocessed_annotations_dir": "out", "save_preprocessed_annotations": True}
    read_all("readers.coco", **notes[version], **saving)

def unpack(version):
    os.environ["STOKER_INDEX_DIR"] = "out"
    pipeline = pipeline_of("mxnet", 40, **pair_arguments("mxnet", [f"{version}.gz"]))
    assert pairs_of(pipeline.run()) == some_pairs(40, version)

def index(version):
    if main(["index", f"{version}.rec", "out/saved"]):
        raise OSError

def block(version):
    data, status = np.full(999, version, np.uint8), Status(999, str(version))
    cache = DiskCache(root / "out", 1 << 20)
    assert (cache.read("a", status, 0, 999, lambda *_: data) == data).all()

def indexed(version):
    os.environ["STOKER_INDEX_DIR"] = "out"
    pipeline = pipeline_of("mxnet", 40, path=f"{version}.rec")
    assert pairs_of(pipeline.run()) == some_pairs(40, version)

notes = {n: write_coco(root / f"coco{n}", random_coco(list("abcdef"), n)) for n in (1, 2)}
for n in (1, 2):
    (root / f"{n}.rec").write_bytes(contents := WRITERS["mxnet"](some_pairs(40, n)))
    (root / f"{n}.gz").write_bytes(gzip.compress(contents))
writers = {
    "checkpoint": lambda n: reader(pipeline={"seed": n}, **files).checkpoint("out/saved"),
    "pipeline": lambda n: reader(pipeline={"seed": n}, **files).serialize(filename="out/saved"),
    **{it.__name__: it for it in (dynamic, index, coco, unpack, indexed, block)},
}
"""
INTERRUPTIONS = """
import shutil

def visible():
    paths = [path for path in root.glob("out/**/[!.]*") if path.suffix != ".lock"]
    return {path: path.read_bytes() for path in paths if path.is_file()}

def limited(action):
    signal.signal(signal.SIGXFSZ, action)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (40, 40))

def killed():
    os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)

troubles = {
    "full": lambda: limited(signal.SIG_IGN),
    "killed within": lambda: limited(signal.SIG_DFL),
    "killed after": killed,
}
for name, write in writers.items():
    shutil.rmtree("out", ignore_errors=True)
    os.mkdir("out")
    write(1)
    before = visible()
    for kind, trouble in troubles.items():
        if os.fork() == 0:
            trouble()
            try:
                write(2)
            except (OSError, stoker.PipelineError):
                os._exit(3)
            os._exit(0)
        ending = os.waitstatus_to_exitcode(os.wait()[1])
        assert before and visible() == before, (name, kind)
        print(name, ending if ending >= 0 else "killed", flush=True)
        assert kind != "full" or not list(root.glob("out/**/.*")), name
    write(2)
    assert visible() != before
"""


@posix
def test_a_kill_or_a_full_disk_leaves_the_old_file_whole(tmp_path):
    result = python(WRITERS + INTERRUPTIONS, tmp_path)
    assert result.returncode == 0, result.stderr[-2000:]
    endings = [line.split() for line in result.stdout.splitlines()]
    assert len(endings) == 24 and {how for _, how in endings[1::3] + endings[2::3]} == {"killed"}
    # Without room for a cache, the run goes on.
    assert [name for name, how in endings[::3] if how == "0"] == ["indexed", "block"]


@posix
def test_caches_are_private_whatever_the_umask(tmp_path):
    script = """
os.umask(0)
os.environ["STOKER_CACHE_DIR"] = "out/root"
os.mkdir("out")
from stoker._jit import cache
print(cache.cache_folder())
os.environ.pop("STOKER_INDEX_DIR")
pipeline_of("mxnet", path="1.gz").build()
block(1)
"""
    result = python(WRITERS + script, tmp_path)
    folders = [path for path in tmp_path.glob("out/**/*") if path.is_dir()]
    assert len(folders) == 4, result.stderr
    assert {stat.S_IMODE(folder.stat().st_mode) for folder in folders} == {0o700}


@posix
@pytest.mark.parametrize("fault", ["group", "others", "link", "owner"])
def test_a_cache_that_another_user_could_fill_is_passed_over(tmp_path, monkeypatch, fault):
    monkeypatch.setattr(files, "_roots", lambda: [tmp_path])
    folder = files.private_folder("code")
    assert folder == tmp_path / "code"
    if fault == "link":
        folder.symlink_to(folder.rename(tmp_path / "elsewhere"))
    elif fault == "owner":
        monkeypatch.setattr(os, "getuid", lambda: folder.stat().st_uid + 1)
    else:
        folder.chmod(0o720 if fault == "group" else 0o702)
    assert files.private_folder("code") is None


class Trap:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_nothing_is_unpickled_or_evaluated(tmp_path):
    trap = Trap(tmp_path / "sprung")
    np.save(tmp_path / "a.npy", np.array([trap]))
    np.savez(tmp_path / "b.npz", np.array([trap]))
    (tmp_path / "c").write_bytes(pickle.dumps(trap))
    call = f"__import__('os').mkdir({trap.path!r})"
    (tmp_path / "d").write_bytes(b"\x93NUMPY\1\0" + len(call).to_bytes(2, "little") + call.encode())
    (tmp_path / "e").write_text(f'path,label\na.jpg,"[{call}]"\n')
    for path in sorted(tmp_path.iterdir()):
        for load in [
            lambda path=path: pipeline_of("readers.numpy", 1, files=[path]).run(),
            lambda path=path: run(lambda _: fn.decoders.numpy(fn.readers.file(files=[path])[0])),
            lambda path=path: pipeline_of(
                "readers.file", 1, file_list=path, label_columns="label"
            ).run(),
            lambda path=path: stoker.Pipeline(1, checkpoint=path.read_bytes()),
            lambda path=path: stoker.Pipeline.deserialize(filename=path),
            lambda path=path: Checkpoint().load(path),
        ]:
            with pytest.raises((RuntimeError, ValueError)):
                load()
    assert not os.path.exists(trap.path)


@pytest.mark.parametrize("value", [0x7F0000001000, "os.abort"])
def test_a_serialised_pipeline_cannot_name_code(value):
    """DALI's hold functions as addresses."""
    arguments = [it for operator in all_operators().values() for it in operator.arguments.values()]
    for argument in [it for it in arguments if it.kind.label == "a callable"]:
        with pytest.raises(TypeError):
            argument.from_constant(value)
    name = "python_function"
    node = {"operator": name, "name": None, "device": "cpu", "inputs": [], "arguments": {}}
    node |= {"constants": {"function": value}, "branch": None, "origin": [name, "a.py", 1]}
    graph = {"settings": {"batch_size": 1}, "nodes": [node], "outputs": [[0, 0]], "preserved": []}
    fields = {"format": "stoker-pipeline", "version": 1, "sha256": serialisation._digest(graph)}
    with pytest.raises(RuntimeError, match="`function` must be a callable"):
        stoker.Pipeline.deserialize(json.dumps(fields | {"graph": graph}))
