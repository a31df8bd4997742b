"""Writes the file: the header is laid out first, and the arrays follow partition by partition."""

from __future__ import annotations

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from gformat._builder.assembly.array_plan import ArrayPlan
from gformat._builder.assembly.bounds import choose_bounds
from gformat._builder.assembly.description import describe_node_type, describe_relations
from gformat._builder.records.owners import Nodes
from gformat._builder.records.plan import BuildPlan
from gformat._builder.records.relations import SortedRelation
from gformat._container import preamble
from gformat._container.blobs import write_blobs
from gformat._container.header import Header
from gformat._container.storage import Storage
from gformat._container.writer import ContainerWriter, header_space
from gformat._files.output import check_output, new_file
from gformat._runtime.arguments import PathLike, as_path
from gformat._tasks.workspace import Workspace

_log = logging.getLogger("gformat")
_BEST_COMPRESSION = 4096


def assemble(
    workspace: Workspace,
    plan: BuildPlan,
    nodes: Mapping[str, Nodes],
    relations: Sequence[SortedRelation],
    path: PathLike,
    force: bool,
) -> None:
    options = plan.options
    parted = [(each, choose_bounds(each, plan.partitioning, relations, options.balance)) for each in nodes.values()]
    _, any_bounds = parted[0]
    arrays = ArrayPlan(np.ones(len(any_bounds) - 1, bool), options.feature_dtype, workspace.budget.workers)
    graph = Header(arrays.present, [], [], plan.metadata)
    graph.relations = describe_relations(arrays, parted, relations, options)
    for number, (node_type, bounds) in enumerate(parted):
        graph.node_types.append(describe_node_type(arrays, f"nodes/{number}", node_type, bounds))
    storage = Storage.parse(options.segment_alignment, options.align, options.compress)
    storage = replace(storage, earlier_alignment=plan.graph.alignments)
    graph.segment_alignment = storage.segment_alignment
    retired = {f"nodes/{number}/retired": each.retired for number, each in enumerate(nodes.values())}
    names = chain(
        ((outline.key, outline.num_dims) for outline in arrays.outlines()),
        ((key, 1) for key, numbers in retired.items() if len(numbers)),
        ((key, len(blob.shape)) for key, blob in plan.blobs.items()),
    )
    start = preamble.SIZE + header_space(graph, names)
    workspace.expect_output(os.path.dirname(check_output(path, force)), _least_size(arrays, storage), as_path(path))
    with new_file(path, force) as output:
        writer = ContainerWriter(output, storage, start, workspace.budget.workers)
        arrays.write(writer, workspace.progress)
        for described, (key, numbers) in zip(graph.node_types, retired.items()):
            if len(numbers):
                described.retired = writer.add_array(key, numbers.dtype, numbers.shape, [numbers], rising=True)
        write_blobs(writer, plan.blobs)
        plan.watch.check_copied()
        writer.finish(graph)
    _warn_of_blobs(plan)


def _least_size(arrays: ArrayPlan, storage: Storage) -> int:
    size = 0
    for outline in arrays.outlines():
        if storage.level(outline.key):
            size += outline.size // _BEST_COMPRESSION
        else:
            size += outline.size
    return size


def _warn_of_blobs(plan: BuildPlan) -> None:
    if not plan.blobs:
        return
    first = next(iter(plan.blobs))
    copied = f"blobs such as {first.removeprefix('blobs/')!r} are copied as they are"
    if plan.options.renumbers:
        _log.warning(
            "%s, so any node numbers in them are the old ones; "
            "where those were the ids, `g.ids.from_original` gives the new ones",
            copied,
        )
    if plan.graph.drop_lists():
        _log.warning("%s, so they may still hold something of what was deleted", copied)
