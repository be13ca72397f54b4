"""An operator's declaration, under the names and with the methods that DALI has for it."""

from stoker._core.operator import REGISTRY, Operator
from stoker._core.schema import REQUIRED
from stoker._graph.namespaces import public_names

# The words that are not simply capitalised in a class's name.
_SPELLINGS = {
    word.lower(): word
    for word in ("BBox", "COCO", "DL", "MFCC", "MXNet", "RMS", "ROI", "SSD", "TFRecord")
}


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
    """Returns those of the operators that run on a device, or of all, by their names."""
    found = (
        OpSchema(class_path(name).replace(".", "__"), operator)
        for name, operator in public_names(REGISTRY).items()
    )
    return {it.Name(): it for it in found if device in (None, *it.GetSupportedBackends())}
