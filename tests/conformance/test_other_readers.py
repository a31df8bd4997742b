"""The C++ and TypeScript readers against the suite and the Python reader.

One that is not built (`make readers`) is skipped, or fails where GFORMAT_REQUIRE_READERS is 1.
"""

import ctypes
import json
import math
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice, pairwise

import numpy as np
import pytest

import gformat
from conformance import run
from tests.cli.test_view import viewing
from tests.graphs import random_model, write_papers
from tools.conformance import building, expected, features, fuzz, gf_dump, samples
from tools.conformance.packing import Image

READERS = run.SUITE.parent / "readers"
COMMANDS = {"cpp": [str(READERS / "cpp/build/gf-dump")], "ts": ["node", str(READERS / "ts/dist/gf-dump.js")]}


@pytest.fixture(params=COMMANDS)
def command(request):
    command = COMMANDS[request.param]
    if not (shutil.which(command[0]) and os.path.exists(command[-1])):
        required = os.environ.get("GFORMAT_REQUIRE_READERS") == "1"
        (pytest.fail if required else pytest.skip)(f"the {request.param} reader is not built; run `make readers`")
    return command


@pytest.fixture
def reader(command):
    return partial(run.execute, command, 120)


def output(reader, *arguments):
    status, text, message = reader(list(map(str, arguments)))
    assert status == 0, message
    return json.loads(text) if "--json" in arguments else text.splitlines()


def assert_agreement(reader, path):
    for options in ([], ["--json"]):
        found, wanted = (output(each, *options, path) for each in (reader, gf_dump.dump))
        assert run.difference(found, wanted, path.name) is None


def test_the_suite_passes(command):
    done = subprocess.run([sys.executable, run.__file__, *command], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("seed", range(12))
def test_random_graphs(reader, path, seed):
    rng = np.random.default_rng(seed)
    count = int(rng.integers(1, 3000))
    model = random_model(count, int(rng.integers(0, 30000)), int(rng.integers(1, 9)), seed)
    numbers = rng.permutation(count).tolist()
    ids = [None, [n * 2**50 - 2**60 for n in numbers], [f"né{n}" for n in numbers], [n * 10**25 for n in numbers]]
    model.write(
        path,
        layout=("csc", "csr", "both")[seed % 3],
        original_ids=ids[seed % 4],
        compress=int(rng.choice([0, 3, 19])),
        row_order=str(rng.choice(["neighbor", "time"])),
        index_dtype=str(rng.choice(["int32", "int64"])),
        segment_alignment=int(rng.choice([1, 7, 128])),
        blobs={"noise": rng.bytes(int(rng.integers(0, 70000)))},
        metadata={"seed": str(seed)},
    )
    assert sorted(output(reader, path)) == sorted(map("{} {}".format, model.src, model.dst))
    assert_agreement(reader, path)


@pytest.mark.parametrize("compress", [False, True])
def test_heterogeneous_graphs_their_updates_and_parts(reader, path, tmp_path, compress):
    write_papers(path, layout="both", compress=compress, blobs={"model": b"weights"})
    assert_agreement(reader, path)
    gformat.update(path, node_type="author", node_data={"rank": np.arange(30.0)}, metadata={"step": "2"})
    parts = gformat.split(path, tmp_path / "parts", groups=[[0, 2], [1]], tags={"side": ["x", "year", "model"]})
    assert len(parts) == 3
    for file in (path, *parts):
        assert_agreement(reader, file)


@pytest.mark.parametrize("command", ["cpp"], indirect=True)
@pytest.mark.parametrize("feature_dtype", ["qint8", "qint4"])
def test_a_folder_of_sparse_and_quantized_parts_reads_as_its_file(reader, path, tmp_path, feature_dtype):
    rng = np.random.default_rng(1)
    src, dst = rng.integers(0, 900, (2, 200))
    features = rng.normal(size=(900, 5)).astype(np.float32)
    options = {"num_partitions": 3, "layout": "both", "indptr": "sparse", "feature_dtype": feature_dtype}
    gformat.write(path, src, dst, num_nodes=900, node_data={"x": features}, **options)
    folder = tmp_path / "parts"
    gformat.split(path, folder, groups=[[0, 2], [1]], tags={"side": ["x"]})
    assert sorted(output(reader, folder)) == sorted(map("{} {}".format, src, dst))
    joined = output(reader, "--json", folder)
    whole = output(gf_dump.dump, "--json", path)
    assert joined["relations"] == whole["relations"]
    assert joined["node_types"][0]["data"][0]["quantization"] == whole["node_types"][0]["data"][0]["quantization"]


@pytest.mark.parametrize("command", ["cpp"], indirect=True)
@pytest.mark.parametrize("make", [features.with_ragged, features.with_notes, features.declared])
def test_parts_with_ragged_data_or_declarations_read_as_their_whole(reader, tmp_path, make):
    whole = replace(make(), graph_id="one")
    for number, present in enumerate([[0, 1], [1, 0]]):
        Image().commit(building.part(whole, present)).save(tmp_path / f"part-{number}.gf")
    assert output(reader, "--json", tmp_path) == expected.content(whole, 1)


@pytest.mark.parametrize("command", ["cpp"], indirect=True)
@pytest.mark.parametrize("spell", [int, "user-{}".format], ids=["integers", "texts"])
def test_threads_find_each_id_in_c_before_and_after_its_index_is_complete(command, path, spell):
    ids = [spell(number) for number in np.random.default_rng(1).choice(10**9, 5000, replace=False)]
    gformat.write(path, [0], [1], num_nodes=len(ids), original_ids=ids, num_partitions=3)
    library = ctypes.CDLL(READERS / "cpp/build/libgformat.so")
    graph, nodes = ctypes.c_void_p(), ctypes.c_void_p()
    assert library.gformat_open(bytes(path), ctypes.byref(graph)) == 0
    assert library.gformat_get_nodes(graph, None, ctypes.byref(nodes)) == 0

    def find(original):
        text, node = str(original).encode(), ctypes.c_uint64()
        return library.gformat_find(nodes, text, ctypes.c_size_t(len(text)), ctypes.byref(node)), node.value

    with ThreadPoolExecutor(3) as pool:
        for found in pool.map(lambda _: [find(each) for each in ids], range(4)):
            assert found == [(0, node) for node in range(len(ids))]
    not_found = 4
    assert {find(spell(10**9 + number))[0] for number in range(100)} == {not_found}
    library.gformat_close(graph)


def test_real_graphs(reader, corpus, corpus_graphs, path):
    entries = [entry for entry in corpus_graphs if not entry.get("expect_error")]
    assert entries
    for number, entry in enumerate(entries):
        options = {"layout": ("both", "csr", "csc")[number % 3], "compress": number % 2 == 0}
        options |= {"relation": 1} if entry.get("relations") else {}
        options |= {"node_data": corpus / "cora.content"} if entry["file"] == "cora.cites" else {}
        file = path.with_name(entry["file"] + ".gf")
        gformat.convert(corpus / entry["file"], file, num_partitions=3, **options)
        assert_agreement(reader, file)


def test_segments_past_4_gib(reader, path):
    """The file is sparse, and too long for the suite."""
    graph = samples.full()
    Image(2**32 - 100).commit(graph).save(path)
    assert output(reader, path) == expected.edges(graph)
    assert output(reader, "--json", path) == expected.content(graph, 1)
    assert_agreement(reader, path)


def test_damaged_files_get_the_same_verdict(reader, path):
    """Up to the choice of rule that spec.md leaves open where a file has several defects."""

    def verdict(reader):
        status, text, message = reader(["--json", str(path)])
        rule = message.partition("[")[2].partition("]")[0]
        group = "H2" if rule in ("H3", "H4") else rule[0] if rule[:1] in ("C", "I") else rule
        return status, group if status else json.loads(text)

    for source, data in islice(fuzz.mutants(seed=1), int(os.environ.get("GFORMAT_MUTANTS", 100))):
        path.write_bytes(data)
        assert verdict(reader) == verdict(gf_dump.dump), f"{path}, made from {source}"


def run_typescript(name, *arguments, stdin=""):
    """Runs a program of readers/ts from its source, and gives its output."""
    folder = READERS / "ts"
    program = folder / "build" / "bundled" / f"{name}.mjs"
    flags = ["--bundle", "--platform=node", "--format=esm", "--packages=external", "--log-level=error"]
    subprocess.run(
        [folder / "node_modules/.bin/esbuild", folder / f"{name}.ts", *flags, f"--outfile={program}"], check=True
    )
    done = subprocess.run(["node", program, *arguments], input=stdin, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout


def spelling(value, floats):
    """A pattern for a value of `gformat.show`. Floats may have any digits: each is a group, and goes to `floats`."""
    if isinstance(value, list):
        return r"\[" + ", ".join(spelling(item, floats) for item in value) + r"\]"
    if isinstance(value, float):
        floats.append(value)
        return r"([-+.\w]+)"
    if isinstance(value, bytes):
        return rf"[\d.]+ \w+: {value.hex(' ')}"
    return re.escape(str(value))


def assert_shown_alike(text, value, where):
    if isinstance(value, dict):
        assert text.keys() == value.keys(), where
        for key in value:
            assert_shown_alike(text[key], value[key], f"{where}, {key}")
        return
    floats = []
    match = re.fullmatch(spelling(value, floats), text)
    assert match, f"{where}: {text!r} for {value!r}"
    for digits, number in zip(match.groups(), floats):
        is_nan = math.isnan(number) and digits == "nan"
        assert is_nan or float(digits) == number or float(np.float32(digits)) == number, (
            f"{where}: {text!r} for {value!r}"
        )


def shown_nodes(file):
    """What `gformat.show` gives for the first nodes of each partition, where it has what it needs."""
    content = json.loads(file.with_suffix(".json").read_bytes())["content"]
    with gformat.open(file) as graph:
        for node_type in content["node_types"]:
            for first, end in pairwise(map(int, node_type["bounds"][:5])):
                for node in range(first, min(end, first + 4)):
                    with suppress(gformat.GFormatError):
                        (original,) = graph[node_type["name"]].ids.to_original([node]).tolist()
                        yield gformat.show(graph, original, node_type=node_type["name"], scan=False)


@pytest.mark.parametrize("command", ["ts"], indirect=True)
def test_the_viewer_shows_the_values_that_show_gives(command):
    shown = [(file, node) for file in sorted(run.SUITE.glob("valid/*.gf")) for node in shown_nodes(file)]
    needed = {
        "labels",
        "ragged-bytes",
        "ragged-edges",
        "ragged-lists",
        "ragged-text",
        "quantized-literals",
        "row-shapes",
    }
    assert needed <= {file.stem for file, _ in shown}
    questions = [{"path": str(file), "type": node["node_type"], "node": str(node["node"])} for file, node in shown]
    answers = json.loads(run_typescript("viewer/testing/shown-values", stdin=json.dumps(questions)))
    for (file, node), answer in zip(shown, answers, strict=True):
        where = f"{file.name}, node {node['node']}"
        assert answer["id"] == str(node["id"]), where
        assert_shown_alike(answer["data"], node["data"], where)
        stored = {(*row["relation"], row["direction"]): row["neighbors"] for row in node["edges"]}
        for row in answer["edges"]:
            for edge, expected_edge in zip(row["neighbors"], stored[(*row["relation"], row["direction"])], strict=True):
                assert_shown_alike(edge, {key: value for key, value in expected_edge.items() if key != "id"}, where)


@pytest.mark.parametrize("command", ["ts"], indirect=True)
def test_view_opens_a_folder_of_parts_in_the_browser(command):
    with viewing(READERS / "ts/test/files/shop", "--no-browser") as address:
        text = " ".join(run_typescript("test/visit", address).split())
    assert text.startswith("part-00000.gf and 3 other files Nodes 210 Edges 599")
    assert "buys, incoming: 200 edges" in text
