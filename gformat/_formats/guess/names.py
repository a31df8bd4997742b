"""The words that people use for columns."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

_ID = r"(?:node|vertex)?(?:id|idx|index|name|key|address)?"
# The first pattern of a role that matches a column wins, so `source` beats `u`, and `time` beats `date`.
ROLE_NAMES = {
    "src": (
        rf"(?:node|id)?(?:source|src|from){_ID}",
        rf"(?:head|start|origin|sender|subject|parent){_ID}",
        r"u|i|h|s|row",
    ),
    "dst": (
        rf"(?:node|id)?(?:target|dst|dest|destination|tgt|trg|to){_ID}",
        rf"(?:tail|end|receiver|recipient|object|child){_ID}",
        r"v|j|t|o|col",
    ),
    "weight": (r"(?:edge)?(?:weights?|wt|wgt)", r"w"),
    "time": (
        r"(?:edge)?(?:times?|timestamps?|ts|datetime|unixts|unixtime)",
        r"date|(?:creation|created)(?:date|time|at)|t",
    ),
    "relation": (r"relation|predicate|rel",),
}
UNNAMED_INDEX = r"|unnamed0\d?|indexlevel0"  # what pandas calls an index that has no name
ROW_NUMBER = rf"{UNNAMED_INDEX}|level0|index|idx|id|edgeid|eid|rowid|no"
NUMBERED = r"(?:column|col|c|f|v|field|unnamed)?\d+"
NODE_ID = r"(?:node|vertex)?id|n(?:ode)?id|node|vertex"
MEASURE = r"rating|score|stars|count|amount|value|label|similarity|distance"
_NOUNS = (
    "(?:node|vertex|id|name|user|item|person|friend|follower|followee"
    "|author|paper|product|movie|page|protein|gene|entity)"
)


@lru_cache(1 << 12)
def plain_name(name: str) -> str:
    """In lower case, without punctuation or a remark in brackets."""
    return re.sub(r"\(.*\)|[\W_]", "", name.casefold())


def is_named(name: str, pattern: str) -> bool:
    return re.fullmatch(pattern, plain_name(name)) is not None


def columns_named(role: str, names: Sequence[str], columns: Iterable[int]) -> list[int]:
    """Those of `columns` that have the best name for a role."""
    columns = list(columns)
    for pattern in ROLE_NAMES[role]:
        found = [column for column in columns if is_named(names[column], pattern)]
        if found:
            return found
    return []


def names_endpoints(names: Sequence[str]) -> bool:
    """Single letters count only in their usual pairs, since they are common as ids too."""
    words = [name for name in names if len(name) > 1]
    if all(columns_named(role, words, range(len(words))) for role in ("src", "dst")):
        return True
    return [name.casefold() for name in names[:2]] in (["u", "v"], ["i", "j"])


def ends_in_id(name: str) -> bool:
    return re.search(r"(?:[_ ]id|Id|ID)$", name) is not None


def names_nodes(name: str) -> bool:
    return is_named(name, rf"{_NOUNS}(?:id|name)?") or ends_in_id(name)


def sounds_like_a_name(cell: str) -> bool:
    if is_named(cell, rf"{_NOUNS}(?:id|name)?|(?:node|vertex|id)[12ab]|labels?|class") or ":ID" in cell:
        return True
    return len(cell) > 1 and any(columns_named(role, [cell], [0]) for role in ROLE_NAMES)
