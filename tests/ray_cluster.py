"""A real Ray cluster of two one-core nodes on loopback. Tests take the `ray_cluster` fixture."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress

import pytest

_LOCAL_ONLY = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Without this, Ray swaps 127.0.0.1 for the machine's outward address.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}
_NODES = """
import sys
from unittest.mock import patch
from ray.cluster_utils import Cluster

# Even with the dashboard and statistics off, this process would ask the cloud's metadata service
# and call Ray's makers.
patch("ray._private.node.Node.start_api_server").start()
node = dict(num_cpus=1, node_ip_address="127.0.0.1", object_store_memory=100 << 20)
cluster = Cluster(True, head_node_args=dict(node, include_dashboard=False))
cluster.add_node(**node)
print("address", cluster.address, flush=True)
sys.stdin.read()
cluster.shutdown()
"""


class Cluster:
    def __init__(self, process, environment):
        self._process = process
        self.environment = environment

    def start(self, *arguments):
        """Start `botstance ARGUMENTS --engine ray` as a process, with its output piped."""
        return subprocess.Popen(
            [sys.executable, "-m", "botstance", *map(str, arguments), "--engine", "ray"],
            env=os.environ | self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def kill_a_busy_worker(self, ports=()):
        """SIGKILL a worker once it is running a shard, and is connected to one of any `ports`."""
        # Importing Ray puts its own copy of psutil on the path.
        pytest.importorskip("ray")
        import psutil

        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            for child in psutil.Process(self._process.pid).children(recursive=True):
                with suppress(psutil.Error):
                    title = " ".join(child.cmdline())
                    if not title.startswith("ray::") or "IDLE" in title or "Agent" in title:
                        continue
                    peers = (each.raddr for each in child.net_connections())
                    if not ports or any(each and each.port in ports for each in peers):
                        return child.kill()
            time.sleep(0.005)
        raise AssertionError("no worker ran a shard")


@contextmanager
def run_cluster():
    pytest.importorskip("ray")
    # Short, because Ray's socket paths go inside it.
    with tempfile.TemporaryDirectory(prefix="r", ignore_cleanup_errors=True) as home:
        # The cluster keeps its token here, where its clients must find it.
        own = _LOCAL_ONLY | {"HOME": home, "RAY_TMPDIR": home, "RAY_AUTH_MODE": "token"}
        environment = os.environ | own
        for name in list(environment):
            if name == "RAY_ADDRESS" or name.upper().endswith("_PROXY"):
                del environment[name]
        with subprocess.Popen(
            [sys.executable, "-c", _NODES],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as process:
            said = (line.split()[1] for line in process.stdout if line.startswith("address "))
            address = next(said, None)
            assert address, "the Ray cluster did not start"
            yield Cluster(process, own | {"RAY_ADDRESS": address})
