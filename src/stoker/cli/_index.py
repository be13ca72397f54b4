"""Writes the index file of a TFRecord, RecordIO or tar archive, in the form that DALI reads."""

import argparse
import os
from pathlib import Path

from stoker._features.containers.formats import archives, recordio, tfrecord, webdataset
from stoker._io import storage
from stoker._io.index_cache import progress
from stoker._util.files import write_atomically

_WRITERS = {module.FORMAT: module.index_lines for module in (tfrecord, recordio, webdataset)}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("archive", help="a path or a URL; the format is told from the contents")
    parser.add_argument(
        "index", nargs="?", type=Path, help="by default, the archive with the extension .idx"
    )


def run(arguments: argparse.Namespace) -> None:
    if arguments.index is None and storage.is_url(arguments.archive):
        raise ValueError("for a URL, give the local path of the index too")
    location = storage.join(os.getcwd(), arguments.archive)
    status, index = storage.status(location), arguments.index or Path(location).with_suffix(".idx")
    if index.exists() and not storage.is_url(location) and index.samefile(location):
        raise ValueError(f"the index would replace the archive, {location}")
    with (
        progress([1], f"into {index.name}") as (report,),
        archives.opened(list(_WRITERS), location, status, report) as (form, file, size),
    ):
        text = "".join(f"{line}\n" for line in _WRITERS[form](file, size, report))
    write_atomically(index, os.fsencode(text))
