"""The format of a file, from its first bytes or lines."""

from __future__ import annotations

import re
from itertools import islice
from typing import NamedTuple

from gformat._container.preamble import MAGIC
from gformat._formats.guess.cells import is_number, num_filled
from gformat._formats.guess.names import names_endpoints
from gformat._formats.guess.sample import Sample
from gformat._formats.options import ReadOptions
from gformat._formats.text.files import Head, Line
from gformat.errors import InputError

KONECT_BANNER = re.compile(r"\s*%\s*(?P<kind>sym|asym|bip)(?:\s+(?P<weights>[\w-]+))?\s*", re.IGNORECASE)
BIPARTITE_COMMENT = "% rows and columns are two node types"  # in our own Matrix Market files
ATTRIBUTES = re.compile(r"([ \t,;|])(\{(?:'.*)?\})\s*$")
START_BYTES = 512
JSON_COMMENTS = "#/"  # JSON has none, but some writers put one before it
_MAGICS = {
    MAGIC: "gf",
    b"PAR1": "parquet",
    b"ARROW1": "arrow",
    b"\xff\xff\xff\xff": "arrow",
    b"\x93NUMPY": "npy",
    b"PK\3\4": "npz",
    b"\xd0\xcf\x11\xe0": "xlsx",  # the older .xls
    b"MATLAB 5.0 MAT-file": "mat",
    b"MATLAB 7.3 MAT-file": "mat",
}
_METIS_COUNTS = re.compile(r"\s*(\d{1,19})\s+(\d{1,19})(?:\s+([01]{1,3})(?:\s+(\d{1,4}))?)?\s*", re.ASCII)
_MARKUP = re.compile(r"(?i)\s*(?:<\?xml|<!doctype|<html|version https://git-lfs|(?:di)?graph\b[^,;]*[\[{]\s*$)")
_MANIFEST = re.compile(r"\s*(?:\[\[edges\]\]|\[(?:nodes|tables|metadata)[.\]])")
_DIMACS = re.compile(r"\s*p\s+[a-z]+\s+\d+\s+\d+\s*")
_PAJEK = re.compile(r"(?i)\s*\*(?:vertices|network)\b")
_JSON = re.compile(r'\s*(?:\{\s*(?:"[^"]*"\s*:|$)|\[\s*(?:[\[{]|\]?\s*$))')
_JSON_PAIR = re.compile(r'\s*\[\s*(?:-?\d+|"[^"]*")\s*,[^][]*\]\s*')
_GML = re.compile(r'(?i)(?:\s*(?:creator|version|comment)\s+(?:"[^"]*"|\S+))*\s*graph\s*\[')
_TRIPLE = re.compile(r'\s*(?:<[^<>\s]+>|_:\S+)\s*<[^<>\s]+>\s*(?:<[^<>]+>|_:\S+|".*"\S*)\s*\.\s*(?:#.*)?')
_PICKLE = re.compile(rb"\x80[\2-\5][^\0]|\(dp\d+\n|c[\w.]+\n_recon\w+\n")
_DGL_MAGIC = (0xDD2E4FF046B4A13F).to_bytes(8, "little")
_FIRST_LINES = 50


def binary_format(name: str, start: bytes) -> str | None:
    """None stands for text."""
    if start[257:262] == b"ustar":
        raise InputError(f"{name} is a tar archive; unpack it, and convert the file inside")
    if _PICKLE.match(start):
        raise pickle_refusal(name)
    if start.startswith(_DGL_MAGIC):
        raise InputError(f"{name} is in DGL's own format; pass a graph of dgl.load_graphs to gformat.convert")
    kind = next((kind for magic, kind in _MAGICS.items() if start.startswith(magic)), None)
    if kind == "parquet" and start[4:5] not in (b"\x15", b"") and not name.endswith("parquet"):
        return None  # text that happens to start with PAR1, such as the name of a gene
    if kind is None and name.endswith(".gf") and (len(start) < len(MAGIC) or 0 in start):
        return "gf"  # a damaged one
    return kind


def pickle_refusal(name: str) -> InputError:
    return InputError(
        f"{name} is a pickle, which gformat never loads, since loading one can run any code. If you trust it, load it "
        "in Python, and pass the graph, matrix or table to gformat.convert, or PyG's data to gformat.torch.from_pyg. "
        "Planetoid's ind.* files are loaded by torch_geometric.datasets.Planetoid"
    )


def text_format(head: Head) -> str:
    """The first rule that fits wins."""
    first = head.first_text()
    uncommented = head.first_text("#")
    if head.file.name.endswith(".toml") or _MANIFEST.match(uncommented):
        return "toml"
    if first[:100].lower().lstrip("% ").startswith("matrixmarket"):
        return "mtx"
    if KONECT_BANNER.fullmatch(first):
        return "konect"
    if _DIMACS.fullmatch(head.first_text("c")):
        return "dimacs"
    if is_json(head):
        return "jsonl" if is_json_lines(head) else "json"
    if _has_suffix(head, "nt") or _TRIPLE.fullmatch(uncommented[:4096]):
        return "ntriples"
    for root in ("graphml", "gexf") if first.lstrip().startswith("<") else ():
        if any(re.search(rf"<(?:\w+:)?{root}(?:[\s>]|$)", line.text) for line in head.lines()):
            return root
    if _GML.match("\n".join(line.text[:4096] for line in islice(head.filled("#"), _FIRST_LINES))):
        return "gml"
    if _PAJEK.match(head.first_text("%")):
        return "pajek"
    if _has_suffix(head, "adjlist"):
        return "adjlist"
    # NetworkX ends each line with a Python dict, unless it is told not to. Most often all are empty.
    if b"{'" in head.data and all(ATTRIBUTES.search(line.text) for line in head.filled("#")):
        return "networkx"
    return "metis" if _is_metis(head) else "text"


def _has_suffix(head: Head, pattern: str) -> bool:
    """Also before that of a compression."""
    return re.search(rf"\.(?:{pattern})(?:\.\w{{2,4}})?$", head.file.name, re.IGNORECASE) is not None


def is_json(head: Head) -> bool:
    first = head.first_text(JSON_COMMENTS)
    return _JSON.match(first) is not None or _JSON_PAIR.fullmatch(first) is not None


def is_json_lines(head: Head) -> bool:
    """An object on each line. A single one is a whole document, unless the file's name says otherwise."""
    lines = head.filled(JSON_COMMENTS)
    first = next(lines, None)
    if first is None or not is_json(head):
        return False
    if first.end == head.end and not head.whole:  # the first line is too long to be seen whole
        return _has_suffix(head, "jsonl|ndjson")
    text = first.text.strip()
    is_object = text.startswith("{") and text.endswith("}")
    return is_object and (next(lines, None) is not None or _has_suffix(head, "jsonl|ndjson"))


class MetisShape(NamedTuple):
    nodes: int
    edges: int
    sizes: int  # the numbers that start a node's line: first its size, if it has one, then its weights
    weights: int
    per_edge: int  # a neighbour, and maybe a weight

    @property
    def per_node(self) -> int:
        return self.sizes + self.weights


def metis_counts(text: str) -> MetisShape | None:
    found = _METIS_COUNTS.fullmatch(text)
    if not found:
        return None
    nodes, edges, flags, constraints = found.groups("0")
    sizes, node_weights, edge_weights = map(int, flags.zfill(3))
    return MetisShape(int(nodes), int(edges), sizes, node_weights * max(int(constraints), 1), 1 + edge_weights)


def _is_metis(head: Head) -> bool:
    """METIS has no banner, so its counts have to agree with the lines that follow."""
    first = next(head.filled("%"), None)
    shape = metis_counts(first.text) if first else None
    if first is None or shape is None:
        return False
    is_ragged = len({len(line.text.split()) for line in islice(head.filled("%"), 2000)}) > 1
    is_named = _has_suffix(head, "m?graph|metis")
    if is_ragged and is_named:
        return True
    if not (is_ragged or head.whole or is_named):
        return False
    if not is_ragged and head.whole and not _could_have_edges(shape, head, first):
        return False
    later = [line.text for line in head.lines() if line.number > first.number]
    count = _count_metis_entries(shape, [text for text in later if not text.lstrip().startswith("%")])
    if not count:
        return False
    if is_ragged:
        return True
    if head.whole and count != 2 * shape.edges:
        return False
    if head.whole and is_named:
        return True
    both = "is valid both as METIS and as an edge list"
    raise InputError(f"{head.file.name} {both}; pass --format metis or --format text")


def _could_have_edges(shape: MetisShape, head: Head, counts: Line) -> bool:
    """A quick test for the many edge lists whose first line happens to be two numbers."""
    rest = head.data[counts.end - head.start :]
    return b"%" in rest or len(rest.split()) <= shape.nodes * shape.per_node + 2 * shape.edges * shape.per_edge


def _count_metis_entries(shape: MetisShape, texts: list[str]) -> int:
    """0 unless each edge is between two of the nodes, and is listed from both endpoints."""
    if any(re.search(r"[^0-9\s]", text) for text in texts):
        return 0
    edges: set[tuple[int, int]] = set()
    for node, text in enumerate(texts, 1):
        neighbors = text.split()[shape.per_node :: shape.per_edge]
        edges.update((node, int(word[:20])) for word in neighbors)
    for node, other in edges:
        if other in (0, node) or max(node, other) > shape.nodes:
            return 0
        if other < len(texts) and (other, node) not in edges:
            return 0
    return len(edges)


def refuse_other_content(head: Head) -> None:
    """Web pages, XML and the like can split into even fields too."""
    line = next(head.filled(), None)
    if line and _MARKUP.match(line.text):
        raise head.file.error(line.number, no_edge_list(line.text))


def refuse_code_fence(head: Head) -> None:
    line = next(head.filled(), None)
    if line and re.fullmatch(r"```\w*", line.text.strip()):
        raise head.file.error(line.number, "the text is in a Markdown code fence; take out the two lines with ```")


def no_edge_list(start: str) -> str:
    return f"this is no edge list, nor another format that gformat reads: {start[:60]!r}"


def other_shape(sample: Sample, options: ReadOptions) -> tuple[str, bool]:
    """The option for rows that are no edges, and whether they need it although they could be read as edges."""
    rows = [row.cells[: num_filled(row.cells)] for row in sample.rows]
    for line, _ in sample.rows[:_FIRST_LINES]:
        if line.text.strip() == "<END OF METADATA>":
            return f"TNTP's metadata is no part of its table; pass --skip-rows {line.number}", True
    if options.format is not None or options.src is not None or len(rows) < 2:
        return "", False
    first, *body = rows
    widths = set(map(len, body))
    as_edges = "if it is a plain list of edges, pass --format text"
    sizes = next((row for row in rows if row and is_number(row[0])), [])
    if len(sizes) == 3 and _has_suffix(sample.head, "mtx") and all(map(str.isdigit, sizes)):
        return f"it lacks the %%MatrixMarket banner; {as_edges}", True
    if _is_matrix(sample.head, rows):
        return f"if it is an adjacency matrix, pass --format matrix; {as_edges}", True
    if not options.skip_rows and len(widths) == 1 and _are_counts(sample, first, body):
        number = sample.rows[0].line.number
        return f"if line {number} has the counts of nodes and edges, pass --skip-rows {number}; {as_edges}", True
    has_distinct_firsts = len({row[0] for row in rows if row}) == len(rows)
    if has_distinct_firsts and not names_endpoints(first) and (widths != {len(first)} or len(first) > 3):
        return "if each line is a node and its neighbours, pass --format adjlist", False
    return "", False


def _is_matrix(head: Head, rows: list[list[str]]) -> bool:
    """It is square, or its rows have the names of its columns."""
    names = [row[0] for row in rows[1:] if row]
    has_corner = len(rows[0]) == len(rows[1]) and not is_number(rows[0][0])
    if len(names) > 1 and (has_corner or len(rows[0]) < len(rows[1])) and names == rows[0][has_corner:][: len(names)]:
        return all(is_number(cell) for row in rows[1:] for cell in row[1:] if cell) and len(rows[1]) > len(names)
    width = len(rows[0])
    if width < max(len(rows), 3) or any(len(row) != width or not all(map(is_number, row)) for row in rows):
        return False
    if head.whole and sum(1 for _ in head.filled("#%")) != width:
        return False
    is_binary = all(re.fullmatch(r"[01](?:\.0*(?:e\+00)?)?", cell) for row in rows for cell in row)
    return width > 4 or is_binary or not any(row[index].strip("0.e+") for index, row in enumerate(rows))


def _are_counts(sample: Sample, first: list[str], body: list[list[str]]) -> bool:
    """The last one is that of the lines below, and no id is above the others."""
    numbers = [*first, *(cell for row in body for cell in row[:2])]
    if len(first) > 3 or len(body[0]) < 2 or not all(cell.isdecimal() and len(cell) < 19 for cell in first):
        return False
    if len(first) < len(body[0]) or len(body) < 3 or not all(cell.isdecimal() and len(cell) < 19 for cell in numbers):
        return len(first) < len(body[0]) and first != ["0", "1"]
    if max(map(int, numbers[len(first) :])) > max(map(int, first[:-1])):
        return False
    head = sample.head
    if head.whole:
        return int(first[-1]) == sum(1 for _ in head.filled(sample.comments)) - 1
    return 0.5 <= int(first[-1]) * head.end / (head.data.count(b"\n") * head.file.stream.size) <= 1.1
