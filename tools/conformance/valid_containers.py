"""Valid files that differ in how they are stored."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import zstandard

from tools.conformance import model as m
from tools.conformance.blocks import frame
from tools.conformance.building import Edges, Values, graph, node_type, stored_as
from tools.conformance.cases import Case, edited, valid
from tools.conformance.flatbuffer import Buffer, Style
from tools.conformance.packing import SLOT_A, SLOT_B, Image, header_first
from tools.conformance.samples import BOTH, WEIGHTS, blobs, full, noise, small, updated


def cases() -> Iterator[Case]:
    example = stored_as(graph(node_type([0, 3]), Edges([(0, 1), (0, 2), (1, 2)])), block_size=64)
    yield valid("example", "The worked example of spec.md.", example, header_first(example))
    for group in (_placement, _headers, _blobs, _codecs, _slots):
        yield from group()


def _placement() -> Iterator[Case]:
    for unit in (1, 3, 100):
        aligned = replace(small(weights=WEIGHTS), segment_alignment=unit, named={"blobs/odd": m.array(noise(5))})
        aligned.named["blobs/plain"] = m.array(noise(3), alignment=7 * unit)
        yield valid(f"alignment-{unit}", f"The segment alignment is {unit}; one blob has 7 times that.", aligned)
    aligned = replace(blobs(a=m.array(noise(250), alignment=384), b=m.array(b"b")), segment_alignment=128)
    yield valid("alignment-384", "250 bytes at the alignment 384, as in spec.md.", aligned, header_first(aligned))
    scattered = blobs(a=m.array(noise(20), offset=4400, table_offset=4160), b=m.array(noise(9), offset=4176))
    scattered.unnamed = [m.array(noise(12))]
    image = Image().commit(scattered)
    for offset, size in (12, 52), (112, 40), (4144, 16), (4200, 100), (image.end, 33):
        image.put(offset, noise(size))
    about = "A table before its segment, a segment without a name, and noise in all kinds of unused bytes."
    yield valid("unused-bytes", about, scattered, image)


def _headers() -> Iterator[Case]:
    styles = {
        "unknown-fields": ("Every table has three fields that the schema lacks.", Style(later_fields=True)),
        "header-defaults": ("Scalars are written even where they have their default.", Style(defaults=True)),
        "header-vtables-behind": ("Each vtable follows its table.", Style(vtables_behind=True)),
        "header-shared": ("Equal strings and vectors are stored once.", Style(shared=True)),
    }
    for name, (about, style) in styles.items():
        yield valid(name, about, full(), Image().commit(full(), style))
    bare = blobs()
    image = Image()
    optional = {"metadata": [], "graph_id": "", "required_to_read": [], "required_to_update": []}
    header = edited(image.add_arrays(bare), optional | {"node_types.0.data": []})
    image.add_header(bytes(Buffer(header, Style(skew={"segments": 4, "dims": 4})).data))
    about = "Optional vectors and strings are there but empty, and empty vectors of 8-byte items are aligned to 4."
    yield valid("header-empty-vectors", about, bare, image)
    locked = replace(small(), required_to_update=["a-later-index"])
    yield valid("unknown-update-feature", "`required_to_update` lists a feature, which readers ignore.", locked)
    texts = {
        "": "empty key",
        "__proto__": "",
        "a": 'quote " slash \\ line \n',
        "a\0": "\0\x1f\x7f",
        "\ufeff": "\ufeffé",
    }
    texts["🌳"] = "UTF-16 would put this key before U+FEFF"
    named = edited(small(), {"metadata": texts, "node_types.0.name": 'a "b"\n', "relations.0.name": "\ufeff→"})
    yield valid("texts", "Metadata and names with control characters, quotes and byte order marks.", named)


def _blobs() -> Iterator[Case]:
    shared = m.array(noise(24), alignment=24)
    arrays = {
        "": m.array(b"the empty key"),
        "__proto__": m.array([True, False], m.BOOL),
        "bytes": shared,
        "bytes/as matrix": m.Array(m.INT32, (2, 3), b"", segment_of=shared),
        "empty": m.array(b""),
        "k" * 1018: m.array(b"the longest key"),
        "most items": m.Array(m.FLOAT64, (0, 2**59 - 1), b""),
        "scalar": m.array(2.5, m.FLOAT64),
        "sixteen dimensions": m.Array(m.UINT8, (1,) * 15 + (2,), b"16"),
        "\ufeff": m.array(b"before the tree"),
        "🌳": m.array(b"after the mark"),
    }
    held = blobs(**arrays)
    held.named |= {"blobs": m.array(b"no blob"), "other/name": m.array(b"nor this")}
    yield valid("blobs", "Blobs at the limits of keys and shapes, two on one segment, and two other names.", held)


def _codecs() -> Iterator[Case]:
    pairs = [(i * 7 % 40, i * i % 37) for i in range(90)]
    data = {"x": Values([[i * 1000 - 9, 2**63 - 1 - i] for i in range(40)], m.INT64)}
    edges = Edges(pairs, BOTH, weights=Values([i / 8 for i in range(90)], m.FLOAT16))
    larger = graph(node_type([0, 25, 40], data=data, ids=[f"n{i}" for i in range(40)], kind=m.TEXT), edges)
    for codec, name in enumerate(("raw", "zstd", "shuffle", "delta")):
        about = f"Every array has the codec {codec}, in blocks of 64 bytes."
        yield valid(f"codec-{name}", about, stored_as(larger, codec=codec, block_size=64))
    widths = {
        f"codec {codec} width {width}": m.array(noise(152, width), m.INT32, codec=codec, width=width, block_size=128)
        for codec in (m.SHUFFLE, m.DELTA)
        for width in (1, 2, 4, 8)
    }
    widths["raw"] = m.array(noise(8), width=3)
    yield valid("codec-widths", "Each width over Int32 items, with differences that wrap.", blobs(**widths))
    text = b"".join(b"node %d links to node %d; " % (i, i * i % 97) for i in range(60))
    frames = {
        "checksum": m.array(text, codec=m.ZSTD, compress=zstandard.ZstdCompressor(write_checksum=True).compress),
        "longest": m.array(noise(63), codec=m.ZSTD, block_size=64, compress=partial(frame, empty_blocks=39)),
        "run": m.array(b"\7" * 900, codec=m.ZSTD, compress=lambda _: frame(bytes(900))[:9] + b"\x23\x1c\0\7"),
        "window": m.array(noise(70), codec=m.ZSTD, compress=partial(frame, head=b"\x80\0\x46\0\0\0")),
    }
    about = "Frames with a content checksum, with empty blocks up to the size limit, with a run, and with a window."
    yield valid("codec-frames", about, blobs(**frames))
    widest = m.array(noise(70), codec=m.ZSTD, compress=partial(frame, head=b"\x80\x68\x46\0\0\0"))
    yield valid("codec-window", "A frame with the largest window, of 2^23 bytes.", blobs(a=widest))
    unknown = full()
    for key, stored in unknown.arrays().items():
        if key.endswith(("weights", "note", "ids/offsets", "labels/data/1")) or "csr/1" in key:
            stored.codec = m.UNKNOWN
            stored.width = 0
            stored.compress = lambda block: noise(len(block) // 2 + 1)
    about = "The weights, a blob, labels, the ids' offsets and a partition of CSR have a codec that version 1 lacks."
    yield valid("unknown-codec", about, unknown)


def _slots() -> Iterator[Case]:
    old, new, both = updated()
    first, second = both.slots
    yield valid("updated", "An update added a column and replaced a blob and the metadata.", new, both, 2)
    for name, offset in ("a", SLOT_A), ("b", SLOT_B):
        image = copy.deepcopy(both)
        image.set_slot(offset, first)
        yield valid(f"updated-slot-{name}-older", f"Slot {name.upper()} still has generation 1.", new, image, 2)
        image.put(SLOT_A + SLOT_B - offset + 44, bytes(4))
        about = f"Only slot {name.upper()} is valid, with generation 1; the other was torn by an update."
        yield valid(f"updated-slot-{name}-alone", about, old, image)
    image = copy.deepcopy(both)
    image.set_slot(SLOT_A, first | {"generation": 2**63})
    image.set_slot(SLOT_B, second | {"generation": 2**63 + 1})
    yield valid("updated-often", "The generations are 2^63 and 2^63 + 1.", new, image, 2**63 + 1)
    image.set_slot(SLOT_A, second | {"generation": 0})
    image.set_slot(SLOT_B, first)
    yield valid("slot-generation-0", "Slot A has the right checksum, but generation 0.", old, image)
