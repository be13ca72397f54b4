"""Rewrite rules and vectorised kernels save work, and change no bit of any result."""

import pytest
from chains import SIZES, apply, array_cases, arrays, chains
from hypothesis import given, settings
from hypothesis import strategies as st
from support import assert_same, build, encode, picture

from stoker import fn, types
from stoker._engine import workers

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
        find = workers.kernel
        plain = {"copy": "copy_plainly", "resample": "resample_plainly"}
        patch.setattr(workers, "kernel", lambda name: find(plain.get(name, name)))
        assert_same(tuned, outputs(False))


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
    seen, submit = [], workers.Workers.submit

    def spy(self, job, rank):
        sizes = [int(job.columns[places[0]].sizes[0]) for places in job._operands]
        seen.append([(step.kernel, size) for step, size in zip(job.steps, sizes, strict=True)])
        return submit(self, job, rank)

    monkeypatch.setattr(workers.Workers, "submit", spy)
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
        ["read_jpeg_header"],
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
