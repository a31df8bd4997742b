"""Edges from an Arrow table."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from gformat._formats import notes
from gformat._formats.arrow.columns import Batch
from gformat._formats.arrow.converters import DataConverter, data_converter
from gformat._formats.arrow.inputs import ArrowInput
from gformat._formats.arrow.kinds import Leaf, is_string
from gformat._formats.guess.cells import is_integer
from gformat._formats.guess.frames import roles_aside
from gformat._formats.guess.lookalikes import advise_on_columns
from gformat._formats.guess.outline import Outline
from gformat._formats.guess.roles import Roles
from gformat._formats.guess.shards import Shards
from gformat._formats.model import MAX_DECLARED_NODES, EdgeBatch, EdgeSource, GraphInput, NodeInput, Reading, end_types
from gformat._formats.numpy.arrays import cast_weights
from gformat._formats.options import ReadOptions
from gformat._runtime.arrays import Array, DType
from gformat.errors import InputError

METADATA_KEY = b"gformat"  # where an export notes its relation and node counts


def read_edges(arrow: ArrowInput, options: ReadOptions, shards: Shards | None = None) -> GraphInput:
    graph = GraphInput()
    relation = options.relation_key
    exported = _export_note(arrow.stored)
    if exported and options.src is None and options.dst is None:
        relation = tuple(exported["relation"])
        options = _as_exported(options, arrow.stored.names)
        counts = exported["num_nodes"]
        graph.nodes = {name: NodeInput(count, numbered=count is not None) for name, count in counts.items()}
        if not any(nodes.numbered for nodes in graph.nodes.values()):
            graph.defaults["ids"] = "map"
    table = arrow.outline()
    if len(table.columns) < 2:
        raise InputError(f"{arrow.name} needs a source and a target column, but has {table.names}")
    options = roles_aside(arrow.name, arrow.arranged.frame, options)
    roles = (shards or Shards()).edge_roles(table, options)
    if not exported:
        advise_on_columns(table, roles, options)

    leaves = arrow.leaves
    data = {name: data_converter(arrow, table, column, name, options) for name, column in roles.data.items()}
    convert = _Batch(
        src=leaves[roles.src],
        dst=leaves[roles.dst],
        weight=None if roles.weight is None else leaves[roles.weight],
        relation=None if roles.relation is None else leaves[roles.relation],
        data=data,
        weight_dtype=options.weight_dtype,
    )
    string_ids = arrow.has_string_ids and is_string(convert.src.type) and is_string(convert.dst.type)
    if string_ids and not exported:
        _note_strings_of_digits(table, roles, options)
    source = EdgeSource(
        **arrow.source_fields(list(roles.by_column()), convert),
        relation=relation,
        time_units={name: each.time_unit for name, each in data.items()},
        string_ids=string_ids,
        reading=Reading(arrow.format, table.uses(roles.by_column()), roles.settings(table)),
        end_types=roles.declared_types(table),
    )
    graph.edges.append(source)
    return graph


def _export_note(schema: Any) -> dict[str, Any] | None:
    try:
        note = json.loads((schema.metadata or {})[METADATA_KEY])
        node_types = set(end_types(note["relation"]))
        counts = [note["num_nodes"][name] or 0 for name in node_types]
        is_valid = len(note["num_nodes"]) == len(node_types) and all(0 <= n <= MAX_DECLARED_NODES for n in counts)
    except (KeyError, ValueError, TypeError, RecursionError):
        return None
    return note if is_valid else None


def _as_exported(options: ReadOptions, names: list[str]) -> ReadOptions:
    """Only the exact names have roles; a column such as `date` was plain data."""
    unused: dict[str, Any] = {}
    for role in ("weight", "time", "relation"):
        if role not in names and getattr(options, role) is None:
            unused[role] = "none"
    return replace(options, keep_columns=True, **unused)


def _note_strings_of_digits(table: Outline, roles: Roles, options: ReadOptions) -> None:
    cells = [*table.sample(roles.src), *table.sample(roles.dst)]
    if options.ids in (None, "auto") and cells and all(map(is_integer, cells)):
        message = (
            "the ids are strings of digits, which become node numbers if they are dense; --ids text keeps them text"
        )
        notes.note(table.file, message)


@dataclass(frozen=True)
class _Batch:
    src: Leaf
    dst: Leaf
    weight: Leaf | None
    relation: Leaf | None
    data: Mapping[str, DataConverter]
    weight_dtype: DType | None

    def __call__(self, batch: Batch) -> EdgeBatch:
        weights = None if self.weight is None else self._weights(batch, self.weight)
        data = {name: convert(batch) for name, convert in self.data.items()}
        relation = None if self.relation is None else batch.column(self.relation).complete().texts()
        return EdgeBatch(batch.column(self.src).ids(), batch.column(self.dst).ids(), weights, data, relation)

    def _weights(self, batch: Batch, leaf: Leaf) -> Array:
        file = batch.place.file
        column = batch.column(leaf, "--weight none does without weights").complete()
        weights = column.written_numbers() if is_string(leaf.type) else column.numbers()
        if weights.ndim > 1:
            raise InputError(f"{file}: a weight must be one number, not a list; pass --weight none --keep-columns")
        return cast_weights(weights, self.weight_dtype, file)
