"""Shares a batch of images between the GPU's JPEG engine and the host's decoder."""

from typing import NamedTuple

import numpy as np

from stoker._core.arrays import Array
from stoker._core.batch import HostBatch
from stoker._core.kernel import table_of
from stoker._core.plan import Plan, Window, settled
from stoker._device.batch import without
from stoker._device.driver import ACCEPTED, JPEG_REQUEST, UNPARSED
from stoker._device.gpu import Gpu
from stoker._device.routes import JPEG_ENGINE
from stoker._features.images.kernels import BASELINE_JPEG

NO_ENGINE = "this GPU has no JPEG engine"
OUTSIDE_SHARE = "it is outside the GPU's share, `hw_decoder_load`"

# Each sample has one of these verdicts.
_GPU, _NO_DECODER, _OUTSIDE, _OTHER_FILE, _TURNED, _REDUCED, _EMPTY = range(7)
_UNPARSED, _UNSUPPORTED = range(7, 9)
_NOT_OFFERED = {
    _OUTSIDE: OUTSIDE_SHARE,
    _OTHER_FILE: "the file is not a whole baseline JPEG in grey or YCbCr",
    _TURNED: "its EXIF turns it",
    _REDUCED: "`reduce_to` halves it",
    _EMPTY: "its window is empty",
}
_REFUSED = {
    _UNPARSED: "nvJPEG cannot parse the file",
    _UNSUPPORTED: "the engine does not support the file or its window",
}

_GOLDEN, _SHARE_BITS = np.uint64(0x9E3779B97F4A7C15), 24


class EngineUse(NamedTuple):
    """How an operator uses the JPEG engine."""

    load: float
    fancy_upsampling: bool
    why_unused: str | None = None


def engine_use(gpu: Gpu, load: float, fancy_upsampling: bool) -> EngineUse:
    """Opens the engine if it is wanted. Raises NoGpuError if nvJPEG cannot be used."""
    if load == 0:
        return EngineUse(load, fancy_upsampling, OUTSIDE_SHARE)
    has_engine = gpu.jpeg_decoder(fancy_upsampling) is not None
    return EngineUse(load, fancy_upsampling, None if has_engine else NO_ENGINE)


class GpuShare(NamedTuple):
    """The samples that are offered to the engine, and why the others are not."""

    engine: EngineUse
    verdicts: Array


def share_of(
    engine: EngineUse,
    keys: Array,
    kinds: Array,
    orientations: Array,
    halvings: Array | None = None,
) -> GpuShare:
    """Returns the engine's share. `keys` are the samples' places in the stream.

    The engine's pixels differ from the host's, so the choice depends on nothing else: not on
    timing, the batch's size or the rank. Multiples of the golden ratio spread it evenly.
    """
    if engine.why_unused is not None:
        return GpuShare(engine, np.full(len(keys), _NO_DECODER))
    fractions = keys.astype(np.uint64) * _GOLDEN >> np.uint64(64 - _SHARE_BITS)
    verdicts = np.where(fractions < engine.load * (1 << _SHARE_BITS), _GPU, _OUTSIDE)
    if halvings is not None:
        verdicts[halvings > 0] = _REDUCED
    verdicts[orientations != 1] = _TURNED
    verdicts[kinds != BASELINE_JPEG] = _OTHER_FILE
    return GpuShare(engine, verdicts)


class JpegPart:
    """The `GpuPart` of a decoder. What the engine refuses here is simply among the host's work."""

    def __init__(self, plan: Plan, window: Window, colours: str, share: GpuShare, gpu: Gpu) -> None:
        self._gpu, self._engine, self._colours = gpu, share.engine, colours
        self._verdicts = verdicts = share.verdicts.copy()
        verdicts[(plan.sizes == 0) & (verdicts == _GPU)] = _EMPTY
        files = settled(plan.inputs[0])
        self.owners: object = files
        if len(offered := np.flatnonzero(verdicts == _GPU)):
            decoder = gpu.jpeg_decoder(share.engine.fancy_upsampling)
            assert isinstance(files, HostBatch) and decoder is not None
            self._decoder = decoder
            (top, left, _), (height, width, _) = window.start.T, window.extent.T
            box = {"top": top, "left": left, "height": height, "width": width}
            self._requests = table_of(
                JPEG_REQUEST, len(plan), file=files.addresses, size=files.sizes, **box
            )
            answers = self._decoder.check(self._requests.take(offered), colours)
            refusals = np.where(answers == UNPARSED, _UNPARSED, _UNSUPPORTED)
            verdicts[offered] = np.where(answers == ACCEPTED, _GPU, refusals)
        self.taken = verdicts == _GPU
        self.for_host = without(plan, self.taken) if len(offered) else plan

    def queue(self, first: int, addresses: Array) -> str | None:
        samples = self.taken[first : first + len(addresses)].nonzero()[0]
        if not len(samples):
            return None
        requests = self._requests[first:].take(samples)
        requests["target"] = addresses[samples]
        return self._decoder.decode(requests, self._colours, self._gpu.decode_stream)

    def count(self, first: int, end: int, failure: str | None) -> None:
        counts = np.bincount(self._verdicts[first:end], minlength=_UNSUPPORTED + 1).tolist()
        host = {reason: counts[verdict] for verdict, reason in _NOT_OFFERED.items()}
        refused = {reason: counts[verdict] for verdict, reason in _REFUSED.items()}
        if self._engine.why_unused is not None:
            host[self._engine.why_unused] = counts[_NO_DECODER]
        if failure is not None:
            refused[failure], counts[_GPU] = counts[_GPU], 0
        self._gpu.routes.add(JPEG_ENGINE, counts[_GPU], host, refused)
