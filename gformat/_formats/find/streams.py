"""An input's bytes: from a file, URL or pipe, compressed or not.

Each compression is one call of its library. pyarrow's streams have no xz, and refuse the windows of `zstd --long`
above 2^27; fsspec's take a zstd stream that is cut off for a whole one. `test_streams.py` has both cases. zlib-ng
unpacks gzip in half the time of Python's own module.
"""

from __future__ import annotations

import bz2
import contextlib
import io
import lzma
import os
import re
import stat
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import IO, Any

import xxhash
import zstandard
from zlib_ng import gzip_ng, zlib_ng

from gformat._container import preamble
from gformat._files.locations import RemotePath, open_file
from gformat._files.remote import RemoteSource, download
from gformat._files.urls import is_http, is_url, without_secrets
from gformat._formats.find.zstd_frames import largest_window
from gformat._runtime.arrays import Array, ArrayLike
from gformat._runtime.messages import file_errors
from gformat._tasks.engines import Engine
from gformat._tasks.spooling import spool_rows
from gformat.errors import GFormatError, InputError

_MAGICS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"\x50\x2a\x4d\x18": "zstd", b"\xfd7zXZ\0": "xz"}
# bzip2's magic is plain text, so it counts only with the start of a block, or of the stream's end.
_MAGICS |= {b"BZh%d%s" % (level, block): "bz2" for level in range(1, 10) for block in (b"1AY&SY", b"\x17rE8P\x90")}
_DECODER_BYTES = {"xz": 65 << 20, "bz2": 4 << 20, "zstd": 1 << 20}  # zstd needs its window besides
_UNPACKING_ERRORS: tuple[Any, ...] = (
    EOFError,
    OSError,
    zlib.error,
    zlib_ng.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    zstandard.ZstdError,
    RuntimeError,  # zipfile's, for passwords and for methods that it lacks
)
_COPY_BYTES = 1 << 20
_WITH_SHEET = re.compile(r"(?i)(.+\.(?:xls[xmb]?|ods))#(.+)")


class Digest(str):
    """Stands for a download among an input's files. A server's dates and tags need not follow the content."""


class RemoteVersion(Digest):
    """Stands for an object that is read in place, by any machine."""

    @staticmethod
    def of(path: RemotePath) -> RemoteVersion:
        info = path.info()
        stamps = [info.get(name) for name in ("size", "ETag", "etag", "generation", "mtime", "created")]
        return RemoteVersion(xxhash.xxh3_128_hexdigest(repr([path, *stamps]).encode()))


@dataclass(frozen=True)
class Stream:
    """A file that can be read again and again, on any machine that shares its folder. Only Parquet may be at a URL."""

    name: str  # for messages
    path: str
    origin: str | None  # the file or URL that it came from; None for a pipe
    compression: str | None = None
    decoder_memory: int = 0
    digest: Digest | None = None  # of a download
    sheet: str | None = None  # of a workbook that was named as `book.xlsx#Sheet`
    workers: Executor | None = None  # that read it in place of this process

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"workers": None}

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Calls a function that reads much of the file for a small result."""
        return self.workers.submit(function, *arguments).result() if self.workers else function(*arguments)

    @property
    def files(self) -> tuple[str, ...]:
        """What a resumed build checks for changes, with `file_stamp`."""
        if self.origin is None:
            return ()
        return (self.digest or self.origin,)

    @property
    def temporary(self) -> bool:
        return self.path != self.origin and not isinstance(self.path, RemotePath)

    @property
    def size(self) -> int:
        return self.path.info()["size"] if isinstance(self.path, RemotePath) else os.path.getsize(self.path)

    @contextlib.contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The plain bytes. A compressed stream that is cut off or damaged raises InputError."""
        with file_errors("read", self.name), open_file(self.path) as file:
            if not self.compression:
                yield file
                return
            with unpacking(self.name), _decompressed(file, self.compression) as plain:
                yield plain

    def head(self, size: int) -> bytes:
        with self.open() as file:
            return file.read(size)


@contextlib.contextmanager
def unpacking(name: str) -> Iterator[None]:
    try:
        yield
    except GFormatError:
        raise
    except _UNPACKING_ERRORS as error:
        if getattr(error, "errno", None):
            raise
        raise InputError(f"{name} is cut off or damaged, and cannot be unpacked: {error}") from None


def _decompressed(file: IO[bytes], compression: str) -> Any:
    if compression == "zstd":
        decoder = zstandard.ZstdDecompressor(max_window_size=1 << zstandard.WINDOWLOG_MAX)
        reader: Any = decoder.stream_reader(file, read_across_frames=True)
        return io.BufferedReader(reader)
    if compression == "zip":
        archive = zipfile.ZipFile(file)
        return archive.open(zip_members(archive)[0])
    return {"gzip": gzip_ng, "bz2": bz2, "xz": lzma}[compression].open(file)


def zip_members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    return [info for info in archive.infolist() if not info.is_dir() and not info.filename.startswith("__MACOSX/")]


class Spool:
    """Makes streams. What cannot be read twice, or at random, is first copied to a temporary file."""

    def __init__(self, folder: str, storage_options: dict[str, Any] | None, engine: Engine | None = None) -> None:
        """`engine` is given if its workers cannot see the folder. Parquet at a URL then stays there."""
        self._folder = folder
        self._engine = engine
        self.storage_options = storage_options
        self._copies: list[str] = []
        self._fetched: dict[str, Stream] = {}  # a pipe can be read only once, and a download is slow

    def close(self) -> None:
        for path in self._copies:
            with contextlib.suppress(OSError):
                os.unlink(path)

    @contextlib.contextmanager
    def _new(self) -> Iterator[IO[bytes]]:
        with (
            file_errors("write a temporary file in", self._folder),
            tempfile.NamedTemporaryFile(dir=self._folder, prefix=".gformat-", suffix=".tmp", delete=False) as file,
        ):
            self._copies.append(file.name)
            yield file

    def new_path(self) -> str:
        """That of an empty temporary file."""
        with self._new() as file:
            return file.name

    def copy(self, file: IO[bytes]) -> str:
        with self._new() as target:
            while data := _read(file):
                target.write(data)
        return target.name

    def rows(self, blocks: Iterable[ArrayLike], name: str) -> Array:
        """Blocks of rows as one array."""
        with self._new() as file:
            return spool_rows(blocks, file, name)

    def stream(self, location: str) -> Stream:
        if (found := _WITH_SHEET.fullmatch(location)) and not os.path.lexists(location):
            return replace(self.stream(found[1]), sheet=found[2])
        if location not in self._fetched:
            self._fetched[location] = self._local_bytes(location)
        stream = self._fetched[location]
        with file_errors("read", stream.name), open_file(stream.path) as file:
            compression = compression_of(file.read(10))
            if compression is None:
                return stream
            memory = _DECODER_BYTES.get(compression, 0)
            if compression == "zstd":
                with unpacking(stream.name):
                    memory += largest_window(file)
        return replace(stream, compression=compression, decoder_memory=memory)

    def unpacked(self, stream: Stream) -> Stream:
        if not stream.compression:
            return stream
        with stream.open() as file:
            return replace(stream, path=self.copy(file), compression=None, decoder_memory=0)

    def _local_bytes(self, location: str) -> Stream:
        if location == "-":
            return Stream("standard input", self.copy(sys.stdin.buffer), None)
        if is_url(location):
            return self._download(location)
        with file_errors("read", location), open(location, "rb") as file:
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                return Stream(location, self.copy(file), None)
        path = os.path.realpath(location)
        return Stream(location, path, path)

    def _download(self, url: str) -> Stream:
        remote = RemotePath(url, self.storage_options)
        if self._engine and not is_http(url) and remote.info()["size"] and remote.read(0, 4) == b"PAR1":
            workers = self._engine.executor if self._engine.takes_closures else None
            return Stream(str(remote), remote, url, digest=RemoteVersion.of(remote), workers=workers)
        path = self.new_path()
        download(url, path, self.storage_options or {})
        hasher = xxhash.xxh3_128()
        with file_errors("read", path), open(path, "rb") as file:
            while data := file.read(_COPY_BYTES):
                hasher.update(data)
        return Stream(without_secrets(url), path, url, digest=Digest(hasher.hexdigest()))


def compression_of(start: bytes) -> str | None:
    for magic, compression in _MAGICS.items():
        if start.startswith(magic):
            return compression
    return None


def _read(file: IO[bytes]) -> bytes:
    with unpacking(getattr(file, "name", "the input")):
        return file.read(_COPY_BYTES)


def file_stamp(location: str, storage_options: dict[str, Any] | None) -> object:
    """Something that changes when one of an input's files does."""
    if isinstance(location, Digest):
        return location
    if is_url(location):  # only a .gf file is read in place, and its preamble holds the root of all its checksums
        source = RemoteSource(location, storage_options or {})
        return xxhash.xxh3_128_hexdigest(source.read(0, min(preamble.SIZE, source.size)).data)
    with file_errors("read", location):
        status = os.stat(location)
    return location, status.st_size, status.st_mtime_ns, status.st_ctime_ns
