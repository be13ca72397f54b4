# The classes are made from the registry on import, where a type checker cannot see them.

from typing import Any

from stoker.ops._compose import Compose as Compose

def __getattr__(name: str) -> Any: ...
