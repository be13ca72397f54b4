"""What DALI serialised gives what the same program gives on stoker."""

import importlib
from contextlib import suppress

import numpy as np
import pytest
from container_files import WRITERS, pair_arguments, some_pairs
from support import assert_same, encode, picture

import stoker

IMAGES = [picture(30 + n, 41, seed=n) for n in range(4)]


def branches(lib, x):
    wide = lib.fn.reductions.mean(x) > 127
    if wide and not x[0, 0, 0] > 200:
        x = lib.fn.flip(x)
    elif x[0, 1, 1] < 100 or wide:
        x = lib.fn.brightness(x, brightness=lib.fn.reductions.mean(x) / 200)
    else:
        x = lib.types.Constant(IMAGES[0], layout="HWC")
    return x


def augmented(lib, x):
    module = importlib.import_module(f"{lib.__name__}.auto_aug.augmentations")
    steps = module.posterize, module.solarize, module.auto_contrast
    return [step(x, magnitude_bin=2, num_magnitude_bins=5) for step in steps]


GRAPHS = {
    "sums": lambda lib, x: [
        x + 1,
        2.5 - x,
        x * x,
        x / 3,
        x // 7,
        -x,
        +x,
        x**2,
        x & 3,
        x | 8,
        x ^ 5,
    ],
    "comparisons": lambda lib, x: [x == 128, x != 128, x < 99, x <= 99, x > 99, x >= 99],
    "functions": lambda lib, x: [
        *(
            getattr(lib.math, name)(x + 1)
            for name in [
                "sqrt",
                "rsqrt",
                "cbrt",
                "log",
                "log2",
                "abs",
                "fabs",
                "sin",
                "tanh",
                "floor",
            ]
        ),
        lib.math.clamp(x, 20, 200.5),
        lib.math.min(x, 9),
        lib.math.atan2(x, 2.0),
        lib.math.fpow(x, 2),
    ],
    "typed constants": lambda lib, x: [
        x + lib.types.Constant(200).uint8(),
        x * np.float32([1, 2, 3]),
    ],
    "subscripts": lambda lib, x: [
        x[1],
        x[::-1, 2:-3:2],
        x[:, :],
        x[:, :, 0],
        x[:, lib.newaxis],
        x[x[0, 0, 0] // 16 :],
    ],
    "resizing": lambda lib, x: lib.fn.crop_mirror_normalize(
        lib.fn.resize(x, resize_shorter=24, interp_type=lib.types.INTERP_CUBIC),
        crop=(20, 20),
        mean=[1, 2, 3],
        std=2,
        dtype=lib.types.FLOAT16,
        output_layout="HWC",
        pad_output=True,
    ),
    "computed arguments": lambda lib, x: lib.fn.rotate(
        x, angle=lib.fn.reductions.mean(x), fill_value=0
    ),
    "enums": lambda lib, x: [
        lib.fn.color_space_conversion(x, image_type=lib.types.RGB, output_type=lib.types.GRAY),
        lib.fn.cast(x, dtype=lib.types.INT16),
    ],
    "shapes": lambda lib, x: [
        x.shape(),
        lib.fn.transpose(x, perm=[2, 0, 1]),
        lib.fn.reshape(x, shape=[-1]),
    ],
    "slices": lambda lib, x: [
        lib.fn.slice(x, start=[1, 2], shape=[5, 6], axes=[0, 1]),
        lib.fn.pad(x),
    ],
    "joins": lambda lib, x: [
        lib.fn.cat(x, x, axis=1),
        lib.fn.stack(x, x),
        lib.fn.one_hot(x[0, 0, 0], num_classes=256),
    ],
    "branches": branches,
    "augmentations": augmented,
}


def pipeline(lib, graph, **source):
    def defined():
        outputs = graph(lib, lib.fn.external_source(name="x", **source))
        return tuple(outputs) if isinstance(outputs, list) else outputs

    define = lib.pipeline_def(defined, enable_conditionals=graph is branches)
    return define(batch_size=4, num_threads=1, device_id=None, seed=5, prefetch_queue_depth=1)


def check(dali, graph, batch, **source):
    loaded = stoker.Pipeline.deserialize(pipeline(dali, graph, **source).serialize())
    expected = pipeline(stoker, graph, **source).run(x=batch)
    assert_same(loaded.run(x=batch), expected)
    assert_same(stoker.Pipeline.deserialize(loaded.serialize()).run(x=batch), expected)


@pytest.mark.parametrize("name", GRAPHS)
def test_graph(dali, name):
    check(dali, GRAPHS[name], IMAGES, layout="HWC")


def test_decoding(dali):
    def graph(lib, x):
        return [lib.fn.decoders.image(x, output_type=lib.types.BGR), lib.fn.peek_image_shape(x)]

    check(dali, graph, list(map(encode, IMAGES)))


@pytest.mark.parametrize("name", ["tfrecord", "webdataset"])
def test_readers(dali, name, tmp_path):
    (tmp_path / "data").write_bytes(WRITERS[name](some_pairs(6)))
    extra = {"index_path": str(tmp_path / "data.idx")} if name == "tfrecord" else {}
    if extra:
        from stoker.cli import main

        assert main(["index", str(tmp_path / "data"), extra["index_path"]]) == 0

    def reading(lib):
        with lib.Pipeline(4, 1, None) as pipe:
            arguments = pair_arguments(name, [tmp_path / "data"], lib) | extra
            outputs = getattr(lib.fn.readers, name)(name="records", **arguments)
            pipe.set_outputs(*outputs.values() if isinstance(outputs, dict) else outputs)
        return pipe

    loaded = stoker.Pipeline.deserialize(reading(dali).serialize())
    assert loaded.epoch_size("records") == 6
    assert_same(loaded.run(), reading(stoker).run())


def test_damage_is_refused_or_gives_a_graph(dali):
    whole = pipeline(dali, GRAPHS["resizing"], layout="HWC").serialize()
    for end in range(1, len(whole) * 3 // 4, 7):
        with pytest.raises(RuntimeError, match="cannot be loaded"):
            stoker.Pipeline.deserialize(whole[:end])
    rng = np.random.default_rng(0)
    for place in rng.integers(8, len(whole), 300):
        with suppress(RuntimeError, ValueError):
            stoker.Pipeline.deserialize(whole[:place] + rng.bytes(1) + whole[place + 1 :])
