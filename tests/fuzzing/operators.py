"""Every operator of the registry, with wild arguments and with inputs of any shape and type."""

import re
from unittest.mock import patch

import numpy as np
from operator_cases import CASES
from support import class_folders

import stoker
from fuzzing import mutations
from fuzzing.verdicts import Refused, refusal
from stoker import fn, types
from stoker._compute import numpy_eval
from stoker._core.enums import NUMPY_TYPES
from stoker._core.operator import Operator
from stoker._features import all_operators
from stoker._graph import nodes

_LAYOUTS = ["", "HW", "HWC", "CHW", "FHWC", "DHWC", "FCHW", "CDHW", "FDHWC", "t", "ft", "tc", "WH"]
_ENUMS = {kind.__name__: kind for kind in (types.DALIImageType, types.DALIInterpType)}
_DELIBERATE = (ValueError, TypeError, OSError, RuntimeError, MemoryError, OverflowError)
_USER_CODE = re.compile("python_function|numba|custom|external_source")
_NAMES = [name for name in CASES if not _USER_CODE.search(name)]


def _number(rng, is_real):
    if rng.random() < 0.35:
        return mutations.real(rng) if is_real and rng.random() < 0.7 else mutations.integer(rng)
    return round(rng.uniform(-0.5, 2), 2) if is_real and rng.random() < 0.7 else rng.randint(-1, 9)


def _scalar(rng, label):
    if choices := re.findall(r"'(.*?)'", label):
        return rng.choice(choices)
    first = re.match(r"\w+", label)[0]
    if first in _ENUMS:
        return rng.choice(list(_ENUMS[first]))
    if first == "DALIDataType":
        return rng.choice(list(NUMPY_TYPES))
    if first == "str":
        return rng.choice(_LAYOUTS)
    return rng.random() < 0.5 if first == "bool" else _number(rng, first != "int")


def _value(rng, argument):
    """A constant or, where it may be, an operator's output."""
    label = argument.kind.label
    count = rng.choice([None, 0, 1, 2, 2, 3, 3, 4, 6, 9]) if " of " in label else None

    def one():
        return _scalar(rng, label) if count is None else [_scalar(rng, label) for _ in range(count)]

    if argument.per_sample and label.startswith(("int", "float")) and rng.random() < 0.3:
        dtype = np.int64 if label.startswith("int") and rng.random() < 0.8 else np.float32
        values = [np.array(one(), np.float64).astype(dtype) for _ in range(4)]
        return fn.external_source([values], cycle=True)
    return one()


def _inputs(rng, usual):
    """Mostly like the case's own, so that they get past the checks of rank and type."""
    if not isinstance(usual[0], np.ndarray):
        return usual, None
    like, random, layout = usual[-1], np.random.default_rng(rng.randrange(1 << 30)), None
    dtype = like.dtype if rng.random() < 0.6 else rng.choice(list(NUMPY_TYPES.values()))
    last = like.shape[-1:] if like.ndim > 1 and rng.random() < 0.7 else ()
    ndim = like.ndim
    if rng.random() < 0.3:
        layout = rng.choice(_LAYOUTS)
        ndim = len(layout) or rng.randrange(6)
    last = (last or (rng.randrange(6),))[: ndim > 1]
    extents = [0, 1, 1, 2, 3, 5, 8, 17, 33] + [64, 255, 300] * (ndim < 4)
    wild = [0, 1, -1, 1e30, -1e30, np.inf, np.nan]
    samples = []
    for _ in range(4):
        shape = (*rng.choices(extents, k=ndim - len(last)), *last)
        values = random.uniform(0, rng.choice([1, 4, 256]), shape)
        is_wild = random.random(shape) < rng.choice([0, 0, 0.2])
        samples.append(np.where(is_wild, random.choice(wild, shape), values).astype(dtype))
    return samples, layout or None


def operators(rng, folder):
    name = rng.choice(_NAMES)
    (data, graph), declaration, bind = CASES[name], all_operators()[name], nodes.bind
    # A reader's text is where its files are.
    is_reader = "readers." in name
    arguments = [
        argument
        for key, argument in declaration.arguments.items()
        if not hasattr(Operator, key) and not argument.doc.startswith("Has no effect")
        if not name.startswith("_")  # users cannot give those any
        if not (is_reader and argument.kind.label.startswith("str"))
        if key != "num_workers"  # it would start as many processes as it is told to
    ]
    chosen, given = rng.sample(arguments, min(rng.randrange(4), len(arguments))), {}

    def with_more(bound, count, keywords, *rest):
        if bound is declaration:
            given.update({argument.name: _value(rng, argument) for argument in chosen})
        return bind(bound, count, keywords | given if bound is declaration else keywords, *rest)

    def definition():
        if data is None:
            images = folder.with_name("images")
            if not images.exists():
                class_folders(images, 10)
            return graph(images)
        samples, layout = _inputs(rng, data) if rng.random() < 0.6 or not chosen else (data, None)
        given["inputs"] = [(np.shape(it), str(getattr(it, "dtype", ""))) for it in samples], layout
        described.update(given)
        given.clear()
        return graph(fn.external_source([samples], cycle=True, layout=layout))

    described, most = (
        {},
        rng.choice([-1, numpy_eval._MOST_ELEMENTS]),
    )  # kernels for small batches too
    try:
        with (
            patch.object(nodes, "bind", with_more),
            patch.object(numpy_eval, "_MOST_ELEMENTS", most),
            refusal(kinds=_DELIBERATE),
        ):
            settings = {"batch_size": 4, "num_threads": 1, "seed": 1, "exec_pipelined": False}
            stoker.pipeline_def(definition, **settings)().run()
    except Exception as error:
        if "fn._subscript" in str(error) and "indices for data" in str(error):
            raise Refused from None  # an IndexError, as from NumPy
        error.add_note(f"{name}: {given} {described}")
        raise
