"""Says whether loading is the bottleneck, and what to change."""

from collections.abc import Iterator

from stoker._engine.cores import default_threads
from stoker._engine.profile.figures import Figures, KernelTime

_FEWEST_BATCHES = 3
# Shares of the elapsed time or, for a kernel, of the workers' busy time.
_NOTICEABLE, _LARGE, _SATURATED = 0.05, 0.3, 0.7
_READING_KERNELS = ("read_file", "read_range", "read_region", "read_start")


def is_bottleneck(figures: Figures) -> bool | None:
    if not figures.elapsed or (figures.queue and figures.batches < _FEWEST_BATCHES):
        return None
    return figures.waited >= _NOTICEABLE * figures.elapsed


def sentences(figures: Figures) -> list[str]:
    if (holds_up := is_bottleneck(figures)) is None:
        return ["Too little has run to tell whether loading is the bottleneck."]
    waited = f"the program waited for it {figures.waited / figures.elapsed:.0%} of the time"
    if not holds_up:
        return [f"Loading is not the bottleneck: {waited}."]
    advice = [*_on_sources(figures), *_on_workers(figures)] or [*_on_planning(figures)]
    if figures.queue and figures.compiling > _LARGE * figures.waited:
        advice.insert(0, f"Compiling took {figures.compiling:.1f} s, and is done once. Run again.")
    return [f"Loading is the bottleneck: {waited}.", *(advice or _on_overlap(figures))]


def _on_sources(figures: Figures) -> Iterator[str]:
    for source in figures.operators:
        if source.fetching > _LARGE * figures.waited:
            yield (
                f"{source.fetching / figures.waited:.0%} of the wait is for {source.label}. Give "
                "it `parallel=True` and raise `py_num_workers`, or leave its work to operators."
            )


def _on_workers(figures: Figures) -> Iterator[str]:
    if figures.worker_load < _SATURATED:
        return
    busy, slowest = sum(kernel.seconds for kernel in figures.kernels), figures.kernels[0]
    yield (
        f"The workers are {figures.worker_load:.0%} busy, and spend {slowest.seconds / busy:.0%} "
        f"of that on {_label(slowest)}."
    )
    if (cores := default_threads()) > figures.num_threads:
        yield f"Raise `num_threads` from {figures.num_threads} to {cores}."
    elif slowest.kernel in _READING_KERNELS:
        yield "Storage is slow. Use more threads than cores, a faster disk, or tar or TFRecord."
    else:
        gpu = "" if figures.uses_gpu else ", move work to a GPU"
        yield f"They have all {cores} cores. Find more{gpu}, or store smaller samples."
    for fallback in sorted(figures.fallbacks, key=lambda fallback: -fallback.samples)[:1]:
        if fallback.kernel.in_python > _LARGE * busy:
            yield (
                f"{fallback.samples / fallback.kernel.samples:.0%} of the samples miss the fast "
                f"path of {_label(fallback.kernel)}, because {fallback.reason}."
            )


def _on_planning(figures: Figures) -> Iterator[str]:
    planning = figures.scheduling + sum(operator.planning for operator in figures.operators)
    if planning > _LARGE * figures.waited and figures.operators:
        slowest = max(figures.operators, key=lambda operator: operator.planning)
        yield (
            f"Planning in Python takes {planning / figures.elapsed:.0%} of the time, and most for "
            f"{slowest.label}. It is paid for each batch and needs the GIL: use larger batches or "
            "fewer operators, and keep other Python threads quiet."
        )


def _on_overlap(figures: Figures) -> Iterator[str]:
    idle = f"The workers are idle {1 - figures.worker_load:.0%} of the time."
    if not figures.queue:
        yield f"{idle} Give `next_epoch` `capture=True`, so that they work ahead."
    elif len(figures.queue) == 2:
        yield f"{idle} Nothing is prefetched: raise `prefetch_queue_depth` above 1."
    elif figures.uses_gpu:
        yield f"{idle} The wait may be for the GPU, whose kernels are not timed here."
    else:
        yield f"{idle} Raise `prefetch_queue_depth`, and keep `batch_size` above `num_threads`."


def _label(kernel: KernelTime) -> str:
    return " + ".join(kernel.operators)
