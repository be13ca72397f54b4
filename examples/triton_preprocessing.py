"""Turns encoded images into a classifier's input, as a model for Triton Inference Server.

stoker triton export examples/triton_preprocessing.py models/preprocess --outputs image
"""

import stoker
from stoker import fn, types
from stoker.plugin.triton import autoserialize


@autoserialize
@stoker.pipeline_def(batch_size=32, num_threads=4)
def preprocess() -> stoker.data_node.DataNode:
    files = fn.external_source(name="file", dtype=types.UINT8, ndim=1)
    images = fn.resize(fn.decoders.image(files), resize_shorter=256)
    return fn.crop_mirror_normalize(
        images, crop=(224, 224), mean=[123.675, 116.28, 103.53], std=[58.395, 57.12, 57.375]
    )
