"""Saving, loading and showing graphs."""

import json

import numpy as np
import pytest
from cases import custom
from operator_cases import CASES
from support import ROOT, assert_same, class_folders, picture

import stoker
from stoker import Pipeline, fn, types
from stoker._graph import serialisation

STORED = ROOT / "tests/stored"


@pytest.mark.parametrize("name", CASES)
def test_every_operator_survives(name, tmp_path):
    class_folders(tmp_path)
    data, graph = CASES[name]

    @stoker.pipeline_def(batch_size=4, seed=3, enable_conditionals=True, prefetch_queue_depth=1)
    def definition():
        return graph(tmp_path if data is None else fn.external_source(name="x"))

    original = definition()
    if name in (*custom.CASES, "readers.mix"):
        with pytest.raises(TypeError, match="is a Python object"):
            original.serialize()
        return
    saved = original.serialize()
    loaded = Pipeline.deserialize(saved)
    assert saved == definition().serialize() == loaded.serialize()
    for _ in range(3):
        fed = {"x": data} if original._handle.program.sources else {}
        assert_same(loaded.run(**fed), original.run(**fed))


@stoker.pipeline_def(batch_size=6, num_threads=1, seed=9, enable_conditionals=True)
def stored_graph():
    fn.random.uniform()  # unused, but it takes a seed
    image = types.Constant(np.arange(48, dtype=np.uint8).reshape(4, 4, 3), layout="HWC")
    if fn.random.coin_flip():
        image = fn.flip(image)[1:, ::2]
    small = fn.resize(image, size=[1, 2], interp_type=types.INTERP_CUBIC, dtype=types.FLOAT)
    return small * fn.random.uniform(values=[1, 2.5]), fn.random.uniform(range=[0, 9], seed=4)


@pytest.mark.parametrize("version", [1, 2])
def test_every_stored_version_gives_the_batch_that_it_gave(version):
    pipeline = Pipeline.deserialize(filename=STORED / f"pipeline-{version}.json")
    expected = json.loads((STORED / "pipeline-1-batch.json").read_text())
    for tensors, values in zip(pipeline.run(), expected, strict=True):
        np.testing.assert_allclose(tensors.as_array(), values, rtol=1e-5)


def test_settings_are_kept_or_replaced_and_checkpoints_carry_over(tmp_path):
    original = stored_graph(output_dtype=types.FLOAT, output_ndim=[3, None])
    saved = original.serialize(filename=tmp_path / "graph")
    loaded = Pipeline.deserialize(filename=tmp_path / "graph", batch_size=2)
    assert (loaded.batch_size, loaded.num_threads, loaded.seed) == (2, 1, 9)
    assert loaded.output_ndim() == [3, None]

    original.run()
    resumed = Pipeline(6, checkpoint=original.checkpoint())
    resumed.deserialize_and_build(saved)
    assert_same(resumed.run(), original.run())


def test_lists_of_files_and_sinks(tmp_path):
    names = [str(path) for path in class_folders(tmp_path, 3)]

    def graph():
        fn.readers.file(files=names[:1], name="sink", preserve=True)
        return fn.readers.file(files=names, labels=[7, -8, 9])

    original = Pipeline(3)
    loaded = Pipeline.deserialize(original.serialize(graph))
    assert_same(loaded.run(), original.run())
    assert loaded.epoch_size("sink") == 1


def test_a_callback_cannot_be_saved():
    pipeline = stoker.pipeline_def(lambda: fn.external_source(lambda: [0]), batch_size=1)()
    with pytest.raises(TypeError, match=r"external_source.*`source` is a Python object; give"):
        pipeline.serialize()


def test_damage_is_refused_with_advice(tmp_path):
    saved = stored_graph().serialize()
    for text in (b"", b"\x00\x01", saved[:-5], b"[]", saved.replace(b'"seed": 9', b'"seed": 8')):
        (tmp_path / "graph").write_bytes(text)
        with pytest.raises(RuntimeError, match=r"graph: .*damaged.*serialise the pipeline again"):
            Pipeline.deserialize(filename=tmp_path / "graph")
    with pytest.raises(RuntimeError, match=r"version 3.*upgrade"):
        Pipeline.deserialize(saved.replace(b'"version": 2', b'"version": 3'))


@pytest.mark.parametrize(
    "change",
    [
        {"operator": "os.system"},
        {"inputs": [[99, 0]]},
        {"constants": {"what": 1}},
        {"device": "tpu"},
        {"branch": [0, 0]},
        {"origin": 0},
    ],
    ids=str,
)
def test_a_graph_that_is_whole_but_wrong_is_refused(change):
    fields = json.loads(stored_graph().serialize())
    fields["graph"]["nodes"][-1] |= change
    fields["sha256"] = serialisation._digest(fields["graph"])
    with pytest.raises(RuntimeError, match="cannot be loaded"):
        Pipeline.deserialize(json.dumps(fields))


def test_the_dot_file_has_every_node_and_keeps_names_as_text(tmp_path):
    def graph():
        return fn.flip(picture(2, 2), vertical=fn.random.coin_flip(), name='a"];\\')

    pipeline = stoker.pipeline_def(graph, batch_size=1)()
    pipeline.save_graph_to_dot_file(tmp_path / "plain.dot")
    text = (tmp_path / "plain.dot").read_text()
    assert text.count("shape=box") == text.count("->") == 3
    assert r'label="flip\na\"];\\\ncpu"' in text and 'label="vertical"' in text
    pipeline.save_graph_to_dot_file(tmp_path / "full.dot", show_tensors=True, use_colors=True)
    text = (tmp_path / "full.dot").read_text()
    assert (text.count("->"), text.count("color=")) == (6, 3)


@pytest.mark.parametrize("device", ["cpu", "mixed"])
def test_explain_shows_devices_and_fusions_and_spends_no_batch(gpu, tmp_path, device):
    class_folders(tmp_path)

    @stoker.pipeline_def(batch_size=4, seed=1)
    def validation():
        files, _ = fn.readers.file(file_root=tmp_path)
        images = fn.resize(fn.decoders.image(files, device=device), resize_shorter=40)
        return fn.crop_mirror_normalize(images, crop=[8, 8], mirror=fn.random.coin_flip())

    pipeline = validation()
    lines = pipeline.explain().splitlines()
    assert sum(line.startswith("stage") for line in lines) == 2
    [decoding] = [line for line in lines if "cpu Decode" in line]
    assert "% of its output: fn.decoders.image" in decoding
    place = "cpu" if device == "cpu" else "gpu"
    assert lines[-2].startswith(f"  {place} Resample: fn.resize (line")
    assert " + fn.crop_mirror_normalize (line" in lines[-2]
    assert lines[-1].startswith("without a kernel: fn.random.coin_flip")
    assert_same(pipeline.run(), validation().run())
    assert " + " not in validation(rewrite=False).explain()
