"""NumPy's files, and LZ4 blocks."""

import io
import re
from contextlib import suppress

import imagecodecs
import numpy as np
from data_sets import pipeline_of
from support import build

from fuzzing import mutations
from fuzzing.verdicts import Refused, epoch, runs
from stoker import fn


def _array(rng, ndim, dtype):
    shape = [rng.choice([0, 1, 2, 3, 5, 9]) for _ in range(ndim)]
    array = np.arange(np.prod(shape, dtype=int)).reshape(shape).astype(dtype)
    return np.asfortranarray(array) if ndim and rng.random() < 0.3 else array


def _damaged_npy(rng, array):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, rng.choice([(1, 0), (1, 0), (2, 0), (3, 0)]))
    contents = file.getvalue()
    if rng.random() < 0.3:
        return mutations.of_bytes(rng, contents, [0, 16, 48])
    start, end = contents.index(b"{"), contents.index(b"\n", 10)
    header = contents[start:end].rstrip()
    if rng.random() < 0.2:
        types = [b"O", b"|V0", b"<U1", b"<c8", b"<M8[s]", b"(2,)u1", b"u1,u1", b"<f16", b"=i2"]
        header = re.sub(rb"[<>|]\w\d", rng.choice(types), header)
    header = mutations.of_text(rng, header)[:60_000] + b"\n"
    return contents[:8] + len(header).to_bytes(start - 8, "little") + header + contents[end + 1 :]


def _damaged_npz(rng, array):
    file = io.BytesIO()
    rng.choice([np.savez, np.savez_compressed])(file, a=array, b=array[None])
    records = [found.start() for found in re.finditer(rb"PK[\1\3\5]", file.getvalue())]
    return mutations.of_bytes(rng, file.getvalue(), records, 48)


def npy(rng, folder):
    """What we read must be what NumPy does. From a .npz, it must be what was saved."""
    ndim, dtype = rng.randrange(4), rng.choice(["u1", "<i2", ">i4", "<f4", ">f8", "?", "f2"])
    arrays, kind = [_array(rng, ndim, dtype) for _ in range(8)], rng.randrange(4)
    files = [(_damaged_npz if kind == 0 else _damaged_npy)(rng, array) for array in arrays]
    region = ...
    if kind == 1:
        batches = [[np.frombuffer(file, np.uint8)] for file in files]
        pipeline = build(lambda _: fn.decoders.numpy(fn.external_source(batches)), batch_size=1)
        results = [outputs and outputs[0] for outputs in runs(pipeline, len(files))]
    else:
        names = [f"file-{number}" for number in range(len(files))]
        for name, contents in zip(names, files, strict=True):
            (folder / name).write_bytes(contents)
        more = {"keys": ["a"]} if kind == 0 else {}
        if ndim and rng.random() < 0.4:
            more |= {"roi_start": [1], "roi_end": [3], "roi_axes": [-1]}
            more, region = more | {"out_of_bounds_policy": "trim_to_shape"}, np.s_[..., 1:3]
        results = epoch(pipeline_of("readers.numpy", 1, files=names, **more), "file-")
    for result, contents, array in zip(results, files, arrays, strict=True):
        if result is not None:
            with suppress(MemoryError, OverflowError):
                expected = array if kind == 0 else np.load(io.BytesIO(contents))
                np.testing.assert_array_equal(result[0], expected[region])
    if not any(results):
        raise Refused


def _inflated(block):
    """The plain reading of the format; None if the block is damaged or inflates to much."""

    def length(first):
        more = 255 if first == 15 else 0
        while more == 255:
            first += (more := next(source))
        return first

    source, output = iter(block), bytearray()
    with suppress(StopIteration):
        while len(output) < 1 << 16:
            token = next(source)
            for _ in range(length(token >> 4)):
                output.append(next(source))
            if (low := next(source, None)) is None:
                return output
            if not 0 < (distance := low | next(source) << 8) <= len(output):
                return None
            for _ in range(length(token & 15) + 4):
                output.append(output[-distance])
    return None


def lz4(rng, folder):
    plain = b"".join(rng.randbytes(rng.randint(1, 20)) * rng.randint(1, 30) for _ in range(4))
    blocks = [mutations.of_bytes(rng, imagecodecs.lz4_encode(plain)) for _ in range(24)]
    expected = list(map(_inflated, blocks))
    sizes = [[np.int32([len(plain if it is None else it)])] for it in expected]
    batches = [[np.frombuffer(block, np.uint8)] for block in blocks]

    def graph(_):
        return fn.decoders.inflate(fn.external_source(batches), shape=fn.external_source(sizes))

    for outputs, wanted in zip(runs(build(graph, batch_size=1), 24), expected, strict=True):
        assert (outputs and outputs[0][0].tobytes()) == wanted
