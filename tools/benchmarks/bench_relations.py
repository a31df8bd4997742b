"""Knowledge graphs: 500,000 random triples in 4 partitions, whose relations follow a Zipf distribution."""

import sys

import numpy as np
import pyarrow as pa
from measuring import race, worker
from report import COLUMNS, by_time, duration

import gformat

TRIPLES = 500_000
GRAPHS = [(10, 100_000), (1_000, 100_000), (15_000, 100_000)]  # relations, and nodes
PEER_ENTRIES = 1 << 27  # pyg-lib needs a full int64 `indptr` for each relation, so larger graphs go without it


def prepare(data, num_relations, num_nodes):
    """The graph's file. Its triples lie beside it, for the peer."""
    path = data / f"triples-{num_relations}-{num_nodes}.gf"
    if not path.exists():
        random = np.random.default_rng(5)
        shares = 1 / np.arange(1, num_relations + 1)
        relations = random.choice(num_relations, TRIPLES, p=shares / shares.sum())
        relations[:num_relations] = np.arange(num_relations)  # so that each has an edge
        src, dst = random.integers(0, num_nodes, (2, TRIPLES))
        np.save(path.with_suffix(".npy"), [src, relations, dst])
        table = pa.table({"src": src, "relation": np.char.mod("r%05d", relations), "dst": dst})
        gformat.convert(table, path, relation="relation", num_nodes=num_nodes, num_partitions=4)
    return path


def run(inputs):
    yield COLUMNS
    few = {"path": prepare(inputs.data, *GRAPHS[0]), "num_nodes": GRAPHS[0][1]}
    for num_relations, num_nodes in GRAPHS:
        graph = {"path": prepare(inputs.data, num_relations, num_nodes), "num_nodes": num_nodes}
        sides = [
            worker(sys.executable, "relations_work.ours", 1, **few),
            worker(sys.executable, "relations_work.ours", 1, **graph),
        ]
        if num_relations * num_nodes <= PEER_ENTRIES:
            sides.append(worker(sys.executable, "relations_work.ours", 1, merged=False, **graph))
            sides.append(worker(inputs.python_of("pyglib"), "relations_work.pyg_lib", 1, **graph))
        baseline, merged, *others = race(*sides)
        size = graph["path"].stat().st_size / 2**20
        name = f"{num_relations:,} relations, {num_nodes:,} nodes, {size:.1f} MiB"
        if graph != few:
            yield by_time(f"{name}: one edge list", merged, "gformat, 10 relations", baseline)
        if others:
            by_relation, theirs = others
            assert abs(merged["edges"] / theirs["edges"] - 1) < 0.02, (merged, theirs)
            yield by_time(f"{name}: one edge list", merged, "pyg-lib", theirs)
            yield by_time(f"{name}: edges by relation", by_relation, "pyg-lib", theirs)
        yield f"{name}: open, and the first batch", duration(merged["first"]), "", "", ""
