"""Warps and transforms against DALI; `remap`, which DALI has only on a GPU, against OpenCV."""

import numpy as np
import pytest
from support import compare, exact, floating, picture, resampled, run, within_levels

import stoker

SIZES = [(30, 41), (3, 2), (17, 9), (45, 64)]
RNG = np.random.default_rng(0)
MATRICES = list(np.float32(np.eye(2, 3) + RNG.normal(0, [0.3, 0.3, 5], (4, 2, 3))))
SPATIAL = list(np.float32(np.eye(3, 4) + RNG.normal(0, [0.2, 0.2, 0.2, 2], (4, 3, 4))))
TILTS = [np.float32([*matrix, [0.002, -0.003, 1]]) for matrix in MATRICES]
ANGLES = list(np.float32([10.3, 45, -100.7, 135]))
FRAMES = [3, 1, 2, 4]


def images(dtype="uint8", channels=3):
    return [picture(*size, channels, seed=i).astype(dtype) for i, size in enumerate(SIZES)]


def stacks(dtype="uint8"):
    pairs = zip(images(dtype), FRAMES, strict=True)
    return [np.stack([np.roll(image, n, 1) for n in range(count)]) for image, count in pairs]


def by_frame(low, high, *shape):
    rng = np.random.default_rng(1)
    return [rng.uniform(low, high, (count, *shape)).astype(np.float32) for count in FRAMES]


def nearly_all(ours, theirs):
    """A point on the line between two pixels falls to either side by its last bit."""
    assert (ours != theirs).sum() <= 0.01 * ours.size + 3


def tolerance(kind):
    return nearly_all if kind == "NN" else resampled


def interp(lib, kind):
    return getattr(lib.types, f"INTERP_{kind}")


@pytest.mark.parametrize("kind", ["NN", "LINEAR"])
@pytest.mark.parametrize("dtype", ["uint8", "int16", "int32", "float32"])
def test_affine_warps(dali, dtype, kind):
    def graph(lib, x, matrix, angle):
        fn, common = lib.fn, {"interp_type": interp(lib, kind)}
        other = {"uint8": lib.types.FLOAT, "float32": lib.types.UINT8}.get(dtype)
        return (
            fn.warp_affine(x, matrix, **common),
            fn.warp_affine(x, matrix=matrix, inverse_map=False, fill_value=300.6, **common),
            fn.warp_affine(x, matrix=MATRICES[0].ravel().tolist(), size=[20.5, 33], **common),
            fn.warp_affine(x, matrix, dtype=other, fill_value=3.6, **common),
            fn.rotate(x, angle=angle + 0.37, **common),
            fn.rotate(x, angle=angle + 0.37, keep_size=True, fill_value=9, dtype=other, **common),
            fn.rotate(x, angle=33.3, size=[25, 18], **common),
        )

    compare(dali, graph, images(dtype), MATRICES, ANGLES, tolerance=tolerance(kind))


def test_the_canvas_of_a_rotation(dali):
    rng = np.random.default_rng(2)
    angles = list(np.float32([*range(-360, 361, 15), 0.004, 90.001, *rng.uniform(-180, 180, 50)]))
    planes = [np.zeros((*rng.integers(1, 40, 2), 1), np.uint8) for _ in angles]
    compare(dali, lambda lib, x, a: lib.fn.rotate(x, angle=a), planes, angles)
    volumes = [np.zeros((*rng.integers(1, 12, 3), 1), np.uint8) for _ in angles]
    axes = list(np.float32(rng.normal(size=(len(angles), 3))))
    graph = lambda lib, x, a, axis: lib.fn.rotate(x, angle=a, axis=axis)  # noqa: E731
    compare(dali, graph, volumes, angles, axes, layout="DHWC")


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_volumes(dali, dtype):
    def graph(lib, x, matrix, angle):
        return (
            lib.fn.warp_affine(x, matrix, fill_value=7, size=[4, 9, 12]),
            lib.fn.rotate(x, angle=angle, axis=[1, -2, 0.5]),
        )

    compare(dali, graph, stacks(dtype), SPATIAL, ANGLES, layout="DHWC", tolerance=resampled)
    films = [np.stack([volume, volume[::-1]]) for volume in stacks(dtype)]
    compare(dali, graph, films, SPATIAL, ANGLES, layout="FDHWC", tolerance=resampled)


def test_sequences(dali):
    def graph(lib, x, angle, angles, tilt):
        fn = lib.fn
        turns = fn.transforms.rotation(angle=fn.per_frame(angles), center=[5, 7])
        return (
            fn.rotate(x, angle=angle),
            fn.rotate(x, angle=fn.per_frame(angles), fill_value=0),
            fn.warp_affine(x, turns),
            fn.warp_affine(x, matrix=turns, size=[11, 13]),
            fn.experimental.warp_perspective(x, matrix=fn.per_frame(tilt)),
        )

    tilts = [np.stack(TILTS[:count]) for count in FRAMES]
    compare(
        dali, graph, stacks(), ANGLES, by_frame(-90, 90), tilts, layout="FHWC", tolerance=resampled
    )


@pytest.mark.parametrize("kind", ["NN", "LINEAR", "CUBIC"])
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "float32"])
def test_perspective(dali, dtype, kind):
    def graph(lib, x, matrix):
        def warp(*inputs, **arguments):
            return lib.fn.experimental.warp_perspective(
                x, *inputs, interp_type=interp(lib, kind), **arguments
            )

        borders = ["replicate", "reflect", "reflect_101", "wrap"]
        return (
            warp(matrix, fill_value=[1, 99, 200]),
            warp(matrix=matrix, inverse_map=False, pixel_origin="center", fill_value=8),
            warp(matrix=[2, 0, 0, 0, 2, 0, 0, 0, 1]),
            *(warp(matrix, border_mode=border, size=[40, 50]) for border in borders),
        )

    # More than a whole image away, DALI's cubic filter stops reflecting and wrapping.
    data = [picture(40 + n, 50 - n, seed=n).astype(dtype) for n in range(4)]
    check = tolerance(kind)
    if (dtype, kind) == ("int16", "LINEAR"):
        check = within_levels(8, 0.7)  # here alone, DALI rounds points to 32nds of a pixel
    compare(dali, graph, data if kind == "CUBIC" else images(dtype), TILTS, tolerance=check)


@pytest.mark.parametrize("layout", ["HW", "CHW", "FCHW"])
def test_perspective_of_planes(dali, layout):
    data = [np.moveaxis(stack, 3, 1)[(0,) * (4 - len(layout))].copy() for stack in stacks()]

    def graph(lib, x, matrix):
        return lib.fn.experimental.warp_perspective(x, matrix, fill_value=5)

    compare(dali, graph, data, TILTS, layout=layout, tolerance=resampled)


@pytest.mark.parametrize("kind", ["NN", "LINEAR"])
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_water_and_sphere(dali, dtype, kind):
    def graph(lib, x, mask):
        common = {"interp_type": interp(lib, kind), "fill_value": 42, "mask": mask}
        waves = {"ampl_x": 2.5, "ampl_y": 4, "freq_x": 0.3, "freq_y": 0.2}
        return (
            lib.fn.water(x, interp_type=interp(lib, kind), phase_y=0.1),
            lib.fn.water(x, phase_x=1, phase_y=-2, **waves, **common),
            lib.fn.sphere(x, **common),
        )

    compare(dali, graph, images(dtype), list(np.int32([1, 1, 0, 1])), tolerance=tolerance(kind))


@pytest.mark.parametrize("kind", ["NN", "LINEAR", "CUBIC"])
@pytest.mark.parametrize("origin", ["corner", "center"])
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_remap_equals_opencvs(dtype, origin, kind):
    cv2 = pytest.importorskip("cv2")
    # In 32nds of a pixel, which OpenCV would round them to.
    xs, ys = ([(m * 32).round() / 32 for m in by_frame(-2, top, 12, 21)] for top in (45, 30))
    flag = getattr(cv2, "INTER_" + kind.replace("NN", "NEAREST"))
    shift = np.float32(0.5 * (origin == "corner"))

    def graph(lib, x, mapx, mapy):
        def remap(*inputs):
            return lib.fn.experimental.remap(*inputs, interp=interp(lib, kind), pixel_origin=origin)

        return remap(x, *map(pick, (mapx, mapy)))

    for pick, step in ((stoker.fn.per_frame, 1), (lambda maps: maps[0], 0)):  # noqa: B007
        films = run(graph, stacks(dtype), xs, ys, layout="FHWC")
        for ours, film, x, y in zip(films, stacks(dtype), xs, ys, strict=True):
            for number, frame in enumerate(film):
                theirs = cv2.remap(frame, x[number * step] - shift, y[number * step] - shift, flag)
                (exact if kind == "NN" else resampled)(ours[number], theirs)


@pytest.mark.parametrize("reverse", [False, True])
def test_transforms(dali, reverse):
    def graph(lib, matrix, space, angle, pair, angles):
        make, order = lib.fn.transforms, {"reverse_order": reverse}
        turns = make.rotation(angle=lib.fn.per_frame(angles))
        return (
            make.translation(offset=pair),
            make.translation(matrix, offset=[1, -2], **order),
            make.rotation(matrix, angle=angle, center=pair, **order),
            make.rotation(space, angle=angle, axis=[1, 2, -3], center=[4, 5, 6], **order),
            make.scale(scale=2),
            make.scale(scale=angle, ndim=3, center=[1, 2, 3]),
            make.scale(matrix, scale=pair, center=[3, 4], **order),
            make.shear(matrix, shear=pair, center=[3, 4], **order),
            make.shear(angles=[10, 20, 30, 40, 50, 60]),
            make.crop(),
            make.crop(matrix, from_start=pair, from_end=[9, 8], to_start=7, to_end=[2, 9], **order),
            make.crop(from_start=[9, 1], from_end=pair, to_start=[7, 1], to_end=2, absolute=True),
            make.combine(matrix, make.rotation(angle=angle), make.scale(scale=pair), **order),
            make.combine(matrix, turns, **order),
            make.translation(turns, offset=pair, **order),
            make.rotation(matrix, angle=lib.fn.per_frame(angles), **order),
        )

    pairs = list(np.float32([[2, 3], [-1, 0.5], [4, 4], [0.1, 7]]))
    compare(dali, graph, MATRICES, SPATIAL, ANGLES, pairs, by_frame(-90, 90), tolerance=floating)
