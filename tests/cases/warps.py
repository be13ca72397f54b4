"""Warps, and the matrices for them."""

from cases import EMPTY, IMAGES, fraction
from stoker import fn, types


def numbers(*shape):
    return fn.random.uniform(range=[0.5, 1.5], shape=list(shape))


def turn():
    return fn.transforms.rotation(angle=fraction(fn))


CASES = {
    "experimental.remap": (
        EMPTY,
        lambda x: fn.experimental.remap(x, numbers(5, 11), numbers(5, 11)),
    ),
    "experimental.warp_perspective": (
        IMAGES,
        lambda x: fn.experimental.warp_perspective(
            x, matrix=numbers(9), border_mode="reflect", interp_type=types.INTERP_CUBIC
        ),
    ),
    "jitter": (EMPTY, lambda x: fn.jitter(x, nDegree=5)),
    "rotate": (EMPTY, lambda x: fn.rotate(x, angle=fraction(fn) * 90, fill_value=3)),
    "sphere": (EMPTY, lambda x: fn.sphere(x, mask=fn.random.coin_flip())),
    "transforms.combine": (None, lambda _: fn.transforms.combine(turn(), turn(), turn())),
    "transforms.crop": (None, lambda _: fn.transforms.crop(from_end=numbers(3))),
    "transforms.rotation": (None, lambda _: turn()),
    "transforms.scale": (None, lambda _: fn.transforms.scale(turn(), scale=fraction(fn))),
    "transforms.shear": (None, lambda _: fn.transforms.shear(angles=numbers(3, 2))),
    "transforms.translation": (None, lambda _: fn.transforms.translation(offset=numbers(2))),
    "warp_affine": (IMAGES, lambda x: fn.warp_affine(fn.flip(x), turn(), size=[9, 12])),
    "water": (EMPTY, lambda x: fn.water(x, ampl_x=2, interp_type=types.INTERP_LINEAR)),
}
