"""The conformance suite against spec.md, its generator and the Python reader."""

import hashlib
import json
import re
from dataclasses import replace

import pytest

import gformat
from conformance import run
from gformat._container import flatbuffer
from tools.conformance import generate, gf_dump

SPEC = (run.SUITE.parent / "spec.md").read_text(encoding="utf-8")
VALID, INVALID = (sorted((run.SUITE / kind).glob("*.gf")) for kind in ("valid", "invalid"))
RULE = r"- \*\*\[([A-Z]\d+)\]\*\* "


def description(file):
    return json.loads(file.with_suffix(".json").read_bytes())


def test_every_must_has_an_id_of_its_own():
    _, _, body = SPEC.partition("\n## 1. ")
    paragraphs = [text for text in re.split(r"\n(?! )", body) if "MUST" in text or re.match(RULE, text)]
    assert [text for text in paragraphs if not (re.match(RULE, text) and "MUST" in text)] == []
    rules = re.findall(RULE, SPEC)
    assert len(paragraphs) == len(rules) == len(set(rules)) > 50


def test_every_rule_has_a_file_and_every_file_a_rule():
    assert {description(file)["rule"] for file in INVALID} == set(re.findall(RULE, SPEC))
    assert [file.name for file in INVALID if not file.name.startswith(description(file)["rule"] + "-")] == []


@pytest.mark.parametrize("file", VALID + INVALID, ids=lambda file: file.stem)
def test_the_python_reader_conforms(file):
    assert run.check(gf_dump.dump, file) == []


def test_opening_checks_the_structure_and_verifying_the_checksums():
    def refusal(file, **options):
        try:
            gformat.open(file, **options).close()
        except gformat.FormatError as error:
            return error.rule

    for file in INVALID:
        rule = description(file)["rule"]
        assert refusal(file) == (rule if rule[0] in "PHSNG" else None), file.name
        if "no-name" not in file.name:  # `verify` covers what can be read
            assert refusal(file, verify=True) == (None if rule[0] == "I" else rule), file.name


def test_the_limit_on_tables_counts_each_table(monkeypatch):
    monkeypatch.setattr(flatbuffer, "MAX_TABLES", 6)
    assert gformat.open(run.SUITE / "valid/example.gf").num_edges == 3
    monkeypatch.setattr(flatbuffer, "MAX_TABLES", 5)
    with pytest.raises(gformat.FormatError, match=r"\[H3\]"):
        gformat.open(run.SUITE / "valid/example.gf")


def test_the_valid_files_are_pinned():
    folder = run.SUITE / "valid"
    pins = dict(line.split()[::-1] for line in (folder / "SHA256SUMS").read_text().splitlines())
    files = [path for path in folder.iterdir() if path.name != "SHA256SUMS"]
    assert {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in files} == pins


def test_the_generator_makes_the_committed_files():
    """The bytes of a valid file may differ with the zstd release or gformat's writer, but not what it holds."""
    assert generate.files(generate.invalid_cases()) == {
        p.name: p.read_bytes() for p in (run.SUITE / "invalid").iterdir()
    }
    assert {case.name: case.description for case in generate.valid_cases()} == {f.stem: description(f) for f in VALID}


def test_the_generator_never_changes_a_valid_file(tmp_path):
    kept, lost, new = generate.valid_cases()[:3]
    generate.add_valid(tmp_path, [kept, lost])
    (tmp_path / f"{lost.name}.gf").unlink()
    generate.add_valid(tmp_path, [replace(kept, data=b"other"), lost, new])
    assert {path.stem: path.read_bytes() for path in tmp_path.glob("*.gf")} == {
        kept.name: kept.data,
        new.name: new.data,
    }
    assert len((tmp_path / "SHA256SUMS").read_text().splitlines()) == 6


def test_the_worked_example_shows_the_bytes_of_its_file():
    _, _, section = SPEC.partition("A worked example")
    shown = bytearray(int(re.search(r"It has ([\d,]+) bytes", section)[1].replace(",", "")))
    lines = [line for block in section.split("```")[1::2] for line in block.strip("\n").splitlines()]
    for line in lines:
        offset, data = int(line[:4]), bytes.fromhex(line[6:53])
        shown[offset : offset + len(data)] = data
        words = [offset + i + int.from_bytes(data[i : i + 4], "little") for i in range(0, len(data), 4)]
        assert set(map(int, re.findall(r"-> (\d+)", line))) <= set(words), line
    assert shown == (run.SUITE / "valid/example.gf").read_bytes()
