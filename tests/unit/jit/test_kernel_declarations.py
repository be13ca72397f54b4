"""What holds for every kernel's declaration, and for the modules around them."""

import graphlib
import inspect
import sys
from pathlib import Path

import grimp
import numpy as np
import pytest
from operator_cases import CASES
from support import class_folders

import stoker
from stoker._compute import numpy_eval
from stoker._core.kernel import KERNELS, declare
from stoker._core.plan import KernelStep
from stoker._jit import cache

FORMS = {"reference": 4, "gpu": 4, "cpu": 3}  # the arguments that each version takes


@pytest.mark.parametrize("name", KERNELS)
def test_each_version_exists_and_is_among_the_caches_sources(name):
    kernel, root = KERNELS[name], Path(stoker.__file__).parent
    sources = {path for pattern in cache._SOURCES for path in root.glob(pattern)}
    versions = {form: getattr(kernel, form) for form in FORMS if getattr(kernel, form)}
    assert versions
    for form, version in versions.items():
        function = kernel.function(version)
        assert len(inspect.signature(function).parameters) == FORMS[form]
        assert Path(sys.modules[function.__module__].__file__) in sources


def test_a_name_cannot_serve_two_kernels():
    with pytest.raises(ValueError, match="two kernels are named 'copy'"):
        declare(__name__, "copy", None, cpu="cpu.copy")


def begins_with(row, record):
    parts = [row[name] for name in ("head", "setting") if name in (row.names or ())]
    return row == record or any(begins_with(part, record) for part in parts)


def test_every_table_is_made_of_its_kernels_record(tmp_path, monkeypatch, gpu):
    """A table of bare words would shift in silence when a field is added."""
    rows, make = {}, KernelStep.__init__

    def noting(step, kernel, table=None, *rest, **named):
        make(step, kernel, table, *rest, **named)
        if kernel is not None and table is not None:
            rows[kernel, table.dtype] = table.flags.c_contiguous

    monkeypatch.setattr(KernelStep, "__init__", noting)
    monkeypatch.setattr(numpy_eval, "_MOST_ELEMENTS", -1)
    class_folders(tmp_path, 10)
    for data, graph in CASES.values():

        def definition(data=data, graph=graph):
            return graph(tmp_path if data is None else stoker.fn.external_source([data]))

        stoker.pipeline_def(definition, batch_size=4, seed=1, num_threads=1)().run()
    assert len({kernel for kernel, _ in rows}) >= 35 and all(rows.values())
    assert [kernel.name for kernel, row in rows if not begins_with(row, kernel.record)] == []
    assert not begins_with(np.dtype(np.int64), KERNELS["copy"].record)


def test_no_modules_import_one_another_in_a_cycle():
    graph = grimp.build_graph("stoker", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    order = graphlib.TopologicalSorter(imports)
    assert len(list(order.static_order())) == len(imports) > 100
