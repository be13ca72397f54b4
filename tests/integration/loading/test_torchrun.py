"""Real jobs of two ranks, which talk through gloo on the loopback interface."""

import json
import os
import re
import socket
import subprocess
import sys

import pytest
from support import ROOT, class_folders

torch = pytest.importorskip("torch")


def torchrun(script, *arguments, ranks=2, launcher=(sys.executable,)):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [*launcher, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}"]
    command += ["--master-addr=127.0.0.1", f"--master-port={port}", "--local-addr=127.0.0.1"]
    environment = {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    with subprocess.Popen(
        [*command, ROOT / script, *map(str, arguments)],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as job:
        try:
            printed = job.communicate(timeout=400)[0]
        finally:
            job.terminate()  # which torchrun passes on to the ranks
    assert job.returncode == 0, printed
    return printed


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    pytest.importorskip("lightning")
    root = tmp_path_factory.mktemp("job")
    class_folders(root / "photos", 17)
    class_folders(root / "fewer", 16)
    last = class_folders(root / "renamed", 17)[-1]
    last.rename(last.with_stem("other"))
    torchrun("tests/two_ranks.py", root)
    return [json.loads((root / f"{rank}.json").read_text()) for rank in range(2)]


def records(*runs):
    return sorted(record for steps in runs for step in steps for record in step)


@pytest.mark.parametrize("name", ["partial", "pad", "sampler", "batch sampler"])
def test_an_uneven_data_set_is_seen_once(ranks, name):
    assert [len(seen[name]) for seen in ranks] == [3, 3]
    assert records(*(seen[name] for seen in ranks)) == [*range(17)]


def test_dropping_and_loading_alone(ranks):
    assert len(set(records(*(seen["drop"] for seen in ranks)))) == 16
    assert records(ranks[0]["alone"]) == [*range(17)]


def test_lightning_shards_a_loader_that_was_made_before_the_job_and_resumes_it(ranks):
    for epoch in slice(3), slice(3, None):
        assert records(*(seen["lightning"][epoch] for seen in ranks)) == [*range(17)]
    for seen in ranks:
        assert seen["lightning resumed"] == seen["lightning"][1:]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("count", "the data: rank 0 has 17 records .* rank 1 has 16"),
        ("names", "the data: rank 0 has 17 records .* rank 1 has 17"),
        ("batch size", "the batch size: rank 0 has 4, and rank 1 has 5"),
        *((name, "the order") for name in ("seed", "told", "shuffle", "sampler")),
        ("last batch", "`last_batch`: rank 0 has pad, and rank 1 has drop"),
        ("epoch", "the epoch: rank 0 has 0, and rank 1 has 1"),
    ],
)
def test_all_ranks_refuse_a_disagreement(ranks, name, message):
    for seen in ranks:
        assert re.match(f"the ranks disagree on {message}", str(seen["refusals"][name]))


def test_the_imagenet_example_resumes_in_mid_epoch_on_fewer_ranks(tmp_path):
    pytest.importorskip("torchvision")
    class_folders(tmp_path / "train", 13)
    class_folders(tmp_path / "val", 5)
    command = ["examples/imagenet.py", tmp_path, f"--checkpoint={tmp_path / 'saved.pt'}"]
    command += ["--model=efficientnet_b0", "--size=32", "--batch-size=3", "--threads=1"]
    first = torchrun(*command, "--epochs=2", "--stop-after=3")
    assert re.search(r"epoch 0, step 2: \d of 5 right\nstep 3: loss \d", first)
    second = torchrun(*command, "--epochs=2", ranks=1)
    assert re.search(r"resuming in epoch 1, after step 3\nepoch 1, step 5: \d of 5 right", second)


def test_a_pipeline_seed_that_the_ranks_share_sets_the_order(ranks):
    first, again, other = ranks[0]["shared seeds"]
    assert first == again != other
    assert records(first, ranks[1]["shared seeds"][0]) == [*range(17)]


def test_peers_in_a_device_mesh_get_the_same_batches(tmp_path):
    torchrun("tests/meshed_ranks.py", tmp_path, ranks=4)
    seen = [json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(4)]
    for names, peers in {"dp tp": [0, 1, 2, 3], "tensor_parallel data": [0, 2, 1, 3]}.items():
        first, its_peer, second, other_peer = (seen[rank][names] for rank in peers)
        assert first == its_peer and second == other_peer
        assert sorted(map(int, first + second)) == [*range(16)]
    assert all(each["tp"] == seen[0]["tp"] and len(each["tp"]) == 16 for each in seen)
    assert sorted(int(x) for each in seen for x in each["replicate shard"]) == [*range(16)]
    assert all("axis 'x'" in each["x y"] and "`rank`" in each["x y"] for each in seen)
