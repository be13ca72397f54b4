"""The one argument binder: checks a call against an operator's declaration."""

import inspect
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from stoker._core.enums import DALIDataType, DALIInterpType
from stoker._core.errors import Origin, suggestion
from stoker._core.operator import Operator
from stoker._core.schema import REQUIRED, Argument


class _Deprecated(NamedTuple):
    operators: tuple[str, ...]  # prefixes of their names
    replacement: str | None = None  # None: the argument is dropped


_DEPRECATED = {
    "output_dtype": _Deprecated(
        ("crop", "lookup_table", "slice", "rotate", "warp_affine"), "dtype"
    ),
    "image_type": _Deprecated(("crop", "resize", "slice", "fast_resize")),
    "output_format": _Deprecated(("optical_flow",), "output_grid"),
    "type": _Deprecated(("peek_image_shape", "shapes"), "dtype"),
    "memory_stats": _Deprecated(("decoders.image",)),
    "split_stages": _Deprecated(("decoders.image",)),
    "use_chunk_allocator": _Deprecated(("decoders.image",)),
    "dump_meta_files": _Deprecated(("readers.coco",), "save_preprocessed_annotations"),
    "dump_meta_files_path": _Deprecated(("readers.coco",), "save_preprocessed_annotations_dir"),
    "meta_files_path": _Deprecated(("readers.coco",), "preprocessed_annotations"),
    "save_img_ids": _Deprecated(("readers.coco",), "image_ids"),
    "seed": _Deprecated(("",)),  # DALI takes a seed even where nothing is random
}


def name_positional(
    declaration: type[Operator], values: Sequence[Any], keywords: dict[str, Any]
) -> tuple[Sequence[Any], dict[str, Any]]:
    """Splits a call into its inputs and its arguments, naming those that were given by position."""
    if not declaration.positional or _has_any_number_of_inputs(declaration):
        return values, keywords
    count = len(declaration.inputs)
    if len(values) > (most := count + len(declaration.positional)):
        raise TypeError(
            f"fn.{declaration.name}: at most {most} arguments can be positional, got {len(values)}"
        )
    named = dict(zip(declaration.positional, values[count:], strict=False))
    for name in named.keys() & keywords.keys():
        raise TypeError(f"fn.{declaration.name}: `{name}` was given both by position and by name")
    return values[:count], named | keywords


def _has_any_number_of_inputs(declaration: type[Operator]) -> bool:
    return bool(declaration.inputs) and declaration.inputs[-1].repeats


def bind(
    declaration: type[Operator],
    input_count: int,
    keywords: Mapping[str, Any],
    origin: Origin,
    computed: type,
    device: str,
) -> tuple[Operator, dict[str, Any]]:
    """Returns the operator with its constants bound, and the arguments of type `computed`."""
    try:
        _check_input_count(declaration, input_count)
        given = _current_names(declaration, keywords, origin)
        constants, variables = {}, {}
        for name, argument in declaration.arguments.items():
            value = given.get(name, argument.default)
            if not isinstance(value, computed):
                constants[name] = _parse(argument, value)
                if type(value) is int and value != 0 and takes_filter(declaration, name):
                    _warn_of_number(name, value, origin)
            elif argument.per_sample:
                variables[name] = value
            else:
                raise TypeError(f"`{name}` must be a constant, not another operator's output")
        operator = declaration(constants | {"device": device}, frozenset(given), input_count)
        operator.validate()
    except (TypeError, ValueError, NotImplementedError) as error:
        error.args = (f"{origin.operator}: {error}",)
        raise
    return operator, variables


def takes_filter(declaration: type[Operator], name: str) -> bool:
    argument = declaration.arguments.get(name)
    return argument is not None and argument.kind.label == DALIInterpType.__name__


def _warn_of_number(name: str, number: int, origin: Origin) -> None:
    message = (
        f"{origin.operator}: `{name}={number}` means {DALIInterpType(number).name}. Pillow's "
        "`Image.BICUBIC` and the like are plain numbers with other meanings; give a name, such as "
        "'bicubic', or a member of `types` or `Image.Resampling`"
    )
    warnings.warn_explicit(message, UserWarning, origin.file, origin.line)


def with_stored_filters(declaration: type[Operator], keywords: dict[str, Any]) -> dict[str, Any]:
    """Returns a stored call's arguments with members for the filters, which it has as numbers."""
    numbers = {k: v for k, v in keywords.items() if takes_filter(declaration, k) and type(v) is int}
    return keywords | {name: DALIInterpType(number) for name, number in numbers.items()}


def _check_input_count(declaration: type[Operator], count: int) -> None:
    most = len(declaration.inputs)
    least = sum(not declared.optional for declared in declaration.inputs)
    repeats = _has_any_number_of_inputs(declaration)
    if count < least or (count > most and not repeats):
        expected = str(most) if least == most else f"{least} to {most}"
        expected = f"at least {least}" if repeats else expected
        raise TypeError(f"the number of positional inputs must be {expected}, got {count}")


def _current_names(
    declaration: type[Operator], keywords: Mapping[str, Any], origin: Origin
) -> dict[str, Any]:
    """Returns the arguments that were given a value, under their current names."""
    given = {}
    for name, value in keywords.items():
        current = name if name in declaration.arguments else _replace(declaration, name, origin)
        if current is None or value is None or value is DALIDataType.NO_TYPE:
            continue
        if current in given:
            raise TypeError(f"`{current}` was given under both its old and its new name")
        given[current] = value
    return given


def check_names(declaration: type[Operator], names: Iterable[str], label: str) -> None:
    """Catches a misspelling where arguments are given before the call that binds them."""
    try:
        for name in set(names) - {*declaration.arguments, "device", "name"}:
            _deprecated(declaration, name)
    except TypeError as error:
        raise TypeError(f"{label}: {error}") from None


def _deprecated(declaration: type[Operator], name: str) -> _Deprecated:
    old = _DEPRECATED.get(name)
    if old is None or not declaration.name.startswith(old.operators):
        hint = suggestion(name, [*declaration.arguments, "device", "name"])
        if name in ("on_error", "error_limit"):
            hint = " It is the pipeline's: give it to `pipeline_def`."
        raise TypeError(f"there is no argument {name!r}.{hint}")
    return old


def _replace(declaration: type[Operator], name: str, origin: Origin) -> str | None:
    old = _deprecated(declaration, name)
    advice = f"use `{old.replacement}`" if old.replacement else "it has no effect"
    message = f"{origin.operator}: `{name}` is deprecated; {advice}"
    warnings.warn_explicit(message, DeprecationWarning, origin.file, origin.line)
    return old.replacement


def deprecated_names(declaration: type[Operator]) -> list[str]:
    """Returns the deprecated arguments that a call may still pass."""
    return [
        name
        for name, old in _DEPRECATED.items()
        if declaration.name.startswith(old.operators) and name not in declaration.arguments
    ]


def _parse(argument: Argument[Any], value: Any) -> Any:
    if value is REQUIRED:
        raise TypeError(f"`{argument.name}` is required")
    return None if value is None else argument.from_constant(value)


def signature(declaration: type[Operator], with_inputs: bool = True) -> inspect.Signature:
    Parameter = inspect.Parameter
    inputs = [
        Parameter(
            f"__{declared.name}",
            Parameter.POSITIONAL_ONLY,
            default=None if declared.optional else Parameter.empty,
        )
        if not declared.repeats
        else Parameter(f"__{declared.name}", Parameter.VAR_POSITIONAL)
        for declared in declaration.inputs
        if with_inputs
    ]
    defaults = {"device": None, "name": None} | {
        name: Parameter.empty if argument.default is REQUIRED else argument.default
        for name, argument in declaration.arguments.items()
    }
    positional = [
        Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=defaults.pop(name))
        for name in declaration.positional
        if not (with_inputs and _has_any_number_of_inputs(declaration))
    ]
    keywords = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=default)
        for name, default in defaults.items()
    ]
    return inspect.Signature(inputs + positional + keywords)


def documentation(declaration: type[Operator]) -> str:
    lines = [inspect.cleandoc(declaration.__doc__ or ""), "", "Parameters", "----------"]
    for declared in declaration.inputs:
        layouts = f" ({', '.join(declared.layouts)})" if declared.layouts else ""
        lines += [f"{declared.name} : input{layouts}", f"    {declared.doc}"]
    for name, argument in declaration.arguments.items():
        facts = [argument.kind.label]
        if argument.per_sample:
            facts.append("constant or per sample" + " or per frame" * argument.per_frame)
        if argument.default is not None:
            required = argument.default is REQUIRED
            facts.append("required" if required else f"default {argument.default!s}")
        lines += [f"{name} : {', '.join(facts)}", f"    {argument.doc}"]
    return "\n".join(lines)
