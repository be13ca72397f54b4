"""Kernels that were compiled for an image serve other users and other processors."""

import os
import platform
import shutil
import stat

import pytest
from support import python

from stoker._core.kernel import KERNELS
from stoker._jit import precompiled
from stoker.cli import _warmup, main

pytestmark = pytest.mark.thorough

IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
NAME = "draw_windows"
CROP = """
    import numpy, stoker

    @stoker.pipeline_def(batch_size=2, seed=1)
    def windows():
        return stoker.fn.random_crop_generator(numpy.int32([90, 70]))

    print([output.as_array().tolist() for output in windows().run()])
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("image") / "opt" / "kernels"
    previous = os.umask(0o077)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_warmup, "KERNELS", {NAME: KERNELS[NAME]})
        status = main(["warmup", str(folder), "--jobs=1", *["--cpu=x86-64-v2"] * IS_X86])
    os.umask(previous)
    assert status == 0
    return folder


def crop(folder, cache, **environment):
    result = python(
        CROP, STOKER_PRECOMPILED=str(folder), STOKER_CACHE_DIR=str(cache), **environment
    )
    assert result.returncode == 0, result.stderr
    return result


def test_nothing_is_compiled_or_written_and_the_results_are_the_same(built, tmp_path):
    files = set(built.rglob("*"))
    result = crop(built, tmp_path)
    assert (result.stdout, result.stderr) == (python(CROP).stdout, "")
    assert set(built.rglob("*")) == files
    assert not list(tmp_path.rglob(f"{NAME}-*"))


def test_every_user_can_read_them(built):
    assert all(path.stat().st_mode & stat.S_IROTH for path in [built, *built.rglob("*")])


def test_a_damaged_kernel_is_compiled_again(built, tmp_path):
    [kernel] = shutil.copytree(built, tmp_path / "copy").rglob(f"{NAME}-*")
    kernel.write_bytes(kernel.read_bytes()[:-1])
    assert "compiling kernels" in crop(tmp_path / "copy", tmp_path / "cache").stderr


def test_only_what_the_processor_can_run_is_used(tmp_path, monkeypatch):
    monkeypatch.setenv("STOKER_PRECOMPILED", str(tmp_path))
    families = precompiled.FAMILIES["x86_64"]
    for family in "x86-64-v3", "x86-64-v4":
        (tmp_path / "edition" / family).mkdir(parents=True)

    def usable(family, edition="edition"):
        features = ",".join(f"+{name}" for name in families[family])
        return [folder.name for folder in precompiled.usable_folders(edition, features)]

    assert usable("x86-64-v4") == ["x86-64-v4", "x86-64-v3"]
    assert usable("x86-64-v3") == ["x86-64-v3"]
    with pytest.warns(RuntimeWarning, match="cannot run code for x86-64-v4, x86-64-v3"):
        assert usable("x86-64-v2") == []
    with pytest.warns(RuntimeWarning, match="no kernels for these versions"):
        assert usable("x86-64-v3", "another") == []
    if os.name == "posix":
        tmp_path.chmod(0o777)
        with pytest.warns(RuntimeWarning, match="every user can write"):
            assert usable("x86-64-v3") == []


def test_without_a_folder_it_fills_the_cache(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(_warmup, "KERNELS", {NAME: KERNELS[NAME]})
    monkeypatch.setenv("STOKER_CACHE_DIR", str(tmp_path))
    assert main(["warmup", "--jobs=1"]) == 0
    assert str(tmp_path) in capsys.readouterr().out
    assert python(CROP).stderr == ""
