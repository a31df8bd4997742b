"""Binary values as text, so that they can be ids and categories, and join the ids of a text file."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gformat._store.strings import Strings

_UUID_BYTES = 16
_UTF8 = (
    r"\A(?:[\x00-\x7f]|[\xc2-\xdf][\x80-\xbf]"
    r"|(?:\xe0[\xa0-\xbf]|[\xe1-\xec\xee\xef][\x80-\xbf]|\xed[\x80-\x9f])[\x80-\xbf]"
    r"|(?:\xf0[\x90-\xbf]|[\xf1-\xf3][\x80-\xbf]|\xf4[\x80-\x8f])[\x80-\xbf]{2})*\z"
)


def binary_as_text(array: Any) -> Any:
    """Each value gets its text whatever the others are, so an id is the same in every shard and column.

    A value of a fixed size is spelled out. Any other stays as it is if it is UTF-8, since old writers store text so.
    """
    is_fixed = pa.types.is_fixed_size_binary(array.type)
    array = array.cast(pa.large_binary())
    if is_fixed:
        return _spelled_out(array)
    try:
        return array.cast(pa.large_string())
    except pa.ArrowInvalid:
        chosen = pc.if_else(pc.match_substring_regex(array, _UTF8), array, _spelled_out(array).cast(array.type))
        return chosen.cast(pa.large_string())


def _spelled_out(array: Any) -> Any:
    """Sixteen bytes in the 8-4-4-4-12 form of a UUID, and others as `0x` and their hexadecimal digits."""
    raw = Strings.from_arrow(array.fill_null(b"").view(pa.large_string()))
    digits = np.frombuffer(raw.data.tobytes().hex().encode(), np.uint8)
    texts = Strings(2 * raw.offsets, digits).to_arrow()
    uuids = texts
    for index in (20, 16, 12, 8):
        uuids = pc.binary_replace_slice(uuids, index, index, "-")
    is_uuid = pc.equal(pc.binary_length(array), _UUID_BYTES)  # null for a null, which so stays one
    return pc.if_else(is_uuid, uuids, pc.binary_replace_slice(texts, 0, 0, "0x"))
