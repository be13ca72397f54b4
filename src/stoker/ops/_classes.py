"""Makes a class for each registered operator, and `Compose`, which chains them."""

import inspect
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, ClassVar

from stoker._core import binder
from stoker._core.operator import Operator
from stoker._features import all_operators
from stoker._graph.nodes import call_for_each, current_definition
from stoker._operators.custom.python_function import current_stream
from stoker._operators.inputs.callbacks import of_output
from stoker._operators.namespaces import (
    OpSchema,
    class_path,
    follow_registry,
    publish,
    schemas,
    warn_of_old_name,
)


class OperatorObject:
    """Holds the arguments given to the constructor. A call adds inputs and further arguments."""

    _declaration: ClassVar[type[Operator]]
    _label: ClassVar[str]
    schema: ClassVar[OpSchema]
    schema_name: ClassVar[str]

    def __init__(self, *positional: Any, **keywords: Any) -> None:
        declaration, label = self._declaration, self._label
        if label != (current := f"ops.{class_path(declaration.name)}"):
            warn_of_old_name(label, current)
        if len(positional) > len(declaration.positional):
            raise TypeError(
                f"{label}: the constructor takes arguments by name; give inputs to the call, "
                f"as in {label}(...)(inputs)"
            )
        binder.check_names(declaration, keywords, label)
        named = dict(zip(declaration.positional, positional, strict=False))
        self.__given = _joined(named, keywords, label, "by position and by name")

    @property
    def device(self) -> str:
        return self.__given.get("device") or "cpu"

    @property
    def preserve(self) -> bool:
        return bool(self.__given.get("preserve"))

    def __call__(self, *inputs: Any, **keywords: Any) -> Any:
        operands, keywords = binder.name_positional(self._declaration, inputs, keywords)
        arguments = _joined(self.__given, keywords, self._label, "to the constructor and the call")
        return self._call(operands, arguments)

    def _call(self, operands: Any, arguments: dict[str, Any]) -> Any:
        return call_for_each(self._declaration, operands, arguments, self._label)


class SourceObject(OperatorObject):
    """The base of `ops.ExternalSource`.

    Unlike the function, DALI's class works by sample if parallel, and is fed by output.
    """

    def _call(self, operands: Any, arguments: dict[str, Any]) -> Any:
        if arguments.get("parallel") and arguments.get("batch") is None:
            arguments = arguments | {"batch": False}
        if arguments.get("source") is not None or not (count := arguments.get("num_outputs")):
            return super()._call(operands, arguments)
        outputs, name = [], arguments.get("name")
        for output in range(count):
            own = {
                key: of_output(arguments.get(key), output) for key in ("layout", "dtype", "ndim")
            }
            own |= {"name": name and f"{name}[{output}]", "num_outputs": None, "preserve": True}
            outputs.append(super()._call(operands, arguments | own))
        return outputs


class FunctionObject(OperatorObject):
    current_stream = staticmethod(current_stream)


_BASES = {"external_source": SourceObject, "python_function": FunctionObject}


def _joined(first: dict[str, Any], second: dict[str, Any], label: str, how: str) -> dict[str, Any]:
    given = {name: value for name, value in first.items() if value is not None}
    for name in given:
        if second.get(name) is not None:
            raise ValueError(f"{label}: `{name}` was given both {how}")
    return second | given


def install(root: str) -> None:
    def offer(name: str, declaration: type[Operator]) -> None:
        path = class_path(name)
        publish(f"{root}.{path}", partial(class_of, declaration, root, path))

    follow_registry(all_operators(), offer)


def class_of(declaration: type[Operator], root: str, path: str) -> type:
    module, _, leaf = f"{root}.{path}".rpartition(".")
    schema = OpSchema(path.replace(".", "__"), declaration)
    members = {
        "schema": schema,
        "schema_name": schema.Name(),
        "_declaration": declaration,
        "_label": f"ops.{path}",
        "__module__": module,
        "__doc__": binder.documentation(declaration),
        "__signature__": _ConstructorSignature(),
    }
    return type(leaf, (_BASES.get(declaration.name, OperatorObject),), members)


class _ConstructorSignature:
    """A class's `__signature__`; None for an object, or a subclass with its own constructor."""

    def __get__(self, instance: object, owner: type[OperatorObject]) -> inspect.Signature | None:
        if instance is not None or owner.__init__ is not OperatorObject.__init__:
            return None
        return binder.signature(owner._declaration, with_inputs=False)


def cpu_ops() -> set[str]:
    """The schema names of the operators that run on the CPU."""
    return set(schemas("cpu"))


def gpu_ops() -> set[str]:
    return set(schemas("gpu"))


def mixed_ops() -> set[str]:
    return set(schemas("mixed"))


class Compose:
    """Calls `op_list` in order, each on what the one before it returned.

    Keywords go to the first. A tuple that one returns becomes several inputs of the next.
    """

    def __init__(self, op_list: Iterable[Callable[..., Any]]) -> None:
        self._steps = list(op_list)
        if not self._steps:
            raise ValueError("ops.Compose: `op_list` is empty")
        for step in self._steps:
            if isinstance(step, type) or not callable(step):
                raise TypeError(
                    f"ops.Compose: `op_list` takes objects such as `ops.Flip()`, got {step!r}"
                )

    def __call__(self, *inputs: Any, **keywords: Any) -> Any:
        for step in self._steps:
            result = current_definition().convert(step)(*inputs, **keywords)
            inputs, keywords = result if isinstance(result, tuple) else (result,), {}
        return result
