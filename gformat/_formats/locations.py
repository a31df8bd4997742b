"""Finds the files that an input names."""

from __future__ import annotations

import errno
import glob
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from gformat._arguments import as_path
from gformat._container.sources import is_url
from gformat.errors import MissingFileError, UsageError

Keys = Mapping[str, int | str | None]
_INTEGER = "0|-?[1-9][0-9]{0,17}"


def is_paths(inputs: Any) -> bool:
    items = inputs if isinstance(inputs, (list, tuple)) else [inputs]
    return all(isinstance(item, (str, bytes, os.PathLike)) for item in items)


def as_paths(inputs: Any) -> list[str]:
    paths = [as_path(item) for item in (inputs if isinstance(inputs, (list, tuple)) else [inputs])]
    if not paths or paths.count("-") > 1:
        raise UsageError("name at least one input, and standard input at most once")
    return paths


def expand(location: str, storage_options: dict[str, Any] | None) -> list[str]:
    """The files that a path, glob or folder of shards stands for, in the order of their names: 2 comes before 10."""
    if is_url(location):
        from gformat._container.remote import file_system, is_http, with_retries

        if is_http(location):
            return [location]
        system, path = file_system(location, storage_options or {})
        found = with_retries(location, lambda: system.glob(path) if glob.has_magic(path) else system.find(path))
        names = [
            system.unstrip_protocol(name)
            for name in found
            if name == path or not _is_hidden(name[len(os.path.dirname(path)) :])
        ]
    elif os.path.isdir(location):
        files = [path for path in Path(location).rglob("*") if path.is_file()]
        names = [str(path) for path in files if not _is_hidden(str(path.relative_to(location)))]
    elif location == "-" or os.path.lexists(location) or not glob.has_magic(location):
        return [location]
    else:
        matches = [name for name in glob.glob(location, recursive=True) if os.path.isfile(name)]
        names = [name for name in matches if os.path.basename(name) != "_SUCCESS"]
    if not names:
        raise MissingFileError(errno.ENOENT, f"there are no files in or like {location}")
    return sorted(names, key=_natural)


def _natural(name: str) -> tuple[list[Any], str]:
    parts = re.split(r"([0-9]+)", re.sub(r"[/\\]", "\0", name))
    return [int(part) if number % 2 else part for number, part in enumerate(parts)], name


def folder_keys(files: Sequence[tuple[str, str]]) -> list[Keys]:
    """The columns that Hive keeps in the names of folders, as in `year=2024`, for pairs of a location and its file.

    Files that are named one by one, as by a shell's glob, count from the folder that they share.
    """
    if not any("=" in name for _, name in files):
        return [{} for _ in files]
    listed = [os.path.dirname(os.path.abspath(name)) for location, name in files if location == name]
    shared = os.path.commonpath(listed) if listed else ""
    texts = [_keys_below(shared if location == name else _root(location), name) for location, name in files]
    words = {key for keys in texts for key, text in keys.items() if not re.fullmatch(_INTEGER, text or "")}
    return [{key: text if key in words else int(text or 0) for key, text in keys.items()} for keys in texts]


def _root(location: str) -> str:
    magic = glob.has_magic(location) and not os.path.lexists(location)
    return os.path.dirname(re.split(r"[*?[]", location)[0]) if magic else location


def _keys_below(root: str, name: str) -> dict[str, str | None]:
    pairs = (folder.partition("=") for folder in Path(os.path.relpath(name, root or ".")).parts[:-1])
    return {
        unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for key, equals, value in pairs
        if key and equals
    }


def _is_hidden(path: str) -> bool:
    return re.search(r"(?:^|[/\\])[._]", path) is not None


def named_inputs(given: Any) -> list[tuple[str | None, Any]]:
    """Pairs for a mapping, or for one or several of FILE, NAME=FILE and tables."""
    if isinstance(given, Mapping):
        return list(given.items())
    pairs: list[tuple[str | None, Any]] = []
    for item in given if isinstance(given, (list, tuple)) else [] if given is None else [given]:
        match = re.fullmatch(r"([^=/\\]+)=(.+)", item) if isinstance(item, str) and not os.path.exists(item) else None
        pairs.append((match[1], match[2]) if match else item if isinstance(item, tuple) else (None, item))
    return pairs
