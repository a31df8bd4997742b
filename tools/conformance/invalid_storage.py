"""Files that break a rule of segments, names or checksums (S, N and C).

Most hold only blobs, so that no rule of the graph comes into play. The first segment starts at 4,160.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from tools.conformance import model as m
from tools.conformance.blocks import FRAME_MAGIC, declaring, frame
from tools.conformance.cases import Case, invalid
from tools.conformance.samples import blobs, noise, small


def cases() -> Iterator[Case]:
    for group in (_sizes, _places, _names, _shapes, _tables, _frames):
        yield from group()


def _blob(size: int = 20, **storage: Any) -> m.Graph:
    return blobs(a=m.array(noise(size), **{"compress": frame} | storage))


def _nameless(**storage: Any) -> m.Graph:
    return replace(blobs(), unnamed=[m.array(noise(20), compress=frame, **storage)])


def _sizes() -> Iterator[Case]:
    for unit in (0, 2**30 + 1, 2**32 + 8):
        about = f"`segment_alignment` is {unit}."
        yield invalid(f"S1-unit-{unit}", about, blobs(), header={"segment_alignment": unit})
    for size in (0, 2**31):
        yield invalid(
            f"S1-alignment-{size}", f"An alignment is {size}.", _blob(), header={"segments.0.alignment": size}
        )
    yield invalid("S1-no-multiple", "An alignment is 12, and `segment_alignment` 8.", _blob(alignment=12))
    yield invalid("S2-offset", "A segment of the alignment 8 starts at 4,164.", _blob(offset=4164))
    yield invalid(
        "S2-odd-alignment", "A segment of the alignment 24 starts at 4,160.", _blob(alignment=24, offset=4160)
    )
    yield invalid("S2-table", "A block table starts at 4,188.", _blob(table_offset=4188))
    for field in ("size", "plain_size"):
        for name, size in ("0", 0), ("vast", 2**62 + 1):
            changes = {f"segments.0.{field}": size}
            name = f"S3-{field.replace('_', '-')}-{name}"
            yield invalid(name, f"A `{field}` is {size}.", _nameless(codec=m.ZSTD), header=changes)
    for size in (0, 32, 96, 2**21):
        yield invalid(f"S3-block-{size}", f"A `block_size` is {size}.", _blob(), header={"segments.0.block_size": size})
    yield invalid(
        "S4-raw", "A raw segment has 20 bytes, but 21 plain.", _nameless(), header={"segments.0.plain_size": 21}
    )
    for codec, width in (m.ZSTD, 0), (m.SHUFFLE, 3), (m.DELTA, 16):
        yield invalid(
            f"S4-width-{width}", f"The codec {codec} has the width {width}.", _blob(48, codec=codec, width=width)
        )
    yield invalid("S4-remainder", "The width 8 does not divide 20 plain bytes.", _blob(codec=m.ZSTD, width=8))


def _places() -> Iterator[Case]:
    yield invalid("S5-segment-in-preamble", "A segment starts at 4,152.", _blob(offset=4152))
    yield invalid("S5-table-in-preamble", "A block table lies at 4,144.", _blob(table_offset=4144))
    behind = partial(invalid, header_offset=4176, slot={"length": 4623})
    yield behind(
        "S5-padding", "The last byte of an extent's padding is not committed.", _blob(offset=4600, table_offset=4160)
    )
    yield behind("S5-table", "The last byte of a block table is not committed.", _blob(8, table_offset=4608))
    for field in ("offset", "table_offset"):
        name = f"S5-{field.replace('_', '-')}-wraps"
        yield invalid(name, f"The `{field}` is 2^64 - 8.", _blob(), header={f"segments.0.{field}": 2**64 - 8})
    vast = {"segments.0.plain_size": 2**62}
    about = "2^62 plain bytes need a table of 2^60 bytes."
    yield invalid("S5-vast-table", about, _nameless(codec=m.ZSTD, block_size=64), header=vast)

    def pair(**storage: Any) -> m.Graph:
        return blobs(a=m.array(b"same" * 4), b=m.array(b"same" * 4, **storage))

    yield invalid("S6-same-extent", "Two segments have the same extent.", pair(offset=4160))
    yield invalid("S6-same-table", "Two segments have the same block table.", pair(table_offset=4176))
    inside = blobs(a=m.array(b"a", alignment=32), b=m.array(bytes(8), offset=4184))
    yield invalid("S6-in-padding", "A segment of zeros lies in the padding of another.", inside)
    inside = blobs(a=m.array(b"a", alignment=32, table_offset=4176))
    yield invalid("S6-table-in-padding", "A block table lies in its segment's padding.", inside)
    inside = replace(blobs(a=m.array(b"GFMT", offset=4180, table_offset=4160)), segment_alignment=1)
    yield invalid("S6-segment-in-header", "A segment is the header's identifier.", inside, header_offset=4176)
    covering = partial(invalid, header_offset=4168, slot={"header_size": 4601 - 4168})
    yield covering(
        "S6-table-in-header", "The header ends with a block table's first byte.", _blob(8, table_offset=4600)
    )


def _names() -> Iterator[Case]:
    def keyed(*keys: str) -> m.Graph:
        return replace(blobs(), named={key: m.array(b"") for key in keys})

    fields = {
        "key-empty": ("key_size", 0),
        "key-outside": ("key_offset", 1),
        "key-wraps": ("key_offset", 2**32 - 1),
        "shape-outside": ("num_dims", 2),
        "shape-wraps": ("dim_offset", 2**32 - 1),
        "segment": ("segment", 1),
    }
    for name, (field, value) in fields.items():
        yield invalid(
            f"N1-{name}", f"The only name has the `{field}` {value}.", _blob(), header={f"names.0.{field}": value}
        )
    about = "A shape without dimensions starts past the end of `dims`."
    yield invalid("N1-scalar-outside", about, blobs(a=m.array(7)), header={"names.0.dim_offset": 1})
    yield invalid("N1-key-long", "A key has 1,025 bytes.", keyed("k" * 1025))
    yield invalid("N1-dimensions", "A shape has 17 dimensions.", blobs(a=m.Array(m.UINT8, (1,) * 17, b"a")))
    yield invalid("N2-byte", "A key has the byte ff.", keyed("a\udcff"))
    yield invalid("N2-surrogate", "A key holds a surrogate.", keyed("\udced\udca0\udc80"))
    yield invalid("N2-split", "`keys` is UTF-8, but a character lies across two keys.", keyed("a\udcc3", "\udca9"))
    orders = {
        "falling": (("a", "b"), "ba"),
        "repeated": (("a", "b"), "aa"),
        "prefix-last": (("aa", "b"), "aaa"),
        "signed-order": (("aa", "b"), "éa"),
        "utf-16-order": (("aaaa", "bbb"), "🌳\ufeff"),
    }
    for name, (keys, text) in orders.items():
        yield invalid(
            f"N3-{name}", f"The two keys, joined, are {text!a}.", keyed(*keys), header={"keys": text.encode()}
        )
    many = keyed(*(f"a/long/shared/prefix/{i:02}" for i in range(70)))
    yield invalid(
        "N3-many", "The last of 70 keys is the one before it again.", many, header={"names.69.key_offset": 68 * 23}
    )


def _shapes() -> Iterator[Case]:
    def shaped(name: str, about: str, dtype: int, shape: tuple[int, ...], size: int) -> Case:
        return invalid(name, f"The shape {list(shape)} {about}.", blobs(a=m.Array(dtype, shape, noise(size))))

    yield shaped("N4-limit", "reaches the limit", m.UINT8, (0, 2**59), 0)
    yield shaped("N4-wraps", "has a product that wraps to 0", m.UINT8, (2**32, 2**32), 0)
    yield shaped("N4-unknown-dtype", "is too large, under an unknown dtype", m.UNKNOWN, (2**30, 2**30), 4)
    yield shaped("N5-too-few", "of Int32 lies over 12 bytes", m.INT32, (2,), 12)
    yield shaped("N5-too-many", "of Int32 lies over 12 bytes", m.INT32, (2, 2), 12)
    yield shaped("N5-no-segment", "has an item, but no segment", m.UINT8, (), 0)
    yield shaped("N5-no-items", "has no items, but a segment", m.UINT8, (4, 0), 4)
    loose = replace(blobs(a=m.array([1, 2], m.INT64, alignment=4)), segment_alignment=4)
    yield invalid("N6-alignment", "Int64 items have the alignment 4, though their offset is a multiple of 8.", loose)


def _tables() -> Iterator[Case]:
    wrong = {"segments.0.checksum": 1}
    yield invalid("C1-checksum", "A segment gives a wrong checksum for its table.", _blob(), header=wrong)
    yield invalid(
        "C1-no-name", "A segment without a name gives a wrong checksum for its table.", _nameless(), header=wrong
    )
    opaque = partial(_blob, 150, codec=m.UNKNOWN, block_size=64, compress=lambda block: block[:10])
    ends = {"zero": [0, 20, 30], "level": [10, 10, 30], "falling": [20, 10, 30], "short": [10, 20, 29]}
    for name, listed in (ends | {"past": [10, 20, 31], "vast": [10, 2**63, 30]}).items():
        yield invalid(f"C2-{name}", f"30 stored bytes of an unknown codec have the ends {listed}.", opaque(ends=listed))
    yield invalid("C2-raw", "Raw blocks of 64 have the ends [63, 100].", _blob(100, block_size=64, ends=[63, 100]))
    long = _blob(64, codec=m.ZSTD, block_size=64, compress=partial(frame, empty_blocks=39))
    yield invalid("C2-too-long", "A good frame for a block of 64 has 193 bytes.", long)
    yield invalid(
        "C3-raw", "The last byte of the last raw block has changed.", _blob(100, block_size=64), patch={4259: b"!"}
    )
    yield invalid(
        "C3-zstd", "A byte of a frame has changed, and it still decodes.", _blob(codec=m.ZSTD), patch={4180: b"!"}
    )
    yield invalid("C3-unknown-codec", "A byte under an unknown codec has changed.", opaque(), patch={4175: b"!"})
    yield invalid("C3-no-name", "A byte of a segment without a name has changed.", _nameless(), patch={4160: b"!"})
    yield invalid("C3-indices", "An edge's source has changed to another node.", small(), patch={4160: b"\3"})
    yield invalid("C5-first", "The first byte of the padding is 1.", _blob(), patch={4180: b"\1"})
    yield invalid("C5-last", "The last byte of a long padding is 1.", _blob(alignment=520), patch={4679: b"\1"})


def _frames() -> Iterator[Case]:
    size = declaring(20)
    encoders: dict[str, tuple[str, Callable[[bytes], bytes]]] = {
        "no-frame": ("is not compressed", lambda block: block),
        "skippable": ("is a skippable frame", lambda block: b"\x50\x2a\x4d\x18\x14\0\0\0" + block),
        "skippable-behind": (
            "has a skippable frame behind it",
            lambda block: frame(block) + b"\x50\x2a\x4d\x18\0\0\0\0",
        ),
        "two-frames": ("has a second, empty frame", lambda block: frame(block) + frame(b"")),
        "byte-behind": ("has a byte behind its frame", lambda block: frame(block) + b"\0"),
        "cut": ("is a frame without its last byte", lambda block: frame(block)[:-1]),
        "magic-only": ("ends after the frame's magic", lambda _: FRAME_MAGIC),
        "dictionary": ("needs the dictionary 7", partial(frame, head=b"\xa1\7" + size[1:])),
        "window": ("needs a window of 2^23 + 2^20 bytes", partial(frame, head=b"\x80\x69" + size[1:])),
        "no-size": ("declares no content size", partial(frame, head=b"\0\0")),
        "other-size": ("declares and holds 19 of 20 bytes", lambda block: frame(block[1:])),
        "vast-size": ("declares 2^40 + 20 bytes", partial(frame, head=declaring(2**40 + 20))),
        "decodes-short": ("declares 20 bytes, but holds 19", lambda block: frame(block[1:], size)),
        "decodes-long": ("declares 20 bytes, but holds 21", lambda block: frame(block + b"!", b"\x80\0" + size[1:])),
        "reserved-type": (
            "has a zstd block of the reserved type",
            lambda block: FRAME_MAGIC + size + b"\xa7\0\0" + block,
        ),
        "content-checksum": ("has a wrong content checksum", lambda block: frame(block, b"\xa4" + size[1:]) + bytes(4)),
    }
    for name, (about, compress) in encoders.items():
        yield invalid(f"C4-{name}", f"A stored block {about}.", _blob(codec=m.ZSTD, compress=compress))
    unknown = blobs(a=m.Array(m.UNKNOWN, (1,), b"data", m.DELTA, compress=lambda block: block))
    yield invalid("C4-unknown-dtype", "A block under an unknown dtype is not compressed.", unknown)
