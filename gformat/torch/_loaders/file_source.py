"""A file as a loader's source: its columns are read by row, in this process or from the ranks that hold them."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

from gformat._graph.views import store_of
from gformat._rows.planning import is_mapped
from gformat._store.columns import StoredColumn
from gformat._store.ragged import Ragged
from gformat._store.relations import RelationKey
from gformat.errors import UsageError
from gformat.sampling._merged import are_alike, take_merged
from gformat.sampling._options import Direction
from gformat.sampling._reader import Allocate, Reader
from gformat.sampling._routes import layout_for
from gformat.sampling._sample import SampledEdges, SampledNodes
from gformat.sampling._times import finest_unit, in_unit
from gformat.torch._loaders.containers import batch_class, filled, shallow_copy
from gformat.torch._loaders.device import Transfer
from gformat.torch._loaders.loader_graph import LoaderGraph
from gformat.torch._loaders.resident import ResidentReader
from gformat.torch._loaders.selection import Columns, Names, Selection, edge_columns, refuse_clashes
from gformat.torch._loaders.source import PerLink, Source, Values
from gformat.torch._pyg.attachments import Attachments, is_typed
from gformat.torch._pyg.rows import select_rows
from gformat.torch._tensors import as_tensor, tensor_if_array

_OF_NODES = {"batch", "batch_size", "seed_time", "src_index", "dst_pos_index", "dst_neg_index"}
_COUNTS = {"num_nodes", "num_sampled_nodes", "num_sampled_edges"}
_OF_MERGED = {"node_type", "edge_type", "edge_label_type"}
_RESERVED = {"input_id", "edge_index", "edge_label_index", *_OF_NODES, *_COUNTS}


class Wanted(NamedTuple):
    """The loader's options that say what to read."""

    direction: Direction
    node_data: Names | None
    edge_data: Names | None
    time_attr: str | None


class FileSource(Source):
    """It pickles by path."""

    data: LoaderGraph
    is_file = True

    def __init__(self, data: LoaderGraph, reader: Reader, wanted: Wanted) -> None:
        self.data = data
        self.store = store_of(data)
        self.reader = reader
        self._wanted = wanted
        self._layouts = {key: layout_for(each, wanted.direction) for key, each in self.store.relations.items()}
        self._selection = Selection(self.store, self._layouts, wanted.node_data, wanted.edge_data)
        self.by_type = is_typed(self.store)
        self._attachments = Attachments(self.store)
        self._check_names()
        self.reads_by_position = any(self._selection.edges.values())
        tables = [each.data for each in self.store.node_types.values()] + [each.data for each in self._layouts.values()]
        self._time_unit = finest_unit(
            table[wanted.time_attr].time_unit for table in tables if wanted.time_attr in table
        )
        reader.require_alike([column.key for column in self.columns()], "other node_data or edge_data")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.data, self.reader, self._wanted)

    def _check_names(self) -> None:
        """As in PyG, node data named `n_id` replaces the node numbers, and likewise `e_id`."""
        self._selection.refuse_clashes(self.by_type, _RESERVED)
        for columns in self._selection.nodes.values():
            refuse_clashes(columns, ["e_id"])
        for columns in self._selection.edges.values():
            refuse_clashes(columns, ["n_id"])

    def columns(self) -> list[StoredColumn]:
        tables = (*self._selection.nodes.values(), *self._selection.edges.values())
        return [column for table in tables for column in table.values()]

    def follow(self, data: Any) -> None:
        if data != self.data:
            raise UsageError("a loader keeps the file that it was made with; make a new one")

    def may_change(self) -> bool:
        return any(self.data.edits.values())

    def on_device(self, transfer: Transfer) -> Source:
        if self.reader.is_collective:
            return self
        reader = ResidentReader(self.columns(), list(self._layouts.values()), transfer)
        return type(self)(self.data, reader, self._wanted) if reader else self

    def suits_workers(self) -> bool:
        """Node data that is not mapped is left to the parent, where one cache has more hits than one in each worker."""
        return all(is_mapped(column.stored) for table in self._selection.nodes.values() for column in table.values())

    def input_links(self, key: RelationKey, links: Any, per_link: PerLink) -> tuple[Any, PerLink]:
        for name, given in (("edge_label", per_link.labels), ("edge_label_time", per_link.times)):
            if given is None and any(name in columns for columns in self._selection.edges.values()):
                raise UsageError(
                    f"the graph has edge data named {name!r}, which in a batch of links stands for those links; "
                    f"pass {name}={name!r} to use it so, or leave it out of the list `edge_data`"
                )
        return links, per_link

    def empty_batch(self) -> Any:
        return shallow_copy(self._blank)

    @cached_property
    def _blank(self) -> Any:
        parts: Any = {key: {} for key in (*self.store.node_types, *self.store.relations)}
        return filled(batch_class(self.by_type)(), parts | self._attachments.constants, self.by_type)

    def node_values(self, node_type: str, nodes: SampledNodes, allocate: Allocate) -> Values:
        columns = self._selection.nodes[node_type]
        edits = self.data.edits[node_type]
        if edits:
            columns = {name: column for name, column in columns.items() if name not in edits}
        values = self._tensors(columns, self.reader.take(list(columns.values()), nodes.nodes, allocate))
        self._selection.recipes.put_together(node_type, columns, values, len(nodes.nodes))
        self._attachments.take_rows(node_type, values)
        for name, value in edits.items():
            values[name] = None if value is None else select_rows(value, nodes.nodes, 0, allocate)
        values["num_nodes"] = len(nodes.nodes)
        return values

    def edge_values(self, key: RelationKey, edges: SampledEdges, size: tuple[int, int], allocate: Allocate) -> Values:
        values: Values = {"edge_index": as_tensor(edges.edge_index)}
        if edges.positions is None:
            return values
        columns = self._selection.edges[key]
        values |= self._tensors(columns, self.reader.take(list(columns.values()), edges.positions, allocate))
        self._selection.recipes.put_together(key, columns, values, len(edges.positions))
        ids = self._layouts[key].edge_ids
        if edges.ids is None and ids is not None:  # a `SamplerOutput` brings only the positions
            values.setdefault("e_id", as_tensor(*self.reader.take([ids], edges.positions)).long())
        return values

    def _tensors(self, columns: Columns, arrays: list[Any]) -> Values:
        """All times that the sampler compares count in one unit, so that a model can subtract them."""
        values = {}
        for (name, column), array in zip(columns.items(), arrays):
            if isinstance(array, Ragged):
                values[name] = array
                continue
            if name == self._wanted.time_attr and column.time_unit is not None and self._time_unit is not None:
                array = in_unit(array, column.time_unit, self._time_unit)
            values[name] = tensor_if_array(array)
        return values


class MergedSource(FileSource):
    """For merged samples. It has the data that all node types, or all relations, have alike."""

    def _check_names(self) -> None:
        selection = self._selection
        of_nodes = {name: dict(node_type.data) for name, node_type in self.store.node_types.items()}
        of_edges = {key: edge_columns(layout) for key, layout in self._layouts.items()}
        selection.nodes = _common("node_data", selection.nodes, of_nodes, self._wanted.node_data is not None)
        selection.edges = _common("edge_data", selection.edges, of_edges, self._wanted.edge_data is not None)
        self.by_type = False
        # By the number of each node type and relation.
        self._of_nodes = {number: list(each.values()) for number, each in enumerate(selection.nodes.values())}
        self._of_edges = {number: list(each.values()) for number, each in enumerate(selection.edges.values())}
        self._like_nodes = next(iter(selection.nodes.values()))
        self._like_edges = next(iter(selection.edges.values()), {})
        refuse_clashes([*self._like_nodes, *self._like_edges], {*_RESERVED, "n_id", "e_id", *_OF_MERGED})

    def follow(self, data: Any) -> None:
        super().follow(data)
        if any(self.data.edits.values()):
            raise UsageError("with merge_relations, batches have the file's own data; use `transform` to change them")

    @cached_property
    def _blank(self) -> Any:
        return batch_class(by_type=False)()

    def on_device(self, transfer: Transfer) -> Source:
        if len(self._of_nodes) > 1:  # their rows are joined on the host
            return self
        return super().on_device(transfer)

    def node_values(self, node_type: str, nodes: SampledNodes, allocate: Allocate) -> Values:
        assert nodes.types is not None
        values = {"node_type": as_tensor(nodes.types), "num_nodes": len(nodes.nodes)}
        arrays = take_merged(self.reader, self._of_nodes, nodes.types, nodes.nodes, allocate)
        values = self._tensors(self._like_nodes, arrays) | values
        self._selection.recipes.put_together(
            next(iter(self._selection.nodes)), self._like_nodes, values, len(nodes.nodes)
        )
        return values

    def edge_values(self, key: RelationKey, edges: SampledEdges, size: tuple[int, int], allocate: Allocate) -> Values:
        assert edges.relations is not None
        values = {"edge_index": as_tensor(edges.edge_index), "edge_type": as_tensor(edges.relations)}
        if edges.positions is None:
            return values
        arrays = take_merged(self.reader, self._of_edges, edges.relations, edges.positions, allocate)
        values |= self._tensors(self._like_edges, arrays)
        self._selection.recipes.put_together(next(iter(self._layouts)), self._like_edges, values, len(edges.positions))
        return values


def _common(
    option: str, chosen: Mapping[Any, Columns], stored: Mapping[Any, Columns], named: bool
) -> dict[Any, Columns]:
    """The chosen data that all owners have alike. The rest is left out, and an error if the user `named` it."""
    names = []
    for name in dict.fromkeys(name for columns in chosen.values() for name in columns):
        found = [columns[name] for columns in stored.values() if name in columns]
        if len(found) == len(stored) and are_alike(found):
            names.append(name)
        elif named:
            raise UsageError(
                f"{option} names {name!r}, which merge_relations needs everywhere, with one dtype, shape, unit and "
                "list of categories"
            )
    return {owner: {name: columns[name] for name in names} for owner, columns in stored.items()}
