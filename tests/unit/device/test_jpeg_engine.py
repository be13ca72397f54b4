"""How a batch is shared with the JPEG engine, alone and in a group, and how that is counted."""

import numpy as np
import pytest
from gpu_routes import assert_on_gpu
from PIL import Image
from support import assert_same, build, encode, picture, reference, samples, within_levels

import stoker
from stoker import PipelineError, fn, types
from stoker._engine.lookahead import device_slices, groups
from stoker._features.images.sharing import NO_ENGINE, OUTSIDE_SHARE
from stoker.pipeline import Route

JPEGS = [encode(picture(20 + i, 50 - i, seed=i), subsampling=0) for i in range(24)]


def decoding(files, device="mixed", **arguments):
    def graph(lib, x):
        return fn.decoders.image(x, device=device, **arguments)

    return build(graph, files, prefetch_queue_depth=1)


@pytest.fixture
def folder(tmp_path):
    for index, file in enumerate(JPEGS):
        (tmp_path / f"{index % 2}").mkdir(exist_ok=True)
        (tmp_path / f"{index % 2}/{index:02}.jpg").write_bytes(file)
    return tmp_path


@pytest.fixture
def sliced(monkeypatch):
    """Lists, for each batch that was launched as a slice of a group, whether that served."""
    launch, outcomes = device_slices.DeviceSlice.launch, []

    def noting(part, wait):
        outcomes.append((outputs := launch(part, wait)) is not None)
        return outputs

    monkeypatch.setattr(device_slices.DeviceSlice, "launch", noting)
    return outcomes


@stoker.pipeline_def(batch_size=4, num_threads=2, seed=3)
def reading(folder, device="mixed", **arguments):
    files, labels = fn.readers.file(file_root=folder, random_shuffle=True)
    images = fn.decoders.image_random_crop(files, device=device, **arguments)
    moved = labels if device == "cpu" else labels.gpu()
    return images, fn.flip(images), labels, moved, images


def stream(pipeline, count):
    found = []
    while len(found) < count:
        found += samples(pipeline.run()[0])
    return found[:count]


@pytest.mark.parametrize("load", [0, 0.25, 0.65, 1])
def test_the_share_is_the_load(emulated, load):
    pipeline = decoding(JPEGS[:20] * 5, hw_decoder_load=load)
    pipeline.run()
    count = len(emulated.decoded)
    assert abs(count - 100 * load) <= 2 * (0 < load < 1)
    reasons = {OUTSIDE_SHARE: 100 - count} if load < 1 else {}
    assert pipeline.placement().routes == {"JPEG": Route(count, 100 - count, 0, reasons)}


def test_which_decoder_has_a_sample_depends_only_on_its_place(emulated, folder, sliced):
    emulated.jpeg_error = 1
    first = stream(reading(folder, prefetch_queue_depth=1), 72)
    assert not sliced
    for settings in {"batch_size": 3, "num_threads": 1}, {"batch_size": 6}:
        assert all(map(np.array_equal, stream(reading(folder, **settings), 72), first))
    assert sliced and all(sliced)
    on_cpu = stream(reading(folder, "cpu"), 72)
    assert 24 - 6 < sum(map(np.array_equal, first, on_cpu)) < 24 + 6


def test_groups_equal_the_cpu(gpu, folder, sliced):
    pipeline, on_cpu = reading(folder, jpeg_fancy_upsampling=True), reading(folder, "cpu")
    tolerance = within_levels(8, 1.5) if gpu.is_real else within_levels(0, 0)
    for _ in range(20):
        outputs, expected = pipeline.run(), on_cpu.run()
        assert_same(outputs, expected, tolerance)
        assert [it.source_info() for it in outputs[1]] == [it.source_info() for it in expected[1]]
        assert outputs[0].data_ptr() != outputs[4].data_ptr()
    assert len(sliced) > 15 and all(sliced)
    assert_on_gpu(pipeline, share=0.5)


@pytest.mark.parametrize("subsampling", ["4:4:4", "4:2:2", "4:2:0"])
def test_a_window_lies_where_it_was_asked_for(gpu, subsampling):
    """Luma is noise, so a window that is out by one pixel is far from Pillow's."""
    noise = np.random.default_rng(0).integers(60, 190, (96, 128, 1), np.uint8)
    file = encode(noise + np.uint8([0, 20, 50]), subsampling=subsampling, quality=95)
    starts = [np.array([x, y], np.int32) for y in (0, 1, 17) for x in (0, 3, 16, 65)]

    def graph(lib, files, start):
        window = {"start": start, "shape": [63, 37]}
        return fn.decoders.image_slice(files, device="mixed", hw_decoder_load=1, **window)

    pipeline = build(graph, [file] * len(starts), starts, prefetch_queue_depth=1)
    for found, (x, y) in zip(samples(pipeline.run()[0]), starts, strict=True):
        within_levels(8, 1.5)(found, reference(file, "RGB")[y : y + 37, x : x + 63])
    assert_on_gpu(pipeline, share=0.99)


def test_only_whole_upright_baseline_files_are_offered(emulated):
    exif = Image.Exif()
    exif[0x0112] = 3
    files = [
        encode(picture(10, 9)),
        encode(picture(11, 9), progressive=True),
        encode(picture(12, 9), "JPEG2000"),
        encode(picture(13, 9), exif=exif),
        encode(picture(14, 9))[:-2],
        encode(picture(15, 9), "PNG"),
        encode(picture(40, 40)),
    ]
    pipeline = decoding(files, hw_decoder_load=1, reduce_to=8)
    assert_same(pipeline.run(), decoding(files, "cpu", reduce_to=8).run())
    assert [height for _, _, height, _ in emulated.decoded] == [10]
    route = pipeline.placement().routes["JPEG"]
    assert (route.gpu, route.host, list(route.reasons.values())) == (1, 6, [4, 1, 1])


def test_what_the_engine_refuses_goes_to_the_host_and_is_shown(emulated):
    emulated.refuses = lambda request: request.height in (21, 22, 25)
    pipeline = decoding(JPEGS[:8], hw_decoder_load=1)
    assert_same(pipeline.run(), decoding(JPEGS[:8], "cpu").run())
    reason = "the engine does not support the file or its window"
    assert pipeline.placement().routes == {"JPEG": Route(5, 0, 3, {reason: 3})}
    assert pipeline.stats().routes == pipeline.placement().routes
    shown = f"JPEG: 5 samples on the GPU, 0 left to the host, 3 refused\n{3:12}  {reason}"
    assert shown in repr(pipeline.stats())
    with pytest.raises(AssertionError):
        assert_on_gpu(pipeline)


def test_a_failed_call_leaves_its_samples_to_the_host(emulated, folder, sliced):
    emulated.fails_to_decode = lambda requests: len(JPEGS[5]) in requests["size"]
    pipeline, on_cpu = reading(folder), reading(folder, "cpu")
    for _ in range(18):
        assert_same(pipeline.run(), on_cpu.run())
    route = pipeline.placement().routes["JPEG"]
    assert route.reasons["the engine failed"] == route.refused > 0 and not all(sliced)
    assert 18 * 4 <= route.gpu + route.host + route.refused <= 18 * 4 + 4 * 12  # none counts twice


def test_without_an_engine_the_host_decodes_all_and_that_is_no_fallback(emulated):
    emulated.has_jpeg_engine = False
    pipeline = decoding(JPEGS[:3])
    assert_same(pipeline.run(), decoding(JPEGS[:3], "cpu").run())
    assert pipeline.placement().reason is None
    assert pipeline.placement().routes == {"JPEG": Route(0, 3, 0, {NO_ENGINE: 3})}


def test_copies_do_not_grow_with_the_batch(emulated, monkeypatch):
    pipeline, copies = decoding(JPEGS * 4), []
    pipeline.build()
    driver = pipeline._handle.program.gpu.driver
    copy = driver.copy
    monkeypatch.setattr(driver, "copy", lambda *given: copies.append(copy(*given)))
    outputs = pipeline.run()
    assert len(copies) == 2  # the host's pixels, and a table
    assert_same(outputs, decoding(JPEGS * 4, "cpu").run())


def test_a_bad_file_in_a_group_fails_only_its_own_batch(emulated, folder, sliced):
    (folder / "1/07.jpg").write_bytes(JPEGS[7][:-200])
    pipeline, on_cpu, failures = reading(folder), reading(folder, "cpu"), 0
    for _ in range(24):
        try:
            expected = on_cpu.run()
        except PipelineError:
            failures += 1
            with pytest.raises(PipelineError, match=r"07\.jpg.*cut short"):
                pipeline.run()
        else:
            assert_same(pipeline.run(), expected)
    assert failures and any(sliced) and not all(sliced)


def test_a_group_that_lacks_memory_explains_it_as_one_batch_would(emulated, folder, sliced):
    pipeline = reading(folder)
    stream(pipeline, 40)
    emulated.capacity = 0
    with pytest.raises(PipelineError, match="GPU 0 is out of memory"):
        stream(pipeline, 200)
    assert not all(sliced)


def test_a_graph_that_waits_for_the_gpu_tries_one_group(emulated, folder, monkeypatch):
    def graph(lib, device):
        images = fn.decoders.image(fn.readers.file(file_root=folder)[0], device=device)
        return fn.cast(images.cpu(), dtype=types.INT16)

    expected = stream(build(lambda lib: graph(lib, "cpu"), batch_size=1), 12)
    plan_group, tried = groups.Lookahead._plan_group, []
    monkeypatch.setattr(groups, "_PAUSE", 1)
    monkeypatch.setattr(
        groups.Lookahead, "_plan_group", lambda *given: tried.append(plan_group(*given))
    )
    found = stream(build(lambda lib: graph(lib, "mixed"), batch_size=1), 12)
    assert all(map(np.array_equal, found, expected)) and len(tried) <= 2
