"""The table of rules, and how another library's object becomes a step of one.

Nothing here imports those libraries: a class is known by its module and its name.
"""

import enum
import importlib
import inspect
from collections.abc import Callable, Mapping
from functools import cache, partial
from types import FunctionType
from typing import Any, NamedTuple, TypeVar

import numpy as np

from stoker._features.transforms.functions import proven

F = TypeVar("F", bound=Callable[..., None])

# By the start of a module's name; the first that fits counts.
LIBRARIES = {
    "torchvision.transforms.v2.": "v2",
    "torchvision.transforms.": "v1",
    "torchvision.": "torchvision",
    "torch.nn.": "nn",
    "timm.data.": "timm",
    "PIL.": "PIL",
    "albumentations.": "A",
    "transformers.": "transformers",
    "stoker.experimental.torchvision.": "stoker",
}
_LAMBDAS = "v1.Lambda", "v2.Lambda"
SEQUENCES = "v1.Compose", "v2.Compose", "nn.Sequential"

TV_IMAGE = "tv_tensors.Image"
_KEEP_TO_A_TYPE = "v1.Compose", "v1.RandomApply", "v1.Normalize"

_HARMLESS = {"__init__", "__repr__", "__str__", "extra_repr", "__module__", "__doc__", "__dict__"}
_HARMLESS |= {"__weakref__", "__annotations__", "__firstlineno__", "__static_attributes__"}
_HOOKS = "_forward_hooks", "_forward_pre_hooks"
_PLAIN = type(None), bool, int, float, str


class Untranslatable(Exception):
    """Says why something must run as it was written."""


class Rule(NamedTuple):
    function: Callable[..., None]  # takes a canvas, and then settings by name
    attributes: tuple[str, ...]  # of the object, which are those settings
    constants: Mapping[str, Any]
    ignored: frozenset[str]  # the object's other attributes


class Step(NamedTuple):
    """A rule and its settings. It is plain data, so it can be compared, hashed and pickled."""

    key: str
    settings: tuple[tuple[str, Any], ...] = ()

    def run(self, canvas: Any, **given: Any) -> None:
        rule = rules()[self.key]
        is_older = self.key.startswith(("v1.", "timm.")) and self.key not in _KEEP_TO_A_TYPE
        if is_older and canvas.form.kind == TV_IMAGE:
            raise Untranslatable("it is given a tv_tensors.Image, which it may or may not unwrap")
        rule.function(canvas, **dict(self.settings), **rule.constants, **given)


_RULES: dict[str, Rule] = {}


def rule(*keys: str, ignoring: str = "", **constants: Any) -> Callable[[F], F]:
    """Enters a function for classes such as "v2.Resize".

    Its parameters name the attributes that it reads, apart from `constants` and the keyword-only
    ones. An object with any other attribute that is not in `ignoring` is not translated, since a
    later version of its library may have given it another option.
    """

    def enter(function: F) -> F:
        parameters = list(inspect.signature(function).parameters.values())[1:]
        names = [it.name for it in parameters if it.kind is it.POSITIONAL_OR_KEYWORD]
        attributes = tuple(name for name in names if name not in constants)
        ignored = frozenset([*ignoring.split(), *attributes, "training"])
        _RULES.update(dict.fromkeys(keys, Rule(function, attributes, constants, ignored)))
        return function

    return enter


@cache
def rules() -> dict[str, Rule]:
    importlib.import_module(f"{__package__}.rules")
    return _RULES


def _own_key(thing: Any) -> str | None:
    module = f"{thing.__module__}."
    library = next((it for start, it in LIBRARIES.items() if module.startswith(start)), None)
    return library and f"{library}.{thing.__qualname__}"


@cache
def key_of_class(cls: type) -> str:
    """Returns the key of the library's class whose behaviour this one has."""
    for base in cls.__mro__:
        if (key := _own_key(base)) is not None:
            for name, member in vars(base).items():
                is_method = isinstance(member, FunctionType) and name not in _HARMLESS
                # Our own stand-in for `__call__` says what it wraps.
                if is_method and _own_key(inspect.unwrap(member)) is None:
                    raise Untranslatable(f"`{base.__name__}.{name}` has been replaced")
            return key
        if base is object or (added := vars(base).keys() - _HARMLESS):
            parent = next((it for it in cls.__mro__ if _own_key(it) in rules()), None)
            if parent is None:
                break
            raise Untranslatable(f"it overrides or adds `{min(added)}` of `{parent.__name__}`")
    raise Untranslatable("it is the program's own code")


def key_of(thing: Any) -> str:
    if isinstance(thing, FunctionType):
        if (key := _own_key(thing)) is None:
            raise Untranslatable("it is the program's own code")
        return key
    if any(map(getattr(thing, "__dict__", {}).get, _HOOKS)):
        raise Untranslatable("it has a hook")
    cls: type = type(thing)
    return key_of_class(cls)


def describe(thing: Any, variant: str = "") -> Step:
    """Returns the step that does what a transform does. `variant` ends the key of another rule."""
    if not variant and (function := _function_in(thing)) and (known := proven(function.__code__)):
        return Step(*known)
    key = key_of(thing) + variant
    if (found := rules().get(key)) is None:
        is_own = key in _LAMBDAS
        raise Untranslatable(
            "it is the program's own code" if is_own else "there is no rule for it"
        )
    if key.startswith("stoker.") and thing._refusal:
        raise Untranslatable(thing._refusal)
    for name in vars(thing):
        if name not in found.ignored and name[0] != "_":
            raise Untranslatable(f"its attribute `{name}` is not known")
    try:
        return Step(key, tuple((it, frozen(getattr(thing, it))) for it in found.attributes))
    except AttributeError as error:
        raise Untranslatable(f"it lacks the attribute `{error.name}`") from None


def _function_in(thing: Any) -> FunctionType | None:
    """Returns a plain function, or the one that a `Lambda` applies to any image."""
    if not isinstance(thing, FunctionType) and key_of(thing) in _LAMBDAS:
        public = {name: it for name, it in vars(thing).items() if name[0] != "_"}
        is_plain = public.keys() <= {"lambd", "types", "training"}
        if is_plain and public.get("types", (object,)) == (object,):
            thing = public.get("lambd")
    return thing if isinstance(thing, FunctionType) else None


def frozen(value: Any) -> Any:
    """Returns a setting as plain values in tuples. A dict becomes pairs, and a transform a step."""
    kind = type(value)
    if kind in _PLAIN:
        return value
    if kind in (list, tuple) or kind.__name__ in ("ModuleList", "Size"):
        return tuple(map(frozen, value))
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, dict):
        return tuple((getattr(key, "__name__", key), frozen(it)) for key, it in value.items())
    if isinstance(value, np.ndarray | np.generic) or kind.__name__ == "Tensor":
        return frozen(value.tolist())
    if kind.__name__ == "dtype":
        return str(value).removeprefix("torch.")
    if isinstance(value, partial):
        return frozen(value.func)
    if isinstance(value, FunctionType) and (key := _own_key(value)) and key not in rules():
        return key
    try:
        return describe(value)
    except Untranslatable as error:
        raise Untranslatable(f"it holds {name_of(value)}, and {error}") from None


def name_of(thing: Any) -> str:
    return getattr(thing, "__name__", type(thing).__name__)


def members(transform: Any) -> list[Any]:
    """Returns the transforms that a plain sequence runs, at any depth; or else itself."""
    try:
        key = key_of(transform)
    except Untranslatable:
        return [transform]
    if key == "stoker.Compose" and transform._is_plain:
        return [it for member in transform.op_list for it in members(member)]
    if key not in SEQUENCES or not vars(transform).keys().isdisjoint(("forward", "__call__")):
        return [transform]
    inner = transform if key == "nn.Sequential" else transform.transforms
    return [it for member in inner for it in members(member)]
