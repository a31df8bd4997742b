"""What a file remembers of its lists of edges: the `inputs` of the build record (spec.md).

A digest lets anyone confirm a guess at its list, and so at a deleted edge of it. So a deletion takes the digests out.
What stays is the edge id at which each run began, which tells nothing of the edges: a new list as long as an earlier
run's is compared with what is left of that run.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise

import xxhash

from gformat._container.header import Build, Header
from gformat._formats.model import RelationKey
from gformat.errors import FormatError, InputError

_EDGES = "edges"
_RUNS = "runs "


@dataclass
class Runs:
    """Those that added records to one relation."""

    stops: list[int]  # the number of records after each
    undigested: int = 0  # the runs up to this record have no digests

    def without_digest(self) -> list[range]:
        return [range(start, stop) for start, stop in pairwise([0, *self.stops]) if stop <= self.undigested]


@dataclass
class History:
    digests: set[str] = field(default_factory=set)
    runs: dict[RelationKey, Runs] = field(default_factory=dict)

    @staticmethod
    def of(header: Header) -> History:
        inputs = header.build.inputs if header.build else {}
        history = History({digest for digest, role in inputs.items() if role == _EDGES})
        for relation in header.relations:
            key = (header.node_types[relation.src_type].name, relation.name, header.node_types[relation.dst_type].name)
            history.runs[key] = Runs([relation.num_records])
        if not history.digests:
            history.forget_digests()
        try:
            for role in inputs.values():
                for *names, stops, undigested in json.loads(role[len(_RUNS) :]) if role.startswith(_RUNS) else ():
                    history.runs[tuple(names)] = Runs(list(map(int, stops)), int(undigested))
        except (ValueError, TypeError, OverflowError, RecursionError) as error:
            raise FormatError(f"the build record of the old file is damaged ({error!r})") from None
        return history

    def add_run(self, num_records: Mapping[RelationKey, int]) -> None:
        """Given the count that each relation has now."""
        for key, count in num_records.items():
            runs = self.runs.setdefault(key, Runs([]))
            runs.stops = [*(stop for stop in runs.stops if 0 < stop < count), count]

    def forget_digests(self) -> None:
        self.digests = set()
        for runs in self.runs.values():
            runs.undigested = max(runs.stops, default=0)

    def record(self, options: Mapping[str, str]) -> Build | None:
        inputs = dict.fromkeys(self.digests, _EDGES)
        listed = [
            [*key, runs.stops, runs.undigested]
            for key, runs in self.runs.items()
            if len(runs.stops) > 1 or (runs.undigested and self.digests)  # `of` works out the others
        ]
        if listed:
            text = json.dumps(listed, separators=(",", ":"))
            inputs[xxhash.xxh3_128_hexdigest(text.encode())] = _RUNS + text
        if not options and not inputs:
            return None
        return Build(dict(sorted(options.items())), dict(sorted(inputs.items())))


def held_already(what: str) -> InputError:
    return InputError(
        f"the old file has the edges of {what} already; did the job run twice? Pass --again to add them once more"
    )
