"""A header in a file of its own, as Neo4j takes it: `knows_header.csv` for `knows.csv` or `knows-part1.csv`."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Sequence
from dataclasses import replace

from gformat._files.listing import parent_and_name
from gformat._files.urls import is_url, without_secrets
from gformat._formats import notes
from gformat._formats.find.streams import Spool
from gformat._formats.text.files import Head, read_head

_HEADER = re.compile(r"(?i)(.+)[-_.]headers?|headers?[-_.](.+)")
_PART = re.compile(r"(?i)[-_.]?(?:part[-_]?)?\d+$|[-_.]data$")
_SUFFIXES = re.compile(r"(?i)(?:\.(?:csv|tsv|txt|gz|zst|bz2|xz|zip))*$")


def header_lines(locations: Sequence[str], spool: Spool, encoding: str | None) -> dict[str, bytes | None]:
    """The header of each file that has one apart, and None for such a header's own file.

    On a disk it counts even if it was not named, since the columns mean what it says.
    """
    stems = {location: _folder_and_stem(location) for location in locations}
    candidates = list(locations)
    for folder in {folder for location, (folder, _) in stems.items() if not is_url(location) and location != "-"}:
        with contextlib.suppress(OSError):
            beside = [os.path.join(folder, name) for name in sorted(os.listdir(folder)) if "header" in name.lower()]
            candidates += filter(os.path.isfile, beside)
    headers: dict[tuple[str, str], str] = {}
    for location in candidates:
        folder, stem = stems.get(location) or _folder_and_stem(location)
        if found := _HEADER.fullmatch(stem):
            headers.setdefault((folder, found[1] or found[2]), location)
    lines: dict[str, bytes | None] = {}
    for location, (folder, stem) in stems.items() if headers else ():
        header = headers.get((folder, stem)) or headers.get((folder, _PART.sub("", stem)))
        if header and (line := _only_line(read_head(spool.stream(header), encoding))):
            lines |= {location: line, header: None}
            notes.note(without_secrets(location), f"its header is in {without_secrets(header)}")
    return lines


def _folder_and_stem(location: str) -> tuple[str, str]:
    folder, name = parent_and_name(location)
    return folder, _SUFFIXES.sub("", name, count=1)


def _only_line(head: Head) -> bytes:
    text = head.data.strip(b"\r\n")
    return text + b"\n" if text and b"\n" not in text else b""


def with_header(head: Head, line: bytes) -> Head:
    """The line is put before the file's start, so that the rows keep their offsets and their numbers."""
    if head.data.startswith(line.rstrip()):
        return head
    return replace(head, data=line + head.data, start=head.start - len(line), first_number=head.first_number - 1)
