"""A Ray cluster that can reach nothing but itself. Linux only.

Ray asks cloud metadata addresses where it runs, even with its usage statistics off. So a program
that starts it runs in a network namespace that has only a loopback device.
"""

import fcntl
import os
import socket
import struct
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_SET_FLAGS, _UP = 0x8914, 1  # of a network device


def isolated(command: list[str]) -> list[str]:
    return ["unshare", "--net", *(["--map-root-user"] if os.getuid() else []), *command]


def is_isolated() -> bool:
    """Whether this process has no route or address besides loopback."""
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    addresses = Path("/proc/net/if_inet6")
    routes += addresses.read_text().splitlines() if addresses.exists() else []
    return all("lo" in route.split() for route in routes)


@contextmanager
def cluster(cpus: int) -> Iterator[None]:
    if not is_isolated():
        raise RuntimeError("start this program through `isolated`")
    with socket.socket() as control:
        fcntl.ioctl(control, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    with tempfile.TemporaryDirectory(prefix="ray", dir="/tmp") as home:  # socket paths are short
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        os.environ.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))  # keeps the kernels
        os.environ.update(
            HOME=home, RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"
        )
        import ray

        ray.init(
            address="local",
            _node_ip_address="127.0.0.1",
            _temp_dir=home,
            include_dashboard=False,
            num_cpus=cpus,
            object_store_memory=1 << 30,
            resources={"TPU": 0},
        )
        try:
            yield
        finally:
            ray.shutdown()
