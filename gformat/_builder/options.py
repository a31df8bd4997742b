"""The options of a build, checked once."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from gformat._container.blobs import Blobs
from gformat._container.header import MAX_NODES, MAX_PARTITIONS
from gformat._container.storage import AlignOption, CompressOption, Storage
from gformat._runtime.arguments import import_extra, one_of, valid_text, whole_number
from gformat._runtime.arrays import Array, ArrayLike, as_array
from gformat._runtime.options import Section, check_options, option
from gformat.errors import UsageError

COLUMN_TYPES = ("text", "category", "bytes", "list", "multihot")
QUANTIZED_BITS = {"qint8": 8, "qint4": 4}


@dataclass(frozen=True)
class BuildOptions:
    """What is built. None stands for what a `.gf` input has, or else for the default in the help."""

    undirected: bool = option(Section.MOST_USED, "Add the reverse of each edge.", default=False)
    inverse: bool = option(
        Section.SHAPING, "Add rev_NAME with each relation's edges reversed, also within one node type.", default=False
    )
    num_partitions: int | None = option(Section.MOST_USED, "Ranges of nodes to cut the graph into.  [default: 1]", "N")

    unknown_ids: Literal["error", "add", "drop"] | None = option(
        Section.DATA, "For an id that names no node, in a table or a list of what to delete.  [default: error]"
    )
    missing_ids: Literal["error", "fill"] | None = option(
        Section.DATA, "For a node that a table lacks.  [default: error]"
    )
    feature_dtype: Literal["float16", "bfloat16", "float32", "qint8", "qint4"] | None = option(
        Section.DATA, "Cast features that are floats, or quantize them to 8 or 4 bits. Targets and times stay."
    )
    column_type: Mapping[str, str] | None = option(
        Section.DATA,
        f"Store this data as {', '.join(COLUMN_TYPES)}.  [default: categories for few short texts, and a matrix for "
        "lists of one length]",
        "NAME=TYPE",
    )
    blobs: Blobs | None = option(Section.DATA, "Store a file's bytes.", "KEY=FILE")
    metadata: Mapping[str, str] | None = option(Section.DATA, "Store a text.", "KEY=VALUE")

    ids: Literal["auto", "keep", "map", "text"] | None = option(
        Section.SHAPING, "Keep the ids as node numbers, map them, or map them as text.  [default: auto]"
    )
    num_nodes: int | Mapping[str, int] | None = option(Section.SHAPING, "The node count.", "[TYPE=]N", stored=False)
    drop_self_loops: bool = option(Section.SHAPING, "Leave out edges from a node to itself.", default=False)
    merge: Literal["first", "sum", "min", "max"] | None = option(
        Section.SHAPING, "Merge parallel edges, with this rule for their weights."
    )
    layout: Literal["csc", "csr", "both"] | None = option(
        Section.SHAPING, "In-neighbours (csc), out-neighbours (csr), or both.  [default: csc]", stored=False
    )
    row_order: Literal["neighbor", "time"] | None = option(
        Section.SHAPING, "The order within a row.  [default: neighbor]", stored=False
    )

    again: bool = option(Section.GROWING, "Add a list of edges although the file has it already.", default=False)
    keep_blobs: bool | None = option(
        Section.GROWING, "Whether the input's blobs are copied. A deletion or a new order of nodes must be told."
    )

    parts: int | None = option(
        Section.PARTITIONS, "Write N parts at once, to a folder. There are N partitions, unless you ask for more.", "N"
    )
    balance: Literal["nodes", "edges"] | None = option(
        Section.PARTITIONS, "What the ranges hold equal shares of.  [default: nodes]"
    )
    bounds: ArrayLike | Mapping[str, ArrayLike] | None = option(
        Section.PARTITIONS, "The ranges themselves.", "[TYPE=]0,...,N"
    )
    reorder: Literal["degree", "locality", "metis", "time"] | None = option(
        Section.PARTITIONS,
        "Renumber the nodes, and keep their ids in the map. `metis` makes the partitions too, and `time` goes by the "
        "node data of that name.",
    )
    partition_by: str | None = option(
        Section.PARTITIONS, "The node data that says which partition each node goes to.", "COL"
    )

    edge_ids: bool | None = option(Section.STORAGE, "Store each edge's record number.  [default: yes]")
    indptr: Literal["auto", "dense", "sparse"] | None = option(
        Section.STORAGE, "Store all rows, or only those that have edges.  [default: auto]", stored=True
    )
    index_dtype: Literal["int32", "int64"] | None = option(
        Section.STORAGE, "The dtype of all indexes.  [default: the narrowest that fits]"
    )
    segment_alignment: int | None = option(Section.STORAGE, "Align every array to N bytes.  [default: 128]", "N")
    align: AlignOption | None = option(
        Section.STORAGE, "Align all arrays, or those that match, to N bytes too.", "[PATTERN=]N"
    )
    compress: CompressOption | None = option(Section.STORAGE, "Compress the arrays with zstd.")

    def __post_init__(self) -> None:
        check_options(self)
        if self.num_partitions is not None:
            whole_number("num_partitions", self.num_partitions, 1, MAX_PARTITIONS)
        if self.parts is not None:
            whole_number("parts", self.parts, 1, MAX_PARTITIONS)
        if self.bounds is not None and self.balance:
            raise UsageError("give either bounds or balance, not both")
        if self.inverse and self.undirected:
            raise UsageError("give either inverse, which adds relations, or undirected, which mirrors them, not both")
        self._check_assignment()
        if not isinstance(self.column_type or {}, Mapping):
            raise UsageError(f"column_type must map names to types, as in {{'body': 'text'}}, not {self.column_type!r}")
        for name, column_type in (self.column_type or {}).items():
            one_of(f"the column type of {name!r}", column_type, COLUMN_TYPES)
        check_metadata(self.metadata)
        Storage.parse(self.segment_alignment, self.align, self.compress)

    def _check_assignment(self) -> None:
        """Options that put each node in a partition leave nothing for others to decide."""
        if self.partition_by is not None:
            valid_text("partition_by", self.partition_by)
            if self.bounds is not None or self.balance or self.reorder == "metis":
                raise UsageError("partition_by decides the partitions, so leave out bounds, balance and reorder metis")
        if self.reorder == "metis":
            if self.bounds is not None:
                raise UsageError("reorder metis decides the bounds; give num_partitions in their place")
            import_extra("pymetis", "metis")

    def require_partitions(self, count: int) -> None:
        if (self.parts or 0) > count:
            raise UsageError(f"{self.parts} parts need as many partitions, but there are {count}; see --num-partitions")

    def with_defaults(self, defaults: Mapping[str, Any]) -> BuildOptions:
        unset = {name: value for name, value in defaults.items() if getattr(self, name) is None}
        return dataclasses.replace(self, **unset)

    @property
    def renumbers(self) -> bool:
        return self.reorder is not None or self.partition_by is not None

    @property
    def layouts(self) -> tuple[str, ...]:
        if self.layout == "both":
            return ("csc", "csr")
        return (self.layout or "csc",)


def check_metadata(metadata: Any) -> dict[str, str]:
    if not isinstance(metadata or {}, Mapping):
        raise UsageError(f"metadata must map texts to texts, but is a {type(metadata).__name__}")
    return {
        valid_text("a metadata key", key, empty=True): valid_text(f"the metadata value for {key!r}", value, empty=True)
        for key, value in (metadata or {}).items()
    }


def per_type(value: Any, name: str, node_types: list[str]) -> dict[str, Any]:
    """An option that is given once for a graph with one node type, or as a mapping by type."""
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        if len(node_types) > 1:
            raise UsageError(f"the graph has the node types {node_types}, so give {name} for each, by its name")
        return {node_types[0]: value}
    unknown = [key for key in value if key not in node_types]
    if unknown:
        raise UsageError(f"{name} names the node type {unknown[0]!r}, but the graph has {node_types}")
    return dict(value)


def check_bounds(bounds: ArrayLike) -> Array:
    array = as_array(bounds)
    if array.ndim != 1 or array.dtype.kind not in "iu" or not 2 <= len(array) <= MAX_PARTITIONS + 1:
        raise UsageError(f"bounds must be a list of 2 to {MAX_PARTITIONS + 1} whole numbers, but are {array}")
    if array[0] != 0 or (array[1:] < array[:-1]).any() or int(array[-1]) > MAX_NODES:
        raise UsageError(f"bounds must start at 0, never fall, and end at the node count, but are {array}")
    return array.astype(np.int64)
