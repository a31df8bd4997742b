"""What a build is sure to need: memory for its header, which no scratch file can take, and disk for its node data."""

from __future__ import annotations

import math
import os
from collections.abc import Collection, Sequence

from gformat._builder.options import BuildOptions
from gformat._builder.records.owners import Nodes
from gformat._builder.records.relations import EdgeList
from gformat._files.urls import is_url
from gformat._runtime.arguments import PathLike, as_path
from gformat._runtime.messages import counted
from gformat._tasks.workspace import Workspace

# Measured, with a margin. Most of it is Python objects, and the copies that encoding a header makes.
_LAYOUT_BYTES = 7000
_COLUMN_BYTES = 2200
_ARRAY_BYTES = 1150
_LISTED_BYTES = 40  # for each partition that a column lists, whether or not it has an array there
_ID_COLUMNS = 3
BEST_COMPRESSION = 4096
_MOST_SHRINKING = 8  # from float32 to 4 bits


def reserve_for_header(
    workspace: Workspace,
    nodes: Collection[Nodes],
    relations: Sequence[EdgeList],
    num_partitions: int,
    options: BuildOptions,
) -> None:
    """Refuses a file whose description would not fit the budget, before any edge is sorted."""
    lists_all = options.indptr == "dense" or len(relations) < 2
    while_sorting = 0
    while_writing = 0
    for edges in relations:
        columns = len(edges.records) * len(options.layouts)  # `indptr` and `indices` stand for the two endpoints
        if not lists_all or options.indptr == "sparse":
            columns += len(options.layouts)
        filled = min(num_partitions, edges.num_edges)
        listed = num_partitions if lists_all else filled
        while_sorting += _LAYOUT_BYTES * len(options.layouts) + _COLUMN_BYTES * columns
        while_writing += columns * (filled * _ARRAY_BYTES + listed * _LISTED_BYTES)
    for each in nodes:
        columns = len(each.data)
        if each.ids is not None:
            columns += _ID_COLUMNS
        filled = min(num_partitions, each.count)
        while_writing += columns * (_COLUMN_BYTES + filled * _ARRAY_BYTES + num_partitions * _LISTED_BYTES)
    what = f"describing {counted(len(relations), 'relation')} in {counted(num_partitions, 'partition')}"
    workspace.reserve(while_sorting, what, after_tasks=while_writing)


def expect_node_data(workspace: Workspace, nodes: Collection[Nodes], options: BuildOptions, path: PathLike) -> None:
    """Refuses node data that no disk here holds before any pass over it, as after a mistyped node count."""
    size = 0
    for each in nodes:
        for name, column in each.data.items():
            meaning = each.meanings[name]
            may_shrink = meaning.items or meaning.quantization or options.feature_dtype
            size += each.count * math.ceil(column.row_bytes / (_MOST_SHRINKING if may_shrink else 1))
    if options.compress:
        size //= BEST_COMPRESSION
    if not is_url(path):
        workspace.expect_output(os.path.dirname(os.path.realpath(as_path(path))), size, as_path(path))
