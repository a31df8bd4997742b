"""Checks a file against every rule of the specification."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from gformat._arguments import whole_number
from gformat._container import codecs, dtypes, preamble
from gformat._container.checksums import checksum_faults
from gformat._container.header import NONE, Header
from gformat._container.stored_array import StoredArray
from gformat._graph.columns import StoredColumn
from gformat._graph.data_invariants import bool_faults, id_faults, label_faults
from gformat._graph.graph import Graph, as_locations
from gformat._graph.invariants import relation_faults
from gformat._graph.parts import Parts
from gformat._messages import invalid_file
from gformat.errors import Fault, FormatError

_log = logging.getLogger("gformat")


def validate(
    path: Any, *, max_faults: int = 100, threads: int | None = None, storage_options: dict[str, Any] | None = None
) -> None:
    """Checks structure, checksums and invariants, in bounded memory. Like `open`, it takes parts too.

    Raises a FormatError whose `faults` lists what is wrong, up to `max_faults`.
    """
    whole_number("max_faults", max_faults, 1, 1 << 62)
    for location in (locations := as_locations(path)):
        with Graph(Parts([location], None, "read", storage_options)) as graph:
            faults = list(islice(_faults(graph, threads), max_faults + 1))
        if faults:
            error = invalid_file(graph._parts.name, *faults[:max_faults])
            more = f"\n  and more: only the first {max_faults} are listed" * (len(faults) > max_faults)
            raise FormatError(f"{error}{more}", error.faults)
    if len(locations) != 1:
        Graph(Parts(locations, None, "read", storage_options)).close()  # they must be parts of one graph


def _faults(graph: Graph, threads: int | None) -> Iterator[Fault]:
    container = graph._parts.containers[0]
    header = container.header
    if None in preamble.decode_slots(container.preamble):
        _log.warning("%s: one commit slot is damaged; the other holds, so the file is valid", container.name)
    segments = np.minimum(header.names["segment"], len(header.segments))
    good = np.append(header.segments["codec"] < len(codecs.CODECS), True)
    known = good[segments] & (header.names["dtype"] < len(dtypes.NAMES))
    if not known.all():
        _log.warning("%s: %d arrays have a dtype or codec that this release cannot check", container.name, sum(~known))
    places: dict[int, tuple[str, int | None]] = {}
    for segment, fault in checksum_faults(container, range(len(header.segments)), threads):
        good[segment] = False
        places = places or _places(header)
        key, partition = places.get(segment, (None, None))
        yield replace(fault, array=key, partition=partition)
    usable = np.append(known & good[segments], False)

    def readable(column: StoredColumn) -> list[int]:
        return np.flatnonzero(usable[np.minimum(column.header.arrays, len(header.names))]).tolist()

    for relation in graph.relations:
        yield from relation_faults(graph[relation], readable)
    for name in graph.node_types:
        yield from id_faults(graph[name].ids, readable)
    layouts = [graph[key]._layout(name, "") for key in graph.relations for name in graph[key].layouts]
    for owner in (*(graph[name] for name in graph.node_types), *layouts):
        for column in owner._data.values():  # type: ignore[attr-defined]
            if column.header.labels != NONE and usable[column.header.labels]:
                yield from label_faults(column, StoredArray(container, column.header.labels), readable)
    for number in np.flatnonzero(usable[:-1] & (header.names["dtype"] == dtypes.CODES["bool"])).tolist():
        yield from bool_faults(StoredArray(container, number))


def _places(header: Header) -> dict[int, tuple[str, int | None]]:
    """The key and partition of each segment."""
    partitions = {name: p for column in header.columns() for p, name in enumerate(column.arrays.tolist())}
    segments = header.names["segment"].tolist()
    return {segment: (header.key(name), partitions.get(name)) for name, segment in enumerate(segments)}
