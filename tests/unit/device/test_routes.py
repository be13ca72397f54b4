"""That NVDEC and GPUDirect Storage really take their samples, and how routes are counted."""

import numpy as np
import pytest
from gpu_routes import assert_on_gpu
from support import build, exact, picture, samples

from stoker import fn
from stoker._device.routes import Route, RouteCounts, totals
from stoker.pipeline import GpuFallbackWarning


def clips(paths, device="gpu", **settings):
    def graph(lib):
        return fn.experimental.readers.video(filenames=paths, sequence_length=4, device=device)

    return build(graph, batch_size=len(paths), prefetch_queue_depth=1, **settings)


def test_nvdec_takes_h264_and_refuses_fields(gpu, tmp_path, request):
    from videos import write

    if request.config.getoption("--mock-cuda"):
        pytest.skip("the mock has no NVDEC")
    frames = [picture(144, 176, seed=n) for n in range(4)]
    fields = write(tmp_path / "b.mp4", frames, options={"x264-params": "interlaced=1"})
    pipeline = clips(paths := [write(tmp_path / "a.mp4", frames), fields])
    exact(samples(pipeline.run()[0]), samples(clips(paths, "cpu").run()[0]))
    route = pipeline.placement().routes["NVDEC"]
    assert (route.gpu, route.host, route.refused, len(route.reasons)) == (1, 0, 1, 1), route


def test_without_nvdec_each_clip_counts_for_the_host(emulated, tmp_path):
    from videos import write

    emulated.decoder_problem = "it has no NVDEC"
    pipeline = clips([write(tmp_path / "a.mp4", 4)], require_gpu=False)
    with pytest.warns(GpuFallbackWarning):
        pipeline.run()
    assert pipeline.placement().routes == {"NVDEC": Route(0, 1, 0, {"it has no NVDEC": 1})}


def test_direct_storage_takes_whole_arrays(gpu, tmp_path):
    np.save(tmp_path / "a", array := picture(100, 90))
    pipeline = build(lambda lib: fn.readers.numpy(file_root=tmp_path, device="gpu"), batch_size=1)
    exact(samples(pipeline.run()[0]), [array])
    route = pipeline.placement().routes["GPUDirect Storage"]
    if gpu.is_real and route.host:
        pytest.skip(next(iter(route.reasons)))
    assert_on_gpu(pipeline, "GPUDirect Storage", share=0.99)


def test_reasons_are_few_show_no_secret_and_add_up():
    counts = RouteCounts()
    for number in range(40):
        counts.add("NVDEC", 2, {"unused": 0}, {f"bad https://me:hunter2@host/{number}": 1})
    (route,) = counts.read().values()
    assert (route.gpu, route.host, route.refused, len(route.reasons)) == (80, 0, 40, 17)
    assert route.reasons["other reasons"] == 24 and "hunter2" not in repr(route)
    both = totals([counts, counts])["NVDEC"]
    assert (both.gpu, sum(both.reasons.values())) == (160, 80)
