"""An id lookup, one row and the node's features, from C, beside SQLite. It needs the C library and libsqlite3-dev."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import standard_graph
from measuring import HERE, in_turns, process
from report import COLUMNS, figure

import gformat

_READER = HERE.parents[1] / "readers/cpp"
_TIMES = 0.25  # of the standard graph, so that each database fits the 2 GiB that SQLite maps at most
_WIDTH = 128
_NUM_REQUESTS = 100_000


@dataclass
class _Graph:
    """The edges are sorted by destination, then by source."""

    ids: list[str]
    features: np.ndarray
    src: np.ndarray
    dst: np.ndarray
    weights: np.ndarray


def _make_graph():
    tables = list(standard_graph.batches(_TIMES))
    src = np.concatenate([table["src"].to_numpy() for table in tables])
    dst = np.concatenate([table["dst"].to_numpy() for table in tables])
    order = np.lexsort((src, dst))
    num_nodes = standard_graph.num_nodes(_TIMES)
    random = np.random.default_rng(2)
    ids = [f"user-{number}" for number in random.choice(10**9, num_nodes, replace=False)]
    features = random.random((num_nodes, _WIDTH), np.float32)
    weights = 1 - random.random(len(order), np.float32)
    return _Graph(ids, features, src[order], dst[order], weights)


def _write_rows(path, graph):
    """A record for each edge, in a table that is its own index."""
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE nodes (node INTEGER PRIMARY KEY, id TEXT, x BLOB)")
        nodes = zip(range(len(graph.ids)), graph.ids, graph.features)
        database.executemany("INSERT INTO nodes VALUES (?, ?, ?)", nodes)
        database.execute("CREATE UNIQUE INDEX by_id ON nodes (id)")
        database.execute("CREATE TABLE edges (dst, position, src, weight, PRIMARY KEY (dst, position)) WITHOUT ROWID")
        edges = zip(graph.dst.tolist(), range(len(graph.dst)), graph.src.tolist(), graph.weights.tolist())
        database.executemany("INSERT INTO edges VALUES (?, ?, ?, ?)", edges)


def _write_blobs(path, graph):
    """A node's edges packed into its own record, which SQL cannot query but one lookup finds."""
    indptr = np.searchsorted(graph.dst, np.arange(len(graph.ids) + 1))
    rows = [slice(start, stop) for start, stop in pairwise(indptr)]
    neighbors = (graph.src[row] for row in rows)
    weights = (graph.weights[row] for row in rows)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE nodes (id TEXT, x BLOB, neighbors BLOB, weights BLOB)")
        nodes = zip(graph.ids, graph.features, neighbors, weights)
        database.executemany("INSERT INTO nodes VALUES (?, ?, ?, ?)", nodes)
        database.execute("CREATE UNIQUE INDEX by_id ON nodes (id)")


def _write_inputs(folder):
    graph = _make_graph()
    content = {"weights": graph.weights, "node_data": {"x": graph.features}, "original_ids": graph.ids}
    for name, compress in (("raw.gf", False), ("compressed.gf", True)):
        gformat.write(folder / name, graph.src, graph.dst, **content, num_partitions=8, compress=compress)
    _write_rows(folder / "rows.sqlite", graph)
    _write_blobs(folder / "blobs.sqlite", graph)
    asked = np.random.default_rng(3).choice(np.unique(graph.dst), _NUM_REQUESTS, replace=False)
    (folder / "requests.txt").write_text("\n".join(graph.ids[node] for node in asked))


def _prepared(data):
    folder = data / "serving"
    if not folder.exists():
        unfinished = data / "serving.partial"
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir()
        _write_inputs(unfinished)
        unfinished.rename(folder)
    return folder


def _compile(program):
    build = _READER / "build"
    subprocess.run(["cmake", "-S", _READER, "-B", build, "--log-level=WARNING"], check=True)
    subprocess.run(["cmake", "--build", build, "--target", "gformat"], check=True)
    flags = ["-O2", f"-I{_READER / 'include'}", f"-L{build}", f"-Wl,-rpath,{build}", "-lgformat", "-lsqlite3"]
    subprocess.run(["cc", HERE / "serving.c", *flags, "-o", program], check=True)


def _serve(folder, kind, file):
    done = process(folder / "serving", kind, folder / file, folder / "requests.txt")
    return json.loads(done["output"])


def _compared(work, ours, peer, theirs):
    our_time = f"{figure(ours['seconds'] * 1e6)} µs"
    their_time = f"{figure(theirs['seconds'] * 1e6)} µs"
    return work, our_time, peer, their_time, f"{theirs['seconds'] / ours['seconds']:.2f}x"


def run(inputs):
    folder = _prepared(inputs.data)
    _compile(folder / "serving")
    sides = [
        partial(_serve, folder, "gformat", "raw.gf"),
        partial(_serve, folder, "gformat", "compressed.gf"),
        partial(_serve, folder, "sqlite-rows", "rows.sqlite"),
        partial(_serve, folder, "sqlite-blobs", "blobs.sqlite"),
    ]
    results = in_turns(sides, rounds=3, warm_up=0)
    assert len({result["hash"] for result in results}) == 1, "the sides give different answers"
    raw, compressed, rows, blobs = results
    yield COLUMNS
    yield _compared("Id, row and features from C", raw, "SQLite, a record per edge", rows)
    yield _compared("Id, row and features from C", raw, "SQLite, edges packed in blobs", blobs)
    yield _compared("Compressed, every block cached: the same", compressed, "SQLite, a record per edge", rows)
