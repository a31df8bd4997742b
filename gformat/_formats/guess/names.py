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
        rf"(?:head|start|origin|sender|subject|parent|init){_ID}",
        r"u|i|h|s|row",
    ),
    "dst": (
        rf"(?:node|id)?(?:target|dst|dest|destination|tgt|trg|to){_ID}",
        rf"(?:tail|end|receiver|recipient|object|child|term){_ID}",
        r"v|j|t|o|col",
    ),
    "weight": (r"(?:edge)?(?:weights?|wt|wgt)", r"w"),
    "time": (
        r"(?:edge)?(?:times?|timestamps?|ts|datetime|unixts|unixtime)",
        r"date|(?:creation|created)(?:date|time|at)|t",
    ),
    "relation": (r"relation|predicate|rel|relationtype|metaedge",),
}
UNNAMED_INDEX = r"|unnamed0\d?|indexlevel0"  # what pandas calls an index that has no name
ROW_NUMBER = rf"{UNNAMED_INDEX}|level0|edgeid|eid|rowid"
NUMBERED = r"(?:column|col|c|f|v|field|unnamed)?\d+"
NODE_ID = r"(?:node|vertex)?id|n(?:ode)?id|node|vertex"
GRAPH_ID = r"graph(?:id|idx|index)"
MEASURE = (
    r".*(?:rating|score|stars|count|amount|value|label|similarity|distance|length|price|cost|capacity|quantity|qty)s?"
    r"|sign|type|kind|dist|duration|frequency|probability"
)
# Nouns of one line are one kind of node.
_KINDS = (
    "user|customer|client|member|author|actor|student|buyer|seller|reviewer|person|employee|player|account",
    "item|product|sku|movie|film|book|song|track|artist|business|game|video|course|recipe|paper|article|post|page",
    "tag|category|genre|keyword",
    "drug|compound|chemical",
    "gene|protein",
    "disease",
)
# Words for one side of a link between like nodes.
_SIDES = (
    "source|src|from|target|dst|dest|trg|tgt|head|tail|start|end|origin|sender|rec[ei]+[vp]|subject|object|parent|child"
    "|friend|follow|neighbo|manager|boss|cit(?:ing|ed|er)|[ei][xm]porter|caller|callee|payer|payee|winner|loser"
    "|home|away|left|right|first|second|other|node|vertex|entity"
)
_ID_SUFFIX = r"s?(?:id|idx|index|no)?"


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


def node_kind(name: str) -> int | None:
    """A number that is the same for `user_id` and `buyer`, and another for `item`."""
    fits = (is_named(name, rf"(?:{nouns}){_ID_SUFFIX}[12ab]?") for nouns in _KINDS)
    return next((number for number, fit in enumerate(fits) if fit), None)


def names_nodes(name: str) -> bool:
    plain = rf"(?:node|vertex|entity|friend|follower|followee){_ID_SUFFIX}[12ab]?|id[12ab]|[a-z]?id|uuid"
    ends_in_id = re.search(r"(?:[_ ]id|Id|ID)$", name) is not None
    return node_kind(name) is not None or is_named(name, plain) or ends_in_id


def are_one_kind(first: str, second: str) -> bool:
    """Whether two names of endpoints show it, as `user_1,user_2`, `id,parent_id` and `x,y` do."""
    stems = [re.sub(r"\d|(?:id|idx|index)$", "", plain_name(name)) for name in (first, second)]
    if any(re.match(_SIDES, stem) or re.search(f"(?:{_SIDES})$", stem) for stem in stems):
        return True
    short, long = sorted(stems, key=len)
    is_shared = len(short) > 2 and (short[:-1] in long or short[:5] == long[:5] or short[1:] == long[1:])
    return len(long) <= 3 or is_shared or (node_kind(first) is not None and node_kind(first) == node_kind(second))


def is_id_header(cell: str) -> bool:
    """Whether the first line of a list is surely no id itself, as `gene` or `DAVID` may be."""
    return re.fullmatch(r"(?i:(?:\w+[_ ])?(?:uu|gu)?id|e-?mail)|\w*[a-z]Id", cell) is not None


def sounds_like_a_name(cell: str) -> bool:
    if cell.startswith(("#", "@")) and node_kind(cell) is not None:  # a hashtag or a handle
        return False
    if names_nodes(cell) or is_named(cell, r".*name|labels?|class") or ":ID" in cell:
        return True
    return len(cell) > 1 and any(columns_named(role, [cell], [0]) for role in ROLE_NAMES)
