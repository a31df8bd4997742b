"""Delimited text as a table. Its cells stay text until their columns have types."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from gformat._formats import notes
from gformat._formats.guess.cells import ColumnKind, vector_type
from gformat._formats.guess.content import other_shape, refuse_other_content
from gformat._formats.guess.dialect import Dialect, sniff
from gformat._formats.guess.sample import take_sample
from gformat._formats.options import ROLES, ReadOptions
from gformat._formats.read.table import InputTable
from gformat._formats.text.files import Head
from gformat._formats.text.rows import TextRange
from gformat.errors import InputError

_SNAP_COUNTS = re.compile(r"^# *Nodes: *\d+\s+Edges: *(\d{1,19})\s*$", re.MULTILINE)
_SNAP_UNDIRECTED = re.compile(r"^# *Undirected graph", re.MULTILINE)


def text_table(rows: TextRange, text_format: str, sample: Sequence[Sequence[str]] = ()) -> InputTable:
    """For rows whose syntax is known. `sample` has the cells of the first ones."""
    stream = rows.file.stream
    packed = ["\0".join([*cells, ""]) for cells in zip(*sample)]  # an input may have many thousand shards
    kinds: list[ColumnKind] = ["number"] * rows.syntax.width
    return InputTable(
        rows.file.name,
        None,
        kinds,
        partial(_unpacked, packed),
        format=text_format,
        parts=[part.batches for part in rows.parts()],
        unsplit=rows.batches,
        locate=rows.locate,
        source_fields=rows.file.source_fields() | {"size": stream.size if stream.compression else stream.size // 2},
        has_dates=False,
        delimiter=rows.syntax.delimiter,
        advice=rows.syntax.advice,
    )


def _unpacked(packed: Sequence[str], column: int) -> list[str]:
    return packed[column].split("\0")[:-1] if packed else []


def open_data(head: Head, options: ReadOptions, has_ids: bool) -> InputTable:
    """A table of node or edge data."""
    dialect = sniff(take_sample(head, options), options, int(has_ids), [options.id_column])
    if not dialect.kinds:
        raise InputError(f"{head.file.name} is empty")
    table = _table(dialect, int(has_ids))
    has_index = dialect.names and dialect.names[0] in ("index", "level_0")  # as pandas' `reset_index` names it
    return replace(table, levels=[0]) if has_index else table


def open_edge_list(head: Head, options: ReadOptions) -> InputTable:
    """Where the file may be something else, the option for that is in any error about its rows."""
    if options.format is None:
        refuse_other_content(head)
    sample = take_sample(head, options)
    advice, is_due = other_shape(sample, options)
    if is_due:
        raise InputError(f"{head.file.name} may not be a list of edges: {advice}")
    try:
        dialect = sniff(sample, options, 2, [getattr(options, role) for role in ROLES]).with_advice(advice)
        if not dialect.names and dialect.sample and all(row.cells[-1] == "{}" for row in dialect.sample):
            dialect = replace(dialect, kinds=[*dialect.kinds[:-1], "empty"])  # NetworkX's dicts without attributes
        table = _table(dialect, 2)
        if len(table.kinds) == 1 and not table.declared.lists_nodes:
            line = dialect.sample[0].line if dialect.sample else next(head.filled())
            message = f"expected a source and a target, but found one field: {line.text[:60]!r}"
            raise head.file.error(line.number, message if advice else f"{message}; see --delimiter and --format")
    except InputError as error:
        raise InputError(f"{error}; {advice}") if advice else error from None
    if table.kinds and not dialect.sample and not table.declared.lists_nodes:
        notes.warn(table.name, "it lists no edges")
    return _with_snap_comments(table, head, options)


def _table(dialect: Dialect, id_columns: int) -> InputTable:
    encoding = dialect.rows.file.encoding
    description = f"delimited text in {encoding}, {'with' if dialect.names else 'without'} a header"
    table = text_table(dialect.rows, description, [row.cells for row in dialect.sample])
    kinds = list(dialect.kinds)
    for column in range(id_columns, len(kinds)):
        if kinds[column] != "integer" and vector_type(table.sample(column)):
            kinds[column] = "list"
    syntax = dialect.rows.syntax
    lines = "\n".join(row.line.text for row in dialect.sample) if syntax.quoting else ""
    return replace(
        table,
        header=dialect.names,
        kinds=kinds,
        settings=dialect.settings(),
        has_bare_header=bool(syntax.header) and b'"' not in syntax.header,
        quoted_numbers=frozenset(re.findall(r'"([-+.\de]+)"', lines)),
    )


def _with_snap_comments(table: InputTable, head: Head, options: ReadOptions) -> InputTable:
    comments = "\n".join(line.text for line in islice(head.lines(), 50) if line.text.startswith("#"))
    if _SNAP_UNDIRECTED.search(comments):
        table = replace(table, source_fields={**table.source_fields, "symmetric": True})
    declared = _SNAP_COUNTS.search(comments)
    if not declared or options.format == "text":
        return table
    check = partial(_check_snap_count, table.name, int(declared[1]))
    return replace(table, source_fields={**table.source_fields, "check_count": check})


def _check_snap_count(name: str, declared: int, count: int) -> None:
    if count < declared:
        raise InputError(
            f"{name} declares {declared} edges, but has {count}: is it cut off? To read it anyway, pass --format text"
        )
    if count > declared:
        notes.note(name, f"it declares {declared} edges, but lists {count}; all were read")
