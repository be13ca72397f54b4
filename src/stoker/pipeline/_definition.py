"""The decorator that turns a function into a factory of pipelines."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, overload

from stoker._core.errors import suggestion
from stoker._operators.control.conditionals import KEEP_AS_WRITTEN, define_with_conditionals
from stoker.pipeline._pipeline import Pipeline
from stoker.pipeline._settings import listed

Definition = Callable[..., Any]
T = TypeVar("T")
Factory = Callable[..., Pipeline]

_KNOWN = frozenset(inspect.signature(Pipeline).parameters) | {"debug"}


@overload
def pipeline_def(fn: Definition, **pipeline_kwargs: Any) -> Factory: ...
@overload
def pipeline_def(fn: None = None, **pipeline_kwargs: Any) -> Callable[[Definition], Factory]: ...
def pipeline_def(
    fn: Definition | None = None, *, enable_conditionals: bool = False, **pipeline_kwargs: Any
) -> Any:
    """Turns a function that returns operators' outputs into one that returns a `Pipeline`.

    The function returns one output, a tuple of them, or a dict that names them.

    `Pipeline`'s parameters can be given here or in the call, which wins. In the call, a name that
    the function declares goes to the function instead.

    With `enable_conditionals`, the function and those it calls can test nodes with `if`, `and`,
    `or` and `not`, and each sample takes its own branch.

    With `debug=True`, each `run` calls the function again, and operators run as they are called.
    Their outputs offer `get()` and `shape()`, and a tensor list or a list of arrays can be given to
    an operator as a batch.
    """
    _check_names(pipeline_kwargs, _KNOWN, "pipeline_def")

    def decorate(definition: Definition) -> Factory:
        parameters = inspect.signature(definition).parameters
        takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())

        @functools.wraps(definition)
        def create(*args: Any, **kwargs: Any) -> Pipeline:
            define = definition
            if kwargs.pop("enable_conditionals", enable_conditionals):
                define = functools.partial(define_with_conditionals, definition)
            if not takes_any:
                name = getattr(definition, "__name__", "the pipeline definition")
                _check_names(kwargs, _KNOWN | set(parameters), name)
            for_pipeline = _KNOWN.intersection(kwargs).difference(parameters)
            options = pipeline_kwargs | {key: kwargs.pop(key) for key in for_pipeline}
            return _defined(functools.partial(define, *args, **kwargs), **options)

        vars(create)["_is_pipeline_def"] = True
        return create

    return decorate if fn is None else decorate(fn)


def do_not_convert(function: T) -> T:
    """Makes a function, or a class's objects, run as written under `enable_conditionals`."""
    setattr(function, KEEP_AS_WRITTEN, True)
    return function


def _defined(define: Callable[[], Any], debug: bool = False, **options: Any) -> Pipeline:
    with Pipeline(**options) as pipeline:
        if debug and options.get("on_error", "raise") != "raise":
            raise ValueError("debug mode raises every error; leave out `on_error`")
        if debug:
            pipeline._debugged = define
        elif (outputs := define()) is not None:
            pipeline.set_outputs(*listed(outputs))
    return pipeline


def _check_names(keywords: dict[str, Any], known: frozenset[str], function: str) -> None:
    for name in keywords.keys() - known:
        raise TypeError(f"{function}: there is no argument {name!r}.{suggestion(name, known)}")
