"""The encoding of a text file."""

from __future__ import annotations

import codecs
import re

from gformat._formats import notes
from gformat._formats.streams import Stream

SAMPLE_BYTES = 1 << 20
_SEARCH_BYTES = 64 << 20  # as large as a spreadsheet gets


def guess_encoding(stream: Stream, start: bytes) -> str:
    """UTF-8 unless another encoding fits; then bytes that are no UTF-8 get an error where they matter."""
    sample = start
    if len(start) == SAMPLE_BYTES:
        sample = _whole_lines(_telling_part(stream, start))
    if sample.isascii() and 0 not in sample:
        return "utf-8"
    from charset_normalizer import from_bytes

    candidates = _candidates(sample)
    # Its measure of noise is made for prose, and would reject tables of ids, so the threshold lets all pass.
    matches = from_bytes(sample, steps=1, threshold=100, cp_isolation=candidates, preemptive_behaviour=False)
    fitting = {name for match in matches for name in match.could_be_from_charset}
    encoding = codecs.lookup(next((name for name in candidates if name in fitting), "utf-8")).name
    if encoding == "cp1252":
        notes.warn(stream.name, "it is not UTF-8, so it is read as Windows-1252; --encoding names another")
    return encoding


def _candidates(sample: bytes) -> list[str]:
    """In order of preference. Almost any bytes are valid in Windows-1252 and in UTF-16, so those need evidence."""
    if sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)):
        return ["utf_32", "utf_16"]
    if sample[1::2].count(0) > 0.3 * len(sample) and 0 not in sample[::2]:
        return ["utf_16_le"]
    if sample[::2].count(0) > 0.3 * len(sample) and 0 not in sample[1::2]:
        return ["utf_16_be"]
    if 0 in sample or not sample.decode(errors="ignore").isascii():
        return ["utf_8"]
    return ["utf_8", "cp1252"]


def _telling_part(stream: Stream, start: bytes) -> bytes:
    """In a long file of words, the first accent may come late."""
    if not start.isascii() or 0 in start or not re.search(rb"[A-Za-z]{2}", start[-4096:]):
        return start
    with stream.open() as file:
        for _ in range(_SEARCH_BYTES // SAMPLE_BYTES):
            part = file.read(SAMPLE_BYTES)
            if not part.isascii():
                return part + file.readline(SAMPLE_BYTES) + b"\n"
    return start


def _whole_lines(sample: bytes) -> bytes:
    """A character that is cut in two is valid in no encoding."""
    end = sample.rfind(b"\n")
    if end < 0:
        return sample
    if b"\0\0" in sample[:4]:
        return sample[: end - end % 4]
    if 0 in sample:
        return sample[: end - end % 2]
    return sample[:end]
