"""Files, wherever they are. A location is a local path or a URL, as a string.

Whatever goes wrong is an OSError that names the location less its secrets, or a ValueError for a
bad URL or setting.
"""

from stoker._io.storage.clients import ResponsePart
from stoker._io.storage.fetching import ByteRange, Fetcher, RemoteCall
from stoker._io.storage.files import (
    expand,
    is_file,
    list_files,
    open_file,
    open_rest,
    read,
    read_range,
    require_unchanged,
    status,
)
from stoker._io.storage.locations import Status, base_name, check_scheme, is_url, join, parent
from stoker._io.storage.remote import read_start
from stoker._io.storage.settings import SettingsCarrier
from stoker._io.storage.threads import map_concurrently

__all__ = [
    "ByteRange",
    "Fetcher",
    "RemoteCall",
    "ResponsePart",
    "SettingsCarrier",
    "Status",
    "base_name",
    "check_scheme",
    "expand",
    "is_file",
    "is_url",
    "join",
    "list_files",
    "map_concurrently",
    "open_file",
    "open_rest",
    "parent",
    "read",
    "read_range",
    "read_start",
    "require_unchanged",
    "status",
]
