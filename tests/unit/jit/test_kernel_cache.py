"""Compiling is paid once, wherever stoker is installed and however many processes start."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import python

import stoker

pytestmark = pytest.mark.thorough

NOTICE = "stoker: compiling kernels"
LOAD = """
    from stoker._compute.compose.plan import DRAW_WINDOWS_KERNEL
    from stoker._jit.loading import load
    print(load(DRAW_WINDOWS_KERNEL).address != 0)
"""


def compiles(cache, **environment):
    result = python(LOAD, STOKER_CACHE_DIR=str(cache), **environment)
    assert result.stdout == "True\n", result.stderr
    assert len(result.stderr.splitlines()) <= 1
    return result.stderr.startswith(NOTICE)


def test_importing_loads_neither_numba_nor_anything_optional():
    heavy = {"numba", "llvmlite", "PIL", "rich", "imagecodecs", "torch"}
    loaded = python("import stoker, sys; print(*sys.modules)").stdout.split()
    assert "stoker" in loaded
    assert heavy.isdisjoint(loaded)


def test_eight_processes_compile_once_and_a_damaged_entry_is_replaced(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(compiles, [tmp_path] * 8)) == 1
    [entry] = tmp_path.rglob("draw_windows-" + "?" * 16)
    entry.write_bytes(entry.read_bytes()[:100])
    assert [compiles(tmp_path), compiles(tmp_path)] == [True, False]


def test_the_install_is_never_written_to_and_only_a_kernels_own_sources_count(tmp_path):
    site = tmp_path / "site"
    shutil.copytree(
        Path(stoker.__file__).parent, site / "stoker", ignore=lambda *_: ["__pycache__"]
    )
    files = set(site.rglob("*"))
    installed = {"PYTHONPATH": str(site), "PYTHONDONTWRITEBYTECODE": "1"}
    assert [compiles(tmp_path / "cache", **installed) for _ in range(2)] == [True, False]
    assert set(site.rglob("*")) == files
    for module, old, new, matters in [
        ("_jit/dialect.py", "All integers", "Integers", True),
        ("_core/random.py", "np.uint64(31)", "np.uint64(32)", True),
        ("_compute/compose/plan.py", '"attempts",', '"attempts", "spare",', True),
        ("_core/random.py", "Counter-based", "Counted", False),
        ("_features/images/kernels/jpeg/dct.py", "import", "import ", False),
    ]:
        text = (path := site / "stoker" / module).read_text()
        path.write_text(text.replace(old, new, 1))
        assert old in text and compiles(tmp_path / "cache", **installed) == matters


def test_numbas_settings_leave_the_usual_kernels_alone(tmp_path):
    assert compiles(tmp_path, NUMBA_OPT="0")
    assert compiles(tmp_path, NUMBA_DISABLE_JIT="1")
    assert not compiles(tmp_path)


def test_a_users_kernel_runs_although_numba_is_disabled():
    script = """
        import numpy, stoker
        from stoker.plugin.numba.fn.experimental import numba_function

        def double(output, input):
            output[:] = 2 * input

        def graph():
            kind = [stoker.types.INT32]
            forms = {"in_types": kind, "out_types": kind, "ins_ndim": [1], "outs_ndim": [1]}
            return numba_function(numpy.int32([1, 2]), run_fn=double, **forms)

        print(stoker.pipeline_def(graph, batch_size=1)().run()[0].at(0))
    """
    result = python(script, NUMBA_DISABLE_JIT="1")
    assert result.stdout == "[2 4]\n", result.stderr


def test_an_unusable_folder_gives_way_to_the_next(tmp_path):
    (tmp_path / "file").touch()
    elsewhere = {"XDG_CACHE_HOME": str(tmp_path / "xdg")}
    assert [compiles(tmp_path / "file" / "cache", **elsewhere) for _ in range(2)] == [True, False]


def test_ctrl_c_ends_a_compilation(tmp_path):
    script = """
        import functools, os, signal, threading, numpy, stoker
        from stoker._jit import cache
        from stoker._jit import loading

        cache.announce = functools.cache(lambda: os.kill(os.getpid(), signal.SIGINT))
        image = numpy.zeros((2, 2, 1), "uint8")
        try:
            stoker.pipeline_def(lambda: stoker.fn.resize(image, size=3), batch_size=1)().run()
        except KeyboardInterrupt:
            for thread in set(threading.enumerate()) - {threading.current_thread()}:
                thread.join()
            print("interrupted with", list(loading._loaded))
    """
    assert python(script, STOKER_CACHE_DIR=str(tmp_path)).stdout == "interrupted with []\n"


@pytest.mark.parametrize("terminal", [False, True])
def test_helpers_compile_a_graphs_kernels_side_by_side(tmp_path, terminal):
    script = f"""
        import os, sys, time
        from stoker._core.kernel import KERNELS
        from stoker._jit import cache, loading, parallel

        names, ensure = ["draw_windows", "pack", "read_file"], cache.ensure
        wanted = [loading.recipe(KERNELS[name])[0] for name in names]

        def idle(*arguments):
            deadline = time.monotonic() + 100
            while not all(map(cache.has, wanted)) and time.monotonic() < deadline:
                time.sleep(0.05)
            return ensure(*arguments)

        cache.ensure, parallel.default_threads, loading._object_code.__code__ = (
            idle, lambda: 3, (lambda kernel: 1 / 0).__code__
        )
        sys.stderr.isatty = lambda: {terminal}
        loading.prepare(map(KERNELS.get, names))
        print(all(loading.load(KERNELS[name]).address for name in names))
        try:
            os.wait()
        except ChildProcessError:
            print("no helper is left")
    """
    result = python(script, STOKER_CACHE_DIR=str(tmp_path), TERM="xterm")
    assert result.stdout == "True\nno helper is left\n", result.stderr
    assert ("3/3" in result.stderr) == terminal
