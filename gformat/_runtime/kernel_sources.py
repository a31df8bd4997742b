"""The source files that a kernel's machine code depends on.

A kernel inlines functions, and freezes constants, that come from other files. So it depends on its own module, and on
every module of the package that this one imports, directly or not.
"""

from __future__ import annotations

import functools
import re
from pathlib import Path

import xxhash

# Matching is far quicker than parsing, and every process that loads a kernel pays for this.
_IMPORT = re.compile(r"^ *(?:import ([\w.]+)|from ([\w.]+) import (\([^)]*\)|.*))", re.MULTILINE)


@functools.cache
def source_stamp(module: str, file: str) -> str:
    """A hash of all the sources that a module depends on."""
    hasher = xxhash.xxh3_64()
    for path in source_files(module, file):
        hasher.update(_read(path).encode())
    return hasher.hexdigest()


def source_files(module: str, file: str) -> list[Path]:
    """A module's file, and those of all the modules of its package that it leads to."""
    package = module.partition(".")[0]
    root = Path(file).parents[module.count(".")]
    if Path(file).stem == "__init__":
        root = root.parent
    files = [Path(file)]
    for path in files:  # the list grows as we go
        for imported in _imported_files(path, package, root):
            if imported not in files:
                files.append(imported)
    return files


@functools.cache
def _imported_files(path: Path, package: str, root: Path) -> list[Path]:
    files = []
    for module, parent, names in _IMPORT.findall(_read(path)):
        name = module or parent
        if name.partition(".")[0] != package:
            continue
        path = root.joinpath(*name.split("."))
        if path.is_dir():  # what is imported from a package may be its modules
            files.append(path / "__init__.py")
            for member in re.findall(r"\w+", names):
                files += [path / f"{member}.py", path / member / "__init__.py"]
        else:
            files.append(path.with_suffix(".py"))
    return [file for file in files if file.is_file()]


@functools.cache
def _read(path: Path) -> str:
    return path.read_text("utf-8")
