"""Regenerates the Python code for schema/gformat.fbs. It needs `flatc`. Run it as `make schema`."""

import re
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TARGET = ROOT / "gformat/_container/schema_generated.py"


def generate() -> str:
    """The module's text: flatc's one file per type, joined, since old releases of flatc cannot write a single one."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["flatc", "--python", "-o", folder, ROOT / "schema/gformat.fbs"], check=True)
        texts = [path.read_text() for path in sorted(Path(folder).rglob("[A-Z]*.py"))]
    # Each file repeats the imports, and has unprefixed twins of its builder functions that would clash in one module.
    bodies = []
    for text in texts:
        body = text[text.index("class ") :] if "\nclass " in text else text
        body = re.sub(r"(?m)^ +from gformat\.schema\..*\n", "", body)
        body = re.sub(r"(?m)^def (Start|Add|End)\w*\(.*\n    return .*\n?", "", body)
        bodies.append(body.strip())
    head = (
        "# Generated from schema/gformat.fbs by `make schema`. Do not edit.\n\nimport flatbuffers\nimport numpy as np"
    )
    return "\n\n\n".join([head, *bodies]) + "\n"


if __name__ == "__main__":
    TARGET.write_text(generate())
