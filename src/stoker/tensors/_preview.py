"""How a notebook shows a batch: its form, the range of its values, and its first samples."""

import base64
import html
import io

import numpy as np

from stoker._compute.provenance import holds_ids
from stoker._core.arrays import Array
from stoker._core.batch import HostBatch, Stored
from stoker._device.text import decoded, is_text
from stoker._engine.invocation import on_host

_MOST_SHOWN, _SIDE = 16, 160  # the samples, and a thumbnail's side in pixels
_LONGEST_TEXT, _LARGEST_LISTED = 200, 8  # in characters, and in elements
_STYLE = "display:flex;flex-wrap:wrap;gap:4px;align-items:start"
_CHANNELS, _SMALLEST_IMAGE = (1, 3, 4), 8  # by which images without a layout are recognised


def preview(stored: Stored, title: str) -> str:
    """Returns HTML for a batch on any device."""
    if len(stored) == 0:
        return f"<pre>{_escaped(title)}: num_samples=0</pre>"
    batch = on_host(stored)
    first = [batch.sample(index) for index in range(min(len(batch), _MOST_SHOWN))]
    more = ["..."] * (len(batch) > len(first))
    lines, figures = [f"{title}: num_samples={len(batch)}, "], []
    if is_text(stored):
        lines[0] += "text"
        lines += [*(_cut(repr(decoded(sample, "replace"))) for sample in first), *more]
        return f"<pre>{_escaped(chr(10).join(lines))}</pre>"
    low, high, facts = _values(batch)
    lines[0] += f'dtype={batch.dtype}, layout="{batch.layout}", device="{stored.device}"'
    lines += [_shapes(batch), facts]
    if layout := _image_layout(batch):
        black, white = _levels(batch, low, high)
        if (black, white) != (0, 255):
            lines.append(f"shown with {black:.4g} as black and {white:.4g} as white")
        for index, pixels in enumerate(first):
            if pixels.size:
                image = base64.b64encode(_thumbnail(pixels, layout, black, white)).decode()
                name = _escaped(batch.describe(index))
                figures.append(f'<img src="data:image/png;base64,{image}" title="{name}">')
    elif max(sample.size for sample in first) <= _LARGEST_LISTED:
        listed = [np.array2string(sample, 1000, 4).replace("\n", "") for sample in first]
        lines.append(", ".join(listed + more))
    pictures = f'<div style="{_STYLE}">{"".join(figures)}</div>' if figures else ""
    return f"<pre>{_escaped(chr(10).join(lines))}</pre>{pictures}"


def _escaped(text: str) -> str:
    return html.escape(text.encode(errors="replace").decode())


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}..."


def _shapes(batch: HostBatch) -> str:
    least, most = tuple(batch.shapes.min(0).tolist()), tuple(batch.shapes.max(0).tolist())
    return f"each of shape {least}" if least == most else f"shapes from {least} to {most}"


def _values(batch: HostBatch) -> tuple[float, float, str]:
    """Returns the least and the greatest finite value of the whole batch, and a line about them."""
    lows, highs, total, count, odd = [], [], 0.0, 0, 0
    for sample in batch.samples():
        finite = sample[np.isfinite(sample)] if sample.dtype.kind == "f" else sample
        odd += sample.size - finite.size
        if finite.size:
            lows.append(finite.min().item())
            highs.append(finite.max().item())
            with np.errstate(over="ignore", invalid="ignore"):
                total, count = total + float(finite.sum(dtype=np.float64)), count + finite.size
    note = f"; {odd} NaN or infinite" * (odd > 0)
    if not count:
        return 0, 0, f"no finite values{note}"
    low, high, form = min(lows), max(highs), ".4g" if batch.dtype.kind == "f" else "d"
    return low, high, f"values from {low:{form}} to {high:{form}}, mean {total / count:.4g}{note}"


def _image_layout(batch: HostBatch) -> str | None:
    if batch.layout or batch.ndim != 3:
        return batch.layout if {"H", "W"} <= set(batch.layout) else None
    shape = batch.shapes[0].tolist()
    for layout, channels, sides in ("HWC", shape[2], shape[:2]), ("CHW", shape[0], shape[1:]):
        if channels in _CHANNELS and min(sides) >= _SMALLEST_IMAGE:
            return layout
    return None


def _levels(batch: HostBatch, low: float, high: float) -> tuple[float, float]:
    """Returns the values for black and white. All samples share them, so a dark one looks dark."""
    if holds_ids(batch):
        return low, high
    if batch.dtype.kind == "f" and low >= 0 and high <= 1:
        return 0, 1
    return (0, 255) if batch.dtype == np.uint8 or (low >= 0 and 64 < high <= 255) else (low, high)


def _thumbnail(pixels: Array, layout: str, black: float, white: float) -> bytes:
    """Returns a small PNG of the image, or of the middle frame or slice."""
    from PIL import Image

    shown = [layout.index(name) for name in "HWC" if name in layout]
    pixels = np.moveaxis(pixels, shown, range(len(shown)))
    pixels = np.atleast_3d(pixels[(..., *(extent // 2 for extent in pixels.shape[len(shown) :]))])
    pixels = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]
    with np.errstate(over="ignore", invalid="ignore"):
        levels = (pixels.astype(np.float64) - black) * (255 / ((white - black) or 1))
    image = Image.fromarray(np.rint(np.nan_to_num(levels).clip(0, 255)).astype(np.uint8))
    image.thumbnail((_SIDE, _SIDE))
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()
