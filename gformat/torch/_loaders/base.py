"""What both loaders do: passes over their inputs, in place, on threads, in workers or together with other ranks."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import torch
from torch.utils.data import DataLoader

from gformat._graph.views import store_of
from gformat._runtime.arrays import Array, ArrayLike, as_numbers
from gformat._store.io_stats import IoStats
from gformat.errors import UsageError
from gformat.torch._loaders.batches import Fields
from gformat.torch._loaders.device import map_tensors, pinned
from gformat.torch._loaders.epochs import Epochs, Place, RankSampler, draw_seed
from gformat.torch._loaders.options import Options
from gformat.torch._loaders.plan import Job, Plan, together
from gformat.torch._loaders.prefetch import on_threads
from gformat.torch._loaders.schedule import Schedule
from gformat.torch._loaders.step import Step, Task
from gformat.torch._loaders.workers import Workers

Transform = Callable[[Any], Any]
_Batch = TypeVar("_Batch")

_PREFETCH_FACTOR = 2
_READING_THREADS = 2  # one samples while the other waits for its rows
_FINGERPRINT = 1024  # the inputs that ranks compare, to notice that they have the same


class Loader(DataLoader[Any]):
    """A `DataLoader` in its attributes and their meaning, with passes of its own, since torch's have no threads."""

    data: Any  # the graph, `Data` or `HeteroData`
    transform: Transform | None

    def _start(self, plan: Plan, options: Options, transform: Transform | None) -> None:
        self._plan = plan
        self._options = options
        self._workers = Workers()
        self._follows_sampler = options.sampler is not None or options.batch_sampler is not None
        self.data = plan.step.data
        self.transform = transform
        self._epochs = _make_epochs(len(plan), options)
        self._start_data_loader()
        self._warn_of_overrides()
        if plan.ranks is not None:
            plan.ranks.lockstep.settle()
            with together(plan.ranks):
                plan.ranks.keep_step(self._epochs, self._own_steps(), plan.inputs.first(_FINGERPRINT))

    def _start_data_loader(self) -> None:
        options = self._options
        settings: dict[str, Any] = {"shuffle": options.shuffle, "sampler": options.sampler}
        if not self._follows_sampler and (options.world_size > 1 or options.process_group is not None):
            settings = {"sampler": RankSampler(self._epochs)}
        if not len(self._plan):
            settings["shuffle"] = False  # torch refuses to shuffle nothing
        if options.num_workers:
            for name in ("prefetch_factor", "persistent_workers", "multiprocessing_context", "timeout"):
                settings[name] = getattr(options, name)
        try:
            DataLoader.__init__(
                self,
                self._plan,
                batch_size=options.batch_size,
                batch_sampler=options.batch_sampler,
                drop_last=options.drop_last,
                generator=options.generator,
                num_workers=options.num_workers,
                worker_init_fn=options.worker_init_fn,
                pin_memory=options.pin_memory,
                **settings,
            )
        except ValueError as error:
            raise UsageError(str(error)) from None
        # The method takes its place. As an attribute it would be a cycle, which keeps workers and maps alive.
        del self.collate_fn
        if options.pin_memory and not torch.cuda.is_available():
            warnings.warn("pin_memory has no effect, since there is no CUDA device", stacklevel=4)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    def __len__(self) -> int:
        """The batches of an epoch, on this rank."""
        if self._plan.ranks is not None:
            return len(self._epochs.schedule)
        return self._own_steps()

    def _own_steps(self) -> int:
        if not self._follows_sampler:
            return len(self._epochs.schedule)
        batches = self._given_batches()
        if not isinstance(batches, Sized):
            raise TypeError("the loader's sampler has no length")  # the error that `list` expects of `len`
        return len(batches)

    def _given_batches(self) -> Iterable[Any]:
        if self.batch_sampler is None:
            return self.sampler
        return self.batch_sampler

    def __call__(self, index: ArrayLike) -> Any:
        """The batch of some inputs, given by their places among all inputs. It draws its seed from torch."""
        self._plan.step.follow(self.data)
        job = Job(self._places(index), draw_seed(self.generator))
        (batch,) = self._finished(self._on_threads([job], 0))
        return batch

    def collate_fn(self, index: ArrayLike) -> Any:
        """The same as calling the loader."""
        return self(index)

    def filter_fn(self, batch: _Batch) -> _Batch:
        """Returns what `collate_fn` gave, which is a whole batch already. PyG's `ZipLoader` calls both."""
        return batch

    def _warn_of_overrides(self) -> None:
        for name in ("collate_fn", "filter_fn"):
            if getattr(type(self), name) is not getattr(Loader, name):
                message = f"a pass over {type(self).__name__} does not call its {name}; use `transform`"
                warnings.warn(message, stacklevel=4)

    def _places(self, index: ArrayLike) -> Array:
        return as_numbers(index, len(self._plan), "input").ravel()

    def __iter__(self) -> Iterator[Any]:  # type: ignore[override]
        """Each pass is the next epoch, with other draws."""
        self._plan.step.follow(self.data)
        self._plan.reads.begin()
        return self._pass(self._epochs.begin(self.generator))

    def _pass(self, first: Place) -> Iterator[Any]:
        for step, batch in enumerate(self._batches(first), first.step + 1):
            self._epochs.record(replace(first, step=step))
            yield batch
        self._epochs.end()

    def _jobs(self, first: Place) -> Iterator[Job]:
        if not self._follows_sampler:
            for step in range(first.step, len(self)):
                place = replace(first, step=step)
                yield Job(self._epochs.inputs(place), self._epochs.rng_seed(place))
            return
        batches = self._given_batches()
        if self._plan.ranks is not None:  # a rank that runs out starts again, or else has empty batches
            endless: Iterable[Any] = itertools.chain(itertools.cycle(batches), itertools.repeat([]))
            batches = itertools.islice(endless, len(self))
        for step, index in itertools.islice(enumerate(batches), first.step, None):
            yield Job(self._places(index), self._epochs.rng_seed(replace(first, step=step)))

    def _batches(self, first: Place) -> Iterator[Any]:
        jobs = self._jobs(first)
        if self.num_workers and self._plan.ranks is None:
            return self._in_workers(jobs, self._epochs.rng_seed(first))
        return self._finished(self._on_threads(jobs, self._threads()))

    def _threads(self) -> int:
        """Unless told, the loader works ahead wherever a batch means waiting: for a disk, a device or other ranks."""
        if self._options.threads is not None and not self.num_workers:
            return self._options.threads
        if self._plan.ranks is not None:
            return 1
        if self._plan.reads.by_request:
            return _READING_THREADS
        if self._plan.step.goes_to_cuda:
            return 1
        return 0

    def _ahead(self, threads: int) -> int:
        """The batches to make while the caller works on one. Unasked it is few, since memory may be what is short."""
        if self._options.prefetch_factor is not None:
            return threads * self._options.prefetch_factor
        if self._options.threads is None:
            return threads
        return threads * _PREFETCH_FACTOR

    @property
    def _pins(self) -> bool:
        return self.pin_memory and torch.cuda.is_available()

    def _on_threads(self, jobs: Iterable[Job], threads: int) -> Iterator[Any]:
        make = partial(_make, self._plan, self._pins)
        if self._plan.ranks is not None:
            return self._plan.ranks.lockstep.map(make, jobs, self._ahead(threads))
        if threads:
            return on_threads(make, jobs, threads, self._ahead(threads))
        return map(make, jobs)

    def _in_workers(self, jobs: Iterable[Job], seed: int) -> Iterator[Any]:
        step = self._plan.step
        sample = partial(_sample_and_count, step)
        tasks = self._workers.warmed(sample, map(self._plan.task, jobs))
        if step.builds_in_workers:
            batches = self._workers.map(partial(_whole_batch, step, self.transform), tasks, self, seed)
            return self._on_device(batches)
        samples = self._workers.map(sample, tasks, self, seed)
        complete = partial(_complete, self._plan, self._pins)
        if self._plan.reads.by_request:
            return self._finished(on_threads(complete, samples, _READING_THREADS, ahead=_READING_THREADS))
        return self._finished(map(complete, samples))

    def _finished(self, batches: Iterator[Any]) -> Iterator[Any]:
        """The transform runs here and in order, so that its random numbers do not depend on the threads."""
        if self.transform is not None:
            batches = map(self.transform, batches)
        return self._on_device(batches)

    def _on_device(self, batches: Iterator[Any]) -> Iterator[Any]:
        transfer = self._plan.step.transfer
        if transfer is None:
            return batches
        return transfer.move_all(batches)

    @property
    def io_stats(self) -> IoStats:
        """What this loader has read so far, with its threads and workers: `bytes_read`, `requests`, `hits`, `misses`.

        Only the columns that are read through the cache count, so all are 0 for a graph that is mapped.
        """
        return self._plan.reads.counter.total()

    def set_epoch(self, epoch: int) -> None:
        """Chooses the epoch of the next pass. It keeps a place within that epoch that `load_state_dict` set."""
        self._epochs.set_epoch(epoch)
        if self._follows_sampler and hasattr(self.sampler, "set_epoch"):
            self.sampler.set_epoch(epoch)

    def state_dict(self) -> dict[str, int]:
        """The place after the last batch that was yielded, to be saved with the model."""
        return self._epochs.state_dict()

    def load_state_dict(self, state: Mapping[str, int]) -> None:
        """Makes the next pass yield the rest of the saved epoch. Raises `UsageError` for another loader's state."""
        self._epochs.load_state_dict(state, len(self))


def _make_epochs(count: int, options: Options) -> Epochs:
    seeded = options.seed is not None
    schedule = Schedule(
        count, options.batch_size or 1, options.shuffle, options.drop_last, options.seed or 0, options.world_size
    )
    epochs = Epochs(schedule, options.rank, seeded)
    # Ranks must agree on their shares, and their generators need not agree. So those that cannot talk keep the seed 0.
    can_agree = options.world_size == 1 or options.process_group is not None
    if can_agree and not seeded:
        epochs.draw_schedule_seed(options.generator)
    return epochs


def _make(plan: Plan, pin: bool, job: Job) -> Any:
    return _pinned_if(pin, plan.batch(job))


def _pinned_if(pin: bool, batch: Any) -> Any:
    if pin:
        return map_tensors(batch, pinned)
    return batch


def _sample_and_count(step: Step, task: Task) -> tuple[Fields, IoStats]:
    """In a worker, whose reads the parent would not see.

    Node data that is not mapped is left to the parent. One cache there has more hits than one in each worker, and
    features that wait in shared memory would take the place of the topology.
    """
    counter = store_of(step.sampler.graph).parts.io
    before = counter.total()
    fields = step.gather(step.sample(task), mapped_only=True)
    return fields, counter.total() - before


def _complete(plan: Plan, pin: bool, sample: tuple[Fields, IoStats]) -> Any:
    """The batch of what a worker has sent."""
    fields, stats = sample
    plan.reads.counter.add(stats)
    with plan.reads.counting():
        fields = plan.step.gather(fields)
    return _pinned_if(pin, plan.step.build(fields))


def _whole_batch(step: Step, transform: Transform | None, task: Task) -> Any:
    batch = step.build(step.sample(task))
    if transform is None:
        return batch
    return transform(batch)
