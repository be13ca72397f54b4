"""`on_error`: a bad sample does not end a run, and nothing is mismatched or lost in silence."""

import numpy as np
import pytest
from support import assert_same, encode, exact, picture, samples

import stoker
from stoker import Loader, PipelineError, fn
from stoker.plugin._iterator import BaseIterator
from stoker.plugin.base_iterator import LastBatchPolicy

COUNT, BAD = 24, {1, 2, 7, 13, 23}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Each image and mask is filled with its number. They go bad in different ways and stages."""
    root = tmp_path_factory.mktemp("pairs")
    for number in range(COUNT):
        for kind in ("image", "mask"):
            data = encode(np.full((9, 9, 3), number, np.uint8), "PNG")
            (root / f"{kind}{number}").write_bytes(data.tobytes())
    (root / "image1").unlink()
    (root / "image2").write_text("not an image")
    (root / "mask7").write_bytes(encode(picture(64, 64))[:-300].tobytes())
    (root / "mask13").write_bytes(b"")
    (root / "image23").write_bytes(encode(picture(2, 2), "PNG").tobytes())  # too small to crop
    return root


def pairs(root, device="cpu", conditional=False, reading=None, **options):
    def definition():
        outputs = []
        for kind in ("image", "mask"):
            names = [f"{kind}{number}" for number in range(COUNT)]
            data, labels = fn.readers.file(file_root=root, files=names, seed=3, **reading or {})
            image = fn.decoders.image(data, device=device)
            if conditional and fn.random.coin_flip():
                image = fn.crop(fn.flip(image), crop=[4, 4])
            else:
                image = fn.crop(image, crop=[4, 4])
            outputs.append(image[0, 0, 0])
        return *outputs, labels[0], fn.random.uniform()

    options = {"batch_size": 6, "seed": 1, "enable_conditionals": conditional} | options
    return stoker.pipeline_def(definition, **options)()


def step(pipeline):
    image, mask, label, drawn = (np.array(samples(output)) for output in pipeline.run())
    exact(image, label)
    exact(mask, label)
    return label, drawn, pipeline.validity_mask()


@pytest.mark.parametrize("conditional", [False, True])
@pytest.mark.parametrize("device", ["cpu", "mixed"])
def test_replacing_keeps_batches_full_and_paired(files, device, conditional, gpu, caplog):
    pipeline = pairs(files, device, conditional, on_error="replace")
    for first in range(0, COUNT, 6):
        labels, _, valid = step(pipeline)
        due = np.arange(first, first + 6)
        exact(valid, [number not in BAD for number in due])
        exact(labels[valid], due[valid])
        assert BAD.isdisjoint(labels)
    listed = {sample.source: sample for sample in pipeline.bad_samples()}
    assert listed.keys() == {"image1", "image2", "mask7", "mask13", "image23"}
    assert (listed["image23"].operator, listed["mask7"].cause) == (
        "fn.crop",
        "the file is cut short",
    )
    assert all(name in caplog.text for name in listed)


def test_replacing_is_repeatable_and_resumes(files):
    options = {"on_error": "replace", "reading": {"random_shuffle": True}}
    pipeline = pairs(files, **options)
    steps = [(pipeline.checkpoint(), pipeline.run()) for _ in range(6)]
    for checkpoint, expected in steps:
        other = pairs(
            files, checkpoint=checkpoint, num_threads=3, prefetch_queue_depth=4, **options
        )
        assert_same(other.run(), expected)


@pytest.mark.parametrize("conditional", [False, True])
def test_dropping_leaves_the_other_samples_as_they_were(files, conditional):
    dropping, replacing = (
        pairs(files, "cpu", conditional, on_error=p) for p in ("drop", "replace")
    )
    for _ in range(5):
        labels, drawn, valid = step(replacing)
        for kept, expected in zip(step(dropping), (labels, drawn, valid), strict=True):
            exact(kept, expected[valid])


def test_a_batch_never_shrinks_to_nothing(files):
    pipeline = pairs(files, on_error="drop", batch_size=1)
    assert [step(pipeline)[2].tolist() for _ in range(4)] == [[True], [False], [False], [True]]


@pytest.mark.parametrize("policy", ["replace", "drop"])
def test_a_loader_gives_each_good_sample_once_in_equal_steps(files, policy):
    options = {"world_size": 2, "shuffle": True, "extras": ["valid", "index"], "last_batch": "pad"}
    loaders = [
        Loader(pairs(files, on_error=policy, batch_size=5), rank=n, **options) for n in (0, 1)
    ]
    seen = []
    for steps in zip(*loaders, strict=True):
        for image, mask, _, _, valid, index in steps:
            exact(image, index)
            exact(mask, index)
            seen += index[valid].tolist()
    assert sorted(seen) == sorted(set(range(COUNT)) - BAD)


def test_a_loader_that_raises_has_spent_the_step(files):
    loader = Loader(pairs(files))
    with pytest.raises(PipelineError, match="image1"):
        list(loader)
    assert loader.state_dict()["done"] == 6


def test_an_iterators_partial_batch_loses_only_its_bad_samples(files):
    class Labels(BaseIterator):
        def _hand_over(self, batches):
            return batches[0]["c"].tolist()

    pipeline = pairs(files, on_error="drop", batch_size=10)
    iterator = Labels(
        pipeline, list("abcd"), COUNT, None, False, False, LastBatchPolicy.PARTIAL, True
    )
    assert [label for batch in iterator for label in batch] == sorted(set(range(COUNT)) - BAD)


@pytest.mark.parametrize(("policy", "expected"), [("replace", [0, 3, 3, 3]), ("drop", [0, 3])])
def test_external_inputs_stay_paired_with_readers(files, policy, expected):
    @stoker.pipeline_def(batch_size=4, on_error=policy)
    def pipeline():
        data, _ = fn.readers.file(file_root=files, files=[f"image{n}" for n in range(4)])
        return fn.decoders.image(data)[0, 0, 0], fn.external_source([np.arange(4)])

    for output in pipeline().run():
        exact(samples(output), expected)


@pytest.mark.parametrize("policy", ["replace", "drop"])
def test_mostly_bad_data_stops_the_run(files, policy):
    def pipeline(names, **options):
        def definition():
            return fn.decoders.image(fn.readers.file(file_root=files, files=names)[0])

        return stoker.pipeline_def(definition, batch_size=8, on_error=policy, **options)()

    mostly_bad = ["image2"] * 3 + ["image0"]
    with pytest.raises(PipelineError, match=r"(?s)image2.*more than the `error_limit` of 0\.5"):
        stopping = pipeline(mostly_bad)
        [stopping.run() for _ in range(20)]
    patient = pipeline(mostly_bad, error_limit=0.9)
    assert all(len(patient.run()[0]) >= 2 for _ in range(20))
    with pytest.raises(PipelineError, match="no good sample"):
        pipeline(["image2"], error_limit=1).run()


def test_an_error_that_is_no_samples_fault_is_raised():
    pipeline = stoker.pipeline_def(lambda: fn.flip(np.zeros(3)), batch_size=2, on_error="drop")
    with pytest.raises(PipelineError, match="no layout"):
        pipeline().run()
