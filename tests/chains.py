"""Random chains of operators, for testing what must not change a result."""

import numpy as np
from hypothesis import strategies as st
from support import picture

from stoker import fn, math, newaxis, types

SIZES = [(40, 61), (75, 33), (1, 1), (9, 2)]
LAYOUTS = ["HWC", "HWC", "CHW", "FHWC", "FCHW", "DHWC", "CDHW"]
_FILTERS = st.sampled_from(list(types.DALIInterpType))
_SIDES = st.integers(1, 45)
_SIZES = st.tuples(_SIDES, _SIDES)
_RESAMPLED = (types.UINT8, types.INT16, types.UINT16, types.FLOAT)
_TYPES = st.sampled_from([*_RESAMPLED, types.FLOAT16, types.INT8, types.INT32, types.FLOAT64])
_POLICIES = st.sampled_from(["trim_to_shape", "trim_to_shape", "pad"])
_KINDS = ["resize", "region", "crop", "flip", "cast", "normalize", "slice", "expression"]
_CHANNEL_ORDERS = st.sampled_from([np.s_[:], np.s_[:], np.s_[::-1]])
# None of these empties an axis, which could then not be resized.
_SLICES = st.sampled_from(
    [
        np.s_[:],
        np.s_[:],
        np.s_[:2],
        np.s_[-7:],
        np.s_[::-1],
        np.s_[::2],
        np.s_[-20::3],
        np.s_[9::-2],
    ]
)


def sliced(node, index):
    return node[*index]


def framed(node, index):
    return node[newaxis("N"), *index][0]


def normalized(node, layout):
    return (node - 3.5) * fn.random.uniform(range=[0.5, 1])


def shaded(node, layout):
    """Broadcasts one channel, and one row, against the rest."""
    channel, row = ([np.s_[:1] if name == axis else np.s_[:] for name in layout] for axis in "CH")
    return math.max(node * 0.5, node[*channel]) + node[*row]


def mirrored_sum(node, layout):
    half = node * 0.25
    return half + half[::-1]


def _position():
    return {f"crop_pos_{axis}": fn.random.uniform(range=[0, 1]) for axis in "xy"}


@st.composite
def chains(draw, layout, dtype):
    """A list of functions from a node to a node, which fit one another."""
    steps, channels = [], 3
    for _ in range(draw(st.integers(1, 5))):
        kind = draw(st.sampled_from(_KINDS))
        arguments, more = {}, dict
        if kind in ("resize", "region") and dtype in _RESAMPLED:
            dtype = draw(st.sampled_from([dtype, dtype, types.FLOAT]))
            height, width = draw(_SIZES)
            operator = fn.resize
            arguments = {
                "resize_y": height,
                "resize_x": width * draw(st.sampled_from([1, -1, 1.01])),
            }
            arguments |= {
                "dtype": dtype,
                "interp_type": draw(_FILTERS),
                "antialias": draw(st.booleans()),
            }
            if "D" in layout:
                arguments["resize_z"] = draw(st.integers(1, 4))
            if kind == "region":
                ends = st.floats(-0.25, 1.25, width=32)
                arguments |= {"roi_start": draw(ends), "roi_end": draw(ends), "roi_relative": True}
        elif kind == "flip":
            operator = fn.flip

            def more():
                return {
                    axis: fn.random.coin_flip() for axis in ("horizontal", "vertical", "depthwise")
                }
        elif kind == "slice":
            index = [draw(_CHANNEL_ORDERS if name == "C" else _SLICES) for name in layout]
            operator, arguments = draw(st.sampled_from([sliced, framed])), {"index": index}
        elif kind == "expression":
            operator = draw(st.sampled_from([normalized, shaded, mirrored_sum]))
            arguments = {"layout": layout}
            dtype = types.FLOAT64 if dtype == types.FLOAT64 else types.FLOAT
        elif kind == "cast":
            operator, dtype = fn.cast, draw(_TYPES)
            arguments = {"dtype": dtype}
        else:
            operator, more = fn.crop, _position
            arguments = {
                "crop": draw(_SIZES),
                "out_of_bounds_policy": draw(_POLICIES),
                "fill_values": 7,
            }
            if kind == "normalize":
                others = layout.replace("C", "")
                front = "FC" + others[1:] if "F" in layout else "C" + others
                layout, dtype = draw(st.sampled_from([others + "C", front])), draw(_TYPES)
                operator = fn.crop_mirror_normalize
                arguments |= {
                    "mean": [9.5, 100, 50, 3][:channels],
                    "std": draw(st.sampled_from([0.7, 57])),
                }
                arguments |= {
                    "dtype": dtype,
                    "output_layout": layout,
                    "mirror": draw(st.booleans()),
                }
                if draw(st.integers(0, 5)) == 5:
                    arguments["pad_output"], channels = True, 4
        steps.append(Step(operator, arguments, more))
    return steps


class Step:
    def __init__(self, operator, arguments, more):
        self.operator, self.arguments, self.more = operator, arguments, more

    def __call__(self, node):
        return self.operator(node, **self.arguments, **self.more())

    def __repr__(self):
        return f"{self.operator.__name__}({self.arguments})"


def apply(steps, node):
    for step in steps:
        node = step(node)
    return node


def arrays(layout, dtype):
    made = []
    for seed, size in enumerate(SIZES):
        sample = np.stack([picture(*size, seed=3 * seed + i) for i in range(3)])
        order = [{"H": 1, "W": 2, "C": 3}.get(name, 0) for name in layout]
        sample = (
            sample.transpose(order)
            if len(layout) == 4
            else sample[0].transpose([i - 1 for i in order])
        )
        made.append(sample.astype(types.to_numpy_type(dtype), order="C"))
    return made


@st.composite
def array_cases(draw):
    layout = draw(st.sampled_from(LAYOUTS))
    dtype = draw(st.sampled_from([types.UINT8, types.UINT8, types.INT16, types.FLOAT]))
    return layout, dtype, draw(chains(layout, dtype))
