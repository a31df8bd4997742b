import json
import subprocess
import sys

import numpy as np
import pytest

import gformat
from gformat._cli.main import main
from tests.graphs import edge_list


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Runs a command line in the test's folder, checks its exit status, and gives what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        monkeypatch.setattr(sys, "argv", ["gformat", *line.split()])
        with pytest.raises(SystemExit) as stop:
            sys.exit(main())
        printed = capsys.readouterr()
        assert (stop.value.code or 0) == status, printed.err
        return printed.out if status == 0 else printed.out + printed.err

    return run


def test_a_file_through_every_command(run, save, tmp_path):
    save("from,to,w / a,b,1.5 / b,c,2 / c,d,3")
    save("id,age / a,1 / b,2 / c,3 / d,4", "nodes.csv")
    extras = "--metadata k=v --blob raw=edges.txt --align *indices=4096"
    run(f"convert edges.txt g.gf --num-partitions 2 --layout both {extras}")
    run("update g.gf --node-data nodes.csv --remove-blob raw")
    run("split g.gf parts --tag extra=age")
    parts = " ".join(map(str, (tmp_path / "parts").iterdir()))
    run(f"validate {parts}")
    run(f"convert {parts} joined.gf --compress")
    run("fetch joined.gf one.gf --partitions 1")
    run("export joined.gf out.tsv")
    run("shuffle out.tsv mixed.tsv --seed 1 --header")
    run("convert mixed.tsv back.gf")
    assert sorted(edge_list(tmp_path / "back.gf")) == [("a", "b", 1.5), ("b", "c", 2), ("c", "d", 3)]
    joined = gformat.open(tmp_path / "joined.gf")
    assert (list(joined.node_data), list(joined.blobs), dict(joined.metadata)) == (["age"], [], {"k": "v"})
    assert gformat.open(tmp_path / "one.gf").present_partitions == (1,)


def test_the_summary_of_a_conversion_counts_graphs(run, save):
    save("graph_id,src,dst / 0,0,1 / 1,0,1 / 1,1,2", "edges.csv")
    assert "2 graphs, 5 nodes, 3 edges" in run("convert edges.csv g.gf")


def test_inspect(run, graph, model, tmp_path):
    summary = json.loads(run("inspect g.gf --json --degrees"))
    assert (summary["num_nodes"], summary["num_edges"]) == (60, 400)
    assert summary["crossing_share"] == pytest.approx((model.src // 15 != model.dst // 15).mean())
    text = run("inspect g.gf --segments --degrees --plot g.png")
    assert all(word in text for word in ("400", "indptr", "█", "degree"))
    assert (tmp_path / "g.png").read_bytes().startswith(b"\x89PNG")


def test_inspect_is_a_function_too(run, graph, path):
    summary = gformat.inspect(path, segments=True, degrees=True)
    assert summary["num_edges"] == graph.num_edges
    assert json.loads(json.dumps(summary)) == json.loads(run(f"inspect {path} --json --degrees"))


def test_names_cannot_steer_the_terminal(run, path):
    name = "\x1b[2J[bold]$x^$"
    gformat.write(path, [0], [1], node_data={name: np.arange(2)}, metadata={name: name}, blobs={name: b""})
    text = run("inspect g.gf --segments --plot g.png")
    assert "\x1b" not in text
    assert "[bold]" in text


def test_validate_lists_each_fault_with_its_place(run, model, path):
    data = model.write(path).read_bytes()
    for number in (1, 3):
        indices = gformat.open(path).partitions[number].indices.tobytes()
        data = data.replace(indices, b"\xff" * 4 + indices[4:])
    path.write_bytes(data)
    text = run("validate g.gf", 1)
    assert all(word in text for word in ("partition 1", "partition 3", "byte", "checksum"))


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("convert edges.txt g.gf", 2, "--force"),
        ("convert absent.txt new.gf", 1, "absent.txt"),
        ("convert edges.txt new.gf", 1, "line 3"),
        ("convert edges.txt no/folder/new.gf", 1, "no/folder"),
        ("convert edges.txt new.gf --bounds 0,x", 2, "--bounds"),
        ("convert edges.txt new.gf --memory lots", 2, "lots"),
        ("convert edges.txt new.gf --src nobody", 2, "nobody"),
        ("inspect edges.txt", 1, "not a gformat file"),
        ("inspect empty", 1, "it is a folder"),
        ("inspect .", 1, "it is a folder"),  # it holds a graph, but no parts
        ("export g.gf out.xyz", 2, "--format"),
        ("update g.gf --remove-blob absent", 2, "no blob named 'absent'"),
        ("fetch g.gf new.gf --partitions 9", 2, "no partition 9"),
    ],
)
def test_errors_name_the_cause_and_leave_nothing(run, graph, save, tmp_path, line, status, words):
    save("0 1 / 1 2 / 3")
    (tmp_path / "empty").mkdir()
    assert words in run(line, status)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["edges.txt", "empty", "g.gf"]


def test_standard_input_in_a_real_process(path):
    done = subprocess.run(
        [sys.executable, "-m", "gformat", "convert", "-", path], input=b"0 1\n1 2\n", capture_output=True
    )
    assert done.returncode == 0
    assert len(done.stdout.splitlines()) == 1
    assert edge_list(path) == [(0, 1), (1, 2)]


def test_questions_about_a_file(run, save, tmp_path):
    save("from,to,w / a,b,1.5 / b,c,inf / c,d\x1b[2J,3")
    save("id,age / a,1 / b,2 / c,3 / d\x1b[2J,4", "nodes.csv")
    run("convert edges.txt g.gf --node-data nodes.csv")
    assert run("show g.gf c").splitlines() == [
        "node c: number 2, in partition 0",
        "  age: 3",
        "node:edge:node: 1 in-edge",
        "  <- b  weight=inf",
        "node:edge:node: 1 out-edge",
        "  -> d\\x1b[2J  weight=3",
    ]
    shown = json.loads(run("show g.gf c --json --no-scan"), parse_constant=pytest.fail)
    assert [entry["degree"] for entry in shown["edges"]] == [1, None]
    assert "no node with the id 'z'" in run("show g.gf z", 2)

    assert "3 nodes, 2 edges" in run("extract g.gf near.gf --around a --hops 2")
    assert run("diff g.gf g.gf") == "the same graph\n"
    assert "1 removed\n  - c -> d\\x1b[2J\n" in run("diff g.gf near.gf", 1)
    assert json.loads(run("diff near.gf g.gf --json", 1))["nodes"][0]["added"] == 1
    assert "error" in run("diff g.gf edges.txt", 2)

    run("export near.gf out.csv --nodes --columns age")
    assert (tmp_path / "out.csv").read_text() == "id,age\na,1\nb,2\nc,3\n"
