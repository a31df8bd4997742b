"""An edge list as NetworkX's `write_edgelist` saves it: two ids, and a Python dict of attributes."""

from __future__ import annotations

import ast
import re

from gformat._formats.documents.document import SOURCE, TARGET, Document, as_graph, whole_text
from gformat._formats.guess.content import ATTRIBUTES
from gformat._formats.model import GraphInput
from gformat._formats.options import ReadOptions
from gformat._formats.text.files import MAX_LINE_BYTES, Head
from gformat._formats.text.records import split

_NUMPY_SCALAR = re.compile(r"(?<=': )np\.(?:(?:float|u?int)\d+\(([-+.\de]+)\)|(True|False)_)")


def read_edgelist(head: Head, options: ReadOptions) -> GraphInput:
    document = Document.of(head, "NetworkX's edge list")
    for number, line in enumerate(whole_text(head, "lines with attributes").split("\n"), head.first_number):
        if not line.strip() or line.startswith("#"):
            continue
        found = ATTRIBUTES.search(line[:MAX_LINE_BYTES])
        ids = split(line[: found.start()], found[1], quoting=False) if found else []
        try:
            attributes = ast.literal_eval(_NUMPY_SCALAR.sub(r"\1\2", found[2])) if found else None
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            attributes = None
        if len(ids) != 2 or not isinstance(attributes, dict):
            message = f"expected two ids and a dict of plain values, but found {line[:60]!r}"
            raise head.file.error(number, f"{message}; convert the NetworkX graph itself, or save it as GraphML")
        document.directed.append({**attributes, SOURCE: ids[0], TARGET: ids[1]})
    return as_graph(document, options)
