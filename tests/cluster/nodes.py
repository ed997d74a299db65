"""Runs a Ray node for each home that it is given, until its standard input closes."""

import json
import os
import sys
from unittest import mock

from ray._private.node import Node
from ray.cluster_utils import Cluster

SMALL = {"object_store_memory": 80_000_000, "include_log_monitor": False, "no_monitor": True}

cluster, processes = Cluster(), []
# With the dashboard and usage statistics both off, the API server would still ask the cloud
# providers' metadata addresses where it runs, and report that the statistics are off.
with mock.patch.object(Node, "start_api_server"):
    for home in sys.argv[1:]:
        os.environ |= {"HOME": home, "SKILLRAG_HOME": home}
        node = cluster.add_node(include_dashboard=False, **SMALL)
        processes.append(node.all_processes["raylet"][0].process.pid)
print(json.dumps([cluster.address, processes]), flush=True)
sys.stdin.read()
