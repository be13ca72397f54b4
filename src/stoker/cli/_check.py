"""Read and decode a whole data set, and list each bad sample with its cause."""

import argparse
import logging
import sys
from collections.abc import Iterator

import stoker
from stoker._io import storage
from stoker.cli._parts import Part, parts_of
from stoker.cli._terminal import count, printable, tracked
from stoker.pipeline._pipeline import handle_of

_BATCH_SIZE = 16  # small, since a batch is computed again for each stage in which a sample fails


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path",
        metavar="PATH",
        help="a folder, an archive, a database, a Parquet file, a file list, a manifest or COCO's "
        "annotations; it may be a URL",
    )
    parser.add_argument("--root", help="the folder that a list's or annotations' names are in")
    parser.add_argument(
        "--field",
        help="the TFRecord feature or Parquet column that holds the image (default: "
        "image/encoded, or image); in a table of labels, the column of file names",
    )
    parser.add_argument("--threads", type=count, metavar="N", help="default: one for each core")


def run(arguments: argparse.Namespace) -> None:
    logger = logging.getLogger("stoker")
    was_disabled, logger.disabled = logger.disabled, True
    samples, bad = 0, set()
    try:
        for part in parts_of(arguments.path, arguments.root, arguments.field):
            for checked, found in _checked(part, arguments.threads):
                samples += checked
                for source, cause in found:
                    if source not in bad:
                        bad.add(source)
                        print(f"{printable(source)}\t{printable(cause)}", flush=True)
    finally:
        logger.disabled = was_disabled
    if bad:
        raise ValueError(f"{len(bad):,} bad, with {samples:,} samples checked")
    print(f"all {samples:,} samples are good", file=sys.stderr)


def _checked(part: Part, threads: int | None) -> Iterator[tuple[int, list[tuple[str, str]]]]:
    """Yields, for each batch, its number of samples and the source and cause of each bad one."""
    pipeline = stoker.Pipeline(
        part.batch_size or _BATCH_SIZE, threads, on_error="drop", error_limit=1
    )
    with pipeline:
        pipeline.add_sink(part.graph())
        pipeline.set_outputs(0)
    try:
        pipeline.build()
    except stoker.PipelineError as error:
        if not isinstance(error.__cause__, ValueError | OSError):
            raise
        yield 0, [(part.name, str(error.__cause__))]
        return
    [total] = [facts["epoch_size"] for facts in pipeline.reader_meta().values()]
    recovery = handle_of(pipeline).settings.recovery
    assert recovery is not None
    listed = recovery.listed
    starts = range(0, total, pipeline.max_batch_size)
    for done in tracked(starts, storage.base_name(part.name), len(starts)):
        try:
            pipeline.run()
        except stoker.PipelineError as error:
            if not error.bad_samples:  # otherwise all were bad, and are listed
                raise
        yield min(starts.step, total - done), [(sample.source, sample.cause) for sample in listed]
        listed.clear()
    pipeline.close()
