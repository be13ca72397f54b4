"""What macOS and Windows use in place of Linux's own facilities gives the same batches."""

import numpy as np
import pytest
from container_files import example, tfrecord_bytes
from support import class_folders, python

pytestmark = pytest.mark.thorough

WITHOUT_LINUX = """
    import ctypes, mmap, os

    for module, names in (os, "sched_getaffinity memfd_create O_DIRECT"), (mmap, "MADV_HUGEPAGE"):
        for name in names.split():
            vars(module).pop(name, None)
    ctypes.CDLL.memfd_create = None
"""
WITHOUT_POSIX = """
    from stoker._engine.python_workers import pool
    from stoker._jit import loading

    del mmap.MAP_PRIVATE, os.fork, os.pread
    loading.CAN_READ_FILES = pool._HAS_PROCESSES = False
"""
PROGRAM = """
    import hashlib, sys
    import numpy as np
    import stoker
    from stoker import fn, tfrecord

    @stoker.pipeline_def(batch_size=8, seed=1, py_num_workers=2)
    def everything(root):
        files, labels = fn.readers.file(file_root=f"{root}/photos", random_shuffle=True)
        images = fn.resize(fn.decoders.image_random_crop(files), size=[224, 224])
        boxes = fn.readers.numpy(file_root=root, roi_start=[1, 2], roi_shape=[3, 4])
        features = {"n": tfrecord.FixedLenFeature([1], tfrecord.int64, -1)}
        record = fn.readers.tfrecord(path=f"{root}/a.tfrecord", features=features)
        source = lambda place: np.full(50_000, place.idx_in_epoch)
        counted = fn.external_source(source, batch=False, parallel=True)
        return fn.crop_mirror_normalize(images), labels, boxes, record["n"], counted

    pipeline = everything(sys.argv[1])
    for output in *pipeline.run(), *pipeline.run():
        print(hashlib.sha256(output.as_array()).hexdigest())
"""


def test_the_fallbacks_give_the_same_batches(tmp_path):
    class_folders(tmp_path / "photos")
    np.save(tmp_path / "a.npy", np.arange(63).reshape(7, 9))
    (tmp_path / "a.tfrecord").write_bytes(tfrecord_bytes([example(n=[n]) for n in range(5)]))
    scripts = PROGRAM, WITHOUT_LINUX + PROGRAM, WITHOUT_LINUX + WITHOUT_POSIX + PROGRAM
    linux, *others = (python(script, tmp_path) for script in scripts)
    assert len(linux.stdout.split()) == 10, linux.stderr
    for result in others:
        assert result.stdout == linux.stdout, result.stderr
