"""The files in a folder or like a pattern, local or remote.

fsspec lists and globs every store but the local disk. There its `find` and `glob` skip the folders behind links, and
the standard library's `**` goes round a loop of links; `test_links_are_followed_once` has both cases.
"""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatch, fnmatchcase
from pathlib import PurePath
from typing import Any, NamedTuple

from gformat._files.locations import RemotePath, read_file
from gformat._files.remote import file_system, with_retries
from gformat._files.urls import is_http, is_url
from gformat._runtime.arguments import as_path
from gformat._runtime.messages import file_errors
from gformat.errors import FileError, FormatError

PART_PATTERN = "part-*.gf"
CURRENT_PARTS = "current-parts.txt"  # see `part_folders`
PARTS_FOLDER = re.compile(r"parts-[0-9a-f]{16}")
_LISTED_PART = re.compile(PARTS_FOLDER.pattern + r"/\w[\w.-]*\.gf")

StorageOptions = Mapping[str, Any] | None


class Pattern(NamedTuple):
    """A glob, cut before the first name that has a wildcard."""

    folder: str
    names: list[str]


def files_below(folder: str, storage_options: StorageOptions = None, recursive: bool = True) -> dict[str, str]:
    """The location of each file in a folder, hidden ones too, by its path within the folder, which has forward slashes.

    The list is fresh, and empty for what is no folder. HTTP has no folders.
    """
    if is_http(folder):
        return {}
    if is_url(folder):
        return _located(folder, _remote_names(folder, storage_options or {}, recursive))
    if not os.path.isdir(folder or os.curdir):
        return {}
    return _located(folder, _local_names(folder or os.curdir, recursive, set()))


def as_pattern(location: str) -> Pattern | None:
    """None for a location without wildcards. In HTTP there are none, and a URL's user and host have none."""
    if is_http(location):
        return None
    if is_url(location):
        first, separator, chained = location.partition("::")
        scheme, _, path = first.partition("://")
        names = path.split("/")
        literal = 1 if "@" in names[0] else 0
    else:
        names = list(PurePath(location).parts)
        literal = 0
    while literal < len(names) and not glob.has_magic(names[literal]):
        literal += 1
    if literal == len(names):
        return None
    if is_url(location):
        return Pattern(f"{scheme}://{'/'.join(names[:literal])}{separator}{chained}", names[literal:])
    return Pattern(os.path.join("", *names[:literal]), names[literal:])


def files_like(pattern: Pattern, storage_options: StorageOptions = None) -> dict[str, str]:
    """As `files_below`, for the files that a pattern matches. Hidden ones may be among them."""
    if is_url(pattern.folder):
        return _located(pattern.folder, _remote_matches(pattern, storage_options or {}))
    return _located(pattern.folder, _local_matches(pattern))


def graph_files(path: object, storage_options: StorageOptions = None) -> list[str]:
    """The files that a path, a URL or a list of them names. A folder of parts stands for its `.gf` files."""
    if isinstance(path, (list, tuple)):
        return [file for item in path for file in graph_files(item, storage_options)]
    location = as_path(path)
    if not location:
        return [location]
    if is_url(location) and location.endswith(".gf"):  # this saves a request; a folder of that name needs a slash
        return [location]
    files = files_below(location, storage_options, recursive=False)
    if CURRENT_PARTS in files:
        return current_parts(location, storage_options)
    if not any(fnmatchcase(name, PART_PATTERN) for name in files):
        return [location]
    return [file for name, file in files.items() if fnmatchcase(name, "[!.]*.gf")]


def current_parts(folder: str, storage_options: StorageOptions) -> list[str]:
    """The files that a folder's list of parts names."""
    path = below(folder, CURRENT_PARTS)
    if is_url(path):
        path = RemotePath(path, storage_options)
    with file_errors("read", path):
        names = read_file(path).decode(errors="replace").split()
    if not names or not all(map(_LISTED_PART.fullmatch, names)):
        raise FormatError(f"{path} is damaged: each line must name a part in a subfolder")
    return [below(folder, name) for name in names]


def below(folder: str, name: str) -> str:
    """The location of a path within a folder. A URL stays as given: a file system's own names lack host and user."""
    if not is_url(folder):
        return os.path.join(folder, *name.split("/"))
    first, separator, chained = folder.partition("::")  # as in zip://inner::s3://bucket/outer.zip
    if not first.endswith("/"):
        first += "/"
    return first + name + separator + chained


def parent_and_name(location: str) -> tuple[str, str]:
    """The folder that holds a file or folder, and its name there. The top of a disk or bucket has no name."""
    if not is_url(location):
        return os.path.split(os.path.abspath(location))
    first, separator, chained = location.partition("::")
    scheme, _, path = first.partition("://")
    parent, slash, name = path.rstrip("/").rpartition("/")
    if not slash:
        return location, ""
    return f"{scheme}://{parent}{separator}{chained}", name


def identity(location: str) -> str:
    """What is equal for all names of one file."""
    return location if is_url(location) else os.path.realpath(location)


def is_file(location: str, storage_options: StorageOptions = None) -> bool:
    if not is_url(location):
        return os.path.isfile(location)
    system, path = file_system(location, storage_options or {})
    return with_retries(location, lambda: system.isfile(path), storage_options)


def is_folder(location: str, storage_options: StorageOptions = None) -> bool:
    """False, too, where the caller may not look."""
    if not is_url(location):
        return os.path.isdir(location)
    system, path = file_system(location, storage_options or {})
    try:
        return with_retries(location, lambda: system.isdir(path), storage_options)
    except FileError:
        return False


def _located(folder: str, names: Iterable[str]) -> dict[str, str]:
    return {name: below(folder, name) for name in sorted(names)}


def _local_names(folder: str, recursive: bool, visited: set[str]) -> Iterator[str]:
    """Links are followed, but no folder is listed twice: a link may lead back up, or to a folder beside it."""
    visited.add(os.path.realpath(folder))
    with file_errors("list", folder), os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: (entry.is_symlink(), entry.name))
    for entry in entries:
        if entry.is_file() or not os.path.exists(entry.path):  # a broken link is an error for whoever reads it
            yield entry.name
        elif recursive and entry.is_dir() and os.path.realpath(entry.path) not in visited:
            if entry.name.startswith((".", "_", "lost+found")) and not os.access(entry.path, os.R_OK):
                continue  # such a folder holds no input
            for name in _local_names(entry.path, recursive, visited):
                yield f"{entry.name}/{name}"


def _local_matches(pattern: Pattern) -> Iterator[str]:
    top = pattern.folder or os.curdir
    if "**" not in pattern.names:
        for name in glob.glob(os.path.join(*pattern.names), root_dir=top):
            if os.path.isfile(os.path.join(top, name)):
                yield PurePath(name).as_posix()
        return
    deep = pattern.names.index("**")
    for folder in glob.glob(os.path.join(os.curdir, *pattern.names[:deep]), root_dir=top):
        for name in files_below(os.path.join(top, folder)):
            if _fits(name.split("/"), pattern.names[deep:]):
                yield PurePath(folder, name).as_posix()


def _fits(names: Sequence[str], patterns: Sequence[str]) -> bool:
    if not names or not patterns:
        return not names and not patterns
    if patterns[0] == "**":
        return len(patterns) == 1 or _fits(names, patterns[1:]) or _fits(names[1:], patterns)
    return fnmatch(names[0], patterns[0]) and _fits(names[1:], patterns[1:])


def _remote_names(url: str, storage_options: Mapping[str, Any], recursive: bool) -> Iterator[str]:
    def find(system: Any, path: str) -> list[str]:
        try:
            if recursive:
                return system.find(path)
            return system.find(path, maxdepth=1)
        except PermissionError:  # an object may be readable where its folder may not be listed
            if system.isfile(path):
                return []
            raise

    return _remote_listing(url, storage_options, find)


def _remote_matches(pattern: Pattern, storage_options: Mapping[str, Any]) -> Iterator[str]:
    def find(system: Any, path: str) -> list[str]:
        found = system.glob(_as_prefix(path) + "/".join(pattern.names), detail=True)
        return [name for name, info in found.items() if info["type"] != "directory"]

    return _remote_listing(pattern.folder, storage_options, find)


def _remote_listing(
    url: str, storage_options: Mapping[str, Any], find: Callable[[Any, str], list[str]]
) -> Iterator[str]:
    system, path = file_system(url, storage_options)
    system.invalidate_cache()
    prefix = _as_prefix(path)
    for found in with_retries(url, lambda: find(system, path), storage_options):
        is_marker = found.endswith("/")  # S3's consoles make an empty object to stand for a folder
        if not is_marker and found.startswith(prefix):
            yield found.removeprefix(prefix).lstrip("/")


def _as_prefix(path: str) -> str:
    """What the paths of a folder's files start with."""
    if not path:
        return path
    return path.rstrip("/") + "/"
