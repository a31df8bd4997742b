"""A file of the suite with its description, and the two ways to make one."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from tools.conformance import expected
from tools.conformance import model as m
from tools.conformance.flatbuffer import Buffer, Style
from tools.conformance.packing import Image

# The paths at which cases most often edit a graph.
CSC = "relations.0.csc"
CSR = "relations.0.csr"
IDS = "node_types.0.ids"
DATA = "node_types.0.data.0"


@dataclass(frozen=True)
class Case:
    name: str
    data: bytes
    description: dict[str, Any]


def valid(name: str, about: str, graph: m.Graph, file: Image | bytes | None = None, generation: int = 1) -> Case:
    """`file` holds the graph, where the usual packing will not do."""
    file = file or Image().commit(graph)
    description = {"about": about, "edges": expected.edges(graph), "content": expected.content(graph, generation)}
    return Case(name, file if isinstance(file, bytes) else file.read(), description)


def invalid(
    name: str,
    about: str,
    source: m.Graph | bytes,
    changes: Mapping[str, Any] | None = None,
    *,
    header: Mapping[str, Any] | None = None,
    style: Style | None = None,
    buffer: Callable[[Buffer], object] | None = None,
    header_offset: int | None = None,
    slot: Mapping[str, int] | None = None,
    patch: Mapping[int, bytes] | None = None,
) -> Case:
    """The name starts with the rule. The defect goes into one of the stages, which the arguments list in order."""
    if not isinstance(source, bytes):
        image = Image()
        graph = edited(source, changes or {})
        fields = edited(image.add_arrays(graph), header or {})
        encoded = Buffer(fields, style or Style())
        if buffer:
            buffer(encoded)
        image.add_header(bytes(encoded.data), header_offset, **(slot or {}))
        for offset, data in (patch or {}).items():
            image.put(offset, data)
        source = image.read()
    return Case(name, source, {"about": about, "rule": name.partition("-")[0]})


def edited(root: Any, changes: Mapping[str, Any]) -> Any:
    """A copy with new values at paths such as `relations.0.csc.indptr`."""
    root = copy.deepcopy(root)
    for path, value in changes.items():
        *steps, last = path.split(".")
        owner = root
        for step in steps:
            owner = owner[int(step)] if isinstance(owner, list) else _fields(owner)[step]
        if isinstance(owner, list):
            owner[int(last)] = value
        else:
            _fields(owner)[last] = value
    return root


def _fields(owner: Any) -> dict[str, Any]:
    return owner if isinstance(owner, dict) else vars(owner)
