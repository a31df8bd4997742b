"""Files that break a rule of the preamble or the header (P and H)."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from functools import partial

from tools.conformance import model as m
from tools.conformance.cases import Case, invalid
from tools.conformance.flatbuffer import REQUIRED, Buffer, Style
from tools.conformance.packing import SLOT_A, SLOT_B, Image
from tools.conformance.samples import blobs, nodes, small, updated

_TABLES = {
    "Header": "",
    "Entry": "metadata.0.",
    "NodeType": "node_types.0.",
    "IdMap": "node_types.0.ids.",
    "Relation": "relations.0.",
    "Layout": "relations.0.csc.",
    "Column": "relations.0.csc.indices.",
}


def cases() -> Iterator[Case]:
    for group in (_start, _slots, _bounds, _alignments, _contents):
        yield from group()


def _every_table() -> m.Graph:
    graph = small()
    graph.node_types[0].ids = nodes(ids=range(5)).node_types[0].ids
    graph.metadata = {"k": "v"}
    graph.graph_id = "id"
    graph.required_to_update = ["later"]
    return graph


def _start() -> Iterator[Case]:
    good = Image().commit(nodes()).read()
    yield invalid("P1-empty", "The file is empty.", b"")
    yield invalid("P1-short", "The file ends inside the magic.", good[:7])
    yield invalid("P1-first-byte", "The magic has lost its high bit.", b"\x09" + good[1:])
    yield invalid("P1-last-byte", "The magic's last byte is wrong.", good[:7] + b"\0" + good[8:])
    yield invalid("P2-magic-only", "The file ends after the magic.", good[:8])
    yield invalid("P2-one-short", "The preamble lacks its last byte.", good[:4159])
    for version in (0, 2, 0x1000001):
        patch = {8: struct.pack("<I", version)}
        yield invalid(f"P3-version-{version}", f"The version is {version}.", nodes(), patch=patch)
    yield invalid("P6-one-short", "The file lacks its last byte.", good[:-1])


def _slots() -> Iterator[Case]:
    torn = {SLOT_A + 40: bytes(8), SLOT_B + 40: bytes(8)}
    yield invalid("P4-checksums", "Both slots have a wrong checksum.", nodes(), patch=torn)
    yield invalid("P4-generation-0", "Both slots have generation 0.", nodes(), slot={"generation": 0})
    image = updated()[2]
    image.set_slot(SLOT_A, image.slots[0] | {"generation": 2})
    yield invalid("P5-two-headers", "Both slots have generation 2, each with a good header of its own.", image.read())
    image = Image().commit(nodes())
    image.put(image.end, bytes(8))
    image.set_slot(SLOT_B, image.slots[0] | {"length": image.end})
    yield invalid("P5-two-lengths", "The slots differ in the committed length only.", image.read())
    yield invalid("P6-vast", "The committed length is 2^63.", nodes(), slot={"length": 2**63})
    yield invalid("P6-older-slot-fits", "Only the older slot's length is there.", _half_updated().read()[:-1])
    yield invalid("P7-unaligned", "The header starts at 4,164.", nodes(), header_offset=4164)
    yield invalid("P7-in-preamble", "The header lies between the slots.", nodes(), header_offset=128)
    yield invalid("P7-too-short", "The header is 7 bytes long.", nodes(), slot={"header_size": 7})
    length = Image().commit(nodes()).end - 1
    yield invalid("P7-uncommitted", "The header's last byte is not committed.", nodes(), slot={"length": length})
    yield invalid("P7-offset-wraps", "The header starts at 2^64 - 8.", nodes(), slot={"header_offset": 2**64 - 8})
    yield invalid("P7-size-wraps", "The header has 2^64 - 8 bytes.", nodes(), slot={"header_size": 2**64 - 8})
    yield invalid(
        "H1-checksum", "The slots give a wrong checksum for the header.", nodes(), slot={"header_checksum": 1}
    )
    data = _half_updated().read().replace(b"rank", b"tank")
    yield invalid("H1-older-header-good", "The current header is damaged, and the older one is not.", data)


def _half_updated() -> Image:
    image = updated()[2]
    image.set_slot(SLOT_B, image.slots[0])
    return image


def _bounds() -> Iterator[Case]:
    def put(name: str, about: str, place: str, path: str, code: str, value: int, skipped: int = 0) -> Case:
        def change(buffer: Buffer) -> None:
            buffer.put(getattr(buffer, place)[path] + skipped, code, value)

        return invalid(f"H2-{name}", about, _every_table(), buffer=change)

    yield put("identifier", "The identifier is GFMU.", "fields", "", "B", ord("U"), 7)
    for table, key in REQUIRED:
        name = f"H2-no-{table.lower()}-{key.replace('_', '-')}"
        if table in _TABLES:  # the others belong to features
            yield invalid(name, f"`{table}.{key}` is missing.", _every_table(), header={_TABLES[table] + key: None})
    targets = {"root": "", "table": "relations.0.csc", "item": "relations.0", "vector": "dims", "string": "graph_id"}
    for what, path in targets.items():
        yield put(f"{what}-outside", f"The offset to the {what} leads past the header.", "fields", path, "I", 1 << 20)
        yield put(f"{what}-offset-0", f"The offset to the {what} is 0.", "fields", path, "I", 0)
    yield put(
        "offset-wraps", "An offset leads backwards, if it wraps at 32 bits.", "fields", "graph_id", "I", 2**32 - 4
    )
    yield put("vtable-before", "A vtable lies before the header.", "things", "relations.0", "i", 1 << 20)
    yield put("vtable-behind", "A vtable lies behind the header.", "things", "relations.0", "i", -(2**31))
    yield put("vtable-too-long", "A vtable runs past the header.", "vtables", "relations.0", "H", 0xFFFE)
    yield put("vtable-odd", "A vtable's size is odd.", "vtables", "metadata.0", "H", 9)
    yield put("field-outside", "`num_edges` lies past the header.", "vtables", "relations.0", "H", 0xFFF8, 10)
    yield put("vector-too-long", "`keys` runs past the header.", "things", "keys", "I", 2000)
    yield put("vector-size-wraps", "The size of `dims` wraps at 32 bits.", "things", "dims", "I", 2**29 + 6)
    yield put("string-too-long", "A string has 2^32 - 1 bytes.", "things", "graph_id", "I", 2**32 - 1)
    yield put("string-unended", "A string ends with no zero byte.", "things", "graph_id", "B", 1, 6)
    yield put("update-feature", "An ignored string has no zero byte.", "things", "required_to_update.0", "B", 1, 9)

    def cut(buffer: Buffer) -> None:
        buffer.put(buffer.fields["graph_id"], "I", len(buffer.data) + -len(buffer.data) % 4 - buffer.fields["graph_id"])
        buffer.data += bytes(-len(buffer.data) % 4) + b"\4\0\0\0last"

    about = "A string's zero byte lies just behind the header."
    yield invalid("H2-string-at-end", about, nodes(), {"graph_id": "id"}, buffer=cut, patch={5000: b"\0"})


def _alignments() -> Iterator[Case]:
    skews = {
        "vtable": ("metadata.0#vtable", 1, "A vtable"),
        "table": ("metadata.0", 2, "A table"),
        "vector": ("keys", 2, "The length of a vector of bytes"),
        "string": ("graph_id", 1, "The length of a string"),
        "scalar": ("relations.0.num_edges", 4, "A `ulong` field"),
        "numbers": ("node_types.0.bounds", 4, "A vector of `ulong`"),
        "segments": ("segments", 4, "The vector of `Segment`"),
        "partitions": ("relations.0.csc.partitions", 4, "A vector of `Partition`"),
    }
    for name, (path, size, what) in skews.items():
        about = f"{what} lies {size} past a multiple of its alignment."
        yield invalid(f"H2-unaligned-{name}", about, _every_table(), style=Style(skew={path: size}))


def _contents() -> Iterator[Case]:
    shared = partial(invalid, style=Style(shared=True))
    about = "Five offsets lead to one string of 1,000 bytes."
    yield shared("H3-shared-string", about, nodes(), {"required_to_update": ["f" * 1000] * 5})
    types = [m.NodeType(f"t{i}", 0, [0] * 201) for i in range(5)]
    yield shared("H3-shared-vector", "Five node types share their 201 bounds.", m.Graph(types, [], [1] * 200))
    texts = {
        "continuation": ("graph_id", b"a\x80"),
        "cut": ("metadata.0.value", b"\xe2\x82"),
        "overlong": ("metadata.0.key", b"\xc0\xaf"),
        "overlong-3": ("relations.0.name", b"\xe0\x9f\xbf"),
        "surrogate": ("node_types.0.name", b"\xed\xa0\x80"),
        "too-high": ("required_to_update.0", b"\xf4\x90\x80\x80"),
        "ignored-field": ("relations.0.csc.indices.tag", b"\xff"),
    }
    for name, (path, text) in texts.items():
        yield invalid(f"H4-{name}", f"`{path}` has the bytes {text.hex(' ')}.", _every_table(), header={path: text})
    features = {"required_to_read": ["time-travel"]}
    yield invalid("H5-feature", "The file needs the feature `time-travel`.", blobs(), header=features)
    orders = {"falling": "ba", "repeated": "aa", "prefix-last": ["ab", "a"], "utf-16-order": "🌳\ufeff"}
    for name, keys in orders.items():
        entries = [{"key": key, "value": "v"} for key in keys]
        yield invalid(f"H6-{name}", f"The metadata keys are {list(keys)!a}.", blobs(), header={"metadata": entries})
