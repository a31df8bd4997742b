"""Parses the values of options."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import Any

import click

from gformat._container.header import MAX_PARTITIONS


def parsed(parse: Callable[[Any], Any]) -> Callable[[Any, Any, Any], Any]:
    """A callback that leaves an option that was not given as None."""

    def callback(context: click.Context, parameter: click.Parameter, value: Any) -> Any:
        if value in (None, ()):
            return None
        return parse(value)

    return callback


def number(text: str) -> int:
    if not re.fullmatch(r"\s*[0-9][0-9_]{0,30}\s*", text):
        raise click.BadParameter(f"{text!r} is not a whole number")
    return int(text.replace("_", ""))


def numbers(text: str) -> list[int]:
    """3,4 or 0-7."""
    found: list[int] = []
    for item in text.split(","):
        first_text, _, last_text = item.partition("-")
        first = number(first_text)
        last = number(last_text or first_text)
        if not first <= last <= MAX_PARTITIONS:
            raise click.BadParameter(f"{item!r} is not a range of partitions")
        found += range(first, last + 1)
    return found


def pairs(items: Iterable[str]) -> list[tuple[str, str]]:
    found = []
    for item in items:
        name, equals, value = item.partition("=")
        if not equals:
            raise click.BadParameter(f"expected NAME=VALUE, but found {item!r}")
        found.append((name, value))
    return found
