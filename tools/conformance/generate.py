"""Writes the conformance suite: `python -m tools.conformance.generate`.

It adds the missing valid files and pins them in SHA256SUMS, but never changes one. It replaces the invalid ones.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tools.conformance import (
    invalid_arrays,
    invalid_features,
    invalid_graphs,
    invalid_headers,
    invalid_ragged,
    invalid_storage,
    small_graphs,
    valid_containers,
    valid_features,
    valid_graphs,
    valid_ragged,
    valid_written,
)
from tools.conformance.cases import Case

SUITE = Path(__file__).resolve().parents[2] / "conformance"


def valid_cases() -> list[Case]:
    groups = (valid_graphs, valid_containers, valid_features, valid_ragged, valid_written)
    return [*(case for group in groups for case in group.cases()), *small_graphs.valid_cases()]


def invalid_cases() -> list[Case]:
    groups = (invalid_headers, invalid_storage, invalid_graphs, invalid_arrays, invalid_features, invalid_ragged)
    return [*(case for group in groups for case in group.cases()), *small_graphs.invalid_cases()]


def files(cases: Iterable[Case]) -> dict[str, bytes]:
    found: dict[str, bytes] = {}
    for case in cases:
        if f"{case.name}.gf" in found:
            raise ValueError(f"two cases are named {case.name}")
        found |= {f"{case.name}.gf": case.data, f"{case.name}.json": (_json(case.description) + "\n").encode()}
    return found


def _json(value: Any, indent: str = "") -> str:
    """JSON in which each thing that is short, or a list of plain values, takes one line."""
    line = json.dumps(value)
    if len(line) <= 120:
        return line
    inner = indent + " "
    if isinstance(value, dict):
        members = [f"{inner}{json.dumps(key)}: {_json(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(members) + f"\n{indent}}}"
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        items = [inner + _json(item, inner) for item in value]
        return "[\n" + ",\n".join(items) + f"\n{indent}]"
    return line


def add_valid(folder: Path, cases: Iterable[Case]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "SHA256SUMS").open("a+") as pins:
        pins.seek(0)
        pinned = pins.read().split()
        for name, data in files(cases).items():
            if name not in pinned and not (folder / name).exists():
                (folder / name).write_bytes(data)
                pins.write(f"{hashlib.sha256(data).hexdigest()}  {name}\n")


def replace_invalid(folder: Path, cases: Iterable[Case]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    new = files(cases)
    for path in folder.iterdir():
        if path.name not in new:
            path.unlink()
    for name, data in new.items():
        (folder / name).write_bytes(data)


if __name__ == "__main__":
    add_valid(SUITE / "valid", valid_cases())
    replace_invalid(SUITE / "invalid", invalid_cases())
