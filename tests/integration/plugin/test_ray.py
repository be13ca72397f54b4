import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks import local_ray


def test_on_a_real_cluster():
    """Ray may start only where it has no network, so those tests have a process of their own."""
    pytest.importorskip("ray")
    inner = str(Path(__file__).with_name("on_ray.py"))
    command = local_ray.isolated([sys.executable, "-m", "pytest", "-q", "--no-skips", inner])
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
