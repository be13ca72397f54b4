"""Graphs with `gpu` and `mixed` operators, on a GPU and without one."""

import warnings

import numpy as np
import pytest
from chains import apply, array_cases, arrays, chains
from gpu_routes import assert_on_gpu
from hypothesis import given, settings
from hypothesis import strategies as st
from support import assert_same, build, class_folders, encode, picture, python, within_levels

import stoker
from stoker import PipelineError, fn, types
from stoker.pipeline import GpuFallbackWarning, Placement
from stoker.tensors import TensorListCPU, TensorListGPU

JPEGS = [encode(picture(60 + 9 * i, 90 - 5 * i, seed=i), subsampling=0) for i in range(8)]


@stoker.pipeline_def(batch_size=4, num_threads=2, seed=5)
def training(folder, device="mixed", size=24, **decoding):
    files, labels = fn.readers.file(file_root=folder, random_shuffle=True)
    images = fn.decoders.image_random_crop(
        files, device=device, jpeg_fancy_upsampling=True, **decoding
    )
    images = fn.resize(images, size=size)
    images = fn.crop_mirror_normalize(images, mean=100, mirror=fn.random.coin_flip())
    return images, labels if device == "cpu" else labels.gpu()


def decoding(files, device="mixed", **arguments):
    return build(
        lambda lib, x: fn.decoders.image(x, device=device, **arguments),
        files,
        prefetch_queue_depth=1,
    )


def nvjpeg(gpu):
    return within_levels(255, 2) if gpu.is_real else within_levels(0, 0)


@pytest.mark.parametrize("load", [0, 0.5, 1])
def test_training_equals_the_cpu(gpu, tmp_path, load):
    class_folders(tmp_path)
    pipeline, on_cpu = training(tmp_path, hw_decoder_load=load), training(tmp_path, "cpu")
    for _ in range(7):
        outputs = pipeline.run()
        assert_same(outputs, on_cpu.run(), nvjpeg(gpu) if load else within_levels(0, 0))
    assert [type(tensors) for tensors in outputs] == [TensorListGPU] * 2
    assert outputs[0][0].source_info().endswith(".jpg")
    assert pipeline.placement() == Placement("cuda:0")
    if load:
        assert_on_gpu(pipeline, share=0.7 * load)


@settings(max_examples=120)
@given(array_cases(), st.integers(0, 5), st.booleans())
def test_any_chain_equals_the_cpu_wherever_it_crosses_over(gpu, case, crossing, rewrite):
    layout, dtype, steps = case

    def outputs(move):
        def graph(lib, x):
            return apply(steps[crossing:], move(apply(steps[:crossing], x)))

        return build(
            graph, arrays(layout, dtype), layout=layout, rewrite=rewrite, prefetch_queue_depth=1
        ).run()

    assert_same(outputs(lambda x: x.gpu()), outputs(lambda x: x))


@settings(max_examples=40)
@given(st.lists(chains("HWC", types.UINT8), min_size=1, max_size=3))
def test_branches_from_one_mixed_decoder(emulated, branches):
    def outputs(device):
        def graph(lib, files):
            images = fn.decoders.image(files, device=device)
            return [apply(steps, images) for steps in branches]

        return build(graph, JPEGS[:4], prefetch_queue_depth=1).run()

    assert_same(outputs("mixed"), outputs("cpu"))


def test_values_cross_in_both_directions_and_arguments_may_come_from_the_gpu(gpu):
    def graph(lib, images, to_gpu=lambda x: x.gpu()):
        small = fn.resize(to_gpu(images), size=[5, 6])
        flipped = fn.flip(small.cpu(), vertical=to_gpu(fn.random.coin_flip()))
        return small, flipped, fn.cast(to_gpu(flipped), dtype=types.INT16), small

    images = [picture(20, 9 + i, seed=i) for i in range(5)]
    outputs = build(graph, images).run()
    assert_same(outputs, build(lambda lib, x: graph(lib, x, lambda y: y), images).run())
    assert [type(x) for x in outputs] == [
        TensorListGPU,
        TensorListCPU,
        TensorListGPU,
        TensorListGPU,
    ]
    assert outputs[0].data_ptr() != outputs[3].data_ptr()


def test_a_cpu_operator_refuses_a_gpu_input_where_it_is_written():
    with pytest.raises(ValueError, match=r"add `\.cpu\(\)`"):
        fn.flip(fn.external_source(name="x").gpu(), device="cpu")


def test_a_batch_is_one_launch_and_only_the_crop_is_decoded_and_uploaded(emulated):
    def graph(lib, files):
        images = fn.decoders.image(files, device="mixed", hw_decoder_load=0.5)
        images = fn.flip(fn.resize(images, size=[200, 200]))
        return fn.crop_mirror_normalize(images, crop=[20, 20])

    build(graph, [encode(picture(200, 200))] * 8, prefetch_queue_depth=1).run()
    assert len(emulated.launched) == 1
    assert [(height, width) for _, _, height, width in emulated.decoded] == [(28, 28)] * 5
    assert emulated.copied < 3 * 28 * 28 * 3 + 4000  # the rest is tables


@pytest.mark.parametrize("colours", [types.RGB, types.BGR, types.GRAY, types.YCbCr])
def test_every_kind_of_file_decodes_as_on_the_cpu(gpu, colours):
    pytest.importorskip("imagecodecs")
    from image_files import EXAMPLES

    files = [example.file for example in EXAMPLES.values()]
    arguments = {"output_type": colours, "hw_decoder_load": 1, "jpeg_fancy_upsampling": True}
    pipeline = decoding(files, **arguments)
    assert_same(pipeline.run(), decoding(files, "cpu", **arguments).run(), nvjpeg(gpu))
    if colours is not types.YCbCr:
        assert_on_gpu(pipeline, refused=3)  # such as 4:1:1


def test_a_cut_file_fails_as_on_the_cpu_and_the_next_batch_works(gpu):
    batches = [[JPEGS[0], JPEGS[1][:-200]], JPEGS[:2]]

    def graph(lib):
        files = fn.external_source(batches, cycle=True)
        return fn.decoders.image_crop(files, crop=[8, 8], device="mixed", hw_decoder_load=1)

    pipeline = build(graph, batch_size=2)
    for _ in range(6):
        with pytest.raises(PipelineError, match=r"image_crop.*sample 1.*cut short"):
            pipeline.run()
        assert pipeline.run()[0].shape() == [(8, 8, 3)] * 2


def test_each_pipeline_has_its_own_device(emulated):
    def graph(lib):
        return fn.random.uniform(device="gpu")

    assert [build(graph, device_id=number).run()[0].device_id() for number in (1, 0)] == [1, 0]
    with pytest.raises(ValueError, match="there are 2 GPUs"):
        build(graph, device_id=2).build()


def test_only_the_consumer_waits_for_the_gpu(emulated, tmp_path):
    class_folders(tmp_path)
    pipeline = training(tmp_path)
    for _ in range(6):
        pipeline.run()
    assert set(emulated.waiters) == {"MainThread"}
    emulated.waiters.clear()
    pipeline.run(emulated.new_stream())
    assert not emulated.waiters


def test_memory_stays_flat_and_close_gives_it_back(emulated, tmp_path):
    class_folders(tmp_path)
    pipeline, stream, usage = training(tmp_path), emulated.new_stream(), []
    for _ in range(100):
        kept = pipeline.run(stream)[0]
        usage.append(emulated.bytes_in_use)
    assert max(usage) < 30 * 4 * 3 * 24 * 24 * 4  # however far behind the stream is
    pipeline.close()
    assert emulated.bytes_in_use == 4 * 3 * 24 * 24 * 4
    assert np.isfinite(kept.as_cpu().as_array()).all()
    del kept
    assert (emulated.bytes_in_use, emulated.pinned) == (0, {})


def test_running_out_of_memory_states_the_sizes_and_is_survived(gpu):
    sizes = iter([4, 2**19, 4])

    def graph(lib, images):
        size = fn.external_source(lambda: np.full(2, next(sizes), np.float32))
        return fn.resize(images.gpu(), size=size)

    pipeline = build(graph, [picture(3, 3, 1)] * 2, prefetch_queue_depth=1)
    first = pipeline.run()
    complaint = (
        r"fn.resize.*GPU 0 is out of memory.*needs 512.00 GiB more.*holds .*iB.* of .* GiB is free"
    )
    with pytest.raises(PipelineError, match=complaint):
        pipeline.run()
    assert_same(pipeline.run(), first)


def test_without_a_gpu_the_same_graph_runs_with_one_warning(no_gpu, tmp_path):
    class_folders(tmp_path)
    pipeline = training(tmp_path, device_id=0)
    with pytest.warns(
        GpuFallbackWarning, match=r"this machine has none.*runs on the CPU"
    ) as caught:
        outputs = [pipeline.run() for _ in range(3)]
    assert [warning.filename for warning in caught] == [__file__]
    assert_same(outputs[0], training(tmp_path, "cpu").run())
    assert pipeline.placement() == Placement("cpu", "this machine has none")


def test_a_graph_that_asks_for_no_gpu_looks_for_none(no_gpu, tmp_path):
    class_folders(tmp_path)
    with warnings.catch_warnings(action="error"):
        assert training(tmp_path, "cpu", device_id=0, require_gpu=True).placement() == Placement(
            "cpu"
        )


def test_the_fallback_can_be_made_an_error(no_gpu, tmp_path, monkeypatch):
    class_folders(tmp_path)
    with pytest.raises(PipelineError, match="a GPU is required, but this machine has none"):
        training(tmp_path, require_gpu=True).build()
    monkeypatch.setenv("STOKER_REQUIRE_GPU", "1")
    with pytest.raises(PipelineError, match="required"):
        training(tmp_path).build()


def test_without_a_decoding_library_the_host_decodes_for_the_gpu(emulated):
    emulated.decoder_problem = "the library is missing"
    pipeline = build(lambda lib, x: fn.decoders.image(x, device="mixed"), JPEGS, require_gpu=False)
    with pytest.warns(GpuFallbackWarning, match=r"library is missing.*on the host"):
        assert_same(pipeline.run(), decoding(JPEGS, "cpu").run())
    assert pipeline.placement() == Placement("cuda:0", "the library is missing")
    assert set(pipeline.placement().routes["JPEG"].reasons) == {"the library is missing"}


def test_a_forked_child_gets_a_clear_error(emulated, monkeypatch):
    pipeline = build(lambda lib: fn.random.uniform(device="gpu"))
    pipeline.run()
    with monkeypatch.context() as patch, pytest.raises(RuntimeError, match=r"forked.*'spawn'"):
        patch.setattr("os.getpid", lambda: -1)
        pipeline.run()


def test_info_reports_the_machine():
    result = python("from stoker.cli import main; raise SystemExit(main(['info']))")
    labels = [line.split(":")[0] for line in result.stdout.splitlines()]
    assert {"stoker", "libraries", "extra cuda13", "processor", "kernel cache"} <= set(labels)
    assert result.returncode == 0 and any(label.startswith("GPU") for label in labels)
