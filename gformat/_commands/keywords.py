"""The keywords of `convert`, `write` and `write_hetero`, for editors and type checkers.

`make reference` writes the classes below from the declarations of the options. Do not edit them.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from typing import Any, Literal, TypedDict

from numpy.typing import DTypeLike

from gformat._container.blobs import Blobs
from gformat._container.storage import AlignOption, CompressOption
from gformat._formats.options import ColumnName, DataInput, DataInputs
from gformat._graph.graph import Graph
from gformat._runtime.arguments import PathLike, Size
from gformat._runtime.arrays import ArrayLike
from gformat._tasks.engines import DaskClient, EngineName
from gformat._tasks.progress import Progress


class WriteKeywords(TypedDict, total=False):
    undirected: bool
    inverse: bool
    num_partitions: int | None
    unknown_ids: Literal["error", "add", "drop"] | None
    missing_ids: Literal["error", "fill"] | None
    feature_dtype: DTypeLike | Literal["float16", "bfloat16", "float32", "qint8", "qint4"] | None
    column_type: Mapping[str, str] | None
    blobs: Blobs | None
    metadata: Mapping[str, str] | None
    ids: Literal["auto", "keep", "map", "text"] | None
    num_nodes: int | Mapping[str, int] | None
    drop_self_loops: bool
    merge: Literal["first", "sum", "min", "max"] | None
    layout: Literal["csc", "csr", "both"] | None
    row_order: Literal["neighbor", "time"] | None
    again: bool
    keep_blobs: bool | None
    parts: int | None
    balance: Literal["nodes", "edges"] | None
    bounds: ArrayLike | Mapping[str, ArrayLike] | None
    reorder: Literal["degree", "locality", "metis", "time"] | None
    partition_by: str | None
    edge_ids: bool | None
    indptr: Literal["auto", "dense", "sparse"] | None
    index_dtype: DTypeLike | Literal["int32", "int64"] | None
    segment_alignment: int | None
    align: AlignOption | None
    compress: CompressOption | None
    memory: Size | None
    temp_dir: PathLike | None
    threads: int | None
    resume: bool
    engine: EngineName | Executor | DaskClient
    scheduler: str | None
    force: bool
    progress: Progress | None


class ConvertKeywords(WriteKeywords, total=False):
    storage_options: dict[str, Any] | None
    dry_run: bool
    node_data: DataInputs | None
    src: ColumnName
    dst: ColumnName
    weight: ColumnName
    format: str | None
    time: ColumnName
    relation: ColumnName
    graph: ColumnName
    keep_columns: bool
    columns: Sequence[str] | None
    exclude_columns: Sequence[str] | None
    bipartite: bool | None
    directed: bool
    weight_dtype: DTypeLike | None
    time_format: str | None
    delimiter: str | None
    header: bool | None
    skip_rows: int | None
    quoting: bool | None
    comment: str | None
    encoding: str | None
    decimal: Literal[".", ","] | None
    edge_axis: Literal[0, 1] | None
    variable: str | None
    edge_data: DataInputs | None
    graph_data: DataInputs | None
    split: Mapping[str, object] | None
    node_split: Mapping[str, DataInput] | None
    id_column: ColumnName
    ids_from: PathLike | Sequence[PathLike] | Graph | None
    drop_nodes: DataInput | Mapping[str, DataInput] | None
    drop_edges: DataInput | Mapping[str, DataInput] | Mapping[tuple[str, str, str], DataInput] | None
    forget: Sequence[str] | None
