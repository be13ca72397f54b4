"""Warps against SciPy, and the vectorised kernel against the plain one."""

import numpy as np
import pytest
from scipy import ndimage
from support import (
    assert_same,
    build,
    encode,
    exact,
    load_reference,
    picture,
    resampled,
    run,
    samples,
)

from stoker import fn, types
from stoker._compute.warp.plan import Warp
from stoker._engine import job

NN, LINEAR, CUBIC = types.INTERP_NN, types.INTERP_LINEAR, types.INTERP_CUBIC
SIZES = [(30, 41), (1, 1), (2, 9), (45, 64)]
IMAGES = [picture(*size, seed=i) for i, size in enumerate(SIZES)]
MATRIX = np.float32([[0.913, 0.317, -4.2105], [-0.283, 1.071, 3.3305]])
TILT = np.float32([*MATRIX, [0.002, -0.001, 1]])
BORDERS = ["constant", "replicate", "reflect", "reflect_101", "wrap"]


def typed(dtype, channels=3, sizes=SIZES):
    return [picture(*size, channels, seed=i).astype(dtype) for i, size in enumerate(sizes)]


def scipy_affine(image, matrix, order, fill):
    linear = matrix[::-1, -2::-1].astype(np.float64)
    offset = matrix[::-1, -1] + linear.sum(axis=1) / 2 - 0.5
    border = {"mode": "nearest"} if fill is None else {"mode": "grid-constant", "cval": fill}
    planes = [
        ndimage.affine_transform(plane, linear, offset, order=order, **border)
        for plane in np.moveaxis(image, -1, 0)
    ]
    return np.stack(planes, axis=-1)


@pytest.mark.parametrize("fill", [None, 77])
@pytest.mark.parametrize("order", [0, 1])
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_affine_warps_equal_scipys(put, dtype, order, fill):
    space = np.float32(
        [[0.91, 0.31, 0.114, -2.2005], [-0.28, 1.07, 0.216, 1.3005], [0.1, 0.057, 0.8, 0.0007]]
    )
    volumes = [picture(35, 19, 2).astype(dtype).reshape(5, 7, 19, 2)]
    for data, matrix, layout in ((typed(dtype), MATRIX, "HWC"), (volumes, space, "DHWC")):
        arguments = {"matrix": matrix, "fill_value": fill, "interp_type": [NN, LINEAR][order]}
        warped = run(lambda _, x, a=arguments: fn.warp_affine(put(x), **a), data, layout=layout)
        for ours, image in zip(warped, data, strict=True):
            (resampled if order else exact)(ours, scipy_affine(image, matrix, order, fill))


def every_warp(x):
    warps = []
    for kind in (NN, LINEAR):
        common = {"interp_type": kind}
        points = [fn.random.uniform(range=[-3, 50], shape=[6, 19]) for _ in "xy"]
        warps += [
            fn.warp_affine(x, matrix=MATRIX, size=[40, 53], **common),
            fn.warp_affine(x, matrix=[1, 0, 0, 0, 1, 0], dtype=types.FLOAT, **common),
            fn.rotate(x, angle=fn.random.uniform(range=[0, 360]), fill_value=200, **common),
            fn.water(x, fill_value=9, ampl_x=3, **common),
            fn.sphere(x, mask=fn.random.coin_flip(), **common),
            fn.jitter(x, nDegree=4, **common),
            fn.experimental.remap(x, *points, interp=kind),
        ]
    return warps + [
        fn.experimental.warp_perspective(
            x, matrix=matrix, size=[50, 70], interp_type=kind, border_mode=border, fill_value=5
        )
        for kind in (NN, LINEAR, CUBIC)
        for border in BORDERS
        for matrix in (TILT, np.float32([[2, 0, -30], [0, 2, -30], [0, 0, 1]]))
    ]


@pytest.mark.parametrize(
    ("dtype", "channels"),
    [
        *(("uint8", channels) for channels in range(1, 6)),
        *[("int16", 1), ("uint16", 3), ("int32", 2), ("float16", 3)],
        *(("float32", channels) for channels in (1, 3, 4, 5)),
    ],
)
def test_the_vectorised_kernel_equals_the_plain_one(dtype, channels, monkeypatch):
    def outputs():
        return build(lambda _, x: every_warp(x), typed(dtype, channels)).run()

    fast = outputs()
    monkeypatch.setattr(job, "load", load_reference)
    assert_same(fast, outputs())


def test_crops_move_through_warps_without_changing_a_bit(monkeypatch):
    files = [encode(picture(90 + i, 120, seed=i)) for i in range(3)]
    written, step = [], Warp.step

    def spy(plan, stored, allocate):
        written.append((plan.shapes[0].tolist(), stored[0]))
        return step(plan, stored, allocate)

    def graph(index):
        def define(_, x):
            position = {f"crop_pos_{axis}": fn.random.uniform(range=[0, 1]) for axis in "xy"}
            return fn.crop(every_warp(fn.decoders.image(x))[index], crop=[5, 11], **position)

        return define

    monkeypatch.setattr(Warp, "step", spy)
    for index in [*range(14), 36, 42]:
        expected = build(graph(index), files, rewrite=False).run()
        with_rules = build(graph(index), files, prefetch_queue_depth=1).run()
        assert_same(with_rules, expected)
        assert any(shape == [5, 11, 3] for shape, _ in written)
        if index == 7:
            assert any(s is not None and s.extent[:, :2].max() < 25 for _, s in written)
        written.clear()


@pytest.mark.parametrize("kind", [NN, LINEAR, CUBIC])
def test_wild_points_give_the_border(put, kind):
    wild = np.float32([np.nan, np.inf, -np.inf, 3e38, -3e38, 2**31, -(2**31), 2**29, 1e9])
    maps = [np.tile(wild, (2, 1))] * 4

    def graph(_, x, points):
        huge = np.float32([[3e38, -3e38, 1e30], [1e9, 1e20, -3e38], [0, 0, 1e-30]])
        return fn.experimental.remap(put(x), points, points * 0, interp=kind), *(
            fn.experimental.warp_perspective(put(x), matrix=m, interp_type=kind, border_mode=border)
            for border in BORDERS
            for m in (huge, huge * 0)
        )

    for dtype in ("uint8", "float32"):
        outputs = build(graph, typed(dtype), maps).run()
        assert not any(sample.any() for tensors in outputs[:3] for sample in samples(tensors))


def test_nearest_keeps_every_bit_and_right_angles_lose_nothing(put):
    labels = [np.arange(99).reshape(9, 11, 1) + 2**62]
    turned = run(lambda _, x: fn.rotate(put(x), angle=90, interp_type=NN), labels)
    exact(turned[0], np.rot90(labels[0]))
    reals = [np.random.default_rng(0).integers(0, 999, (9, 12, 2)).astype(np.float32)]
    exact(run(lambda _, x: fn.rotate(put(x), angle=-90), reals)[0], np.rot90(reals[0], -1))


def test_planes_take_their_own_fill_values(put):
    def graph(_, x):
        return fn.experimental.warp_perspective(put(x), matrix=TILT, fill_value=[5, 99, 200])

    films = [np.stack([image, image[::-1]]) for image in IMAGES]
    planar = run(graph, [np.moveaxis(film, 3, 1).copy() for film in films], layout="FCHW")
    for ours, expected in zip(planar, run(graph, films, layout="FHWC"), strict=True):
        exact(np.moveaxis(ours, 1, 3), expected)


def test_jitter_moves_pixels_within_its_range_and_anew_each_time():
    grid = np.stack(np.mgrid[:40, :50], axis=-1).astype(np.float32)
    for kind, spread in ((NN, 1.5**0.5), (LINEAR, 4 / 12**0.5)):
        first, second = run(lambda _, x, k=kind: fn.jitter(x, nDegree=4, interp_type=k), [grid] * 2)
        moves = (first - grid)[3:-3, 3:-3]
        assert 1.9 < moves.max() <= 2 and -2 <= moves.min() < -1.9
        assert abs(moves.std() - spread) < 0.05 and abs(moves.mean()) < 0.1
        assert abs(np.corrcoef(moves.reshape(-1, 2).T)[0, 1]) < 0.1
        assert (first != second).mean() > 0.5
    exact(run(lambda _, x: fn.jitter(x, mask=0), [grid])[0], grid)
    assert (run(lambda _, x: fn.jitter(x, fill_value=-7, seed=1), [grid])[0] == -7).any()


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (lambda x: fn.warp_affine(x), "must be given once"),
        (lambda x: fn.warp_affine(x, MATRIX, matrix=MATRIX), "must be given once"),
        (lambda x: fn.warp_affine(x, matrix=TILT), r"2 by 3 matrix, got shape \[3, 3\]"),
        (lambda x: fn.warp_affine(x, matrix=MATRIX * np.nan), "`matrix` must be finite"),
        (lambda x: fn.warp_affine(x, matrix=[0] * 6, inverse_map=False), "has no inverse"),
        (lambda x: fn.rotate(x, angle=np.inf), "`angle` must be finite"),
        (lambda x: fn.rotate(x, angle=1, size=[-1, 5]), "`size` must be positive"),
        (lambda x: fn.rotate(x, angle=1, size=[1e30, 5]), "`size` must be positive and at most"),
        (lambda x: fn.rotate(x, angle=1, size=[5]), "`size` must have 2 values"),
        (lambda x: fn.rotate(x, angle=1, interp_type=CUBIC), "INTERP_NN or INTERP_LINEAR"),
        (lambda x: fn.rotate(x[:0], angle=1, size=[4, 4]), "sample 0.*no edge"),
        (lambda x: fn.rotate(fn.cast(x, dtype=types.FLOAT64), angle=1), "only with INTERP_NN"),
        (lambda x: fn.water(x, ampl_x=np.nan), "`ampl_x` must be finite"),
        (lambda x: fn.experimental.remap(x, x, x), r"must be \(H, W\) or \(H, W, 1\)"),
        (lambda x: fn.experimental.remap(x, x[:, :, 0], x[1:, :, 0]), "but `mapy` has"),
        (
            lambda x: fn.experimental.warp_perspective(x, matrix=TILT, fill_value=[1, 2]),
            "2 values, for 3 channels",
        ),
        (lambda _: fn.transforms.rotation(angle=1, axis=[0, 0, 0]), "finite and not zero"),
        (lambda _: fn.transforms.shear(angles=[91, 0]), "from -90 to 90"),
        (lambda _: fn.transforms.shear(shear=[1, 2, 3]), "values, got 3"),
        (lambda _: fn.transforms.crop(from_start=[1, 0]), "must differ"),
        (lambda _: fn.transforms.scale(scale=[1, 2], center=[1, 2, 3]), "`center` has 3 values"),
        (lambda _: fn.transforms.combine(MATRIX, TILT), r"n by n \+ 1"),
        (lambda _: fn.transforms.rotation(MATRIX, angle=1, axis=[1, 0, 0]), "one dimension"),
    ],
)
def test_mistakes_are_named(graph, message):
    with pytest.raises((TypeError, ValueError, RuntimeError), match=message):
        run(lambda _, x: graph(x), IMAGES)
