"""The kernel cache never runs old or foreign code. A fresh import of a small package stands for a new process."""

import ast
import importlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

import gformat
from gformat._runtime import kernel_sources as sources
from gformat._runtime.kernel_cache import KernelCache

FILES = {
    "__init__.py": "",
    "constants.py": "STEP = 1",
    "steps.py": """
from gformat._runtime.compiler import inline
from little.constants import STEP

@inline
def step(x):
    return x + STEP
""",
    "kernels.py": """
from gformat._runtime.compiler import kernel
from little import (
    steps,
)

@kernel
def advance(x):
    return steps.step(x)

@kernel
def first(pair):
    return pair.first
""",
    "pairs.py": "import collections; Pair = collections.namedtuple('Pair', 'first second')",
}


def forget():
    for name in [name for name in sys.modules if name.partition(".")[0] == "little"]:
        del sys.modules[name]
    for function in vars(sources).values():
        if hasattr(function, "cache_clear"):
            function.cache_clear()
    importlib.invalidate_caches()


def fresh_kernels():
    forget()
    return importlib.import_module("little.kernels")


def entries(package):
    return sorted(package.glob("__pycache__/*.kernel.*"))


@pytest.fixture
def package(save, tmp_path, monkeypatch):
    for name, text in FILES.items():
        save(text, f"little/{name}")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    yield tmp_path / "little"
    forget()


def test_a_change_to_what_a_kernel_inlines_replaces_its_entry(package, save):
    assert fresh_kernels().advance(1) == 2
    save(FILES["pairs.py"] + " / UNRELATED = 1", "little/pairs.py")
    cached = fresh_kernels().advance
    assert cached(1) == 2
    assert cached.stats.cache_hits
    save("STEP = 10", "little/constants.py")
    assert fresh_kernels().advance(1) == 11
    assert len(entries(package)) == 1


def test_a_kernel_for_all_processors_stands_in_for_a_missing_one(package):
    settings = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": ""}
    script = f"import sys; sys.path += {sys.path}; from little.kernels import advance; advance(1)"
    subprocess.run([sys.executable, "-c", script], env=os.environ | settings, check=True)
    advance = fresh_kernels().advance
    assert advance(1) == 2 and advance.stats.cache_hits and len(entries(package)) == 1


def test_the_order_of_an_arguments_fields_counts(package, save):
    assert fresh_kernels().first(importlib.import_module("little.pairs").Pair(first=1, second=2)) == 1
    save(FILES["pairs.py"].replace("first second", "second first"), "little/pairs.py")
    assert fresh_kernels().first(importlib.import_module("little.pairs").Pair(first=1, second=2)) == 1


def test_writers_of_two_signatures_may_overlap(package, monkeypatch):
    slow, quick = fresh_kernels().advance, fresh_kernels().advance
    replace = Path.replace

    def replace_after_the_other_writer(temporary, target):
        monkeypatch.setattr(Path, "replace", replace)
        assert quick(0.5) == 1.5
        replace(temporary, target)

    monkeypatch.setattr(Path, "replace", replace_after_the_other_writer)
    assert slow(1) == 2
    later = fresh_kernels().advance
    later.compile(slow.signatures[0])
    assert (later(1), later(0.5)) == (2, 1.5)
    assert len(later.stats.cache_hits) == len(entries(package)) == 2


def test_a_bad_entry_is_a_miss_and_is_mended(package):
    assert fresh_kernels().advance(0.5) == 1.5
    (other,) = entries(package)
    assert fresh_kernels().advance(1) == 2
    (entry,) = set(entries(package)) - {other}
    good = entry.read_bytes()
    flipped = bytearray(good)
    flipped[len(good) // 4] ^= 1
    for bad in (b"", good[:-100], flipped, other.read_bytes()):
        entry.write_bytes(bad)
        missed = fresh_kernels().advance
        assert missed(1) == 2
        assert not missed.stats.cache_hits
    mended = fresh_kernels().advance
    assert mended(1) == 2
    assert mended.stats.cache_hits


def test_a_cache_that_cannot_be_written_is_no_error(package):
    advance = fresh_kernels().advance
    assert isinstance(advance._cache, KernelCache)
    (package / "__pycache__").rmdir()
    (package / "__pycache__").touch()
    assert advance(1) == 2


def test_every_import_within_the_package_is_found():
    """Imports are found by a pattern, so the package may use no spelling that only a parser would follow."""
    root = Path(gformat.__file__).parents[1]
    for path in root.glob("gformat/**/*kernels.py"):
        files = sources.source_files(".".join(path.relative_to(root).with_suffix("").parts), str(path))
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                assert node.level == 0
                for name in (node.module, *(f"{node.module}.{alias.name}" for alias in node.names)):
                    file = root.joinpath(*name.split(".")).with_suffix(".py")
                    assert file in files or not file.exists()
