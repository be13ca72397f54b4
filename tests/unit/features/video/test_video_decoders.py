"""Videos in memory: `decoders.video` and `experimental.inputs.video`."""

import threading

import numpy as np
import pytest
from support import build, run, samples
from videos import numbers, write

from stoker import fn
from stoker.pipeline.experimental import pipeline_def


@pytest.fixture(scope="module")
def seven(tmp_path_factory):
    return np.fromfile(write(tmp_path_factory.mktemp("video") / "a.mp4", 7, gop_size=3), np.uint8)


def decoded(file, **arguments):
    return run(lambda _, encoded: fn.decoders.video(encoded, **arguments), [file])[0]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"start_frame": 1, "stride": 3}, [1, 4]),
        ({"start_frame": -1, "end_frame": 10, "stride": 3}, [-1, 2, 5, -1]),
        ({"start_frame": 4, "sequence_length": 5, "pad_mode": "none"}, [4, 5, 6]),
        ({"sequence_length": 0}, []),
        ({"frames": [6, 0, 6, 3]}, [6, 0, 6, 3]),
        ({"frames": [9, 20, -2], "pad_mode": "reflect"}, [3, 4, 2]),
        ({"frames": [7, 2**62], "pad_mode": "edge"}, [6, 6]),
    ],
    ids=str,
)
def test_choosing_frames(seven, arguments, expected):
    assert numbers(decoded(seven, **arguments)) == expected


def test_the_colour_of_padding(seven):
    assert (decoded(seven, frames=8, fill_value=[1, 2, 3]) == [1, 2, 3]).all()


def test_arguments_for_each_sample(seven):
    lists, starts = [np.array([5, 1], np.int32), np.array([2], np.int32)], [*np.int32([2, 5])]
    found = run(lambda _, x, frames: fn.decoders.video(x, frames=frames), [seven] * 2, lists)
    assert list(map(numbers, found)) == [[5, 1], [2]]
    found = run(lambda _, x, n: fn.decoders.video(x, start_frame=n, stride=n), [seven] * 2, starts)
    assert list(map(numbers, found)) == [[2, 4, 6], [5]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"start_frame": 7}, "`start_frame` is 7, but the video has 7 frames"),
        ({"start_frame": 3, "end_frame": 3}, "`end_frame` must be above 3"),
        ({"stride": 0}, "`stride` must be from 1"),
        ({"sequence_length": 2**40}, "`sequence_length` must be from 0"),
        ({"end_frame": 2**30}, "a clip may have"),
        ({"frames": [7], "pad_mode": "none"}, "`frames` has 7"),
        ({"frames": [1], "stride": 1}, "cannot be given together"),
    ],
)
def test_bad_choices(seven, arguments, message):
    with pytest.raises((RuntimeError, ValueError), match=message):
        decoded(seven, **arguments)


def streaming(pipeline=None, **arguments):
    graph = lambda _: fn.experimental.inputs.video(name="in", sequence_length=3, **arguments)  # noqa: E731
    return build(graph, batch_size=2, **pipeline or {})


def next_clips(pipe):
    return list(map(numbers, samples(pipe.run()[0])))


@pytest.mark.parametrize("device", ["cpu", "mixed"])
@pytest.mark.parametrize(("policy", "last"), [("partial", [6]), ("pad", [6, -1, -1])])
@pytest.mark.parametrize("options", [{}, {"num_threads": 1, "prefetch_queue_depth": 4}], ids=str)
def test_fed_videos_come_out_in_clips(device, policy, last, options, seven, gpu):
    idle = {"affine": False, "bytes_per_sample_hint": 9, "preserve": True}
    pipe = streaming(options, device=device, last_sequence_policy=policy, **idle)
    for _ in range(2):
        pipe.feed_input("in", [copy := seven.copy()])
        copy[:] = 0
    for _ in range(2):
        assert next_clips(pipe) == [[0, 1, 2], [3, 4, 5]]
        assert next_clips(pipe) == [last]
    with pytest.raises(RuntimeError, match="call `feed_input`"):
        pipe.run()


def test_waiting_to_be_fed(seven):
    pipe = streaming(blocking=True, no_copy=True)
    pipe.build()
    (feeder := threading.Timer(0.1, pipe.feed_input, ("in", [seven]))).start()
    assert next_clips(pipe)[0] == [0, 1, 2]
    feeder.join()


def test_bad_feeds_leave_the_pipeline_usable(seven):
    pipe = streaming()
    with pytest.raises(ValueError, match="one at a time"):
        pipe.feed_input("in", [seven, seven])
    with pytest.raises(ValueError, match="fed video 0 cannot be read: the file is cut short"):
        pipe.feed_input("in", [seven[:-50]])
    pipe.feed_input("in", [seven])
    assert next_clips(pipe)[1] == [3, 4, 5]


def test_feeding_in_debug_mode(seven):
    @pipeline_def(batch_size=2, num_threads=1, debug=True)
    def graph():
        return fn.experimental.inputs.video(name="in", sequence_length=4)

    pipe = graph()
    pipe.feed_input("in", [seven])
    assert next_clips(pipe) == [[0, 1, 2, 3], [4, 5, 6]]


def test_a_tag_that_is_not_utf8_does_no_harm(seven):
    tagged = np.frombuffer(seven.tobytes().replace(b"Lavf", b"\xff\xfe\xe9!"), np.uint8)
    assert not np.array_equal(tagged, seven)
    clean, odd = run(lambda lib, files: lib.fn.decoders.video(files), [seven, tagged])
    np.testing.assert_array_equal(odd, clean)
