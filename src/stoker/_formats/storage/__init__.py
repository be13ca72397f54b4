"""Files, wherever they are. A location is a local path or a URL, as a string.

Whatever goes wrong is an OSError that names the location, or a ValueError for a bad URL or setting.
"""

from stoker._formats.storage.fetching import Fetcher, Piece
from stoker._formats.storage.files import (
    is_file,
    list_files,
    open_file,
    read,
    read_range,
    require_unchanged,
    status,
)
from stoker._formats.storage.locations import Status, check_scheme, is_url, join, parent
from stoker._formats.storage.threads import map_concurrently

__all__ = [
    "Fetcher",
    "Piece",
    "Status",
    "check_scheme",
    "is_file",
    "is_url",
    "join",
    "list_files",
    "map_concurrently",
    "open_file",
    "parent",
    "read",
    "read_range",
    "require_unchanged",
    "status",
]
