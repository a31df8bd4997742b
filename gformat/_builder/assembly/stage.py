"""Plans the file, writes its partitions, and commits it."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from gformat._builder.assembly.bounds import choose_bounds
from gformat._builder.assembly.collection import collection_bounds, describe_starts
from gformat._builder.assembly.columns import ColumnPlanner
from gformat._builder.assembly.description import describe_node_type, describe_relations
from gformat._builder.assembly.parts import write_parts
from gformat._builder.assembly.plan import FilePlan
from gformat._builder.assembly.writing import start_file, write_plan
from gformat._builder.footprint import BEST_COMPRESSION
from gformat._builder.records.owners import Nodes
from gformat._builder.records.plan import BuildPlan
from gformat._builder.records.relations import SortedRelation
from gformat._container.blobs import write_blobs
from gformat._container.header import Header
from gformat._container.storage import Storage
from gformat._files.locations import RemotePath
from gformat._files.output import check_output, new_file
from gformat._files.part_folders import check_folder, new_parts, part_name
from gformat._formats.model import GRAPHS
from gformat._runtime.arguments import PathLike, as_path
from gformat._tasks.workspace import Workspace


def assemble(
    workspace: Workspace,
    plan: BuildPlan,
    nodes: Mapping[str, Nodes],
    relations: Sequence[SortedRelation],
    path: PathLike,
    force: bool,
    held: ExitStack,
) -> None:
    options = plan.options
    storage = Storage.parse(options.segment_alignment, options.align, options.compress)
    storage = replace(storage, earlier_alignment=plan.graph.alignments)
    planner = _plan_file(workspace, plan, nodes, relations)
    file = planner.plan
    file.header.segment_alignment = storage.segment_alignment
    size = _least_size(file, storage)
    if options.parts:
        options.require_partitions(len(file.header.present))
        folder = check_folder(as_path(path), force)
        with new_parts(folder, list(map(part_name, range(options.parts))), force) as paths:
            workspace.expect_output(folder, size, as_path(path))
            write_parts(workspace, file, paths, plan.blobs, storage, planner.quantizers)
            plan.watch.check_copied()
    else:
        target = check_output(path, force)
        folder = tempfile.gettempdir() if isinstance(target, RemotePath) else os.path.dirname(target)
        workspace.expect_output(folder, size, as_path(path))
        arrays = ((key, num_dims) for key, num_dims, _ in file.outlines())
        with new_file(path, force, held) as output:
            writer = start_file(output, file.header, arrays, plan.blobs, storage, workspace.budget.workers)
            write_plan(writer, file, workspace.progress)
            write_blobs(writer, plan.blobs)
            plan.watch.check_copied()
            writer.finish(file.header)
    planner.report_quantizing()


def _plan_file(
    workspace: Workspace, plan: BuildPlan, nodes: Mapping[str, Nodes], relations: Sequence[SortedRelation]
) -> ColumnPlanner:
    options = plan.options
    starts = plan.graph.starts
    if starts:
        bounds = collection_bounds(starts, plan.partitioning, relations, options.balance)
    else:
        bounds = {
            name: workspace.call(choose_bounds, own, plan.partitioning, relations, options.balance)
            for name, own in nodes.items()
        }
    num_partitions = len(next(iter(bounds.values()))) - 1
    header = Header(np.ones(num_partitions, bool), [], [], plan.metadata)
    header.build = plan.history.record(plan.stored_options)
    planner = ColumnPlanner(workspace, FilePlan(header), options.feature_dtype)
    header.relations = describe_relations(planner, bounds, relations, options)
    for number, (name, each) in enumerate(nodes.items()):
        header.node_types.append(describe_node_type(planner, number, each, bounds[name]))
    if starts:
        header.graphs = header.node_types.pop()
        header.graphs.starts = describe_starts(planner, list(starts.values()), bounds[GRAPHS])
    return planner


def _least_size(file: FilePlan, storage: Storage) -> int:
    return sum(size // BEST_COMPRESSION if storage.level(key) else size for key, _, size in file.outlines())
