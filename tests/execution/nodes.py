"""Run Ray nodes until killed: python nodes.py FOLDER JSON, which lists `add_node`'s arguments, the head's first.

`ray start` refuses to add a node to a cluster that is kept on loopback.
"""

import json
import signal
import sys
from pathlib import Path

from ray.cluster_utils import Cluster

folder, cluster = Path(sys.argv[1]), Cluster()


def add(arguments, attempts=4):
    try:
        return cluster.add_node(**arguments)
    except Exception as failure:  # on a busy machine, a node may miss Ray's fixed deadline for its agents
        if attempts == 1 or "timed out during startup" not in str(failure):
            raise
        return add(arguments, attempts - 1)


nodes = [add(arguments) for arguments in json.loads(sys.argv[2])]
raylets = [node.all_processes["raylet"][0].process.pid for node in nodes]
(folder / "starting").write_text(json.dumps([cluster.address, raylets]))
(folder / "starting").rename(folder / "ready")
signal.pause()
