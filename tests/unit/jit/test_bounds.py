"""With every access checked, no bytes and no shapes take a kernel out of bounds."""

import pytest
from support import ROOT, python

pytestmark = pytest.mark.thorough

CHECKED = {"STOKER_CHECK_BOUNDS": "1"}


def test_the_checks_catch_a_vector_that_overruns():
    script = """
        import numpy as np
        from stoker._jit import loading
        from stoker._jit import simd
        from stoker._jit.machine import link
        from stoker._jit.compiling import object_code
        from stoker._jit.dialect import span

        def last_vector(address, size, index):
            return 1 + simd.find(simd.load(span(address, size, np.uint8), index, 32), 0)

        code, data = link(object_code(last_vector)), np.zeros(99, np.uint8)
        kernel = loading.ReleasingGil(code.address)
        print(*(kernel(data.ctypes.data, 40, index) for index in (-1, 0, 8, 9)))
    """
    assert python(script, **CHECKED).stdout == "0 1 1 0\n"


@pytest.mark.parametrize(
    ("kind", "count"), [("jpeg", 12_000), ("png", 6000), ("webp", 2000), ("sound", 5000)]
)
def test_mutated_files(kind, count):
    script = "import runpy; runpy.run_module('fuzz_kernels', run_name='__main__')"
    result = python(script, kind, count, **CHECKED)
    aborted, decoded, declined, cut_short = map(int, result.stdout.split())
    assert aborted == 0, result.stderr[-2000:]
    assert min(decoded, declined) > 300 and (kind != "jpeg" or cut_short > 300)


def test_valid_input_of_every_shape():
    names = (
        "jpeg_decoder",
        "jpeg_damage",
        "png_and_webp",
        "masks",
        "native_sound",
        "rewrites",
        "recolouring",
        "expressions",
        "indexing",
        "warps",
        "boxes",
        "coco_reader",
        "array_readers",
        "region_kernels",
        "video_frames",
    )
    files = [next(ROOT.glob(f"tests/unit/**/test_{name}.py")) for name in names]
    # The emulated GPU always checks its accesses, and NumPy's path has none to check.
    chosen = "not gpu and not devices_agree and not [numpy and not -numpy"
    script = "import pytest, sys; sys.exit(pytest.main(['-qx', *sys.argv[1:]]))"
    result = python(script, "-k", chosen, *files, timeout=900, **CHECKED)
    assert result.returncode == 0, result.stdout[-3000:]
