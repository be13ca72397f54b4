"""Memory stays flat over a long run with bad files, and with a rare huge one."""

import json
import sys

import pytest
from container_files import tar_bytes
from support import encode, picture, python

pytestmark = pytest.mark.thorough

SCRIPT = """
    import gc, json, logging, os, sys, warnings
    import stoker
    from stoker import fn

    root, source, count = sys.argv[1], sys.argv[2], int(sys.argv[3])
    logging.disable()
    gc.disable()  # nothing may wait for the collector

    @stoker.pipeline_def(batch_size=100, num_threads=int(sys.argv[4]), seed=1, on_error="replace")
    def training():
        if source == "tar":
            files = fn.readers.webdataset(paths=f"{root}/all.tar", ext="jpg", random_shuffle=True)
        else:
            files, _ = fn.readers.file(file_list=f"{root}/list", random_shuffle=True)
        images = fn.resize(fn.decoders.image_random_crop(files, random_area=[0.8, 1]), size=16)
        return fn.crop_mirror_normalize(images, mirror=fn.random.coin_flip(), std=255)

    def usage():
        resident = int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        return resident, len(os.listdir("/proc/self/fd")), len(os.listdir("/proc/self/task"))

    pipeline, usages = training(), []
    for step in range(count // 100):
        assert pipeline.run()[0].as_array().shape == (100, 3, 16, 16)
        if step % 10 == 0:
            usages.append(usage())
    print(json.dumps([len(pipeline.bad_samples()), usages]))
"""


def data_set(root, size):
    """One sample in 200 is bad, and one in all is huge."""
    good = [bytes(encode(picture(24 + n % 9, 32, seed=n), progressive=n == 0)) for n in range(30)]
    good.append(bytes(encode(picture(20, 20), "PNG")))
    bad = [b"", b"<html>gone</html>", good[1][:-90], good[-1][:99]]
    files = [*good, *bad, bytes(encode(picture(40, 40).repeat(100, 0).repeat(100, 1)))]
    kinds = [len(good) + n // 200 % 4 if n % 200 == 7 else n % len(good) for n in range(size - 1)]
    kinds.append(len(files) - 1)
    for kind, contents in enumerate(files):
        (root / f"{kind}.jpg").write_bytes(contents)
    (root / "list").write_text("".join(f"{kind}.jpg 0\n" for kind in kinds) + "gone.jpg 0\n")
    (root / "all.tar").write_bytes(tar_bytes((f"{n}.jpg", files[k]) for n, k in enumerate(kinds)))


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
@pytest.mark.parametrize(
    ("source", "size", "count", "threads"),
    [
        ("files", 4000, 25_000, 1),
        pytest.param("files", 20_000, 1_000_000, 2, marks=pytest.mark.slow),
        pytest.param("tar", 20_000, 1_000_000, 2, marks=pytest.mark.slow),
    ],
)
def test_memory_descriptors_and_threads_stay_flat(tmp_path, source, size, count, threads):
    data_set(tmp_path, size)
    result = python(SCRIPT, tmp_path, source, count, threads, timeout=3600)
    assert result.returncode == 0, result.stderr[-2000:]
    bad, usages = json.loads(result.stdout)
    # By then each worker has met the huge image, and keeps some scratch memory from it. The least
    # of a stretch counts, since the rest of its buffers last for some batches.
    fifth = len(usages) // 5
    early, late = (
        list(map(min, zip(*part, strict=True)))
        for part in (usages[fifth : 2 * fifth], usages[-fifth:])
    )
    print(f"{bad} bad samples; memory, descriptors and threads went from {early} to {late}")
    assert bad >= 5 and late[0] - early[0] < 8 << 20 and late[1:] == early[1:]
