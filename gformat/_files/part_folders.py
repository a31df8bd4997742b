"""A folder of parts that many machines write, and that still changes all at once.

Object stores cannot rename, but they replace one object whole. So the parts go to a subfolder with a new name, and then
a small file lists them. Readers follow that list (spec.md, "Parts").
"""

from __future__ import annotations

import contextlib
import errno
import os
import secrets
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from gformat._files.listing import CURRENT_PARTS, PART_PATTERN, PARTS_FOLDER
from gformat._files.locations import RemotePath, child, exists, names_in, refuse_existing, remove, remove_folder
from gformat._files.output import new_file, sole_writer
from gformat._runtime.messages import file_errors
from gformat.errors import FileError, MissingFileError, UsageError


def part_name(number: int) -> str:
    return f"part-{number:05}.gf"


def check_folder(folder: str, force: bool) -> str:
    """As `check_output`, for a folder of parts."""
    if exists(folder):
        raise UsageError(f"the output {folder} is a file, but parts go to a folder")
    if not force and any(name == CURRENT_PARTS or fnmatchcase(name, PART_PATTERN) for name in names_in(folder)):
        raise refuse_existing(f"a graph in {folder}")
    if isinstance(folder, RemotePath):
        return folder
    target = os.path.realpath(folder)
    if not os.path.isdir(os.path.dirname(target)):
        raise MissingFileError(errno.ENOENT, f"cannot write {folder}: the folder above it does not exist")
    return target


@contextlib.contextmanager
def new_parts(folder: str, names: Sequence[str], force: bool) -> Iterator[list[str]]:
    """Gives where to write some files. When the block ends without an error, they are the folder's graph."""
    folder = check_folder(folder, force)
    own_name = f"parts-{secrets.token_hex(8)}"
    own = child(folder, own_name)
    with contextlib.ExitStack() as stack:
        if not isinstance(folder, RemotePath):
            stack.enter_context(sole_writer(folder))
            if not os.path.isdir(folder):
                stack.callback(_remove_if_empty, folder)
            with file_errors("create", folder):
                os.makedirs(own)
        try:
            yield [child(own, name) for name in names]
            if lacking := set(names) - set(names_in(own)):
                raise FileError(f"{min(lacking)} did not arrive in {own}; do all workers share that folder?")
            check_folder(folder, force)
        except BaseException:
            remove_folder(own)
            raise
        # If this fails, it may have taken effect all the same, so the parts stay.
        with new_file(child(folder, CURRENT_PARTS), force=True) as output:
            output.write(0, "".join(f"{own_name}/{name}\n" for name in names).encode())
        remove_replaced(folder, own_name)
        for name in names_in(folder):
            if fnmatchcase(name, PART_PATTERN):
                remove(child(folder, name))


def remove_replaced(folder: str, kept: str | None = None) -> None:
    """Removes the subfolders of earlier and of killed jobs."""
    for name in names_in(folder):
        if name != kept and PARTS_FOLDER.fullmatch(name):
            remove_folder(child(folder, name))


def _remove_if_empty(folder: str) -> None:
    with contextlib.suppress(OSError):
        os.rmdir(folder)
