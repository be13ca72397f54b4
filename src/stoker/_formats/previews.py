"""Shows a batch in a notebook."""

import base64
import html
import io
from collections.abc import Callable

import numpy as np

from stoker._core.arrays import Array
from stoker._core.batch import Value

_MOST_SHOWN, _SIDE = 16, 160
_STYLE = "display:flex;flex-wrap:wrap;gap:4px;align-items:start"


def preview(batch: Value, summary: str, sample: Callable[[int], Array]) -> str:
    """HTML with the summary and, if the samples are images, frames or volumes, the first few."""
    figures = []
    if {"H", "W"} <= set(batch.layout):
        for index in range(min(len(batch), _MOST_SHOWN)):
            if (pixels := sample(index)).size:
                image = base64.b64encode(_thumbnail(pixels, batch.layout)).decode()
                title = html.escape(batch.describe(index).encode(errors="replace").decode())
                figures.append(f'<img src="data:image/png;base64,{image}" title="{title}">')
    pictures = f'<div style="{_STYLE}">{"".join(figures)}</div>' if figures else ""
    return f"<pre>{html.escape(summary)}</pre>{pictures}"


def _thumbnail(pixels: Array, layout: str) -> bytes:
    """Of the middle frame or slice. Types other than uint8 are stretched from black to white."""
    from PIL import Image

    shown = [layout.index(name) for name in "HWC" if name in layout]
    pixels = np.moveaxis(pixels, shown, range(len(shown)))
    pixels = np.atleast_3d(pixels[(..., *(extent // 2 for extent in pixels.shape[len(shown) :]))])
    pixels = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]
    if pixels.dtype != np.uint8:
        values = np.nan_to_num(pixels.astype(np.float64), posinf=0, neginf=0)
        pixels = np.rint((values - values.min()) * (255 / (np.ptp(values) or 1))).astype(np.uint8)
    image, file = Image.fromarray(pixels), io.BytesIO()
    image.thumbnail((_SIDE, _SIDE))
    image.save(file, "PNG")
    return file.getvalue()
