"""Every error that gformat raises. Each derives from `GFormatError` and from the built-in that fits it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass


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
        where = {"array": self.array, "partition": self.partition, "row": self.row, "byte": self.offset}
        known = ", ".join(f"{name} {value!r}" for name, value in where.items() if value is not None)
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
