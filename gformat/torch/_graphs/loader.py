"""`DataLoader`: the one `Loader`, with whole graphs for its inputs."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, replace
from os import PathLike as OsPath
from typing import TYPE_CHECKING, Any

import numpy as np
from torch.utils.data import Dataset, IterableDataset, Subset
from torch_geometric.loader import DataLoader as _PygLoader

from gformat._formats.objects.small_graphs import as_indices
from gformat._graph.graph import Graph
from gformat._runtime.allocation import keep_freed_memory
from gformat._runtime.arguments import PathLike, whole_number
from gformat._runtime.arrays import Array, ArrayLike
from gformat.errors import UsageError
from gformat.sampling._sample import Fields, Sample, Sampler
from gformat.torch._graphs.budget import BudgetSchedule
from gformat.torch._graphs.dataset import GraphDataset, chosen_indices
from gformat.torch._graphs.sources import FileGraphs, GraphSource, JoinedGraphs
from gformat.torch._keywords import EpochKeywords
from gformat.torch._loaders.batches import BatchMaker
from gformat.torch._loaders.epochs import MAX_COUNT
from gformat.torch._loaders.loader import Loader
from gformat.torch._loaders.options import Options, parse_options
from gformat.torch._loaders.plan import Plan
from gformat.torch._loaders.schedule import Schedule

if TYPE_CHECKING:
    from torch_geometric.data import Batch, Data, HeteroData
    from typing_extensions import Unpack


class DataLoader(Loader, _PygLoader):
    """Yields batches of whole graphs, as PyG's loader of this name does.

    Args:
        dataset: a collection, as a path or an open graph; a `GraphDataset`; or whatever PyG's loader takes by index.
        batch_size: the graphs of a batch.
        shuffle: take them in another order in each epoch.
        follow_batch: the names that get a `NAME_batch` and a `NAME_ptr`.
        exclude_keys: the names to leave out. A file's are then not read.
        graphs: those to go through: numbers, a mask, or the name of a stored mask.
        max_nodes: in place of `batch_size`, fill each batch up to so many nodes. All epochs and ranks have one length.
        transform: applied to each batch. One for each graph goes to the data set.
        options: see docs/training.md.

    Yields:
        PyG's `Batch`. A file gives the edges of each graph in the order of their destinations.

    Raises:
        UsageError: an option is bad, the file is no collection, or a graph has more than `max_nodes`.

    >>> from gformat.torch import DataLoader
    >>> gformat.write_graphs("c.gf", [{"x": np.ones((n, 4)), "y": n % 2} for n in (2, 3, 5)])
    >>> [batch.ptr.tolist() for batch in DataLoader("c.gf", max_nodes=5)]
    [[0, 2, 5], [0, 5]]
    """

    def __init__(
        self,
        dataset: Graph | PathLike | Dataset[Data] | Sequence[Data | HeteroData | PathLike],
        batch_size: int = 1,
        shuffle: bool = False,
        follow_batch: Sequence[str] | None = None,
        exclude_keys: Sequence[str] | None = None,
        *,
        graphs: ArrayLike | str | None = None,
        max_nodes: int | None = None,
        transform: Callable[[Batch], object] | None = None,
        **options: Unpack[EpochKeywords],
    ) -> None:
        passed = {name for name, value in options.items() if value is not None}
        if unknown := passed - EpochKeywords.__annotations__.keys():
            raise UsageError(f"the loader has no option {min(unknown)!r}")
        given: dict[str, Any] = {"batch_size": batch_size, "shuffle": shuffle, **options}
        plan: Any = dataset  # Lightning passes that of a loader which it makes again
        if not isinstance(plan, GraphPlan):
            settings = parse_options(given)
            if batch_size is None:
                raise UsageError("batch_size must be a number; max_nodes needs none")
            if max_nodes is not None and (batch_size != 1 or settings.sampler or settings.batch_sampler):
                raise UsageError("max_nodes decides what a batch has, so leave out batch_size and samplers")
            inputs = GraphInputs(dataset, graphs)
            source = _source(inputs, tuple(follow_batch or ()), tuple(exclude_keys or ()))
            plan = GraphPlan(source, inputs, max_nodes, settings)
        elif plan.max_nodes is not None and options.get("sampler") is not None:
            raise UsageError("max_nodes does not go with a sampler; give the loader rank and world_size")
        self.follow_batch = follow_batch
        self.exclude_keys = exclude_keys
        self._run(plan, parse_options(given, plan.options), transform)


class GraphInputs:
    """`chosen` is the data set that an epoch goes through. Its item i is `numbers[i]` of the unsliced `whole`."""

    def __init__(self, dataset: Any, graphs: ArrayLike | str | None) -> None:
        is_list = isinstance(dataset, (list, tuple)) and bool(dataset)
        if isinstance(dataset[0] if is_list else dataset, (Graph, str, OsPath)):
            dataset = GraphDataset(dataset)
        if isinstance(dataset, IterableDataset) or not hasattr(dataset, "__len__"):
            raise UsageError("the loader takes graphs by index; `write_graphs` makes a file of a stream")
        if isinstance(graphs, str) and not isinstance(dataset, GraphDataset):
            raise UsageError(f"graphs names the stored mask {graphs!r}, but the data set is no file")
        if isinstance(graphs, str):
            dataset = dataset[graphs]
        elif graphs is not None:
            dataset = Subset(dataset, chosen_indices(graphs, len(dataset)))  # type: ignore[arg-type]
        self.chosen = dataset
        self.count = len(dataset)
        self.numbers: Array | None = None  # None stands for all in turn, which may be billions
        while type(dataset) is Subset:
            self.look_through(chosen_indices(dataset.indices, len(dataset.dataset)))  # type: ignore[arg-type]
            dataset = dataset.dataset
        self.whole = dataset

    def look_through(self, indices: Any) -> None:
        """The inputs are indices into these."""
        if not isinstance(indices, range) or indices != range(len(indices)):
            numbers = as_indices(indices)
            self.numbers = numbers if self.numbers is None else numbers[self.numbers]

    def take(self, indices: Array) -> Array:
        return np.ascontiguousarray(indices, np.int64) if self.numbers is None else self.numbers[indices]

    def first(self, count: int) -> Array:
        return self.take(np.arange(min(count, self.count)))


def _source(inputs: GraphInputs, follow_batch: Collection[str], excluded: Collection[str]) -> GraphSource:
    """The quickest that gives what PyG's collation would."""
    dataset = inputs.whole
    source = (FileGraphs if isinstance(dataset, GraphDataset) else JoinedGraphs)(dataset, follow_batch, excluded)
    if source.fits():
        inputs.look_through(dataset.indices())
        return source
    return GraphSource(dataset, follow_batch, excluded)


class WholeGraphs(Sampler[Array]):
    """Its samples only name their graphs, since finding their rows and copying them is one step."""

    def sample(self, seeds: Array, rng_seed: int) -> Sample:
        return Sample({}, {}, metadata=(seeds,))

    def describe(self, metadata: tuple[Any, ...]) -> Fields:
        return {}


class GraphBatchMaker(BatchMaker):
    source: GraphSource  # type: ignore[assignment]

    def make_batch(self, sample: Sample) -> Any:
        # A batch is some arrays of a few hundred KiB, for which the recycler would take a sixth of all the time.
        is_pinned = self.transfer is not None and self.transfer.is_cuda
        return self.source.batch(sample.metadata[0], self.allocator() if is_pinned else np.empty)

    def as_output(self, sample: Sample) -> Sample:
        return sample


class GraphPlan(Plan):
    """As the loader's `dataset`, it has the items and attributes of the data set, as in PyG."""

    maker_class = GraphBatchMaker
    source: GraphSource  # type: ignore[assignment]
    inputs: GraphInputs

    def __init__(self, source: GraphSource, inputs: GraphInputs, max_nodes: int | None, options: Options) -> None:
        super().__init__(source, inputs, WholeGraphs(), options)  # type: ignore[arg-type]
        keep_freed_memory()
        self.max_nodes = None if max_nodes is None else whole_number("max_nodes", max_nodes, 1, MAX_COUNT // 2)

    def __reduce__(self) -> tuple[Any, ...]:
        return GraphPlan, (self.source, self.inputs, self.max_nodes, self.options)

    def __getitem__(self, index: Any) -> Any:
        return self.inputs.chosen[index]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or "inputs" not in vars(self):
            raise AttributeError(name)
        return getattr(self.inputs.chosen, name)

    def schedule(self, by_count: Schedule) -> Schedule:
        if self.max_nodes is None or not self.inputs.count:
            return by_count
        graphs = self.inputs.first(self.inputs.count)
        sizes = self.source.sizes(graphs)
        if sizes.max() > self.max_nodes:
            raise UsageError(
                f"graph {graphs[sizes.argmax()]} has {sizes.max()} nodes, but max_nodes is {self.max_nodes}"
            )
        return BudgetSchedule(**asdict(replace(by_count, batch_size=self.max_nodes)), sizes=sizes)
