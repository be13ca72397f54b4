"""Tar archives as people have them."""

import lzma
import tarfile

import numpy as np
import pytest
from container_files import pipeline_of, read_all, tar_bytes
from file_server import serving
from support import ROOT, run

import stoker
from stoker import fn, types
from stoker._jit import loading
from stoker.cli import main

PLAIN = [("a.jpg", b"A"), ("a.cls", b"1"), ("b.jpg", b"BB"), ("b.cls", b"2")]
EXPECTED = [[b"A", b"BB"], [b"1", b"2"]]


@pytest.fixture
def read(tmp_path):
    def read(data, ext=("jpg", "cls"), **options):
        (tmp_path / "a.tar").write_bytes(data)
        outputs = read_all("webdataset", paths=tmp_path / "a.tar", ext=ext, **options)
        return [[sample.tobytes() for sample in output] for output in outputs]

    return read


def with_field(data, at, value, signed=False):
    """Changes the first header."""
    header = bytearray(data[:512])
    header[at : at + len(value)], header[148:156] = value, b" " * 8
    header[148:156] = b"%06o\0 " % np.frombuffer(header, "i1" if signed else "u1").sum()
    return bytes(header) + data[512:]


def below(folder, format):
    return tar_bytes([(f"{folder}/{name}", data) for name, data in PLAIN], format)


DIALECTS = {
    "ustar prefix": below("d.e/" * 30 + "f", tarfile.USTAR_FORMAT),
    "gnu long names": below("é" * 200, tarfile.GNU_FORMAT),
    "pax long names": below("é 1 " * 200, tarfile.PAX_FORMAT),
    "v7": with_field(with_field(tar_bytes(PLAIN), 257, bytes(8)), 156, b"\0"),
    "binary size": with_field(tar_bytes(PLAIN), 124, b"\x80" + bytes(10) + b"\1"),
    "signed checksum": with_field(tar_bytes(PLAIN), 265, b"\xe9", signed=True),
    "joined": tar_bytes(PLAIN[:2]) + tar_bytes(PLAIN[2:]),
    "unsorted": tar_bytes([PLAIN[n] for n in (0, 2, 3, 1)]),
    "capitals": tar_bytes([("a.JPG", b"A"), *PLAIN[1:3], ("b.Cls", b"2")]),
    "clutter": tar_bytes(
        [
            ("./", tarfile.DIRTYPE, ""),
            ("./._a.jpg", b"fork"),
            ("./a.jpg", b"A"),
            ("./._a.cls", b"fork"),
            ("README", b"text"),
            ("a.cls", b"1"),
            ("c.jpg", tarfile.SYMTYPE, "a.jpg"),
            ("__MACOSX/._b.jpg", b"fork"),
            *PLAIN[2:],
        ]
    ),
    "hard link": tar_bytes([(".x", b"2"), *PLAIN[:3], ("b.cls", tarfile.LNKTYPE, ".x")]),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_gives_the_same_samples(read, tmp_path, dialect):
    assert read(DIALECTS[dialect]) == EXPECTED
    assert main(["index", str(tmp_path / "a.tar")]) == 0
    assert read(DIALECTS[dialect], index_paths=tmp_path / "a.idx") == EXPECTED


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (tar_bytes(PLAIN)[:2048], "no end marker at byte 2048"),
        (tar_bytes(PLAIN)[:2100], "header at byte 2048 is cut short"),
        (tar_bytes(PLAIN)[:2561], "cut short in b.jpg"),
        (tar_bytes(PLAIN).replace(b"b.jpg", b"c.jpg"), "header at byte 2048 is damaged"),
        (with_field(tar_bytes(PLAIN), 124, b"\x80" + b"\x7f" * 11), "cut short in a.jpg"),
        (with_field(tar_bytes(PLAIN), 156, b"S"), "the holes of a.jpg are described wrongly"),
        (
            tar_bytes(PLAIN)[:1024]
            + with_field(with_field(tar_bytes(PLAIN), 156, b"S"), 100, b"x"),
            "the holes of a.jpg are described wrongly: its header is damaged",
        ),
        (DIALECTS["pax long names"].replace(b" path=", b"0path="), "extended header"),
        (b"\x28\xb5\x2f\xfd" + bytes(3), "compressed data is"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_broken_archives(read, data, complaint):
    with pytest.raises(stoker.PipelineError, match=f"a.tar: .*{complaint}"):
        read(data)


HOLED = b"".join(bytes([n]) * 4096 + bytes(8192) for n in range(1, 31))


@pytest.mark.parametrize("name", ["gnu", "0.0", "0.1", "1.0"])
def test_sparse_members(read, tmp_path, name, capsys):
    """GNU's tar has made these of a.jpg, which is HOLED, a link to it as b.jpg, and a.cls."""
    packed = (ROOT / "tests/stored" / f"sparse-{name}.tar.xz").read_bytes()
    for data in (packed, lzma.decompress(packed)):
        assert read(data) == [[HOLED, HOLED], [b"1", b""]]
    assert main(["index", str(tmp_path / "a.tar")]) == 1
    assert "a.jpg is stored sparse" in capsys.readouterr().err


def test_choosing_components(read):
    data = tar_bytes([("a.png", b"P"), *PLAIN[:2], ("b.x.JPG", b"1234"), ("c.cls", b"3")])
    assert read(data, ["jpg;png", "cls", "cls"]) == [[b"P", b"", b""], *[[b"1", b"", b"3"]] * 2]
    options = {"case_sensitive_extensions": False, "missing_component_behavior": "SKIP"}
    assert read(data, "X.jpg", dtypes=types.INT32, **options) == [[b"1234"]]
    with pytest.raises(stoker.PipelineError, match=r"a.tar:4608:c.cls\): its 1 bytes are not"):
        read(
            tar_bytes([*[(f"{n}.b", b"x") for n in range(4)], ("c.cls", b"3")]),
            "cls",
            dtypes=types.INT16,
            **options,
        )
    with pytest.raises(stoker.PipelineError, match=r"a\.tar: b has no cls"):
        read(data, "cls", missing_component_behavior="error")
    with pytest.raises(
        stoker.PipelineError, match=r"'gif', but .* \['cls', 'jpg', 'png', 'x.JPG'\]"
    ):
        read(data, "gif", **options)
    with pytest.raises(ValueError, match="1 `dtypes` for 2"):
        read(data, dtypes=types.INT16)


def test_the_case_of_extensions_can_matter(read):
    data = tar_bytes([("a.X", b"1"), ("a.x", b"2"), ("b.X", b"3")])
    assert read(data, ["x", "X"]) == [[b"2", b""], [b"1", b"3"]]
    assert read(data, "x") == [[b"2", b"3"]]
    assert read(data, "x", case_sensitive_extensions=True) == [[b"2", b""]]


def test_an_extension_that_no_member_has(read):
    with pytest.raises(stoker.PipelineError, match=r"`ext` has 'jpeg'.*Did you mean 'jpg'"):
        read(tar_bytes(PLAIN), ["jpeg", "cls"])
    assert read(tar_bytes(PLAIN), "txt", missing_component_behavior="empty") == [[b"", b""]]


@pytest.mark.parametrize("members", [PLAIN[:2] * 2, PLAIN * 2])
def test_a_repeated_key_is_refused(read, members):
    with pytest.raises(stoker.PipelineError, match=r"a\.tar has a\.jpg twice"):
        read(tar_bytes(members))


@pytest.mark.parametrize("format", [tarfile.USTAR_FORMAT, tarfile.PAX_FORMAT])
@pytest.mark.parametrize("left_out", [0, 4, 8])
def test_an_index_that_leaves_a_sample_out_is_refused(read, tmp_path, format, left_out):
    data = tar_bytes([(f"é{n}.cls", b"1") for n in range(9)], format)
    read(data, "cls")
    assert main(["index", str(tmp_path / "a.tar")]) == 0
    _, *lines = (tmp_path / "a.idx").read_text("utf-8").splitlines()
    del lines[left_out]
    (tmp_path / "a.idx").write_text("\n".join(["v1.2 8", *lines]), "utf-8")
    with pytest.raises(stoker.PipelineError, match=rf"a\.idx leaves out é{left_out}\.cls"):
        read(data, "cls", index_paths=tmp_path / "a.idx")


def numbers(tmp_path, texts, settings=None, **arguments):
    (tmp_path / "a.tar").write_bytes(tar_bytes([(f"{n}.cls", t) for n, t in enumerate(texts)]))

    def graph(_):
        text = fn.readers.webdataset(paths=tmp_path / "a.tar", ext="cls")
        return fn.decoders.number(text, **arguments)

    return np.array(run(graph, batch_size=len(texts), **settings or {}))


def test_numbers_are_decoded_from_text(tmp_path):
    texts = [b"7", b"012\r\n", b"\xef\xbb\xbf -3 ", b"4.0", b"1e2", b"9223372036854775807"]
    expected = np.int64([[7], [12], [-3], [4], [100], [2**63 - 1]])
    np.testing.assert_array_equal(numbers(tmp_path, texts), expected, strict=True)
    found = numbers(tmp_path, [b"0.25", b"-1e-1"], dtype=types.FLOAT)
    np.testing.assert_array_equal(found, np.float32([[0.25], [-0.1]]), strict=True)


@pytest.mark.parametrize("text", [b"", b"\7", b"cat", b"1 2", b"1_0", b"0.5", b"128", b"0" * 300])
def test_text_that_is_no_such_number_is_a_bad_sample(tmp_path, text):
    with pytest.raises(stoker.PipelineError, match=r"1\.cls\): it (must be one number|.*`dtype`)"):
        numbers(tmp_path, [b"1", text], dtype=types.INT8)
    found = numbers(tmp_path, [b"1", text, b"2"], {"on_error": "drop"}, dtype=types.INT8)
    assert found.tolist() == [[1], [2]]


def test_sources_name_the_member_and_an_archive_may_have_none(tmp_path):
    paths = [tmp_path / "none.tar", tmp_path / "a.tar"]
    paths[0].write_bytes(tar_bytes([]))
    paths[1].write_bytes(tar_bytes([(f"d/{n}.{'ab'[n % 2]}", b"x") for n in range(600)]))
    options = {"paths": paths, "ext": "b", "missing_component_behavior": "skip"}
    (output,) = pipeline_of("webdataset", 300, **options).run()
    expected = [f"{paths[1]}:{1024 * n + 512}:d/{n}.b" for n in range(1, 600, 2)]
    assert [sample.source_info() for sample in output] == expected


def test_index_files(read, tmp_path):
    def with_index(text):
        (tmp_path / "a.idx").write_bytes(text.encode())
        return read(tar_bytes(PLAIN), index_paths=tmp_path / "a.idx")

    old = "\ufeffv1.1 2\r\njpg 512 1 cls 1536 1 \r\njpg 2560 2 cls 3584 1\r\n"
    assert with_index(old) == EXPECTED
    for text, complaint in [
        ("0 512", "line 1: '0 512' must be v1.1 or v1.2"),
        ("v1.2 2\njpg 512 1 a.jpg\n", "it has 1 of 2 samples"),
        ("v1.2 1\njpg 512\n", "line 2: 'jpg 512' must list"),
        ("v1.2 1\njpg 512 99999 a.jpg\n", "line 2: there is no such record"),
        ("v1.2 1\njpg 512 7 a.jpg\n", "made for another archive"),
    ]:
        with pytest.raises(stoker.PipelineError, match=complaint):
            with_index(text)


@pytest.mark.parametrize("way", ["natively", "in Python", "over HTTP"])
@pytest.mark.parametrize(("indexed", "stored"), [("9,10", "10,9"), ("10,9", "9,10"), (",9", "9,")])
def test_an_index_of_an_earlier_archive_fails_the_member_that_has_changed(
    tmp_path, monkeypatch, way, indexed, stored
):
    """The other members still lie in their places, and the checks at the start miss these."""

    def write(two):
        texts = ["", *two.split(","), *("7" * (n % 3) for n in range(3, 12))]
        labels = [(f"{n}.cls", text.encode()) for n, text in enumerate(texts)]
        (tmp_path / "a.tar").write_bytes(tar_bytes(labels))

    write(indexed)
    assert main(["index", str(tmp_path / "a.tar")]) == 0
    write(stored)
    if way == "in Python":
        monkeypatch.setattr(loading, "CAN_READ_FILES", False)
    with serving(tmp_path) as server:
        path = f"{server.url}/a.tar" if way == "over HTTP" else tmp_path / "a.tar"
        pipeline = pipeline_of("webdataset", paths=path, index_paths=tmp_path / "a.idx", ext="cls")
        assert pipeline.run()[0].at(0).tobytes() == b""
        for n in (1, 2):
            with pytest.raises(stoker.PipelineError, match=rf"a\.tar.*{n}\.cls.*no such member"):
                pipeline.run()
        assert [pipeline.run()[0].at(0).tobytes() for _ in range(3)] == [b"", b"7", b"77"]
