"""A processor without AVX gets other code, and the same batches but for rounding."""

import platform

import numpy as np
import pytest
from support import class_folders, python, within_levels

TRAIN = """
    import sys, numpy
    from stoker import fn, pipeline_def

    @pipeline_def(batch_size=12, seed=1)
    def train():
        files, _ = fn.readers.file(file_root=sys.argv[1])
        images = fn.resize(fn.decoders.image_random_crop(files), size=[40, 40])
        return fn.crop_mirror_normalize(images, mirror=fn.random.coin_flip())

    numpy.save(sys.argv[2], train().run()[0].as_array())
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it names an x86 processor")
def test_training_without_avx(tmp_path):
    class_folders(tmp_path / "photos", size=(120, 150))
    processors = {"own": {}, "old": {"NUMBA_CPU_NAME": "x86-64-v2", "NUMBA_CPU_FEATURES": ""}}
    for name, settings in processors.items():
        result = python(TRAIN, tmp_path / "photos", tmp_path / name, **settings)
        assert result.returncode == 0, result.stderr
    within_levels(1, 0.01)(np.load(tmp_path / "own.npy"), np.load(tmp_path / "old.npy"))
