"""Tables in and out, and single rows, in a warm process."""

import gzip
import os
import time
from functools import partial

import numpy as np
import polars as pl
from measuring import in_turns
from report import COLUMNS, by_time, figure

import gformat

NODES = 500_000
EDGES = 5_000_000


def _timed(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return {"seconds": time.perf_counter() - start}


def _synced(write, path):
    with open(path, "wb") as file:
        write(file)
        file.flush()
        os.fsync(file.fileno())


def _polars_to_csc(read, source, folder):
    frame = read(source)
    keys = frame.select(pl.col("dst").cast(pl.Int64) * 2**32 + pl.col("src")).to_series().to_numpy(writable=True)
    keys.sort()
    for name, array in (("indptr", keys.searchsorted(np.arange(NODES + 1) << 32)), ("indices", keys)):
        _synced(partial(np.save, arr=array.astype(np.int32)), folder / f"peer.{name}.npy")


def _conversions(edges, folder):
    output = folder / "out.gf"
    edges.write_ndjson(folder / "edges.jsonl")
    (folder / "edges.csv.gz").write_bytes(gzip.compress(edges.write_csv().encode(), 1))
    for work, name, read in (("JSON Lines", "edges.jsonl", pl.read_ndjson), ("gzip", "edges.csv.gz", pl.read_csv)):
        ours = partial(_timed, gformat.convert, folder / name, output, edge_ids=False, ids="keep", force=True)
        mine, theirs = in_turns([ours, partial(_timed, _polars_to_csc, read, folder / name, folder)], rounds=3)
        with gformat.open(output) as g:
            assert np.array_equal(g.csc[0].indices, np.load(folder / "peer.indices.npy"))
        yield by_time(f"Convert {work}", mine, "polars + NumPy", theirs)


def _polars_to_matrix(source, folder):
    matrix = pl.read_csv(source).sort("id").drop("id").cast(pl.Float32).to_numpy(order="c")
    _synced(partial(np.save, arr=matrix), folder / "peer.x.npy")


def _table_of_floats(edges, folder):
    source, output = folder / "nodes.csv", folder / "out.gf"
    values = np.random.default_rng(2).standard_normal((NODES, 64), np.float32)
    pl.from_numpy(values, [f"x_{number}" for number in range(64)]).with_row_index("id").write_csv(source)
    options = {"node_data": source, "ids": "keep", "num_nodes": NODES, "force": True}
    ours = partial(_timed, gformat.convert, [(0, 1)], output, **options)
    mine, theirs = in_turns([ours, partial(_timed, _polars_to_matrix, source, folder)], rounds=3)
    with gformat.open(output) as g:
        assert np.array_equal(g.node_data["x"][:], np.load(folder / "peer.x.npy"))
    yield by_time("Convert a node table of 64 floats", mine, "polars + NumPy", theirs)


def _exports(edges, folder):
    gformat.write(folder / "edges.gf", *edges.to_numpy().T, force=True)
    kinds = (("CSV", edges.write_csv, pl.read_csv), ("Parquet", edges.write_parquet, pl.read_parquet))
    for kind, write, read in kinds:
        output = folder / f"out.{kind.lower()}"
        ours = partial(_timed, gformat.export, folder / "edges.gf", output, force=True)
        mine, theirs = in_turns([ours, partial(_timed, _synced, write, folder / "peer")], rounds=5)
        assert read(output).equals(edges)
        yield by_time(f"Export to {kind}", mine, "polars, from its frame", theirs)


def _single_rows(edges, folder):
    rng = np.random.default_rng(1)
    ids = np.char.add("user-", rng.permutation(NODES).astype(str))
    data = {"x": rng.random((NODES, 32), np.float32)}
    gformat.write(folder / "rows.gf", *edges.to_numpy().T, original_ids=ids, node_data=data, force=True)
    nodes = rng.integers(NODES, size=20_000).tolist()
    with gformat.open(folder / "rows.gf") as g:
        for work, call, keys in (
            ("`g.in_neighbors(i)`", g.in_neighbors, nodes),
            ('`g.node_data["x"][i]`', lambda node: g.node_data["x"][node], nodes),
            ("`g.ids.from_original` of one text id", g.ids.from_original, ids[nodes].tolist()),
        ):
            (result,) = in_turns([lambda call=call, keys=keys: _timed(list, map(call, keys))], rounds=3)
            yield work, f"{figure(result['seconds'] / len(keys) * 1e6)} µs", "", "", ""


def run(inputs):
    folder = inputs.data / "tables"
    folder.mkdir(exist_ok=True)
    src, dst = np.random.default_rng(0).integers(NODES, size=(2, EDGES))
    edges = pl.DataFrame({"src": src, "dst": dst})
    yield COLUMNS
    for measure in (_exports, _conversions, _table_of_floats, _single_rows):
        yield from measure(edges, folder)
