"""Runs the conformance suite through the C interface: ask.c gives the answers, and the descriptions the right ones.

Usage: c_conformance_test.py GF_ASK SUITE_FOLDER
"""

import json
import math
import struct
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

OK, INVALID, UNSUPPORTED, NOT_STORED, NOT_FOUND, LIMIT, USAGE = range(7)
FORMATS = "?bBhHiIqQeHfd"  # the letter of `struct` for each dtype
INTEGER_IDS = 0
FLOAT32 = 11
FIXED, LIST = 0, 3
MOST_ROWS = 200  # of a partition; some have 2^62, and only their ends are asked for


@dataclass
class Case:
    question: str
    answer: str
    is_prefix: bool = False  # messages are not pinned


class RefusedError(Exception):
    """The right answer is a status other than OK, which is the argument."""


def line(*items: object) -> str:
    words = []
    for item in items:
        if isinstance(item, bytes):
            words.append("x" + item.hex())
        else:
            words.append(str(item))
    return " ".join(words)


def refused(question: str, status: int) -> Case:
    return Case(question, f"{status} ", is_prefix=True)


def case(question: str, compute, *arguments) -> Case:
    """`compute(*arguments)` gives the list of results."""
    try:
        return Case(question, line(OK, *compute(*arguments)))
    except RefusedError as error:
        return refused(question, error.args[0])


def content_of(array: dict | None) -> bytes:
    if array is None:
        raise RefusedError(NOT_STORED)
    if array["hex"] is None:
        raise RefusedError(UNSUPPORTED)
    return bytes.fromhex(array["hex"])


def items_of(column: dict, partition: int) -> list:
    content = content_of(column["arrays"][partition])
    return [item for (item,) in struct.iter_unpack("<" + FORMATS[column["dtype"]], content)]


def as_read(column: dict) -> dict:
    """A quantized column as the floats that it stands for."""
    if "quantization" not in column:
        return column
    quantization = column["quantization"]
    arrays = [array and {"hex": values} for array, values in zip(column["arrays"], quantization["values"])]
    return column | {"dtype": FLOAT32, "row_shape": quantization["row_shape"], "arrays": arrays}


def row_size(column: dict) -> int:
    if column["dtype"] >= len(FORMATS):
        return 0
    return math.prod(map(int, column["row_shape"])) * struct.calcsize(FORMATS[column["dtype"]])


def rows_of(column: dict, partition: int, start: int, stop: int) -> bytes:
    if column["dtype"] >= len(FORMATS):
        raise RefusedError(UNSUPPORTED)
    if start == stop:
        return b""
    size = row_size(column)
    return content_of(column["arrays"][partition])[start * size : stop * size]


def kind_of(column: dict) -> int:
    return column["ragged"]["kind"] if "ragged" in column else FIXED


def value_of(column: dict, partition: int, row: int) -> list[bytes]:
    if kind_of(column) > LIST:
        raise RefusedError(UNSUPPORTED)
    offsets = content_of(column["ragged"]["offsets"][partition])
    return [rows_of(column, partition, *struct.unpack_from("<qq", offsets, 8 * row))]


def time_case(question: str, columns: list[dict]) -> Case:
    for column in columns:
        if column.get("is_time"):
            return Case(question, line(OK, column["name"].encode()))
    return refused(question, NOT_FOUND)


@dataclass
class Place:
    node: int
    partition: int | None  # its position among those that are listed, if it is listed
    row: int


def places(bounds: list[str], listed: list[int] | None = None) -> list[Place]:
    found = []
    for partition, (start, stop) in enumerate(pairwise(map(int, bounds))):
        nodes = range(start, stop)
        if stop - start > MOST_ROWS:
            nodes = [start, stop - 1]
        entry = partition
        if listed is not None:
            entry = listed.index(partition) if partition in listed else None
        found += [Place(node, entry, node - start) for node in nodes]
    return found


def column_cases(question: str, column: dict) -> Iterator[Case]:
    labels = column.get("labels")
    texts = column.get("name", "").encode(), column.get("time_unit", "").encode()
    has_labels = int(labels is not None)
    numbers = kind_of(column), column["dtype"], has_labels, row_size(column), *column["row_shape"]
    yield Case(question, line(OK, *texts, *numbers))
    if labels is None:
        yield refused("labels", NOT_FOUND)
    else:
        yield case("labels", lambda: [content_of(labels)])


def retired_of(node_type: dict) -> list[int]:
    if "retired" not in node_type:
        return []
    return [node for (node,) in struct.iter_unpack("<q", content_of(node_type["retired"]))]


def id_of(node_type: dict, place: Place) -> list[bytes]:
    ids = node_type["ids"]
    if place.node in retired_of(node_type):
        raise RefusedError(NOT_FOUND)
    if ids is None:
        return [str(place.node).encode()]
    if "values" not in ids:
        raise RefusedError(UNSUPPORTED)
    if ids["kind"] == INTEGER_IDS:
        return [str(items_of(ids["values"], place.partition)[place.row]).encode()]
    offsets = items_of(ids["offsets"], place.partition)
    return [rows_of(ids["values"], place.partition, offsets[place.row], offsets[place.row + 1])]


def id_cases(node_type: dict) -> Iterator[Case]:
    nodes = {}
    is_whole = True
    for place in places(node_type["bounds"]):
        yield case(line("id", place.node), id_of, node_type, place)
        try:
            nodes[id_of(node_type, place)[0]] = place.node
        except RefusedError as error:
            if error.args[0] != NOT_FOUND:
                is_whole = False
    yield refused(line("id", node_type["num_nodes"]), USAGE)
    for text, node in nodes.items():
        yield Case(line("find", text), line(OK, node))
    if not is_whole:
        return
    others = {b"", b"-0", b"9" * 40, b"\xff"}
    for node in retired_of(node_type):
        others |= {b"0", str(node).encode()}
    for text in nodes:
        others |= {b"0" + text, b"+" + text, text + b" ", text + b"\0"}
    for text in sorted(others - nodes.keys()):
        yield refused(line("find", text), NOT_FOUND)


def gathered(column: dict, wanted: list[Place]) -> list[bytes]:
    if column["dtype"] >= len(FORMATS):
        raise RefusedError(UNSUPPORTED)
    return [b"".join(rows_of(column, place.partition, place.row, place.row + 1) for place in wanted)]


def node_cases(question: str, node_type: dict) -> Iterator[Case]:
    counts = node_type["num_nodes"], len(retired_of(node_type)), len(node_type["data"])
    yield Case(question, line(OK, node_type["name"].encode(), *counts))
    yield from id_cases(node_type)
    yield time_case("node_time", node_type["data"])
    every = places(node_type["bounds"])
    for position, column in enumerate(map(as_read, node_type["data"])):
        yield from column_cases(line("column", position), column)
        if "ragged" in column:
            for place in every:
                yield case(line("node_value", place.node), value_of, column, place.partition, place.row)
            yield refused(line("node_value", node_type["num_nodes"]), USAGE)
            yield refused("gather 0", UNSUPPORTED if kind_of(column) > LIST else USAGE)
            continue
        for wanted in ([], every[::-1] + every, *([place] for place in every)):
            yield case(line("gather", len(wanted), *(place.node for place in wanted)), gathered, column, wanted)


def nodes_in(starts: dict, bounds: list[str], graph: Place) -> list[int]:
    local = items_of(starts, graph.partition)[graph.row : graph.row + 2]
    return [int(bounds[graph.partition]) + start for start in local]


def graph_cases(collection: dict | None, number: int, node_type: dict) -> Iterator[Case]:
    if collection is None:
        yield refused("nodes_of 0", NOT_FOUND)
        return
    for graph in places(collection["graphs"]["bounds"]):
        yield case(line("nodes_of", graph.node), nodes_in, collection["starts"][number], node_type["bounds"], graph)
    yield refused(line("nodes_of", collection["graphs"]["num_nodes"]), USAGE)


def span_of(layout: dict, place: Place) -> range:
    """The positions of a node's edges in their partition."""
    if place.partition is None or layout["partitions"][place.partition]["num_edges"] == "0":
        return range(0)
    indptr = items_of(layout["indptr"], place.partition)
    stored = place.row
    if "rows" in layout and layout["rows"]["arrays"][place.partition]:
        rows = items_of(layout["rows"], place.partition)
        if place.row not in rows:
            return range(0)
        stored = rows.index(place.row)
    return range(indptr[stored], indptr[stored + 1])


def numbers_in(column: dict | None, partition: int, span: range) -> list[int]:
    if column is None:
        raise RefusedError(NOT_FOUND)
    return [items_of(column, partition)[position] for position in span]


def data_in(column: dict, partition: int, span: range) -> list[bytes]:
    return [rows_of(column, partition, span.start, span.stop)]


def row_cases(layout: dict, bounds: list[str]) -> Iterator[Case]:
    reads = []
    spans = []
    for place in places(bounds, layout.get("listed")):
        try:
            span = span_of(layout, place)
        except RefusedError as error:
            yield refused(line("degree", place.node), error.args[0])
            continue
        yield Case(line("degree", place.node), line(OK, len(span)))
        yield refused(line("neighbors", place.node, 1, len(span)), USAGE)
        spans.append((place, span))
        reads.append((line(place.node, 0, len(span)), place.partition, span))
        if len(span) > 2:
            reads.append((line(place.node, 1, len(span) - 2), place.partition, span[1:-1]))
    yield refused(line("degree", bounds[-1]), USAGE)
    for arguments, partition, span in reads:
        yield case(line("neighbors", arguments), numbers_in, layout["indices"], partition, span)
        yield case(line("edge_ids", arguments), numbers_in, layout["edge_ids"], partition, span)
    columns = {line("column", position): as_read(column) for position, column in enumerate(layout["data"])}
    if layout["weights"]:
        columns["weights"] = layout["weights"]
    for question, column in columns.items():
        yield from column_cases(question, column)
        if "ragged" in column:
            for place, span in spans:
                for edge, position in enumerate(span):
                    yield case(line("edge_value", place.node, edge), value_of, column, place.partition, position)
                yield refused(line("edge_value", place.node, len(span)), USAGE)
            continue
        for arguments, partition, span in reads:
            yield case(line("edge_data", arguments), data_in, column, partition, span)


def layouts_of(content: dict) -> list[tuple[dict, str]]:
    return [(relation, kind) for relation in content["relations"] for kind in ("csc", "csr") if relation[kind]]


def reverse_of(content: dict, relation: dict, kind: str) -> list[int]:
    if "reverse" not in relation or not content["relations"][relation["reverse"]][kind]:
        raise RefusedError(NOT_FOUND)
    return [layouts_of(content).index((content["relations"][relation["reverse"]], kind))]


def edge_cases(content: dict) -> Iterator[Case]:
    for number, (relation, kind) in enumerate(layouts_of(content)):
        layout = relation[kind]
        src = content["node_types"][relation["src_type"]]
        dst = content["node_types"][relation["dst_type"]]
        direction, rows = {"csc": (0, dst), "csr": (1, src)}[kind]
        names = [item["name"].encode() for item in (src, relation, dst)]
        flags = [int(layout[key] is not None) for key in ("edge_ids", "weights")]
        description = line(OK, *names, relation["num_edges"], direction, *flags, len(layout["data"]))
        yield Case(line("edges", number), description)
        yield case("reverse 0", reverse_of, content, relation, "csc")
        yield case("reverse 1", reverse_of, content, relation, "csr")
        yield time_case("edge_time", layout["data"])
        yield from row_cases(layout, rows["bounds"])


def named_cases(content: dict) -> Iterator[Case]:
    """C cannot spell a name that holds a zero byte."""
    for key, value in content["metadata"].items():
        if "\0" not in key:
            yield Case(line("metadata", key.encode()), line(OK, value.encode()))
    for name, array in content["blobs"].items():
        if "\0" not in name:
            yield case(line("blob", name.encode()), lambda blob: [content_of(blob)], array)
    for name in content["absent_blobs"]:
        yield refused(line("blob", name.encode()), NOT_STORED)
    yield refused(line("metadata", b"no such key"), NOT_FOUND)
    yield refused(line("blob", b"no such blob"), NOT_FOUND)


def cases_of(file: Path) -> Iterator[Case]:
    description = json.loads(file.with_suffix(".json").read_bytes())
    opening = line("open", bytes(file))
    if "rule" in description:
        yield Case(opening, f"{INVALID} [{description['rule']}] ", is_prefix=True)
        return
    content = description["content"]
    yield Case(opening, line(OK, len(content["node_types"]), len(layouts_of(content))))
    for number, node_type in enumerate(content["node_types"]):
        yield from node_cases(line("nodes", number), node_type)
        yield from graph_cases(content.get("collection"), number, node_type)
    if "collection" in content:
        yield from node_cases("graphs", content["collection"]["graphs"])
        yield refused("nodes_of 0", USAGE)
    else:
        yield refused("graphs", NOT_FOUND)
    yield from edge_cases(content)
    yield from named_cases(content)


def main() -> int:
    files = sorted(Path(sys.argv[2]).glob("*valid/*.gf"))
    cases = [(file, each) for file in files for each in cases_of(file)]
    questions = "\n".join(each.question for _, each in cases)
    done = subprocess.run([sys.argv[1]], input=questions, stdout=subprocess.PIPE, text=True, check=True)
    wrong = 0
    for (file, each), answer in zip(cases, done.stdout.splitlines(), strict=True):
        if each.is_prefix and answer.startswith(each.answer):
            continue
        if answer != each.answer:
            wrong += 1
            print(f"FAIL {file.name}: {each.question:.100}: {answer:.200}, not {each.answer:.200}")
    print(f"{len(cases) - wrong} of {len(cases)} answers about {len(files)} files are right")
    return 1 if wrong or not files else 0


if __name__ == "__main__":
    sys.exit(main())
