"""The defaults that keep a file's held-out edges, its future and a batch's own links from the model.

A `Data`, and links that the user lists, keep PyG's meaning.
"""

from __future__ import annotations

import functools
import logging
from dataclasses import replace

import numpy as np

from gformat._store.columns import StoredColumn
from gformat._store.data_columns import declared_time
from gformat._store.store import Store
from gformat.errors import UsageError
from gformat.sampling._options import Exclude
from gformat.sampling._routes import is_mask
from gformat.torch._loaders.link_inputs import Links
from gformat.torch._loaders.options import Options

_log = logging.getLogger("gformat")


@functools.cache
def _say_once(file: str, note: str) -> None:
    """A script may make its loaders again in each epoch."""
    _log.warning("%s: %s", file, note)


def time_name(store: Store, options: Options) -> str | None:
    """The data that `time_attr` names, or else that which the file declares as its times."""
    if options.time_attr is not None:
        return options.time_attr or None
    tables = [each.data for each in store.node_types.values()] + [
        each.primary.data for each in store.relations.values()
    ]
    names = sorted(filter(None, set(map(declared_time, tables))))
    if len(names) > 1:
        raise UsageError(f"the file declares times under several names, {names}; choose by time_attr, or pass False")
    return next(iter(names), None)


def _training_mask(store: Store) -> str | None:
    """The name of the edge data that marks the training edges. Data named `train` may be something else."""
    names = set()
    for relation in store.relations.values():
        data = relation.primary.data
        if "train_mask" in data:
            names.add("train_mask")
        elif "train" in data and _is_meant_as_mask(data["train"]):
            names.add("train")
    if len(names) > 1:
        raise UsageError("some relations have the mask 'train' and some 'train_mask'; store all under one name")
    return next(iter(names), None)


def _is_meant_as_mask(column: StoredColumn) -> bool:
    """With a null, a table's flags become categories or floats. Those are refused later, and must not be ignored."""
    if column.labels is not None:
        return set(column.labels) <= {"false", "true"}
    if column.dtype.kind != "f" or column.row_shape or column.kind != "fixed":
        return is_mask(column)
    windows = (window for array in column.arrays().values() for _, window in array.windows())
    return all((np.isin(window, (0, 1)) | np.isnan(window)).all() for window in windows)


def _require_training_mask(store: Store, mask: str | None) -> None:
    for key, relation in store.relations.items():
        data = relation.primary.data
        for name in ("val_mask", "test_mask"):
            if name in data and mask not in data:
                raise UsageError(
                    f"{key} has {name!r} but no 'train_mask', so its held-out edges would be sampled; "
                    "store that mask, name another as edge_mask, or pass edge_mask=False"
                )


def _with_times(store: Store, options: Options, seeds_have_times: bool) -> Options:
    """Seeds that have no time have no future either."""
    name = time_name(store, options)
    if name is None or options.time_attr is not None:
        return options
    if not seeds_have_times:
        _say_once(store.name, f"the inputs have no times, so batches are not limited by {name!r}")
        return options
    _say_once(store.name, f"batches leave out what is later than their input by {name!r}, unless time_attr=False")
    return replace(options, time_attr=name)


def _note_held_out_edges(store: Store, options: Options) -> None:
    if options.edge_mask is None and any("train_mask" in each.primary.data for each in store.relations.values()):
        _say_once(
            store.name,
            "as in PyG, the held-out edges are sampled too for nodes and for listed links; "
            "pass edge_mask='train_mask' to leave them out, or False",
        )


def safe_for_nodes(store: Store, options: Options, node_type: str, has_input_time: bool) -> Options:
    _note_held_out_edges(store, options)
    return _with_times(store, options, has_input_time or time_name(store, options) in store.node_types[node_type].data)


def safe_for_links(
    store: Store, options: Options, links: list[Links], exclude: Exclude | None
) -> tuple[Options, list[Links], Exclude | None]:
    """Fills in what the user has left open."""
    has_given_times = links[0].per_link.times is not None
    if not links[0].are_stored or links[0].key not in store.relations:
        _note_held_out_edges(store, options)
        return _with_times(store, options, has_given_times), links, exclude

    name = time_name(store, options)
    options = _with_times(store, options, has_given_times or any(_has_time(store, each, name) for each in links))
    notes = []
    if options.edge_mask is None or links[0].chosen is None:
        mask = _training_mask(store)
        if links[0].chosen is None and any(_has_data(store, each, mask) for each in links):
            links = [each._replace(chosen=mask) if _has_data(store, each, mask) else each for each in links]
            notes.append(f"the links are those of {mask!r}")
        if options.edge_mask is None:
            _require_training_mask(store, mask)
        if options.edge_mask is None and mask is not None:
            options = replace(options, edge_mask=mask)
            notes.append(f"edges outside {mask!r} are left out, unless edge_mask=False")

    at_own_times = False
    if options.time_attr:
        if not has_given_times:
            links = [_at_own_time(store, each, options.time_attr) for each in links]
        at_own_times = all(isinstance(each.per_link.times, str) and each.per_link.times == name for each in links)
        if options.strict_time is None:
            options = replace(options, strict_time=True)
            notes.append("what is not earlier than a link is left out, unless strict_time=False")
    if exclude is None and not at_own_times:  # its own time hides a link, and keeps the history of its endpoints
        exclude = True
        notes.append("a batch leaves out the edges between the endpoints of its links, unless exclude=False")
    if notes:
        _say_once(store.name, "; ".join(notes))
    return options, links, exclude


def _has_data(store: Store, links: Links, name: str | None) -> bool:
    return name in store.relations[links.key].primary.data


def _has_time(store: Store, links: Links, name: str | None) -> bool:
    return _has_data(store, links, name) or any(name in store.node_types[each].data for each in links.key[::2])


def _at_own_time(store: Store, links: Links, name: str) -> Links:
    """Without edge data of that name, `LinkInputs` takes the times of the endpoints."""
    if not _has_time(store, links, name):
        raise UsageError(
            f"neither the edges of {links.key} nor their endpoints have {name!r}; "
            "give edge_label_time, or time_attr=False"
        )
    if _has_data(store, links, name):
        return links._replace(per_link=links.per_link._replace(times=name))
    return links
