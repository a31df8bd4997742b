"""Tells the user how an input was read: once, however many shards or batches have the same to say."""

from __future__ import annotations

import contextlib
import copy
import logging
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field

_log = logging.getLogger("gformat")


@dataclass
class _Note:
    level: int
    message: str
    files: dict[str, None]  # an ordered set


@dataclass(eq=False)
class Notes:
    """The notes of one conversion.

    While files are being opened, notes are held back, so that like ones can be counted. Pieces run later, and on other
    threads, so they carry this object; what they add is logged at once, unless it was said before.
    """

    holding: bool = False
    held: dict[str, _Note] = field(default_factory=dict)
    said: set[str] = field(default_factory=set)

    def note(self, file: str, message: str, topic: str = "") -> None:
        """Messages are alike if they are equal, or have the same `topic`."""
        self._add(logging.INFO, file, message, topic or message)

    def warn(self, file: str, message: str, topic: str = "") -> None:
        self._add(logging.WARNING, file, message, topic or message)

    def _add(self, level: int, file: str, message: str, topic: str) -> None:
        if self.holding:
            self.held.setdefault(topic, _Note(level, message, {})).files[file] = None
        elif topic not in self.said:
            self.said.add(topic)
            _log.log(level, "%s: %s", file, message, extra={"topic": topic})

    def saved(self) -> dict[str, _Note]:
        """A copy of `held`, to go back to if files are read again."""
        return copy.deepcopy(self.held)

    def release(self) -> None:
        self.holding = False
        for topic, note in self.held.items():
            subject, *others = note.files
            if others:
                subject += f" and {len(others):,} more"
            self._add(note.level, subject, note.message, topic)
        self.held.clear()


_current: ContextVar[Notes | None] = ContextVar("notes", default=None)


def current() -> Notes:
    return _current.get() or Notes()


def note(file: str, message: str, topic: str = "") -> None:
    current().note(file, message, topic)


def warn(file: str, message: str, topic: str = "") -> None:
    current().warn(file, message, topic)


@contextlib.contextmanager
def gathered() -> Iterator[None]:
    """Holds back the notes of a block, and logs them at its end, also before an error."""
    if _current.get() is not None:
        yield
        return
    notes = Notes(holding=True)
    token = _current.set(notes)
    try:
        yield
    finally:
        _current.reset(token)
        notes.release()
