"""Makes imports of `nvidia.dali` give stoker, and those of PyTorch's DataLoader give ours."""

import os
import sys
from pathlib import Path

from stoker._alias.site import _stoker_as_dali, _stoker_as_dataloader

_SITE = str(Path(_stoker_as_dali.__file__).parent)
_COMMANDS = str(Path(__file__).with_name("bin"))


def replace_dali() -> None:
    """Makes `nvidia.dali` resolve to stoker, here and in the Python processes started from here.

    Call it before anything imports DALI. Other `nvidia` packages are not affected.
    """
    loaded = sys.modules.get("nvidia.dali")
    if loaded is not None and not getattr(loaded, "_is_stoker", False):
        raise RuntimeError("DALI is already imported; call `replace_dali` before importing it")
    _stoker_as_dali.install()
    replace_dali_in_children()


def replace_dali_in_children() -> None:
    """Puts our `sitecustomize` first on PYTHONPATH, so that child processes replace DALI too.

    DALI's commands for writing indexes, such as `tfrecord2idx`, become `stoker index`.
    """
    os.environ["STOKER_PYTHON"] = sys.executable
    for name, first, default in ("PYTHONPATH", _SITE, ""), ("PATH", _COMMANDS, os.defpath):
        others = [path for path in os.environ.get(name, default).split(os.pathsep) if path]
        os.environ[name] = os.pathsep.join(dict.fromkeys([first, *others]))


def replace_dataloader_in_children() -> None:
    """Has the `sitecustomize` of `replace_dali_in_children` replace PyTorch's DataLoader too."""
    os.environ[_stoker_as_dataloader.SWITCH] = "1"
