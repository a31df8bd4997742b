"""The graphs and the peers' environments. Each is made on first use, and kept."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import standard_graph

import gformat

# In the folder that --corpus names: GitHub's mutual followers (MUSAE), drug interactions (OGB), and votes (SNAP).
REAL_GRAPHS = {"GitHub": "git_edges.csv", "ogbl-ddi": "ogbl_ddi/raw/edge.csv.gz", "wiki-Vote": "wiki-Vote.txt"}
_PEERS = {
    "pyglib": ["python=3.11", "pyg-lib", "pytorch=2.7.1=cpu*", "pytorch_sparse", "pytorch_geometric"],
    "cluster": ["python=3.11", "pytorch_cluster", "pytorch=*=cpu*"],
    "dgl": ["dgl=2.3.0=py311h1772aec_0", "pytorch=2.3.1=cpu_mkl*", "torchdata<0.10", "numpy<2"],
}


@dataclass
class Inputs:
    data: Path
    peers: Path
    corpus: Path | None

    def python_of(self, peer: str) -> Path:
        if not (python := self.peers / peer / "bin/python").exists():
            create = ["micromamba", "create", "-qy", "-p", self.peers / peer, "-c", "conda-forge"]
            subprocess.run([*create, *_PEERS[peer]], check=True)
        return python

    def real_graphs(self) -> dict[str, Path]:
        return {name: self.corpus / file for name, file in REAL_GRAPHS.items()} if self.corpus else {}

    def prepared(self, name: str) -> Path:
        """A folder with "standard" or a real graph as graph.gf, and as the arrays that the peers take."""
        if not (folder := self.data / name).exists():
            shutil.rmtree(partial := self.data / "partial", ignore_errors=True)
            partial.mkdir()
            _prepare(partial, *self._edges(name), with_features=name == "standard")
            partial.rename(folder)
        return folder

    def _edges(self, name: str) -> tuple[np.ndarray, int]:
        if name == "standard":
            tables = standard_graph.batches()
            return np.hstack([[t["src"].to_numpy(), t["dst"].to_numpy()] for t in tables]), standard_graph.num_nodes()
        gformat.convert(self.real_graphs()[name], path := self.data / "real.gf", undirected=True, force=True)
        with gformat.open(path) as g:
            return np.array(g.to_coo(), np.int64), g.num_nodes


def _prepare(folder: Path, ends: np.ndarray, num_nodes: int, with_features: bool) -> None:
    random = np.random.default_rng(2)
    weights = 1 - random.random(ends.shape[1], np.float32)
    data = {"x": random.random((num_nodes, 128), np.float32)} if with_features else {}
    gformat.write(folder / "graph.gf", *ends, num_nodes=num_nodes, weights=weights, node_data=data, num_partitions=8)
    order = np.argsort(ends[1] << 32 | ends[0])
    degrees = np.bincount(ends[1], minlength=num_nodes)
    with_edges = np.flatnonzero(degrees)
    arrays = {
        "ends": ends,
        "sorted_ends": np.ascontiguousarray(ends[:, order]),
        "indptr": np.concatenate([[0], degrees.cumsum()]),
        "indices": ends[0, order],
        "edge_ids": order,
        "seeds": [random.choice(with_edges, min(1024, len(with_edges)), replace=False) for _ in range(40)],
    }
    for name, array in (arrays | data).items():
        np.save(folder / f"{name}.npy", array)
