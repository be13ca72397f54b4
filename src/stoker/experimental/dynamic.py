"""`stoker.dynamic` and its modules, under DALI's name for them."""

import sys

from stoker import dynamic
from stoker.dynamic import *  # noqa: F403

for _name, _module in list(sys.modules.items()):
    if f"{_name}.".startswith(f"{dynamic.__name__}."):
        sys.modules[_name.replace(dynamic.__name__, __name__, 1)] = _module
