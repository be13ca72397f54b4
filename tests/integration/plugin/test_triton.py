"""With the real server, which `make test-integration` installs, on loopback."""

import importlib
import os
import runpy
import shutil
import socket
import subprocess
import sys
import sysconfig
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, encode, exact, picture, reference, samples

import stoker
from stoker import fn, types
from stoker.cli import main

SERVER = Path(sys.prefix, "triton", "pytriton", "tritonserver")
EXAMPLE = ROOT / "examples" / "triton_preprocessing.py"
FILES = [encode(picture(50 + 9 * n, 80 - 5 * n, seed=n)) for n in range(4)]
ENSEMBLE = """
platform: "ensemble"
max_batch_size: 8
input { name: "file" data_type: TYPE_UINT8 dims: [-1] }
output { name: "mean" data_type: TYPE_FP32 dims: [1] }
ensemble_scheduling {
  step { model_name: "preprocess" model_version: -1
         input_map { key: "file" value: "file" } output_map { key: "image" value: "image" } }
  step { model_name: "average" model_version: -1
         input_map { key: "image" value: "image" } output_map { key: "mean" value: "mean" } }
}
"""


def saved(lib, path, graph):
    pipeline = lib.pipeline_def(graph)(batch_size=8, num_threads=1, device_id=None)
    pipeline.serialize(filename=str(path))
    return str(path)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return holder.getsockname()[1]


@pytest.fixture(scope="module")
def repository(tmp_path_factory, dali):
    folder = tmp_path_factory.mktemp("triton")

    def export(source, name, *options):
        model = str(folder / "models" / name)
        assert main(["triton", "export", str(source), model, "--this-python", *options]) == 0

    def brighter():
        images = dali.fn.decoders.image(dali.fn.external_source(name="file"))
        return images + dali.fn.external_source(name="more", dtype=dali.types.INT32, ndim=0)

    def average():
        return fn.reductions.mean(fn.external_source(name="image", dtype=types.FLOAT, ndim=3))

    export(EXAMPLE, "preprocess", "--outputs", "image", "--queue-delay", "300000")
    export(saved(dali, folder / "model.dali", brighter), "brighter", "--outputs", "image")
    export(saved(stoker, folder / "average", average), "average", "--outputs", "mean")
    (folder / "models" / "both" / "1").mkdir(parents=True)
    (folder / "models" / "both" / "config.pbtxt").write_text(ENSEMBLE)
    return folder


@pytest.fixture(scope="module")
def addresses(repository):
    pytest.importorskip("tritonclient")
    if not SERVER.exists():
        pytest.skip("the server is not installed")
    backends = shutil.copytree(SERVER / "backends", repository / "backends")
    stubs = SERVER / "python_backend_stubs" / sysconfig.get_python_version()
    shutil.copy(stubs / "triton_python_backend_stub", backends / "python")
    ports = {"http": free_port(), "grpc": free_port()}
    command = [SERVER / "bin" / "tritonserver", f"--model-repository={repository / 'models'}"]
    command += [f"--backend-directory={backends}", "--exit-timeout-secs=5"]
    command += [f"--allow-{service}=false" for service in ("metrics", "sagemaker", "vertex-ai")]
    for protocol, port in ports.items():
        command += [f"--{protocol}-address=127.0.0.1", f"--{protocol}-port={port}"]
    libraries = [sysconfig.get_config_var("LIBDIR"), SERVER.parents[1] / "nvidia_pytriton.libs"]
    environment = os.environ | {"LD_LIBRARY_PATH": os.pathsep.join(map(str, libraries))}
    log = repository / "log"
    with log.open("w") as file:
        server = subprocess.Popen(command, env=environment, stdout=file, stderr=file)
    try:
        deadline = time.monotonic() + 120
        while "Started HTTPService" not in log.read_text():
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield {protocol: f"127.0.0.1:{port}" for protocol, port in ports.items()}
    finally:
        server.terminate()
        server.wait(60)


@pytest.fixture(params=["http", "grpc"])
def infer(request, addresses):
    module = importlib.import_module(f"tritonclient.{request.param}")

    def infer(model, output, **arrays):
        inputs = []
        for name, array in arrays.items():
            inputs.append(module.InferInput(name, array.shape, array.dtype.name.upper()))
            inputs[-1].set_data_from_numpy(array)
        with module.InferenceServerClient(addresses[request.param]) as client:
            return client.infer(model, inputs).as_numpy(output)

    return infer


def preprocessed():
    return samples(runpy.run_path(str(EXAMPLE))["preprocess"]().run(file=FILES)[0])


def executions(addresses):
    from tritonclient.http import InferenceServerClient

    with InferenceServerClient(addresses["http"]) as client:
        return client.get_inference_statistics("preprocess")["model_stats"][0]["execution_count"]


def test_ragged_requests_share_a_batch_and_a_bad_one_fails_alone(infer, addresses):
    before, files = executions(addresses), [*FILES[:2], FILES[0][:300], *FILES[2:]]
    with ThreadPoolExecutor(len(files)) as pool:
        replies = [pool.submit(infer, "preprocess", "image", file=file[None]) for file in files]
    assert "decoders.image" in str(replies.pop(2).exception())
    exact(np.concatenate([reply.result() for reply in replies]), preprocessed())
    assert 0 < executions(addresses) - before < len(FILES)


def test_an_ensemble(infer):
    mean = infer("both", "mean", file=FILES[1][None])
    np.testing.assert_allclose(mean, [[preprocessed()[1].mean()]], atol=1e-5)


def test_what_dali_serialised_is_served(infer):
    images = infer("brighter", "image", file=np.stack([FILES[0]] * 2), more=np.int32([[1], [300]]))
    exact(images, [reference(FILES[0]) + np.int32(more) for more in (1, 300)])


def test_outputs_of_different_shapes_in_one_request_are_named(infer):
    longest = max(map(len, FILES))
    files = np.stack([np.pad(file, (0, longest - len(file))) for file in FILES[:2]])
    with pytest.raises(Exception, match=r"output 'image' cannot be one tensor.*50, 80, 3"):
        infer("brighter", "image", file=files, more=np.int32([[1], [2]]))


@pytest.mark.parametrize(
    ("text", "options", "complaint"),
    [
        ("", [], "one `@autoserialize` definition, but has 0"),
        (EXAMPLE.read_text(), ["--outputs", "a", "b"], "has 1 outputs"),
        (EXAMPLE.read_text(), ["--outputs", 'a" }'], "cannot name a tensor"),
    ],
    ids=["unmarked", "count", "name"],
)
def test_a_bad_export_writes_nothing(text, options, complaint, tmp_path, capsys):
    (tmp_path / "source.py").write_text(text)
    assert main(["triton", "export", str(tmp_path / "source.py"), str(tmp_path / "m"), *options])
    assert complaint in capsys.readouterr().err
    assert not (tmp_path / "m").exists()
