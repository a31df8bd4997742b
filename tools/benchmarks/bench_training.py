"""The loaders in place of PyG's, on a `Data` in memory; and training on parts."""

import re
import socket
import sys
from functools import partial

import numpy as np
from measuring import HERE, in_turns, process, race, worker
from report import COLUMNS, by_time
from shared_work import load

import gformat


def in_memory(inputs):
    folder = inputs.prepared("standard")
    pythons = {"gformat.torch": sys.executable, "torch_geometric.loader": inputs.python_of("pyglib")}

    def sides(name):
        return [worker(python, name, 1, folder=folder, package=package) for package, python in pythons.items()]

    yield COLUMNS
    ours, theirs = race(*sides("loader_work.epoch_of_data"))
    assert abs(ours["edges"] / theirs["edges"] - 1) < 0.02, (ours, theirs)
    yield by_time("Loader epoch from a Data, 1 core", ours, "PyG", theirs)
    ours, theirs = race(*sides("loader_work.making"), rounds=3)
    yield by_time("Make a loader from a Data, 1 core", ours, "PyG", theirs)


def _labelled(inputs):
    """The standard graph with random labels, to be trained on some of its usual seeds."""
    path = inputs.data / "labelled.gf"
    if not path.exists():
        ends, x, seeds = load(inputs.prepared("standard"), "ends", "x", "seeds")
        mask = np.zeros(len(x), bool)
        mask[seeds[:16]] = True
        node_data = {"x": x, "y": np.arange(len(x)) % 5, "train_mask": mask}
        gformat.write(path, *ends, num_nodes=len(x), node_data=node_data, num_partitions=8)
    return path


def _train(path, ranks):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    launch = ["-m", "torch.distributed.run", "--nproc-per-node", ranks, "--master-addr", "127.0.0.1"]
    script = [HERE.parents[1] / "examples/train_on_parts.py", path, "--epochs", 3, "--batch-size", 512]
    env = {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"}
    output = process(sys.executable, *launch, "--master-port", port, *script, env=env)["output"]
    seeds, rate = map(int, re.findall(r"(\d+) seeds, (\d+) a second", output)[-1])
    return {"seconds": seeds / rate, "seeds": seeds}


def on_parts(inputs):
    path = _labelled(inputs)
    yield COLUMNS
    two, one = in_turns([partial(_train, path, 2), partial(_train, path, 1)], rounds=3, warm_up=0)
    assert two["seeds"] == one["seeds"], (two, one)
    yield by_time("GraphSAGE epoch, 2 ranks with half the file each", two, "gformat, 1 process", one)
