"""The pipeline from any input to a file. It enters each stage once, and no stage calls another."""

from __future__ import annotations

import logging
from contextlib import ExitStack

from gformat._builder.assembly.stage import assemble
from gformat._builder.base import read_base
from gformat._builder.columns.values import require_column_types
from gformat._builder.edges.stage import build_relations
from gformat._builder.erasing import erase_deleted
from gformat._builder.footprint import expect_node_data
from gformat._builder.grouping import find_graphs
from gformat._builder.nodes.stage import build_node_types
from gformat._builder.options import BuildOptions
from gformat._builder.planning import plan_build
from gformat._builder.reading import load_input
from gformat._builder.reordering.stage import reorder
from gformat._builder.sorting import sort_relations
from gformat._files.output import check_output
from gformat._files.part_folders import check_folder
from gformat._formats.model import GraphInput
from gformat._formats.options import ReadOptions
from gformat._runtime.arguments import PathLike
from gformat._tasks.engines import Engine
from gformat._tasks.job import start_job
from gformat._tasks.options import JobOptions
from gformat._tasks.sorting import preparing_to_sort

_log = logging.getLogger("gformat")


def check_target(output: str, options: BuildOptions, job: JobOptions) -> str:
    """The real path of the file or the folder of parts, after the checks that should fail before any work is done."""
    return check_folder(output, job.force) if options.parts else check_output(output, job.force)


def build(
    engine: Engine,
    graph: GraphInput,
    output: PathLike,
    options: BuildOptions,
    job: JobOptions,
    reading: ReadOptions | None,
    held: ExitStack,
) -> None:
    """`reading` is None for an input that was not read from files. `held` is what `sole_change` gives."""
    plan = plan_build(graph, options, reading, job.resume)
    sources = graph.sources()
    with start_job(
        engine,
        output,
        job,
        input_bytes=sum(source.size or 0 for source in sources),
        batch_memory=max((source.batch_memory for source in sources), default=0),
        value_memory=max((source.value_memory for source in sources), default=0),
        fingerprint=plan.fingerprint,
    ) as workspace:
        with preparing_to_sort(workspace, sum(source.size or 0 for source in graph.edges)):
            loaded = load_input(workspace, plan)
        find_graphs(workspace, graph, loaded)
        base = read_base(workspace, plan, reading or ReadOptions())
        nodes = build_node_types(workspace, plan, base, loaded)
        expect_node_data(workspace, nodes.values(), plan.options, output)
        relations = build_relations(workspace, plan, base, loaded, nodes)
        del loaded  # what is left of it would stay in memory while the edges are sorted
        require_column_types(plan.options.column_type, [*nodes.values(), *relations])
        if plan.options.renumbers:
            reorder(workspace, nodes, relations, plan.options, plan.partitioning.count)
        erase_deleted(workspace, plan, nodes, relations)
        layouts = sort_relations(workspace, plan, nodes, relations)
        if workspace.skipped:
            _log.info("resumed: %d finished tasks were skipped", workspace.skipped)
        assemble(workspace, plan, nodes, layouts, output, job.force, held)
