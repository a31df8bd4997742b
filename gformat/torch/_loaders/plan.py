"""All that a loader works out when it is made: its source, its inputs, its sampler, and how their columns are read."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import groupby, islice
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
import torch
import torch.distributed as dist
from torch.utils.data import Dataset

from gformat._graph.graph import as_graph
from gformat._graph.views import store_of
from gformat._rows.planning import announce, is_mapped, local_ranks, plan_reads, warm
from gformat._runtime.arrays import Array
from gformat._store.io_stats import IoCounter
from gformat.errors import GFormatError, UsageError
from gformat.sampling._allowance import Allowance, TooManyEdgesError
from gformat.sampling._reader import Reader
from gformat.sampling._sample import Sample, Sampler
from gformat.torch._distributed.exchange import Exchange
from gformat.torch._distributed.lockstep import lockstep_of
from gformat.torch._distributed.owners import Owners
from gformat.torch._loaders.batches import BatchMaker
from gformat.torch._loaders.device import Transfer
from gformat.torch._loaders.file_source import FileSource, MergedSource, Wanted
from gformat.torch._loaders.loader_graph import LoaderGraph
from gformat.torch._loaders.options import Options
from gformat.torch._loaders.safety import time_name
from gformat.torch._loaders.schedule import Schedule
from gformat.torch._loaders.source import Source

_Result = TypeVar("_Result")

_MOST_TOGETHER = 64
_GROWTH = 8  # from one group of samples to the next, so that a pass which is dropped early has wasted little
_SIZE_TOGETHER = 1 << 17  # nodes and edges. More would leave the processor's cache.
_MOST_EDGES_TOGETHER = 1 << 19  # for a group whose samples turn out far larger than those before


class Inputs(Protocol):
    """What an epoch goes through. It stays in the loader's own process."""

    count: int

    def take(self, indices: Array) -> Any:
        """The seeds that the sampler takes for some of the inputs."""

    def first(self, count: int) -> Array:
        """Enough to tell these inputs from another rank's."""


Setup = Callable[[Source, Options], tuple[Inputs, Sampler[Any]]]


class Job(NamedTuple):
    """One batch, before its inputs are read."""

    indices: Array  # among all inputs
    rng_seed: int


class Plan(Dataset[int]):
    """The loader's `dataset`: as in PyG, the indices of its inputs.

    Lightning makes a loader again from its public attributes, to give it another `sampler`. This one then brings along
    all that has no attribute of its own, and spares sorting the edges of a `Data` again.
    """

    maker_class = BatchMaker

    def __init__(self, source: Source, inputs: Inputs, sampler: Sampler[Any], options: Options) -> None:
        self.source = source
        self.inputs = inputs
        self.options = options
        transfer = None
        if options.device is not None:
            transfer = Transfer(options.device)
            if transfer.is_cuda and not options.num_workers:
                sampler.allocate_with(transfer.pinned_empty)
        self.maker = self.maker_class(sampler, source, options.transform_sampler_output, transfer)
        self.lockstep = None
        self._workers = options.num_workers
        if options.process_group is not None:
            self.lockstep = lockstep_of(options.process_group)
            self._workers = 0  # one thread stands in for them
        self.io = IoCounter()
        self._columns = [*sampler.columns(), *source.columns()]
        self._has_begun = False
        # How many batches to draw together, by batch size. A pass that is dropped early resets it.
        self._together: dict[int, int] = {}
        plan_reads(self._columns, self._workers, _ranks_on_host())

    def __reduce__(self) -> tuple[Any, ...]:
        return Plan, (self.source, self.inputs, self.maker.sampler, self.options)

    def __len__(self) -> int:
        return self.inputs.count

    def __getitem__(self, index: int) -> int:
        checked = range(self.inputs.count)[index]
        return index if index == checked else checked  # the very object, which may be an `Index`

    def schedule(self, by_count: Schedule) -> Schedule:
        """A subclass may size its batches by something other than the number of their inputs."""
        return by_count

    @property
    def reads_by_request(self) -> bool:
        """Whether a batch waits for a disk or a server."""
        return not all(is_mapped(column.stored) for column in self._columns)

    @cached_property
    def device_maker(self) -> BatchMaker:
        """For batches that go straight to the device. Its first use moves the features there."""
        maker = self.maker
        if maker.transfer is None:
            return maker
        source = self.source.on_device(maker.transfer)
        if source is self.source:
            return maker
        return self.maker_class(maker.sampler, source, self.options.transform_sampler_output, maker.transfer)

    def begin(self) -> None:
        """Before each pass. Until the first, other loaders of the graph may still change how it is read."""
        if not self._has_begun and self.source.is_file:
            plan_reads(self._columns, self._workers, _ranks_on_host())  # a trainer may have started ranks since
            announce(self.source.store.parts)
            warm(self._columns)
        self._has_begun = True

    def sample(self, job: Job) -> Sample:
        return self.maker.sampler.sample(self.inputs.take(job.indices), job.rng_seed)

    def samples(self, jobs: Iterable[Job]) -> Iterator[Sample]:
        """The sample of each job. A small one is mostly Python's work, so several are drawn together."""
        counts, self._together = self._together, {}
        for inputs, alike in groupby(jobs, lambda job: len(job.indices)):
            while group := list(islice(alike, counts.get(inputs, 1))):
                samples, size = self._sample_several(group)
                counts[inputs] = max(min(_GROWTH * len(samples), _MOST_TOGETHER, _SIZE_TOGETHER // (size + 1)), 1)
                yield from samples or (self.run(self.sample, job) for job in group)
        self._together = counts

    def _sample_several(self, jobs: list[Job]) -> tuple[list[Sample], int]:
        """The samples and their usual size; or no samples, if they must be drawn one at a time."""

        def draw(indices: Array) -> list[Sample]:
            return self.maker.sampler.sample_several(self.inputs.take(indices), [job.rng_seed for job in jobs])

        try:
            with Allowance(_MOST_EDGES_TOGETHER if len(jobs) > 1 else np.inf) as allowance:
                samples = self.run(draw, np.concatenate([job.indices for job in jobs]))
        except (GFormatError, TooManyEdgesError):  # a user's error belongs to one batch, and those before it are good
            return [], 0
        return samples, max(allowance.used // len(jobs), *(sample.size() for sample in samples[::_GROWTH]))

    def batch(self, job: Job, maker: BatchMaker | None = None) -> Any:
        return (maker or self.maker).make_batch(self.sample(job))

    def raise_fault(self) -> None:
        """Any that the check in the background has found. It runs here, also for columns that only workers read."""
        if self._columns:
            self._columns[0].parts.background.raise_fault()

    @property
    def ranks_on_host(self) -> int:
        return local_ranks() or _ranks_on_host()

    def run(self, step: Callable[[Any], _Result], argument: Any) -> _Result:
        """Runs a step that reads the graph, together with any other ranks, and counts what this thread reads for it."""
        counter = self.source.io
        before = counter.of_this_thread()
        try:
            if self.lockstep is None:
                return step(argument)
            self.lockstep.settle()
            with self.source.reader.together():
                return step(argument)
        finally:
            after = counter.of_this_thread()
            if after is not before:
                self.io.add(after - before)


def _ranks_on_host() -> int:
    """For a launcher that does not tell, such as Lightning's: all ranks, but at most one for each GPU."""
    if not (dist.is_available() and dist.is_initialized()):
        return 1
    return min(dist.get_world_size(), torch.cuda.device_count() or dist.get_world_size())


def make_plan(data: Any, options: Options, setup: Setup) -> Plan:
    pyg = sys.modules.get("torch_geometric.data")  # if nobody has imported it, the data cannot be PyG's
    if pyg is not None and isinstance(data, (pyg.Data, pyg.HeteroData)):
        from gformat.torch._pyg.source import DataSource

        source: Source = DataSource(data, options)
        return Plan(source, *setup(source, options), options)
    if pyg is not None and isinstance(data, tuple) and any(isinstance(each, pyg.GraphStore) for each in data):
        raise UsageError("a FeatureStore and a GraphStore go with PyG's own NodeLoader and LinkLoader; see PygSampler")

    graph = LoaderGraph(as_graph(data))
    reader = Reader()
    if options.process_group is not None:
        lockstep = lockstep_of(options.process_group)
        lockstep.settle()
        reader = Owners(Exchange(lockstep.group), store_of(graph).parts.present, shares_inputs=options.world_size == 1)
    with reader.together():
        wanted = Wanted(options.direction, options.node_data, options.edge_data, time_name(store_of(graph), options))
        source = (MergedSource if options.merge_relations else FileSource)(graph, reader, wanted)
        return Plan(source, *setup(source, options), options)
