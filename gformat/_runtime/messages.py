"""The wording that messages share: counts, sizes, and errors about files."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from gformat.errors import Fault, FileError, FormatError, GFormatError, MissingFileError

_UNITS = ("KiB", "MiB", "GiB", "TiB", "PiB", "EiB")


def counted(count: int, noun: str) -> str:
    """A count for a message, as in "1 node" or "1,000 nodes"."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}s"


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
