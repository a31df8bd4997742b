"""The C++ and TypeScript readers against the suite and the Python reader.

One that is not built (`make readers`) is skipped, or fails where GFORMAT_REQUIRE_READERS is 1.
"""

import json
import os
import shutil
import subprocess
import sys
from functools import partial
from itertools import islice

import numpy as np
import pytest

import gformat
from conformance import run
from tests.graphs import random_model, write_papers
from tools.conformance import expected, fuzz, gf_dump, samples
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
