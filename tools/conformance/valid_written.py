"""Valid files from gformat's own writer. What they hold is still worked out from the input, without its reader."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

import gformat
from tools.conformance import model as m
from tools.conformance.building import Edges, Values, graph, node_type
from tools.conformance.cases import Case, valid
from tools.conformance.samples import BOTH, BOUNDS, EDGE_IDS, PAIRS, TIMES, WEIGHTS, WORDS


def cases() -> Iterator[Case]:
    x = Values([[i, i / 2] for i in range(5)], m.FLOAT32)
    rank = Values([5, 3, 1, 2, 4], m.INT16)
    edges = Edges(PAIRS, BOTH, weights=WEIGHTS, ids=EDGE_IDS, data={"time": TIMES})
    nodes = node_type(BOUNDS, data={"x": x}, ids=WORDS, kind=m.TEXT)
    model = graph(nodes, edges, named={"blobs/note": m.array(b"five nodes")}, metadata={"k": "v"})
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "graph.gf")
        for name, compress in ("compressed", True), ("raw", False):
            gformat.write(
                path,
                *np.array(PAIRS).T,
                weights=WEIGHTS.to_numpy(),
                node_data={"x": x.to_numpy()},
                edge_data={"time": TIMES.to_numpy()},
                original_ids=WORDS,
                bounds=BOUNDS,
                layout="both",
                blobs={"note": b"five nodes"},
                metadata={"k": "v"},
                compress=compress,
                force=True,
            )
            yield valid(f"written-{name}", f"From `gformat.write`, {name}.", model, path.read_bytes())
        gformat.update(path, node_data={"z": rank.to_numpy()}, metadata={"k": None})
        nodes = node_type(BOUNDS, data={"x": x, "z": rank}, ids=WORDS, kind=m.TEXT)
        model = replace(model, node_types=[nodes], metadata={})
        yield valid("written-updated", "After `gformat.update` added a column.", model, path.read_bytes(), 2)
