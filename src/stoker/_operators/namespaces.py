"""The trees of modules that are named after operators, with DALI's aliases and schemas."""

import sys
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from types import ModuleType

from stoker._core.errors import Origin, suggestion
from stoker._core.operator import REGISTRY, Operator
from stoker._core.schema import REQUIRED
from stoker._graph.entry_points import load_entry_points

# DALI's older and experimental names. Each appears once its operator is registered.
ALIASES = {
    "audio_decoder": "decoders.audio",
    "caffe2_reader": "readers.caffe2",
    "caffe_reader": "readers.caffe",
    "coco_reader": "readers.coco",
    "coin_flip": "random.coin_flip",
    "experimental.debayer": "debayer",
    "experimental.audio_resample": "audio_resample",
    "experimental.decoders.image": "decoders.image",
    "experimental.decoders.image_crop": "decoders.image_crop",
    "experimental.decoders.image_random_crop": "decoders.image_random_crop",
    "experimental.decoders.image_slice": "decoders.image_slice",
    "experimental.decoders.video": "decoders.video",
    "experimental.equalize": "equalize",
    "experimental.filter": "filter",
    "experimental.inflate": "decoders.inflate",
    "experimental.peek_image_shape": "peek_image_shape",
    "experimental.resize": "resize",
    "experimental.tensor_resize": "tensor_resize",
    "file_reader": "readers.file",
    "image_decoder": "decoders.image",
    "image_decoder_crop": "decoders.image_crop",
    "image_decoder_random_crop": "decoders.image_random_crop",
    "image_decoder_slice": "decoders.image_slice",
    "mxnet_reader": "readers.mxnet",
    "nemo_asr_reader": "readers.nemo_asr",
    "normal_distribution": "random.normal",
    "numpy_reader": "readers.numpy",
    "sequence_reader": "readers.sequence",
    "tfrecord_reader": "readers.tfrecord",
    "transform_translation": "transforms.translation",
    "uniform": "random.uniform",
    "video_reader": "readers.video",
    "video_reader_resize": "readers.video_resize",
}

Offer = Callable[[str, type[Operator]], None]

_makers: dict[str, dict[str, Callable[[], object]]] = {}
_front_ends: list[Offer] = []

# The words that are not simply capitalised in a class's name.
_SPELLINGS = {
    word.lower(): word
    for word in ("BBox", "COCO", "DL", "MFCC", "MXNet", "RMS", "ROI", "SSD", "TFRecord")
}


def warn_of_old_name(old: str, new: str) -> None:
    if ".experimental." in old:
        return  # some of these are current in DALI
    origin = Origin.of_caller(old)
    message = f"{old} is deprecated; use {new}"
    warnings.warn_explicit(message, DeprecationWarning, origin.file, origin.line)


def public_names(operators: Mapping[str, type[Operator]]) -> dict[str, type[Operator]]:
    """Each operator under its own name and its deprecated one."""
    current = {name: operator for name, operator in operators.items() if name[0] != "_"}
    return current | {old: current[new] for old, new in ALIASES.items() if new in current}


def publish(path: str, make: Callable[[], object]) -> None:
    """Gives a module an attribute, named by a dotted path, and makes the modules on the way.

    The attribute is made when it is first used: most programs use few of the operators.
    """
    name, _, leaf = path.rpartition(".")
    module = _module(name)
    if name not in _makers:
        _makers[name] = {}
        vars(module).update(__getattr__=partial(_member, name), __dir__=partial(_names, name))
    if leaf in _makers[name]:  # what the module defines itself is never replaced
        vars(module).pop(leaf, None)
    elif leaf in vars(module):
        return
    _makers[name][leaf] = make


def follow_registry(operators: Mapping[str, type[Operator]], offer: Offer) -> None:
    """Calls a front end's `offer` for these operators, and for any that are registered later."""
    _front_ends.append(offer)
    for name, declaration in public_names(operators).items():
        offer(name, declaration)


def announce(declaration: type[Operator]) -> None:
    for offer in _front_ends:
        offer(declaration.name, declaration)


def _module(name: str) -> ModuleType:
    if name not in sys.modules:
        module = sys.modules[name] = module_from_spec(ModuleSpec(name, None, is_package=True))
        publish(name, lambda: module)
    return sys.modules[name]


def _names(module: str) -> list[str]:
    return sorted({*vars(sys.modules[module]), *_makers[module]})


def _member(module: str, name: str) -> object:
    if name not in _makers[module] and not name.startswith("_"):
        load_entry_points()
    if name in _makers[module]:
        return vars(sys.modules[module]).setdefault(name, _makers[module][name]())
    known = [other for other in _names(module) if not other.startswith("_")]
    if name == "__all__":
        return known
    raise AttributeError(f"{module} has no operator {name!r}.{suggestion(name, known)}")


def class_path(name: str) -> str:
    """Turns "readers.file" into "readers.File"."""
    modules, dot, leaf = name.rpartition(".")
    words = [_SPELLINGS.get(word, word.capitalize()) for word in leaf.split("_")]
    return modules + dot + "".join(words)


class OpSchema:
    """Describes an operator, for programs that make their calls from a configuration."""

    def __init__(self, name: str, declaration: type[Operator]) -> None:
        self._name, self._declaration = name, declaration

    def Name(self) -> str:
        return self._name

    def OperatorName(self) -> str:
        return self.Name().split("__")[-1]

    def ModulePath(self) -> list[str]:
        return self.Name().split("__")[:-1]

    def Dox(self) -> str:
        return self._declaration.__doc__ or ""

    def GetSupportedBackends(self) -> list[str]:
        return list(self._declaration.devices)

    def GetArgumentNames(self, include_hidden: bool = False) -> list[str]:
        return list(self._declaration.arguments)

    def HasArgument(self, name: str) -> bool:
        return name in self._declaration.arguments

    def GetArgumentDox(self, name: str) -> str:
        return self._declaration.arguments[name].doc

    def IsArgumentOptional(self, name: str) -> bool:
        return self._declaration.arguments[name].default is not REQUIRED

    def IsTensorArgument(self, name: str) -> bool:
        return self._declaration.arguments[name].per_sample

    def ArgSupportsPerFrameInput(self, name: str) -> bool:
        return self._declaration.arguments[name].per_frame


def schemas(device: str | None = None) -> dict[str, OpSchema]:
    """Returns the schemas, by name, of the operators that run on `device`, or of all."""
    found = (
        OpSchema(class_path(name).replace(".", "__"), operator)
        for name, operator in public_names(REGISTRY).items()
    )
    return {it.Name(): it for it in found if device in (None, *it.GetSupportedBackends())}
