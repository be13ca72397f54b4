"""Users' code against DALI, with other libraries' data, and through the CUDA compilers."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, assert_same, build, compare, picture, python, run, samples

import stoker
from stoker import fn, plugin_manager

IMAGES = [picture(5 + n, 9 - n, seed=n) for n in range(4)]


def test_the_manuals_examples_run(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    script = """
        import os, sys
        from support import run_examples

        os.chdir(sys.argv[1])
        run_examples("custom-code")
    """
    result = python(script, tmp_path)
    assert result.returncode == 0, result.stderr


def by_sample(place):
    if place.idx_in_epoch >= 10:
        raise StopIteration
    facts = [place.idx_in_epoch, place.idx_in_batch, place.iteration, place.epoch_idx]
    return np.int32(facts), IMAGES[place.idx_in_epoch % 3]


def by_batch(place):
    if place.iteration == 3:
        raise StopIteration
    count = 1 + place.iteration
    return np.full((count, 2), (place.iteration, place.epoch_idx), np.float32), IMAGES[:count]


def generated():
    for count in (4, 2):
        yield np.full((count, 1), count, np.int16), IMAGES[:count]


def steps(pipeline, count):
    for _ in range(count):
        try:
            yield pipeline.run()
        except StopIteration:
            yield ()
            pipeline.reset()


# DALI forks, which it cannot do safely in a process that has run other tests.
PARALLEL = """
import sys
sys.path.append(sys.argv[1])
import nvidia.dali, stoker
from support import assert_same, build
from test_custom_code import by_batch, by_sample, generated, steps

for source, keywords in [
    (by_sample, {"batch": False}),
    (by_sample, {"batch": False, "prefetch_queue_depth": 3, "bytes_per_sample_hint": 4096}),
    (by_batch, {"batch_info": True}),
    (generated, {"cycle": "raise"}),
    (generated, {"cycle": "quiet"}),
]:
    def graph(lib):
        return lib.fn.external_source(source, 2, layout=["", "HWC"], parallel=True, **keywords)

    ours, theirs = (build(graph, lib=lib, py_num_workers=2) for lib in (stoker, nvidia.dali))
    for mine, other in zip(steps(ours, 9), steps(theirs, 9)):
        assert_same(mine, other)
    statistics = [pipeline.external_source_shm_statistics() for pipeline in (ours, theirs)]
    assert statistics[0].keys() == statistics[1].keys()
"""


def test_parallel_sources_give_dalis_batches_and_epochs(dali):
    result = python(PARALLEL, Path(__file__).parent)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("depth", [1, 3])
def test_feed_counts_agree(dali, depth):
    def graph(lib):
        return lib.fn.external_source(name="x")

    pipelines = [build(graph, lib=lib, prefetch_queue_depth=depth) for lib in (stoker, dali)]
    for pipeline in pipelines:
        pipeline.build()
    assert pipelines[0].input_feed_count("x") == pipelines[1].input_feed_count("x")


def two_of(image, other):
    return image[::2].astype(np.float32), np.array(other.shape)


def two_lists_of(images, others):
    return tuple(map(list, zip(*map(two_of, images, others), strict=True)))


@pytest.mark.parametrize(
    "keywords",
    [
        {"function": two_of, "num_outputs": 2, "output_layouts": ["HWC"]},
        {"function": two_lists_of, "num_outputs": 2, "batch_processing": True},
        {"function": lambda a, b: (a ^ b,)},
        {"function": lambda a, b: (b, a), "num_outputs": 2, "output_layouts": "ABC"},
    ],
)
def test_python_functions_agree(dali, keywords):
    def graph(lib, x):
        return lib.fn.python_function(x, lib.fn.flip(x), **keywords)

    compare(dali, graph, IMAGES, layout="HWC")


@pytest.mark.parametrize("by_class", [False, True])
def test_dl_tensor_functions_get_whole_batches_of_capsules_by_default(dali, by_class):
    torch = pytest.importorskip("torch")

    def negated(capsules):
        return [torch.utils.dlpack.to_dlpack(255 - torch.from_dlpack(one)) for one in capsules]

    def graph(lib, x):
        if by_class:
            return lib.ops.DLTensorPythonFunction(negated)(x)
        return lib.fn.dl_tensor_python_function(x, function=negated)

    compare(dali, graph, IMAGES)


def swap_shape(outs, ins):
    for sample in range(len(outs[0])):
        outs[0][sample][0] = ins[0][sample][1]
        outs[0][sample][1] = ins[0][sample][0]


def transposed_mean(target, source):
    for y in range(target.shape[0]):
        for x in range(target.shape[1]):
            target[y, x] = source[x, y].sum() / 3


def transposed_means(targets, sources):
    for sample in range(len(targets)):
        for y in range(targets[sample].shape[0]):
            for x in range(targets[sample].shape[1]):
                targets[sample][y, x] = sources[sample][x, y].sum() / 3


@pytest.mark.parametrize("function", [transposed_mean, transposed_means])
def test_numba_functions_agree(dali, function):
    from nvidia.dali.plugin.numba.fn.experimental import numba_function as theirs

    from stoker.plugin.numba.fn.experimental import numba_function as ours

    def graph(lib, x):
        forms = {"in_types": [lib.types.UINT8], "out_types": [lib.types.FLOAT]}
        forms |= {"ins_ndim": [3], "outs_ndim": [2], "setup_fn": swap_shape}
        operator, by_batch = ours if lib is stoker else theirs, function is transposed_means
        return operator(x, run_fn=function, batch_processing=by_batch, **forms)

    compare(dali, graph, IMAGES, layout="HWC")


def test_dynamic_sources_agree(dali):
    import nvidia.dali.experimental.dynamic as theirs

    def trace(ndd):
        source = ndd.ExternalSource(IMAGES[:2], cycle="raise", dtype=ndd.float32, layout="HWC")
        found = [source(), source(batch_size=3)]
        with pytest.raises(StopIteration):
            source()
        found += [source(), ndd.ExternalSource(lambda: (1, [2.5]), 2)()[1]]
        return [
            (x.shape, x.layout, str(x.dtype), np.asarray(ndd.as_tensor(x)).tolist()) for x in found
        ]

    assert trace(stoker.dynamic) == trace(theirs)


def test_a_pytorch_data_set_gives_what_its_data_loader_gives():
    torch = pytest.importorskip("torch")
    from torchvision import datasets, transforms

    from stoker.plugin.pytorch import DALIGenericIterator, LastBatchPolicy

    torch.ones(600, 600).mm(torch.ones(600, 600))  # its threads are running when workers fork
    steps = transforms.Compose([transforms.ToTensor(), lambda image: image @ image])
    data = datasets.FakeData(10, (3, 128, 128), transform=steps)
    pipeline = build(lambda lib: fn.readers.dataset(data, 2, num_workers=2, name="r"))
    ours = DALIGenericIterator(
        pipeline, ["x", "y"], reader_name="r", last_batch_policy=LastBatchPolicy.PARTIAL
    )
    for [mine], (images, labels) in zip(ours, torch.utils.data.DataLoader(data, 4), strict=True):
        torch.testing.assert_close(mine["x"], images)
        assert torch.equal(mine["y"], labels)


def test_an_iterator_takes_no_frame_of_a_live_source_early():
    torch = pytest.importorskip("torch")
    from stoker.plugin.pytorch import DALIGenericIterator

    now = [0]
    pipeline = build(
        lambda lib: fn.external_source(lambda: torch.tensor(now), prefetch_queue_depth=0)
    )
    frames = DALIGenericIterator(pipeline, ["frame"], prepare_first_batch=False)
    for now[0] in (5, 6, 7):
        assert next(frames)[0]["frame"].tolist() == now


@pytest.mark.parametrize("workers", [0, 2])
def test_a_hugging_face_data_set(workers, monkeypatch, tmp_path):
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    datasets = pytest.importorskip("datasets")
    from PIL import Image

    columns = {"image": list(map(Image.fromarray, IMAGES)), "label": [3, 1, 4, 1]}
    data = datasets.Dataset.from_dict(columns)

    def graph(lib):
        images, labels = fn.readers.dataset(data, fields=["image", "label"], num_workers=workers)
        return fn.flip(images), labels

    images, labels = build(graph).run()
    assert_same([images], build(lambda lib, x: fn.flip(x), IMAGES).run())
    assert samples(labels) == columns["label"]


def test_users_cuda_kernels_compile_for_the_arguments_that_they_get():
    pytest.importorskip("numba_cuda")
    import user_kernels
    from numba import cuda, types

    def arrays(*ranks):
        return tuple(types.Array(types.uint8, ndim, "C") for ndim in ranks)

    for kernel, signature in [
        (user_kernels.rotate_on_gpu, arrays(3, 3)),
        (user_kernels.split_on_gpu, arrays(3, 3, 3, 4)),
        (user_kernels.split_on_gpu, tuple(types.UniTuple(a, 4) for a in arrays(2, 2, 2, 3))),
    ]:
        assert ".entry" in cuda.compile_ptx(kernel, signature, cc=(7, 5))[0]
    assert all(hasattr(cuda, name) for name in ("as_cuda_array", "external_stream", "gpus"))


def test_the_cuda_example_compiles_and_its_cpu_half_runs(tmp_path):
    source, include = ROOT / "examples/native/negative.cu", plugin_manager.include_dir()
    assert b"negate" in ptx_by_nvrtc(source, include)
    if shutil.which("nvcc") is None:
        return
    flags = ["-shared", "-Xcompiler", "-fPIC", "-I", include]
    subprocess.run(["nvcc", *flags, source, "-o", tmp_path / "libstoker_negative.so"], check=True)
    script = """
        import sys, numpy, stoker
        stoker.plugin_manager.load_directory(sys.argv[1])
        print(numpy.asarray(stoker.dynamic.example.negative(numpy.uint8([1, 255]))))
    """
    assert python(script, tmp_path).stdout == "[254   0]\n"


def ptx_by_nvrtc(source, include):
    """Of the header and the kernel, since NVRTC takes no host code."""
    nvrtc = pytest.importorskip("cuda.bindings.nvrtc")
    kernel = re.search(r"__global__.*?\n}\n", source.read_text(), re.S)[0]
    headers = {
        b"stddef.h": b"",
        b"stdint.h": b"using int64_t = long; using uint8_t = unsigned char;",
    }
    text = f"#include <stoker.h>\n{kernel}".encode()
    _, program = nvrtc.nvrtcCreateProgram(text, b"x.cu", 2, [*headers.values()], [*headers])
    options = [f"-I{include}".encode(), b"-default-device"]
    assert nvrtc.nvrtcCompileProgram(program, len(options), options) == (0,)
    ptx = b" " * nvrtc.nvrtcGetPTXSize(program)[1]
    nvrtc.nvrtcGetPTX(program, ptx)
    return ptx


@pytest.mark.gpu
def test_python_functions_get_cupy_arrays(gpu):
    import cupy

    def halve(image):
        assert isinstance(image, cupy.ndarray)
        return image // 2

    found = run(lambda lib, x: fn.python_function(x.gpu(), function=halve), IMAGES)
    for result, image in zip(found, IMAGES, strict=True):
        np.testing.assert_array_equal(result, image // 2)
