"""Operators that users register. Each test has a process of its own, since registering is final."""

import os
import shutil
import subprocess
import textwrap

import numpy as np
import pytest
from support import ROOT, python

from stoker import custom, plugin_manager

pytestmark = pytest.mark.thorough

EXAMPLES = ROOT / "examples" / "native"
PRELUDE = """
import sys, numpy as np, pytest, stoker
from stoker import custom, fn, plugin_manager
from support import assert_same, build, picture, run, samples
IMAGES = [picture(5 + n, 9 - n, seed=n) for n in range(4)]
"""


def check(script, *arguments, **environment):
    result = python(PRELUDE + textwrap.dedent(script), *arguments, **environment)
    assert result.returncode == 0, result.stderr


def test_an_operator_appears_in_every_front_end():
    check("""
        import stoker.dynamic as ndd  # one front end is loaded before, and `ops` after

        class Noise(custom.Seeded, name="acme.add_noise"):
            "Adds one random number to each sample."
            inputs = (custom.Input("images", "Images.", layouts=("HWC",)),)
            scale = custom.per_sample(custom.FLOAT, 1.0, "The largest amount.")

            def plan(self, images):
                amounts = self.streams().uniform(1)[:, 0] * self.scale
                return self.map_samples(lambda n, x: x + amounts[n], images, layout=images.layout)

        def graph(lib, x):
            return fn.acme.add_noise(fn.flip(x), scale=fn.random.uniform(range=[8, 9]), seed=1)

        def by_class(lib, x):
            return lib.ops.acme.AddNoise(seed=1)(fn.flip(x), scale=fn.random.uniform(range=[8, 9]))

        outputs = build(graph, IMAGES).run()
        assert_same(outputs, build(by_class, IMAGES).run())
        pairs = zip(samples(outputs[0]), IMAGES)
        amounts = [np.unique((y - x[:, ::-1]).round(3)) for y, x in pairs]
        assert outputs[0].layout() == "HWC" and len({a.item() for a in amounts}) == 4
        np.testing.assert_array_equal(ndd.acme.add_noise(IMAGES[0], scale=0), IMAGES[0])
        assert "The largest amount." in fn.acme.add_noise.__doc__

        class Again(custom.Operator, name="acme.add_noise"):
            result = custom.option(custom.INT, custom.REQUIRED, "Chooses what to return.")

            def plan(self):
                return [np.arange(4), np.arange(3), (), np.zeros(4, complex)][self.result]

        pipeline = build(lambda lib: fn.acme.add_noise(result=0))
        loaded = stoker.Pipeline.deserialize(pipeline.serialize())
        assert loaded.run()[0].as_array().tolist() == [0, 1, 2, 3]
        for result, message in enumerate(["4 samples, got 3", "1 outputs, got 0", "complex"], 1):
            with pytest.raises(stoker.PipelineError, match=message):
                run(lambda lib: fn.acme.add_noise(result=result))

        class Clash(custom.Operator, name="tensor"):
            pass

        assert ndd.tensor(3).item() == 3
    """)


@pytest.mark.parametrize("name", ["flip", "readers", "flip.more", "coin_flip", "_own", "a b", ""])
def test_taken_and_unusable_names_are_refused(name):
    with pytest.raises(ValueError, match="name"):
        type("Clash", (custom.Operator,), {}, name=name)


def test_a_batch_cannot_be_made_of_several_types():
    with pytest.raises(TypeError, match="one type"):
        custom.Batch.of_samples([np.zeros(9), np.zeros(9, np.uint8)])


def test_an_operator_sees_its_inputs_but_cannot_change_them():
    check("""
        class Reverse(custom.Operator, name="acme.reverse"):
            inputs = (custom.Input("images", "Images."),)

            def plan(self, images):
                assert images.shapes.tolist() == [list(image.shape) for image in IMAGES]
                assert not any(x.flags.writeable for x in [images.shapes, *images.samples()])
                return custom.Batch.of_samples([x[::-1] for x in images.samples()], images.layout)

        class Derived(Reverse, name="acme.derived"):
            def plan(self, images):
                return super().plan(images).samples()

        outputs = run(lambda lib, x: fn.acme.derived(fn.flip(x)), IMAGES)
        np.testing.assert_equal(outputs, [image[::-1, ::-1] for image in IMAGES])
    """)


def test_packages_register_through_entry_points(tmp_path):
    (info := tmp_path / "acme-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: acme\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[stoker.operators]\nbroken = acme_missing\nmodule = acme\nfunction = acme:register\n"
    )
    (tmp_path / "acme.py").write_text(
        textwrap.dedent("""
            import numpy, stoker

            class Ones(stoker.custom.Operator, name="acme.ones"):
                def plan(self):
                    return numpy.ones(self.iteration.size)

            def register():
                type("More", (Ones,), {}, name="more_ones")
        """)
    )
    script = """
        sys.path.append(sys.argv[1])
        run(lambda lib: fn.random.coin_flip())
        assert "acme" not in sys.modules
        with pytest.warns(RuntimeWarning, match="acme_missing"):
            assert run(lambda lib: fn.acme.ones()) == [1] * 4
        assert stoker.dynamic.more_ones().item() == 1
    """
    check(script, tmp_path)


def compiled(source, target, compiler="cc", *flags):
    if shutil.which(compiler) is None or os.name != "posix":
        pytest.skip(f"needs {compiler}")
    if isinstance(source, str):
        text, source = source, target.with_suffix(".cc" if compiler == "c++" else ".c")
        source.write_text(text)
    options = [
        "-shared",
        "-fPIC",
        "-Wall",
        "-Wextra",
        "-Werror",
        "-I",
        plugin_manager.include_dir(),
    ]
    subprocess.run([compiler, *options, *flags, source, "-o", target], check=True)
    return target


@pytest.mark.parametrize("compiler", [("cc", "-std=c99", "-pedantic"), ("c++", "-xc++")], ids=str)
def test_the_c_example(tmp_path, compiler):
    (tmp_path / "inner").mkdir()
    (tmp_path / "libother.so").write_text("not a plugin")
    compiled(EXAMPLES / "threshold.c", tmp_path / "inner" / "libstoker_threshold.so", *compiler)
    script = """
        for _ in range(2):
            plugin_manager.load_directory(sys.argv[1], global_symbols=True)
        levels = np.float32([0, 100, 150, 255])
        graph = lambda lib, x, level: fn.example.threshold(fn.flip(x), level=level)
        (masks,) = build(graph, IMAGES, list(levels)).run()
        assert masks.layout() == "HWC"
        for mask, image, level in zip(samples(masks), IMAGES, levels):
            expected = image[:, ::-1].mean(axis=2, keepdims=True) > level
            np.testing.assert_array_equal(mask, expected, strict=True)
        mask = stoker.dynamic.example.threshold(IMAGES[0])
        np.testing.assert_array_equal(mask, IMAGES[0].mean(axis=2, keepdims=True) > 127.5)
        with pytest.raises(stoker.PipelineError, match="on sample 3: `level` must not be negative"):
            run(graph, IMAGES, list(100 - levels / 2))
        with pytest.raises(ValueError, match="must be 'cpu'"):
            stoker.ops.example.Threshold(device="gpu")(IMAGES[0])
    """
    check(script, tmp_path)


PROBE = """
#include <string.h>
#include <stoker.h>
int64_t seen[4];
static const char *setup(const StokerSample *s) {
    for (int n = 0; n < 2; n++) s->outputs[n].ndim = 1, s->outputs[n].layout[0] = 0;
    s->outputs[0].shape[0] = strlen(s->arguments[1].text);
    s->outputs[1].shape[0] = s->arguments[0].integer;
    return NULL;
}
static const char *run(const StokerSample *s) {
    if (s->arguments[0].integer == 7) return "seven";
    memcpy(s->outputs[0].data, s->arguments[1].text, s->outputs[0].shape[0]);
    memset(s->outputs[1].data, s->inputs[0].shape[0], s->outputs[1].shape[0]);
    return NULL;
}
static const char *launch(const StokerSample *s, int64_t count, void *stream) {
    seen[0] = count, seen[1] = (int64_t)stream;
    seen[2] = (int64_t)s[1].inputs[0].data, seen[3] = (int64_t)s[1].outputs[0].data;
    return s->arguments[0].integer == 7 ? "seven" : NULL;
}
static const StokerArgument arguments[] = {
    {"count", "", STOKER_INTEGER, NULL}, {"text", "", STOKER_TEXT, "hi"}};
static const StokerOperator operators[] = {{"probe", "", 1, 2, 2, arguments, setup, run, launch}};
static const StokerPlugin plugin = {VERSION, 1, operators};
const StokerPlugin *stoker_plugin(void) { return &plugin; }
"""


def test_arguments_outputs_errors_and_what_a_gpu_function_gets(tmp_path):
    script = """
        import ctypes
        from emulated_gpu import EmulatedGpu
        from stoker._device import gpu as gpus

        plugin_manager.load_library(sys.argv[1])
        texts, heights = build(lambda lib, x: fn.probe(x, count=2, text="é"), IMAGES).run()
        assert texts.at(1).tobytes() == "é".encode() and heights.at(3).tolist() == [8, 8]
        for count, message in [(7, "sample 0: seven"), (-1, "the shape"), (1 << 62, "too large")]:
            with pytest.raises(stoker.PipelineError, match=message):
                run(lambda lib, x: fn.probe(x, count=count), IMAGES)
        with pytest.raises(TypeError, match="`count` is required"):
            fn.probe(IMAGES[0])

        gpu = EmulatedGpu()
        gpus.open_driver = gpu.open
        graph = lambda lib, x: fn.probe(x.gpu(), count=1)
        pipeline = build(graph, IMAGES, prefetch_queue_depth=1)
        texts, _ = pipeline.run()
        seen = (ctypes.c_int64 * 4).in_dll(ctypes.CDLL(sys.argv[1]), "seen")
        count, stream, source, target = seen
        assert (count, stream, target) == (4, pipeline.output_stream(), texts[1].data_ptr())
        assert gpu.bytes_at(source, IMAGES[1].size).tobytes() == IMAGES[1].tobytes()
        with pytest.raises(stoker.PipelineError, match="seven"):
            run(lambda lib, x: fn.probe(x.gpu(), count=7), IMAGES)
    """
    check(script, compiled(PROBE, tmp_path / "probe.so", "cc", "-DVERSION=1"))


FOR_DALI = "namespace dali { int Register(); } int registered = dali::Register();"


@pytest.mark.parametrize(
    ("source", "compiler", "message"),
    [
        (FOR_DALI, ["c++"], "built for DALI's C\\+\\+ interface"),
        ("int unrelated;", ["cc"], "exports no function `stoker_plugin`"),
        (PROBE, ["cc", "-DVERSION=2"], "version 2 of stoker.h, and this is 1"),
        (PROBE.replace('"probe"', '"flip"'), ["cc", "-DVERSION=1"], "there is fn.flip"),
        (PROBE.replace('"count"', '"plan"'), ["cc", "-DVERSION=1"], "argument named 'plan'"),
    ],
    ids=["dali", "unrelated", "version", "name", "argument"],
)
def test_other_libraries_are_refused_with_the_reason(tmp_path, source, compiler, message):
    compiled(source, tmp_path / "libdali_other.so", *compiler)
    with pytest.raises(RuntimeError, match=f"libdali_other.so: .*{message}"):
        plugin_manager.load_directory(tmp_path)


@pytest.mark.parametrize("contents", [None, b"", b"text"])
def test_what_is_no_library_is_refused(tmp_path, contents):
    if contents is not None:
        (tmp_path / "x.so").write_bytes(contents)
    with pytest.raises(RuntimeError, match=r"cannot load the operators in .*x\.so"):
        plugin_manager.load_library(tmp_path / "x.so")
