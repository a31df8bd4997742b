"""`split`: cuts a file into parts."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from gformat._arguments import as_path, whole_number
from gformat._commands.copying import editable_header, graph_id, keep_partitions, write_part
from gformat._container.header import NONE, Header
from gformat._container.output import new_files
from gformat._graph.parts import Parts, partition_mask
from gformat._messages import file_errors
from gformat._tasks.progress import Progress, unreported
from gformat.errors import NotFoundError, UsageError

_log = logging.getLogger("gformat")


def split(
    path: Any,
    folder: Any,
    *,
    groups: int | Sequence[Iterable[int]] | None = None,
    tags: Mapping[str, Iterable[str]] | None = None,
    threads: int | None = None,
    force: bool = False,
    storage_options: dict[str, Any] | None = None,
    progress: Progress | None = None,
) -> list[Path]:
    """Writes `part-00000.gf` and so on into a folder, and returns the paths. `open` takes the folder, or some.

    groups: the partitions of each part, or the number of parts. By default each partition is a part.
    tags: for each tag, the names of node data, edge data and blobs that go to the side file `TAG.gf`.
    """
    parts = Parts([path], None, "read", storage_options)
    container, count = parts.containers[0], len(parts.present)
    tag_of = _tags_by_name(container.header, tags or {})
    plans: dict[str, tuple[Any, str | None]] = {}
    for number, group in enumerate(_groups(groups, parts)):
        plans[f"part-{number:05}.gf"] = group, None
    plans |= {f"{tag}.gf": (np.arange(count), tag) for tag in tag_of.values()}
    with file_errors("create", folder):
        os.makedirs(as_path(folder), exist_ok=True)
    paths = [Path(as_path(folder), name) for name in plans]
    with new_files(paths, force) as create:
        for number, (name, (group, tag)) in enumerate(plans.items()):
            header = editable_header(container)
            header.graph_id = graph_id(container)
            _select(header, partition_mask(group, count), tag, tag_of)
            blobs = [key for key in header.blobs() if tag_of.get(key) == tag]
            with create(number) as output:
                write_part(container, output, header, blobs, threads, partial(progress or unreported, name))
    if stale := sorted(set(Path(as_path(folder)).glob("part-*.gf")) - set(paths)):
        _log.warning("%s also holds %d of an earlier split's parts, from %s on", folder, len(stale), stale[0].name)
    return paths


def _groups(groups: Any, parts: Parts) -> list[Any]:
    present = np.flatnonzero(parts.present)
    if groups is None or not isinstance(groups, Iterable):
        count = len(present) if groups is None else whole_number("the number of groups", groups, 1, len(present))
        return np.array_split(present, count) if count else []
    listed = [np.flatnonzero(partition_mask(group, len(parts.present))) for group in groups]
    for number in (number for group in listed for number in group.tolist()):
        parts.require(number)
    return listed


def _tags_by_name(header: Header, tags: Mapping[str, Iterable[str]]) -> dict[str, str]:
    known = {*header.blobs(), *(column.name for owner in header.owners() for column in owner.data)}
    tag_of: dict[str, str] = {}
    for tag, names in tags.items():
        if not isinstance(tag, str) or not re.fullmatch(r"(?!part-)\w[\w.-]{0,63}", tag):
            raise UsageError(f"a tag names a file, so it takes up to 64 letters, digits, dots and dashes, not {tag!r}")
        for name in [names] if isinstance(names, str) else names:
            if name not in known:
                raise NotFoundError(f"there is no data or blob named {name!r}; there are: {sorted(known)[:50]}")
            if tag_of.setdefault(name, tag) != tag:
                raise UsageError(f"{name!r} is listed under two tags")
    return tag_of


def _select(header: Header, wanted: Any, tag: str | None, tag_of: Mapping[str, str]) -> None:
    """Leaves the header with some partitions, or with a tag's columns alone."""
    data = [column for owner in header.owners() for column in owner.data]
    side = [(column, column.arrays) for column in data if tag and tag_of.get(column.name) == tag]
    keep_partitions(header, wanted & (tag is None))
    for column in data:
        if column.name in tag_of:
            column.tag, column.arrays = tag_of[column.name], np.full_like(column.arrays, NONE)
    for column, arrays in side:
        column.arrays = arrays
