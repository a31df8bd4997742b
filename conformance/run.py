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
        if missing := sorted(expected.keys() - found.keys()):
            return f"{place} lacks the keys {missing!a}"
        if extra := sorted(found.keys() - expected.keys()):
            return f"{place} has the extra keys {extra!a}"
        inner = (difference(found[key], expected[key], f"{place}[{key!a}]") for key in expected)
        return next(filter(None, inner), None)
    if isinstance(found, list) and isinstance(expected, list):
        inner = (difference(a, b, f"{place}[{i}]") for i, (a, b) in enumerate(zip(found, expected)))
        sizes = f"{place} has {len(found)} items, not {len(expected)}" if len(found) != len(expected) else None
        return next(filter(None, inner), sizes)
    if type(found) is type(expected) and found == expected:
        return None
    return f"{place} is {json.dumps(found):.200}, not {json.dumps(expected):.200}"


def _failure(description: dict[str, Any], as_json: bool, status: int | None, output: str, message: str) -> str | None:
    rule = description.get("rule")
    if status is None:
        return message
    if status != (1 if rule else 0):
        wanted = f"1 and [{rule}]" if rule else "0"
        return f"exit status {status}, not {wanted}; stderr: {message.strip()[:400]!a}"
    if rule:
        if output:
            return f"stdout is not empty: {output[:80]!a}"
        named = re.findall(r"\[([A-Z]\d+)\]", message)
        return None if named[:1] == [rule] else f"stderr does not name [{rule}] first: {message.strip()[:400]!a}"
    if not as_json:
        return difference(output.splitlines(True), [edge + "\n" for edge in description["edges"]], "lines")
    try:
        return difference(json.loads(output), description["content"], "content")
    except ValueError as error:
        return f"stdout is not JSON: {error}"


def check(reader: Reader, file: Path) -> list[str]:
    """What the reader does wrong with one file of the suite, in its two modes."""
    description = json.loads(file.with_suffix(".json").read_bytes())
    failures = []
    for options in ([], ["--json"]):
        if failure := _failure(description, bool(options), *reader([*options, str(file)])):
            failures.append(f"{' '.join(['READER', *options, 'FILE'])}: {failure}")
    return [description["about"], *failures] if failures else []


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
