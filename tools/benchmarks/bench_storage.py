"""Sizes of files, bytes written and fetched, and what reordering does to real graphs."""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from measuring import race, worker
from report import figure
from shared_work import features, load

import gformat


def sizes(inputs):
    ours, theirs = inputs.data / "out.gf", inputs.data / "out.parquet"
    yield "Bytes per edge", "Raw", "Compressed", "In degree order, with the id map", "Sorted Parquet", "Decoding"
    for name in ("standard", *inputs.real_graphs()):
        ends, indptr = load(inputs.prepared(name), "sorted_ends", "indptr")
        found = []
        for options in ({}, {"compress": True, "reorder": "degree"}, {"compress": True}):
            gformat.write(ours, *ends, num_nodes=len(indptr) - 1, edge_ids=False, force=True, **options)
            found.append(ours.stat().st_size)
        assert np.array_equal(gformat.open(ours).to_coo(), ends)
        table = pa.table(list(ends.astype(np.int32)), ["src", "dst"])
        delta = {"use_dictionary": False, "column_encoding": "DELTA_BINARY_PACKED"}
        pyarrow.parquet.write_table(table, theirs, compression="zstd", compression_level=3, **delta)
        (decoded,) = race(worker(sys.executable, "our_work.decode", 1, path=ours), rounds=3)
        per_edge = (f"{size / ends.shape[1]:.2f}" for size in (found[0], found[2], found[1], theirs.stat().st_size))
        yield name, *per_edge, f"{figure(decoded['bytes'] / decoded['seconds'] / 1e9)} GB/s"


def _written():
    return int(Path("/proc/self/io").read_text().split()[3])


def traffic(inputs):
    sys.path.append(str(Path(__file__).parents[2]))
    from tests.servers import serve

    path, part, count = inputs.data / "out.gf", inputs.data / "part.gf", 250_000
    ends = np.random.default_rng(0).integers(count, size=(2, 4_000_000))
    gformat.write(path, *ends, num_nodes=count, node_data={"x": features(count, 1000)}, num_partitions=80, force=True)
    yield "Work on a 1 GB file of 80 partitions", "Bytes needed", "Bytes moved"
    before, scores = _written(), np.arange(count, dtype=np.float32)
    gformat.update(path, node_data={"score": scores})
    yield "Add node data", f"{scores.nbytes:,}", f"{_written() - before:,}"
    with serve(inputs.data) as server:
        gformat.fetch(server.url(path.name), part, partitions=[41], force=True)
    whole, mine = gformat.open(path).csc[41], gformat.open(part).csc[41]
    assert np.array_equal(whole.indices, mine.indices) and np.array_equal(whole.node_data["x"], mine.node_data["x"])
    needed = sum(array.nbytes for array in (mine.indptr, mine.indices, mine.edge_ids, *mine.node_data.values()))
    yield "Fetch one partition over HTTP", f"{needed:,}", f"{server.sent:,}"


def reordering(inputs):
    if not inputs.corpus:
        return
    path = inputs.data / "out.gf"
    yield "Graph", "Order", "Edges between 8 partitions", "Compressed bytes per edge"
    for name in inputs.real_graphs():
        ends, indptr = load(inputs.prepared(name), "ends", "indptr")
        options = {"num_nodes": len(indptr) - 1, "num_partitions": 8, "balance": "edges", "edge_ids": False}
        for order in (None, "degree", "locality", "metis"):
            gformat.write(path, *ends, reorder=order, compress=True, force=True, **options)
            with gformat.open(path) as g:
                crossing = sum(((p.indices < p.offset) | (p.indices >= p.offset + p.num_nodes)).sum() for p in g.csc)
            count = ends.shape[1]
            yield name, order or "as given", f"{crossing / count:.0%}", f"{path.stat().st_size / count:.2f}"
