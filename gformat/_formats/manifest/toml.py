"""Turns a manifest's text into its sections."""

from __future__ import annotations

import re
import sys
from collections.abc import Mapping
from typing import Any

from gformat.errors import InputError, UsageError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

MAX_BYTES = 1 << 24
MAX_KEY_PARTS = 16  # the parser's time and memory grow with the square of their number
# A closing quote is optional, so that a search never has to go back. The parser refuses a text that lacks one.
_TEXTS_AND_COMMENTS = re.compile(
    "|".join(
        [
            r'"""[^"\\]*(?:(?:\\[\s\S]|"(?!""))[^"\\]*)*"{0,5}',
            r"'''[^']*(?:'(?!'')[^']*)*'{0,5}",
            r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"?',
            r"'[^'\n]*'?",
            r"#[^\n]*",
        ]
    )
)
_DEEP_KEY = re.compile(rf"(?:\.[^.\n=,]*){{{MAX_KEY_PARTS}}}")


def parse(name: str, content: bytes) -> dict[str, Any]:
    try:
        if len(content) > MAX_BYTES:
            raise ValueError(f"it is longer than {MAX_BYTES} bytes")
        text = content.decode("utf-8-sig")
        if _DEEP_KEY.search(_TEXTS_AND_COMMENTS.sub("", text)):
            raise ValueError(f"a dotted key has more than {MAX_KEY_PARTS} parts")
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not a valid TOML manifest: {error}") from None


def section(value: Any, where: str, keys: tuple[str, ...] | None = None) -> Mapping[str, Any]:
    """The value, if it is a TOML table that has none but these keys. Without `keys`, it may have any."""
    if not isinstance(value, Mapping):
        raise UsageError(f"{where} must be a table, but is {value!r}")
    if keys is not None:
        for key in value:
            if key not in keys:
                raise UsageError(f"{where} has the unknown key {key!r}; the keys are {', '.join(keys)}")
    return value
