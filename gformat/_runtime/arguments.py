"""Checks of what callers pass, each with a message that names the argument."""

from __future__ import annotations

import importlib
import os
import re
from collections.abc import Sequence
from numbers import Integral
from types import ModuleType
from typing import Any, TypeVar

from gformat.errors import MissingExtraError, UsageError

PathLike = str | bytes | os.PathLike[str] | os.PathLike[bytes]  # where a file is read, a `str` may be a URL too
Size = int | str  # bytes, or text such as "512M"

_Choice = TypeVar("_Choice")
_UNITS = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40}


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    """Checks an argument that must be a whole number from `low` to `high`."""
    if not isinstance(value, Integral) or isinstance(value, bool) or not low <= int(value) <= high:
        raise UsageError(f"{name} must be a whole number from {low} to {high}, but is {value!r}")
    return int(value)


def one_of(name: str, value: _Choice, choices: Sequence[object]) -> _Choice:
    """Checks an argument that must be one of a few."""
    if value not in choices:
        listed = ", ".join(str(choice) for choice in choices if choice is not None)
        raise UsageError(f"{name} must be one of {listed}, but is {value!r}")
    return value


def valid_text(what: str, value: object, empty: bool = False) -> str:
    """Checks a name or other text that goes into a file. `empty` allows the empty text."""
    # A lone surrogate is a valid `str`, but has no UTF-8.
    if isinstance(value, str) and (value or empty) and value.encode(errors="replace").decode() == value:
        return value
    wanted = "valid text" if empty else "valid text that is not empty"
    raise UsageError(f"{what} must be {wanted}, but is {value!r}")


def as_path(path: object) -> str:
    if not isinstance(path, (str, bytes, os.PathLike)):
        raise UsageError(f"expected a path, but got an object of type {type(path).__name__}")
    return os.fsdecode(path)


def parse_size(size: Size, name: str = "memory") -> int:
    """Bytes, for a number or for text such as 512M or 1.5GiB. Units are powers of 1,024."""
    if not isinstance(size, str):
        return whole_number(name, size, 0, 1 << 62)
    match = re.fullmatch(r"\s*(\d{1,19}(?:\.\d*)?)\s*(?:([kmgt])i?)?b?\s*", size.lower())
    if not match:
        raise UsageError(f"{name} must be a size such as 512M or 4G, but is {size!r}")
    number, unit = match.groups("")
    return int(float(number) * _UNITS[unit])


def import_extra(module: str, extra: str) -> ModuleType:
    """Imports an optional dependency, or says how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"this needs {module}, which cannot be imported ({error}). "
            f'Install gformat again with its extra `{extra}`; in a clone: pip install ".[{extra}]"'
        ) from error
