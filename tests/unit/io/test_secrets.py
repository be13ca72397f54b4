"""The secret in a URL is used to read it, and appears nowhere."""

import json
import logging
import tarfile
import traceback
from contextlib import closing

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
import videos
from cases.audio import sound_file, voice
from file_server import serving
from support import ROOT

import stoker
import stoker.dynamic as ndd
from stoker import fn
from stoker._util.redaction import redacted, unsigned
from stoker.cli import main

each = pytest.mark.parametrize
SECRET = "hush4711"
FORMS = ["http://{host}/{name}?X-Amz-Signature={secret}&id=7", "http://me:{secret}@{host}/{name}"]
FEATURES = {"x": stoker.tfrecord.FixedLenFeature((), stoker.tfrecord.string, "")}


def nemo(url):
    with open("manifest.json", "w") as file:
        json.dump({"audio_filepath": url}, file)
    return fn.readers.nemo_asr(manifest_filepaths="manifest.json")[0]


READERS = {
    "a.bin": lambda url: fn.readers.file(files=[url])[0],
    "b.bin": lambda url: fn.io.file.read(stoker.types.Constant(np.frombuffer(url.encode(), "u1"))),
    "a.npy": lambda url: fn.readers.numpy(files=[url]),
    "a.tar": lambda url: fn.readers.webdataset(paths=url, ext="txt"),
    "a.parquet": lambda url: fn.readers.parquet(files=[url], columns="x"),
    "a.mp4": lambda url: fn.readers.video(filenames=[url], sequence_length=1),
    "a.wav": nemo,
}
ONLY_BROKEN = {
    "a.jpg": lambda url: fn.decoders.image(fn.readers.file(files=[url])[0]),
    "a.csv": lambda url: fn.readers.file(file_list=url)[0],
    "a.json": lambda url: fn.readers.coco(annotations_file=url)[0],
    "a.jsonl": lambda url: fn.readers.nemo_asr(manifest_filepaths=url)[0],
    "a.fits": lambda url: fn.experimental.readers.fits(files=[url]),
    "a.rec": lambda url: fn.readers.mxnet(path=url)[0],
    "a.mdb": lambda url: fn.readers.caffe(path=url)[0],
    "a.tfrecord": lambda url: fn.readers.tfrecord(path=url, features=FEATURES)["x"],
}


@pytest.fixture
def server(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("STOKER_INDEX_DIR", str(tmp_path / "cache"))
    caplog.set_level(logging.DEBUG, "urllib3")
    caplog.set_level(logging.DEBUG, "botocore")
    with serving(tmp_path) as running:
        stoker.storage.configure(running.url, retries=1, cache_dir=tmp_path / "cache")
        yield running


@pytest.fixture(params=FORMS, ids=["signature", "password"])
def url_of(server, request):
    host = server.url.removeprefix("http://")
    return lambda name, secret=SECRET: request.param.format(host=host, name=name, secret=secret)


def write(folder, name):
    path = folder / name
    match path.suffix:
        case ".npy":
            np.save(path, np.arange(3))
        case ".tar":
            (folder / "0.txt").write_text("x")
            with tarfile.open(path, "w:gz") as archive:
                archive.add(folder / "0.txt", "0.txt")
        case ".parquet":
            pyarrow.parquet.write_table(pyarrow.table({"x": [1, 2]}), path)
        case ".mp4":
            videos.write(path, [videos.numbered(0), videos.numbered(1)])
        case _:
            path.write_bytes(sound_file(voice(800), format="WAV"))


def over(*outputs, **settings):
    pipeline = stoker.Pipeline(1, 1, seed=1, enable_checkpointing=True, **settings)
    pipeline.set_outputs(*outputs)
    return closing(pipeline)


def run_once(output):
    with over(output) as pipeline:
        pipeline.run()


def all_of(error):
    """What Python prints, and the exceptions that it keeps without printing them."""
    chained = filter(None, {error.__cause__, error.__context__})
    return "".join([*traceback.format_exception(error), repr(error), *map(all_of, chained)])


@each(
    ("url", "shown", "same_as"),
    [
        ("https://me:p%40ss@h/a", "https://h/a", "https://h/a"),
        ("https://ghp_token@h:8/a@b", "https://h:8/a@b", "https://h:8/a@b"),
        ("https://h/a b?X-Goog-Date=1&X-Goog-Signature=f", "https://h/a b", "https://h/a b"),
        ("https://h/a?sv=2&se=2030-01-01T00:00:00Z&sig=x%3D", "https://h/a", "https://h/a"),
        ("https://h/a?Expires=1&Policy=p~&Signature=s_&Key-Pair-Id=K", *["https://h/a"] * 2),
        ("https://h/a?alt=media&token=t", *["https://h/a?alt=media"] * 2),
        ("https://h/a?id=0123456789abcdef&sp=1", *["https://h/a?id=0123456789abcdef&sp=1"] * 2),
        ("https://h/?key=a&x=12345678", "https://h/?key=***&x=***", "https://h/?key=a&x=12345678"),
        ("https://h/a?0123456789", "https://h/a?***", "https://h/a?0123456789"),
        ("s3://b/what?.jpg", *["s3://b/what?.jpg"] * 2),
        ("/data/me:x@h?sig=1", *["/data/me:x@h?sig=1"] * 2),
    ],
)
def test_what_is_shown_of_a_url_and_what_names_its_object(url, shown, same_as):
    assert (redacted(url), unsigned(url), redacted(shown)) == (shown, same_as, shown)
    for message in ["at {}: why?", "sample 1 ({}): why", "'{}', line 2", "{}:512:a.jpg"]:
        assert redacted(message.format(url)) == message.format(shown)


@each("name", READERS)
def test_a_good_run_shows_and_stores_no_secret(server, url_of, name, tmp_path, caplog):
    write(tmp_path, name)
    with over(READERS[name](url_of(name))) as pipeline:
        with stoker.profiling.trace("trace.json"):
            source = pipeline.run()[0][0].source_info()
        state, profile = pipeline.checkpoint(), pipeline.stats()
    assert name in source
    kept = [f"{it} {it.is_file() and it.read_bytes()}" for it in (tmp_path / "cache").rglob("*")]
    assert SECRET not in f"{source} {state} {caplog.text} {kept} {profile} {profile!r}"
    assert SECRET not in (tmp_path / "trace.json").read_text()
    with over(READERS[name](url_of(name, "another")), checkpoint=state) as resumed:
        assert resumed.run()[0][0].source_info()[:-1] == source[:-1]


@each("name", READERS | ONLY_BROKEN)
@each("fault", ["damaged", 403, 404, 500])
def test_an_error_names_the_file_and_no_secret(server, url_of, name, fault, caplog, recwarn):
    if name.endswith(".bin") and fault == "damaged":
        fault = 400
    echo = f"<Error>{SECRET}</Error>".encode()
    server.intercept = lambda _: (
        (200, {}, b"\xff\0?" * 9) if fault == "damaged" else (fault, {}, echo)
    )
    with pytest.raises((stoker.PipelineError, OSError, ValueError), match=name) as caught:
        run_once((READERS | ONLY_BROKEN)[name](url_of(name)))
    warned = [str(warning.message) for warning in recwarn]
    bad = getattr(caught.value, "bad_samples", "")
    assert SECRET not in f"{all_of(caught.value)} {bad} {caplog.text} {warned}"


def test_bad_samples_names_and_dynamic_mode(url_of, tmp_path, caplog):
    write(tmp_path, "a.bin")
    urls = [url_of("b.bin"), url_of("a.bin"), url_of("a.bin")]
    contents, _, names = fn.readers.file(files=urls, file_names=True)
    with over(names, contents, on_error="replace") as pipeline:
        shown = [pipeline.run()[0].at(0).tobytes(), pipeline.bad_samples(), caplog.text]
    with pytest.raises(stoker.PipelineError) as caught:
        ndd.readers.File(files=urls)(batch_size=2)[0].evaluate()
    for text in map(str, [*shown, all_of(caught.value)]):
        assert ".bin" in text and SECRET not in text


def test_serialising_is_refused_only_for_a_secret(server, url_of):
    refusal = pytest.raises(ValueError, match=r"`paths` has a URL with a secret.*a\.tar")
    with over(READERS["a.tar"](url_of("a.tar"))) as pipeline, refusal as caught:
        pipeline.serialize()
    assert SECRET not in all_of(caught.value)
    with over(READERS["a.tar"](f"{server.url}/a.tar?download=true")) as pipeline:
        assert b"?download=true" in pipeline.serialize()


@each(
    "wrong",
    [
        lambda url: fn.readers.file(file_root=[url]),
        lambda url: fn.readers.file(file_root=url.replace("http", "ftp")),
        lambda url: fn.readers.file(files=[url + "\0"]),
        lambda url: fn.readers.webdataset(paths=[url, 1], ext="txt"),
    ],
)
def test_a_refused_argument_shows_no_secret(url_of, wrong):
    with pytest.raises((TypeError, ValueError)) as caught:
        wrong(url_of("a"))
    assert SECRET[-5:] not in all_of(caught.value)


def test_a_buckets_keys_are_not_repeated(server, caplog):
    echo = f"<Error><Code>ExpiredToken</Code><Token-0>{SECRET}</Token-0></Error>".encode()
    server.intercept = lambda request: (400, {}, echo)
    keys = {"access_key_id": "dummy", "secret_access_key": SECRET, "session_token": SECRET}
    stoker.storage.configure("s3://", endpoint=server.url, **keys)
    stoker.storage.configure(
        "az://", endpoint=server.url, account_name="x", sas_key=f"sig={SECRET}"
    )
    for url in "s3://b/a.bin", "az://b/a.bin", f"s3://me:a/{SECRET}@b/a.bin":
        with pytest.raises((stoker.PipelineError, ValueError), match=r"b/a\.bin") as caught:
            run_once(READERS["a.bin"](url))
        assert SECRET not in all_of(caught.value) + caplog.text


@each("command", ["check", "index", "demo"])
def test_the_command_prints_no_secret(url_of, tmp_path, command, capfd):
    (tmp_path / "a.tar").write_bytes(b"no archive")
    assert main([command, url_of("a.tar")]) == 1
    assert SECRET not in str(capfd.readouterr())


@each("name", ["a.bin", "a.tar", "a.wav"])
def test_a_state_tells_objects_apart_by_their_other_parameters(server, name, tmp_path):
    write(tmp_path, name)
    with over(READERS[name](f"{server.url}/{name}?id=1&sig=a")) as pipeline:
        state = pipeline.checkpoint()
    other = over(READERS[name](f"{server.url}/{name}?id=2&sig=a"), checkpoint=state)
    with other as pipeline, pytest.raises(RuntimeError, match="does not fit"):
        pipeline.run()


@each("kind", ["file", "webdataset"])
def test_a_state_of_version_1_fits_the_same_signed_urls(server, tmp_path, kind):
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        for number in range(3):
            (tmp_path / f"{number}.bin").write_bytes(bytes([number]))
            archive.add(tmp_path / f"{number}.bin", f"{number}.bin")
    root = "http://127.0.0.1:1"  # as it was saved; the server stands in for it, as a proxy
    stoker.storage.configure(root, client_options={"proxy_url": server.url})
    if kind == "file":
        output = fn.readers.file(files=[f"{root}/{n}.bin?sig=dummy" for n in range(3)])[0]
    else:
        output = fn.readers.webdataset(paths=f"{root}/a.tar?id=1&sig=dummy", ext="bin")
    states = json.loads((ROOT / "tests/stored/signed-urls-1.json").read_text())
    with over(output, checkpoint=json.dumps(states[kind])) as pipeline:
        assert pipeline.run()[0].at(0).tolist() == [1]


def test_a_loaders_sources_and_a_video_readers_warnings(url_of, tmp_path):
    write(tmp_path, "a.mp4")
    videos.write(tmp_path / "short.mp4", [videos.numbered(0)])
    urls = list(map(url_of, ["a.mp4", "short.mp4", "gone.mp4"]))
    with over(fn.readers.video(filenames=urls, sequence_length=2)) as pipeline:
        with pytest.warns(UserWarning) as warned:
            step = next(iter(stoker.Loader(pipeline, ["clip"], extras=["source"])))
        shown = [*step["source"], *(str(warning.message) for warning in warned)]
    assert len(shown) == 3 and all(".mp4" in text and SECRET not in text for text in shown)
