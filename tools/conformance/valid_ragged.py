"""Valid files with ragged data, declarations or a build record."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from tools.conformance import model as m
from tools.conformance.blocks import frame
from tools.conformance.building import RaggedValues, labels, node_type, part, stored_as, texts
from tools.conformance.cases import CSC, DATA, Case, edited, valid
from tools.conformance.features import (
    NOTES,
    RAGGED,
    SENTENCES,
    declared,
    requiring,
    sparse,
    wide,
    with_build_record,
    with_notes,
    with_ragged,
    with_retired,
)
from tools.conformance.flatbuffer import Style
from tools.conformance.packing import Image
from tools.conformance.samples import BOTH, nodes, small


def cases() -> Iterator[Case]:
    yield from _ragged()
    yield from _declared()


def _ragged() -> Iterator[Case]:
    yield valid("ragged-text", "Texts, of which one is empty and one holds a zero byte.", with_ragged())
    pictures = texts([b"\xff\xd8", b"\0", b"", b"\x89PNG", b""], m.BYTES)
    yield valid("ragged-bytes", "Bytes that are not UTF-8.", with_ragged(picture=pictures))
    lists = with_ragged(
        tokens=RaggedValues([[1, -2, 3], [], [2**53 + 1], [5, 5], []], m.INT64),
        scores=RaggedValues([[0.5], [1.5, -2], [], [], [0.25]], m.FLOAT16),
        flags=RaggedValues([[True], [], [False, True], [], []], m.BOOL),
        points=RaggedValues([[[1, 2]], [], [[3, 4], [5, 6]], [], [[7, 8]]], m.FLOAT32, row_shape=(2,)),
        visits=RaggedValues([[0, 86400], [], [], [-(2**63)], [1700000000]], m.INT64, {"time_unit": "s"}),
        genres=RaggedValues([[0, 2], [1], [], [-1, 0], []], m.INT8, {"labels": labels("action", "comedy", "drama")}),
    )
    yield valid("ragged-lists", "Lists of integers, floats, booleans, vectors, times and categories.", lists)
    hollow = requiring(nodes([0, 2, 2, 5], data={"text": texts(["", "", "x", "", ""])}), RAGGED)
    yield valid("ragged-empty", "One partition has only empty rows, and one has no nodes.", hollow)
    yield valid("ragged-edges", "Texts on edges, in both layouts.", with_notes())
    spread = requiring(sparse(wide(layouts=BOTH, data={"note": texts(NOTES)})), RAGGED)
    yield valid("ragged-sparse", "Texts on the edges of sparse rows.", spread)
    packed = stored_as(with_ragged(text=texts([text * 40 for text in SENTENCES])), codec=m.ZSTD, compress=frame)
    yield valid("ragged-compressed", "Texts that cross compressed blocks.", stored_as(packed, block_size=64))
    tagged = with_ragged(text=texts(SENTENCES, tag="side"))
    yield valid("ragged-part", "A part whose tagged texts lie in the other partition.", part(tagged, [1, 0], [0, 1]))
    retired = with_retired()
    retired.node_types[0].data += node_type([0, 4, 6, 7], data={"name": texts(["a", "", "c", "d", "", "", "g"])}).data
    yield valid("ragged-retired", "The texts of retired nodes are empty.", requiring(retired, RAGGED))
    unknown = edited(with_ragged(), {f"{DATA}.kind": m.UNKNOWN, f"{DATA}.offsets.0": m.array([9, 1, 0], m.INT64)})
    yield valid("ragged-unknown-kind", "A column of an unknown kind, whose offsets no invariant covers.", unknown)
    ignored = edited(small(), {f"{CSC}.indices.kind": m.TEXTS, f"{CSC}.indices.is_time": True})
    yield valid("ragged-ignored", "`indices` has a `kind` and `is_time`, which only data columns use.", ignored)


def _declared() -> Iterator[Case]:
    yield valid("declared", "Relations that name their reverses, and declared times.", declared())
    yield valid("build-record", "A record of two options and two inputs.", with_build_record())
    bare = replace(with_build_record(), build={"options": {}, "inputs": {}})
    yield valid("build-record-empty", "A record with nothing in it.", bare)
    everything = replace(declared(), build=with_build_record().build)
    everything.required_to_update.append("build-record")
    about = "Declarations and a build record, and in every table three fields that the schema lacks or skips."
    yield valid("declared-all", about, everything, Image().commit(everything, Style(later_fields=True)))
