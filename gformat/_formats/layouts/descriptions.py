"""The YAML file in which a folder describes itself."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gformat._formats.model import MAX_DECLARED_NODES
from gformat._runtime.messages import file_errors
from gformat.errors import GFormatError, InputError

MAX_BYTES = 1 << 22


def find_description(location: str, pattern: str) -> Path | None:
    """The location may be the folder, or the file itself."""
    path = Path(location)
    found = sorted(path.glob(pattern)) if path.is_dir() else [path] * path.match(pattern)
    if len(found) > 1:
        raise InputError(f"{location} describes several graphs; name one, as in {found[0]}")
    return found[0] if found else None


@contextlib.contextmanager
def description(path: Path) -> Iterator[Any]:
    """Gives its content. A key that the block misses, or finds of another type, is the file's fault."""
    import yaml

    with file_errors("read", str(path)), path.open("rb") as file:
        text = file.read(MAX_BYTES + 1)
    if len(text) > MAX_BYTES:
        raise InputError(f"{path} is above the limit of {MAX_BYTES >> 20} MiB for a description")
    try:
        yield yaml.safe_load(text)
    except GFormatError:
        raise
    except KeyError as error:
        raise InputError(f"{path} lacks {error}") from None
    except (yaml.YAMLError, TypeError, ValueError, AttributeError, IndexError, RecursionError) as error:
        raise InputError(f"{path} is no valid description of a graph: {error}") from None


def node_count(value: Any) -> int:
    if not isinstance(value, int) or not 0 <= value <= MAX_DECLARED_NODES:
        raise ValueError(f"a count of nodes must be a whole number of up to {MAX_DECLARED_NODES}")
    return value
