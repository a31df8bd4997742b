"""Edge lists in delimited text, SNAP's among them."""

from __future__ import annotations

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from gformat._formats import notes
from gformat._formats.guess.cells import rounds_in_float32
from gformat._formats.guess.content import refuse_other_content, refuse_sizes_without_banner, without_attributes
from gformat._formats.guess.dialect import Dialect, sniff
from gformat._formats.guess.lookalikes import advise_on_columns, layout_advice
from gformat._formats.guess.outline import Outline
from gformat._formats.guess.roles import Roles
from gformat._formats.guess.sample import take_sample
from gformat._formats.guess.shards import NodeTableError
from gformat._formats.model import EdgeBatch, EdgeSource, GraphInput, Reading
from gformat._formats.options import ROLES, ReadOptions
from gformat._formats.text import values
from gformat._formats.text.converters import Converter, data_converter, id_converters
from gformat._formats.text.declarations import WEIGHT
from gformat._formats.text.files import Head
from gformat._formats.text.rows import Rows
from gformat.errors import InputError

_log = logging.getLogger("gformat")
_SNAP_COUNTS = re.compile(r"^# *Nodes: *\d+\s+Edges: *(\d{1,19})\s*$", re.MULTILINE)
_SNAP_UNDIRECTED = re.compile(r"^# *Undirected graph", re.MULTILINE)


def read_edge_list(head: Head, options: ReadOptions) -> GraphInput:
    source = edge_source(head, options)
    comments = "\n".join(line.text for line in islice(head.lines(), 50) if line.text.startswith("#"))
    declared = _SNAP_COUNTS.search(comments)
    if declared and options.format != "text":
        source = replace(source, check_count=partial(_check_snap_count, source.name, int(declared[1])))
    if _SNAP_UNDIRECTED.search(comments) and not options.undirected:
        message = "it calls itself undirected; its edges are read as listed, and --undirected adds reverses"
        notes.note(source.name, message)
    return GraphInput([source])


def _check_snap_count(name: str, declared: int, count: int) -> None:
    if count < declared:
        raise InputError(
            f"{name} declares {declared} edges, but has {count}: is it cut off? To read it anyway, pass --format text"
        )
    if count > declared:
        _log.info("%s declares %d edges, but lists %d; all were read", name, declared, count)


def edge_source(head: Head, options: ReadOptions) -> EdgeSource:
    """Where the file may be something else, the option for that is in a warning, or in any error about its rows."""
    if options.format is None:
        refuse_other_content(head)
    sample = take_sample(head, options)
    advice, is_due = layout_advice(sample, options)
    try:
        dialect = sniff(sample, options, 2, [getattr(options, role) for role in ROLES])
        source = _edge_source(head, dialect.with_advice(advice), options)
    except InputError as error:
        if not advice or isinstance(error, NodeTableError):
            raise
        raise InputError(f"{error}; {advice}") from None
    if is_due:
        notes.warn(head.file.name, advice)
    return source


def _edge_source(head: Head, dialect: Dialect, options: ReadOptions) -> EdgeSource:
    if options.format is None:
        refuse_sizes_without_banner(dialect)
    if not dialect.names and options.src is None:
        dialect = without_attributes(head, dialect)
    table = dialect.outline()
    roles = _roles(head, dialect, table, options)
    if not dialect.sample:
        notes.warn(table.file, "it lists no edges")
    elif not dialect.rows.syntax.advice:
        advise_on_columns(table, roles, options)

    data = {name: data_converter(table, column, name, options) for name, column in roles.data.items()}
    numeric = [column for name, column in roles.data.items() if data[name].has_numbers]
    weights = None
    if roles.weight is not None:
        weights = _weight_converter(table, roles.weight, options)
        numeric.insert(0, roles.weight)
    src, dst = id_converters(dialect, [roles.src, roles.dst], options)
    batch = _Batch(src, dst, weights, roles.relation, {name: each.convert for name, each in data.items()})
    return EdgeSource(
        **dialect.with_numbers_in(numeric, options).source_fields(batch),
        relation=options.relation_key,
        time_units={name: each.time_unit for name, each in data.items()},
        reading=Reading(
            dialect.description(), table.uses(roles.by_column()), dialect.settings() + roles.settings(table)
        ),
        end_types=roles.declared_types(table),
    )


def _roles(head: Head, dialect: Dialect, table: Outline, options: ReadOptions) -> Roles:
    if not dialect.sample and not dialect.names:
        return Roles(0, 1)
    if len(dialect.kinds) > 1 or table.declared.lists_nodes:
        return head.shards.edge_roles(table, options)
    line = dialect.sample[0].line if dialect.sample else next(head.filled())
    message = f"expected a source and a target, but found one field: {line.text[:60]!r}"
    if not dialect.rows.syntax.advice:
        message += "; see --delimiter and --format"
    raise head.file.error(line.number, message)


def _weight_converter(table: Outline, column: int, options: ReadOptions) -> Converter:
    if_rounded = ""
    if options.weight_dtype is None:
        if_rounded = "pass --weight-dtype float64, or see --time if they are times"
        if rounds_in_float32(table.sample(column)):  # said now, so that a dry run says it too
            notes.warn(table.file, f"float32 rounds these weights; {if_rounded}", "rounding in the weight")
    subject = replace(WEIGHT, if_rounded=if_rounded)
    return partial(values.numbers, columns=column, subject=subject, dtype=options.text_weight_dtype)


@dataclass(frozen=True)
class _Batch:
    src: Converter
    dst: Converter
    weights: Converter | None
    relation: int | None
    data: Mapping[str, Converter]

    def __call__(self, rows: Rows) -> EdgeBatch:
        return EdgeBatch(
            self.src(rows),
            self.dst(rows),
            None if self.weights is None else self.weights(rows),
            {name: convert(rows) for name, convert in self.data.items()},
            None if self.relation is None else rows.texts(self.relation),
        )
