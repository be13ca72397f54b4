"""stoker installs into an empty virtualenv, and works there without the checkout."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
import tomllib
import venv
import zipfile

import numpy as np
import pytest
import volume_files
from cases.audio import sound_file, voice
from file_server import serving
from support import ROOT
from videos import write

EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
EXTRAS = sorted(EXTRAS["optional-dependencies"].keys() - {"all", "dev", "docs"})
PRELUDE = """
import sys, numpy as np, stoker
from stoker import fn
run = lambda graph: stoker.pipeline_def(graph, batch_size=1)().run()
file = lambda name: np.fromfile(name, np.uint8)
"""
COMPILE_FOR_A_GPU = """
import cupy
from stoker.backend import GetNvjpegVersion
assert GetNvjpegVersion() >= 12000
from stoker._jit.loading import gpu_code
from stoker._compute.expression.plan import EVALUATE_KERNEL
assert gpu_code(EVALUATE_KERNEL, (9, 0))
"""
USES = {
    "audio": "run(lambda: fn.decoders.audio(file('a.flac'))[0])",
    "fits": "run(lambda: fn.experimental.readers.fits(files=['a.fits'], hdu_indices=[1]))",
    "flow": "run(lambda: fn.optical_flow(fn.reshape(np.ones((2, 32, 32, 3), 'B'), layout='FHWC')))",
    "imagecodecs": "run(lambda: fn.decoders.image(file('a.jp2'), dtype=stoker.types.UINT16))",
    "nifti": "run(lambda: fn.readers.nifti(files=['a.nii']))",
    "parquet": "run(lambda: fn.readers.parquet(files='a.parquet', columns='n'))",
    "ray": "from stoker.plugin.ray import distribute",  # which starts nothing
    "remote": "run(lambda: fn.readers.file(files=[sys.argv[1] + '/a.flac'])[0])",
    "video": "run(lambda: fn.decoders.video(file('a.mp4')))",
    "zstd": "run(lambda: fn.readers.webdataset(paths='a.tar.zst', ext='flac'))",
    "cuda12": COMPILE_FOR_A_GPU,
    "cuda13": COMPILE_FOR_A_GPU,
}


class Environment:
    def __init__(self, folder):
        venv.create(folder)
        self.folder = folder

    def install(self, *arguments):
        pip = [sys.executable, "-m", "pip", "--python", self.folder / "bin" / "python"]
        done = self._call([*pip, "install", "--quiet", "--no-compile", *arguments], self.folder)
        assert done.returncode == 0, done.stderr

    def run(self, program, *arguments, inside):
        return self._call([self.folder / "bin" / program, *arguments], inside)

    def _call(self, command, folder):
        clean = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        return subprocess.run(command, cwd=folder, env=clean, capture_output=True, text=True)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    pip = [sys.executable, "-m", "pip"]
    subprocess.run([*pip, "wheel", "--quiet", "--no-deps", "-w", folder, ROOT], check=True)
    [wheel] = folder.glob("stoker-*-py3-none-any.whl")
    return wheel


@pytest.fixture(scope="module")
def bare(wheel, tmp_path_factory):
    environment = Environment(tmp_path_factory.mktemp("bare"))
    environment.install(wheel)
    return environment


@pytest.fixture(scope="module")
def use(tmp_path_factory):
    """Uses an extra in an environment."""
    import imagecodecs
    import pyarrow.parquet
    from astropy.io import fits

    folder = tmp_path_factory.mktemp("files")
    deep = np.arange(48, dtype=np.uint16).reshape(4, 4, 3) * 999
    (folder / "a.flac").write_bytes(sound_file(voice(800), format="FLAC"))
    (folder / "a.jp2").write_bytes(imagecodecs.jpeg2k_encode(deep, codecformat="jp2"))
    fits.writeto(folder / "a.fits", np.ones((2, 2), np.float32))
    pyarrow.parquet.write_table(pyarrow.table({"n": [1]}), folder / "a.parquet")
    write(folder / "a.mp4", 2)
    volume_files.write(folder / "a.nii", deep)
    with tarfile.open(folder / "a.tar", "w") as archive:
        archive.add(folder / "a.flac", "a.flac")
    (folder / "a.tar.zst").write_bytes(imagecodecs.zstd_encode((folder / "a.tar").read_bytes()))
    with serving(folder) as server:
        yield lambda environment, extra: environment.run(
            "python", "-c", PRELUDE + USES[extra], server.url, inside=folder
        )


def demonstrate(environment, folder):
    done = environment.run("stoker", "demo", "--batches=2", "--batch-size=4", inside=folder)
    assert "images a second" in done.stdout, done.stderr
    assert (folder / "stoker-demo.png").exists()


def test_the_wheel_is_pure_and_whole(wheel):
    sources = [path for path in (ROOT / "src/stoker").rglob("*.*") if path.suffix != ".pyc"]
    names = {path.relative_to(ROOT / "src").as_posix() for path in sources}
    assert names <= set(zipfile.ZipFile(wheel).namelist())


def test_the_wheel_runs_the_demo(bare, tmp_path):
    demonstrate(bare, tmp_path)


def test_a_new_user_can_follow_the_first_pages(bare, tmp_path):
    pages = [(ROOT / name).read_text("utf-8") for name in ("docs/getting-started.md", "README.md")]
    script = "\n".join(re.findall(r"(?s)```python\n(.*?)```", "".join(pages)))
    done = bare.run("python", "-W", "error", "-c", script, inside=tmp_path)
    assert (done.stdout, done.returncode) == ("(16, 3, 224, 224)\n", 0), done.stderr
    assert bare.run("stoker", "check", "photos", inside=tmp_path).returncode == 0


def test_a_git_url_does_too(bare, tmp_path):
    clone = tmp_path / "clone"
    for name in "src", "tools":
        shutil.copytree(ROOT / name, clone / name, ignore=shutil.ignore_patterns("*.pyi"))
    for name in "pyproject.toml", "README.md", "LICENSE", ".gitignore":
        shutil.copy(ROOT / name, clone)
    git = ["git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in ["init"], ["add", "."], ["commit", "--message=test"]:
        subprocess.run([*git, *step], check=True, capture_output=True)
    bare.install("--force-reinstall", "--no-deps", f"git+{clone.as_uri()}")
    shutil.rmtree(clone)
    assert list(bare.folder.glob("lib/*/site-packages/stoker/fn/readers.pyi"))
    demonstrate(bare, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("extra", EXTRAS)
def test_an_extra_works_alone_and_is_named_when_missing(extra, wheel, bare, use, tmp_path):
    if extra.startswith("cuda"):
        assert f'".[{extra}]"' in bare.run("stoker", "info", inside=tmp_path).stdout
    elif extra != "zstd" or sys.version_info < (3, 14):
        assert ("pip install ray" if extra == "ray" else f'".[{extra}]"') in use(bare, extra).stderr
    environment = Environment(tmp_path / "alone")
    environment.install(f"{wheel}[{extra}]")
    done = use(environment, extra)
    shutil.rmtree(environment.folder)
    assert done.returncode == 0, done.stderr
