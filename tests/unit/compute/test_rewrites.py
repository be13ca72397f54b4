"""Rewrite rules and vectorised kernels save work, and change no bit of any result."""

import numpy as np
import pytest
from chains import SIZES, apply, array_cases, arrays, chains
from hypothesis import given, settings
from hypothesis import strategies as st
from support import assert_same, build, encode, load_reference, picture

from stoker import fn, math, newaxis, types
from stoker._engine import job
from stoker._engine.workers import Workers

JPEGS = [encode(picture(*size, seed=i), subsampling=i % 3) for i, size in enumerate(SIZES)]
FILES = [*JPEGS, encode(picture(30, 30), "PNG")]


@settings(max_examples=400)
@given(array_cases())
def test_the_tuned_path_equals_the_plain_definitions_run_as_written(case):
    layout, dtype, steps = case

    def outputs(rewrite):
        graph = lambda lib, x: apply(steps, x)  # noqa: E731
        with build(
            graph, arrays(layout, dtype), layout=layout, rewrite=rewrite, prefetch_queue_depth=1
        ) as pipeline:
            return pipeline.run()

    tuned, as_written = outputs(True), outputs(False)
    assert_same(tuned, as_written)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(job, "load", load_reference)
        assert_same(tuned, outputs(False))


def test_patching_the_lookup_does_choose_the_kernel(monkeypatch):
    """Otherwise the test above would compare the tuned kernels with themselves."""
    asked, find = [], job.load
    monkeypatch.setattr(job, "load", lambda it: asked.append(it.name) or find(it))
    build(lambda lib, x: fn.resize(x, size=3), [picture(9, 9)]).run()
    assert "resample" in asked


@settings(max_examples=150)
@given(st.lists(chains("HWC", types.UINT8), min_size=1, max_size=3))
def test_branches_from_one_decoder(branches):
    def graph(lib, files):
        images = fn.decoders.image(files)
        return [apply(steps, images) for steps in branches]

    assert_same(*(build(graph, FILES, rewrite=rewrite).run() for rewrite in (True, False)))


@pytest.fixture
def jobs(monkeypatch):
    """Each job that is submitted, as a list of (kernel, bytes that it writes for sample 0)."""
    seen, submit = [], Workers.submit

    def spy(self, job, *rest):
        sizes = [int(job.columns[task.operands[0]].sizes[0]) for task in job.tasks]
        seen.append([(task.account.kernel, n) for task, n in zip(job.tasks, sizes, strict=True)])
        return submit(self, job, *rest)

    monkeypatch.setattr(Workers, "submit", spy)
    return seen


def run_once(graph, **options):
    build(
        lambda lib, files: graph(files),
        [encode(picture(200, 300))],
        prefetch_queue_depth=1,
        **options,
    ).run()


def training(files):
    images = fn.resize(fn.decoders.image_random_crop(files), size=[32, 32])
    images = fn.crop_mirror_normalize(fn.flip(images), mean=3, mirror=fn.random.coin_flip())
    return fn.cast(images, dtype=types.FLOAT16)


def test_training_is_two_stages_and_three_kernels(jobs):
    run_once(training)
    assert [[kernel for kernel, _ in job] for job in jobs] == [
        ["read_image_header"],
        ["decode_jpeg", "resample"],
    ]


def test_rules_can_be_turned_off(jobs):
    run_once(training, rewrite=False)
    assert [kernel for kernel, _ in jobs[1]] == ["decode_jpeg", "resample", "copy", "copy", "copy"]


def test_a_crop_becomes_the_decoders_region(jobs):
    run_once(lambda files: fn.crop(fn.decoders.image(files), crop=[10, 20]))
    assert jobs[1] == [("decode_jpeg", 10 * 20 * 3)]


def test_a_crop_moves_through_the_resampler_into_the_decoder(jobs):
    run_once(
        lambda files: fn.crop(
            fn.resize(fn.decoders.image(files), resize_shorter=100), crop=[20, 20]
        )
    )
    (_, decoded), resampled = jobs[1]
    assert resampled == ("resample", 20 * 20 * 3)
    assert 40 * 40 * 3 < decoded <= 50 * 50 * 3


def test_two_consumers_share_the_union_of_their_regions(jobs):
    def graph(files):
        images = fn.decoders.image(files)
        return [fn.crop(images, crop=[10, 10], crop_pos_x=0.0, crop_pos_y=y) for y in (0.0, 0.5)]

    run_once(graph)
    assert jobs[1] == [("decode_jpeg", 105 * 10 * 3), ("copy", 300), ("copy", 300)]


def test_a_value_that_ends_a_stage_early_is_not_computed_again(jobs):
    def graph(files):
        images = fn.decoders.image(files, output_type=types.GRAY)
        return fn.crop_mirror_normalize(images, mirror=fn.resize(images, size=[1, 1]))

    run_once(graph)
    kernels = [[kernel for kernel, _ in job] for job in jobs]
    assert kernels[1:] == [["decode_jpeg", "resample"], ["copy"]]


WHOLE = 200 * 300 * 3


def test_a_chain_with_casts_and_a_shared_intermediate_is_one_pass(jobs):
    def graph(files):
        x = fn.cast(fn.decoders.image(files), dtype=types.FLOAT) - np.float32([1, 2, 3])
        gain = fn.random.uniform(range=[0, 1]) * 2 + 1
        return fn.cast(math.clamp(x * x * gain + x, 0, 255), dtype=types.UINT8)

    run_once(graph)
    assert jobs[1:] == [[("decode_jpeg", WHOLE), ("evaluate", WHOLE)]]


def test_an_intermediate_that_is_needed_elsewhere_or_repeated_is_computed_once(jobs):
    def graph(files):
        x = fn.decoders.image(files) * 0.5 + 1
        return x * 2 + 1, x + math.exp(x[:1] / 99)

    run_once(graph)
    sizes = sorted(size for kernel, size in jobs[1] if kernel == "evaluate")
    assert sizes == [4 * WHOLE // 200] + [4 * WHOLE] * 3


@pytest.mark.parametrize(
    ("step", "count", "most_passes"),
    [
        (lambda total, x, n: total * 3 + n, 1000, 55),
        (lambda total, x, n: total ^ x[n % 5], 100, 4),
        (lambda total, x, n: (total > n) + ~(total << 1) + total, 40, 8),
    ],
    ids=["numbers", "inputs", "shared"],
)
def test_a_chain_too_long_for_one_kernel_takes_a_few(jobs, step, count, most_passes):
    data = np.random.default_rng(0).integers(0, 99, (5, 400), np.int32)

    def graph(lib, x):
        total = x[0]
        for n in range(count):
            total = step(total, x, n)
        return total

    [found] = build(graph, [data], prefetch_queue_depth=1).run()
    np.testing.assert_array_equal(found.at(0), graph(None, data), strict=True)
    assert 1 < len(jobs[0]) <= most_passes


def test_a_crop_moves_through_an_expression_into_the_decoder(jobs):
    run_once(lambda files: (fn.decoders.image(files) / np.float32([1, 2, 3]))[5:15, -20:])
    assert jobs[1] == [("decode_jpeg", 600), ("recolour", 2400)]


def test_indexing_joins_its_producer_even_where_it_drops_and_adds_axes(jobs):
    run_once(lambda files: fn.decoders.image(files)[newaxis, 7, 10:30])
    run_once(lambda files: fn.resize(fn.decoders.image(files), size=[9, 9])[::-1, 2])
    assert jobs[1] == [("decode_jpeg", 60)]
    assert [kernel for kernel, _ in jobs[3]] == ["decode_jpeg", "resample"]


def test_a_strided_slice_decodes_only_its_bounding_box(jobs):
    run_once(lambda files: fn.cast(fn.decoders.image(files)[10:31:10, 9::-3], dtype=types.INT16))
    assert jobs[1] == [("decode_jpeg", 21 * 10 * 3), ("copy", 3 * 4 * 3 * 2)]


def test_a_shape_needs_no_pixels_and_tiny_expressions_no_kernel(jobs):
    def graph(files):
        shape = (fn.resize(fn.decoders.image(files), resize_shorter=50) * 2).shape()
        return fn.cast(shape[1::-1] * fn.random.uniform() + shape[0], dtype=types.INT32)

    run_once(graph)
    assert [[kernel for kernel, _ in job] for job in jobs] == [["read_image_header"]]
