"""Fuzzes the Python reader: `python -m tools.conformance.fuzz --seconds 600`.

Each run damages a file of the conformance suite, repairs its checksums, validates it and reads all of it. A finding is
any error but a refusal, a refusal of what `validate` accepted, or a run that takes too much time or memory.
"""

from __future__ import annotations

import argparse
import faulthandler
import logging
import random
import resource
import signal
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import gformat
from gformat._graph.views import store_of
from gformat._rows import rows
from gformat._store import statistics, summary
from gformat._store.columns import StoredColumn
from gformat._store.data_columns import RaggedColumn
from gformat._store.layouts import LayoutStore
from tools.conformance import gf_dump
from tools.conformance.generate import SUITE
from tools.conformance.mutation import Source, mutate

_MANY = 1 << 16  # rows of a result; a tiny file may rightly describe 2^62 nodes, so larger results are not asked for
_SECONDS_PER_RUN = 20


def mutants(seed: int, pattern: str = "*") -> Iterator[tuple[str, bytes]]:
    """Damaged files without end, each with the name of its source. One source in five is an invalid file."""
    rng = random.Random(seed)
    valid = _sources(SUITE / "valid", pattern)
    invalid = _sources(SUITE / "invalid", "*")
    while True:
        group = invalid if rng.random() < 0.2 else valid
        name, source = rng.choice(group)
        yield name, mutate(source, rng)


def _sources(folder: Path, pattern: str) -> list[tuple[str, Source]]:
    return [(file.stem, Source(file.read_bytes())) for file in sorted(folder.glob(f"{pattern}.gf"))]


def exercise(path: Path, access: str = "mmap") -> str:
    """Gives the rule that the file breaks, or `valid`. Any exception is a finding."""
    try:
        gformat.validate(path, threads=1)
        verdict = "valid"
    except gformat.FormatError as error:
        if not error.rule:
            raise
        verdict = error.rule
    if verdict[0] in "PHSNG":  # `validate` could not open it
        return verdict
    with gformat.open(path, access=access) as graph:
        sound = verdict == "valid" and not _partly_checked(graph)
        for read in _reads(graph, sound):
            try:
                read()
            except gformat.MissingPartitionError:
                pass
            except gformat.FormatError as error:
                if error.rule and sound:
                    raise
    return verdict


def _partly_checked(graph: gformat.Graph) -> bool:
    """Whether the spec lets `validate` skip a rule that reading may still find broken."""
    header = store_of(graph).header
    return not header.present.all() or bool((header.segments["codec"] > 3).any())


def _reads(graph: gformat.Graph, sound: bool) -> Iterator[Callable[[], object]]:
    yield partial(gf_dump.content, graph)
    yield partial(gformat.open, store_of(graph).name, partitions=graph.present_partitions[-1:], verify=True)
    yield partial(summary.summarize, store_of(graph), True)
    yield partial(statistics.crossing_share, store_of(graph))
    yield from (partial(graph.blobs.__getitem__, key) for key in graph.blobs)
    for name in graph.node_types:
        node_type = graph[name]
        some = _some_nodes(node_type.num_nodes)
        yield partial(node_type.locate, some)
        yield partial(_round_trip, node_type, some, sound)
        for data in node_type.node_data.values():
            yield partial(getattr, data, "labels")
            yield partial(data.__getitem__, some)
            yield partial(data.__getitem__, slice(_MANY))
            yield from (partial(data.__getitem__, node) for node in some[:2].tolist())
            yield partial(_decode_both_ways, store_of(data), some)
    if graph.graphs is not None and graph.num_nodes < _MANY:
        some = _some_nodes(len(graph.graphs))
        yield from (partial(graph.graphs.__getitem__, number) for number in some.tolist())
        for name in graph.node_types:
            yield partial(graph.graphs.locate, _some_nodes(graph[name].num_nodes), name)
    for key in graph.relations:
        relation = graph[key]
        yield relation.edges
        layout = store_of(relation).primary
        if layout.edge_ids is not None and layout.num_edge_ids < _MANY:
            yield partial(dict, relation.edge_data)
        yield partial(statistics.degree_histogram, store_of(relation).primary)
        yield partial(statistics.block_counts, store_of(relation), 4)
        yield partial(getattr, relation, "edge_labels")
        sides = (
            ("csc", key[2], relation.in_degrees, relation.in_neighbors),
            ("csr", key[0], relation.out_degrees, relation.out_neighbors),
        )
        for side, row_type, degrees, neighbors in sides:
            some = _some_nodes(graph[row_type].num_nodes)
            yield partial(degrees, some)
            if graph[row_type].num_nodes < _MANY:
                yield degrees
            if side in relation.layouts:
                yield partial(_locate_both_ways, store_of(relation).layout(side), some, sound)
                yield from (partial(neighbors, node) for node in some.tolist())
                for number in graph.present_partitions:
                    partition = getattr(relation, side)[number]
                    yield partition.to_coo
                    yield from (partial(getattr, partition, n) for n in ("indices", "weights", "edge_ids"))
                    if partition.num_nodes < _MANY or not partition.num_edges:  # sparse rows would be expanded
                        yield partial(getattr, partition, "indptr")
                    yield from (partial(dict, columns) for columns in (partition.edge_data, partition.node_data))


def _decode_both_ways(column: StoredColumn, nodes: np.ndarray) -> None:
    """The kernels that samplers use against NumPy, for a quantized or ragged column."""
    if isinstance(column, RaggedColumn):
        by_kernel, by_numpy = rows.take(column, nodes), column.take(nodes)
        assert by_kernel.offsets.tolist() == by_numpy.offsets.tolist()
        assert by_kernel.data.tobytes() == by_numpy.data.tobytes()
    if column.stored is not column and column.take(nodes).tobytes() != rows.take(column, nodes).tobytes():
        raise AssertionError(f"the two decoders of {column.name!r} disagree")


def _locate_both_ways(layout: LayoutStore, nodes: np.ndarray, sound: bool) -> None:
    """The kernel that samplers use against NumPy, for sparse rows."""
    if layout.sparse_rows is None:
        return
    degrees = rows.locate(layout, nodes).degrees
    if sound and not np.array_equal(degrees, layout.extents(nodes).degrees):
        raise AssertionError(f"the two searches for the rows {nodes} disagree")


def _some_nodes(count: int) -> np.ndarray:
    return np.array(sorted({*range(min(count, 4)), *range(max(count - 3, 0), count)}), np.int64)


def _round_trip(node_type: gformat.NodeType, nodes: np.ndarray, sound: bool) -> None:
    ids = node_type.ids
    nodes = np.setdiff1d(nodes, node_type.retired)
    found = ids.from_original(ids.to_original(nodes), missing=-1)
    if sound and found.tolist() != nodes.tolist():
        raise AssertionError(f"the ids of the nodes {nodes} lead to {found}")


def _time_out(*_: object) -> None:
    raise SystemError(f"the run took more than {_SECONDS_PER_RUN} s")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--memory", type=int, default=3072, help="the cap on address space, in MiB")
    parser.add_argument("--findings", type=Path, default=Path("build/fuzz"), help="the folder for files that fail")
    parser.add_argument("--only", default="*", help="the valid files to start from, such as 'sparse-*'")
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_AS, (options.memory << 20,) * 2)
    signal.signal(signal.SIGALRM, _time_out)
    faulthandler.enable()
    logging.disable(logging.WARNING)
    warnings.simplefilter("error", RuntimeWarning)
    verdicts: Counter[str] = Counter()
    findings: Counter[str] = Counter()
    end = time.monotonic() + options.seconds
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "mutant.gf")
        print(f"after a crash, its file is {path}", flush=True)
        for run, (source, data) in enumerate(mutants(options.seed, options.only)):
            if time.monotonic() > end:
                break
            path.write_bytes(data)
            signal.alarm(_SECONDS_PER_RUN)
            try:
                verdicts[exercise(path, ("mmap", "read")[run % 2])] += 1
            except Exception as error:
                frame = traceback.extract_tb(error.__traceback__)[-1]
                kind = f"{type(error).__name__}-{Path(frame.filename).stem}-{frame.lineno}"
                findings[kind] += 1
                if findings[kind] == 1:
                    options.findings.mkdir(parents=True, exist_ok=True)
                    (options.findings / f"{kind}.gf").write_bytes(data)
                    print(f"{kind}.gf, from {source} in run {run}: {error!s:.300}", flush=True)
            signal.alarm(0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    print(f"{verdicts.total() + findings.total()} runs, {peak} MiB at most; findings: {dict(findings) or 'none'}")
    print(", ".join(f"{verdict} {count}" for verdict, count in sorted(verdicts.items())))
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main())
