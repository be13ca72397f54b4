"""The text that says what a DataLoader runs natively."""

from collections.abc import Sequence
from typing import Any

from torch.utils.data import default_collate

from stoker._dataloader import resuming
from stoker._dataloader.deferring import Note, label_of
from stoker._dataloader.epoch import general_refusal, known_set, worker_loader
from stoker._dataloader.fetching import Fetcher, Findings
from stoker._dataloader.parcels import ENCODED, PATH, PIXELS
from stoker._dataloader.placing import gpu_use, pinning_index
from stoker._dataloader.seeds import Reseeded
from stoker._engine.profile.report import route_lines
from stoker._features.transforms.table import Untranslatable, members, name_of

_SOURCES = {
    PATH: "Its files are read and decoded natively.",
    ENCODED: "Its images are decoded natively.",
    PIXELS: "It decodes its images itself. A transform that takes Pillow's images has them decoded "
    'natively if it gets a JPEG or PNG straight from `Image.open(...)` or `.convert("RGB")`.',
}


class Explanation(str):
    """Text that a notebook or a prompt shows as it is."""

    def __repr__(self) -> str:
        return self


class _Survey:
    """A data set whose one item says what fetching those indices has shown."""

    reseeded: Reseeded | None = None  # until a worker starts with it

    def __init__(self, dataset: Any) -> None:
        self.dataset = dataset

    def __getitem__(self, indices: Sequence[Any]) -> Findings:
        fetcher = Fetcher(self.dataset, None, False, general_refusal())
        fetcher.reseeded = self.reseeded
        return fetcher.findings(indices)


def of(loader: Any) -> Explanation:
    name = name_of(loader.dataset)
    if not loader._is_indexed:
        return Explanation(f"{name} runs as written: it is iterable, or `batch_size` is None.")
    try:
        leaves = known_set(loader).leaves
    except Untranslatable as error:
        lines = [f"{name} runs its own `__getitem__`, since {error}.", *_survey(loader)]
    else:
        lines = []
        for leaf in {(type(it.dataset), it.work): it for it in leaves}.values():
            lines += [f"{name_of(leaf.dataset)} is read natively, with no Python for an image."]
            lines += _table([Note(label_of(it)) for it in members(leaf.dataset.transform)])
    if loader.collate_fn is not default_collate and any("  native" in it for it in lines):
        lines += [
            "The `collate_fn` runs in this process. The default one needs no copy of the images."
        ]
    if any("  native" in it for it in lines):
        lines += _placement(loader)
    if not loader.num_workers:
        lines += ["With `num_workers=0`, no batch is loaded ahead of the loop."]
    return Explanation("\n".join(lines))


def _placement(loader: Any) -> list[str]:
    if (use := gpu_use(loader, pinning_index(loader))) is None:
        return []
    if isinstance(use, str):
        return [f"Images are computed on the host and then moved, since {use}."]
    where = f"Native steps run on GPU {use.gpu.device_id}, except for those of Albumentations."
    return [where, *route_lines(use.gpu.routes.read())]


def _survey(loader: Any) -> list[str]:
    states = resuming.saved_generators(loader)
    try:
        if not (indices := list(next(iter(loader.batch_sampler), ()))):
            return ["The sampler gives no batch."]
        workers = worker_loader(loader, _Survey(loader.dataset), min(loader.num_workers, 1))
        workers.sampler.pending = [indices]
        [(calls, sources, refusal)] = workers
    finally:
        resuming.restore_generators(loader, states)
    if refusal:
        return [f"Its transforms run as written, since {refusal}."]
    if not calls:
        return ["It calls no transform that is known, so all of it runs as written."]
    texts = _SOURCES
    if any(call and call[0].reason and not call[-1].reason for call in calls):
        texts = texts | {PIXELS: "Its images are decoded as written, since a first step runs so."}
    lines = [texts[it] for it in dict.fromkeys(sources)]
    for number, call in enumerate(distinct := list(dict.fromkeys(map(tuple, calls)))):
        count = calls.count(list(call))
        if len(distinct) > 1 or count > 1:
            lines.append(f"Transform {number + 1}" + f", called {count} times" * (count > 1) + ":")
        lines += _table(call)
    remedies = (it.remedy for call in calls for it in call if it.reason and it.remedy)
    return lines + list(dict.fromkeys(remedies))


def _table(notes: Sequence[Note]) -> list[str]:
    width = max((len(it.name) for it in notes), default=0)
    return [
        f"  {name:{width}}  " + (f"as written: {reason}" if reason else "native")
        for name, reason, _ in notes
    ]
