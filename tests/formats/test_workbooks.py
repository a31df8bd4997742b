"""Sheets of workbooks, as other libraries write them."""

import datetime
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import pyxlsbwriter
import xlwt

import gformat
from tests.graphs import edge_list, labels_of

EDGES = [["source", "target", "weight"], ["ann", "bo b", 0.1], ["#tag", 'a "b"\tc', 2]]


@pytest.fixture
def book(tmp_path):
    def book(name="book.xlsx", merged=None, **sheets):
        workbook = openpyxl.Workbook()  # its first sheet stays empty
        for title, rows in sheets.items():
            sheet = workbook.create_sheet(title)
            for row in rows:
                sheet.append(row)
        if merged:
            sheet.merge_cells(merged)
        workbook.save(tmp_path / name)
        return tmp_path / name

    return book


@pytest.mark.parametrize(
    "rows",
    [
        EDGES,
        [["Who knows whom"], [], *EDGES, [], []],
        [[], *([None, *row] for row in EDGES)],
        [EDGES[0], EDGES[1], [], EDGES[2]],
    ],
    ids=["plain", "title", "margins", "empty row"],
)
def test_an_edge_list(book, path, rows, caplog):
    gformat.convert(book(Edges=rows), path, weight_dtype="float64")
    assert edge_list(path) == list(map(tuple, EDGES[1:])) and not caplog.text


def test_sheets_as_edges_node_data_and_drop_list(book, run):
    day = datetime.datetime(2024, 3, 1, 9, 30)
    people = [["id", "zip", "born", "ok", "score"], [1, "02134", day, True, 1.5], [2, "10001", None, False, None]]
    book(Knows=[["src", "dst"], [1, 2], [2, 3], [3, 1]], People=[*people, [3, "94110", day, True, 2]], Gone=[[3]])
    assert "'book.xlsx#Knows'" in run("book.xlsx").messages
    assert "has the sheets" in run("book.xlsx#Other").messages
    graph = run("book.xlsx#Knows --node-data book.xlsx#people").graph
    assert edge_list(graph) == [(1, 2), (2, 3), (3, 1)]
    data = graph.node_data
    assert labels_of(data["zip"]) == ["02134", "10001", "94110"] and data["ok"][:].tolist() == [True, False, True]
    np.testing.assert_array_equal(data["score"][:], [1.5, np.nan, 2])
    assert data["born"][:].view(f"M8[{data['born'].time_unit}]").tolist() == [day, None, day]
    assert edge_list(run("book.xlsx#Knows --drop-nodes book.xlsx#Gone").graph) == [(1, 2)]
    book("pairs.xlsx", Pairs=[["src", "dst"], [2, 3]])
    assert edge_list(run("book.xlsx#Knows --drop-edges pairs.xlsx").graph) == [(1, 2), (3, 1)]


def test_a_sheet_of_notes_is_passed_over(book, path):
    gformat.convert(book(Readme=[["made", "by hand"]], Edges=[[0, 1], [1, 2]]), path)
    assert edge_list(path) == [(0, 1), (1, 2)]


def test_a_cell_that_spans_rows(book, path):
    gformat.convert(book(merged="A2:A3", Edges=[["src", "dst"], ["a", "b"], [None, "c"]]), path)
    assert edge_list(path) == [("a", "b"), ("a", "c")]


def test_a_matrix(book, path):
    gformat.convert(book(Roads=[[None, "a", "b"], ["a", 0, 3], ["b", 0, 0]]), path, format="matrix")
    assert edge_list(path) == [("a", "b", 3)]


def test_bad_workbooks(book, run, tmp_path):
    book(Edges=[[], ["src", "dst", "weight"], [0, 1, 2], [1, 2, "#DIV/0!"]])
    assert "line 4" in run("book.xlsx").messages
    (tmp_path / "cut.xlsx").write_bytes((tmp_path / "book.xlsx").read_bytes()[:-100])
    assert "cut off" in run("cut.xlsx").messages
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = workbook.active["XFD1048576"] = 1
    workbook.save("wide.xlsx")
    assert "limit" in run("wide.xlsx").messages


@pytest.mark.parametrize("rounded", [1234567890123450, 1234567890123450000, 2**60 + 1])
def test_an_id_that_excel_has_rounded_is_refused(book, run, rounded):
    book(Edges=[["src", "dst"], [1, 2], [1, rounded]])
    result = run("book.xlsx")
    assert result.graph is None and "line 3" in result.messages


DAYS = [datetime.datetime(2024, 3, 1), datetime.datetime(1950, 4, 2, 9, 30)]
DATED = [["src", "dst", "weight", "since"], ["Zoë", "bo", 1.5, DAYS[0]], ["bo", "007", 2, DAYS[1]]]


def assert_dated(file, path):
    gformat.convert(file, path)
    assert edge_list(path) == [tuple(row[:3]) for row in DATED[1:]]
    assert gformat.open(path).edge_data["since"].view("M8[us]").tolist() == DAYS


def write_xls(file):
    workbook = xlwt.Workbook()
    sheet = workbook.add_sheet("Edges")
    for row, cells in enumerate(DATED):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell, xlwt.easyxf(num_format_str="D-MMM-YY" if cell in DAYS else "General"))
    workbook.save(file)


def write_xlsb(file):
    with pyxlsbwriter.XlsbWriter(file) as workbook:
        workbook.add_sheet("Edges")
        workbook.write_sheet(DATED)


def write_ods(file):
    pd.DataFrame(DATED[1:], columns=DATED[0]).to_excel(file, engine="odf", index=False)


@pytest.mark.parametrize(("suffix", "write"), [("xls", write_xls), ("xlsb", write_xlsb), ("ods", write_ods)])
def test_the_other_kinds_of_workbooks(tmp_path, path, suffix, write):
    write(str(tmp_path / f"book.{suffix}"))
    assert_dated(tmp_path / f"book.{suffix}", path)


@pytest.mark.parametrize("epoch", [1899, 1904])
@pytest.mark.parametrize("number_format", ["mm-dd-yy", "dd.mm.yyyy", "[$-409]mmmm d, yyyy;@", 'yyyy"年"m"月"', 31, 57])
def test_what_is_formatted_as_a_date_is_one(tmp_path, path, number_format, epoch):
    """31 and 57 are built into the East Asian editions of Excel."""
    workbook = openpyxl.Workbook()
    if epoch == 1904:
        workbook.epoch = datetime.datetime(1904, 1, 1)
    for row in DATED:
        workbook.active.append(row)
    for cell in workbook.active["D"][1:]:
        cell.number_format = number_format if isinstance(number_format, str) else "mm-dd-yy"
    workbook.save(tmp_path / "first.xlsx")
    with zipfile.ZipFile(tmp_path / "first.xlsx") as first, zipfile.ZipFile(tmp_path / "book.xlsx", "w") as second:
        for name in first.namelist():
            built_in = number_format if isinstance(number_format, int) else 14
            second.writestr(name, first.read(name).replace(b'numFmtId="14"', b'numFmtId="%d"' % built_in))
    assert_dated(tmp_path / "book.xlsx", path)
