"""Parses the values of options."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import Any

import click


def parsed(parse: Callable[[Any], Any]) -> Callable[[Any, Any, Any], Any]:
    """A callback that leaves an option that was not given as None."""
    return lambda context, parameter, value: None if value in (None, ()) else parse(value)


def number(text: str) -> int:
    if not re.fullmatch(r"\s*[0-9][0-9_]{0,30}\s*", text):
        raise click.BadParameter(f"{text!r} is not a whole number")
    return int(text.replace("_", ""))


def numbers(text: str) -> list[int]:
    """3,4 or 0-7."""
    found: list[int] = []
    for item in text.split(","):
        first, _, last = item.partition("-")
        if not number(first) <= number(last or first) <= 1 << 20:
            raise click.BadParameter(f"{item!r} is not a range of partitions")
        found += range(number(first), number(last or first) + 1)
    return found


def pairs(items: Iterable[str]) -> list[tuple[str, str]]:
    if bad := [item for item in items if "=" not in item]:
        raise click.BadParameter(f"expected NAME=VALUE, but found {bad[0]!r}")
    return [(item.partition("=")[0], item.partition("=")[2]) for item in items]
