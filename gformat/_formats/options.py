"""The options that say how to read an input."""

from __future__ import annotations

import codecs
from dataclasses import dataclass, field
from typing import Any

from gformat._arguments import one_of
from gformat._arrays import DType
from gformat._container.dtypes import as_dtype
from gformat._formats.model import BIPARTITE, HOMOGENEOUS
from gformat.errors import UsageError

FORMATS = ("text", "snap", "konect", "mtx", "metis", "dimacs", "parquet", "arrow", "npy", "npz", "ogb", "toml", "gf")
_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "whitespace": " ", "comma": ",", "semicolon": ";", "pipe": "|"}

ColumnName = str | int | None  # a name, a number from 0, or "none"


@dataclass(frozen=True)
class ReadOptions:
    format: str | None = None
    src: ColumnName = None
    dst: ColumnName = None
    weight: ColumnName = None
    time: ColumnName = None
    relation: ColumnName = None
    keep_columns: bool = False
    bipartite: bool = False
    weight_dtype: Any = None
    delimiter: str | None = None
    header: bool | None = None
    comment: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    edge_axis: int | None = None
    node_data: Any = None
    edge_data: Any = None
    id_column: ColumnName = None
    ids_from: Any = field(default=None, repr=False)
    drop_nodes: Any = field(default=None, repr=False)
    drop_edges: Any = field(default=None, repr=False)
    storage_options: dict[str, Any] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        one_of("format", self.format, (None, *FORMATS, "csv", "tsv", "edgelist"))
        if self.format not in (None, *FORMATS):
            object.__setattr__(self, "format", "text")
        one_of("header", self.header, (None, True, False))
        one_of("decimal", self.decimal, (None, ".", ","))
        one_of("edge_axis", self.edge_axis, (None, 0, 1))
        if self.weight_dtype is not None:
            object.__setattr__(self, "weight_dtype", as_dtype(self.weight_dtype))
        if self.delimiter is not None:
            object.__setattr__(self, "delimiter", delimiter := _DELIMITERS.get(self.delimiter, self.delimiter))
            if not isinstance(delimiter, str) or len(delimiter.encode()) != 1 or delimiter in '"\r\n\0':
                raise UsageError(f"the delimiter must be one ASCII character, `tab` or `space`, but is {delimiter!r}")
        if self.comment is not None and not (isinstance(self.comment, str) and self.comment.isascii()):
            raise UsageError(f"comment must be ASCII characters, or `none`, but is {self.comment!r}")
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except (LookupError, TypeError):
            raise UsageError(f"there is no text encoding named {self.encoding!r}") from None

    @property
    def text_weight_dtype(self) -> DType:
        """Text has no dtype of its own."""
        return as_dtype("float32") if self.weight_dtype is None else self.weight_dtype

    @property
    def relation_key(self) -> tuple[str, str, str]:
        return BIPARTITE if self.bipartite else HOMOGENEOUS

    @property
    def end_types(self) -> tuple[str, ...]:
        """The node types of the source and the target, where a manifest says them."""
        return ()

    def refuse_columns(self, name: str, kind: str) -> None:
        """For a format with fixed columns, where ignoring a choice would give another graph than the one asked for."""
        for role in ("src", "dst", "weight", "time", "relation"):
            if getattr(self, role) is not None and (role, self.weight) != ("weight", "none"):
                raise UsageError(f"{name} is {kind}, which has no columns to choose with --{role}")
