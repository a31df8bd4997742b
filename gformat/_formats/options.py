"""The options that say how to read an input."""

from __future__ import annotations

import codecs
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from gformat._container.dtypes import as_dtype
from gformat._files.options import RemoteOptions
from gformat._formats.dates import check_time_format
from gformat._formats.model import BIPARTITE, HOMOGENEOUS
from gformat._graph.graph import Graph
from gformat._runtime.arguments import PathLike, one_of, whole_number
from gformat._runtime.arrays import ArrayLike, DType
from gformat._runtime.options import Section, check_options, option
from gformat.errors import UsageError

FORMATS = (
    *("text", "snap", "konect", "mtx", "metis", "dimacs", "adjlist", "matrix"),
    *("parquet", "arrow", "jsonl", "xlsx", "npy", "npz", "mat"),
    *("json", "graphml", "gexf", "gml", "pajek", "networkx", "ntriples"),
    *("ogb", "tudataset", "dgl", "graphbolt", "graphar", "hgb", "toml", "gf"),
)
ROLES = ("src", "dst", "weight", "time", "relation")
DOUBLE_COLON = "::"
_FORMAT_SYNONYMS = {"csv": "text", "tsv": "text", "edgelist": "text", "ndjson": "jsonl"}
_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "whitespace": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
_MAX_SKIPPED_ROWS = 100_000

ColumnName = str | int | None  # a name, a number from 0, or "none"
DataInput = PathLike | ArrayLike  # a file, an array, an Arrow table or a data frame
DataInputs = DataInput | Sequence[DataInput] | Mapping[str, DataInput]


@dataclass(frozen=True)
class ReadOptions(RemoteOptions):
    """How an input is read."""

    dry_run: bool = option(Section.MOST_USED, "Show how the first rows will be read, and write nothing.", default=False)
    node_data: DataInputs | None = option(
        Section.MOST_USED, "Node data: .npy, .npz, Parquet, or a text table with ids.", "[NAME=]FILE"
    )
    src: ColumnName = option(
        Section.MOST_USED, "The column of sources: a name, or a number from 0.", "COL", stored=True
    )
    dst: ColumnName = option(Section.MOST_USED, "The column of destinations.", "COL", stored=True)
    weight: ColumnName = option(Section.MOST_USED, "The column of weights, or `none`.", "COL", stored=True)

    format: str | None = option(Section.READING, f"Do not tell the format from the content: {', '.join(FORMATS)}.", "F")
    time: ColumnName = option(Section.READING, "The column of times, or `none`.", "COL")
    relation: ColumnName = option(Section.READING, "The column that names each edge's relation, or `none`.", "COL")
    graph: ColumnName = option(Section.READING, "The column of graph ids, for a collection, or `none`.", "COL")
    keep_columns: bool = option(Section.READING, "Keep all other columns as edge data.  [default: yes]", default=True)
    columns: Sequence[str] = option(Section.READING, "Keep only these columns as data.", "A,B")
    exclude_columns: Sequence[str] = option(Section.READING, "Leave these columns out.", "A,B")
    bipartite: bool | None = option(
        Section.READING, "Whether sources and destinations are two node types.  [default: as the header says]"
    )
    directed: bool = option(Section.READING, "Add no reverses, even to an undirected input.", default=False)
    weight_dtype: DType | None = option(
        Section.READING, "The weights' dtype.  [default: as given; from text float32, if it fits]", "T", stored=False
    )
    time_format: str | None = option(Section.READING, "How dates are spelled: `iso`, or like %d.%m.%Y.", "F")
    delimiter: str | None = option(Section.READING, "A character, `::`, `tab`, or `space` for runs of blanks.", "C")
    header: bool | None = option(Section.READING, "Whether the first row names the columns.")
    skip_rows: int | None = option(Section.READING, "Skip the first N lines of each file of edges.", "N")
    quoting: bool | None = option(Section.READING, "Whether double quotes enclose fields.  [default: yes]")
    comment: str | None = option(Section.READING, "The characters that start a comment, or `none`.", "CHARS")
    encoding: str | None = option(Section.READING, "The text's encoding.", "NAME")
    decimal: Literal[".", ","] | None = option(Section.READING, "The decimal mark; the other one marks thousands.")
    edge_axis: Literal[0, 1] | None = option(
        Section.READING, "In an array, whether each row (0) or column (1) is an edge.", "0|1"
    )
    variable: str | None = option(Section.READING, "The adjacency matrix in a .mat file.", "NAME")

    edge_data: DataInputs | None = option(Section.DATA, "Edge data, with a row per input record.", "[NAME=]FILE")
    graph_data: DataInputs | None = option(
        Section.DATA, "For a collection: like node data, with a row per graph.", "[NAME=]FILE"
    )
    split: Mapping[str, object] | None = option(
        Section.DATA,
        "The edges of the split train, val or test, in place of an INPUT. They get masks such as train_mask.",
        "NAME=FILE",
        repr=False,
    )
    node_split: Mapping[str, DataInput] | None = option(
        Section.DATA, "The nodes of such a split, as one id a line.", "[TYPE:]NAME=FILE", repr=False
    )
    id_column: ColumnName = option(
        Section.DATA, "The id column of node tables, or `none` for rows in node order.", "COL", stored=True
    )

    ids_from: PathLike | Sequence[PathLike] | Graph | None = option(
        Section.GROWING, "Keep the node numbers and category codes of this file.", "OLD.gf", repr=False
    )
    drop_nodes: DataInput | Mapping[str, DataInput] | None = option(
        Section.GROWING,
        "Delete these nodes: one id a line, or a table with an id column. The others keep their numbers.",
        "[TYPE=]FILE",
        repr=False,
    )
    drop_edges: DataInput | Mapping[str, DataInput] | Mapping[tuple[str, str, str], DataInput] | None = option(
        Section.GROWING, "Delete all edges between the pairs of this edge list.", "[RELATION=]FILE", repr=False
    )
    forget: Sequence[str] = option(
        Section.GROWING, "Do without these of the options that the old file has stored, or without `all`.", "A,B"
    )

    inherited: tuple[str, ...] = ()  # the options that come from the file that grows
    # Options of the build, which a reader needs to know so as not to advise what was given.
    ids: str | None = None
    undirected: bool = False
    column_type: Mapping[str, str] | None = None
    has_known_ids: bool = False  # they must name nodes, so a header that is taken for a row will show

    def __post_init__(self) -> None:
        self._set("format", _FORMAT_SYNONYMS.get(str(self.format), self.format))
        one_of("format", self.format, (None, *FORMATS))
        check_options(self)
        if self.directed and self.undirected:
            raise UsageError("give either --directed or --undirected, not both")
        self._set("columns", _column_names("columns", self.columns))
        self._set("exclude_columns", _column_names("exclude_columns", self.exclude_columns))
        self._set("forget", tuple(name.strip("-").replace("-", "_") for name in _column_names("forget", self.forget)))
        if not isinstance(self.split, Mapping | None) or not isinstance(self.node_split, Mapping | None):
            raise UsageError("split and node_split must map names to files, as in {'train': FILE}")
        if self.skip_rows is not None:
            whole_number("skip_rows", self.skip_rows, 0, _MAX_SKIPPED_ROWS)
        if self.weight_dtype is not None:
            self._set("weight_dtype", as_dtype(self.weight_dtype))
        if self.delimiter is not None:
            self._set("delimiter", _delimiter(self.delimiter))
        if self.time_format is not None:
            check_time_format(self.time_format)
        if self.comment is not None and not (isinstance(self.comment, str) and self.comment.isascii()):
            raise UsageError(f"comment must be ASCII characters, or `none`, but is {self.comment!r}")
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except (LookupError, TypeError):
            raise UsageError(f"there is no text encoding named {self.encoding!r}") from None

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    @property
    def relation_key(self) -> tuple[str, str, str]:
        return BIPARTITE if self.bipartite else HOMOGENEOUS

    def for_tables(self) -> ReadOptions:
        """What holds for `--node-data` and `--edge-data` too. The rest describes the edge list alone."""
        names = ("id_column", "encoding", "quoting", "time_format", "columns", "exclude_columns", "ids", "column_type")
        chosen = {name: getattr(self, name) for name in names}
        return ReadOptions(storage_options=self.storage_options, graph=self.graph, **chosen)

    def without_inherited(self, *names: str) -> ReadOptions:
        """For an input that is not written like the lists that the growing file was built from."""
        unset: dict[str, Any] = dict.fromkeys(set(names).intersection(self.inherited))
        return replace(self, **unset)

    def refuse_columns(self, name: str, kind: str) -> None:
        """For a format with fixed columns, where ignoring a choice would give another graph than the one asked for."""
        for role in ROLES:
            drops_weights = role == "weight" and self.weight == "none"
            if getattr(self, role) is not None and not drops_weights:
                raise UsageError(f"{name} is {kind}, which has no columns to choose with --{role}")


def _delimiter(given: str) -> str:
    delimiter = _DELIMITERS.get(given, given)
    is_character = isinstance(delimiter, str) and len(delimiter.encode()) == 1 and delimiter not in '"\r\n\0'
    if not is_character and delimiter != DOUBLE_COLON:
        raise UsageError(f"the delimiter must be one ASCII character, `::`, `tab` or `space`, but is {delimiter!r}")
    return delimiter


def _column_names(option: str, given: Any) -> tuple[str, ...]:
    """For a list of names or numbers, or one text with commas between them."""
    if given is None:
        return ()
    if isinstance(given, str):
        given = given.split(",")
    if not isinstance(given, (list, tuple)) or not all(isinstance(item, (str, int)) for item in given):
        raise UsageError(f"{option} must be a list of column names, but is {given!r}")
    return tuple(str(item).strip() for item in given)
