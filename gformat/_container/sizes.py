"""Sizes in bytes, as people write them."""

from __future__ import annotations

import re
from typing import Any

from gformat.errors import UsageError, _whole


def parse_size(size: Any) -> int:
    """Bytes, for a number or for text such as 512M or 1.5GiB. Units are powers of 1,024."""
    if not isinstance(size, str):
        return _whole("memory", size, 0, 1 << 62)
    match = re.fullmatch(r"\s*(\d{1,19}(?:\.\d*)?)\s*(?:([kmgt])i?)?b?\s*", size.lower())
    if not match:
        raise UsageError(f"memory must be a size such as 512M or 4G, but is {size!r}")
    return int(float(match[1]) * 1024 ** " kmgt".index(match[2] or " "))


def format_size(size: float) -> str:
    power = min(max(int(size).bit_length() - 1, 0) // 10, 6)
    return f"{size / 1024**power:.1f} {' KMGTPE'[power]}iB" if power else f"{size:.0f} B"
