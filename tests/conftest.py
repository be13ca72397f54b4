"""Fixtures and policy for the whole suite."""

import os
import re
import signal
import sysconfig
from contextlib import chdir, nullcontext

import pytest
from hypothesis import HealthCheck, settings
from support import load_reference
from unexercised import recording

from stoker._compute import numpy_eval
from stoker._device import driver
from stoker._device import gpu as gpus
from stoker._device.gpu import shared_gpu
from stoker._engine import job

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# A shell starts a background job with Ctrl-C ignored, and the tests' processes would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# These libraries read their settings as they are imported, and would otherwise call home.
os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1", NO_ALBUMENTATIONS_UPDATE="1")


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests marked as slow")
    parser.addoption("--real-gpu", action="store_true", help="use a GPU, not the emulated one")
    parser.addoption(
        "--mock-cuda",
        choices=["compiling", "quick"],
        help="with --real-gpu: put a mock of CUDA under CuPy; `quick` compiles nothing for it",
    )
    parser.addoption("--no-skips", action="store_true", help="fail any test that is skipped")
    parser.addoption("--record-arguments", help="append the arguments that ran to this file")


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "any_gpu: uses the emulated GPU, or with --real-gpu a real one"
    )
    if mocking := config.getoption("--mock-cuda"):
        import mock_cuda

        mock_cuda.install(compiles=mocking == "compiling")


@pytest.fixture(scope="session", autouse=True)
def recorded_arguments(request):
    path = request.config.getoption("--record-arguments")
    with nullcontext() if path is None else recording(request.config.invocation_params.dir / path):
        yield


@pytest.fixture(scope="session", autouse=True)
def outside_the_checkout(tmp_path_factory):
    """Whatever is written to the working folder goes to a temporary one."""
    with chdir(tmp_path_factory.mktemp("working")):
        yield


@pytest.fixture(scope="session", autouse=True)
def own_index_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STOKER_INDEX_DIR", str(tmp_path_factory.mktemp("indexes")))
        yield


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not item.config.getoption("--slow"):
        pytest.skip("slow")
    if (mark := item.get_closest_marker("needs_gil")) and sysconfig.get_config_var(
        "Py_GIL_DISABLED"
    ):
        pytest.skip(f"without the GIL, {mark.args[0]}")
    if item.get_closest_marker("gpu") and not item.config.getoption("--real-gpu"):
        pytest.skip("needs a GPU")
    if item.get_closest_marker("gpu") and item.config.getoption("--mock-cuda"):
        pytest.skip("needs a GPU, and not the mock")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:  # the emulated GPU compiles every kernel a second time
        if re.search("gpu|devices_agree", item.nodeid):
            item.add_marker("thorough")
        if "gpu" in item.fixturenames and "emulated" not in item.fixturenames:
            item.add_marker("any_gpu")
    if config.getoption("--real-gpu"):
        items[:] = [item for item in items if any(map(item.get_closest_marker, ("gpu", "any_gpu")))]


def pytest_ignore_collect(collection_path, config):
    """With --real-gpu, leaves out the files that name no GPU, whose imports take minutes."""
    if config.getoption("--real-gpu") and collection_path.match("test_*.py"):
        return not re.search(r"\b(gpu|put)\b", collection_path.read_text("utf-8")) or None
    return None


def _missing_library(error):
    """Returns the name of the library for lack of which there was an error, if any."""
    while error is not None:
        if isinstance(error, ModuleNotFoundError) and error.name:
            package = error.name.partition(".")[0]
            return None if package == "stoker" else package
        error = error.__cause__ or error.__context__
    return None


def _skip_if_lacking(report, node, call):
    """A GPU machine is often offline, so there a test is skipped if it lacks a library."""
    has_failed = report.failed and call and call.excinfo and node.config.getoption("--real-gpu")
    if has_failed and (library := _missing_library(call.excinfo.value)):
        report.outcome = "skipped"
        report.longrepr = str(node.path), 0, f"Skipped: needs {library}"
    return report


def _fail_if_skipped(report, node):
    may_skip = node.get_closest_marker("slow") or node.get_closest_marker("gpu")
    if report.skipped and node.config.getoption("--no-skips") and not may_skip:
        report.outcome = "failed"
        report.longrepr = f"skipped under --no-skips: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    return _fail_if_skipped(_skip_if_lacking((yield), item, call), item)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    report = yield
    call = getattr(report, "call", None)
    return _fail_if_skipped(_skip_if_lacking(report, collector, call), collector)


@pytest.fixture(scope="session")
def dali():
    return pytest.importorskip("nvidia.dali")


@pytest.fixture(scope="session")
def real_data(request):
    """The folder of real files that STOKER_TEST_DATA names."""
    if "STOKER_TEST_DATA" not in os.environ:
        pytest.skip("STOKER_TEST_DATA is not set")
    return (request.config.invocation_params.dir / os.environ["STOKER_TEST_DATA"]).resolve()


@pytest.fixture
def gpu(request, monkeypatch):
    """Gives pipelines a GPU: the emulated one, or with --real-gpu the machine's."""
    monkeypatch.setenv("STOKER_REQUIRE_GPU", "1")
    if request.config.getoption("--real-gpu"):
        from real_gpu import RealGpu

        device = RealGpu()
        if request.config.getoption("--mock-cuda"):
            import mock_cuda

            device.faults = mock_cuda.install().faults
            device.faults.clear()
    else:
        from emulated_gpu import EmulatedGpu

        device = EmulatedGpu()
        monkeypatch.setattr(gpus, "open_driver", device.open)
    shared_gpu.cache_clear()
    yield device
    shared_gpu.cache_clear()
    assert not device.faults


@pytest.fixture
def emulated(gpu):
    """For tests that look inside the device."""
    return gpu


@pytest.fixture
def no_gpu(monkeypatch):
    def refuse(device_id):
        raise driver.NoGpuError("this machine has none")

    monkeypatch.delenv("STOKER_REQUIRE_GPU", raising=False)
    monkeypatch.setattr(gpus, "open_driver", refuse)
    monkeypatch.setattr(driver, "has_nvidia_device", lambda: False)
    shared_gpu.cache_clear()


@pytest.fixture(
    params=["numpy", "kernel", "reference", pytest.param("gpu", marks=pytest.mark.any_gpu)]
)
def put(request, monkeypatch):
    """Sends small batches down each path in turn. Graphs call it on their inputs."""
    if request.param != "numpy":
        monkeypatch.setattr(numpy_eval, "_MOST_ELEMENTS", -1)
    if request.param == "reference":
        monkeypatch.setattr(job, "load", load_reference)
    if request.param == "gpu":
        request.getfixturevalue("gpu")
    return lambda node: node.gpu() if request.param == "gpu" else node
