"""What `convert` shows: a dry run, progress lines and the summary."""

import gzip
import os
import queue
import sys
import types

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import gformat
from gformat._cli.main import cli
from gformat._tasks import progress_bar
from tests.graphs import edge_list
from tests.servers import serve

RATINGS = "user;item;weight;date;note / ann;i1;0,5;31.12.2023;fine / bo;i2;2;01.02.2024;meh"


def rows_of(printed):
    return [line.split() for line in printed.splitlines()]


def test_a_dry_run_shows_roles_types_and_what_is_left_out(run, save, tmp_path):
    save(RATINGS)
    save("id,x_0,x_1,town / ann,1,2,Ely / bo,3,4,", "users.csv")
    result = run("edges.txt --bipartite --node-data src=users.csv --no-keep-columns --dry-run")
    assert (result.status, sorted(os.listdir(tmp_path))) == (0, ["edges.txt", "users.csv"])
    for row in (
        "src user text ann bo",
        "weight weight float32 0.5 2.0",
        "time date dates in us 2023-12-31 2024-02-01",
        "left out: note",
        "data x x_0, x_1 float32[2] [1 2] [3 4]",
        "data town town categories Ely (none)",
        "node types: src, dst",
    ):
        assert row.split() in rows_of(result.printed)


@pytest.mark.parametrize("text", [RATINGS, "0 1 5 / 1 2 6", "# from to / 0 1", ",a b,c / 0,1,2 / 1,2,3"])
def test_the_printed_options_give_the_same_reading(run, save, text):
    save(text)
    _, _, rest = run("edges.txt --dry-run").printed.partition("this reading as options: ")
    assert edge_list(run(f"edges.txt {rest.splitlines()[0]}").graph) == edge_list(run("edges.txt").graph)


def test_a_dry_run_needs_no_output_and_leaves_an_old_one(save, path, capsys):
    edges = save("0 1")
    assert "node types: node" in CliRunner().invoke(cli, ["convert", str(edges), "--dry-run"]).stdout
    path.write_bytes(b"old")
    gformat.convert(pa.table({"src": [7], "dst": [8]}), path, dry_run=True)
    assert ["src", "src", "digits", "7"] in rows_of(capsys.readouterr().out)
    assert path.read_bytes() == b"old"


@pytest.mark.parametrize("pack", [bytes, lambda data: gzip.compress(data, 0)], ids=["plain", "gzip"])
def test_a_dry_run_reads_only_the_start(run, save, tmp_path, pack):
    content = pack((b"10 11" + b" " * 50 + b"\n") * 200_000 + b"a bad line\n")
    save(content)
    with serve(tmp_path) as server:
        results = [run(f"{server.url('edges.txt')} --dry-run"), run("edges.txt --dry-run"), run("- --dry-run", content)]
        assert server.sent < len(content) / 2
    for result in results:
        assert ["dst", "column_1", "digits", *["11"] * 5] in rows_of(result.printed)


def test_a_dry_run_shows_like_shards_once(run, tmp_path):
    for number in range(4):
        pq.write_table(pa.table({"src": [number], "dst": [9]}), f"{number}.parquet")
    printed = run("*.parquet --dry-run").printed
    assert printed.count(".parquet") == 1
    assert "0.parquet and 3 more like it" in printed


def test_a_dry_run_keeps_the_files_text_from_the_terminal(run, save):
    save("src,dst,\x1b[2J / a\x1b]0;x\x07,b,c")
    result = run("edges.txt --dry-run")
    assert "a\\x1b]0;x\\x07" in result.printed
    assert "\x1b" not in result.printed + result.messages


def test_progress_lines_come_while_one_task_runs(monkeypatch):
    lines = queue.SimpleQueue()
    monkeypatch.setattr(progress_bar, "_SECONDS_BETWEEN_LINES", 0.01)
    log = types.SimpleNamespace(isatty=lambda: False, write=lambda text: text.strip() and lines.put(text))
    monkeypatch.setattr(sys, "stderr", log)
    with progress_bar.progress_bar() as progress:
        progress("read", 1, 4)
        for _ in range(2):
            assert lines.get(timeout=30).startswith("progress: read, 25% after")


def test_the_summary_names_what_was_stored(run, save):
    save("src,rel,dst,km / 0,road,1,5 / 1,rail,0,6")
    result = run("edges.txt --keep-columns")
    assert result.printed.startswith("out.gf: 2 nodes, 2 edges, 1 partition")
    assert result.messages.splitlines()[-2:] == ["  relations: rail, road", "  edge data: km"]
