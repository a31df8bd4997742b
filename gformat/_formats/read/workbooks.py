"""A sheet of a workbook, through python-calamine.

People lay a sheet out as they do a CSV file, with titles, empty rows and maybe no header. So it is written as text with
tabs, a line for each row, and then read as that.
"""

from __future__ import annotations

import csv
import datetime
import io
import re
import shlex
import zipfile
from dataclasses import replace
from typing import Any

from gformat._formats.find.streams import Spool, Stream, unpacking
from gformat._formats.options import ReadOptions
from gformat.errors import InputError

MAX_BYTES = 1 << 31  # after unpacking
_EXCEL_LIMIT = 10**15  # Excel keeps 15 digits, so it may have rounded an integer from here on
_NOTES = re.compile(r"(?i)read ?me|notes?|about|info(?:rmation)?|legend")


def is_workbook(stream: Stream) -> bool:
    """For a zip archive."""
    with unpacking(stream.name), zipfile.ZipFile(stream.path) as archive:
        if {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}.isdisjoint(archive.namelist()):
            return False
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise InputError(f"{stream.name} unpacks to more than the limit of {MAX_BYTES >> 30} GiB; save it as CSV")
    return True


def sheet_options(options: ReadOptions) -> ReadOptions:
    """How the text of a sheet is read. A cell that starts with `#` is no comment."""
    return replace(options, delimiter="\t", encoding=None, quoting=None, comment=options.comment or "none")


def sheet_as_text(stream: Stream, spool: Spool) -> Stream:
    import python_calamine as calamine

    has_merged = b"opendocument" not in stream.head(100)  # calamine does not read those of OpenDocument
    try:
        with open(stream.path, "rb") as file, calamine.CalamineWorkbook.from_filelike(file) as book:
            sheet = _chosen_sheet(stream.name, book, stream.sheet, has_merged)
            rows = sheet.to_python(preserve_errors=True)
    except calamine.CalamineError as error:
        raise InputError(f"{stream.name} is cut off, damaged or locked, or is no workbook: {error}") from None
    top, left = sheet.start or (0, 0)
    for (first, column), (last, _) in (
        sheet.merged_cell_ranges if has_merged else ()
    ):  # a cell that spans rows has its value in each
        if top <= first < top + len(rows) and left <= column < left + sheet.width:
            for row in rows[first - top : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    text = io.StringIO("\n" * top)
    text.seek(top)
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(map(_cell_text, row) for row in rows)
    name = stream.name if stream.sheet is None else f"{stream.name}#{stream.sheet}"
    return replace(stream, name=name, path=spool.copy(io.BytesIO(text.getvalue().encode())))


def _chosen_sheet(file: str, book: Any, name: str | None, has_merged: bool) -> Any:
    """Without a name, the only one that is visible, has cells, and is not named as notes are."""
    listed = [each for each in book.sheets_metadata if "WorkSheet" in str(each.typ)]
    if name is not None:
        names = [each.name for each in listed if each.name.casefold() == name.casefold()]
    else:
        names = [each.name for each in listed if "Hidden" not in str(each.visible)]
        names = [each for each in names if not _NOTES.fullmatch(each)] or names
    sheets = [book.get_sheet_by_name(each, load_merged_cells=has_merged) for each in names]
    sheets = [sheet for sheet in sheets if sheet.start] or sheets[:1]
    if len(sheets) != 1:
        names = [each.name for each in sheets or listed]
        example = shlex.quote(f"{file}#{names[0]}" if names else file)
        raise InputError(f"{file} has the sheets {names}; name one, as in {example}")
    return sheets[0]


def _whole_number(number: float) -> str:
    """One that may have been rounded gets an exponent, with which it is still a number, but is refused as an id."""
    as_excel_keeps_it = f"{number:.14E}"
    if abs(number) >= _EXCEL_LIMIT and float(as_excel_keeps_it) == number:
        return as_excel_keeps_it
    return str(int(number)) if abs(number) < 2**53 else f"{number:.16e}"


def _cell_text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return _whole_number(cell)
    if isinstance(cell, datetime.date):
        return cell.isoformat()
    return str(getattr(cell, "value", cell))  # an error, such as #DIV/0!, has its text as its value
