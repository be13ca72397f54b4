"""Conditionals and the class API, compared with DALI."""

import numpy as np
from support import assert_same, compare, picture

import stoker

IMAGES = [picture(6 + index, 9, seed=index) for index in range(4)]


def test_conditionals(dali):
    def first_batch(lib):
        @lib.pipeline_def(batch_size=4, num_threads=1, device_id=None, enable_conditionals=True)
        def definition():
            images = lib.fn.external_source(lambda: IMAGES, layout="HWC")
            kind = lib.fn.external_source(lambda: np.int32([2, 0, 3, 1]))
            if kind > 1 and not kind > 2:
                images, label = lib.fn.flip(images), 1
            elif kind:
                images, label = lib.fn.crop(images, crop=[3, 4]), 2
            else:
                label = kind
            return images, label

        return definition().run()

    assert_same(first_batch(stoker), first_batch(dali))


def test_composed_classes(dali):
    def graph(lib, images):
        return lib.ops.Compose([lib.ops.Crop(crop=[3, 4]), lib.ops.Flip(vertical=1)])(images)

    compare(dali, graph, IMAGES, layout="HWC")
