"""Tells the user how an input was read: once, however many shards or batches have the same to say."""

from __future__ import annotations

import contextlib
import logging
from collections import Counter
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import NamedTuple

_log = logging.getLogger("gformat")


class _Note(NamedTuple):
    file: str
    message: str
    topic: str  # notes that have the same are alike
    level: int


@dataclass(eq=False)
class Notes:
    """The notes of one conversion.

    While files are being opened, notes are held back, so that like ones can be counted. Pieces run later, and on other
    threads, so they carry this object; what they add is logged at once, unless it was said before.
    """

    held: list[_Note] | None = None
    said: set[str] = field(default_factory=set)

    def note(self, file: str, message: str, topic: str = "", level: int = logging.INFO) -> None:
        if self.held is not None:
            self.held.append(_Note(file, message, topic or message, level))
        elif (topic := topic or message) not in self.said:
            self.said.add(topic)
            _log.log(level, "%s: %s", file, message, extra={"topic": topic})

    def release(self) -> None:
        held, self.held = self.held or [], None
        files = Counter(topic for topic, _ in {(each.topic, each.file) for each in held})
        for file, message, topic, level in held:
            self.note(f"{file} and {files[topic] - 1:,} more" if files[topic] > 1 else file, message, topic, level)


_current: ContextVar[Notes | None] = ContextVar("notes", default=None)


def current() -> Notes:
    return _current.get() or Notes()


def note(file: str, message: str, topic: str = "") -> None:
    current().note(file, message, topic)


def warn(file: str, message: str) -> None:
    current().note(file, message, level=logging.WARNING)


@contextlib.contextmanager
def gathered() -> Iterator[None]:
    """Holds back the notes of a block, and logs them at its end, also before an error."""
    if _current.get() is not None:
        yield
        return
    notes = Notes(held=[])
    token = _current.set(notes)
    try:
        yield
    finally:
        _current.reset(token)
        notes.release()
