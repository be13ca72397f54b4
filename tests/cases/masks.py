"""Reading, decoding and marking segmentation masks."""

from support import encode

from cases import EMPTY, IMAGES
from stoker import fn, types

MASKS = [encode(pixels[..., :1], "PNG") for pixels in IMAGES]


def pairs(folder):
    roots = {"image_root": folder, "mask_root": folder.with_name(f"{folder.name}-masks")}
    for path in folder.rglob("*.jpg"):
        mask = roots["mask_root"] / path.relative_to(folder).with_suffix(".png")
        if not mask.exists():
            mask.parent.mkdir(parents=True, exist_ok=True)
            mask.write_bytes(MASKS[0])
    return tuple(fn.readers.segmentation(**roots, random_shuffle=True))


CASES = {
    "decoders.mask": (
        MASKS,
        lambda x: fn.resize(fn.decoders.mask(x, dtype=types.INT64), size=[9, 12]),
    ),
    "readers.segmentation": (None, pairs),
    "segmentation.as_mask": (EMPTY, lambda x: fn.segmentation.as_mask(fn.flip(x))),
}
