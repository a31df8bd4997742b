"""Makes a relation, and its reverse, of each foreign key of a database."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gformat._builder.columns.uses import Use, look_up, numbers_of, shown_id
from gformat._builder.edges.mirroring import reverse_of, without_loops
from gformat._builder.ids.batches import IdBatch, TextIds, as_batch
from gformat._builder.options import BuildOptions
from gformat._builder.records.loaded import KeyColumn, Loaded
from gformat._builder.records.owners import Nodes
from gformat._builder.records.relations import EdgeList
from gformat._runtime.arrays import Array
from gformat._runtime.messages import counted
from gformat._store.strings import Strings
from gformat._tasks.chain import Records, chunked, counter, num_rows
from gformat._tasks.filtering import keep_rows
from gformat._tasks.journal import task_result
from gformat._tasks.workspace import Spill, Workspace

_log = logging.getLogger("gformat")
_SURVEY_ROWS = 1 << 18
_WHOLE_FLOAT = r"^(-?[0-9]{1,15})\.0+$"  # a float with more digits may have been rounded to another key


@task_result
@dataclass(frozen=True)
class KeySurvey:
    null: int
    dangling: int
    first_dangling: int | None  # its row


def key_relations(
    workspace: Workspace, columns: Sequence[KeyColumn], nodes: Mapping[str, Nodes], options: BuildOptions
) -> list[EdgeList]:
    """Edge i of a relation, and of its reverse, is that of the i-th row whose key is found."""
    by_target: dict[str, list[Loaded]] = {}
    for column in columns:
        by_target.setdefault(column.key.target, []).append(column.values)
    for name, values in by_target.items():
        _number_keys(workspace, nodes[name], values)
    relations = []
    for column in columns:
        edges = _relation(workspace, column, nodes, options)
        relations += [edges, reverse_of(edges)]
    return relations


def _number_keys(workspace: Workspace, target: Nodes, columns: Sequence[Loaded]) -> None:
    if target.ids is None or target.ids.kind != "text":
        for column in columns:
            _read_floats_as_integers(workspace, column.ids("ids"))
    look_up(workspace, target, [Use(column, "ids") for column in columns])


def _read_floats_as_integers(workspace: Workspace, batches: list[IdBatch]) -> None:
    """pandas writes the key 7 as `7.0` where its column has nulls. Only the keys that it refers to tell that."""
    indices = [index for index, batch in enumerate(batches) if isinstance(batch, TextIds)]
    changed = workspace.map("find ids", _without_zero_fractions, [batches[index] for index in indices])
    for index, batch in zip(indices, changed):
        batches[index] = batch


def _without_zero_fractions(batch: TextIds, spill: Spill) -> IdBatch:
    import pyarrow.compute as pc

    texts = pc.replace_substring_regex(batch.texts.read().to_arrow(), _WHOLE_FLOAT, r"\1")
    return as_batch(Strings.from_arrow(texts).take(np.asarray(batch.codes)), spill)


def _relation(workspace: Workspace, column: KeyColumn, nodes: Mapping[str, Nodes], options: BuildOptions) -> EdgeList:
    key = column.key
    sources = nodes[key.table].of_rows
    assert sources is not None
    records = {
        "src": sources,
        "dst": numbers_of(column.values, "ids", nodes[key.target].count),
        "present": column.present,
    }
    _report(workspace, column, workspace.run("check ids", _survey, records), options)
    column.values.id_batches.clear()
    records = keep_rows(workspace, records, _is_found)
    del records["present"]
    count = num_rows(records)
    records["ids"] = counter(count)
    if options.drop_self_loops and key.table == key.target:
        records = without_loops(workspace, records)
    return EdgeList(key.relation, records, count)


def _is_found(records: Records) -> Array:
    return records["present"].read() & (records["dst"].read() >= 0)


def _survey(records: Records, spill: Spill) -> KeySurvey:
    null = 0
    dangling = 0
    first_dangling = None
    for number, chunk in enumerate(chunked(records, _SURVEY_ROWS)):
        present = chunk["present"].read()
        rows = np.flatnonzero(present & (chunk["dst"].read() < 0))
        if first_dangling is None and len(rows):
            first_dangling = number * _SURVEY_ROWS + int(rows[0])
        null += int(np.count_nonzero(~present))
        dangling += len(rows)
    return KeySurvey(null, dangling, first_dangling)


def _report(workspace: Workspace, column: KeyColumn, survey: KeySurvey, options: BuildOptions) -> None:
    key, values, _ = column
    source = values.source
    rows = counted(values.count, "row")
    if survey.null:
        _log.info("%s: %r is null in %s of %s, which get no edge", source.name, key.column, f"{survey.null:,}", rows)
    if survey.first_dangling is None:
        return
    shown = shown_id(workspace, values, "ids", survey.first_dangling)
    problem = f"{key.column!r} is no key of {key.target!r} in {survey.dangling:,} of {rows}"
    if options.unknown_ids != "drop":
        advice = "pass --unknown-ids drop to give these dangling keys no edge"
        raise values.error(survey.first_dangling, f"{problem}, such as {shown} here; {advice}")
    where = source.locate(survey.first_dangling)
    _log.warning("%s: %s, such as %s at %s; these dangling keys give no edge", source.name, problem, shown, where)
