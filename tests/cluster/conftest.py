"""A real Ray cluster of two nodes on loopback. Each process has a home of its own."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest
from huggingface_hub.constants import HF_HUB_CACHE

HERE = Path(__file__).parent


def environment(home, scratch):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    return inherited | {
        "HOME": str(home),
        "SKILLRAG_HOME": str(home),
        "HF_HUB_CACHE": HF_HUB_CACHE,
        "PYTHONPATH": os.pathsep.join(map(str, [HERE / "site", HERE.parents[1]])),
        "RAY_TMPDIR": str(scratch),
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": "for-this-test-alone",
        "RAY_USAGE_STATS_ENABLED": "0",
        # On any system this keeps Ray on loopback. Else it learns its address by way of 8.8.8.8.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def family(pid):
    with suppress(psutil.NoSuchProcess):
        first = psutil.Process(pid)
        return [first, *first.children(recursive=True)]
    return []


def kill_family(pid):
    for process in family(pid):
        with suppress(psutil.NoSuchProcess):
            process.kill()


@dataclass
class Node:
    home: Path
    pid: int

    def asked(self):
        """The number of the question behind each request that it answered."""
        return (self.home / "asked").read_text().split()


@dataclass
class Cluster:
    address: str
    pid: int
    scratch: Path
    nodes: list[Node]

    def order(self, *orders):
        for node, its_orders in zip(self.nodes, orders, strict=True):
            (node.home / "orders.json").write_text(json.dumps(its_orders))
            (node.home / "asked").write_text("")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    homes = [tmp_path_factory.mktemp("node") for _ in range(2)]
    # Ray's sockets go in `scratch`, and the path of a socket must be short.
    with (
        tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as scratch,
        subprocess.Popen(
            [sys.executable, HERE / "nodes.py", *homes],
            env=environment(homes[0], scratch),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        ) as running,
    ):
        try:
            address, pids = json.loads(running.stdout.readline())
            yield Cluster(address, running.pid, Path(scratch), list(map(Node, homes, pids)))
        finally:
            kill_family(running.pid)
