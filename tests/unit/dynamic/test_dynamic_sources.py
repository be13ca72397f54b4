"""`ExternalSource` in dynamic mode."""

import numpy as np
import pytest
from support import picture

import stoker.dynamic as ndd
from stoker.dynamic import _capture
from stoker.tensors import TensorListCPU


def drawn(source, count):
    found = []
    for _ in range(count):
        try:
            found.append(source().item())
        except StopIteration:
            found.append("end")
    return found


def two():
    yield from (1, 2)


@pytest.mark.parametrize("source", [two, [1, 2]], ids=["generator", "list"])
@pytest.mark.parametrize(
    ("cycle", "expected"),
    [(None, [1, 2, "end", "end"]), (True, [1, 2, 1, 2]), ("raise", [1, 2, "end", 1])],
)
def test_cycling(source, cycle, expected):
    assert drawn(ndd.ExternalSource(source, cycle=cycle), 4) == expected


def test_outputs_are_converted_copied_and_broadcast(gpu):
    buffer = np.int32([1, 2])
    options = {"dtype": [ndd.float32, None], "layout": "W", "device": "gpu"}
    first, second = ndd.ExternalSource(lambda: (buffer, buffer), 2, **options)(batch_size=3)
    buffer[:] = 0
    assert (first.dtype, second.dtype, second.layout) == (ndd.float32, ndd.int32, "W")
    assert first.device.device_type == "gpu"
    assert np.asarray(ndd.as_tensor(second.cpu())).tolist() == [[1, 2]] * 3


@pytest.mark.parametrize("wrap", [ndd.batch, TensorListCPU])
def test_batches_stay_batches_and_their_size_is_checked(wrap):
    source = ndd.ExternalSource(lambda: wrap(np.zeros((2, 5), np.uint8)))
    assert source().shape == source(batch_size=2).shape == [(5,), (5,)]
    with pytest.raises(ValueError, match=r"test_dynamic_sources\.py.*gave 2 samples"):
        source(batch_size=3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"source": lambda place: 0}, "must have no parameters"),
        ({"source": 3}, "must be a callable"),
        ({"source": lambda: 0, "cycle": True}, "needs an iterable"),
        ({"source": [], "layout": ["H", "W"]}, "2 entries for 1"),
        ({"source": [(1, ndd.batch([1]))], "num_outputs": 2}, "all be batches"),
        ({"source": [(1, 2, 3)], "num_outputs": 2}, "must supply 2 outputs"),
    ],
)
def test_mistakes_are_explained(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ndd.ExternalSource(**arguments)()


def test_a_captured_loop_works_ahead_and_loses_nothing(monkeypatch):
    images = [picture(6, 7, seed=n) for n in range(6)]
    source, calls, run = ndd.ExternalSource(images, cycle="raise", layout="HWC"), [], _capture.run
    monkeypatch.setattr(_capture, "run", lambda *given: calls.append(1) or run(*given))
    for number, batch in enumerate(source.captured(2)):
        before = len(calls)
        np.testing.assert_array_equal(ndd.flip(batch).tensors[1], images[number][:, ::-1])
        assert (len(calls) == before) == (number >= 2)
        if number == 3:
            break
    assert [len(list(source.captured(2))) for _ in range(2)] == [2, 6]
