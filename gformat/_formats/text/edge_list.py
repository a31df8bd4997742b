"""Edge lists in delimited text, SNAP's among them."""

from __future__ import annotations

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from gformat._formats.guess.cells import rounds_in_float32
from gformat._formats.guess.dialect import Dialect, sniff
from gformat._formats.guess.roles import Roles, assign_roles
from gformat._formats.model import EdgeBatch, EdgeSource, GraphInput
from gformat._formats.options import ReadOptions
from gformat._formats.text import values
from gformat._formats.text.converters import Converter, column_converter, id_converters
from gformat._formats.text.files import Head
from gformat._formats.text.rows import Rows
from gformat.errors import InputError

_log = logging.getLogger("gformat")
_MARKUP = re.compile(
    r'(?i)\s*(?:<\?xml|<!doctype|<html|\{\s*(?:"[^"]*"\s*:|$)|\[\s*(?:[\[{]|$)|version https://git-lfs|\*vertices'
    r"|(?:di)?graph\b[^,;]*[\[{]\s*$)"
)


def read_edge_list(head: Head, options: ReadOptions) -> GraphInput:
    source = edge_source(head, options)
    comments = "\n".join(line.text for line in head.lines[:50] if line.text.startswith("#"))
    if options.format != "text" and (
        declared := re.search(r"^# *Nodes: *\d+\s+Edges: *(\d{1,19})\s*$", comments, re.M)
    ):
        source = replace(source, check_count=partial(_check_snap_count, source.name, int(declared[1])))
    if re.search(r"^# *Undirected graph", comments, re.M):
        _log.info(
            "%s calls itself undirected; its edges are read as listed, and --undirected adds reverses", source.name
        )
    return GraphInput([source])


def _check_snap_count(name: str, declared: int, count: int) -> None:
    if count < declared:
        raise InputError(
            f"{name} declares {declared} edges, but has {count}: is it cut off? To read it anyway, pass --format text"
        )
    if count > declared:
        _log.info("%s declares %d edges, but lists %d; all were read", name, declared, count)


def edge_source(head: Head, options: ReadOptions) -> EdgeSource:
    name = head.file.name
    if options.format is None:
        _refuse_markup(head)
    dialect = sniff(head, options, 2, (options.src, options.dst, options.weight, options.time, options.relation))
    if options.format is None and re.search(r"(?i)\.mtx(?:\.\w+)?$", name) and _may_start_with_sizes(dialect):
        raise InputError(f"{name} lacks the %%MatrixMarket banner; if it is a plain edge list, pass --format text")
    if not dialect.names and options.src is None:
        dialect = _without_attributes(head, dialect)
    if not dialect.sample and not dialect.names:
        roles = Roles(0, 1)
    elif len(dialect.kinds) < 2:
        line, cells = dialect.sample[0] if dialect.sample else (head.lines[0], [head.lines[0].text])
        message = (
            f"expected a source and a target, but found one field: {cells[0][:60]!r}; see --delimiter and --format"
        )
        raise head.file.error(line.number, message)
    else:
        roles = assign_roles(name, dialect.names, dialect.kinds, options, partial(_are_epochs, dialect))
    if not dialect.sample:
        _log.warning("%s lists no edges", name)
    data, units = {}, {}
    for key, column in roles.data.items():
        data[key], units[key] = column_converter(dialect, column, key)
    advice = "see --weight-dtype, or --time if they are times" * (options.weight_dtype is None)
    if advice and roles.weight is not None and rounds_in_float32(dialect.values(roles.weight)):
        _log.warning("%s: float32 rounds these weights; %s", name, advice)
        advice = ""
    numeric = [column for column in (roles.weight, *roles.data.values()) if column is not None]
    src, dst = id_converters(dialect, roles.src, roles.dst)
    dtype = options.text_weight_dtype
    weights = partial(values.numbers, columns=roles.weight, what="the weight", dtype=dtype, if_rounded=advice)
    batch = _Batch(roles, src, dst, weights, data)
    fields = dialect.with_numbers_in(numeric, options).source_fields(batch)
    return EdgeSource(**fields, relation=options.relation_key, time_units=units)


def _refuse_markup(head: Head) -> None:
    """Web pages, XML, JSON and the like can split into even fields too."""
    line = next((line for line in head.lines if line.text.strip()), None)
    if line and _MARKUP.match(line.text):
        message = f"this is no edge list, nor another format that gformat reads: {line.text[:60]!r}"
        raise head.file.error(line.number, message)


def _without_attributes(head: Head, dialect: Dialect) -> Dialect:
    """NetworkX ends each line with a Python dict, unless it is told not to."""
    lines = [line for line in head.lines if line.text.strip() and not line.text.startswith("#")]
    if not lines or not all(re.search(r"[ \t,;|]\{(?:'.*)?\}$", line.text) for line in lines):
        return dialect
    if line := next((line for line in lines if not line.text.endswith("{}")), None):
        advice = "convert the graph itself, or save it with write_weighted_edgelist or data=False"
        raise head.file.error(line.number, f"NetworkX's dicts of attributes are not read; {advice}")
    return replace(dialect, kinds=[*dialect.kinds[:-1], "empty"])


def _may_start_with_sizes(dialect: Dialect) -> bool:
    return any(len(cells) == 3 and all(map(str.isdigit, cells)) for _, cells in dialect.sample[:1])


def _are_epochs(dialect: Dialect, column: int) -> bool:
    return all(re.fullmatch(r"[1-9]\d{8,18}(?:[.,]\d+)?", cell) for cell in dialect.values(column))


@dataclass(frozen=True)
class _Batch:
    roles: Roles
    src: Converter
    dst: Converter
    weights: Converter
    data: Mapping[str, Converter]

    def __call__(self, rows: Rows) -> EdgeBatch:
        roles = self.roles
        return EdgeBatch(
            self.src(rows),
            self.dst(rows),
            None if roles.weight is None else self.weights(rows),
            {name: convert(rows) for name, convert in self.data.items()},
            None if roles.relation is None else rows.texts(roles.relation),
        )
