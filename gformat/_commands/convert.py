"""`convert`, `write` and `write_hetero`: the ways into the pipeline."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from gformat._arguments import as_path
from gformat._builder.build import build
from gformat._builder.options import BuildOptions, refuse_rest, take_options
from gformat._container.output import check_output
from gformat._container.preamble import MAGIC
from gformat._formats.detect import read_input
from gformat._formats.model import DEFAULT_NODE_TYPE, HOMOGENEOUS
from gformat._formats.numpy.arrays import graph_from_arrays
from gformat._formats.options import ReadOptions
from gformat._graph.relations import Edges
from gformat._messages import file_errors
from gformat._tasks.engines import start_engine
from gformat._tasks.job import JobOptions
from gformat.errors import UsageError


def convert(inputs: Any, output: Any, **options: Any) -> None:
    """Builds a `.gf` file from a path, URL, glob, folder or manifest, a list of them, or a Python object.

    The objects are SciPy matrices, NetworkX graphs, Arrow tables and data frames. The keywords are the options of
    `gformat convert`, with underscores, as in `num_partitions=8`; docs/cli.md lists them.
    """
    job = take_options(JobOptions, options)
    with start_engine(job.engine, job.threads) as engine:
        if engine:
            settings, reading = take_options(BuildOptions, options), take_options(ReadOptions, options)
            refuse_rest(options)
            target = check_output(output, job.force)
            _refuse_input_as_output(output, target)
            with read_input(inputs, reading, job.spool_folder(target)) as graph:
                build(engine, graph, output, settings, job, reading)


def _refuse_input_as_output(output: Any, target: str) -> None:
    """With `--force` and the output forgotten, as after a shell's glob, the last input would be lost."""
    if as_path(output).endswith(".gf") or not os.path.exists(target):
        return
    with file_errors("read", output), open(target, "rb") as file:
        if file.read(len(MAGIC)) not in (MAGIC, b""):
            raise UsageError(f"the output {as_path(output)} is another kind of file; name one that ends in .gf")


def write(
    path: Any,
    src: Any,
    dst: Any,
    *,
    weights: Any = None,
    node_data: Mapping[str, Any] | None = None,
    edge_data: Mapping[str, Any] | None = None,
    original_ids: Any = None,
    **options: Any,
) -> None:
    """Writes the graph whose edge i goes from node `src[i]` to node `dst[i]`.

    Data has a row per node or per edge. `original_ids` has each node's id. The other keywords, such as `num_nodes`,
    `num_partitions`, `bounds`, `layout`, `metadata`, `blobs` and `align`, are those of `convert`.
    """
    edges = {HOMOGENEOUS: Edges(src, dst, None, weights, edge_data or {})}
    ids = {} if original_ids is None else {DEFAULT_NODE_TYPE: original_ids}
    write_hetero(path, edges, node_data={DEFAULT_NODE_TYPE: node_data or {}}, original_ids=ids, **options)


def write_hetero(
    path: Any,
    edges: Mapping[tuple[str, str, str], Any],
    *,
    node_data: Mapping[str, Mapping[str, Any]] | None = None,
    original_ids: Mapping[str, Any] | None = None,
    **options: Any,
) -> None:
    """Writes a graph with several node types or relations.

    `edges` maps (source type, name, destination type) to a pair (src, dst) or to `Edges`. `node_data`, `original_ids`,
    `num_nodes` and `bounds` are mappings by node type. The other keywords are those of `convert`.
    """
    job = take_options(JobOptions, options)
    with start_engine(job.engine, job.threads) as engine:
        if engine:
            settings = take_options(BuildOptions, options)
            refuse_rest(options)
            check_output(path, job.force)
            declared = settings.num_nodes if isinstance(settings.num_nodes, Mapping) else ()
            graph = graph_from_arrays(edges, node_data or {}, original_ids or {}, declared)
            build(engine, graph, path, settings, job, None)
