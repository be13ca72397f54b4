"""Tells a proper refusal from an accident."""

import traceback
from contextlib import contextmanager

from support import samples

from stoker import PipelineError

_DELIBERATE = (ValueError, OSError, RuntimeError)


class Refused(Exception):
    """Stoker has turned the input down, as it should."""


@contextmanager
def refusal(naming="", kinds=_DELIBERATE):
    """An error of these kinds becomes `Refused`, if its message has `naming` in it."""
    try:
        yield
    except Exception as error:
        cause = error.__cause__ if isinstance(error, PipelineError) and error.__cause__ else error
        if not isinstance(cause, kinds) or isinstance(cause, RecursionError):
            raise
        culprits = getattr(error, "bad_samples", {}).values()
        said = "".join([*traceback.format_exception_only(error), *(why for _, why in culprits)])
        assert "kernel was aborted" not in said, "a kernel went out of bounds"
        assert str(naming) in said, f"unnamed: {cause}"
        raise Refused from None


def runs(pipeline, count, naming=""):
    """For each run the outputs' samples, or None if it was refused. The next must still work."""
    results = []
    for _ in range(count):
        try:
            with refusal(naming):
                outputs = pipeline.run()
                [tensor.source_info() for tensor in outputs[0]]
                results.append(list(map(samples, outputs)))
        except Refused:
            results.append(None)
    return results


def epoch(pipeline, naming, most=24):
    """Of a pipeline with one reader and batches of one: each record's outputs, or None."""
    with refusal(naming):
        (size,) = pipeline.epoch_size().values()
    results = runs(pipeline, min(size, most), naming)
    return [outputs and [sample for (sample,) in outputs] for outputs in results]
