"""Object storage, against a server on the loopback address."""

import os
import re
import subprocess
import sys
import threading
import time
import zlib

import numpy as np
import pytest
from file_server import serving
from reading import labels, listing, reader, write_files
from support import python, run

import stoker
from stoker._io import storage
from stoker._io.storage import ByteRange, Fetcher, remote

pytestmark = pytest.mark.thorough

NAMES = ["cat/a b.jpg", "cat/é#?%41+.jpg", "dog/1.jpg", "dog/pups/2.jpg", "emu/3.jpg"]
DATA = np.random.default_rng(0).bytes(5_000_000)


@pytest.fixture
def server(tmp_path):
    write_files(tmp_path / "bucket/pets", [*NAMES, "dog/._1.jpg", ".git/x.jpg", "dog/notes.txt"])
    write_files(tmp_path / "bucket/pets2", ["other/9.jpg"])
    (tmp_path / "bucket/big").write_bytes(DATA)
    with serving(tmp_path) as running:
        yield running


@pytest.fixture
def big(server):
    return f"{server.url}/bucket/big"


@pytest.mark.parametrize("scheme", ["local", "http", "s3", "gs", "az"])
def test_every_kind_of_location_behaves_alike(server, scheme):
    roots = {"local": f"{server.root}/bucket", "http": f"{server.url}/bucket"}
    root = roots.get(scheme, f"{scheme}://bucket")
    location = storage.join(root, "big")
    status = storage.status(location)
    assert status.size == len(DATA) and storage.read(location) == DATA
    assert storage.read_range(location, 7, 9, status).tobytes() == DATA[7:16]
    assert storage.read_range(location, 7, 0, status).size == 0
    with storage.open_file(location) as file:
        file.seek(-5, os.SEEK_END)
        assert file.read(9) == DATA[-5:] and file.seek(3) == 3 and file.read() == DATA[3:]
    for name in NAMES:
        assert storage.read(storage.join(root, f"./pets/{name}")) == name.encode()
    with pytest.raises(OSError, match="big is cut short"):
        storage.read_range(location, len(DATA) - 1, 2, status)
    with pytest.raises(FileNotFoundError, match="nothing"):
        storage.read(storage.join(root, "nothing"))
    (server.root / "bucket/big").write_bytes(DATA[:99])
    with pytest.raises(OSError, match=r"big (has changed|had 5000000 bytes)"):
        storage.read_range(location, 7, 9, status)
    if scheme in ("local", "s3", "gs"):
        assert storage.list_files(storage.join(root, "pets/cat")) == [n[4:] for n in NAMES[:2]]


@pytest.mark.parametrize("root", ["s3://bucket/pets", "gs://bucket/pets/"])
def test_a_listed_bucket_gives_what_the_folder_does(server, root):
    server.faults.extend([None, 503])  # between two pages
    assert listing(file_root=root) == listing(file_root=server.root / "bucket/pets")


def test_lists_and_names_may_be_urls(server):
    folder, url = server.root / "bucket/pets", f"{server.url}/bucket/pets"
    (folder / "list.csv").write_text("\ufefffile,label\ndog\\1.jpg,4\ncat/a b.jpg,2\n", "utf-8")
    assert listing(file_list=f"{url}/list.csv") == listing(file_list=folder / "list.csv")
    assert listing(file_root=url, files=NAMES) == listing(file_root=folder, files=NAMES)
    (folder / "empty").touch()
    mixed = [f"{url}/dog/1.jpg?token=7", str(folder / "emu/3.jpg"), "s3://bucket/pets/empty"]
    expected = ["dog/1.jpg", "emu/3.jpg", ""]
    assert [contents for contents, _, _ in listing(files=mixed)] == expected
    assert any(path.endswith("1.jpg?token=7") for _, path, _ in server.requests)
    paths = [np.frombuffer(name.encode(), np.uint8) for name in mixed]
    read = run(lambda lib, names: lib.fn.io.file.read(names), paths)
    assert [sample.tobytes().decode() for sample in read] == expected
    with pytest.raises(stoker.PipelineError, match="name the files instead"):
        listing(file_root=url)
    with pytest.raises(ValueError, match="must begin with one of s3://"):
        reader(file_root="ftp://127.0.0.1/pets")


def test_a_missing_object_fails_only_its_batch(server):
    pipe = reader(1, file_root="s3://bucket/pets", files=[NAMES[0], "gone.jpg", NAMES[2]])
    assert labels(pipe, 1) == [0]
    with pytest.raises(stoker.PipelineError, match=r"sample 0 \(gone.jpg\).*does not exist"):
        pipe.run()
    assert labels(pipe, 1) == [2]


@pytest.mark.parametrize("fault", [500, 503, 429, "short", "cut"])
def test_passing_faults_are_retried_a_bounded_number_of_times(server, big, fault):
    stoker.storage.configure(server.url, retries=2)
    status = storage.status(big)
    server.faults.extend([fault] * 2)
    assert storage.read_range(big, 5, 1000, status).tobytes() == DATA[5:1005]
    server.faults.extend([fault] * 4)
    with pytest.raises(OSError, match="big cannot be read; attempt 3 was the last"):
        storage.read_range(big, 5, 1000, status)
    assert len(server.faults) == 1


@pytest.mark.parametrize("fault", [401, 403, 404, "ignores ranges"])
def test_lasting_faults_are_not_retried(server, big, fault):
    server.faults.append(fault)
    with pytest.raises(OSError, match="bucket/big"):
        storage.read_range(big, 5, 1000, storage.status(big))


def test_settings(server, big):
    stoker.storage.configure(big, client_options={"default_headers": {"X-Key": "k"}})
    stoker.storage.configure(server.url, timeout=0.05, retries=0)
    server.delay = 0.2
    assert storage.status(big).size and server.requests[0][2]["X-Key"] == "k"
    with pytest.raises(OSError, match="attempt 1 was the last"):
        storage.read(f"{server.url}/bucket/pets/dog/1.jpg")
    for wrong in [{"retries": -1}, {"timeout": 0}, {"prefix": "bucket"}]:
        with pytest.raises(ValueError, match=next(iter(wrong))):
            stoker.storage.configure(**wrong)


def test_a_missing_extra_names_its_install_command(big, monkeypatch):
    for module, url in [("obstore.store", "s3://bucket/big"), ("urllib3", big)]:
        monkeypatch.setitem(sys.modules, module, None)
        with pytest.raises(ValueError, match=r'pip install "\.\[remote\]"'):
            storage.read(url)


def test_near_ranges_share_a_request_and_later_ones_come_early(server, big):
    status, fetcher = storage.status(big), Fetcher()
    now, later = (
        [ByteRange(big, at + i * 900, 1000, status) for i in (3, 0, 1)] for at in (0, 10**6)
    )
    for pieces in (now, later):
        fetched = fetcher.fetch(pieces, 3, lambda count: later)
        assert [fetched[p].tobytes() for p in pieces] == [DATA[p.start :][:1000] for p in pieces]
        deadline = time.monotonic() + 30
        while server.gets() < 2 and time.monotonic() < deadline:
            time.sleep(0.01)
        assert server.gets() == 2


def test_what_failed_is_asked_for_again(server, big):
    stoker.storage.configure(server.url, retries=0)
    piece, fetcher = ByteRange(big, 3, 4, storage.status(big)), Fetcher()
    server.faults.append(503)
    assert isinstance(fetcher.fetch([piece], 1, lambda count: [])[piece], OSError)
    assert fetcher.fetch([piece], 1, lambda count: [])[piece].tobytes() == DATA[3:7]


def test_the_disk_cache_is_private_bounded_and_never_stale(server, big, tmp_path):
    stoker.storage.configure(server.url, cache_dir=tmp_path / "cache", cache_size=3 << 20)
    (folder,), status = (tmp_path / "cache").iterdir(), storage.status(big)
    (folder / "notes").write_text("not the cache's")

    def read():
        return storage.read_range(big, 10**6, 10**5, status).tobytes()

    assert read() == read() == DATA[10**6 :][: 10**5] and server.gets() == 2
    for block in folder.glob("[0-9a-f]*"):
        block.write_bytes(b"cut")
    assert read() == DATA[10**6 :][: 10**5] and server.gets() == 4
    assert storage.read(big) == DATA
    (server.root / "bucket/big").write_bytes(DATA[::-1])
    assert storage.read(big) == DATA[::-1]
    assert sum(path.stat().st_size for path in folder.glob("[0-9a-f]*")) <= 3 << 20
    assert (folder / "notes").exists() and folder.stat().st_mode & 0o077 == 0
    folder.chmod(0o777)
    with pytest.raises(PermissionError, match="nobody else"):
        stoker.storage.configure(server.url, cache_dir=tmp_path / "cache")


def test_idle_threads_end(big):
    storage.map_concurrently(remote.status, [big] * 4)
    for thread in threading.enumerate():
        if thread.name == "stoker-storage":
            thread.join(30)
            assert not thread.is_alive()


def test_forked_children_read_too(server):
    script = """
        import os, signal, sys, zlib
        from file_server import configure_buckets
        from reading import reader
        from stoker._io import storage
        from stoker._io.storage import relay

        configure_buckets(sys.argv.pop())

        def in_child(action):
            if os.fork() == 0:
                print(action(), flush=True)
                os._exit(0)
            os.wait()

        def batch():
            return zlib.crc32(pipeline.run()[0].at(0))

        def after_troubles():
            assert not storage.is_file(sys.argv[1] + "-missing")
            in_child(batch)
            os.kill(relay._helper.process.pid, signal.SIGKILL)
            return batch(), batch(), batch(), relay._helper.process.pid

        in_child(lambda: storage.status(sys.argv[1]).size)
        pipeline = reader(1, files=sys.argv[1:] * 2)
        print(batch(), flush=True)
        in_child(after_troubles)
    """
    server.delay = 0.02  # so that requests are under way at the fork
    result = python(script, "s3://bucket/big", server.url, timeout=120)
    size, *sums, helper = map(int, re.findall(r"\d+", result.stdout))
    assert (size, sums) == (len(DATA), [zlib.crc32(DATA)] * 5), result.stderr
    for _ in range(1000):  # it ends with the child
        if not is_running(helper):
            return
        time.sleep(0.01)
    raise AssertionError("the helper lives on")


def is_running(process):
    listed = subprocess.run(["ps", "-o", "stat=", "-p", str(process)], capture_output=True)
    return listed.stdout.strip()[:1] not in (b"", b"Z")


def test_an_object_over_the_limit_is_a_bad_sample(big, monkeypatch):
    monkeypatch.setenv("STOKER_MAX_RECORD_BYTES", "1000")
    with pytest.raises(stoker.PipelineError, match=r"sample 0 .*5,000,000 bytes, which is over"):
        reader(1, files=[big]).run()
    assert storage.read(big) == DATA  # as annotations are read


def test_a_stalled_server_holds_up_neither_ctrl_c_nor_the_exit(server, big):
    script = """
        import os, signal, sys, threading
        from reading import reader
        from stoker._io import storage

        for wait in (lambda: storage.read(sys.argv[1]), reader(files=sys.argv[1:]).run):
            threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
            try:
                wait()
            except KeyboardInterrupt:
                print("interrupted")
    """
    server.delay = 600
    result = python(script, big, timeout=25)
    assert (result.stdout, result.returncode) == ("interrupted\n" * 2, 0)
