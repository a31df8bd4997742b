"""`infer`: the output of a model for every node."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from gformat._commands.update import update
from gformat._formats.objects.small_graphs import is_pyg
from gformat._graph.graph import GraphSource, as_graph
from gformat._graph.views import store_of
from gformat._runtime.arguments import PathLike, as_path, valid_text
from gformat._runtime.arrays import Array, ArrayLike, as_array
from gformat._runtime.limits import free_bytes
from gformat._store.relations import RelationKey
from gformat._store.store import Store
from gformat._tasks.progress import Progress
from gformat._tasks.progress_bar import progress_bar
from gformat._tasks.spooling import spool_rows
from gformat.errors import UsageError
from gformat.torch._inference.blocks import Block, InEdges, in_degrees, node_ranges
from gformat.torch._inference.graphs import Features, InferenceGraph, features_in
from gformat.torch._inference.layers import Caller, Layer, layers_of
from gformat.torch._loaders.options import Options
from gformat.torch._tensors import as_tensor

if TYPE_CHECKING:
    from torch_geometric.data import Data, HeteroData

# A block has about this many bytes of messages. One whose features come from a disk is large, so that they are read
# almost in order and few times over.
_BLOCK_BYTES = 16 << 20
_BLOCK_BYTES_FROM_DISK = 288 << 20
_LEAST_ROW_BYTES = 128  # for an edge's own numbers
_PROBES = 64  # nodes whose outputs are checked
_PROBE_EDGES = 1 << 16  # of their sources, at most
_TOLERANCE = 1e-3  # of the largest output
_TOLERANCE_OF_16_BITS = 64e-3


def infer(
    data: GraphSource | Data | HeteroData,
    layers: Layer | Sequence[Layer],
    x: str | ArrayLike | Mapping[str, str | ArrayLike] = "x",
    out: str = "embedding",
    *,
    edge_weight: str | None = None,
    edge_attr: str | None = None,
    edge_mask: str | None = None,
    device: torch.device | str | int | None = None,
    temp_dir: PathLike | None = None,
    progress: Progress | None = None,
) -> torch.Tensor | dict[str, torch.Tensor] | None:
    """Runs a model over all nodes, a layer at a time, and gives each what the model on the whole graph would.

    A layer gets some nodes with all of their in-edges, in evaluation mode and without gradients. So the least memory
    is that of the node with the most in-edges. A file's layers go through scratch files, and it is updated once.

    Args:
        data: a local file or an open graph, which gets the result; or PyG's `Data` or `HeteroData`.
        layers: callables of `(x, edge_index)`, or one of PyG's basic models, such as `GraphSAGE`. With several node
            types or relations, each takes and gives dictionaries, as `HeteroConv` does.
        x: the name of the node data that the first layer gets, or an array; or one of those for each node type.
        out: the name of the node data to store.
        edge_weight, edge_attr: names of edge data, which layers get under these keywords, or with several types under
            `edge_weight_dict` and `edge_attr_dict`. A file's weights are named "edge_weight".
        edge_mask: the name of edge data that marks the edges to use.
        device: where the layers are, and run.
        temp_dir: for the scratch files; by default, beside the file.
        progress: is told each step's name, and how many of how many nodes are done. By default a terminal shows a bar.

    Returns:
        For a `Data`, a tensor on the CPU; for a `HeteroData`, one for each node type that the last layer gives.

    Raises:
        UsageError: a layer reads more than a node's in-edges, as those of several hops do.
        NotFoundError: the graph lacks a name that is given.

    >>> from torch_geometric.nn import GraphSAGE
    >>> from gformat.torch import infer
    >>> gformat.write("g.gf", [1, 2, 0], [0, 0, 1], node_data={"x": np.ones((3, 4), np.float32)})
    >>> infer("g.gf", GraphSAGE(4, 8, num_layers=2))
    >>> gformat.open("g.gf").node_data["embedding"].shape
    (3, 8)
    """
    steps = layers_of(layers)
    valid_text("out", out)
    graph, path = _graph_of(data)
    relations = graph.in_edges({"edge_weight": edge_weight, "edge_attr": edge_attr}, edge_mask)
    features = graph.features(x)
    caller = Caller(graph.by_type, None if device is None else torch.device(device))
    with contextlib.ExitStack() as stack:
        report = progress or stack.enter_context(progress_bar())
        folder = None
        if path is not None:
            parent = as_path(temp_dir or os.path.dirname(path))
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix=".infer-", dir=parent))
        outputs: dict[str, Array] = {}
        with caller.entered():
            for number, layer in enumerate(steps, 1):
                used = {key: each for key, each in relations.items() if key[0] in features and key[2] in features}
                step = _Step(f"layer {number} of {len(steps)}", layer, caller, graph.store, used, features, report)
                spent, outputs = outputs, step.run(folder)
                features = {name: features_in(rows, rows.nbytes < free_bytes() // 2) for name, rows in outputs.items()}
                del step
                _remove(spent)
        if path is not None:
            source: Any = graph.store.parts.containers[0].source
            source.require_its_name()  # a file that was written anew meanwhile may number its nodes otherwise
            update(path, node_data={name: {out: rows} for name, rows in outputs.items()}, progress=report)
            return None
    tensors = {name: as_tensor(rows) for name, rows in outputs.items()}
    return tensors if graph.by_type else tensors.popitem()[1]


def _graph_of(data: Any) -> tuple[InferenceGraph, str | None]:
    """The graph, and the path of its file."""
    if is_pyg(data, "Data", "HeteroData"):
        from gformat.torch._pyg.source import DataSource

        source = DataSource(data, Options())
        return InferenceGraph(source.store, data, source.by_type), None
    store = store_of(as_graph(data))
    container = store.parts.containers[0]
    if container.source.remote or store.header.graph_id or not store.parts.present.all():
        raise UsageError(f"the result is stored in {store.name}, so that must be one whole local file; see `fetch`")
    return InferenceGraph(store, None, store.by_type), container.location


def _remove(arrays: dict[str, Array]) -> None:
    """Frees the disk of a layer that no later one reads. Where the system refuses, the folder's end does."""
    paths = [rows.filename for rows in arrays.values() if isinstance(rows, np.memmap)]
    arrays.clear()
    for path in paths:
        with contextlib.suppress(OSError):
            os.unlink(str(path))


@dataclass
class _Step:
    """One layer over all nodes."""

    title: str
    layer: Layer
    caller: Caller
    store: Store
    relations: Mapping[RelationKey, InEdges]
    features: Mapping[str, Features]
    report: Progress

    def run(self, folder: str | None) -> dict[str, Array]:
        """The rows of each node type that the layer gives: in a scratch folder, or else in memory."""
        outputs = {}
        for name in self.features:
            count = self.store.node_types[name].num_nodes
            checked = self._checked_rows(name, count)
            if checked is None:
                continue
            if folder is not None and count:
                with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
                    outputs[name] = spool_rows((rows for _, rows in self._all_rows(name, count)), file, self.title)
                continue
            outputs[name] = np.empty((count, *checked.shape[1:]), checked.dtype)
            for nodes, rows in self._all_rows(name, count):
                outputs[name][nodes[0] : nodes[-1] + 1] = rows
        if not outputs:
            raise UsageError(f"{self.title} gave nothing for any node type")
        return outputs

    def _all_rows(self, name: str, count: int) -> Iterator[tuple[Array, Array]]:
        features = self.features.values()
        size = _BLOCK_BYTES if all(each.is_in_memory for each in features) else _BLOCK_BYTES_FROM_DISK
        row_bytes = max(_LEAST_ROW_BYTES, *(each.row_bytes for each in features))
        for nodes in node_ranges(count, self._into(name), max(size // row_bytes, 1)):
            block = self._block({name: nodes})
            yield nodes, self._call(block)[name][block.targets[name]]
            self.report(f"{self.title}, {name}", int(nodes[-1]) + 1, count)

    def _into(self, name: str) -> list[InEdges]:
        return [each for key, each in self.relations.items() if key[2] == name]

    def _block(self, wanted: Mapping[str, Array]) -> Block:
        return Block(wanted, self.relations, list(self.features))

    def _call(self, block: Block, as_it_is: bool = False) -> dict[str, Array]:
        x = {name: self.features[name].rows(nodes) for name, nodes in block.nodes.items()}
        given = self.caller.call(self.layer, block, x, as_it_is)
        results = {name: as_array(rows) for name, rows in given.items() if name in x and rows is not None}
        for name, rows in results.items():
            if rows.shape[:1] != block.nodes[name].shape:
                raise UsageError(f"{self.title} gave the shape {rows.shape} for {len(x[name])} nodes of {name!r}")
        return results

    def _checked_rows(self, name: str, count: int) -> Array | None:
        """The rows of a few nodes, which must not change when more of the graph joins their block."""
        probes = self._probes(name, count)
        near = self._block({name: probes[::2]})
        far = self._block({**near.nodes, name: np.union1d(near.nodes[name], probes)})
        expected = self._call(far, as_it_is=True).get(name)
        if expected is None:
            return None
        expected = expected[far.nodes[name].searchsorted(probes[::2])]
        found = self._call(near)[name][near.targets[name]]
        exact = expected.astype(np.float64)
        largest = np.nan_to_num(np.abs(exact), posinf=0).max(initial=0)
        tolerance = largest * (_TOLERANCE_OF_16_BITS if expected.itemsize == 2 else _TOLERANCE)
        if not np.allclose(found.astype(np.float64), exact, rtol=0, atol=tolerance, equal_nan=True):
            raise UsageError(
                f"what {self.title} gives a node depends on more than its in-edges, so it cannot run block by block; "
                "give each hop a layer of its own, and leave out what is random or spans the whole graph"
            )
        return found

    def _probes(self, name: str, count: int) -> Array:
        """Some nodes, spread out, whose sources have few in-edges. Those that have in-edges themselves come first."""
        candidates = np.unique(np.linspace(0, count - 1, min(count, 16 * _PROBES)).astype(np.int64))
        degrees = in_degrees(self._into(name), candidates)
        chosen = np.lexsort([degrees, degrees == 0])[:_PROBES]
        candidates = np.sort(candidates[chosen[degrees[chosen] <= _PROBE_EDGES // _PROBES]])
        costs = np.zeros(len(candidates))
        for key, each in self.relations.items():
            if key[2] == name:
                src, dst, _ = each.of(candidates)
                np.add.at(costs, candidates.searchsorted(dst), in_degrees(self._into(key[0]), src))
        cheapest = costs.argsort(kind="stable")
        return np.sort(candidates[cheapest[costs[cheapest].cumsum() <= _PROBE_EDGES]])
