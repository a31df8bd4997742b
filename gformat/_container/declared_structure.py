"""The rules G21 to G24 of spec.md: what a header says of ragged columns, reverses, times and collections."""

from __future__ import annotations

from gformat._container.dtypes import CODES
from gformat._container.faults import any_true, broken
from gformat._container.header import COLUMN_KINDS, NONE, Column, Header

_KINDS_OF_BYTES = (COLUMN_KINDS.index("text"), COLUMN_KINDS.index("bytes"))


def check_ragged_columns(header: Header) -> None:
    for column in header.data_columns():
        if column.offsets and (fault := _ragged_fault(column, column.offsets)):
            raise broken("G21", f"the data {column.name!r} {fault}")


def _ragged_fault(column: Column, offsets: Column) -> str | None:
    if not column.kind:
        return "has offsets, but is not ragged"
    if any_true((column.entries == NONE) != (offsets.entries == NONE)):
        return "stores the values of a partition without their offsets, or the offsets alone"
    if column.quantization:
        return "is both ragged and quantized"
    if 0 in column.row_shape:
        return "is ragged, but its values are empty"
    if column.kind in _KINDS_OF_BYTES and (column.dtype != CODES["uint8"] or column.row_shape):
        return f"holds {COLUMN_KINDS[column.kind]}, but its values are not single bytes"
    return None


def check_declarations(header: Header) -> None:
    for number, relation in enumerate(header.relations):
        if relation.reverse == NONE:
            continue
        if relation.reverse >= len(header.relations):
            raise broken("G22", f"the reverse of {relation.name!r} is no relation")
        reverse = header.relations[relation.reverse]
        if reverse.reverse != number or (reverse.src_type, reverse.dst_type) != (relation.dst_type, relation.src_type):
            raise broken(
                "G22", f"{reverse.name!r} does not run the other way from {relation.name!r}, or does not name it back"
            )
    for owner in header.owners():
        times = [column for column in owner.data if column.is_time]
        if len(times) > 1:
            raise broken("G23", f"both {times[0].name!r} and {times[1].name!r} are declared as the time")
        for column in times:
            if column.kind or column.row_shape or column.labels != NONE:
                raise broken("G23", f"{column.name!r} is declared as the time, but does not hold single numbers")
    for name, csc, csr in header.twin_layouts():
        if [column.is_time for column in csc.data] != [column.is_time for column in csr.data]:
            raise broken("G23", f"the two layouts of {name!r} declare different columns as the time")


def check_collection(header: Header) -> None:
    graphs = header.graphs
    if graphs is None:
        return
    if len(graphs.starts) != len(header.node_types):
        raise broken("G24", f"there are starts for {len(graphs.starts)} of {len(header.node_types)} node types")
    if any(table.retired != NONE for table in header.tables):
        raise broken("G24", "a collection has retired nodes or graphs")
    has_no_graphs = graphs.bounds[1:] == graphs.bounds[:-1]
    for node_type in header.node_types:
        if any_true(has_no_graphs & (node_type.bounds[1:] != node_type.bounds[:-1])):
            raise broken("G24", f"a partition without graphs has nodes of {node_type.name!r}")
