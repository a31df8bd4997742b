"""New files that appear whole or not at all."""

from __future__ import annotations

import contextlib
import errno
import os
import secrets
import stat
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from gformat._arguments import as_path
from gformat._container.sources import is_url
from gformat._messages import file_errors
from gformat.errors import FileError, MissingFileError, OutputExistsError, UsageError


class Output:
    """A file open for writing at offsets."""

    def __init__(self, descriptor: int, name: str, path: str) -> None:
        self.descriptor = descriptor
        self.name = name  # for messages
        self.path = path  # where it can be read now

    def write(self, offset: int, data: Any) -> int:
        """Writes all of some bytes, and returns the offset after them."""
        rest = memoryview(data)
        with file_errors("write", self.name):
            os.lseek(self.descriptor, offset, os.SEEK_SET)
            while len(rest):
                count = os.write(self.descriptor, rest)
                offset, rest = offset + count, rest[count:]
        return offset

    def resize(self, size: int) -> None:
        with file_errors("write", self.name):
            os.ftruncate(self.descriptor, size)

    def sync(self) -> None:
        with file_errors("write", self.name):
            os.fsync(self.descriptor)


def check_output(path: Any, force: bool) -> str:
    """The real path of a new file, after the checks that should fail before any work is done."""
    if is_url(path):
        raise UsageError(f"cannot write to the URL {path}; write a local file, and upload it")
    name = as_path(path)
    target = os.path.realpath(name)
    if os.path.exists(target) and not os.path.isfile(target):
        raise UsageError(f"the output {name} is a folder or device; name a file")
    if os.path.exists(target) and not force:
        raise OutputExistsError(errno.EEXIST, f"{name} exists; pass --force (force=True in Python) to replace it")
    if not os.path.isdir(os.path.dirname(target)):
        raise MissingFileError(errno.ENOENT, f"cannot write {name}: its folder does not exist")
    if not os.access(os.path.dirname(target), os.W_OK):
        raise FileError(errno.EACCES, f"cannot write {name}: its folder is read-only")
    return target


def sibling(target: str, suffix: str) -> str:
    """A hidden name beside a file."""
    folder, name = os.path.split(target)
    return os.path.join(folder, f".{name[:48]}.{suffix}")


@contextlib.contextmanager
def new_file(path: Any, force: bool) -> Iterator[Output]:
    """A file that takes its name, durably, when the block ends without an error.

    Where Linux allows, it has no name until then, so that even a killed process leaves nothing behind.
    """
    target, name = check_output(path, force), as_path(path)
    temporary = sibling(target, f"{secrets.token_hex(6)}.tmp")
    with file_errors("write", name):
        descriptor = _open_unnamed(os.path.dirname(target))
        unnamed = descriptor is not None
        if descriptor is None:
            descriptor = os.open(temporary, os.O_RDWR | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0), 0o666)
    try:
        output = Output(descriptor, name, f"/proc/self/fd/{descriptor}" if unnamed else temporary)
        yield output
        output.sync()
        if unnamed:
            with file_errors("write", name):
                os.link(output.path, temporary, src_dir_fd=descriptor, follow_symlinks=True)
        publish(temporary, path, force)
    finally:
        os.close(descriptor)
        with contextlib.suppress(FileNotFoundError):
            os.unlink(temporary)


@contextlib.contextmanager
def new_files(
    paths: Sequence[Any], force: bool
) -> Iterator[Callable[[int], contextlib.AbstractContextManager[Output]]]:
    """Gives a function that opens the i-th of several new files. None takes its name before all are whole."""
    hidden = [sibling(check_output(path, force), f"{secrets.token_hex(6)}.tmp") for path in paths]

    @contextlib.contextmanager
    def create(number: int) -> Iterator[Output]:
        with new_file(hidden[number], False) as output:
            output.name = as_path(paths[number])
            yield output

    try:
        yield create
        for temporary, path in zip(hidden, paths):
            publish(temporary, path, force)
    finally:
        for temporary in hidden:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(temporary)


def publish(temporary: str, path: Any, force: bool) -> None:
    """Gives a synced file its final name. A file that it replaces passes on its permissions."""
    target = check_output(path, force)
    with file_errors("write", as_path(path)):
        with contextlib.suppress(FileNotFoundError):
            os.chmod(temporary, stat.S_IMODE(os.stat(target).st_mode))
        os.replace(temporary, target)
        if os.name == "posix":
            folder = os.open(os.path.dirname(target), os.O_RDONLY)
            try:
                os.fsync(folder)
            except OSError as error:
                if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some file systems cannot sync a folder
                    raise
            finally:
                os.close(folder)


def _open_unnamed(folder: str) -> int | None:
    if hasattr(os, "O_TMPFILE") and os.path.isdir("/proc/self/fd"):
        with contextlib.suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o666)
    return None


def try_lock(descriptor: int, wait: bool = False) -> bool:
    """Takes an exclusive lock that ends when the descriptor is closed, or says that someone else has it."""
    try:
        import fcntl
    except ImportError:
        import msvcrt

        try:
            msvcrt.locking(descriptor, msvcrt.LK_LOCK if wait else msvcrt.LK_NBLCK, 1)  # type: ignore[attr-defined]
        except OSError:
            return False
        return True
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        return False
    return True
