"""New files that appear whole or not at all."""

from __future__ import annotations

import contextlib
import errno
import os
import secrets
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence

import xxhash

from gformat._files.descriptors import BINARY, sync_file, sync_folder
from gformat._files.locations import RemotePath, exists, refuse_existing
from gformat._files.locks import LockableFile
from gformat._files.urls import is_url, without_secrets
from gformat._runtime.arguments import PathLike, as_path
from gformat._runtime.messages import file_errors
from gformat.errors import FileError, MissingFileError, UsageError

_NO_LINK = getattr(os, "O_NOFOLLOW", 0)  # in a shared folder, someone may have put a link under a foreseeable name


class Output:
    """A file open for writing at offsets."""

    def __init__(self, descriptor: int, name: str, path: str) -> None:
        self.descriptor = descriptor
        self.name = name  # for messages
        self.path = path  # where it can be read now

    def write(self, offset: int, data: bytes | bytearray | memoryview) -> int:
        """Writes all of some bytes, and returns the offset after them."""
        rest = memoryview(data)
        with file_errors("write", self.name):
            os.lseek(self.descriptor, offset, os.SEEK_SET)
            while len(rest):
                count = os.write(self.descriptor, rest)
                offset += count
                rest = rest[count:]
        return offset

    def resize(self, size: int) -> None:
        with file_errors("write", self.name):
            os.ftruncate(self.descriptor, size)

    def sync(self) -> None:
        with file_errors("write", self.name):
            sync_file(self.descriptor)

    def close(self) -> None:
        os.close(self.descriptor)


def check_output(path: PathLike, force: bool) -> str:
    """The real path of a new file, after the checks that should fail before any work is done."""
    if isinstance(path, RemotePath):
        if not force and exists(path):
            raise refuse_existing(path)
        return path
    name = as_path(path)
    if is_url(name):
        raise UsageError(f"cannot write to the URL {without_secrets(name)}; write a local file, and upload it")
    target = os.path.realpath(name)
    if os.path.exists(target) and not os.path.isfile(target):
        raise UsageError(f"the output {name} is a folder or device; name a file")
    if os.path.exists(target) and not force:
        raise refuse_existing(name)
    if not os.path.isdir(os.path.dirname(target)):
        raise MissingFileError(errno.ENOENT, f"cannot write {name}: its folder does not exist")
    if not os.access(os.path.dirname(target), os.W_OK):
        raise FileError(errno.EACCES, f"cannot write {name}: its folder is read-only")
    return target


def sibling(target: str, suffix: str) -> str:
    """A hidden name beside a file."""
    folder, name = os.path.split(target)
    return os.path.join(folder, f".{name[:48]}.{suffix}")


def lasting_sibling(target: str, suffix: str) -> str:
    """A hidden name beside a file, which belongs to that file alone and which a later run finds again."""
    digest = xxhash.xxh32_hexdigest(os.fsencode(os.path.basename(target)))
    return sibling(target, digest + suffix)


@contextlib.contextmanager
def new_file(path: PathLike, force: bool, held: contextlib.ExitStack | None = None) -> Iterator[Output]:
    """A file that takes its name, durably, when the block ends without an error. `held` is as for `publish`."""
    target = check_output(path, force)
    if isinstance(target, RemotePath):  # a header is written last, at the start, and no upload can go back
        with tempfile.TemporaryDirectory(prefix="gformat-") as folder:
            with temporary_file(os.path.join(folder, "upload"), f"a copy of {target} in {folder}") as output:
                yield output
            check_output(target, force)
            target.upload(output.path)
        return
    descriptor = _open_unnamed(os.path.dirname(target))
    if descriptor is None:
        with new_files([path], force, held) as create, create(0) as output:
            yield output
        return
    temporary = sibling(target, f"{secrets.token_hex(6)}.tmp")  # a link cannot replace a file, but a rename can
    try:
        with contextlib.closing(Output(descriptor, as_path(path), f"/proc/self/fd/{descriptor}")) as output:
            yield output
            output.sync()
            with file_errors("write", output.name):
                # Only with a `src_dir_fd`, which an absolute path ignores, does Python follow the link in /proc.
                os.link(output.path, temporary, src_dir_fd=descriptor, follow_symlinks=True)
        publish({temporary: path}, force, held)
    finally:
        _remove(temporary)


@contextlib.contextmanager
def new_files(
    paths: Sequence[PathLike], force: bool, held: contextlib.ExitStack | None = None
) -> Iterator[Callable[[int], contextlib.AbstractContextManager[Output]]]:
    """Gives a function that opens the i-th of several new files. None takes its name before all are whole."""
    targets = [check_output(path, force) for path in paths]
    with contextlib.ExitStack() as stack:
        staging_folders: dict[str, str] = {}  # a path that is a link may lead to another file system
        temporaries = []
        for number, target in enumerate(targets):
            folder = os.path.dirname(target)
            if folder not in staging_folders:
                staging_folders[folder] = stack.enter_context(_staging_folder(target))
            temporaries.append(os.path.join(staging_folders[folder], f"{number}.tmp"))
        yield lambda number: temporary_file(temporaries[number], as_path(paths[number]))
        publish(dict(zip(temporaries, paths)), force, held)


def publish(paths: Mapping[str, PathLike], force: bool, held: contextlib.ExitStack | None = None) -> None:
    """Gives synced and closed files their final names. A file that one replaces passes on its permissions.

    `held` has what keeps the old file open, such as its lock. It is closed only where the system replaces no open file.
    """
    targets = {temporary: check_output(path, force) for temporary, path in paths.items()}
    for temporary, target in targets.items():
        with file_errors("write", as_path(paths[temporary])):
            with contextlib.suppress(FileNotFoundError):
                os.chmod(temporary, stat.S_IMODE(os.stat(target).st_mode))
            _replace(temporary, target, held)
    for folder in {os.path.dirname(target) for target in targets.values()}:
        with file_errors("write", folder):
            sync_folder(folder)


def _replace(temporary: str, target: str, held: contextlib.ExitStack | None) -> None:
    try:
        os.replace(temporary, target)
    except PermissionError:
        if held is not None:
            held.close()  # a writer that takes the lock now has the file open, and so makes this one fail
        try:
            os.replace(temporary, target)
        except PermissionError as error:
            raise OSError(error.errno, f"{error.strerror}; on Windows, close every graph that has it open") from None


@contextlib.contextmanager
def sole_change(target: str) -> Iterator[contextlib.ExitStack]:
    """Holds the lock of any file that an output will replace, since a change to that meanwhile would be lost."""
    with contextlib.ExitStack() as held:
        if os.path.isfile(target) and os.access(target, os.R_OK):
            with file_errors("lock", target):
                lock = open_locked(target, access=os.O_RDWR if os.access(target, os.W_OK) else os.O_RDONLY)
            if lock is None:
                raise FileError(errno.EBUSY, f"another process is changing {target}; try again when it is done")
            held.callback(lock.close)
        yield held


def open_locked(path: str, flags: int = 0, wait: bool = False, access: int = os.O_RDWR) -> LockableFile | None:
    """Opens a file and takes its lock. None says that another process has it."""
    while True:
        file = LockableFile(path, flags, access=access)
        try:
            locked = file.lock(wait)
            if locked and file.has_its_name():
                return file
        except BaseException:
            file.close()
            raise
        file.close()
        if not locked:
            return None


@contextlib.contextmanager
def sole_writer(target: str) -> Iterator[None]:
    """Refuses a second job with the same output. While this holds, the output's lasting siblings are the caller's."""
    path = lasting_sibling(target, ".lock")
    with file_errors("write", target):
        lock = open_locked(path, os.O_CREAT | _NO_LINK)
    if lock is None:
        raise UsageError(f"another process is writing {target}")
    try:
        yield
    finally:
        removed = _remove(path)  # while it is locked, so that nobody else has just taken it
        lock.close()
        if not removed:  # Windows removes no open file
            _remove(path)


@contextlib.contextmanager
def temporary_file(temporary: str, name: str) -> Iterator[Output]:
    """Opens or makes a file. It is synced and closed when the block ends, since Windows renames no open file."""
    with file_errors("write", name):
        descriptor = os.open(temporary, os.O_RDWR | os.O_CREAT | _NO_LINK | BINARY, 0o666)
    with contextlib.closing(Output(descriptor, name, temporary)) as output:
        yield output
        output.sync()


def _remove(path: str) -> bool:
    try:
        os.unlink(path)
    except OSError:
        return False
    return True


def _open_unnamed(folder: str) -> int | None:
    """A file without a name, of which even a killed process leaves nothing behind. Only Linux has these."""
    if hasattr(os, "O_TMPFILE") and os.path.isdir("/proc/self/fd"):
        with contextlib.suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o666)
    return None


@contextlib.contextmanager
def _staging_folder(target: str) -> Iterator[str]:
    """An empty hidden folder beside a file. Its name follows from the file's, so a rerun clears what a kill left."""
    folder = lasting_sibling(target, ".staging")
    with sole_writer(target):
        shutil.rmtree(folder, ignore_errors=True)
        with file_errors("create", folder):
            os.mkdir(folder)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
