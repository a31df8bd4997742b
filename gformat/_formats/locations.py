"""Finds the files that an input names."""

from __future__ import annotations

import errno
import glob
import logging
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gformat._container.sources import as_path, is_url
from gformat.errors import MissingFileError, UsageError

_log = logging.getLogger("gformat")


def is_paths(inputs: Any) -> bool:
    items = inputs if isinstance(inputs, (list, tuple)) else [inputs]
    return all(isinstance(item, (str, bytes, os.PathLike)) for item in items)


def as_paths(inputs: Any) -> list[str]:
    paths = [as_path(item) for item in (inputs if isinstance(inputs, (list, tuple)) else [inputs])]
    if not paths or paths.count("-") > 1:
        raise UsageError("name at least one input, and standard input at most once")
    return paths


def expand(location: str, storage_options: dict[str, Any] | None) -> list[str]:
    """The files that a path, glob or folder of shards stands for, in the order of their names."""
    if is_url(location):
        from gformat._container.remote import file_system, is_http, with_retries

        if is_http(location):
            return [location]
        system, path = file_system(location, storage_options or {})
        found = with_retries(location, lambda: system.glob(path) if glob.has_magic(path) else system.find(path))
        names = [
            system.unstrip_protocol(name)
            for name in sorted(found)
            if name == path or not _is_hidden(name[len(os.path.dirname(path)) :])
        ]
    elif os.path.isdir(location):
        files = [path for path in sorted(Path(location).rglob("*")) if path.is_file()]
        names = [str(path) for path in files if not _is_hidden(str(path.relative_to(location)))]
        if keys := {
            part.split("=")[0] for name in names for part in Path(name).relative_to(location).parts[:-1] if "=" in part
        }:
            _log.warning("%s: left out %s, whose values are in the names of its folders", location, sorted(keys))
    elif location == "-" or os.path.lexists(location) or not glob.has_magic(location):
        return [location]
    else:
        matches = [name for name in sorted(glob.glob(location, recursive=True)) if os.path.isfile(name)]
        names = [name for name in matches if os.path.basename(name) != "_SUCCESS"]
    if not names:
        raise MissingFileError(errno.ENOENT, f"there are no files in or like {location}")
    return names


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
