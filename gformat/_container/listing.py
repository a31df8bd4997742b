"""The files in a folder, local or remote."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any

from gformat._arguments import as_path
from gformat._container.remote import file_system, with_retries
from gformat._container.urls import is_http, is_url
from gformat._messages import file_errors

PART_PATTERN = "part-*.gf"


def files_below(
    folder: str, storage_options: Mapping[str, Any] | None = None, recursive: bool = True
) -> dict[str, str]:
    """The location of each file in a folder, hidden ones too, by its path within the folder, which has forward slashes.

    The list is fresh, and empty for what is no folder. HTTP has no folders.
    """
    if is_http(folder):
        return {}
    if is_url(folder):
        names = _remote_names(folder, storage_options or {}, recursive)
        return {name: _url_below(folder, name) for name in sorted(names)}
    if not os.path.isdir(folder):
        return {}
    names = _local_names(folder, recursive, set())
    return {name: os.path.join(folder, *name.split("/")) for name in sorted(names)}


def graph_files(path: object, storage_options: Mapping[str, Any] | None = None) -> list[str]:
    """The files that a path, a URL or a list of them names. A folder that `split` wrote stands for its `.gf` files."""
    if isinstance(path, (list, tuple)):
        return [file for item in path for file in graph_files(item, storage_options)]
    location = as_path(path)
    if is_url(location) and location.endswith(".gf"):  # this saves a request; a folder of that name needs a slash
        return [location]
    files = files_below(location, storage_options, recursive=False)
    if not any(fnmatchcase(name, PART_PATTERN) for name in files):
        return [location]
    return [file for name, file in files.items() if fnmatchcase(name, "[!.]*.gf")]


def _local_names(folder: str, recursive: bool, visited: set[str]) -> Iterator[str]:
    """Links are followed, but no folder is listed twice: a link may lead back up, or to a folder beside it."""
    visited.add(os.path.realpath(folder))
    with file_errors("list", folder), os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: (entry.is_symlink(), entry.name))
    for entry in entries:
        if entry.is_file() or not os.path.exists(entry.path):  # a broken link is an error for whoever reads it
            yield entry.name
        elif recursive and entry.is_dir() and os.path.realpath(entry.path) not in visited:
            for name in _local_names(entry.path, recursive, visited):
                yield f"{entry.name}/{name}"


def _remote_names(url: str, storage_options: Mapping[str, Any], recursive: bool) -> Iterator[str]:
    system, path = file_system(url, storage_options)
    system.invalidate_cache()
    prefix = path.rstrip("/") + "/"

    def request() -> list[str]:
        try:
            if recursive:
                return system.find(path)
            return system.find(path, maxdepth=1)
        except PermissionError:  # an object may be readable where its folder may not be listed
            if system.isfile(path):
                return []
            raise

    for found in with_retries(url, request, storage_options):
        is_marker = found.endswith("/")  # S3's consoles make an empty object to stand for a folder
        if not is_marker and (found.startswith(prefix) or not path):
            yield found.removeprefix(prefix)


def _url_below(folder: str, name: str) -> str:
    """Built from the URL as it was given, since a file system's own names leave out its host and user."""
    first, separator, chained = folder.partition("::")  # as in zip://inner::s3://bucket/outer.zip
    if not first.endswith("/"):
        first += "/"
    return first + name + separator + chained
