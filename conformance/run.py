"""Runs a reader against the conformance suite. README.md, beside this file, has the protocol."""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

SUITE = Path(__file__).resolve().parent
Reader = Callable[[list[str]], tuple[int | None, str, str]]  # from arguments to exit status, stdout and stderr


def execute(command: list[str], timeout: float, arguments: list[str]) -> tuple[int | None, str, str]:
    try:
        done = subprocess.run([*command, *arguments], stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout)
    except subprocess.TimeoutExpired:
        return None, "", f"no answer within {timeout:g} s"
    return done.returncode, done.stdout.decode(errors="surrogateescape"), done.stderr.decode(errors="replace")


def difference(found: Any, expected: Any, place: str) -> str | None:
    """The first place where two JSON values differ. Unlike `==`, it tells `true` from 1."""
    if isinstance(found, dict) and isinstance(expected, dict):
        return _object_difference(found, expected, place)
    if isinstance(found, list) and isinstance(expected, list):
        return _list_difference(found, expected, place)
    if type(found) is type(expected) and found == expected:
        return None
    return f"{place} is {json.dumps(found):.200}, not {json.dumps(expected):.200}"


def _object_difference(found: dict[str, Any], expected: dict[str, Any], place: str) -> str | None:
    missing = sorted(expected.keys() - found.keys())
    if missing:
        return f"{place} lacks the keys {missing!a}"
    extra = sorted(found.keys() - expected.keys())
    if extra:
        return f"{place} has the extra keys {extra!a}"
    for key in expected:
        inner = difference(found[key], expected[key], f"{place}[{key!a}]")
        if inner:
            return inner
    return None


def _list_difference(found: list[Any], expected: list[Any], place: str) -> str | None:
    for number, (item, expected_item) in enumerate(zip(found, expected)):
        inner = difference(item, expected_item, f"{place}[{number}]")
        if inner:
            return inner
    if len(found) != len(expected):
        return f"{place} has {len(found)} items, not {len(expected)}"
    return None


def _failure(description: dict[str, Any], as_json: bool, status: int | None, output: str, message: str) -> str | None:
    if status is None:
        return message
    if "rule" in description:
        return _failure_to_refuse(description["rule"], status, output, message)
    if status != 0:
        return f"exit status {status}, not 0; stderr: {_excerpt(message)}"
    if not as_json:
        return difference(output.splitlines(keepends=True), [edge + "\n" for edge in description["edges"]], "lines")
    try:
        return difference(json.loads(output), description["content"], "content")
    except ValueError as error:
        return f"stdout is not JSON: {error}"


def _failure_to_refuse(rule: str, status: int, output: str, message: str) -> str | None:
    if status != 1:
        return f"exit status {status}, not 1 and [{rule}]; stderr: {_excerpt(message)}"
    if output:
        return f"stdout is not empty: {output[:80]!a}"
    named = re.findall(r"\[([A-Z]\d+)\]", message)
    if named[:1] != [rule]:
        return f"stderr does not name [{rule}] first: {_excerpt(message)}"
    return None


def _excerpt(message: str) -> str:
    return ascii(message.strip()[:400])


def check(reader: Reader, file: Path) -> list[str]:
    """What the reader does wrong with one file of the suite, in its two modes."""
    description = json.loads(file.with_suffix(".json").read_bytes())
    failures = []
    for options in ([], ["--json"]):
        status, output, message = reader([*options, str(file)])
        failure = _failure(description, "--json" in options, status, output, message)
        if failure:
            failures.append(f"{' '.join(['READER', *options, 'FILE'])}: {failure}")
    if not failures:
        return []
    return [description["about"], *failures]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="*", metavar="PATTERN", help="the files to try, such as 'invalid/G*'")
    parser.add_argument("--timeout", type=float, default=60, metavar="SECONDS", help="for each call (default: 60)")
    parser.add_argument("--jobs", type=int, default=min(os.cpu_count() or 1, 8), help="calls to run at a time")
    parser.add_argument("reader", metavar="READER", help="the program to test")
    parser.add_argument("arguments", metavar="ARG", nargs=argparse.REMAINDER, help="what goes before the file")
    options = parser.parse_args()
    files = {f"{kind}/{f.name}": f for kind in ("valid", "invalid") for f in sorted((SUITE / kind).glob("*.gf"))}
    files = {name: file for name, file in files.items() if fnmatchcase(name, options.only)}
    if not files:
        parser.error(f"no file of the suite matches {options.only!r}")
    reader = partial(execute, [options.reader, *options.arguments], options.timeout)
    failed = 0
    try:
        with ThreadPoolExecutor(max(options.jobs, 1)) as pool:
            for name, lines in zip(files, pool.map(partial(check, reader), files.values())):
                if lines:
                    failed += 1
                    print(f"FAIL {name}: " + "\n    ".join(lines), flush=True)
    except OSError as error:
        parser.error(f"cannot run {options.reader}: {error}")
    print(f"{len(files) - failed} of {len(files)} files passed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
