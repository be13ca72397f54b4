"""Decoding as `Image.open(file).convert(mode)` does. Pillow gets what our codecs decline."""

import io
from collections.abc import Callable, Sequence

import numpy as np

from stoker._compute.copy.plan import Upload
from stoker._core.arrays import Array
from stoker._core.batch import HostBatch, Value
from stoker._core.enums import DALIImageType
from stoker._core.errors import require
from stoker._core.kernel import fill
from stoker._core.plan import Window
from stoker._features.images.kernels import HEADER, NO_CODEC
from stoker._features.images.plans import Decode, ReadHeaders
from stoker._features.images.sharing import GpuShare

MODES = {1: "L", 3: "RGB"}  # by their channels


class _ReadHeaders(ReadHeaders):
    def _read(self, sample: int, operands: Sequence[Array]) -> None:
        from PIL import Image

        width, height = Image.open(io.BytesIO(operands[1].data)).size
        fill(operands[0].view(HEADER), height=height, width=width, codec=NO_CODEC)


class _Decode(Decode):
    def _decode_with_library(self, table: Array, sample: int, operands: Sequence[Array]) -> None:
        from PIL import Image

        (top, left, _), shape = self.start[sample].tolist(), self.shapes[sample].tolist()
        image = Image.open(io.BytesIO(operands[1].data)).convert(MODES[shape[2]])
        if top + shape[0] > image.height or left + shape[1] > image.width:
            raise ValueError("the decoded image does not have the size that its header states")
        part = image.crop((left, top, left + shape[1], top + shape[0]))
        operands[0][:] = np.frombuffer(part.tobytes(), np.uint8)


def decoded(
    encoded: Value,
    channels: int,
    compute: Callable[[Value], HostBatch],
    share: Callable[[Array, Array], GpuShare] | None = None,
) -> Value:
    """Returns the images as they are stored: like Pillow, this ignores EXIF.

    With `share`, which is given the files' kinds and orientations, they are on the GPU.
    """
    from PIL import Image

    headers = compute(_ReadHeaders(encoded)).array().view(HEADER)[:, 0]
    shapes = np.stack(np.broadcast_arrays(headers["height"], headers["width"], channels), axis=1)
    require(
        shapes[:, 0] * shapes[:, 1] <= (Image.MAX_IMAGE_PIXELS or np.inf),
        lambda _: "it has more pixels than Pillow's `MAX_IMAGE_PIXELS`",
    )
    colours = DALIImageType.RGB if channels == 3 else DALIImageType.GRAY
    upright, codecs = np.ones(len(shapes), np.int64), headers["codec"]
    plan = _Decode(encoded, Window.whole(shapes), upright, codecs, colours, np.dtype(np.uint8))
    if share is None:
        return plan
    plan.gpu_share = share(headers["kind"], upright)
    return Upload(plan)
