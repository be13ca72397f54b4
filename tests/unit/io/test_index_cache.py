"""The cache of indexes."""

import os

import numpy as np
import pytest
from support import ROOT, python

from stoker._io import index_cache, storage

ARRAYS = {"starts": np.uint32([0, 70000]), "pairs": np.int64([[1, -2]]), "none": np.uint8([])}


@pytest.fixture
def data(tmp_path):
    (tmp_path / "data").write_bytes(b"abc")
    return tmp_path / "data"


def entry(path, builds):
    def build(report):
        builds.append(report(0.5))
        return {"bytes": np.fromfile(path, np.uint8)}

    return index_cache.CacheEntry("bytes 1", {str(path): storage.status(str(path))}, build)


def loaded(path, builds):
    return index_cache.load([entry(path, builds)])[0]["bytes"].tobytes()


def test_it_is_built_once_and_again_when_the_data_changes(data):
    builds, times = [], (data.stat().st_atime_ns, data.stat().st_mtime_ns)
    assert loaded(data, builds) == loaded(data, builds) == b"abc" and len(builds) == 1
    assert os.listdir(data.parent) == ["data"]
    before = data.stat().st_ctime_ns
    while data.stat().st_ctime_ns == before:  # the clock is coarse
        data.write_bytes(b"xyz")
        os.utime(data, ns=times)
    assert loaded(data, builds) == b"xyz" and len(builds) == 2


def test_any_damage_is_noticed(data):
    loaded(data, [])
    path = entry(data, []).path()
    good = path.read_bytes()
    for at in range(0, len(good), 5):
        for bad in (good[:at], good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :]):
            assert index_cache.decode(bad, entry(data, []).stamp()) is None
    path.write_bytes(good[:-1])
    assert loaded(data, []) == b"abc" and path.read_bytes() == good


def test_it_cannot_hold_objects():
    assert index_cache.decode(index_cache.encode({"a": np.array([print])}, "s"), "s") is None


def test_it_works_without_a_folder(data, monkeypatch):
    monkeypatch.setattr(index_cache, "cache_folder", lambda: None)
    assert loaded(data, []) == b"abc"


def test_the_stored_sample_opens_and_another_version_does_not(monkeypatch):
    contents = (ROOT / "tests/stored/index-1.bin").read_bytes()
    np.testing.assert_equal(index_cache.decode(contents, "sample"), ARRAYS)
    monkeypatch.setattr(index_cache, "_VERSION", 2)
    assert index_cache.decode(contents, "sample") is None


def test_ranks_share_the_work_and_a_terminal_shows_a_bar(data):
    script = """
        import os, sys, time
        import numpy as np
        from stoker._io import index_cache, storage

        def entry(number):
            def build(report):
                os.write(1, b"built ")
                time.sleep(0.1)
                return {"n": np.array([number])}

            files = {sys.argv[1]: storage.status(sys.argv[1])}
            return index_cache.CacheEntry(str(number), files, build)

        children = [os.fork(), os.fork()]
        found = index_cache.load([entry(number) for number in range(5)])
        os.write(1, b"right " * ([arrays["n"][0] for arrays in found] == [0, 1, 2, 3, 4]))
    """
    result = python(script, data, FORCE_COLOR="1", TERM="xterm")
    assert sorted(result.stdout.split()) == ["built"] * 5 + ["right"] * 4
    assert "stoker: indexing" in result.stderr
