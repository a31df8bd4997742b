"""A Dask cluster on loopback, and a job for it. Its processes each have a working folder of their own, and no keys."""

import contextlib
import io
import json
import os
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np

_LOOPBACK = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}


class Cluster:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.processes = []
        self._start("scheduler", str(self.folder / "address"))
        while not (self.folder / "address").exists():
            assert self.processes[0].poll() is None, self.logs()
            time.sleep(0.05)
        self.address = (self.folder / "address").read_text()

    def add_worker(self, memory="2GiB", slots=1):
        """It has no nanny, so it stays dead."""
        return self._start("worker", self.address, memory, str(slots))

    def logs(self):
        return "".join(path.read_text() for path in self.folder.glob("*/log"))

    def _start(self, *arguments):
        own = self.folder / str(len(self.processes))
        own.mkdir(parents=True)
        with open(own / "log", "w") as log:
            process = subprocess.Popen(
                command(*arguments), cwd=own, env=environment(own), stdin=subprocess.PIPE, stdout=log, stderr=log
            )
        self.processes.append(process)
        return process

    def close(self):
        for process in self.processes:
            process.kill()
            process.communicate()


def command(*arguments):
    return [sys.executable, __file__, *arguments]


def environment(folder):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("AWS_", "DASK_"))}
    return inherited | {"AWS_EC2_METADATA_DISABLED": "true", "TMPDIR": str(folder)}


def parquet_shards(num_nodes, num_edges, num_shards, width):
    """Files by name: edges between text ids, and the nodes' features and classes in another order."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    random = np.random.default_rng(0)
    ids = pa.array([f"user-{number:x}" for number in random.permutation(num_nodes)])
    files = {}
    for shard, rows in enumerate(np.array_split(np.arange(num_nodes), num_shards)):
        src, dst = random.integers(0, num_nodes, (2, num_edges // num_shards))
        src[: len(rows)] = rows  # so that every node has an edge
        x = random.standard_normal((len(rows), width), np.float32)
        features = pa.FixedSizeListArray.from_arrays(x.ravel(), width)
        nodes = {"id": ids.take(rows), "x": features, "y": (x[:, 0] > 0).astype(np.int64)}
        for kind, columns in (("edges", {"src": ids.take(src), "dst": ids.take(dst)}), ("nodes", nodes)):
            data = io.BytesIO()
            pq.write_table(pa.table(columns), data)
            files[f"{kind}/{shard}.parquet"] = data.getvalue()
    return files


@contextlib.contextmanager
def counting_traffic():
    """Gives a list with the size of all that this process sends or receives on sockets."""
    sizes = []

    def counted(method):
        def call(*arguments):
            result = method(*arguments)
            if result is None:  # `sendall`
                sizes.append(len(arguments[1]))
            else:
                sizes.append(result if isinstance(result, int) else len(result))
            return result

        return call

    names = ("send", "sendall", "sendmsg", "recv", "recv_into")
    for name in names:
        setattr(socket.socket, name, counted(getattr(socket.socket, name)))
    try:
        yield sizes
    finally:
        for name in names:
            delattr(socket.socket, name)


def _stay_on_loopback(event, arguments):
    if event == "socket.connect" and isinstance(arguments[1], tuple) and arguments[1][0] != "127.0.0.1":
        raise RuntimeError(f"a process of the cluster tried to reach {arguments[1]}")


def _end_with_parent():
    os.read(0, 1)
    os._exit(1)


async def _serve(role, *arguments):
    import distributed

    if role == "scheduler":
        server = await distributed.Scheduler(port=0, **_LOOPBACK)
        Path("address").write_text(server.address)
        os.replace("address", arguments[0])
    else:
        address, memory, slots = arguments
        server = await distributed.Worker(address, nthreads=int(slots), memory_limit=memory, **_LOOPBACK)
    await server.finished()


def _drive(keywords):
    """Converts, and prints what that cost this process."""
    import gformat

    with counting_traffic() as sizes:
        start = time.perf_counter()
        gformat.convert(**json.loads(keywords))
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    peak = int(status["VmHWM"].split()[0]) * 1024
    print(json.dumps({"seconds": time.perf_counter() - start, "bytes": sum(sizes), "peak": peak}))


def _train(rank, url, keys):
    """Fetches one of two parts, and learns the classes together with the other rank."""
    import torch
    import torch.distributed as dist

    import gformat
    from gformat.torch import NeighborLoader

    gformat.fetch(url, f"{rank}.gf", partitions=[int(rank)], storage_options=json.loads(keys))
    dist.init_process_group("gloo", Path("meeting").absolute().as_uri(), rank=int(rank), world_size=2)
    own = np.arange(1000) + 1000 * int(rank)
    weights, seeds = torch.zeros(8, 2, requires_grad=True), 0
    for batch in NeighborLoader(gformat.open(f"{rank}.gf"), [3], own, batch_size=100, process_group=dist.group.WORLD):
        loss = torch.nn.functional.cross_entropy(batch.x @ weights, batch.y)
        (gradient,) = torch.autograd.grad(loss, weights)
        dist.all_reduce(gradient)
        weights = (weights - gradient).detach().requires_grad_()
        seeds += batch.batch_size
    print(json.dumps([seeds, loss.item()]))
    dist.destroy_process_group()


if __name__ == "__main__":
    import asyncio

    sys.addaudithook(_stay_on_loopback)
    if sys.argv[1] == "driver":
        _drive(sys.argv[2])
    elif sys.argv[1] == "rank":
        _train(*sys.argv[2:])
    else:
        threading.Thread(target=_end_with_parent, daemon=True).start()
        asyncio.run(_serve(*sys.argv[1:]))
