"""Debug mode gives what the ordinary pipeline gives, and lets the definition look and interfere."""

import numpy as np
import pytest
from support import assert_same, class_folders, samples

from stoker import fn
from stoker.pipeline.experimental import pipeline_def


def test_results_equal_the_ordinary_pipelines(tmp_path):
    class_folders(tmp_path)

    @pipeline_def(batch_size=4, num_threads=2, seed=5, enable_conditionals=True)
    def definition():
        fn.random.uniform()  # unused, and so absent from the ordinary pipeline
        files, labels = fn.readers.file(file_root=tmp_path, random_shuffle=True)
        images = fn.decoders.image(files)
        if fn.random.coin_flip():
            images = fn.random_resized_crop(images, size=[8, 9])
        return images, labels

    debugged, ordinary = definition(debug=True), definition()
    for _ in range(5):
        assert_same(debugged.run(), ordinary.run())


def test_values_can_be_inspected_and_replaced():
    @pipeline_def(batch_size=2, num_threads=1, debug=True)
    def definition():
        numbers = fn.external_source(name="numbers")
        assert numbers.shape() == [(1,), (1,)]
        return fn.cast([row * 10 for row in samples(numbers.get())], dtype=numbers.get().dtype) + 1

    pipeline = definition()
    for first in (1, 4):
        (result,) = pipeline.run(numbers=np.int32([[first], [2]]))
        assert result.as_array().tolist() == [[first * 10 + 1], [21]]


def test_debug_mode_on_a_gpu(gpu, tmp_path):
    class_folders(tmp_path)

    @pipeline_def(batch_size=4, seed=2, enable_conditionals=True)
    def definition():
        files, labels = fn.readers.file(file_root=tmp_path, random_shuffle=True)
        images = fn.decoders.image(files, device="mixed", hw_decoder_load=0)
        if fn.random.coin_flip():
            images = fn.resize(images, size=5)
        return images * 0.5, labels

    debugged, ordinary = definition(debug=True), definition()
    for _ in range(4):
        assert_same(debugged.run(), ordinary.run())


def test_checkpoints_pass_between_the_modes(tmp_path):
    class_folders(tmp_path)

    @pipeline_def(batch_size=5, num_threads=1, enable_conditionals=True)
    def definition(random_shuffle=True):
        _, labels = fn.readers.file(file_root=tmp_path, random_shuffle=random_shuffle)
        if fn.random.coin_flip():
            labels = labels + 7
        return labels, fn.random.uniform()

    pipeline = definition()
    for debug in (True, False, True):
        pipeline.run()
        resumed = definition(debug=debug, checkpoint=pipeline.checkpoint())
        assert_same(resumed.run(), pipeline.run())
        pipeline = resumed
    with pytest.raises(RuntimeError, match="does not fit"):
        definition(False, debug=True, checkpoint=pipeline.checkpoint()).run()
    with pytest.raises(RuntimeError, match="only after a batch"):
        definition(debug=True).checkpoint()
    with pytest.raises(ValueError, match="leave out `on_error`"):
        definition(debug=True, on_error="drop")
