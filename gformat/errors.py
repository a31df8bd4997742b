"""Every error that gformat raises. Each derives from `GFormatError` and from the built-in that fits it."""

from __future__ import annotations

import contextlib
import importlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from types import ModuleType
from typing import Any


class GFormatError(Exception):
    """The base of all errors."""


@dataclass(frozen=True)
class Fault:
    """One broken rule of the specification, and where it is broken."""

    rule: str
    message: str
    array: str | None = None
    partition: int | None = None
    row: int | None = None
    offset: int | None = None

    def __str__(self) -> str:
        place = {"array": self.array, "partition": self.partition, "row": self.row, "byte": self.offset}
        known = ", ".join(f"{name} {value!r}" for name, value in place.items() if value is not None)
        return f"[{self.rule}] {self.message}" + (f" ({known})" if known else "")


class FormatError(GFormatError, ValueError):
    """A `.gf` file is cut off, damaged, foreign, or uses something that this release does not know."""

    def __init__(self, message: str, faults: Sequence[Fault] = ()) -> None:
        super().__init__(message)
        self.faults = tuple(faults)

    @property
    def rule(self) -> str | None:
        """The id in `spec.md` of the first rule that the file breaks."""
        return self.faults[0].rule if self.faults else None


class InputError(GFormatError, ValueError):
    """The data given is bad or ambiguous."""


class UsageError(GFormatError, ValueError):
    """An argument or option is wrong, or the graph lacks what the call needs."""


class OutOfRangeError(GFormatError, IndexError):
    """A node, edge or partition number lies outside its range."""


class NotFoundError(GFormatError, KeyError):
    """There is no such name or original id."""

    def __str__(self) -> str:
        return Exception.__str__(self)  # KeyError would put the message in quotes


class MissingPartitionError(GFormatError, LookupError):
    """The data lies in a partition or side file that is absent or was not opened."""


class MissingExtraError(GFormatError, ImportError):
    """An optional dependency is not installed."""


class FileError(GFormatError, OSError):
    """A file or URL could not be read or written."""

    def __str__(self) -> str:
        return self.strerror or super().__str__()


class MissingFileError(FileError, FileNotFoundError):
    """A file or folder does not exist."""


class OutputExistsError(FileError, FileExistsError):
    """The output exists, and `force` was not given."""


class TaskError(GFormatError, RuntimeError):
    """An executor lost a task, for example because a worker was killed."""


def _invalid(path: object, *faults: Fault) -> FormatError:
    """The error for a file that breaks rules of the specification."""
    lines = [str(fault) for fault in faults]
    return FormatError(f"{path}: " + ("\n  " if len(lines) > 1 else "") + "\n  ".join(lines), faults)


@contextlib.contextmanager
def _file_errors(action: str, path: object) -> Iterator[None]:
    """Turns an OSError into a FileError that says what was being done to which file."""
    try:
        yield
    except GFormatError:
        raise
    except OSError as error:
        missing = isinstance(error, FileNotFoundError)
        cause = error.strerror or ("No such file" if missing else str(error))
        raise (MissingFileError if missing else FileError)(error.errno, f"cannot {action} {path}: {cause}") from error


def _import_extra(module: str, extra: str) -> ModuleType:
    """Imports an optional dependency, or says how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"this needs {module}, which cannot be imported ({error}). "
            f'In the gformat checkout, run: pip install ".[{extra}]"'
        ) from error


def _counted(count: int, noun: str) -> str:
    """A count for a message, as in "1 node" or "1,000 nodes"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _whole(name: str, value: Any, low: int, high: int) -> int:
    """Checks an argument that must be a whole number from `low` to `high`."""
    if not isinstance(value, Integral) or isinstance(value, bool) or not low <= int(value) <= high:
        raise UsageError(f"{name} must be a whole number from {low} to {high}, but is {value!r}")
    return int(value)


def _choice(name: str, value: Any, choices: Sequence[Any]) -> Any:
    """Checks an argument that must be one of a few."""
    if value not in choices:
        listed = ", ".join(str(choice) for choice in choices if choice is not None)
        raise UsageError(f"{name} must be one of {listed}, but is {value!r}")
    return value


def _text(what: str, value: Any, empty: bool = False) -> str:
    """Checks a name or other text that goes into a file."""
    if not isinstance(value, str) or not (value or empty) or value.encode(errors="replace").decode() != value:
        raise UsageError(f"{what} must be valid text{'' if empty else ' that is not empty'}, but is {value!r}")
    return value
