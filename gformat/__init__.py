"""gformat: a checked, memory-mapped file format for partitioned graphs."""

from __future__ import annotations

from gformat._runtime import startup as _startup  # noqa: F401 (first, since the other imports take a while)

# isort: split
import importlib
from typing import TYPE_CHECKING, Any

from gformat._container.blobs import Blob
from gformat._graph.collection import Graphs
from gformat._graph.graph import Graph, open
from gformat._graph.ids import IdMap
from gformat._graph.layouts import Partition
from gformat._graph.nodes import NodeData, NodeType
from gformat._graph.relations import Edges, Relation
from gformat._runtime.version import __version__ as __version__
from gformat.errors import (
    Fault,
    FileError,
    FormatError,
    GFormatError,
    InputError,
    MissingExtraError,
    MissingFileError,
    MissingPartitionError,
    NotFoundError,
    OutOfRangeError,
    OutputExistsError,
    TaskError,
    UsageError,
)

if TYPE_CHECKING:
    from gformat import ops as ops
    from gformat import sampling as sampling
    from gformat import torch as torch
    from gformat._commands.convert import convert, write, write_hetero
    from gformat._commands.diff.compare import diff
    from gformat._commands.export import export
    from gformat._commands.extract import extract
    from gformat._commands.fetch import fetch
    from gformat._commands.hold_out import hold_out
    from gformat._commands.inspect import inspect
    from gformat._commands.partition_writer import PartitionWriter
    from gformat._commands.show import show
    from gformat._commands.shuffle import shuffle
    from gformat._commands.split import split
    from gformat._commands.update import update
    from gformat._commands.write_graphs import write_graphs
    from gformat._validation.validate import validate

__all__ = [
    "Blob",
    "Edges",
    "Fault",
    "FileError",
    "FormatError",
    "GFormatError",
    "Graph",
    "Graphs",
    "IdMap",
    "InputError",
    "MissingExtraError",
    "MissingFileError",
    "MissingPartitionError",
    "NodeData",
    "NodeType",
    "NotFoundError",
    "OutOfRangeError",
    "OutputExistsError",
    "Partition",
    "PartitionWriter",
    "Relation",
    "TaskError",
    "UsageError",
    "convert",
    "diff",
    "export",
    "extract",
    "fetch",
    "hold_out",
    "inspect",
    "open",
    "show",
    "shuffle",
    "split",
    "update",
    "validate",
    "write",
    "write_graphs",
    "write_hetero",
]

# What a reader does not need is imported at its first use.
_LATER = {
    **dict.fromkeys(("convert", "write", "write_hetero"), "_commands.convert"),
    "PartitionWriter": "_commands.partition_writer",
    "diff": "_commands.diff.compare",
    "export": "_commands.export",
    "extract": "_commands.extract",
    "fetch": "_commands.fetch",
    "hold_out": "_commands.hold_out",
    "inspect": "_commands.inspect",
    "show": "_commands.show",
    "shuffle": "_commands.shuffle",
    "split": "_commands.split",
    "update": "_commands.update",
    "validate": "_validation.validate",
    "write_graphs": "_commands.write_graphs",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in ("ops", "sampling", "torch"):
            return importlib.import_module(f"gformat.{name}")
        if name not in _LATER:
            raise AttributeError(f"module 'gformat' has no attribute {name!r}")
        return getattr(importlib.import_module(f"gformat.{_LATER[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "ops", "sampling", "torch", "__version__"]
