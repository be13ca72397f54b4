"""The decorator that turns a function into a factory of pipelines."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, overload

from stoker._core.errors import suggestion
from stoker._graph.nodes import DataNode
from stoker.pipeline._pipeline import Pipeline

Definition = Callable[..., Any]
Factory = Callable[..., Pipeline]

_PIPELINE_PARAMETERS = frozenset(inspect.signature(Pipeline).parameters)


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
    """
    _check_names(pipeline_kwargs, _PIPELINE_PARAMETERS, "pipeline_def")

    def decorate(definition: Definition) -> Factory:
        parameters = inspect.signature(definition).parameters
        takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())

        @functools.wraps(definition)
        def create(*args: Any, **kwargs: Any) -> Pipeline:
            if kwargs.pop("enable_conditionals", enable_conditionals):
                raise NotImplementedError("`enable_conditionals` is not implemented")
            if not takes_any:
                name = getattr(definition, "__name__", "the pipeline definition")
                _check_names(kwargs, _PIPELINE_PARAMETERS | set(parameters), name)
            for_pipeline = _PIPELINE_PARAMETERS.intersection(kwargs).difference(parameters)
            pipeline = Pipeline(**pipeline_kwargs | {key: kwargs.pop(key) for key in for_pipeline})
            with pipeline:
                outputs = definition(*args, **kwargs)
            if outputs is not None:
                pipeline.set_outputs(*outputs if _are_several(outputs) else [outputs])
            return pipeline

        return create

    return decorate if fn is None else decorate(fn)


def _are_several(outputs: Any) -> bool:
    """A list of numbers is one constant; a list that an operator returned is its outputs."""
    if isinstance(outputs, list):
        return any(isinstance(output, DataNode) for output in outputs)
    return isinstance(outputs, tuple)


def _check_names(keywords: dict[str, Any], known: frozenset[str], function: str) -> None:
    for name in keywords.keys() - known:
        raise TypeError(f"{function}: there is no argument {name!r}.{suggestion(name, known)}")
