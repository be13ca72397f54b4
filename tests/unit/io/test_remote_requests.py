"""What is sent to servers, and what their replies lead to. All are on the loopback address."""

import base64
import io
import json
import re
import shutil
import tarfile
import threading
import time
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import numpy as np
import pytest
import soundfile
from astropy.io import fits
from file_server import FileServer, configure_buckets, serving
from reading import listing, reader, write_files
from support import python

import stoker
from stoker import fn
from stoker._io import storage
from stoker._io.storage import buckets, settings

pytestmark = pytest.mark.thorough

each = pytest.mark.parametrize
DATA = np.random.default_rng(0).bytes(5_000_000)
KEYS = {"access_key_id": "dummy", "secret_access_key": "dummy"}
CHUNKED = {"Transfer-Encoding": "chunked"}


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("STOKER_INDEX_DIR", str(tmp_path / "cache"))
    write_files(tmp_path / "served/b", ["a.bin", "r/cat/1.jpg", "r/dog/1.jpg"])
    with serving(tmp_path / "served") as running:
        yield running


@pytest.fixture
def second(server):
    with FileServer(server.root) as other:
        threading.Thread(target=other.serve_forever, args=(0.01,), daemon=True).start()
        yield other
        other.shutdown()


def headers(**values):
    return {"client_options": {"default_headers": values}}


def shard(path, *contents, packs=False):
    with tarfile.open(path, "w:gz" if packs else "w") as archive:
        for number, data in enumerate(contents):
            info = tarfile.TarInfo(f"{number}.txt")
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))


def over_shard(location, **settings):
    pipeline = stoker.Pipeline(1, 1, **settings)
    pipeline.set_outputs(fn.readers.webdataset(paths=location, ext="txt"))
    return pipeline


def take(pipeline, count=1):
    return [pipeline.run()[0].at(0).tobytes() for _ in range(count)]


@each(
    ("prefix", "url", "matches"),
    [
        ("http://host:4100", "http://host:41000/a", False),
        ("https://host.org", "https://host.org.example/a", False),
        ("https://host.org", "https://host.org@other/a", False),
        ("https://host.org", "http://host.org/a", False),
        ("https://host.org/team", "https://host.org/teams/a", False),
        ("https://host.org/team/", "https://host.org/team/%2e%2e/a", False),
        ("s3://data", "s3://data-2/a", False),
        ("s3://data/train", "s3://data/train-2/a", False),
        ("s3://data", "s3://data/a", True),
        ("s3://", "S3://data/a", True),
        ("https://Host.org:443/a b/", "https://me:pw@host.org/a%20b/c?d=1", True),
    ],
)
def test_a_prefix_matches_whole_hosts_buckets_and_segments(server, prefix, url, matches):
    stoker.storage.configure(prefix, retries=77)
    assert (settings.settings_for(url).retries == 77) == matches


def test_a_redirect_gives_each_server_only_its_own_headers(server, second):
    targets = {"/in/a": "/out", "/out": f"{second.url}/b/a.bin"}
    server.intercept = lambda request: (302, {"Location": targets[request.path]})
    stoker.storage.configure(f"{server.url}/in", **headers(Key="first"))
    stoker.storage.configure(second.url, **headers(Other="second"))
    assert storage.read(server.url.replace("//", "//m%C3%A9:p%40@") + "/in/a") == b"a.bin"
    login = "Basic " + base64.b64encode("mé:p@".encode()).decode()
    assert [(h["Key"], h["Authorization"]) for *_, h in server.requests] == [("first", login)] * 2
    [(*_, sent)] = second.requests
    assert (sent["Key"], sent["Authorization"], sent["Other"]) == (None, None, "second")


def test_a_buckets_headers_follow_no_redirect(server, second):
    server.intercept = lambda request: (307, {"Location": f"{second.url}/b/a.bin"})
    configure_buckets(server.url, **headers(Key="first"))
    assert storage.read("s3://b/a.bin") == b"a.bin" and server.requests[0][2]["Key"] == "first"
    assert [(sent["Key"], sent["Authorization"]) for *_, sent in second.requests] == [(None, None)]


@each(("target", "cause"), [("/again", "more than 10 times"), ("s3://b/a.bin", "other than a web")])
def test_redirects_that_lead_nowhere(server, target, cause):
    server.intercept = lambda request: (302, {"Location": target})
    with pytest.raises(OSError, match=cause):
        storage.read(f"{server.url}/a")


def test_a_proxy_gets_the_request(server, second):
    second.intercept = lambda request: (200, {}, request.path.encode())
    stoker.storage.configure(server.url, client_options={"proxy_url": second.url})
    assert storage.read(f"{server.url}/a") == f"{server.url}/a".encode() and not server.requests


@each("path", ["/refs%2Fconvert%2Fparquet/0", "/a%2Bb%3D+c,d", "/images//a", "//a?b=c%2F+d&e"])
def test_a_path_is_sent_as_written(server, path):
    server.intercept = lambda request: (200, {}, request.requestline.split()[1].encode())
    assert storage.read(server.url + path) == path.encode()
    assert (
        storage.join(f"{server.url}/a%2Fb//c?d", "./e/../f g") == f"{server.url}/a%2Fb//c/f%20g?d"
    )


@each("refusal", [403, 404, 405, 501])
def test_a_server_that_refuses_head(server, refusal):
    server.intercept = lambda request: request.command == "HEAD" and (refusal,)
    shard(server.root / "0.tar", b"x", b"y")
    assert take(over_shard(f"{server.url}/0.tar"), 2) == [b"x", b"y"]
    (server.root / "empty").touch()
    assert storage.status(f"{server.url}/empty").size == 0


def test_chunked_replies(server, monkeypatch):
    shard(server.root / "0.tgz", b"x", packs=True)
    packed = (server.root / "0.tgz").read_bytes()
    body = b"%x\r\n%b\r\n" % (len(packed), packed)
    server.intercept = lambda request: (200, CHUNKED, body + b"0\r\n\r\n")
    url = f"{server.url}/0.tgz"
    assert storage.read(url) == packed and take(over_shard(url)) == [b"x"]
    monkeypatch.setenv("STOKER_MAX_RECORD_BYTES", "10")
    with pytest.raises(stoker.PipelineError, match="which is over"):
        reader(1, files=[url]).run()
    server.intercept = lambda r: setattr(r, "close_connection", True) or (200, CHUNKED, body)
    with pytest.raises(OSError, match="was the last"):
        storage.read(url)


@each("is_cached", [False, True])
def test_a_server_without_ranges_serves_what_is_read_whole(server, tmp_path, is_cached):
    stoker.storage.configure(server.url, cache_dir=tmp_path / "blocks" if is_cached else None)
    server.gives_ranges = False
    shard(server.root / "0.tgz", DATA, DATA[::-1], packs=True)
    assert take(over_shard(f"{server.url}/0.tgz"), 2) == [DATA, DATA[::-1]]
    assert server.gets() < 9
    (server.root / "big").write_bytes(DATA)
    assert storage.read(f"{server.url}/big") == DATA
    shard(server.root / "1.tar", DATA, b"y")
    with pytest.raises(stoker.PipelineError, match=r"1\.tar.*does not give ranges"):
        take(over_shard(f"{server.url}/1.tar"), 2)


def test_a_webdav_folder_is_listed(server):
    kinds = {"/b/r/": "<collection/>", "/b/r/cat/1.jpg": "", f"{server.url}/b/r/d%6Fg/1.jpg": ""}
    rows = [
        f"<response><href>{href}</href><resourcetype>{kind}</resourcetype></response>"
        for href, kind in kinds.items()
    ]
    body = f'<multistatus xmlns="DAV:">{"".join(rows)}</multistatus>'.encode()
    server.intercept = lambda request: request.command == "PROPFIND" and (207, {}, body)
    assert listing(file_root=f"{server.url}/b/r") == listing(file_root=server.root / "b/r")


def test_fresh_signatures_share_connections_an_index_and_a_copy(server, tmp_path):
    shard(server.root / "0.tgz", b"x", packs=True)
    for signature in range(8):
        assert take(over_shard(f"{server.url}/0.tgz?X-Amz-Signature={signature}")) == [b"x"]
    kept = sorted(path.suffix for path in (tmp_path / "cache").rglob("*.*"))
    assert [suffix for suffix in kept if suffix != ".lock"] == [".data", ".index"]
    assert len(server.connections) < 3


def test_the_block_cache_ignores_signatures_but_not_other_parameters(server, tmp_path):
    server.intercept = lambda request: (200, {"ETag": "same"}, request.path[6:7].encode())
    stoker.storage.configure(server.url, cache_dir=tmp_path / "blocks")
    found = [storage.read(f"{server.url}/a?id={n}&sig={s}&se={s}") for s in "ab" for n in "12"]
    assert found == [b"1", b"2"] * 2 and len(list((tmp_path / "blocks").glob("*/*"))) == 2


@each("root", ["{}/b", "s3://b"])
@each("packs", [False, True])
def test_nothing_is_cached_without_a_version(server, tmp_path, root, packs):
    server.tells_versions, location = False, f"{root.format(server.url)}/0.tar"
    stoker.storage.configure(server.url, cache_dir=tmp_path / "blocks")
    configure_buckets(server.url, cache_dir=tmp_path / "blocks")
    for contents in [b"a", b"bc"], [b"de", b"f"]:
        shard(server.root / "b/0.tar", *contents, packs=packs)
        assert take(over_shard(location), 2) == contents
    assert not [*tmp_path.glob("blocks/*/*"), *tmp_path.glob("cache/*/*.index")]


def test_a_damaged_or_deleted_block_is_fetched_again(server, tmp_path):
    (server.root / "big").write_bytes(DATA)
    stoker.storage.configure(server.url, cache_dir=tmp_path / "blocks")
    status = storage.status(url := f"{server.url}/big")
    assert storage.read(url) == DATA
    first, other, *rest = sorted(tmp_path.glob("blocks/*/*"), key=lambda it: -it.stat().st_size)
    shutil.copy(other, first)
    for block in rest:
        damaged = bytearray(block.read_bytes())
        damaged[70_000] ^= 1
        block.write_bytes(damaged)
    for start in range(69_990, len(DATA), 1 << 20):
        assert storage.read_range(url, start, 99, status).tobytes() == DATA[start:][:99]
    shutil.rmtree(tmp_path / "blocks")
    assert storage.read(url) == DATA
    server.requests.clear()
    assert storage.read(url) == DATA and server.gets() == 0


@each("url", ["{}/b/a.bin", "s3://b/a.bin"])
@each("form", ["seconds", "date"])
def test_retry_after_is_waited_out(server, url, form):
    stoker.storage.configure(server.url, retries=1)
    configure_buckets(server.url, retries=1)
    free = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=2)
    wait = format_datetime(free, usegmt=True) if form == "date" else 2
    server.intercept = lambda _: datetime.now(UTC) < free and (429, {"Retry-After": wait})
    assert storage.read(url.format(server.url)) == b"a.bin" and len(server.requests) <= 3


def test_a_wait_of_hours_is_an_error(server):
    server.intercept = lambda request: (503, {"Retry-After": 7200})
    with pytest.raises(OSError, match="asks for a wait of 7200 s"):
        storage.read(f"{server.url}/a")


@each("scheme", ["gs", "az"])
def test_other_stores_get_a_long_pause_when_they_throttle(server, monkeypatch, scheme):
    monkeypatch.setattr(buckets, "_THROTTLED_SECONDS", 0.3)
    server.faults.append(429)
    start = time.monotonic()
    assert storage.read(f"{scheme}://b/a.bin") == b"a.bin" and time.monotonic() > start + 0.3


@each("code", [301, 400])
def test_a_bucket_in_another_region_is_followed_once(server, code):
    name = "PermanentRedirect" if code == 301 else "AuthorizationHeaderMalformed"
    body = f"<Error><Code>{name}</Code><Region>eu-west-1</Region></Error>".encode()
    moved = code, {"x-amz-bucket-region": "eu-west-1"}, body
    server.intercept = lambda r: "/eu-west-1/" not in r.headers["Authorization"] and moved
    configure_buckets(server.url, retries=0)
    assert storage.list_files("s3://b/r") == ["cat/1.jpg", "dog/1.jpg"]
    server.requests.clear()
    assert storage.read("s3://b/a.bin") == b"a.bin" and len(server.requests) == 1


@each(
    ("variables", "options", "signer"),
    [
        ({}, {}, "usual/.*/eu-north-1"),
        ({"AWS_PROFILE": "lab"}, {}, "lab/.*/ap-south-1"),
        ({"AWS_ACCESS_KEY_ID": "env", "AWS_SECRET_ACCESS_KEY": "x"}, {}, "env/"),
        ({"AWS_ACCESS_KEY_ID": "env", "AWS_SECRET_ACCESS_KEY": "x"}, {"profile": "lab"}, "lab/"),
        ({}, KEYS, "dummy/"),
        ({}, {"credential_provider": lambda: KEYS | {"expires_at": None}}, "dummy/"),
    ],
)
def test_credentials_are_found_as_aws_tools_do(
    server, tmp_path, monkeypatch, variables, options, signer
):
    profile = "[{}]\naws_access_key_id={}\naws_secret_access_key=dummy\n".format
    (tmp_path / "keys").write_text(profile("default", "usual") + profile("lab", "lab"))
    (tmp_path / "config").write_text(
        "[default]\nregion=eu-north-1\n[profile lab]\nregion=ap-south-1"
    )
    files = {"AWS_SHARED_CREDENTIALS_FILE": "keys", "AWS_CONFIG_FILE": "config"}
    for name, value in ({k: str(tmp_path / v) for k, v in files.items()} | variables).items():
        monkeypatch.setenv(name, value)
    stoker.storage.configure("s3://", endpoint=server.url, **options)
    server.faults.append(500)  # so that both libraries sign
    assert storage.read("s3://b/a.bin") == b"a.bin" and len(server.requests) == 2
    for *_, sent in server.requests:
        assert re.search(f"Credential={signer}", sent["Authorization"])


def test_missing_credentials_and_public_buckets(server):
    stoker.storage.configure("s3://", endpoint=server.url)
    with pytest.raises(PermissionError, match=r"no AWS credentials.*skip_signature"):
        storage.read("s3://b/a.bin")
    stoker.storage.configure("s3://", endpoint=server.url, profile="absent")
    with pytest.raises(ValueError, match=r"profile .absent."):
        storage.read("s3://b/a.bin")
    stoker.storage.configure("s3://", endpoint=server.url, skip_signature=True)
    server.faults.append(500)
    assert storage.read("s3://b/a.bin") == b"a.bin"
    assert [sent["Authorization"] for *_, sent in server.requests] == [None, None]


def serve_keys(server, keys):
    """Each object holds its own key."""
    row = "<Contents><Key>{}</Key><Size>1</Size><LastModified>2020-01-01T00:00:00Z</LastModified>"
    body = "</Contents>".join(map(row.format, keys))

    def bucket(request):
        if "list-type" in request.path:
            return 200, {}, f"<ListBucketResult>{body}</Contents></ListBucketResult>".encode()
        return (200, {}, request.path[3:].encode()) if request.path[3:] in keys else (404,)

    server.intercept = bucket


def test_a_doubled_slash_after_the_root(server):
    keys = ["r//", "r//.hidden/0.jpg", "r//ant/1.jpg", "r//cat/2.jpg", "r//x.txt", "r/cat/3.jpg"]
    serve_keys(server, keys)
    found = sorted((contents, label) for contents, _, label in listing(file_root="s3://b/r"))
    assert found == [("r//ant/1.jpg", 0), ("r//cat/2.jpg", 1), ("r/cat/3.jpg", 1)]
    for data in {"files": "s3://b/r/*/*.jpg"}, {"file_root": "s3://b/r", "files": "**/*.jpg"}:
        assert sorted(row[0] for row in listing(**data)) == [contents for contents, _ in found]
    serve_keys(server, ["r//1.jpg", "r/2.jpg"])
    assert [row[0] for row in listing(file_root="s3://b/r")] == ["r//1.jpg", "r/2.jpg"]


def test_odd_keys_are_listed_and_read(server):
    keys = ["r/cat//2.jpg", "r/cat//x/3.jpg", "r/cat/1.jpg", "r/cat/logs//x.txt"]
    keys += ["r/dog/../x.txt", "r/dog/1.jpg"]
    serve_keys(server, keys)
    assert storage.list_files("s3://b/r") == [key[2:] for key in keys]
    assert storage.read(storage.join("s3://b/r", "cat//2.jpg")) == b"r/cat//2.jpg"
    found = sorted((contents, label) for contents, _, label in listing(file_root="s3://b/r"))
    assert found == [
        ("r/cat//2.jpg", 0),
        ("r/cat//x/3.jpg", 0),
        ("r/cat/1.jpg", 0),
        ("r/dog/1.jpg", 1),
    ]
    assert storage.read("s3://b/r/dog//1.jpg") == b"r/dog/1.jpg"


def test_settings_follow_to_spawned_processes(server, tmp_path):
    server.intercept = lambda request: not request.headers["Key"] and (401,)
    (tmp_path / "program.py").write_text(f"""
import multiprocessing, threading, numpy, stoker
from stoker._io import storage

def read(url):
    return numpy.frombuffer(storage.read("{server.url}/b/a.bin"), "u1")

if __name__ == "__main__":
    stoker.storage.configure("{server.url}", cache_dir=r"{tmp_path}", **{headers(Key="k")})
    lock = threading.Lock()
    stoker.storage.configure("s3://", endpoint="{server.url}", credential_provider=lambda: lock)
    pipeline = stoker.Pipeline(1, 1, py_start_method="spawn")
    pipeline.set_outputs(stoker.fn.external_source(read, batch=False, parallel=True))
    print(bytes(pipeline.run()[0].at(0)))
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(bytes(pool.apply(read, [0])))
        try:
            pool.apply(storage.read, ["s3://b/a.bin"])
        except ValueError as error:
            print(error)
""")
    script = "import runpy, sys; runpy.run_path(sys.argv[1], run_name='__main__')"
    result = python(script, tmp_path / "program.py", timeout=120)
    assert result.stdout.startswith("b'a.bin'\n" * 2), result.stderr
    assert "cannot be sent to this process: cannot pickle" in result.stdout


@each("imports_early", [True, False])
def test_a_fork_after_the_program_used_obstore(server, imports_early):
    script = f"""
        import os, signal, sys, obstore.store
        if {imports_early}:
            import file_server
        own = obstore.store.HTTPStore.from_url(sys.argv[1], client_options={{"allow_http": True}})
        own.get("b/a.bin").bytes()
        if os.fork() == 0:
            signal.alarm(60)
            import file_server
            from stoker._io import storage
            file_server.configure_buckets(sys.argv[1])
            print([storage.read(root + "/b/a.bin") for root in ("s3:/", "gs:/", sys.argv[1])])
            sys.stdout.flush()
            os._exit(0)
        print(os.wait()[1], bytes(own.get("b/a.bin").bytes()))
    """
    result = python(script, server.url, timeout=120)
    assert (result.stdout, result.returncode) == (f"{[b'a.bin'] * 3}\n0 b'a.bin'\n", 0)


@each("event", ["chmod", "cache deleted", "cache deleted, remote"])
def test_a_reader_outlives_its_unpacked_copy(server, tmp_path, event):
    shard(path := server.root / "0.tgz", *(contents := [b"%d" % n for n in range(9)]), packs=True)
    location = f"{server.url}/0.tgz" if "remote" in event else path
    first = over_shard(location, exec_async=False, exec_pipelined=False)
    assert take(first) == contents[:1]
    if event == "chmod":
        time.sleep(0.02)  # the clock of a file's times is coarse
        path.chmod(0o600)
        assert take(over_shard(path)) == contents[:1]
    else:
        shutil.rmtree(tmp_path / "cache")
    assert take(first, 8) == contents[1:]
    shutil.rmtree(tmp_path / "cache")
    shard(path, b"other", packs=True)
    with pytest.raises(stoker.PipelineError, match=r"0\.tgz (had|has changed)"):
        take(first, 8)


def arrays_fits_and_sound(folder, kind):
    """Writes 32 files, of which each holds its number, and returns what makes their reader."""
    for number in range(32):
        values, path = np.full((90, 100), number, np.int16), folder / f"{number}.{kind}"
        if kind == "wav":
            soundfile.write(path, values.ravel(), 8000)
        elif kind == "fits":
            fits.writeto(path, values)
        else:
            (np.save if kind == "npy" else np.savez)(path, values)
    names = [f"{number}.{kind}" for number in range(32)]
    entries = [{"audio_filepath": name, "offset": n % 2 / 2} for n, name in enumerate(names)]
    (folder / "manifest.json").write_text("\n".join(map(json.dumps, entries)))
    return {
        "fits": lambda at: fn.experimental.readers.fits(file_root=at, files=names, hdu_indices=1),
        "wav": lambda at: fn.readers.nemo_asr(
            manifest_filepaths=f"{at}/manifest.json", dtype=stoker.types.INT16, downmix=False
        )[0],
    }.get(kind, lambda at: fn.readers.numpy(file_root=at, files=names))


@each("kind", ["npy", "npz", "fits", "wav"])
def test_arrays_and_sound_are_fetched_ahead(server, kind):
    read = arrays_fits_and_sound(server.root, kind)
    (server.root / f"9.{kind}").write_bytes(b"")
    pipeline = stoker.Pipeline(2, 1, exec_async=False, exec_pipelined=False)
    pipeline.set_outputs(read(server.url))
    numbers, deadline = [], time.monotonic() + 30
    for batch in range(16):
        if batch == 4:
            while len({path for _, path, _ in server.requests}) < 32:
                assert time.monotonic() < deadline
                time.sleep(0.01)
            with pytest.raises(stoker.PipelineError, match=rf"sample 1 \(.*9\.{kind}\)"):
                pipeline.run()
        else:
            numbers += [np.unique(sample).item() for sample in map(np.array, pipeline.run()[0])]
    assert numbers == [*range(8), *range(10, 32)] and len(server.requests) < 3 * 32
