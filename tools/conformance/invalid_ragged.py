"""Files that break a rule on ragged data, declarations or the build record."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from tools.conformance import model as m
from tools.conformance.blocks import zeros_frame
from tools.conformance.building import RaggedValues, Values, labels, part, texts
from tools.conformance.cases import CSC, CSR, DATA, Case, edited, invalid
from tools.conformance.features import (
    NOTES,
    QUANTIZED,
    RAGGED,
    SENTENCES,
    declared,
    requiring,
    with_build_record,
    with_notes,
    with_ragged,
)
from tools.conformance.samples import BOTH, nodes, small

_OFFSETS = f"{DATA}.offsets"


def cases() -> Iterator[Case]:
    for group in (_header, _columns, _declarations, _arrays):
        yield from group()


def _header() -> Iterator[Case]:
    for name in ("options", "inputs"):
        about = f"The keys of the build record's {name} repeat."
        entries = [{"key": "a", "value": ""}] * 2
        yield invalid(f"H6-build-{name}", about, with_build_record(), header={f"build.{name}": entries})
    yield invalid("H7-ragged-data", "`ragged-data` is used, but not listed.", with_ragged(), {"required_to_read": []})
    unlisted = {"required_to_update": []}
    yield invalid("H8-build-record", "`build-record` is used, but not listed.", with_build_record(), unlisted)
    yield invalid("H8-reverse", "A reverse is named without `declarations`.", small(), {"relations.0.reverse": 0})
    timed = nodes(data={"t": Values(range(5), m.INT64, {"is_time": True})})
    yield invalid("H8-time", "A time is declared without `declarations`.", timed)


def _columns() -> Iterator[Case]:
    good = with_ragged()
    yield invalid("G10-no-offsets", "A text column has no `offsets`.", good, {_OFFSETS: None})
    yield invalid("G10-offsets-name", "An entry of `offsets` is no name.", good, header={f"{_OFFSETS}.0": 99})
    yield invalid("G11-offsets", "A present partition lacks its offsets.", good, {f"{_OFFSETS}.0": None})
    hollow = with_ragged(text=texts(["", "", "x", "y", "z"]))
    about = "A partition whose rows are all empty lacks its values."
    yield invalid("G11-ragged-values", about, hollow, {f"{DATA}.arrays.0": None})
    for name, offsets in {"length": m.array([0, 7], m.INT64), "dtype": m.array([0, 7, 7], m.INT32)}.items():
        yield invalid(f"G12-offsets-{name}", f"The offsets have another {name}.", good, {f"{_OFFSETS}.0": offsets})
    about = "A column holds text in CSC, and bytes in CSR."
    yield invalid("G15-kind", about, with_notes(), {f"{CSR}.data.0.kind": m.BYTES})
    lists = requiring(small(data={"time": RaggedValues([[1]] * 7, m.INT64)}), RAGGED)
    yield invalid("G16-ragged", "The rows are ordered by a `time` of lists.", lists, {f"{CSC}.row_order": m.TIME})

    fixed = nodes(data={"x": Values(range(5), m.UINT8)})
    yield invalid("G21-fixed", "A fixed column has `offsets`.", fixed, {_OFFSETS: [None, None]})
    tagged = with_ragged(text=texts(SENTENCES, tag="side"))
    yield invalid("G21-values-alone", "Tagged values lack their offsets.", tagged, {f"{_OFFSETS}.0": None})
    yield invalid("G21-offsets-alone", "Tagged offsets lack their values.", tagged, {f"{DATA}.arrays.0": None})
    wide_text = with_ragged(text=RaggedValues([[65]] * 5, m.INT32, kind=m.TEXTS))
    yield invalid("G21-text-dtype", "A text column is of Int32.", wide_text)
    pairs = with_ragged(x=RaggedValues([[[1, 2]]] * 5, m.UINT8, kind=m.BYTES, row_shape=(2,)))
    yield invalid("G21-bytes-shape", "A column of bytes has a row shape.", pairs)
    nothing = with_ragged(x=RaggedValues([[[]]] * 5, m.INT32, row_shape=(0,)))
    yield invalid("G21-zero-shape", "The values of a list have the shape [0].", nothing)
    codes = RaggedValues([[[1]]] * 5, m.UINT8, {"quantization": m.Quantization(8, [1], [0], [1])}, row_shape=(1,))
    yield invalid("G21-quantized", "A list is quantized.", requiring(with_ragged(x=codes), QUANTIZED))


def _declarations() -> Iterator[Case]:
    good = declared()
    yield invalid("G22-no-relation", "Of 3 relations, number 3 is a reverse.", good, {"relations.1.reverse": 3})
    yield invalid("G22-one-way", "A reverse does not name its relation back.", good, {"relations.2.reverse": None})
    itself = {"relations.0.reverse": 0, "relations.2.reverse": None}
    yield invalid("G22-types", "A relation between two node types is its own reverse.", good, itself)
    both = {f"{side}.data.1.is_time": True for side in (CSC, CSR)}
    yield invalid("G23-two", "Two columns are declared as the time.", good, both)
    yield invalid("G23-one-layout", "Only CSC declares a time.", good, {f"{CSR}.data.0.is_time": False})
    unfit = {
        "shape": Values([[1, 2]] * 5, m.INT64, {"is_time": True}),
        "categories": Values([0] * 5, m.INT8, {"is_time": True, "labels": labels("noon")}),
        "ragged": RaggedValues([[1]] * 5, m.INT64, {"is_time": True}),
    }
    for name, values in unfit.items():
        timed = replace(with_ragged(t=values), required_to_update=["declarations"])
        yield invalid(f"G23-{name}", "The declared time does not hold single numbers.", timed)


def _arrays() -> Iterator[Case]:
    good = with_ragged()
    for name, offsets in {"start": [1, 7, 7], "fall": [0, 8, 7], "negative": [0, -1, 7], "end": [0, 6, 6]}.items():
        about = f"Over 7 bytes, the offsets are {offsets}."
        yield invalid(f"I16-{name}", about, good, {f"{_OFFSETS}.0": m.array(offsets, m.INT64)})
    size = 2**26 + 8
    zeros = m.Array(m.INT64, (size // 8,), bytes(size), codec=m.ZSTD, compress=zeros_frame)
    long_row = {f"{DATA}.arrays.0": zeros, f"{_OFFSETS}.0": m.array([0, 0, size // 8], m.INT64)}
    yield invalid("I16-long", "A row has 2^26 + 8 bytes.", with_ragged(x=RaggedValues([[1]] * 5, m.INT64)), long_row)
    about = "A tagged column of a part has offsets that fall."
    cut = part(with_ragged(text=texts(SENTENCES, tag="side")), [0, 1], [1, 0])
    yield invalid("I16-side-file", about, cut, {f"{_OFFSETS}.0": m.array([0, 8, 7], m.INT64)})
    yield invalid("I17-bytes", "A text is not UTF-8.", with_ragged(text=texts(["a", "b", b"\xff", "d", "e"])))
    yield invalid("I17-cut", "An offset cuts a character in two.", good, {f"{_OFFSETS}.0": m.array([0, 3, 7], m.INT64)})

    other = requiring(small(layouts=BOTH, data={"note": texts(["on", "e", *NOTES[2:]])}), RAGGED)
    same = requiring(small(layouts=BOTH, data={"note": texts(NOTES)}), RAGGED)
    about = "The texts of two edges are cut at another byte in CSR than in CSC."
    yield invalid("I6-ragged", about, edited(same, {CSR: other.relations[0].csr}))
    genres = RaggedValues([[0], [], [0, 1], [], []], m.INT8, {"labels": labels("action")})
    yield invalid("I10-list", "A list has a code without a category.", with_ragged(genres=genres))
