"""What programs written for DALI rely on."""

import functools
import io
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest

import stoker
import stoker.experimental.dynamic as ndd
from stoker import Pipeline, backend, fn, ops, pipeline_def, types
from stoker.tensors import TensorCPU, TensorListCPU


def pipeline(graph, batch_size=1, device_id=None, **settings):
    with Pipeline(batch_size, 1, device_id, **settings) as pipe:
        pipe.set_outputs(graph())
    return pipe


def run(graph, batch_size=1, **settings):
    return pipeline(graph, batch_size, **settings).run()[0]


def feed(*samples, **options):
    return fn.external_source(lambda: list(samples), **options)


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_file_read_takes_a_path_as_int8():
    Path("a.bin").write_bytes(b"content")
    got = run(lambda: fn.io.file.read(feed(np.frombuffer(b"a.bin", np.int8))))
    assert got.at(0).tobytes() == b"content"


def test_dynamic_reader_with_one_output_yields_tuples():
    for n in range(2):
        np.save(f"{n}.npy", np.int32([n]))
    [step] = ndd.readers.Numpy(file_root=".").next_epoch(batch_size=2)
    assert isinstance(step, tuple) and len(step) == 1
    assert np.asarray(ndd.as_tensor(step[0])).tolist() == [[0], [1]]


def test_slice_by_axis_names_after_reshape():
    mask = np.arange(48, dtype=np.int32).reshape(6, 8, 1)

    def graph():
        flat = fn.reshape(feed(mask, layout="HWC"), rel_shape=(1, 1))
        return fn.slice(flat, np.int32([1, 2]), np.int32([2, 3]), axis_names="HW")

    assert run(graph).at(0).tolist() == mask[1:3, 2:5, 0].tolist()


def test_prefetch_before_share_outputs():
    pipe = pipeline(lambda: fn.external_source(lambda step: np.full(2, step, np.int32)), 2)
    pipe.build()
    pipe._prefetch()
    assert pipe.share_outputs()[0].as_array().tolist() == [0, 0]


@pytest.mark.filterwarnings("ignore::stoker.pipeline.GpuFallbackWarning")
def test_gpu_output_keeps_its_methods_when_the_cpu_stands_in():
    output = run(lambda: types.Constant(np.int32([5])).gpu(), device_id=0)
    sample, target = output.at(0), np.zeros(1, np.int32)
    assert np.array(sample.as_cpu()).tolist() == [5] and list(sample.shape()) == [1]
    assert output.as_cpu().at(0).tolist() == [5]
    output.as_tensor().copy_to_external(target.ctypes.data, None, non_blocking=True)
    assert target.tolist() == [5]


def test_conditional_split_and_merge():
    def graph():
        chosen = feed(np.array(False), np.array(True))
        yes, no = fn._conditional.split(feed(np.int32([1]), np.int32([2])), predicate=chosen)
        return fn._conditional.merge(yes * 10, no, predicate=chosen)

    assert run(graph, 2).as_array().tolist() == [[1], [20]]


def test_normalize_with_no_more_elements_than_ddof():
    x = np.float32([[1, 3], [5, 9]])
    assert run(lambda: fn.normalize(feed(x), axes=[1], ddof=2)).at(0).tolist() == [[0, 0], [0, 0]]
    got = run(lambda: fn.normalize(feed(x), axes=[1], ddof=2, mean=1.0, epsilon=0.25))
    assert np.allclose(got.at(0), (x - 1) / 0.5, rtol=1e-4)


def test_random_choice_keeps_the_layout():
    clip = np.zeros((5, 4, 6, 3), np.uint8)
    assert run(lambda: fn.random.choice(feed(clip, layout="FHWC"))).layout() == "HWC"
    assert run(lambda: fn.random.choice(feed(clip, layout="FHWC"), shape=2)).layout() == "FHWC"


def test_multi_paste_names_every_source():
    from PIL import Image

    for name in "ab":
        Image.new("RGB", (4, 4)).save(f"{name}.png")

    def graph():
        images = fn.decoders.image(fn.readers.file(files=["a.png", "b.png"])[0])
        return fn.multi_paste(images, in_ids=[1, 0], output_size=[4, 4])

    assert run(graph, 2)[0].source_info() == "b.png;a.png"


def test_tensor_from_dlpack_shares_memory():
    array = np.zeros(4, np.int32)
    tensor = TensorCPU(array.__dlpack__())
    array[0] = 7
    assert np.array(tensor)[0] == 7 and tensor.data_ptr() == array.ctypes.data


def test_random_object_bbox_background_is_none_of_the_classes():
    options = {"classes": [0, 2**31 - 1, -(2**31)], "foreground_prob": 0.0, "output_class": True}
    got = run(lambda: fn.segmentation.random_object_bbox(np.int32([0, 0, 7]), **options)[-1])
    assert got.at(0).item() == 2**31 - 2


def test_pipeline_flags_survive_serialising():
    policy, concurrency = stoker.StreamPolicy.SINGLE, stoker.OperatorConcurrency.FULL
    pipe = pipeline(fn.random.uniform, stream_policy=policy, concurrency=concurrency)
    loaded = Pipeline.deserialize(pipe.serialize())
    assert (loaded.stream_policy, loaded.concurrency) == (policy, concurrency)


def test_numba_operator_outside_experimental():
    from stoker.plugin.numba import NumbaFunction
    from stoker.plugin.numba.fn import numba_function

    assert callable(NumbaFunction) and callable(numba_function)


def test_backend_queries():
    functions = ["GetCUDADeviceCount", "GetNvjpegVersion", "GetSchema"]
    functions += ["PreallocateDeviceMemory", "ReleaseUnusedMemory"]
    assert [name for name in functions if not callable(getattr(backend, name, None))] == []
    assert hasattr(backend, "__cuda_version__")


def test_dynamic_types_for_enumerations():
    assert ndd.tensor(types.INTERP_CUBIC).dtype == ndd.InterpType
    assert len({ndd.InterpType, ndd.ImageType, ndd.DataType}) == 3


def test_tensor_dtype_can_be_called():
    assert np.dtype(TensorCPU(np.float32([1])).dtype()) == np.float32


def test_pad_with_axes_whose_count_differs_by_sample():
    data, axes = [np.ones((2, 3), np.int32), np.ones((4, 5), np.int32)], [[0], [0, 1]]
    got = run(lambda: fn.pad(feed(*data), axes=feed(*map(np.int32, axes))), 2)
    assert got.shape() == [(4, 3), (4, 5)]


def test_filter_takes_short_spellings_of_borders():
    image, kernel = np.arange(12, dtype=np.float32).reshape(3, 4), np.ones((3, 3), np.float32)

    def filtered(border):
        return run(lambda: fn.filter(feed(image), feed(kernel), border=border)).at(0).tolist()

    assert filtered("101") == filtered("reflect_101") != filtered("reflect_1001")
    assert filtered("1001") == filtered("reflect_1001")


def test_constant_with_an_enumeration_as_dtype():
    dtype = types.DALIDataType.INTERP_TYPE
    assert run(lambda: types.Constant(types.INTERP_CUBIC, dtype, device="cpu")).dtype == dtype


def test_coord_transform_of_one_point_set_by_a_matrix_for_each_frame():
    points, matrices = np.float32([[1, 2], [3, 4]]), np.float32([k * np.eye(2) for k in (1, 2, 3)])
    got = run(lambda: fn.coord_transform(feed(points), M=fn.per_frame(feed(matrices))))
    assert np.array_equal(got.at(0), [k * points for k in (1, 2, 3)])


def test_current_pipeline_inside_a_python_function():
    def batch_size(_):
        return np.int32([Pipeline.current().max_batch_size])

    got = run(lambda: fn.python_function(types.Constant(np.int32([1])), function=batch_size), 3)
    assert got.as_array().tolist() == [[3]] * 3


def test_external_source_with_two_outputs_fed_by_hand():
    class Two(Pipeline):
        def define_graph(self):
            self.nodes = ops.ExternalSource(num_outputs=2)()
            return self.nodes

        def iter_setup(self):
            for value, node in enumerate(self.nodes, 1):
                self.feed_input(node, np.int32([[value]]))

    assert [output.as_array().item() for output in Two(1, 1, None).run()] == [1, 2]


def test_multi_paste_takes_an_output_size_with_channels():
    image = np.arange(72, dtype=np.uint8).reshape(4, 6, 3)
    got = run(lambda: fn.multi_paste(feed(image, layout="HWC"), in_ids=[0], output_size=(4, 6, 3)))
    assert np.array_equal(got.at(0), image)


def test_dynamic_batch_with_an_empty_list():
    batch = ndd.as_batch([[7, 8], [], [9]]).evaluate()
    assert batch.dtype == ndd.int32 and list(map(tuple, batch.shape)) == [(2,), (0,), (1,)]


def test_dynamic_operator_takes_a_tensor_list_as_an_argument():
    shapes = TensorListCPU(np.int32([[2, 3], [3, 2]]))
    got = ndd.reshape(ndd.batch([np.zeros(6, np.int32)] * 2), shape=shapes).evaluate()
    assert list(map(tuple, got.shape)) == [(2, 3), (3, 2)]


def test_numpy_reader_with_an_empty_region_reads_all():
    np.save("a.npy", array := np.arange(12).reshape(3, 4))
    got = run(lambda: fn.readers.numpy(file_root=".", roi_axes=[], roi_start=[], roi_end=[]))
    assert np.array_equal(got.at(0), array)


def test_roi_random_crop_with_fewer_axes_than_its_input():
    region = {"crop_shape": [8, 8], "roi_start": [2, 5], "roi_end": [10, 13]}
    got = run(lambda: fn.roi_random_crop(feed(np.zeros((20, 20, 3), np.uint8)), **region))
    assert got.at(0).tolist() == [2, 5]


def test_video_input_takes_a_file_with_a_leading_axis():
    av = pytest.importorskip("av")

    with av.open(file := io.BytesIO(), "w", format="mp4") as container:
        stream = container.add_stream("libvpx-vp9", rate=10, width=64, height=48)
        for level in range(0, 180, 30):
            frame = av.VideoFrame.from_ndarray(np.full((48, 64, 3), level, np.uint8))
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    settings = {"prefetch_queue_depth": 1, "exec_async": False, "exec_pipelined": False}
    clips = functools.partial(fn.experimental.inputs.video, sequence_length=2, blocking=False)
    pipe = pipeline(lambda: clips(name="file"), **settings)
    pipe.build()
    pipe.feed_input("file", np.array([[np.frombuffer(file.getvalue(), np.uint8)]]))
    assert pipe.run()[0].shape() == [(2, 48, 64, 3)]


def test_a_dynamic_reader_that_is_called_gives_its_only_output_bare():
    np.save("a.npy", np.int32([1]))
    assert isinstance(ndd.readers.Numpy(file_root=".")(batch_size=1), ndd.Batch)


@pytest.mark.parametrize("debug", [False, True])
def test_splits_by_hand_nest_and_survive_serialising(debug):
    split, merge = fn._conditional.split, fn._conditional.merge

    @pipeline_def(batch_size=4, debug=debug)
    def graph():
        x = fn.readers.numpy(file_root=".")
        is_large = x > 1
        large, small = split(x, predicate=is_large)
        is_odd = (large & 1) == 1
        odd, even = split(large, predicate=is_odd)
        return merge(merge(odd * 10, even + x, predicate=is_odd), -small, predicate=is_large)

    for n in range(4):
        np.save(f"{n}.npy", np.int32(n))
    pipe = graph() if debug else Pipeline.deserialize(graph().serialize())
    assert pipe.run()[0].as_array().tolist() == [0, -1, 4, 30]


def test_slice_with_axes_whose_count_differs_by_sample():
    x = np.arange(12, dtype=np.int32).reshape(3, 4)

    def sliced(*starts):
        rows = [feed(*map(np.int32, it)) for it in (starts, ([1], [2, 1]), ([0], [0, 1]))]
        return fn.slice(feed(x, x), rows[0], rows[1], axes=rows[2])

    got = run(lambda: sliced([1], [1, 2]), 2)
    assert [got.at(0).tolist(), got.at(1).tolist()] == [x[1:2].tolist(), x[1:3, 2:3].tolist()]
    with pytest.raises(stoker.PipelineError, match=r"sample 1.*each of 2 axes"):
        run(lambda: sliced([1], [1]), 2)


def test_enumerations_are_reported_and_work_as_arguments():
    filters = [types.INTERP_NN, types.INTERP_NN]
    assert run(lambda: fn.random.choice(filters)).dtype == types.INTERP_TYPE
    assert run(lambda: fn.cast(fn.random.choice(filters), dtype=types.INT32)).dtype == types.INT32
    assert run(lambda: fn.cast(2, dtype=types.IMAGE_TYPE)).dtype == types.IMAGE_TYPE
    image = np.uint8([[[0], [200]]])
    chosen = ndd.batch(filters)
    resized = ndd.resize(ndd.tensor(image, layout="HWC"), size=[1, 4], interp_type=chosen)
    assert chosen.dtype == ndd.InterpType
    assert np.asarray(resized.tensors[0]).ravel().tolist() == [0, 0, 200, 200]


def test_a_pipeline_without_a_batch_size_takes_the_serialised_one():
    with pytest.raises(TypeError, match="batch_size"):
        pipeline(fn.random.uniform, None).build()
    empty = Pipeline()
    empty.deserialize_and_build(pipeline(fn.random.uniform, 3).serialize())
    assert len(empty.run()[0]) == 3


def test_schemas_describe_operators():
    schema = backend.GetSchema("readers__File")
    assert ops.readers.File.schema.Name() == ops.readers.File.schema_name == schema.Name()
    assert schema.HasArgument("file_root") and not schema.IsTensorArgument("file_root")
    assert "decoders__Image" in backend.RegisteredMixedOps() and not backend.TryGetSchema("None")
    assert Path(stoker.sysconfig.get_include_dir(), "stoker.h").is_file()


@pytest.mark.skipif(os.name != "posix", reason="the commands are shell scripts")
def test_index_commands_and_modules_under_stoker_run():
    Path("0.cls").write_text("7")
    with tarfile.open("a.tar", "w") as archive:
        archive.add("0.cls")
    Path("make.py").write_text(
        "import subprocess, nvidia.dali.backend_impl.types\n"
        "from nvidia.dali.auto_aug.core.decorator import augmentation\n"
        "from nvidia.dali.backend_impl import TensorListCPU\n"
        "subprocess.run(['wds2idx', 'a.tar', 'a.idx'], check=True)"
    )
    subprocess.run([sys.executable, "-m", "stoker", "run", "make.py"], check=True)
    assert "0.cls" in Path("a.idx").read_text()
