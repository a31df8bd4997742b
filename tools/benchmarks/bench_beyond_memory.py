"""Loaders on a graph that does not fit, while another process holds all memory but some."""

import json
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial

import numpy as np
import standard_graph
from measuring import HERE, evict, process
from report import duration, figure

import gformat
from gformat._container.reader import Container
from gformat._files.scattered.local import read_ranges
from gformat._files.scattered.requests import Ranges

TIMES = 4  # the standard graph's size
BATCHES = 400
SECONDS = 30  # at which a run stops early
GIB = 1 << 30


def prepared(data):
    """A folder with the large graph as graph.gf and qint8.gf, and as the arrays that the peer maps."""
    folder = data / "large"
    if folder.exists():
        return folder
    unfinished = data / "large.partial"
    shutil.rmtree(unfinished, ignore_errors=True)
    unfinished.mkdir()
    count = standard_graph.num_nodes(TIMES)
    random = np.random.default_rng(2)
    x = np.lib.format.open_memmap(unfinished / "x.npy", "w+", np.float32, (count, 128))
    random.random(dtype=np.float32, out=x)
    ends = np.hstack([np.array(table.columns, np.int32) for table in standard_graph.batches(TIMES)])
    options = {"num_nodes": count, "node_data": {"x": x}, "num_partitions": 8, "memory": "6G"}
    gformat.write(unfinished / "graph.gf", *ends, **options)
    gformat.write(unfinished / "qint8.gf", *ends, feature_dtype="qint8", **options)
    with gformat.open(unfinished / "graph.gf") as graph:
        np.save(unfinished / "sorted_ends.npy", np.array(graph.to_coo(), np.int64))
        with_edges = np.flatnonzero(graph.in_degrees())
    np.save(unfinished / "seeds.npy", random.choice(with_edges, (BATCHES, 1024), replace=False))
    return unfinished.rename(folder)


@contextmanager
def leaving_free(gibibytes):
    command = [sys.executable, HERE / "hold_memory.py", str(int(gibibytes * GIB))]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        yield
        assert holder.poll() is None, "the system killed the process that held the memory"


def measure(python, folder, side, **options):
    """Seconds and bytes for each batch of a run's later half, from a cold page cache."""
    arguments = json.dumps({"folder": str(folder), "side": side, "seconds": SECONDS, **options})
    return json.loads(process(python, HERE / "beyond_memory_work.py", arguments, cold=list(folder.iterdir()))["output"])


def disk_rate(path):
    """Direct reads a second, of 512 bytes at random positions, with nothing else to do."""
    container = Container(path, "direct")
    sectors = np.random.default_rng().choice(container.source.size // 512, 20_000 * 11, replace=False)
    seconds = []
    for some in np.split(sectors, 11):
        wanted = Ranges(512 * np.sort(some), np.full(len(some), 512))
        start = time.perf_counter()
        requests = sum(arrived.requests for arrived in read_ranges(container.source, wanted, direct=True))
        seconds.append((time.perf_counter() - start) / requests)
    return 1 / np.median(seconds)


def _row(free, reading, result, baseline, rate):
    hits = ""
    of_limit = ""
    if result.get("requests"):
        hits = f"{result['hit_rate']:.0%}"
        of_limit = f"{result['requests'] / rate / result['seconds']:.0%}"
    ratio = f"{figure(baseline['seconds'] / result['seconds'])}x"
    mebibytes = f"{figure(result['bytes'] / 2**20)} MiB"
    return f"{free} GiB", reading, duration(result["seconds"]), mebibytes, hits, of_limit, ratio


def run(inputs):
    folder = prepared(inputs.data)
    ours = partial(measure, sys.executable, folder, "gformat")
    peer = inputs.python_of("pyglib")
    for options in ({"reuse_draws": 16}, {"file": "qint8.gf"}):  # compiles the kernels
        ours(access="direct", seconds=0, **options)
    yield "Free", "Reading", "A batch", "From disk", "Hits", "Of the disk's limit", "Ratio"
    cases = {
        2.5: {
            "PyG, mapped arrays, random advice": partial(measure, peer, folder, "pyg"),
            "No options": ours,
            "`qint8`": partial(ours, file="qint8.gf"),
        },
        1.7: {"No options": ours, **{f"`reuse_draws={k}`": partial(ours, reuse_draws=k) for k in (16, 256)}},
    }
    for free, sides in cases.items():
        evict(*folder.iterdir())
        rate = disk_rate(folder / "graph.gf")
        print(f"The disk gives {rate:,.0f} reads a second.", file=sys.stderr)
        with leaving_free(free):
            results = [side() for side in sides.values()]
        for reading, result in zip(sides, results):
            yield _row(free, reading, result, results[0], rate)
