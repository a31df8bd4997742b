"""Plans the columns whose rows are chains: cut at the partitions' bounds, and for data maybe quantized."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gformat._builder.assembly.plan import OFFSETS, ColumnPlan, FilePlan, PlannedArray, Windows, enter_field
from gformat._builder.columns.categories import blank_unused
from gformat._builder.columns.values import is_feature
from gformat._builder.options import QUANTIZED_BITS
from gformat._builder.records.owners import no_numbers
from gformat._container.header import COLUMN_KINDS, Column
from gformat._formats.model import DATA, Items, Meaning, multihot_key
from gformat._runtime.arrays import Array, DType, is_float
from gformat._tasks.chain import Chain, Records
from gformat._tasks.runs import gather_runs
from gformat._tasks.workspace import Workspace

if TYPE_CHECKING:
    from gformat._builder.assembly.quantizing import Quantizer

_BYTES = np.dtype(np.uint8)


class Cuts(NamedTuple):
    """How the rows of a node type or a layout fall into partitions."""

    prefix: str  # of its arrays' keys
    starts: Array  # the first row of each entry, and then the number of rows
    listing: Array | None = None

    def column(self, role: str, dtype: DType, row_shape: tuple[int, ...] = ()) -> ColumnPlan:
        return ColumnPlan(self.prefix, role, dtype, row_shape, len(self.starts) - 1, self.listing)

    def rows(self, chain: Chain, entry: int) -> Chain:
        return chain[int(self.starts[entry]) : int(self.starts[entry + 1])]


class ColumnPlanner:
    def __init__(self, workspace: Workspace, plan: FilePlan, feature_dtype: str | None) -> None:
        self.plan = plan
        self.workspace = workspace
        self._feature_dtype = feature_dtype
        self._threads = workspace.budget.workers
        self._with_categories: dict[str, list[Column]] = {}  # by the key of the categories that they share
        self._quantizers: dict[str, dict[str, Quantizer]] = {}  # by the column's name, and then by its owner

    def plain(self, cuts: Cuts, role: str, chain: Chain) -> Column:
        column = cuts.column(role, chain.dtype, chain.row_shape)
        return self.plan.add(column, np.diff(cuts.starts), partial(_plain_windows, self._threads, cuts, chain))

    def ragged(self, cuts: Cuts, roles: tuple[str, str], offsets: Chain, values: Chain) -> tuple[Column, Column]:
        """The columns of the values and of their offsets, in the order of `roles`. Each partition's start at 0."""
        counts = np.diff(cuts.starts)
        value_cuts = cuts._replace(starts=offsets.take(cuts.starts))

        def local_offsets(entry: int) -> Windows:
            first, last = cuts.starts[entry : entry + 2].tolist()
            return offsets[first : last + 1].apply(partial(np.add, -value_cuts.starts[entry])).windows

        values_role, offsets_role = roles
        planned = value_cuts.column(values_role, values.dtype, values.row_shape)
        windows = partial(_plain_windows, self._threads, value_cuts, values)
        return (
            self.plan.add(planned, np.diff(value_cuts.starts), windows, stored=counts),
            self.plan.add(cuts.column(offsets_role, offsets.dtype), np.where(counts, counts + 1, 0), local_offsets),
        )

    def data(
        self, cuts: Cuts, owner: str, records: Records, meanings: Mapping[str, Meaning], retired: Array | None = None
    ) -> list[Column]:
        """The data columns among `records`. A relation's layouts have one `owner`, and share categories and scales."""
        columns = []
        for role, chain in records.items():
            if not role.startswith(DATA):
                continue
            meaning = meanings[role]
            name = role.removeprefix(DATA)
            self.plan.header.metadata.pop(multihot_key(owner, name), None)
            if meaning.multihot is not None:
                self.plan.header.metadata[multihot_key(owner, name)] = json.dumps(meaning.multihot)
            if meaning.items is not None:
                column, meaning = self._ragged_data(cuts, name, chain, meaning.items)
            elif quantizer := self._quantizer(owner, name, chain, meaning, retired):
                codes = cuts.column(role, _BYTES, (quantizer.row_bytes,))
                column = self.plan.add(codes, np.diff(cuts.starts), partial(_encoded_windows, quantizer, cuts, chain))
                column.quantization = quantizer.quantization
            else:
                column = self.plain(cuts, role, chain)
            column.time_unit = meaning.time_unit
            column.is_time = meaning.is_time and not column.row_shape and meaning.categories is None
            if meaning.categories is not None:
                self._share_categories(f"{owner}/labels/{column.name}", column, meaning.categories)
            columns.append(column)
        return columns

    def _ragged_data(self, cuts: Cuts, name: str, runs: Chain, items: Items) -> tuple[Column, Meaning]:
        """Only the values that some row has are written, and only their categories keep a text."""
        offsets, values = gather_runs(self.workspace, items.values, runs, name)
        column, local = self.ragged(cuts, (DATA + name, OFFSETS + name), offsets, values)
        column.offsets = local
        column.kind = COLUMN_KINDS.index(items.kind)
        categories = items.meaning.categories
        if categories is not None:
            categories = blank_unused(self.workspace, categories, [values])
        return column, Meaning(categories, items.meaning.time_unit)

    @property
    def quantizers(self) -> list[Quantizer]:
        return [quantizer for by_owner in self._quantizers.values() for quantizer in by_owner.values()]

    def report_quantizing(self) -> None:
        """Once the arrays are written, says what error they have."""
        for name, by_owner in self._quantizers.items():
            from gformat._builder.assembly.quantizing import report_errors

            report_errors(name, list(by_owner.values()))

    def _quantizer(
        self, owner: str, name: str, chain: Chain, meaning: Meaning, retired: Array | None
    ) -> Quantizer | None:
        bits = None
        if self._feature_dtype and is_feature(DATA + name) and chain.dtype != np.float64:  # as `cast_features` chose
            bits = QUANTIZED_BITS.get(self._feature_dtype)
        elif meaning.quantization:
            bits = meaning.quantization.bits
        if not (bits and is_float(chain.dtype) and chain.row_bytes):
            return None
        if math.prod(chain.row_shape) == 1:
            bits = 8  # a row takes a whole byte either way
        from gformat._builder.assembly.quantizing import Quantizer

        by_owner = self._quantizers.setdefault(name, {})
        if owner not in by_owner:
            by_owner[owner] = self.workspace.call(
                Quantizer, chain, bits, meaning, no_numbers() if retired is None else retired
            )
        return by_owner[owner]

    def _share_categories(self, key: str, column: Column, categories: Chain) -> None:
        sharing = self._with_categories.setdefault(key, [])
        if not sharing:
            enter = partial(enter_field, sharing, "labels")
            self.plan.shared.append(PlannedArray(key, _BYTES, (len(categories),), categories.windows, enter))
        sharing.append(column)


def _plain_windows(threads: int, cuts: Cuts, chain: Chain, entry: int) -> Windows:
    return partial(cuts.rows(chain, entry).windows_ahead, threads)


def _encoded_windows(quantizer: Quantizer, cuts: Cuts, chain: Chain, entry: int) -> Windows:
    return partial(quantizer.encoded, cuts.rows(chain, entry), int(cuts.starts[entry]), f"{cuts.prefix}/{entry}")
