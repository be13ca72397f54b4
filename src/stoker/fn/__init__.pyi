# The functions are made from the registry on import, where a type checker cannot see them.

from typing import Any

def __getattr__(name: str) -> Any: ...
