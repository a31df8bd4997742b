"""Whether a file belongs with the other files of its input."""

from __future__ import annotations

import shlex
from dataclasses import dataclass, field

from gformat._formats import notes
from gformat._formats.guess.names import NODE_ID, ends_in_id, is_named, names_both_ends, names_nodes, plain_name
from gformat._formats.guess.outline import Outline
from gformat._formats.guess.roles import Roles, assign_roles
from gformat._formats.guess.table_columns import is_distinct
from gformat._formats.options import ReadOptions
from gformat.errors import InputError

_WIDEST_EDGE_LIST = 8  # without a header
Shape = frozenset[str] | int  # a table's names, or else its width


class NodeTableError(InputError):
    """A file that was given as edges looks like a table of nodes."""

    def __init__(self, table: Outline) -> None:
        start = ", ".join(table.label(column) for column in table.columns[:3])
        super().__init__(
            f"{table.file} is a table of nodes ({start}), and no list of edges like the files beside it; "
            f"add --node-data {shlex.quote(table.file)} to read it as that, or say in a manifest what each file is"
        )
        self.is_declared = table.declared.lists_nodes


@dataclass
class Shards:
    """What the files of one input have shown so far, since one alone may be too short to tell."""

    several: bool = False
    headers: set[tuple[str, ...]] = field(default_factory=set)
    first_rows: set[tuple[str, ...]] = field(default_factory=set)  # of the files that seemed to have no header
    names: list[str] | None = None  # the latest header
    edge_shapes: set[Shape] = field(default_factory=set)
    first: Outline | None = None  # the first edge list with a header
    ends: tuple[str, ...] = ()  # its names for them
    slab_width: int = 0  # how many columns of a wide table are read together

    def edge_roles(self, table: Outline, options: ReadOptions) -> Roles:
        """The roles of a shard's columns, which follow the names in the first shard."""
        if not _has_asked_ends(table, options):
            is_suspect = self.several and _shape(table) not in self.edge_shapes and _looks_like_nodes(table)
            if is_suspect or table.declared.lists_nodes:
                raise NodeTableError(table)
        roles = assign_roles(table, options, self.ends)
        self.edge_shapes.add(_shape(table))
        if not table.names:
            return roles
        ends = (table.names[roles.src], table.names[roles.dst])
        if self.first is None:
            self.first = table
            self.ends = ends
        elif roles.by_position and not _same_names(ends, self.ends) and not _same_names(table.names, self.first.names):
            message = (
                f"its header {table.names[:8]} is not that of {self.first.file}, {self.first.names[:8]}, but both "
                "are read as one relation; if they are different ones, list them in a manifest"
            )
            notes.warn(table.file, message, f"header {table.names}")
        return roles


def _shape(table: Outline) -> Shape:
    return frozenset(table.names) or len(table.kinds)


def _same_names(some: list[str] | tuple[str, ...], others: list[str] | tuple[str, ...]) -> bool:
    return list(map(plain_name, some)) == list(map(plain_name, others))


def _has_asked_ends(table: Outline, options: ReadOptions) -> bool:
    if options.src is None:
        return False
    return str(options.src).isdigit() or bool(table.listed([str(options.src)]))


def _looks_like_nodes(table: Outline) -> bool:
    """Its first column is a key, and its second no node."""
    names = table.names
    if not names:
        return len(table.kinds) > _WIDEST_EDGE_LIST and is_distinct(table, 0)
    if names_both_ends(names) or table.declared.has_ends:
        return False
    has_key = is_named(names[0], f"{NODE_ID}|name|key") or ends_in_id(names[0])
    second_is_node = len(names) > 1 and names_nodes(names[1]) and not is_named(names[1], ".*name")
    return has_key and not second_is_node and is_distinct(table, 0)
