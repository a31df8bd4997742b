"""What every input format gives the builder: a description of the graph, and pieces that stream its records.

A *piece* is a picklable callable, such as a `functools.partial` of a module's function. It takes a size in bytes and
yields batches whose arrays together are of about that size or less, while it holds no more than a few times that size.
Pieces run on any thread or machine, in any order, and may run again; a source's records are those of its pieces in
turn. The builder keeps the arrays of a batch, so a piece does not reuse them.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from gformat._container.header import Quantization
from gformat._runtime.arrays import Array
from gformat._store.ragged import Ragged
from gformat._store.store import Store
from gformat._store.strings import Strings
from gformat._tasks.chain import Chain
from gformat._tasks.file_array import FileArray
from gformat.errors import InputError, UsageError

DEFAULT_NODE_TYPE = "node"
DEFAULT_RELATION = "edge"
HOMOGENEOUS = (DEFAULT_NODE_TYPE, DEFAULT_RELATION, DEFAULT_NODE_TYPE)
BIPARTITE = ("src", DEFAULT_RELATION, "dst")
GRAPHS = "(graphs)"  # among the node types of a collection, its graphs, which have ids and data in the same way
GRAPH_IDS = "(graph ids)"  # among the data of a batch, until its ids are numbered graph by graph
ENDPOINTS = {"csc": ("dst", "src"), "csr": ("src", "dst")}  # in each layout, the one that is the row, and the other
DATA = "data/"  # before the name of a data column, among the other columns of some records
KEY = "key/"  # likewise, before that of a foreign key
# A declared node count costs disk for `indptr` whatever the edges, so one that no real file has is taken for damage.
MAX_DECLARED_NODES = 1 << 36
# Text is stored as categories if it has no more values than this, and none of more bytes.
MOST_CATEGORIES = 1 << 16
LONGEST_CATEGORY = 256

# Integers of any width, or valid UTF-8 texts, none empty. Batches of one source may differ: the builder writes integers
# as plain decimals where it meets text, and takes texts that are all plain decimals as integers.
Ids = Array | Strings
# One row per record, of a storable dtype in native byte order. A FileArray may be of any size.
# Texts, bytes and `Lists` are `Ragged`. The builder decides from the whole column whether they stay so, or become
# categories or a matrix.
# Where batches differ, such as int64 and float64, the builder widens them if that is exact.
Values = Array | Ragged | FileArray
RelationKey = tuple[str, str, str]  # source type, name, destination type


def is_bipartite(key: RelationKey) -> bool:
    src_type, _, dst_type = key
    return src_type != dst_type


def reverse_key(key: RelationKey) -> RelationKey:
    """The relation that `undirected` adds to one between two node types."""
    src_type, name, dst_type = key
    return (dst_type, f"rev_{name}", src_type)


def forward_keys(keys: Collection[RelationKey]) -> list[RelationKey]:
    """The relations that are not the reverse of another."""
    reverses = {reverse_key(key) for key in keys if is_bipartite(key)}
    return [key for key in keys if key not in reverses]


@dataclass(frozen=True)
class Lists(Ragged):
    """A batch of lists. Its `data` may be `Strings`."""

    # Among its empty rows. Lists of one length are a matrix in spite of nulls, but not in spite of empty lists.
    num_nulls: int = 0
    time_unit: str = ""


@dataclass(frozen=True)
class Items:
    """The values of a ragged column. The column itself holds each row's run among them (`_tasks/runs.py`)."""

    kind: str  # "text", "bytes" or "list"
    values: Chain
    meaning: Meaning  # of one value


@dataclass
class Meaning:
    """What a header says of a data column, beyond its dtype."""

    categories: Chain | None = None  # their bytes, each ended by a zero byte
    time_unit: str = ""
    quantization: Quantization | None = None  # that of the .gf file from which the values come
    is_time: bool = False  # its owner declared it as the time of the nodes or edges
    lost_rows: bool = False  # some may have been deleted, so that quantization may rest on a value that has to go
    items: Items | None = None  # of a ragged column
    multihot: tuple[str, ...] | None = None  # the category that each column of a matrix stands for

    @property
    def column_type(self) -> str | None:
        """As `--column-type` names it. None stands for numbers and dates."""
        if self.items is not None:
            return self.items.kind
        if self.multihot is not None:
            return "multihot"
        return None if self.categories is None else "category"


def multihot_key(owner: str, name: str) -> str:
    """That of the metadata which lists, as JSON, what the columns of a matrix stand for."""
    return f"{owner}/multihot/{name}"


class NotSplittableError(Exception):
    """A piece found that its file cannot be read in parts. The builder turns to the source's `unsplit` piece."""


@dataclass(frozen=True)
class EdgeBatch:
    """Consecutive records of an edge source. All batches of a source have the same fields and data names."""

    src: Ids
    dst: Ids
    weights: Array | None = None
    data: Mapping[str, Values] = field(default_factory=dict)  # times go under "time"
    relation: Ids | None = None  # the name of each record's relation, in place of the source's
    edge_ids: Array | None = None  # where the records have ids already, below the source's `num_records`


class KeyBatch(NamedTuple):
    """Consecutive values of a foreign key."""

    ids: Ids  # with 0 for a null
    present: Array


@dataclass(frozen=True)
class RowBatch:
    """Consecutive rows of a table."""

    data: Mapping[str, Values]
    ids: Ids | None = None  # the original id of each row's node; without them, rows are in node or record order
    keys: Mapping[str, KeyBatch] = field(default_factory=dict)  # the foreign keys of a database's table, by column
    endpoints: Mapping[str, Ids] = field(default_factory=dict)  # "src" and "dst", where those say whose row it is


def under(prefix: str, columns: Mapping[str, Any]) -> dict[str, Any]:
    """Those whose keys start with a prefix such as `DATA`, by the rest of their keys."""
    return {key.removeprefix(prefix): value for key, value in columns.items() if key.startswith(prefix)}


def edge_batch(columns: Mapping[str, Any]) -> EdgeBatch:
    weights, relation, edge_ids = map(columns.get, ("weights", "relation", "ids"))
    return EdgeBatch(columns["src"], columns["dst"], weights, under(DATA, columns), relation, edge_ids)


def row_batch(columns: Mapping[str, Any]) -> RowBatch:
    endpoints = {role: columns[role] for role in ("src", "dst") if role in columns}
    return RowBatch(under(DATA, columns), columns.get("ids"), under(KEY, columns), endpoints)


class ColumnUse(NamedTuple):
    name: str
    role: str  # such as "src" or "data x"; empty for a column that is left out
    aliases: frozenset[str]  # what `--columns` may call it


class Reading(NamedTuple):
    """How a file is read, as a dry run shows it."""

    format: str = ""
    columns: Sequence[ColumnUse] = ()
    settings: Sequence[str] = ()  # the words of a command line that give this reading without a guess


def _record(number: int) -> str:
    return f"record {number + 1}"


@dataclass(frozen=True, kw_only=True)
class Source:
    """Records that can be read in pieces. Without records it yields one empty batch, if it has dtypes to tell."""

    name: str  # for messages: the file as the user named it
    pieces: Sequence[Callable[[int], Iterator[Any]]]
    unsplit: Callable[[int], Iterator[Any]] | None = None
    # The position of a record, counted from 0, as in "line 17". Only errors call it, so it may read the file again.
    locate: Callable[[int], str] = _record
    # Called with the number of records read. It raises InputError where the file declares another number.
    check_count: Callable[[int], None] | None = None
    time_units: Mapping[str, str] = field(default_factory=dict)  # data name to s, ms, us or ns, for dates
    files: Sequence[str] = ()  # the local files or URLs read, so that a resumed build notices changes
    size: int | None = None  # a rough count of the bytes in all batches, where that is cheap to tell
    local_only: bool = False  # the pieces cannot leave this process, as with standard input or a Python object
    batch_memory: int = 0  # bytes that a piece holds however small its batches are, such as a decoder's window
    value_memory: int = 0  # more that it may need for a moment, if one value is as long as its file allows
    text_ids: bool = False  # texts among the ids stay texts, even where all are plain decimals
    meanings: Mapping[str, Meaning] = field(default_factory=dict)  # of the columns of a .gf input, by `DATA + name`
    column_types: Mapping[str, str] = field(default_factory=dict)  # by data name, where the input tells or shows them
    string_ids: bool = False  # the ids have the type string, so digits stay text unless they are kept as node numbers
    # Text has no types. Its ids are integers if they look so, and these of its columns come as float64, which is
    # `narrowed` if all their batches allow it.
    untyped_ids: bool = False
    narrow: Collection[str] = ()
    graph_column: str | None = None  # the name of the column that its batches have as `GRAPH_IDS`
    reading: Reading = field(default_factory=Reading)

    def batches(self, size: int) -> Iterator[Any]:
        """All of them in turn, for a pass outside the builder."""
        for piece in [self.unsplit] if self.unsplit else self.pieces:
            yield from piece(size)


@dataclass(frozen=True, kw_only=True)
class Table(Source):
    """Node or edge data: its pieces yield `RowBatch`."""

    added: bool = False  # it was given beside the input, so its rows need not be in that input's order
    # If it has no ids, why: it is an array, it is a table in which none were found, or `--id-column none` asked so.
    without_ids: Literal["array", "table", "asked"] = "array"
    # More columns of the same rows, without ids, for a table too wide to be read at once. Matrices of one name are
    # put side by side.
    beside: Sequence[Table] = ()
    # With ids, the nodes that it lacks are filled. Without, it has the first rows, and `missing_ids` decides the rest.
    covers_some: bool = False
    node_type: str = ""  # where its header says whose data it is


@dataclass(frozen=True, kw_only=True)
class OtherCells(Table):
    """What a list of nodes to delete has beside its ids, such as a title. It is looked up in case it is ids as well."""

    refusal: str = ""  # why one that names a node is in doubt; without this, that node is deleted


@dataclass(frozen=True, kw_only=True)
class EdgeSource(Source):
    """Edges: its pieces yield `EdgeBatch`. Sources of one relation follow each other."""

    relation: RelationKey = HOMOGENEOUS
    symmetric: bool = False  # each record, but for self-loops, stands for its reverse too
    negate_mirror: bool = False  # the reverse has the negated weight
    num_records: int | None = None  # with `edge_ids`: the records that those ids number
    mirrored: bool = False  # reverses are among the records; any `edge_ids` of theirs start at `num_records`
    reverse: RelationKey | None = None  # the relation that is known to hold these records the other way round


_Source = TypeVar("_Source", bound=Source)


def expect_count(name: str, declared: int, what: str) -> Callable[[int], None]:
    """A `check_count` for a file that declares its size."""
    return partial(_check_count, name, declared, what)


def _check_count(name: str, declared: int, what: str, count: int) -> None:
    message = f"{name} declares {declared} {what}, but has {count}"
    if count < declared:
        raise InputError(f"{message}; is it cut off?")
    if count > declared:
        raise InputError(message)


def counting_table(name: str, ids: range) -> Table:
    return Table(name=name, pieces=[partial(_counted, ids)])


def _counted(ids: range, size: int) -> Iterator[RowBatch]:
    step = max(size // 32, 1)
    for start in ids[::step]:
        yield RowBatch({}, np.arange(start, min(start + step, ids.stop)))


def with_batches(source: _Source, change: Callable[[Any], Any]) -> _Source:
    """The source, with each batch passed through a picklable function."""
    pieces = [partial(_changed, piece, change) for piece in source.pieces]
    unsplit = partial(_changed, source.unsplit, change) if source.unsplit else None
    return replace(source, pieces=pieces, unsplit=unsplit)


def _changed(piece: Callable[[int], Iterator[Any]], change: Callable[[Any], Any], size: int) -> Iterator[Any]:
    return map(change, piece(size))


def first_batch(source: Source, size: int) -> Any:
    """The first records, or an empty batch; None if it has not even that."""
    empty = None
    for batch in source.batches(size):
        if batch_length(batch):
            return batch
        empty = batch
    return empty


def batch_length(batch: EdgeBatch | RowBatch) -> int:
    if isinstance(batch, EdgeBatch):
        return len(batch.src)
    if batch.ids is not None:
        return len(batch.ids)
    if batch.endpoints:
        return len(batch.endpoints["src"])
    for key in batch.keys.values():
        return len(key.present)
    return len(next(iter(batch.data.values()), ()))


@dataclass
class NodeInput:
    """What an input says of one node type."""

    num_nodes: int | None = None  # a declared count
    numbered: bool = False  # the format's ids are node numbers from 0, as in a matrix, so `--ids auto` keeps them
    ids: Table | None = None  # with `numbered`: batches whose `ids` are the nodes' original ids, in node order
    listed: Table | None = None  # ids that are nodes even if no edge has them
    bounds: Sequence[int] | None = None  # used unless the caller says how to partition
    tables: list[Table] = field(default_factory=list)
    retired: Array = field(default_factory=lambda: np.zeros(0, np.int64))  # with `numbered`: ascending node numbers
    dropped: list[Table] = field(default_factory=list)  # the ids of nodes to delete
    rows: Table | None = None  # the one among `tables` that is a database's: its rows are all the nodes


class ForeignKey(NamedTuple):
    """A column in the `rows` of one node type that holds ids of another, or of the same."""

    table: str
    column: str
    target: str

    @property
    def relation(self) -> RelationKey:
        """Named as RelBench names it: from the foreign key to the primary key."""
        return (self.table, f"f2p_{self.column}", self.target)


@dataclass
class GraphInput:
    """All that goes into one file. Node types that only edge sources name need no entry in `nodes`."""

    edges: list[EdgeSource] = field(default_factory=list)
    nodes: dict[str, NodeInput] = field(default_factory=dict)
    edge_tables: dict[RelationKey, list[Table]] = field(default_factory=dict)  # rows in record order
    metadata: dict[str, str] = field(default_factory=dict)
    blobs: list[tuple[str, Any]] = field(default_factory=list)  # key, and what `gformat.write` takes as a blob
    defaults: dict[str, Any] = field(default_factory=dict)  # build options that hold unless the caller gives them
    alignments: Callable[[str], int] | None = None  # what a .gf input gave the array of each key
    stamp: str = ""  # whatever else a resumed build must find unchanged, such as a manifest's text
    foreign_keys: list[ForeignKey] = field(default_factory=list)
    base: Store | None = None  # the file whose node numbers and category codes stay
    grows: bool = False  # its edges and data stay too
    carried: Store | None = None  # the file that grows or is copied, whose settings and build record carry over
    dropped_edges: list[tuple[str | None, EdgeSource]] = field(default_factory=list)  # each with its relation's name
    # Of a collection: for each node type, the first node of each graph, and then the count. Its `nodes` are numbered
    # and counted, and the last is `GRAPHS`. The reader has checked that no edge joins two graphs.
    starts: dict[str, Array] = field(default_factory=dict)

    def node_types(self) -> list[str]:
        named = [name for source in self.edges for name in endpoint_types(source.relation)]
        return [name for name in dict.fromkeys([*self.nodes, *named]) if name != GRAPHS] or [DEFAULT_NODE_TYPE]

    def has_graph_ids(self) -> bool:
        return any(source.graph_column is not None for source in (*self.edges, *self.tables()))

    def make_collection(self, starts: Mapping[str, Array]) -> None:
        self.starts = dict(starts)
        counts = {name: int(own[-1]) for name, own in starts.items()} | {GRAPHS: len(next(iter(starts.values()))) - 1}
        given = {name: self.nodes.get(name, NodeInput()) for name in counts}
        self.nodes = {name: replace(given[name], num_nodes=count, numbered=True) for name, count in counts.items()}

    def tables(self) -> list[Table]:
        """All node and edge data."""
        groups = [*(nodes.tables for nodes in self.nodes.values()), *self.edge_tables.values()]
        return [table for group in groups for table in group]

    def drop_lists(self) -> list[Source]:
        """The lists of nodes and of edges that are to be deleted."""
        of_nodes = [table for nodes in self.nodes.values() for table in nodes.dropped]
        return [*of_nodes, *(source for _, source in self.dropped_edges)]

    def sources(self) -> list[Source]:
        """All that has to be read."""
        sources: list[Source] = list(self.edges)
        for tables in self.edge_tables.values():
            sources += tables
        for nodes in self.nodes.values():
            sources += nodes.tables
            sources += [table for table in (nodes.ids, nodes.listed) if table]
        return sources + self.drop_lists()


def from_dgl_names(names: Sequence[str]) -> list[str]:
    """DGL has names of its own for the node type and the relation of a graph without types."""
    return [
        {"_N": DEFAULT_NODE_TYPE, "_V": DEFAULT_NODE_TYPE, "_E": DEFAULT_RELATION}.get(name, name) for name in names
    ]


def endpoint_types(relation: RelationKey) -> tuple[str, str]:
    src_type, _, dst_type = relation
    return src_type, dst_type


def endpoint_names(sources: Sequence[EdgeSource]) -> tuple[str, ...]:
    """What the first of some edge lists calls its sources and its targets, if it is a table."""
    names = {column.role: column.name for source in sources[:1] for column in source.reading.columns}
    return (names["src"], names["dst"]) if {"src", "dst"} <= names.keys() else ()


def matrix_input(source: EdgeSource, height: int, width: int, bipartite: bool | None) -> GraphInput:
    """The graph of a matrix, whose entry (i, j) is the edge from i to j. One that is not square has two node types."""
    if bipartite and source.symmetric:
        raise UsageError(f"{source.name} is a symmetric matrix, so it cannot be read as bipartite")
    if bipartite or height != width:
        source = replace(source, relation=BIPARTITE)
    counts = dict(zip(endpoint_types(source.relation), (height, width)))
    return GraphInput([source], {name: NodeInput(count, numbered=True) for name, count in counts.items()})
