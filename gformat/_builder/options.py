"""The options of a build, checked once."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from gformat._container.header import MAX_NODES, MAX_PARTITIONS
from gformat._container.storage import Storage
from gformat._runtime.arguments import import_extra, one_of, valid_text, whole_number
from gformat._runtime.arrays import Array, ArrayLike, as_array
from gformat.errors import UsageError

_Options = TypeVar("_Options")

QUANTIZED_BITS = {"qint8": 8, "qint4": 4}
CHOICES: dict[str, tuple[str, ...]] = {
    "balance": ("nodes", "edges"),
    "layout": ("csc", "csr", "both"),
    "ids": ("auto", "keep", "map", "text"),
    "merge": ("first", "sum", "min", "max"),
    "row_order": ("neighbor", "time"),
    "index_dtype": ("int32", "int64"),
    "feature_dtype": ("float16", "bfloat16", "float32", *QUANTIZED_BITS),
    "indptr": ("auto", "dense", "sparse"),
    "unknown_ids": ("error", "add", "drop"),
    "missing_ids": ("error", "fill"),
    "reorder": ("degree", "locality", "metis", "time"),
}


@dataclass(frozen=True)
class BuildOptions:
    """What is built. None stands for what a `.gf` input has, or else for the default in the docs."""

    num_partitions: int | None = None
    bounds: Any = None  # one list, or one per node type
    balance: str | None = None
    layout: str | None = None
    ids: str | None = None
    num_nodes: Any = None  # one count, or one per node type
    undirected: bool = False
    drop_self_loops: bool = False
    merge: str | None = None
    row_order: str | None = None
    edge_ids: bool | None = None
    index_dtype: Any = None
    indptr: str | None = None
    feature_dtype: Any = None
    unknown_ids: str | None = None
    missing_ids: str | None = None
    reorder: str | None = None
    partition_by: str | None = None
    segment_alignment: int | None = None
    align: Any = None
    compress: Any = None
    metadata: Mapping[str, str] | None = None
    blobs: Any = None

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            value = getattr(self, name)
            if name.endswith("dtype") and isinstance(value, (type, np.dtype)):
                value = np.dtype(value).name
                object.__setattr__(self, name, value)
            one_of(name, value, (None, *choices))
        if self.num_partitions is not None:
            whole_number("num_partitions", self.num_partitions, 1, MAX_PARTITIONS)
        if self.bounds is not None and self.balance:
            raise UsageError("give either bounds or balance, not both")
        self._check_assignment()
        check_metadata(self.metadata)
        Storage.parse(self.segment_alignment, self.align, self.compress)

    def _check_assignment(self) -> None:
        """Options that put each node in a partition leave nothing for others to decide."""
        if self.partition_by is not None:
            valid_text("partition_by", self.partition_by)
            if self.bounds is not None or self.balance or self.reorder == "metis":
                raise UsageError("partition_by decides the partitions, so leave out bounds, balance and reorder metis")
        if self.reorder == "metis":
            if self.bounds is not None:
                raise UsageError("reorder metis decides the bounds; give num_partitions in their place")
            import_extra("pymetis", "metis")

    def with_defaults(self, defaults: Mapping[str, Any]) -> BuildOptions:
        unset = {name: value for name, value in defaults.items() if getattr(self, name) is None}
        return dataclasses.replace(self, **unset)

    @property
    def renumbers(self) -> bool:
        return self.reorder is not None or self.partition_by is not None

    @property
    def layouts(self) -> tuple[str, ...]:
        if self.layout == "both":
            return ("csc", "csr")
        return (self.layout or "csc",)


def check_metadata(metadata: Any) -> dict[str, str]:
    if not isinstance(metadata or {}, Mapping):
        raise UsageError(f"metadata must map texts to texts, but is a {type(metadata).__name__}")
    return {
        valid_text("a metadata key", key, empty=True): valid_text(f"the metadata value for {key!r}", value, empty=True)
        for key, value in (metadata or {}).items()
    }


def take_options(kind: type[_Options], given: dict[str, Any]) -> _Options:
    """Makes one of the option classes from the keywords that belong to it, and takes those out of `given`."""
    names = [field.name for field in dataclasses.fields(kind)]  # type: ignore[arg-type]
    return kind(**{name: given.pop(name) for name in names if name in given})


def refuse_rest(given: Mapping[str, Any]) -> None:
    if given:
        raise UsageError(f"there is no option named {next(iter(given))!r} here; docs/api.md lists them")


def per_type(value: Any, name: str, node_types: list[str]) -> dict[str, Any]:
    """An option that is given once for a graph with one node type, or as a mapping by type."""
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        if len(node_types) > 1:
            raise UsageError(f"the graph has the node types {node_types}, so give {name} for each, by its name")
        return {node_types[0]: value}
    unknown = [key for key in value if key not in node_types]
    if unknown:
        raise UsageError(f"{name} names the node type {unknown[0]!r}, but the graph has {node_types}")
    return dict(value)


def check_bounds(bounds: ArrayLike) -> Array:
    array = as_array(bounds)
    if array.ndim != 1 or array.dtype.kind not in "iu" or not 2 <= len(array) <= MAX_PARTITIONS + 1:
        raise UsageError(f"bounds must be a list of 2 to {MAX_PARTITIONS + 1} whole numbers, but are {array}")
    if array[0] != 0 or (array[1:] < array[:-1]).any() or int(array[-1]) > MAX_NODES:
        raise UsageError(f"bounds must start at 0, never fall, and end at the node count, but are {array}")
    return array.astype(np.int64)
