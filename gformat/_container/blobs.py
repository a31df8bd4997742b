"""Named data that travels with a graph. Equal blobs share a segment, aligned for all who asked."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from gformat._container import dtypes
from gformat._container.dtypes import as_storable
from gformat._container.header import BLOB_PREFIX
from gformat._container.storage import alignment_requests, common_alignment
from gformat._container.stored_array import WINDOW_BYTES, StoredArray
from gformat._runtime.arguments import valid_text
from gformat._runtime.arrays import Array, ArrayLike, DType, as_bytes
from gformat.errors import InputError

if TYPE_CHECKING:
    from gformat._container.writer import ContainerWriter

ATTACHMENTS_KEY = "pyg.attachments"  # of the metadata that says what the blobs of `from_pyg` are
RECIPES_KEY = "pyg.columns"  # the metadata that says which columns make one of PyG's values
ROW_SUFFIX = ".row"  # of the column that gives each node its row in such a blob


@dataclass(frozen=True)
class Blob:
    """Bytes or an array to store under a key, with the alignment that its readers need.

    Args:
        data: Bytes, or an array of any stored dtype.
        align: The number of bytes, or several, that the blob's offset in the file must be a multiple of.

    Example:
        >>> gformat.write("g.gf", [0], [1], blobs={"model": gformat.Blob(b"weights", align=4096)})
        >>> gformat.open("g.gf").blobs["model"].tobytes()
        b'weights'
    """

    data: bytes | bytearray | memoryview | ArrayLike
    align: int | Iterable[int] = ()


BlobLike = Blob | bytes | bytearray | memoryview | ArrayLike
Blobs = Mapping[str, BlobLike] | Iterable[tuple[str, BlobLike]]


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


def collect_blobs(blobs: Blobs | None) -> dict[str, BlobContent]:
    """Checks a mapping, or pairs, of keys and blobs. A key may repeat only with the same content."""
    if isinstance(blobs, Mapping):
        blobs = blobs.items()
    collected: dict[str, BlobContent] = {}
    for name, blob in blobs or ():
        content = _content_of(name, blob)
        first = collected.setdefault(BLOB_PREFIX + valid_text("a blob's key", name), content)
        if (first.digest, first.dtype, first.shape) != (content.digest, content.dtype, content.shape):
            raise InputError(f"the blob key {name!r} is given twice with different contents; rename one")
        first.requests += content.requests
    return dict(sorted(collected.items()))


def _content_of(name: str, blob: BlobLike) -> BlobContent:
    import hashlib  # it loads OpenSSL, which a reader can do without

    if not isinstance(blob, Blob):
        blob = Blob(blob)
    data: Any = blob.data
    if isinstance(data, memoryview):
        data = bytes(data)  # it need not be contiguous
    if isinstance(data, (bytes, bytearray)):
        data = np.frombuffer(data, np.uint8)
    elif not isinstance(data, StoredArray):
        data = as_storable(data, f"the blob {name!r}")
    content = BlobContent(data, data.dtype, data.shape, b"", alignment_requests(blob.align))
    hasher = hashlib.sha256()
    for chunk in content.chunks():
        hasher.update(chunk.data)
    content.digest = hasher.digest()
    return content


def write_blobs(writer: ContainerWriter, blobs: Mapping[str, BlobContent]) -> None:
    storage = writer.storage
    equal: dict[bytes, dict[str, BlobContent]] = {}
    for key, content in blobs.items():
        equal.setdefault(content.digest, {})[key] = content
    for group in equal.values():
        alignment = 1
        for key, content in group.items():
            own_alignment = storage.alignment(key, content.dtype.itemsize, content.requests)
            alignment = common_alignment(key, [alignment, own_alignment])
        level = min(storage.level(key) for key in group)
        *_, last = group.values()
        segment = writer.add_segment(last.chunks(), last.size, alignment, level, last.dtype.itemsize)
        for key, content in group.items():
            writer.add_name(key, dtypes.CODES[content.dtype.name], content.shape, segment)
