"""Checks a file against every rule of the specification."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from gformat._container import codecs, dtypes, preamble
from gformat._container.checksums import checksum_faults
from gformat._container.header import COLUMN_KINDS, NONE, Header
from gformat._container.stored_array import StoredArray
from gformat._files.listing import graph_files
from gformat._runtime.arguments import PathLike, whole_number
from gformat._runtime.arrays import Array
from gformat._runtime.messages import invalid_file
from gformat._store.columns import StoredColumn
from gformat._store.data_columns import RaggedColumn
from gformat._store.store import Store, open_store
from gformat._validation.collection import collection_faults
from gformat._validation.data import bool_faults, category_faults, id_faults
from gformat._validation.faults import reported
from gformat._validation.ragged import ragged_faults
from gformat._validation.relations import relation_faults
from gformat._validation.retired import list_faults
from gformat.errors import Fault, FormatError

_log = logging.getLogger("gformat")


def validate(
    path: PathLike | Sequence[PathLike],
    *,
    max_faults: int = 100,
    threads: int | None = None,
    storage_options: dict[str, Any] | None = None,
) -> None:
    """Checks structure, checksums and invariants, in bounded memory.

    Args:
        path: a file, a URL, or the parts of one graph, as a list or a folder.
        max_faults: the most faults to look for.
        threads: for the checksums; by default, all cores.
        storage_options: passed to fsspec for a URL.

    Raises:
        FormatError: the file is not valid. Its `faults` lists what is wrong.
        FileError: the file cannot be read.

    >>> _ = gformat.write("ring.gf", [0, 1, 2], [1, 2, 0])
    >>> gformat.validate("ring.gf")
    """
    whole_number("max_faults", max_faults, 1, 1 << 62)
    locations = graph_files(path, storage_options)
    for location in locations:
        with open_store(location, storage_options=storage_options, verify=False) as store:
            faults = list(islice(_faults(store, threads), max_faults + 1))
        if len(faults) > max_faults:
            error = invalid_file(store.name, *faults[:max_faults])
            raise FormatError(f"{error}\n  and more: only the first {max_faults} are listed", error.faults)
        if faults:
            raise invalid_file(store.name, *faults)
    if len(locations) != 1:
        open_store(locations, storage_options=storage_options).close()  # they must be parts of one graph


def _faults(store: Store, threads: int | None) -> Iterator[Fault]:
    container = store.parts.containers[0]
    header = container.header
    if None in preamble.decode_slots(container.preamble):
        _log.warning("%s: one commit slot is damaged; the other holds, so the file is valid", container.name)
    sound_segments = header.segments["codec"] < len(codecs.CODECS)
    known = _names_in(header, sound_segments) & (header.names["dtype"] < len(dtypes.NAMES))
    if not known.all():
        _log.warning("%s: %d arrays have a dtype or codec that this release cannot check", container.name, sum(~known))
    owners: dict[int, tuple[str, int | None]] = {}
    for segment, fault in checksum_faults(container, range(len(header.segments)), threads):
        sound_segments[segment] = False
        owners = owners or _keys_and_partitions(header)
        key, partition = owners.get(segment, (None, None))
        yield replace(fault, array=key, partition=partition)
    yield from _invariant_faults(store, known & _names_in(header, sound_segments))


def _names_in(header: Header, segments: Array) -> Array:
    """For each name, whether its segment is among those of a mask. An empty array has no segment, and passes."""
    with_none = np.append(segments, True)
    return with_none[np.minimum(header.names["segment"], len(segments))]


def _invariant_faults(store: Store, usable: Array) -> Iterator[Fault]:
    """`usable` marks the names whose arrays are known and undamaged."""
    container = store.parts.containers[0]
    with_none = np.append(usable, False)

    def readable(column: StoredColumn) -> list[int]:
        return column.header.partition_numbers()[with_none[np.minimum(column.header.entries, len(usable))]].tolist()

    retired = {}
    for node_type in store.node_types.values():
        name = node_type.header.retired
        if name == NONE or not usable[name]:
            continue
        if not (yield from reported(list_faults(StoredArray(container, name), node_type.num_nodes))):
            retired[node_type.number] = node_type.retired
    unsound: set[StoredColumn] = set()  # ragged columns whose rows cannot be told apart

    def readable_rows(column: StoredColumn) -> list[int]:
        if not isinstance(column, RaggedColumn):
            return readable(column)
        if column in unsound or column.header.kind >= len(COLUMN_KINDS):
            return []
        return sorted(set(readable(column.offsets)) & set(readable(column.values)))

    for column in _data_columns(store):
        if isinstance(column, RaggedColumn) and (yield from reported(ragged_faults(column, readable_rows(column)))):
            unsound.add(column)
    for relation in store.relations.values():
        yield from relation_faults(relation, readable_rows, retired)
    if store.graphs:
        yield from collection_faults(store, store.graphs, readable)
    for node_type in store.tables:
        if node_type.header.retired == NONE:
            yield from id_faults(node_type.ids, readable, node_type.retired)
        else:
            yield from id_faults(node_type.ids, readable, retired.get(node_type.number))
    for column in _data_columns(store):
        if column.header.labels != NONE and usable[column.header.labels]:
            codes = column.values if isinstance(column, RaggedColumn) else column
            yield from category_faults(codes, StoredArray(container, column.header.labels), readable)
    for name in np.flatnonzero(usable & (container.header.names["dtype"] == dtypes.CODES["bool"])).tolist():
        yield from bool_faults(StoredArray(container, name))


def _data_columns(store: Store) -> Iterator[StoredColumn]:
    for node_type in store.tables:
        yield from node_type.data.values()
    for relation in store.relations.values():
        for name in relation.layouts:
            yield from relation.layout(name).data.values()


def _keys_and_partitions(header: Header) -> dict[int, tuple[str, int | None]]:
    """The key and partition of each segment."""
    partitions: dict[int, int] = {}
    for column in header.columns():
        partitions.update(zip(column.entries.tolist(), column.partition_numbers().tolist()))
    segments = header.names["segment"].tolist()
    return {segment: (header.key(name), partitions.get(name)) for name, segment in enumerate(segments)}
