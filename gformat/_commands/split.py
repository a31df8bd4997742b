"""`split`: cuts a file into parts."""

from __future__ import annotations

import contextlib
import errno
import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from gformat._commands.copying import Original, keep_partitions, open_original, write_part
from gformat._container import preamble
from gformat._container.header import NONE, Column, Header, with_offsets
from gformat._container.header_encoding import encode_header
from gformat._container.reader import Container
from gformat._files.listing import CURRENT_PARTS, PART_PATTERN
from gformat._files.locations import RemotePath, writable
from gformat._files.output import Output, new_file, new_files
from gformat._files.part_folders import new_parts, part_name, remove_replaced
from gformat._runtime.arguments import PathLike, whole_number
from gformat._runtime.arrays import Array
from gformat._runtime.messages import counted, file_errors, format_size
from gformat._tasks.progress import Progress, unreported
from gformat._tasks.scratch import require_disk
from gformat.errors import FormatError, NotFoundError, OutputExistsError, UsageError

_log = logging.getLogger("gformat")
_TAG = re.compile(r"(?!part-)\w[\w.-]{0,63}", re.IGNORECASE)
_NOTABLE_BYTES = 1 << 21


def split(
    path: PathLike | Sequence[PathLike],
    folder: PathLike,
    *,
    groups: int | Sequence[Iterable[int]] | None = None,
    tags: Mapping[str, Iterable[str]] | None = None,
    threads: int | None = None,
    force: bool = False,
    storage_options: dict[str, Any] | None = None,
    progress: Progress | None = None,
) -> list[Any]:
    """Writes `part-00000.gf` and so on into a folder. `open` takes the folder, or some of the parts.

    Args:
        path: A path or URL of a file or of a folder of parts, or a list of parts.
        folder: The folder or URL to write to, which is made if need be.
        groups: The partitions of each part, or the number of parts. By default each partition is a part.
        tags: For each tag, the names of the node data, edge data and blobs that go to the side file `TAG.gf`.
        threads: The number of reads at once.
        force: Replace the parts of an earlier split, and remove those that are left over.
        storage_options: Passed to fsspec.
        progress: Called with a part's name, the work done and the work in all.

    Returns:
        The paths of the parts, and then those of the side files; at a URL, as texts. None appears before all are whole.

    Raises:
        NotFoundError: A tag names data that the graph lacks.
        OutputExistsError: A part exists, and `force` was not given.

    Example:
        >>> gformat.write("g.gf", [0, 1, 2], [1, 2, 3], num_partitions=4)
        >>> [part.name for part in gformat.split("g.gf", "parts", groups=2)]
        ['part-00000.gf', 'part-00001.gf']
    """
    folder = writable(folder, storage_options)
    with open_original(path, storage_options) as original:
        tag_of = _tags_by_name(original, tags or {})
        listed = _groups(groups, original)
        side_tags = list(dict.fromkeys(tag_of.values()))
        names = [*map(part_name, range(len(listed))), *(f"{tag}.gf" for tag in side_tags)]
        with _new_files(original, folder, names, force) as (paths, create):
            for number, name in enumerate(names):
                header = original.header()
                header.graph_id = original.graph_id
                tag = None
                if number < len(listed):
                    keep_partitions(header, original.mask(listed[number]))
                else:
                    tag = side_tags[number - len(listed)]
                    _keep_data_alone(header, [name for name in tag_of if tag_of[name] == tag])
                _apply_tags(header, tag_of, tag)
                blobs = [key for key in original.blobs if tag_of.get(key) == tag]
                with create(number) as output:
                    write_part(original, output, header, blobs, threads, partial(progress or unreported, name))
    return paths


@contextlib.contextmanager
def _new_files(
    original: Original, folder: str, names: Sequence[str], force: bool
) -> Iterator[tuple[list[Any], Callable[[int], contextlib.AbstractContextManager[Output]]]]:
    """Gives the paths, and a function that opens one by its number. The files replace the folder's earlier graph."""
    if isinstance(folder, RemotePath):
        _weigh_headers(original, len(names), folder)
        with new_parts(folder, names, force) as urls:
            yield list(map(str, urls)), lambda number: new_file(urls[number], force)
        return
    paths = [Path(folder, name) for name in names]
    with file_errors("create", folder):
        os.makedirs(folder, exist_ok=True)
    stale = [*Path(folder).glob(CURRENT_PARTS), *sorted(_earlier_parts(folder) - set(paths))]
    if stale and not force:  # they would keep what has been deleted since
        raise OutputExistsError(errno.EEXIST, f"{stale[0]} is of an earlier split; pass --force to remove it")
    _weigh_headers(original, len(paths), folder)
    with new_files(paths, force) as create:
        yield paths, create
    for part in stale:
        with file_errors("remove", part):
            part.unlink(missing_ok=True)
    remove_replaced(folder)


def _earlier_parts(folder: str) -> set[Path]:
    """The parts in a folder, and the side files that belong to them."""
    parts = set(Path(folder).glob(PART_PATTERN))
    others = set(Path(folder).glob("*.gf")) - parts
    if not parts or not others:
        return parts
    graph_ids = {header.graph_id for header in map(_header_of, parts) if header}
    headers = {path: _header_of(path) for path in others}
    return parts | {
        path for path, own in headers.items() if own and own.graph_id in graph_ids and not own.present.any()
    }


def _header_of(path: Path) -> Header | None:
    with contextlib.suppress(FormatError, OSError), contextlib.closing(Container(path, "read")) as container:
        return container.header
    return None


def _groups(groups: int | Sequence[Iterable[int]] | None, original: Original) -> list[Array]:
    """The partitions of each part."""
    if isinstance(groups, Iterable):
        return [np.flatnonzero(original.mask(group)) for group in groups]
    present = np.flatnonzero(original.header().present)
    if groups is None:
        return list(present.reshape(-1, 1))
    return np.array_split(present, whole_number("the number of groups", groups, 1, len(present)))


def _weigh_headers(original: Original, num_files: int, folder: str) -> None:
    """Each part describes every partition, so that it opens alone. Very many parts are thus mostly headers."""
    header_bytes = num_files * (preamble.SIZE + len(encode_header(original.header())))
    array_bytes = sum(int(container.header.segments["size"].sum()) for container in original.containers)
    if header_bytes > max(array_bytes, _NOTABLE_BYTES):
        _log.warning(
            "each of the %s repeats the table of partitions, which makes %s of headers for %s of arrays; "
            "--groups N writes fewer parts",
            counted(num_files, "part"),
            format_size(header_bytes),
            format_size(array_bytes),
        )
    require_disk(folder, header_bytes, f"a split into {counted(num_files, 'part')}")


def _data_columns(header: Header) -> list[Column]:
    return [column for owner in header.owners() for column in owner.data]


def _tags_by_name(original: Original, tags: Mapping[str, Iterable[str]]) -> dict[str, str]:
    known = {*original.blobs, *(column.name for column in _data_columns(original.header()))}
    tag_of: dict[str, str] = {}
    for tag, names in tags.items():
        if not isinstance(tag, str) or not _TAG.fullmatch(tag):
            raise UsageError(f"a tag names a file, so it takes up to 64 letters, digits, dots and dashes, not {tag!r}")
        if isinstance(names, str):
            names = [names]
        for name in names:
            if name not in known:
                raise NotFoundError(f"there is no data or blob named {name!r}; there are: {sorted(known)[:50]}")
            if tag_of.setdefault(name, tag) != tag:
                raise UsageError(f"{name!r} is listed under two tags")
    if len({tag.casefold() for tag in tags}) < len(tags):
        raise UsageError(f"the tags {list(tags)} name the same file on systems that ignore case")
    return tag_of


def _keep_data_alone(header: Header, names: Sequence[str]) -> None:
    """Leaves a header with no partition, but with all arrays of some data columns."""
    named = [column for column in _data_columns(header) if column.name in names]
    kept = {column: column.entries for column in with_offsets(named)}
    keep_partitions(header, np.zeros_like(header.present))
    for column, entries in kept.items():
        column.entries = entries


def _apply_tags(header: Header, tag_of: Mapping[str, str], own_tag: str | None) -> None:
    """Marks the tagged columns, and unlists the arrays of those that go to another file."""
    for column in _data_columns(header):
        if column.name in tag_of:
            column.tag = tag_of[column.name]
            if column.tag != own_tag:
                for each in with_offsets([column]):
                    each.entries = np.full_like(each.entries, NONE)
