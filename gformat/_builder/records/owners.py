"""What data belongs to: the nodes of a type, or the records of a relation."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from gformat._builder.ids.batches import Ids, show_id
from gformat._formats.model import DEFAULT_NODE_TYPE, GRAPHS, Meaning
from gformat._runtime.arrays import Array
from gformat._tasks.chain import Chain, Records


def no_numbers() -> Array:
    return np.zeros(0, np.int64)


@dataclass(kw_only=True)
class DataOwner:
    """The records of a relation, or as `Nodes` the nodes of a type."""

    code_dtype: ClassVar[str] = "int32"  # of columns of categories
    count: int
    ids: Ids | None = None  # in node order
    retired: Array = field(default_factory=no_numbers)  # ascending; these need no rows in a table
    data: Records = field(default_factory=dict)
    meanings: dict[str, Meaning] = field(default_factory=dict)

    @property
    def noun(self) -> str:
        return "edge"

    def describe(self, number: int) -> str:
        """An id, for a message."""
        if self.ids is None:
            return str(number)
        return show_id(self.ids.read(number, number + 1), 0)


@dataclass
class Nodes(DataOwner):
    """One node type, as it will be stored."""

    code_dtype: ClassVar[str] = "int64"  # which is what a loss function takes
    name: str
    order: Chain | None = None  # the nodes by ascending id, where that is not their own order
    bounds: Array | None = None  # where the numbering was made for some partitions
    just_retired: Array = field(default_factory=no_numbers)  # by this build
    of_rows: Chain | None = None  # the node of each row, where a database's table defines the nodes

    @property
    def noun(self) -> str:
        return "graph" if self.name == GRAPHS else "node"


def of_type(name: str) -> str:
    """For messages, after a word such as "ids"."""
    if name == DEFAULT_NODE_TYPE:
        return ""
    return f" of {name!r}"


def roles_of(relation: tuple[str, str, str], node_type: str) -> list[str]:
    """The endpoints of a relation that are nodes of a type."""
    src_type, _, dst_type = relation
    return [role for role, own_type in (("src", src_type), ("dst", dst_type)) if own_type == node_type]
