"""The option of every command that reads a URL."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from gformat._runtime.options import Section, option


@dataclass(frozen=True)
class RemoteOptions:
    storage_options: dict[str, Any] | None = option(
        Section.JOB, "An fsspec option for URLs, such as endpoint_url=... or anon=true.", "NAME=VALUE", repr=False
    )
