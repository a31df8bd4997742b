"""The same work by today's code and by the first release, which is taken from the repository's history."""

import io
import itertools
import subprocess
import sys
import tarfile
from functools import partial

import bench_opening
import numpy as np
import standard_graph
from bench_conversion import convert
from measuring import GFORMAT, HERE, in_turns, process, race, worker
from report import COLUMNS, by_time

COMMIT = "f67f657625adb9c4735b6c5a800de6b2c9b71c4c"
VERSION = "0.1.0"
ROOT = HERE.parents[1]


def _environments(data):
    """Those in which `import gformat` finds today's package, and the release's."""
    folder = data / VERSION
    if not folder.exists():
        archive = subprocess.check_output(["git", "archive", COMMIT, "gformat"], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
    today, released = ({"PYTHONPATH": str(place)} for place in (ROOT, folder))
    assert VERSION in process(GFORMAT, "--version", env=released)["output"]
    return today, released


def _row(work, results):
    today, released = results
    return by_time(work, today, f"gformat {VERSION}", released)


def _conversion(inputs, environments):
    outputs = [inputs.data / name for name in ("out.gf", "released.gf")]
    sources = {"TSV": standard_graph.tsv(inputs.data), "Parquet": standard_graph.parquet(inputs.data)}
    for name, source in sources.items():
        sides = [
            partial(convert, source, output, "--no-edge-ids", "--ids=keep", env=env)
            for output, env in zip(outputs, environments)
        ]
        results = in_turns(sides, 25)
        assert outputs[0].read_bytes() == outputs[1].read_bytes()
        yield _row(f"Convert {name}", results)


def _opening(inputs, environments):
    folder, node = bench_opening.prepare(inputs)
    files = {"bare": "Topology alone", "graph": "With ids, weights and features", "many": "10,000 partitions"}
    ways = {"gformat, kept open": "open and read a row", "gformat": "open, read a row and drop the graph"}
    for (name, kind), (side, work) in itertools.product(files.items(), ways.items()):
        sides = [partial(bench_opening.read_row, side, folder, node, name, env=env) for env in environments]
        today, released = results = in_turns(sides, 75)
        assert today["row"] == released["row"]
        yield _row(f"{kind}: {work}", results)
    sides = [partial(process, GFORMAT, "inspect", folder / "graph.gf", env=env) for env in environments]
    yield _row("`gformat inspect`", in_turns(sides, 51))


def _in_workers(inputs, environments, name, threads, rounds, **arguments):
    """The mean of both orders. With gigabytes of fresh memory, the same code can differ by 30% between the places."""
    side = partial(worker, sys.executable, name, threads, folder=inputs.prepared("standard"), **arguments)
    forward = race(*map(side, environments), rounds=rounds)
    backward = race(*map(side, environments[::-1]), rounds=rounds)[::-1]
    return [one | {"seconds": (one["seconds"] + other["seconds"]) / 2} for one, other in zip(forward, backward)]


def _sampling(inputs, environments):
    loader = partial(dict, name="loader_work.epoch", side="our_work")
    cases = {
        "Sample uniformly, 1 core": {"name": "our_work.sample", "threads": 1, "weighted": False},
        "Sample uniformly, 2 cores": {"name": "our_work.sample", "threads": 2, "weighted": False},
        "Sample by weight, 1 core": {"name": "our_work.sample", "threads": 1, "weighted": True},
        "GraphSAGE from filters, 1 core": {"name": "our_work.sample_with_filters", "threads": 1, "weighted": False},
        "Loader epoch, 1 core": loader(threads=1, options={"seed": 0}),
        "Loader epoch, 2 cores": loader(threads=2, options={"seed": 0, "threads": 2}),
    }
    for work, arguments in cases.items():
        today, released = results = _in_workers(inputs, environments, rounds=9, **arguments)
        assert today["edges"] == released["edges"]
        yield _row(work, results)


def _aggregation(inputs, environments):
    for width in (1, 16, 64, 128):
        results = _in_workers(inputs, environments, "our_work.spmm", threads=2, rounds=7, width=width, steady=True)
        today, released = results
        np.testing.assert_allclose(today["rows"], released["rows"], rtol=1e-5)
        yield _row(f"SpMM, width {width}", results)


def run(inputs):
    environments = _environments(inputs.data)
    yield COLUMNS
    for part in (_conversion, _opening, _sampling, _aggregation):
        yield from part(inputs, environments)
