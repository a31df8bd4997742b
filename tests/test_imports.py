"""No files of the package import each other in a circle, not even for types or inside a function."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import gformat

ROOT = Path(gformat.__file__).parents[1]
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.glob("gformat/**/*.py")
}


def imported_by(module):
    for node in ast.walk(ast.parse(FILES[module].read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module in FILES:
            members = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (member if member in FILES else node.module for member in members)


def test_the_imports_have_no_circle():
    imports = {module: set(imported_by(module)) - {module} for module in FILES}
    assert "gformat._store.parts" in imports["gformat._store.store"]
    TopologicalSorter(imports).prepare()  # it raises, and names a circle
