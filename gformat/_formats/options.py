"""The options that say how to read an input."""

from __future__ import annotations

import codecs
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from gformat._container.dtypes import as_dtype
from gformat._formats.dates import spelling_of
from gformat._formats.model import BIPARTITE, HOMOGENEOUS
from gformat._runtime.arguments import one_of, whole_number
from gformat._runtime.arrays import DType
from gformat.errors import UsageError

FORMATS = (
    *("text", "snap", "konect", "mtx", "metis", "dimacs", "adjlist", "matrix"),
    *("parquet", "arrow", "jsonl", "npy", "npz", "mat"),
    *("json", "graphml", "gexf", "gml", "pajek"),
    *("ogb", "tudataset", "toml", "gf"),
)
ROLES = ("src", "dst", "weight", "time", "relation")
DOUBLE_COLON = "::"
_FORMAT_SYNONYMS = {"csv": "text", "tsv": "text", "edgelist": "text", "ndjson": "jsonl"}
_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "whitespace": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
_MAX_SKIPPED_ROWS = 100_000

ColumnName = str | int | None  # a name, a number from 0, or "none"


class TableSchema(NamedTuple):
    """What a manifest says of the columns of a database's table."""

    primary_key: str | None
    foreign_keys: Mapping[str, str]  # the table that each column refers to
    time: str | None
    has_data: bool  # whether the other columns are wanted


@dataclass(frozen=True)
class ReadOptions:
    format: str | None = None
    src: ColumnName = None
    dst: ColumnName = None
    weight: ColumnName = None
    time: ColumnName = None
    relation: ColumnName = None
    keep_columns: bool = False
    columns: Any = None  # becomes a tuple of names
    exclude_columns: Any = None
    bipartite: bool = False
    weight_dtype: Any = None
    delimiter: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    quoting: bool | None = None
    comment: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    time_format: str | None = None
    edge_axis: int | None = None
    variable: str | None = None
    node_data: Any = None
    edge_data: Any = None
    id_column: ColumnName = None
    ids_from: Any = field(default=None, repr=False)
    drop_nodes: Any = field(default=None, repr=False)
    drop_edges: Any = field(default=None, repr=False)
    storage_options: dict[str, Any] | None = field(default=None, repr=False)
    dry_run: bool = False
    # Options of the build, which a reader needs to know so as not to advise what was given.
    ids: str | None = None
    undirected: bool = False
    merge: str | None = None

    def __post_init__(self) -> None:
        self._set("format", _FORMAT_SYNONYMS.get(str(self.format), self.format))
        one_of("format", self.format, (None, *FORMATS))
        one_of("header", self.header, (None, True, False))
        one_of("quoting", self.quoting, (None, True, False))
        one_of("decimal", self.decimal, (None, ".", ","))
        one_of("edge_axis", self.edge_axis, (None, 0, 1))
        self._set("columns", _column_names("columns", self.columns))
        self._set("exclude_columns", _column_names("exclude_columns", self.exclude_columns))
        if self.skip_rows is not None:
            whole_number("skip_rows", self.skip_rows, 0, _MAX_SKIPPED_ROWS)
        if self.weight_dtype is not None:
            self._set("weight_dtype", as_dtype(self.weight_dtype))
        if self.delimiter is not None:
            self._set("delimiter", _delimiter(self.delimiter))
        if self.time_format is not None:
            spelling_of(self.time_format)
        if self.comment is not None and not (isinstance(self.comment, str) and self.comment.isascii()):
            raise UsageError(f"comment must be ASCII characters, or `none`, but is {self.comment!r}")
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except (LookupError, TypeError):
            raise UsageError(f"there is no text encoding named {self.encoding!r}") from None

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    @property
    def text_weight_dtype(self) -> DType:
        """Text has no dtype of its own."""
        if self.weight_dtype is None:
            return as_dtype("float32")
        return self.weight_dtype

    @property
    def relation_key(self) -> tuple[str, str, str]:
        return BIPARTITE if self.bipartite else HOMOGENEOUS

    @property
    def end_types(self) -> tuple[str, ...]:
        """The node types of the source and the target, where a manifest says them."""
        return ()

    @property
    def schema(self) -> TableSchema | None:
        """That of a table, where a manifest names it as one of a database."""
        return None

    def for_tables(self) -> ReadOptions:
        """What holds for `--node-data` and `--edge-data` too. The rest describes the edge list alone."""
        names = ("id_column", "encoding", "quoting", "time_format", "columns", "exclude_columns", "ids")
        return ReadOptions(storage_options=self.storage_options, **{name: getattr(self, name) for name in names})

    def without_ends(self) -> ReadOptions:
        return replace(self, src=None, dst=None)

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
