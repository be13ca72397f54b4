"""Plans that give the pixels of Pillow or of torchvision, for HWC images of 1 or 3 channels.

Each argument has a row for each sample, or one for all. An inactive sample is copied.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from stoker._compute.copy.plan import Copy, Scaling
from stoker._compute.recolour.rules import as_one_pass
from stoker._compute.tabled import Tabled
from stoker._core.arrays import Array, DType
from stoker._core.batch import Value
from stoker._core.errors import require
from stoker._core.kernel import declare, fill, record_type, table_of
from stoker._core.plan import Allocate, KernelStep, Plan, Window
from stoker._jit.loading import load
from stoker._jit.records import TYPE_CODES

NEAREST, BILINEAR, BICUBIC = 0, 2, 3  # Pillow's numbers
PILLOW, TORCH, TORCH_NO_FILL = range(3)
_LIKE = {"pillow": PILLOW, "torch": TORCH, "torch-nofill": TORCH_NO_FILL}

IMAGE = record_type("is_active", "height", "width", "channels", "type")

# A projection's row is a PROJECTION, eight float64 coefficients, and three float32 of fill.
PROJECTION = record_type(
    "like",
    "filter",
    "is_stepped",  # whether a point is found by adding a step for each row and column before it
    "target_height",
    "target_width",
    image=IMAGE,
)
_PROJECTION_ROW = record_type(head=PROJECTION, map=(np.float64, (8,)), fill=(np.float32, (3,)))
PROJECT_KERNEL = declare(
    __package__, "project_pixels", PROJECTION, reference="projection.project_pixels"
)
PROJECT_BYTES_KERNEL, PROJECT_REALS_KERNEL = (
    declare(
        __package__,
        name,
        PROJECTION,
        reference="projection.project_pixels",
        cpu=f"projection_cpu.{name}",
    )
    for name in ("project_bytes", "project_reals")
)
_MOST_PIXELS = 2**29  # with its margins, for the tuned kernels, whose offsets are int32

SHARPNESS = record_type("like", image=IMAGE, factor=np.float32, remainder=np.float32)
SHARPEN_KERNEL = declare(
    __package__,
    "sharpen",
    SHARPNESS,
    reference="sharpness.sharpen_elements",
    cpu="sharpness.sharpen",
)

WEIGHT_BITS = 24
BOX = record_type(
    "reach",  # the pixels on each side that have the full weight
    "weight",
    "end_weight",  # of the next pixel on each side
    "is_vertical",  # for a single pass
    image=IMAGE,
)
BOX_PASS_KERNEL = declare(__package__, "box_pass", BOX, reference="box_blur.box_pass")
BOX_BLUR_KERNEL = declare(__package__, "box_blur", BOX, cpu="box_blur.box_blur")
_LARGEST_RADIUS = 1e6

# An erasure's row is an ERASURE, its boxes (top, left, bottom, right), and their values. On the
# CPU a write's row follows.
ERASURE = record_type(
    "is_planar",
    "count",  # of boxes
    "value_count",  # for each box
    "is_random",
    "key",
    "writer",  # the address of the kernel that writes the image
    "write_at",  # the offset of that kernel's row in this one
    image=IMAGE,
)
ERASE_KERNEL = declare(__package__, "erase", ERASURE, reference="erasure.erase_elements")
WRITE_AND_ERASE_KERNEL = declare(
    __package__, "write_and_erase", ERASURE, cpu="erasure.write_and_erase"
)


def _described(images: Value, is_active: Array | bool) -> Array:
    height, width, channels = (images.shapes[:, images.layout.index(name)] for name in "HWC")
    rows = table_of(IMAGE, len(images), height=height, width=width, channels=channels)
    return fill(rows, is_active=is_active, type=TYPE_CODES[images.dtype])


def _check(images: Value, like: str) -> None:
    types = ("uint8",) if _LIKE[like] == PILLOW else ("uint8", "float32")
    if images.layout != "HWC" or images.dtype not in types:
        raise ValueError(
            f"the images must be HWC and {' or '.join(types)}, "
            f"not {images.layout!r} and {images.dtype}"
        )
    channels = images.shapes[:, 2]
    require(
        (channels == 1) | (channels == 3),
        lambda i: f"an image must have 1 or 3 channels, not {channels[i]}",
    )


def projected(
    images: Value,
    sizes: Array,
    maps: Array,
    filters: Array,
    fill: Array,
    is_active: Array,
    like: str,
) -> Value:
    """Returns the images under affine or perspective maps, as `Image.transform` takes them.

    `like` is "pillow", or "torch" or "torch-nofill" for torchvision's kernels for tensors.
    """
    _check(images, like)
    table, flavour = np.zeros(len(images), _PROJECTION_ROW), _LIKE[like]
    head, shapes = table["head"], images.shapes.copy()
    shapes[:, :2] = np.where(np.reshape(is_active, (-1, 1)), sizes, shapes[:, :2])
    head["image"], head["like"], head["filter"] = _described(images, is_active), flavour, filters
    head["target_height"], head["target_width"] = shapes[:, 0], shapes[:, 1]
    chosen = head["filter"]
    is_known = (
        (chosen == NEAREST) | (chosen == BILINEAR) | ((chosen == BICUBIC) & (flavour == PILLOW))
    )
    require(
        is_known | (head["image"]["is_active"] == 0),
        lambda i: f"filter {chosen[i]} is not one that {like} warps with",
    )
    table["map"] = maps
    if flavour == PILLOW:
        table["fill"] = np.clip(fill, 0, 255).astype(np.uint8)
        if (chosen == NEAREST).any():
            _round_as_pillow(table)
    elif flavour == TORCH:
        table["fill"] = fill
    pixels = (images.shapes[:, 0] + 8) * (images.shapes[:, 1] + 8)
    kernel = PROJECT_KERNEL
    if images.device == "cpu" and images.shapes.all() and (pixels < _MOST_PIXELS).all():
        kernel = PROJECT_BYTES_KERNEL if images.dtype == np.uint8 else PROJECT_REALS_KERNEL
    return Tabled(kernel, table, [images], images.dtype, shapes, "HWC")


def _round_as_pillow(table: Array) -> None:
    """Gives affine maps the rounding errors that decide which pixel Pillow finds nearest.

    It uses 16.16 fixed point, which float64 holds exactly. For a map that only scales and moves, or
    that reaches too far for that, it adds up steps in float64.
    """
    head, maps = table["head"], table["map"]
    is_affine = (head["filter"] == NEAREST) & (maps[:, 6] == 0) & (maps[:, 7] == 0)
    across, down, shift = maps[:, 0:6:3], maps[:, 1:6:3], maps[:, 2:6:3]
    with np.errstate(all="ignore"):
        right, low = across * head["target_width"][:, None], down * head["target_height"][:, None]
        corners = np.abs([shift, right + shift, low + shift, right + low + shift])
        is_fixed = is_affine & (corners < 2**15).all(axis=(0, 2))
        is_fixed &= (maps[:, 1] != 0) | (maps[:, 3] != 0)
        fixed = np.stack([across, down, shift + across * 0.5 + down * 0.5], axis=2)
        fixed = np.floor(fixed * 2**16 + 0.5) / 2**16
        fixed[..., 2] -= (fixed[..., 0] + fixed[..., 1]) * 0.5
    maps[is_fixed, :6] = fixed[is_fixed].reshape(-1, 6)
    head["is_stepped"] = is_affine & ~is_fixed


def sharpened(images: Value, factors: Array, is_active: Array, like: str) -> Value:
    """Returns what `ImageEnhance.Sharpness` ("pillow") or `adjust_sharpness` ("torch") gives."""
    _check(images, like)
    table = table_of(SHARPNESS, len(images), like=_LIKE[like], image=_described(images, is_active))
    fill(table, factor=factors, remainder=np.subtract(1.0, factors))
    table["image"]["is_active"] &= (images.shapes[:, :2] > 2).all(axis=1)
    return Tabled(SHARPEN_KERNEL, table, [images], images.dtype, images.shapes, "HWC")


def box_blurred(images: Value, radii: Array, is_active: Array) -> Value:
    """Returns what `ImageFilter.GaussianBlur` gives: three box blurs across, then three down."""
    _check(images, "pillow")
    table = table_of(BOX, len(images), image=_described(images, is_active))
    given = np.where(table["image"]["is_active"], radii, 0)
    require(
        np.abs(given) <= _LARGEST_RADIUS,
        lambda i: f"a blur's radius must be at most {_LARGEST_RADIUS:g}, not {given[i]}",
    )
    radius = _box_radius(given.astype(np.float32))
    reach, weight = radius.astype(np.int64), (2**WEIGHT_BITS / (radius * 2 + 1)).astype(np.int64)
    rest = (2**WEIGHT_BITS - (2 * reach + 1) * weight) % 2**32
    fill(table, reach=reach, weight=weight, end_weight=rest // 2)
    table["image"]["is_active"] &= (radius != 0) & images.shapes.all(axis=1)
    if images.device == "cpu":
        return Tabled(BOX_BLUR_KERNEL, table, [images], np.uint8, images.shapes, "HWC")
    for rows in [table] * 3 + [fill(table.copy(), is_vertical=True)] * 3:
        images = Tabled(BOX_PASS_KERNEL, rows, [images], np.uint8, images.shapes, "HWC")
    return images


def _box_radius(sigma: Array) -> Array:
    """Returns the radius of a box with a third of the variance (Gwosdek and others, 2011).

    Each rounding to float32 is one that Pillow makes.
    """
    variance = sigma * sigma / 3
    length = np.sqrt(12 * variance.astype(np.float64) + 1).astype(np.float32)
    whole = np.floor((length - 1) / 2)
    excess = (2 * whole + 1) * (whole * (whole + 1) - 3 * variance)
    radius: Array = whole + excess / (6 * (variance - (whole + 1) * (whole + 1)))
    return radius


@cache
def _erasure_row(count: int, value_count: int) -> DType:
    return record_type(
        head=ERASURE, boxes=(np.int64, (count, 4)), values=(np.float32, (count, value_count))
    )


def erased(
    images: Value,
    boxes: Array,
    values: Array,
    keys: Array | None,
    scaling: Scaling | None = None,
    dtype: DType | None = None,
    layout: str | None = None,
) -> Value:
    """Returns `Copy(images, scaling=, dtype=, layout=)` with boxes painted over it, in order.

    `boxes` is (samples, count, 4): top, left, height and width. `values` is (samples, count,
    channels or 1). With `keys`, each element of a box is a standard normal number instead.
    """
    written = Copy(images, scaling=scaling, dtype=dtype, layout=layout)
    if written.layout not in ("HWC", "CHW"):
        raise ValueError(f"the images must be HWC or CHW, not {written.layout!r}")
    if keys is not None and written.dtype.kind != "f":
        raise ValueError(f"random values need floating-point images, not {written.dtype}")
    image, count, value_count = _described(written, True), boxes.shape[1], values.shape[-1]
    require(
        (image["channels"] == value_count) | (value_count == 1),
        lambda i: f"there are {value_count} values, for {image['channels'][i]} channels",
    )
    table = np.zeros(len(images), _erasure_row(count, value_count))
    head = fill(table["head"], image=image, count=count, value_count=value_count)
    head["is_planar"] = written.layout == "CHW"
    if keys is not None:
        fill(head, is_random=True, key=keys.view(np.int64))
    limits = np.stack([image["height"], image["width"]], axis=1)[:, None]
    start = boxes[..., :2].clip(0, limits)
    end = (boxes[..., :2] + boxes[..., 2:]).clip(start, limits)
    fill(table, boxes=np.concatenate([start, end], axis=2), values=values)
    if images.device == "cpu":
        return _WrittenAndErased(as_one_pass(written), table)
    source = images if written.only_crops else written
    return Tabled(ERASE_KERNEL, table, [source], written.dtype, written.shapes, written.layout)


class _WrittenAndErased(Plan):
    """Runs a write's kernel, and paints over its output, which saves a copy of each image."""

    def __init__(self, write: Plan, table: Array) -> None:
        self._write, self._table = write, table
        self.inputs, self.sources, self.layout = write.inputs, write.sources, write.layout
        self.dtype, self.shapes = write.dtype, write.shapes

    def step(self, stored: Sequence[Window | None], allocate: Allocate) -> KernelStep:
        write = self._write.step(stored, allocate)
        assert write.kernel is not None and write.table is not None
        row = record_type(head=self._table.dtype, write=write.table.dtype)
        table = table_of(row, len(self), head=self._table, write=write.table)
        write_at = row.itemsize - write.table.itemsize
        fill(table["head"]["head"], writer=load(write.kernel).address, write_at=write_at)
        return KernelStep(WRITE_AND_ERASE_KERNEL, table)
