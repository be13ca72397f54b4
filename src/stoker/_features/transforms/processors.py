"""How one of Hugging Face's image processors becomes a step.

Its class has the behaviour of the nearest base with a rule, if those between only set defaults.
A call returns a dict, so a processor is no member of a sequence, and `describe` does not know it.
"""

import inspect
import sys
from functools import cache
from typing import Any

from stoker._features.transforms.table import Step, Untranslatable, frozen, rules

_BASE = "transformers.image_processing_utils", "BaseImageProcessor"
_HARMLESS = "__init__", "__repr__", "__init_subclass__", "to_dict", "from_dict", "from_pretrained"
# The other options that may be set, and to what. None is always allowed.
_NEUTRAL = {"data_format": "channels_first", "device": "cpu", "do_reduce_labels": False}
_WITHOUT_EFFECT = "disable_grouping", "image_seq_length"
_LANCZOS = 1


def base_class() -> Any:
    """Returns the base of all processors, if the program has imported it."""
    return getattr(sys.modules.get(_BASE[0]), _BASE[1], None)


def is_processor(thing: Any) -> bool:
    return (base := base_class()) is not None and issubclass(type(thing), base)


def _is_librarys(thing: Any) -> bool:
    return str(getattr(thing, "__module__", "")).startswith("transformers.")


@cache
def _behaviour(cls: type) -> tuple[str, frozenset[str]]:
    """Returns the key of the class's rule, and the methods that the rule stands for."""
    keys = [f"transformers.{it.__name__}" if _is_librarys(it) else "" for it in cls.__mro__]
    if (place := next((n for n, key in enumerate(keys) if key in rules()), None)) is None:
        raise Untranslatable("there is no rule for it")
    known, methods = cls.__mro__[place], set()
    for name in set(dir(known)).difference(_HARMLESS):
        if inspect.isroutine(member := inspect.getattr_static(known, name)):
            methods.add(name)
            if inspect.isfunction(member) and not _is_librarys(inspect.unwrap(member)):
                raise Untranslatable(f"`{known.__name__}.{name}` has been replaced")
    for name in sorted(methods):
        if any(name in vars(it) for it in cls.__mro__ if it not in known.__mro__):
            raise Untranslatable(f"it overrides `{name}` of `{known.__name__}`")
    return keys[place], frozenset(methods)


def describe_processor(processor: Any, **given: Any) -> Step:
    """Returns the step that gives one image's "pixel_values", in a call with those options."""
    key, methods = _behaviour(type(processor))  # type: ignore[arg-type]
    if own := methods.intersection(vars(processor)):
        raise Untranslatable(f"its `{min(own)}` has been replaced")
    if unknown := given.keys() - processor.valid_kwargs.__annotations__:
        raise Untranslatable(f"it is given `{min(unknown)}`")
    try:
        options = processor._merge_and_standardize_kwargs(**given)
    except Exception as error:  # the call as it was written raises this again
        raise Untranslatable(str(error)) from None
    rule = rules()[key]
    for name, value in options.items():
        is_known = name in rule.ignored or name in _WITHOUT_EFFECT
        if not (is_known or value is None or value == _NEUTRAL.get(name)):
            raise Untranslatable(f"its `{name}` is {value!r}")
    if options["resample"] == _LANCZOS and processor.backend == "torchvision":
        version = sys.modules["torchvision"].__version__.split(".")
        if (int(version[0]), int(version[1])) < (0, 27):
            raise Untranslatable("it puts another filter in the place of LANCZOS")
    return Step(key, tuple((it, _plain(options.get(it))) for it in rule.attributes))


def _plain(value: Any) -> Any:
    return frozen(dict(value) if type(value).__name__ == "SizeDict" else value)
