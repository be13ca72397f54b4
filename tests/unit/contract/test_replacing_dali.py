"""Programs written for DALI run unchanged."""

import os
import subprocess
import sys
import textwrap

import pytest
from support import python

pytestmark = pytest.mark.thorough

PROGRAM = """
    import multiprocessing, sys
    import nvidia.dali as dali
    import nvidia.dali.fn.decoders
    import nvidia.other
    from nvidia.dali import fn, pipeline_def
    from nvidia.dali.plugin.base_iterator import LastBatchPolicy
    from nvidia.dali.types import FLOAT

    def work():
        pipeline = pipeline_def(lambda: fn.cast(7, dtype=FLOAT), batch_size=1, device_id=0)()
        return type(pipeline).__module__.split(".")[0], pipeline.run()[0].at(0).item()

    if __name__ == "__main__":
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            print(dali.__version__, work(), pool.apply(work), sys.argv[1:], sys.was_customised)
        sys.exit(3)
"""


@pytest.fixture
def site(tmp_path):
    """Another of NVIDIA's packages, and the user's own `sitecustomize`."""
    (tmp_path / "nvidia").mkdir()
    (tmp_path / "nvidia" / "other.py").touch()
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.was_customised = True")
    (tmp_path / "train.py").write_text(textwrap.dedent(PROGRAM))
    return tmp_path


@pytest.mark.parametrize("program", [["train.py"], ["-m", "train"]])
def test_stoker_run(site, program):
    paths = os.pathsep.join([str(site), os.environ.get("PYTHONPATH", "")])
    command = [sys.executable, "-m", "stoker", "run", *program, "-m", "--help", "a b"]
    result = subprocess.run(
        command, cwd=site, env=os.environ | {"PYTHONPATH": paths}, capture_output=True, text=True
    )
    assert result.stdout == "2.4.0 ('stoker', 7.0) ('stoker', 7.0) ['-m', '--help', 'a b'] True\n"
    assert result.returncode == 3


def test_one_call_covers_this_process_and_its_children():
    script = """
        import importlib.util, subprocess, sys, stoker
        stoker.replace_dali()
        stoker.replace_dali()
        import nvidia.dali.fn, nvidia.dali.pipeline
        assert nvidia.dali.fn is stoker.fn and stoker.fn.__spec__.name == "stoker.fn"
        assert nvidia.dali.pipeline.Pipeline is stoker.Pipeline
        assert stoker.__version__ != nvidia.dali.__version__
        assert importlib.util.find_spec("nvidia.dali.nothing") is None
        child = "import sys; print('stoker' in sys.modules);"
        child += "from nvidia.dali import fn; print(fn.__name__)"
        subprocess.run([sys.executable, "-c", child])
    """
    result = python(script)
    assert result.stdout == "False\nstoker.fn\n", result.stderr


def test_it_is_too_late_once_dali_is_loaded():
    result = python("import sys, stoker; sys.modules['nvidia.dali'] = sys; stoker.replace_dali()")
    assert "DALI is already imported" in result.stderr
