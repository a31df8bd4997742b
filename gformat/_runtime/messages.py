"""The wording that messages share: counts, sizes, and errors about files."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterator

from gformat.errors import Fault, FileError, FormatError, GFormatError, MissingFileError

_UNITS = ("KiB", "MiB", "GiB", "TiB", "PiB", "EiB")

_MOST_NAMES = 10


def counted(count: int, noun: str) -> str:
    """A count for a message, as in "1 node" or "1,000 nodes"."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}s"


def nearest(name: object, names: Collection[str]) -> str:
    """What there is in place of a wrong name: all of a few names, or else the most similar ones."""
    if len(names) <= _MOST_NAMES:
        return str(list(names))
    import difflib

    similar = difflib.get_close_matches(str(name), names, _MOST_NAMES // 2, cutoff=0)
    return f"{len(names):,}, of which the nearest are {similar}"


def format_size(size: float) -> str:
    """Bytes for a message, as in "1.5 GiB"."""
    for power, unit in reversed(list(enumerate(_UNITS, 1))):
        if size >= 1024**power:
            return f"{size / 1024**power:.1f} {unit}"
    return f"{size:.0f} B"


def invalid_file(path: object, *faults: Fault) -> FormatError:
    """The error for a file that breaks rules of the specification."""
    if len(faults) == 1:
        return FormatError(f"{path}: {faults[0]}", faults)
    lines = "".join(f"\n  {fault}" for fault in faults)
    return FormatError(f"{path}: {lines}", faults)


@contextlib.contextmanager
def file_errors(action: str, path: object) -> Iterator[None]:
    """Turns an OSError into a FileError that says what was being done to which file."""
    try:
        yield
    except GFormatError:
        raise
    except FileNotFoundError as error:
        raise MissingFileError(error.errno, f"cannot {action} {path}: {error.strerror or 'No such file'}") from error
    except OSError as error:
        raise FileError(error.errno, f"cannot {action} {path}: {error.strerror or error}") from error


def printable(text: object) -> str:
    """With escapes for the characters that could steer a terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))
