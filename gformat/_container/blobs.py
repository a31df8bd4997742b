"""Named data that travels with a graph. Equal blobs share a segment, aligned for all who asked."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from gformat._arguments import valid_text
from gformat._arrays import Array, DType, as_bytes
from gformat._container import dtypes
from gformat._container.dtypes import as_storable
from gformat._container.header import BLOB_PREFIX
from gformat._container.storage import alignment_requests
from gformat._container.stored_array import WINDOW_BYTES, StoredArray
from gformat.errors import InputError

if TYPE_CHECKING:
    from gformat._container.writer import ContainerWriter


@dataclass(frozen=True)
class Blob:
    """Bytes or an array to store under a key, with the alignment, or alignments, that its readers need."""

    data: Any
    align: int | Iterable[int] = ()


@dataclass
class BlobContent:
    data: Array | StoredArray
    dtype: DType
    shape: tuple[int, ...]
    digest: bytes
    requests: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def chunks(self) -> Iterator[Array]:
        if not isinstance(self.data, StoredArray):
            yield as_bytes(self.data)
            return
        for start in range(0, self.size, WINDOW_BYTES):
            yield self.data.read_bytes(start, min(start + WINDOW_BYTES, self.size))


def collect_blobs(blobs: Any) -> dict[str, BlobContent]:
    """Checks a mapping, or pairs, of keys and blobs. A key may repeat only with the same content."""
    collected: dict[str, BlobContent] = {}
    for name, value in blobs.items() if isinstance(blobs, Mapping) else blobs or ():
        blob = value if isinstance(value, Blob) else Blob(value)
        data = blob.data
        if isinstance(data, (bytes, bytearray, memoryview)):
            data = np.frombuffer(bytes(data) if isinstance(data, memoryview) else data, np.uint8)
        elif not isinstance(data, StoredArray):
            data = as_storable(data, f"the blob {name!r}")
        content = BlobContent(data, data.dtype, data.shape, b"", alignment_requests(blob.align))
        hasher = hashlib.sha256()
        for chunk in content.chunks():
            hasher.update(chunk.data)
        content.digest = hasher.digest()
        first = collected.setdefault(BLOB_PREFIX + valid_text("a blob's key", name), content)
        if (first.digest, first.dtype, first.shape) != (content.digest, content.dtype, content.shape):
            raise InputError(f"the blob key {name!r} is given twice with different contents; rename one")
        first.requests += content.requests
    return dict(sorted(collected.items()))


def write_blobs(writer: ContainerWriter, blobs: Mapping[str, BlobContent]) -> None:
    equal: dict[bytes, dict[str, BlobContent]] = {}
    for key, content in blobs.items():
        equal.setdefault(content.digest, {})[key] = content
    for group in equal.values():
        alignment = 1
        for key, content in group.items():
            alignment = writer.storage.alignment(key, content.dtype.itemsize, (alignment, *content.requests))
        level = min(map(writer.storage.level, group))
        segment = writer.add_segment(content.chunks(), content.size, alignment, level, content.dtype.itemsize)
        for key, content in group.items():
            writer.add_name(key, dtypes.CODES[content.dtype.name], content.shape, segment)
