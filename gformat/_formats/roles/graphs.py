"""Which column of a table says what graph of a collection each row belongs to."""

from __future__ import annotations

from dataclasses import replace

from gformat._formats.guess.names import GRAPH_ID, is_named
from gformat._formats.options import ROLES, ReadOptions
from gformat._formats.read.table import InputTable


def graph_column(table: InputTable, options: ReadOptions, by_name: bool) -> int | None:
    """The one that `--graph` names or, with `by_name`, one such as `graph_id` that the user gave no other role."""
    if options.graph == "none":
        return None
    if (column := table.lookup(options.graph)) is not None or not by_name:
        return column
    taken = {*table.excluded(options), *table.listed(options.columns)}
    taken |= {column for role in ROLES if (column := table.lookup(getattr(options, role))) is not None}
    named = (column for column, name in enumerate(table.names) if is_named(name, GRAPH_ID))
    return next((column for column in named if column not in taken), None)


def without_column(table: InputTable, options: ReadOptions, column: int | None) -> ReadOptions:
    """For choosing the other roles."""
    if column is None:
        return options
    return replace(options, exclude_columns=[*options.exclude_columns, table.option_value(column)])
