"""Arguments that have a value for each frame."""

import numpy as np
import pytest
from support import build, exact, picture, run, samples

import stoker.dynamic as ndd
from stoker import PipelineError
from stoker._compute.copy.plan import Copy
from stoker._core import argtypes
from stoker._core.operator import Operator
from stoker._core.schema import Input, per_frame, per_sample
from stoker._graph.nodes import call_for_each
from stoker.dynamic._data import call

CLIPS = [np.stack([picture(5 + n, 7, seed=i) for i in range(n)]) for n in (3, 1, 2)]
FLAGS = [np.int32([1, 0, 1]), np.int32([1]), np.int32([0, 1])]


class Mirror(Operator):
    name = "mirror"
    inputs = (Input("input", "Images.", ("HWC", "CHW", "FHWC", "FCHW", "CFHW")),)
    across = per_frame(argtypes.BOOL, False, "Reverse W.")
    down = per_sample(argtypes.BOOL, True, "Reverse H.")

    def plan(self, images):
        return Copy(images, flips={"W": self.across, "H": self.down})


def mirrored(lib, clips, flags):
    down = lib.fn.random.coin_flip(probability=1.0)
    return call_for_each(Mirror, [clips], {"across": lib.fn.per_frame(flags), "down": down}, "it")


def expected(flags=FLAGS):
    return [
        np.where(flag[:, None, None, None], clip[:, ::-1, ::-1], clip[:, ::-1])
        for clip, flag in zip(CLIPS, flags, strict=True)
    ]


@pytest.mark.parametrize("layout", ["FHWC", "FCHW", "CFHW"])
@pytest.mark.parametrize("flags", [FLAGS, [np.int32([1])] * 3], ids=["each", "one"])
def test_each_frame_gets_its_value(layout, flags, put):
    order = ["FHWC".index(axis) for axis in layout]
    clips = [clip.transpose(order).copy() for clip in CLIPS]
    [result] = build(lambda lib, x, f: mirrored(lib, put(x), f), clips, flags, layout=layout).run()
    assert result.layout() == layout
    for ours, truth in zip(samples(result), expected(flags), strict=True):
        exact(ours, truth.transpose(order))


def test_in_dynamic_mode():
    clips = ndd.flip(ndd.batch(CLIPS, layout="FHWC"), horizontal=0)
    result = call(Mirror, [clips], {"across": ndd.per_frame(ndd.batch(FLAGS))}, "it")
    for ours, truth in zip(result.tensors, expected(), strict=True):
        exact(np.asarray(ours), truth)


def test_mistakes_are_named():
    with pytest.raises(PipelineError, match=r"sample 2.*`across` has 3 frames, but .* has 2"):
        run(mirrored, CLIPS, [*FLAGS[:2], FLAGS[0]], layout="FHWC")
    with pytest.raises(PipelineError, match="need sequences, but the input's layout is 'HWC'"):
        run(mirrored, [clip[0] for clip in CLIPS], FLAGS, layout="HWC")
