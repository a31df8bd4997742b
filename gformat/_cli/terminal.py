"""All that is printed goes through here, so that a name from a file cannot steer the terminal."""

from __future__ import annotations

import logging
import sys
from collections import Counter
from collections.abc import Iterable, Sequence

import click

from gformat._runtime.messages import printable

_MOST_ALIKE = 12


def say(line: str = "", error: bool = False) -> None:
    click.echo(printable(line), err=error)


def say_lines(text: str, error: bool = False) -> None:
    """For a text whose line breaks are ours, such as an error or JSON."""
    click.echo("\n".join(map(printable, text.split("\n"))), err=error)


def say_table(head: Sequence[str], rows: Iterable[Sequence[object]], left: Sequence[int] = ()) -> None:
    """Columns are aligned right, but for those in `left`."""
    lines = [list(head)]
    lines += [list(map(_cell, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines)]
    aligns = [str.ljust if column in left else str.rjust for column in range(len(head))]
    for line in lines:
        cells = [align(cell, width) for align, cell, width in zip(aligns, line, widths)]
        say("  ".join(cells).rstrip())


def _cell(value: object) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    return printable(value)


def bar(share: float, width: int = 30) -> str:
    """Any share above 0 shows."""
    if share <= 0:
        return ""
    encoding = getattr(sys.stdout, "encoding", None) or ""
    block = "█" if encoding.lower().startswith("utf") else "#"
    return block * max(round(share * width), 1)


class NoteHandler(logging.Handler):
    """Guesses and warnings go to standard error. A note that each of many shards would repeat is shown a few times."""

    def __init__(self) -> None:
        super().__init__()
        self._seen: Counter[object] = Counter()

    def emit(self, record: logging.LogRecord) -> None:
        topic = getattr(record, "topic", record.msg)
        self._seen[topic] += 1
        count = self._seen[topic]
        if count > _MOST_ALIKE:
            return
        kind = "warning" if record.levelno >= logging.WARNING else "note"
        text = f"{kind}: {record.getMessage()}"
        if count == _MOST_ALIKE:
            text += " (more like this are not shown)"
        say(text, error=True)
