"""An input's bytes: from a file, URL or pipe, compressed or not."""

from __future__ import annotations

import contextlib
import os
import stat
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

from gformat._container.sources import is_url
from gformat._messages import file_errors
from gformat.errors import GFormatError, InputError

_MAGICS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"\x50\x2a\x4d\x18": "zstd", b"\xfd7zXZ\0": "xz"}
_MAGICS |= {b"BZh%d%s" % (level, block): "bz2" for level in range(1, 10) for block in (b"1AY&SY", b"\x17rE8P\x90")}
_COPY_BYTES = 1 << 20


@dataclass(frozen=True)
class Stream:
    """A local file that can be read again and again, on any machine that shares its folder."""

    name: str  # for messages
    path: str
    origin: str | None  # what a resumed build checks for changes; None for a pipe
    compression: str | None = None

    @property
    def files(self) -> tuple[str, ...]:
        return (self.origin,) if self.origin else ()

    @property
    def temporary(self) -> bool:
        return self.path != self.origin

    @property
    def size(self) -> int:
        return os.path.getsize(self.path)

    @property
    def decoder_memory(self) -> int:
        if self.compression == "zstd":
            import zstandard

            with open(self.path, "rb") as file, contextlib.suppress(zstandard.ZstdError):
                return min(zstandard.get_frame_parameters(file.read(18)).window_size, 1 << 27) + (1 << 20)
        return {"xz": 65 << 20, "bz2": 4 << 20, "zstd": 9 << 20}.get(self.compression or "", 0)

    @contextlib.contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The plain bytes. A compressed stream that is cut off or damaged raises InputError."""
        with file_errors("read", self.name), open(self.path, "rb") as file:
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
    import lzma

    try:
        yield
    except GFormatError:
        raise
    except (
        EOFError,
        OSError,
        zlib.error,
        lzma.LZMAError,
        zipfile.BadZipFile,
        NotImplementedError,
        RuntimeError,
    ) as error:
        if getattr(error, "errno", None):
            raise
        raise InputError(f"{name} is cut off or damaged, and cannot be unpacked: {error}") from None


def _decompressed(file: IO[bytes], compression: str) -> Any:
    if compression == "zstd":  # zstandard's reader takes a cut-off frame for the end of the stream
        import pyarrow as pa

        return pa.CompressedInputStream(file, "zstd")
    if compression == "zip":
        archive = zipfile.ZipFile(file)
        return archive.open(zip_members(archive)[0])
    import bz2
    import gzip
    import lzma

    return {"gzip": gzip, "bz2": bz2, "xz": lzma}[compression].open(file)


def zip_members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    return [info for info in archive.infolist() if not info.is_dir() and not info.filename.startswith("__MACOSX/")]


class Spool:
    """Makes streams. What cannot be read twice, or at random, is first copied to a temporary file."""

    def __init__(self, folder: str, storage_options: dict[str, Any] | None) -> None:
        self._folder, self.storage_options = folder, storage_options
        self._copies: list[str] = []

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

    def copy(self, file: IO[bytes]) -> str:
        with self._new() as target:
            while data := _read(file):
                target.write(data)
        return target.name

    def stream(self, location: str) -> Stream:
        name, origin = location, None
        if location == "-":
            name, path = "standard input", self.copy(sys.stdin.buffer)
        elif is_url(location):
            from gformat._container.remote import without_secrets

            name, path, origin = without_secrets(location), self._download(location), location
        else:
            with file_errors("read", name), open(location, "rb") as file:
                regular = stat.S_ISREG(os.fstat(file.fileno()).st_mode)
                path = os.path.realpath(location) if regular else self.copy(file)
                origin = path if regular else None
        with file_errors("read", name), open(path, "rb") as file:
            start = file.read(10)
        return Stream(
            name, path, origin, next((kind for magic, kind in _MAGICS.items() if start.startswith(magic)), None)
        )

    def unpacked(self, stream: Stream) -> Stream:
        if not stream.compression:
            return stream
        with stream.open() as file:
            return Stream(stream.name, self.copy(file), stream.origin)

    def _download(self, url: str) -> str:
        from gformat._container.remote import file_system, with_retries

        system, path = file_system(url, self.storage_options or {})
        with self._new() as target:
            pass
        with_retries(url, lambda: system.get_file(path, target.name))
        return target.name


def _read(file: IO[bytes]) -> bytes:
    with unpacking(getattr(file, "name", "the input")):
        return file.read(_COPY_BYTES)


def file_stamp(location: str, storage_options: dict[str, Any] | None) -> Any:
    """Something that changes when a file does."""
    if is_url(location):
        from gformat._container.remote import file_system, with_retries

        system, path = file_system(location, storage_options or {})
        return sorted(with_retries(location, lambda: system.info(path)).items())
    with file_errors("read", location):
        status = os.stat(location)
    return location, status.st_size, status.st_mtime_ns, status.st_ctime_ns
