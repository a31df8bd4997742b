"""The keywords of `convert`, `write` and `write_hetero`, with their types, for editors and type checkers.

Each class mirrors one class of options, which checks the values. None stands for the default everywhere.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from numpy.typing import DTypeLike

from gformat._container.blobs import Blobs
from gformat._container.storage import AlignOption, CompressOption
from gformat._graph.graph import Graph
from gformat._runtime.arguments import PathLike
from gformat._runtime.arrays import ArrayLike
from gformat._tasks.job import JobKeywords

ColumnChoice = str | int | None  # a name, a number from 0, or "none"
DataInput = PathLike | ArrayLike  # a file, an array, an Arrow table or a data frame
DataInputs = DataInput | Sequence[DataInput] | Mapping[str, DataInput]


class BuildKeywords(TypedDict, total=False):
    """What is built: see `BuildOptions`."""

    num_partitions: int | None
    bounds: ArrayLike | Mapping[str, ArrayLike] | None
    balance: Literal["nodes", "edges"] | None
    layout: Literal["csc", "csr", "both"] | None
    ids: Literal["auto", "keep", "map", "text"] | None
    num_nodes: int | Mapping[str, int] | None
    undirected: bool
    drop_self_loops: bool
    merge: Literal["first", "sum", "min", "max"] | None
    row_order: Literal["neighbor", "time"] | None
    edge_ids: bool | None
    index_dtype: DTypeLike | None
    indptr: Literal["auto", "dense", "sparse"] | None
    feature_dtype: Literal["qint8", "qint4"] | DTypeLike | None
    unknown_ids: Literal["error", "add", "drop"] | None
    missing_ids: Literal["error", "fill"] | None
    reorder: Literal["degree", "locality", "metis", "time"] | None
    partition_by: str | None
    segment_alignment: int | None
    align: AlignOption | None
    compress: CompressOption | None
    metadata: Mapping[str, str] | None
    blobs: Blobs | None


class ReadKeywords(TypedDict, total=False):
    """How an input is read: see `ReadOptions`."""

    format: str | None
    src: ColumnChoice
    dst: ColumnChoice
    weight: ColumnChoice
    time: ColumnChoice
    relation: ColumnChoice
    keep_columns: bool
    columns: str | Sequence[str] | None
    exclude_columns: str | Sequence[str] | None
    bipartite: bool
    weight_dtype: DTypeLike | None
    delimiter: str | None
    header: bool | None
    skip_rows: int | None
    quoting: bool | None
    comment: str | None
    encoding: str | None
    decimal: Literal[".", ","] | None
    time_format: str | None
    edge_axis: Literal[0, 1] | None
    variable: str | None
    node_data: DataInputs | None
    edge_data: DataInputs | None
    id_column: ColumnChoice
    ids_from: PathLike | Sequence[PathLike] | Graph | None
    drop_nodes: DataInput | Mapping[str, DataInput] | None
    drop_edges: DataInput | Mapping[str, DataInput] | None
    storage_options: dict[str, Any] | None
    dry_run: bool


class WriteKeywords(BuildKeywords, JobKeywords, total=False):
    """The keywords of `write` and `write_hetero`."""


class ConvertKeywords(WriteKeywords, ReadKeywords, total=False):
    """The keywords of `convert`."""
