"""Runs two one-core Ray nodes until its input closes. It prints their address.

`ray start` cannot do this: it joins a second node only when it may also leave loopback.
"""

import sys

from ray.cluster_utils import Cluster

if __name__ == "__main__":
    cluster = Cluster()
    for _ in range(2):
        cluster.add_node(num_cpus=1, resources={"TPU": 0}, include_dashboard=False)
    print(cluster.address, flush=True)
    sys.stdin.read()
    cluster.shutdown()  # type: ignore[no-untyped-call]
