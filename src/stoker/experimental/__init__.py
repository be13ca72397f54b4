"""The names that DALI keeps under `experimental`. Each is loaded when it is first used."""

from stoker._util.lazy import imported_on_use as _imported_on_use

__all__ = ["dynamic"]  # `torchvision` needs PyTorch, and so stays out of `import *`
__getattr__ = _imported_on_use(__name__, "dynamic", "torchvision")
