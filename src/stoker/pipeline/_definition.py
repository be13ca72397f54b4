"""The decorator that turns a function into a factory of pipelines."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, overload

from stoker._core.errors import suggestion
from stoker._graph.conditionals import runtime
from stoker.pipeline._outputs import listed
from stoker.pipeline._pipeline import Pipeline

Definition = Callable[..., Any]
T = TypeVar("T")
Factory = Callable[..., Pipeline]

PIPELINE_PARAMETERS = frozenset(inspect.signature(Pipeline).parameters)


@overload
def pipeline_def(fn: Definition, **pipeline_kwargs: Any) -> Factory: ...
@overload
def pipeline_def(fn: None = None, **pipeline_kwargs: Any) -> Callable[[Definition], Factory]: ...
def pipeline_def(
    fn: Definition | None = None, *, enable_conditionals: bool = False, **pipeline_kwargs: Any
) -> Any:
    """Turns a function that returns operators' outputs into one that returns a `Pipeline`.

    `Pipeline`'s parameters can be given here or in the call, which wins. In the call, a name that
    the function declares goes to the function instead.

    With `enable_conditionals`, the function and those it calls can test nodes with `if`, `and`,
    `or` and `not`, and each sample takes its own branch.
    """
    return factory_of(fn, defined, enable_conditionals, pipeline_kwargs)


def do_not_convert(function: T) -> T:
    """Has a function, or a class's objects, run exactly as written under `enable_conditionals`."""
    setattr(function, runtime.KEEP_AS_WRITTEN, True)
    return function


def defined(define: Callable[[], Any], **options: Any) -> Pipeline:
    with Pipeline(**options) as pipeline:
        if (outputs := define()) is not None:
            pipeline.set_outputs(*listed(outputs))
    return pipeline


def factory_of(
    fn: Definition | None,
    make: Factory,
    enable_conditionals: bool,
    pipeline_kwargs: dict[str, Any],
    known: frozenset[str] = PIPELINE_PARAMETERS,
) -> Any:
    """`make` gets the definition, ready to call, and those keywords that are in `known`."""
    _check_names(pipeline_kwargs, known, "pipeline_def")

    def decorate(definition: Definition) -> Factory:
        parameters = inspect.signature(definition).parameters
        takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())

        @functools.wraps(definition)
        def create(*args: Any, **kwargs: Any) -> Pipeline:
            define = definition
            if kwargs.pop("enable_conditionals", enable_conditionals):
                define = functools.partial(runtime.define, definition)
            if not takes_any:
                name = getattr(definition, "__name__", "the pipeline definition")
                _check_names(kwargs, known | set(parameters), name)
            for_pipeline = known.intersection(kwargs).difference(parameters)
            options = pipeline_kwargs | {key: kwargs.pop(key) for key in for_pipeline}
            return make(functools.partial(define, *args, **kwargs), **options)

        vars(create)["_is_pipeline_def"] = True
        return create

    return decorate if fn is None else decorate(fn)


def _check_names(keywords: dict[str, Any], known: frozenset[str], function: str) -> None:
    for name in keywords.keys() - known:
        raise TypeError(f"{function}: there is no argument {name!r}.{suggestion(name, known)}")
