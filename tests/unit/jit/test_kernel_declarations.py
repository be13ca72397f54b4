"""What holds for every kernel's declaration, and for the modules around them."""

import graphlib
import inspect
import re

import grimp
import numpy as np
import pytest
from operator_cases import CASES
from support import class_folders

import stoker
from stoker._compute import numpy_eval
from stoker._core.kernel import KERNELS, declare
from stoker._core.plan import KernelStep
from stoker._jit import sources

FORMS = {"reference": 4, "gpu": 4, "cpu": 3, "blocks": 6}  # the arguments that each version takes


@pytest.mark.parametrize("name", KERNELS)
def test_each_version_exists(name):
    kernel = KERNELS[name]
    versions = {form: getattr(kernel, form) for form in FORMS if getattr(kernel, form)}
    assert versions
    for form, version in versions.items():
        assert len(inspect.signature(kernel.function(version)).parameters) == FORMS[form]


@pytest.mark.parametrize("name", [name for name, it in KERNELS.items() if it.cpu])
def test_the_cache_knows_all_that_a_kernel_is_made_from(name):
    """It reads import lines. This follows the live functions' globals instead."""
    kernel, parts = KERNELS[name], {}
    sources._gather(f"{kernel.package}.{kernel.cpu}".rpartition(".")[0], parts)
    functions, seen = [kernel.function(kernel.cpu)], set()
    while functions:
        if (function := functions.pop()) in seen or not function.__module__.startswith("stoker"):
            continue
        seen.add(function)
        assert sources._text(function.__module__) in parts.values(), function
        names = function.__code__.co_names
        used = [function.__globals__.get(it) for it in names]
        used += [getattr(it, n, None) for it in used if inspect.ismodule(it) for n in names]
        functions += filter(inspect.isfunction, used)
    assert not any(re.search(r" at 0x|, \.\.\., ", v) for key, v in parts.items() if ":" in key)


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
