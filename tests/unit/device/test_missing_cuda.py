"""A machine with an NVIDIA device, played by a stub of its driver, and without the CUDA extra."""

import subprocess

import pytest
from support import python

from stoker._device import driver

pytestmark = pytest.mark.thorough

STUB = """int cuInit(int flags) { return STATUS; }
int cuDeviceGetCount(int *count) { *count = 1; return STATUS; }"""
SCRIPT = """import sys, stoker, stoker.dynamic as ndd
sys.modules["cupy"] = None
graph = lambda: stoker.fn.random.uniform(device="gpu")
print(eval(sys.argv[1]))"""
PIPELINE = "stoker.pipeline_def(graph, batch_size=1{})().placement().device"


@pytest.mark.parametrize(
    ("status", "expression", "variable", "is_refused"),
    [
        (0, PIPELINE.format(""), "", True),
        (0, "ndd.random.uniform(device='gpu').device", "", True),
        (0, PIPELINE.format(", require_gpu=False"), "", False),
        (0, PIPELINE.format(""), "0", False),
        (100, PIPELINE.format(""), "", False),
    ],
)
def test_the_cpu_stands_in_only_without_a_device(
    tmp_path, status, expression, variable, is_refused
):
    command = ["cc", "-shared", f"-DSTATUS={status}", "-xc", "-", "-o", tmp_path / "libcuda.so.1"]
    subprocess.run(command, input=STUB, text=True, check=True)
    done = python(SCRIPT, expression, LD_LIBRARY_PATH=str(tmp_path), STOKER_REQUIRE_GPU=variable)
    assert done.stdout.strip() == ("" if is_refused else "cpu")
    assert 'pip install ".[cuda13]"' in done.stderr
    assert ("require_gpu=False" in done.stderr) == is_refused


def test_a_device_counts_without_its_driver_unless_it_is_hidden(tmp_path, monkeypatch):
    def missing(name):
        raise OSError(name)

    monkeypatch.setattr(driver.ctypes, "CDLL", missing)
    monkeypatch.setattr(driver, "_DEVICES", tmp_path)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert not driver.has_nvidia_device()
    (tmp_path / "nvidia0").touch()
    assert driver.has_nvidia_device()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert not driver.has_nvidia_device()
