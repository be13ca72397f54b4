"""The ways in which real programs write graphs. Each runs on both libraries, and must agree."""

import importlib
import warnings

import numpy as np
import pytest
from support import assert_same, class_folders, picture, resampled

import stoker

PROGRAMS = {}
IMAGES = [picture(20 + i, 30 - i, seed=i) for i in range(4)]
OPTIONS = {"batch_size": 4, "num_threads": 2, "device_id": None, "seed": 1}


def program(function):
    PROGRAMS[function.__name__] = function
    return function


def images(lib):
    return lib.fn.external_source([IMAGES], cycle=True, layout="HWC")


def numbers(lib, *values, dtype=np.int32):
    return lib.fn.external_source([[np.array(value, dtype) for value in values]], cycle=True)


@program
def a_subclass_with_deprecated_names(lib, folder):
    ops, types = lib.ops, lib.types

    class Validation(lib.Pipeline):
        def __init__(self):
            self.device, self.train, self.layout = "cpu", False, types.NCHW
            super().__init__(4, 2, None, 12, True, {"cpu_size": 2, "gpu_size": 2})
            self.input = self.reader = ops.FileReader(
                file_root=str(folder), shard_id=1.0, num_shards=2
            )
            self.decode = ops.ImageDecoder(device=self.device, output_type=types.RGB)
            self.resize = ops.Resize(resize_shorter=24, image_type=types.RGB, interp_type=None)
            self.normalize = ops.CropMirrorNormalize(
                output_dtype=types.UINT8,
                output_layout=self.layout,
                crop=(16, 16),
                image_type=types.RGB,
            )
            self.coin = ops.CoinFlip(probability=1.0)

        def __len__(self):
            return 0

        def define_graph(self):
            self.source, labels = self.input(name="Reader")
            return [
                self.normalize(self.resize(self.decode(self.source)), mirror=self.coin()),
                labels,
            ]

    pipeline = Validation()
    pipeline.build()
    assert pipeline.epoch_size("Reader") == 12
    return pipeline


@program
def iter_setup_feeds_a_source(lib, folder):
    class Fed(lib.Pipeline):
        def __init__(self):
            super().__init__(**OPTIONS)
            self.input, self.iter = lib.ops.ExternalSource(), iter(range(99))

        def define_graph(self):
            self.data = self.input()
            return lib.ops.Flip()(self.data)

        def iter_setup(self):
            step = next(self.iter)
            self.feed_input(self.data, [image + step for image in IMAGES], layout="HWC")

    return Fed()


@program
def nodes_and_objects_made_before_the_pipeline(lib, folder):
    flip = lib.ops.Flip(vertical=1, horizontal=0)
    once = flip(images(lib))
    pipeline = lib.Pipeline(**OPTIONS)
    pipeline.set_outputs(once, flip(once))
    return pipeline


@program
def operator_classes_are_subclassed_and_composed(lib, folder):
    class Thumbnail(lib.ops.Resize):
        def __init__(self, side):
            super().__init__(size=[side, side])

        def __call__(self, pictures):
            return super().__call__(lib.fn.flip(pictures))

    chain = lib.ops.Compose(
        [lib.ops.Crop(crop=[18, 20]), Thumbnail(9), lib.ops.Cast(dtype=lib.types.INT16)]
    )
    with (pipeline := lib.Pipeline(**OPTIONS)):
        pipeline.set_outputs(chain(images(lib)))
    return pipeline


@program
def lists_numbers_and_arrays(lib, folder):
    @lib.pipeline_def(**OPTIONS)
    def definition():
        source = images(lib)
        first, second = lib.fn.resize([source, lib.fn.flip(source)], size=7.0, resize_x=None)
        return first, second, lib.fn.cast(2.5, dtype=lib.types.INT32), np.float32([[1, 2]])

    return definition()


@program
def the_current_pipeline_is_pushed_by_hand_and_has_a_sink(lib, folder):
    pipeline = lib.Pipeline(**OPTIONS)
    lib.Pipeline.push_current(pipeline)
    assert lib.Pipeline.current() is pipeline
    pipeline.add_sink(lib.fn.readers.file(file_root=str(folder), name="unused")[1])
    pipeline.set_outputs(lib.fn.shapes(images(lib)))
    lib.Pipeline.pop_current()
    assert lib.Pipeline.current() is None
    return pipeline


@program
def conditionals_in_a_method_a_closure_and_a_callable_object(lib, folder):
    class Darken:
        def __call__(self, pictures, level):
            if level > 2:
                return lib.fn.cast(pictures * 0.5, dtype=lib.types.UINT8)
            return pictures

    class Model:
        darken = Darken()

        @lib.pipeline_def(enable_conditionals=True, **OPTIONS)
        def definition(self):
            level, pictures = numbers(lib, 0, 1, 3, 4), images(lib)

            def trimmed(x):
                is_three = level == 3
                if level > 0 and not is_three:
                    return x[2:, ::-1]
                return x

            if level < 1 or level > 3:
                self.result = trimmed(self.darken(pictures, level))
            elif level == 1:
                self.result = lib.fn.resize(pictures, size=[5, 6])
            else:
                self.result = self.darken(trimmed(pictures), level)
            return self.result, level

    return Model().definition()


@program
def a_reader_in_a_branch_advances_for_the_whole_batch(lib, folder):
    @lib.pipeline_def(enable_conditionals=True, **OPTIONS)
    def definition():
        if numbers(lib, True, False, False, True, dtype=bool):
            pictures = lib.fn.decoders.image(lib.fn.readers.file(file_root=str(folder))[0])
        else:
            pictures = images(lib)
        return pictures

    return definition()


@program
def containers_constants_and_an_empty_branch(lib, folder):
    @lib.pipeline_def(enable_conditionals=True, **OPTIONS)
    def definition():
        level, found = numbers(lib, 0, 1, 3, 4), {}
        for step in range(3):
            if step == 2:
                break
            if level > step:
                found["pair"] = level * 2, 7
            else:
                found["pair"] = level - 1, 8
        if level > 99:
            level = level * 0
        return *found["pair"], level

    return definition()


@program
def a_serialised_pipeline(lib, folder):
    @lib.pipeline_def(**OPTIONS)
    def definition():
        files, labels = lib.fn.readers.file(file_root=str(folder))
        return lib.fn.resize(lib.fn.decoders.image(files), resize_x=11), labels + 1

    if lib is not stoker:  # DALI deserialises only where there is a GPU
        return definition(batch_size=3)
    return lib.Pipeline.deserialize(definition().serialize(), batch_size=3)


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(dali, tmp_path, name):
    class_folders(tmp_path)
    importlib.import_module("nvidia.dali.ops")
    with warnings.catch_warnings(action="ignore"):
        ours, theirs = (PROGRAMS[name](lib, tmp_path) for lib in (stoker, dali))
        for _ in range(3):
            assert_same(
                ours.run(),
                theirs.run(),
                lambda a, b: (
                    resampled(a, b) if a.ndim == 3 else np.testing.assert_array_equal(a, b)
                ),
            )


SETTINGS = """exec_async exec_pipelined exec_separated cpu_queue_size gpu_queue_size
    set_affinity enable_memory_stats num_outputs"""


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"prefetch_queue_depth": {"cpu_size": 3, "gpu_size": 1}},
        {"exec_async": False, "exec_pipelined": False},
    ],
    ids=str,
)
def test_settings_read_back(dali, options):
    def read(lib):
        pipeline = lib.pipeline_def(lambda: images(lib), **OPTIONS, **options)()
        return {name: getattr(pipeline, name) for name in SETTINGS.split()}

    assert read(stoker) == read(dali)
