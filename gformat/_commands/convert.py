"""`convert`, `write` and `write_hetero`: the ways into the pipeline."""

from __future__ import annotations

import contextlib
import errno
import os
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from gformat._builder.build import build, check_target
from gformat._builder.options import BuildOptions
from gformat._commands.keywords import ConvertKeywords, WriteKeywords
from gformat._container.preamble import MAGIC
from gformat._container.reader import Container
from gformat._files.locations import exists, open_file, writable
from gformat._files.output import sole_change
from gformat._formats.earlier import growing_record
from gformat._formats.find.streams import Spool
from gformat._formats.inputs import read_input
from gformat._formats.model import DEFAULT_NODE_TYPE, HOMOGENEOUS, GraphInput
from gformat._formats.objects.edge_arrays import graph_from_arrays
from gformat._formats.options import ReadOptions
from gformat._formats.preview import describe
from gformat._formats.stored_options import check_names, naming, recalled
from gformat._graph.relations import Edges
from gformat._runtime.arguments import PathLike, as_path
from gformat._runtime.arrays import ArrayLike
from gformat._runtime.messages import file_errors, printable
from gformat._runtime.options import refuse_rest, stored_names, take_options
from gformat._store.store import Store
from gformat._tasks.engines import Engine, start_engine
from gformat._tasks.job import has_remote_scratch
from gformat._tasks.options import JobOptions, take_job
from gformat.errors import FileError, UsageError

if TYPE_CHECKING:
    from typing_extensions import Unpack


def convert(
    inputs: PathLike | Sequence[PathLike] | object, output: PathLike, **options: Unpack[ConvertKeywords]
) -> None:
    """Builds a `.gf` file from edge lists, matrices, tables or other `.gf` files.

    Args:
        inputs: A path, URL, glob, folder or manifest, or a list of them. Or a SciPy matrix, a NetworkX graph, an Arrow
            table, a data frame, an array of edges or an open `Graph`. A list that starts with a `.gf` file grows that
            by the other inputs, and keeps its node numbers.
        output: The file to write, or with `parts` the folder, as a path or URL. It appears whole or not at all.
        options: Those of `gformat convert`, with underscores, as in `num_partitions=8`; docs/cli.md explains each.
            `dry_run=True` prints how the first rows will be read, and leaves `output` alone.

    Raises:
        InputError: An input is damaged, or has two readings. The message names the file and the line.
        UsageError: An option is wrong, or `memory` is too small.
        OutputExistsError: The output exists, and `force` is not set.

    Example:
        >>> import gformat
        >>> gformat.convert([("ann", "bo"), ("bo", "cy")], "friends.gf", undirected=True)
        >>> gformat.open("friends.gf").num_edges
        4
    """
    given: dict[str, Any] = dict(options)
    job = take_job(given)
    with start_engine(job.engine, job.threads, job.scheduler) as engine:
        if engine is None:
            return
        settings, reading = _parse(given)
        if reading.dry_run:
            _print_reading(inputs, given, job)
            return
        output = writable(output, reading.storage_options)
        target = check_target(output, settings, job)
        _refuse_input_as_output(output, target)
        with sole_change(target) as held:
            remote = engine if engine.executor and has_remote_scratch(engine, output, job) else None
            graph, settings, reading = _read(inputs, given, job.spool_folder(target), held, remote)
            _refuse_outdated(graph.carried or graph.base, target)
            build(engine, graph, output, settings, job, reading, held)


def _parse(given: Mapping[str, Any], inherited: Iterable[str] = ()) -> tuple[BuildOptions, ReadOptions]:
    rest = dict(given)
    settings = take_options(BuildOptions, rest)
    reading = take_options(ReadOptions, rest)
    refuse_rest(rest)
    reading = replace(reading, ids=settings.ids, undirected=settings.undirected)
    return settings, replace(reading, column_type=settings.column_type, inherited=tuple(inherited))


def _read(
    inputs: object, given: Mapping[str, Any], temp_dir: str, held: contextlib.ExitStack, remote: Engine | None = None
) -> tuple[GraphInput, BuildOptions, ReadOptions]:
    """The input, and the options with those that a growing file has stored. `held` keeps the input open."""
    _, reading = _parse(given)
    record, has_new_edges = growing_record(inputs, reading)
    stored = recalled(record, reading.forget)
    check_names(stored, reading.forget, [BuildOptions, ReadOptions])
    if not has_new_edges:  # the old ones are merged already
        stored = {name: stored[name] for name in stored.keys() - stored_names(BuildOptions)}
    inherited = {name: value for name, value in stored.items() if given.get(name) is None}
    with naming(inherited):
        settings, reading = _parse({**given, **inherited}, inherited)
        graph = held.enter_context(read_input(inputs, reading, temp_dir, remote))
    if graph.carried is not None:
        held.callback(graph.carried.close)
        indptr = recalled(graph.carried.header.build, reading.forget).get("indptr")
        settings = settings.with_defaults({"indptr": indptr})
    return graph, settings, reading


def _print_reading(inputs: object, given: Mapping[str, Any], job: JobOptions) -> None:
    with contextlib.ExitStack() as held:
        graph, settings, _ = _read(inputs, given, job.spool_folder(os.path.join(tempfile.gettempdir(), "none")), held)
        lines = list(describe(graph, settings.column_type or {}))
    print("\n".join(map(printable, lines)))


def _refuse_outdated(old: Store | None, target: str) -> None:
    """An open graph answers from what it opened, so writing it back would undo any change since."""
    for container in old.parts.containers if old else ():
        if os.path.realpath(container.location) == target and os.path.exists(target):
            with contextlib.closing(Container(target, "read")) as current:
                if current.slot != container.slot:
                    raise FileError(errno.EBUSY, f"{target} changed after this graph was opened; open it again")


def _refuse_input_as_output(output: PathLike, target: str) -> None:
    """With `--force` and the output forgotten, as after a shell's glob, the last input would be lost."""
    if as_path(output).endswith(".gf") or not exists(target):
        return
    with file_errors("read", output), open_file(target) as file:
        if file.read(len(MAGIC)) not in (MAGIC, b""):
            raise UsageError(f"the output {as_path(output)} is another kind of file; name one that ends in .gf")


def write(
    path: PathLike,
    src: ArrayLike,
    dst: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    node_data: Mapping[str, ArrayLike] | None = None,
    edge_data: Mapping[str, ArrayLike] | None = None,
    original_ids: ArrayLike | None = None,
    **options: Unpack[WriteKeywords],
) -> None:
    """Writes the graph whose edge i goes from node `src[i]` to node `dst[i]`.

    Args:
        path: The file to write. It appears whole or not at all.
        src, dst: Node numbers, from 0.
        weights: One number per edge.
        node_data, edge_data: Arrays by name, with a row per node or per edge. Texts, bytes and lists of any length
            come in a list or an Arrow array.
        original_ids: Each node's id, as integers or texts.
        options: Those of `convert` that are not about reading, such as `num_nodes`, `num_partitions` and `layout`.

    Raises:
        InputError: The arrays do not fit each other, or a node number is out of range.
        UsageError: An option is wrong.
        OutputExistsError: The file exists, and `force` is not set.

    Example:
        >>> import gformat
        >>> gformat.write("ring.gf", [0, 1, 2], [1, 2, 0], node_data={"y": [7, 8, 9]})
        >>> gformat.open("ring.gf").in_neighbors(0).tolist()
        [2]
    """
    edges = {HOMOGENEOUS: Edges(src, dst, None, weights, edge_data or {})}  # type: ignore[arg-type]
    ids = {} if original_ids is None else {DEFAULT_NODE_TYPE: original_ids}
    write_hetero(path, edges, node_data={DEFAULT_NODE_TYPE: node_data or {}}, original_ids=ids, **options)


def write_hetero(
    path: PathLike,
    edges: Mapping[tuple[str, str, str], Edges | tuple[ArrayLike, ArrayLike] | ArrayLike],
    *,
    node_data: Mapping[str, Mapping[str, ArrayLike]] | None = None,
    original_ids: Mapping[str, ArrayLike] | None = None,
    **options: Unpack[WriteKeywords],
) -> None:
    """Writes a graph with several node types or relations.

    Args:
        path: The file to write.
        edges: For each (source type, name, destination type), a pair (src, dst) or `Edges`.
        node_data, original_ids: As for `write`, by node type.
        options: As for `write`. `num_nodes` and `bounds` are mappings by node type.

    Raises:
        GFormatError: The same kinds as for `write`.

    Example:
        >>> import gformat
        >>> gformat.write_hetero("shop.gf", {("user", "buys", "item"): ([0, 1], [2, 2])})
        >>> gformat.open("shop.gf")["item"].num_nodes
        3
    """

    def describe_arrays(settings: BuildOptions, *_: object) -> GraphInput:
        declared = settings.num_nodes if isinstance(settings.num_nodes, Mapping) else ()
        return graph_from_arrays(edges, node_data or {}, original_ids or {}, declared)

    write_objects(path, options, describe_arrays)


def write_objects(
    path: PathLike, options: WriteKeywords, make_input: Callable[[BuildOptions, JobOptions, Spool], GraphInput]
) -> None:
    """Builds a file of Python's objects. `make_input` is called once the options and the path have been checked."""
    given: dict[str, Any] = dict(options)
    job = take_job(given)
    with start_engine(job.engine, job.threads, job.scheduler) as engine:
        if engine is None:
            return
        settings = take_options(BuildOptions, given)
        refuse_rest(given)
        path = writable(path, None)
        target = check_target(path, settings, job)
        with sole_change(target) as held, contextlib.closing(Spool(job.spool_folder(target), None)) as spool:
            build(engine, make_input(settings, job, spool), path, settings, job, None, held)
