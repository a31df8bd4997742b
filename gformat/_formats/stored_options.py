"""The options in a file's build record (spec.md), which apply again when it grows."""

from __future__ import annotations

import contextlib
import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from gformat._container.header import Build
from gformat._runtime.options import stored_names
from gformat.errors import FormatError, InputError, UsageError

_log = logging.getLogger("gformat")


def recalled(record: Build | None, forget: Sequence[str]) -> dict[str, Any]:
    """The stored options, but for those that `--forget` names."""
    if record is None or "all" in forget:
        return {}
    try:
        return {name: json.loads(text) for name, text in record.options.items() if name not in forget}
    except (ValueError, RecursionError) as error:
        raise FormatError(f"the old file's stored options are damaged ({error!r}); pass --forget all") from None


def check_names(stored: Mapping[str, Any], forget: Sequence[str], kinds: Sequence[type]) -> None:
    """A file may say nothing else, such as a path to read."""
    known = [name for kind in kinds for name in stored_names(kind)]
    for name in forget:
        if name not in (*known, "all"):
            raise UsageError(f"--forget names {name!r}, but takes `all` or some of {known}")
    for name in stored:
        if name not in known:
            raise UsageError(f"the old file was built with {name!r}; upgrade gformat, or pass --forget all")


@contextlib.contextmanager
def naming(inherited: Mapping[str, Any]) -> Iterator[None]:
    """Tells the user of options that they did not give, above all where these may be why an input cannot be read."""
    shown = ", ".join(f"{name}={value!r}" for name, value in inherited.items())
    if shown:
        _log.info("the old file's own options apply: %s", shown)
    try:
        yield
    except (InputError, UsageError) as error:
        if shown:
            error.args = (f"{error}; the old file's own options applied ({shown}): give others, or see --forget",)
        raise
