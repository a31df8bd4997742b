"""What every loader does: passes over its inputs, in place, on threads, in workers or together with other ranks."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, DistributedSampler

from gformat._runtime.arrays import Array, ArrayLike, as_numbers
from gformat._runtime.limits import usable_cores
from gformat._store.io_stats import IoStats
from gformat.errors import UsageError
from gformat.sampling._sample import Sample
from gformat.torch._loaders.batches import BatchMaker
from gformat.torch._loaders.containers import has_pyg
from gformat.torch._loaders.device import map_tensors, pinned, tensor_bytes
from gformat.torch._loaders.epochs import Epochs, Position, draw_seed
from gformat.torch._loaders.options import Options, parse_options
from gformat.torch._loaders.plan import Job, Plan, Setup, make_plan
from gformat.torch._loaders.prefetch import on_threads
from gformat.torch._loaders.samplers import Index, make_sampler, with_seed
from gformat.torch._loaders.schedule import Schedule
from gformat.torch._loaders.source import Source
from gformat.torch._loaders.workers import Workers

Transform = Callable[[Any], Any]

_PREFETCH_FACTOR = 2
_READING_THREADS = 2  # one samples while the other waits for its rows
_MOST_THREADS = 8  # unasked. They share the GIL with the training loop, and each has a batch under way.
_LARGE_BATCH_BYTES = 1 << 20  # a smaller batch is mostly Python's work, which threads cannot share
_INPUTS_AT_ONCE = 2048  # whose order is worked out together, for several small batches
_FINGERPRINT = 1024  # the inputs that ranks compare, to notice that they have the same


class Loader(DataLoader[Any]):
    """A `DataLoader` in its attributes and their meaning, with passes of its own, since torch's have no threads."""

    data: Any  # the graph, `Data` or `HeteroData`
    transform: Transform | None

    def _start(self, data: Any, setup: Setup, transform: Transform | None, given: Mapping[str, Any]) -> None:
        """For a subclass's `__init__`. `setup` makes its inputs and its sampler, and `given` has its `Options`."""
        plan = given.get("dataset")
        if isinstance(plan, Plan):
            options = parse_options(given, plan.options)
        else:
            options = parse_options(given)
            plan = make_plan(data, options, setup)
        self._run(plan, options, transform)

    def _run(self, plan: Plan, options: Options, transform: Transform | None) -> None:
        self._plan = plan
        self._options = options
        self._workers = Workers()
        self._batch_bytes: int | None = None  # of the first batch
        self._follows_sampler = options.sampler is not None or options.batch_sampler is not None
        self._has_hooks = any(
            getattr(type(self), name) is not vars(Loader)[name] for name in ("collate_fn", "filter_fn")
        )
        self.data = plan.source.data
        self.transform = transform
        self._epochs = _make_epochs(plan, options)
        self._sampler_epoch = 0
        self._start_data_loader()
        if plan.lockstep is not None:
            plan.run(self._keep_step, plan.inputs.first(_FINGERPRINT))

    def _keep_step(self, first_inputs: Array) -> None:
        """Ranks that sample together take the steps of the one with the most inputs, or with `drop_last` the fewest."""
        from_all_ranks = self._plan.source.reader.from_all_ranks
        self._epochs.fix_seed()
        schedule = self._epochs.schedule
        own = np.array([self._own_steps(), schedule.count, schedule.seed], np.uint64)
        steps, counts, seeds = np.stack(from_all_ranks(own)).T.tolist()
        self._epochs.keep_step_with(min(steps) if schedule.drop_last else max(steps), counts, seeds[0])
        fingerprint = np.concatenate([[self._epochs.rank % schedule.world_size, schedule.count], first_inputs])
        twins = sum(np.array_equal(each, fingerprint) for each in from_all_ranks(fingerprint))
        if schedule.count and twins > 1:
            warnings.warn("several ranks take the same inputs; rank and world_size share them out", stacklevel=5)

    def _start_data_loader(self) -> None:
        options = self._options
        settings: dict[str, Any] = {"shuffle": options.shuffle, "sampler": options.sampler}
        if not self._follows_sampler:
            shares_out = options.world_size > 1 or options.process_group is not None
            settings = {"sampler": make_sampler(self._epochs, shares_out, options.generator)}
        settings |= {"batch_sampler": options.batch_sampler, "worker_init_fn": options.worker_init_fn}
        if options.num_workers:
            for name in ("prefetch_factor", "persistent_workers", "multiprocessing_context", "timeout"):
                settings[name] = getattr(options, name)
        try:
            DataLoader.__init__(
                self,
                self._plan,
                batch_size=options.batch_size,
                drop_last=options.drop_last,
                generator=options.generator,
                num_workers=options.num_workers,
                pin_memory=options.pin_memory,
                **settings,
            )
        except ValueError as error:
            raise UsageError(str(error)) from None
        # The method is then found. As an attribute it would be a cycle, which keeps workers and maps alive.
        del self.collate_fn
        if options.pin_memory and not torch.cuda.is_available():
            warnings.warn("pin_memory has no effect, since there is no CUDA device", stacklevel=4)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    def __len__(self) -> int:
        """The batches of an epoch, on this rank."""
        if self._plan.lockstep is not None:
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

    @property
    def filter_per_worker(self) -> bool:
        """As in PyG: whether a worker makes the whole batch, or only samples. By default, as the data suits."""
        if self._options.filter_per_worker is None:
            return self._plan.source.suits_workers()
        return self._options.filter_per_worker

    @filter_per_worker.setter
    def filter_per_worker(self, value: bool) -> None:
        self._options.filter_per_worker = value

    def __call__(self, index: ArrayLike) -> Any:
        """The batch of some inputs, given by their indices among all inputs. It draws its seed from torch."""
        self._plan.source.follow(self.data)
        (batch,) = self._on_device(self._made_here([self._job(index)], in_place=True))
        return batch

    def collate_fn(self, index: ArrayLike) -> Any:
        """As in PyG: the sampler's output for some inputs, or with `filter_per_worker` what `filter_fn` makes of it."""
        output: Any = self._plan.run(self._plan.sample, self._job(index))
        if not self._options.merge_relations and has_pyg():  # PyG's output cannot hold a merged sample
            output = self._plan.maker.as_output(output)
        if self.filter_per_worker:
            return self.filter_fn(output)
        return output

    def filter_fn(self, out: object) -> Any:
        """As in PyG: gathers the data for a sampler's output, and applies `transform`."""
        if not isinstance(out, Sample):
            out = self._plan.maker.as_sample(out)
        return _transformed(self.transform, self._plan.run(self._plan.maker.make_batch, out))

    def _job(self, index: ArrayLike) -> Job:
        if isinstance(index, list) and index and isinstance(index[0], Index):
            return Job(self._checked(index), index[0].rng_seed)
        return Job(self._checked(index), draw_seed(self.generator))

    def _checked(self, index: ArrayLike) -> Array:
        """A copy, since it becomes the batch's `input_id`, and the user's sampler may fill its array again."""
        return as_numbers(index, len(self._plan), "input").flatten()

    def __iter__(self) -> Iterator[Any]:  # type: ignore[override]
        """Each pass is the next epoch, with other draws."""
        self._plan.source.follow(self.data)
        self._plan.begin()
        return self._pass()

    def _pass(self) -> Iterator[Any]:
        """It begins at its first batch, since Lightning makes the iterator before it names the epoch."""
        if self._follows_sampler:
            self._follow_epoch(getattr(self.batch_sampler, "sampler", self.sampler))
        first = self._epochs.begin()
        if self.num_workers and self._plan.lockstep is None:
            batches = self._made_in_workers(self._jobs(first), self._epochs.rng_seed(first))
        else:
            batches = self._made_here(self._jobs(first))
        for step, batch in enumerate(self._on_device(batches), first.step + 1):
            self._plan.raise_fault()
            self._epochs.record(first.at(step))
            yield batch
        self._epochs.end()

    def _follow_epoch(self, sampler: object) -> None:
        """Trainers name the epoch to the sampler alone."""
        if isinstance(sampler, DistributedSampler) and sampler.epoch != self._sampler_epoch:
            self._sampler_epoch = sampler.epoch
            self._epochs.set_epoch(sampler.epoch)

    def _jobs(self, first: Position) -> Iterator[Job]:
        if not self._follows_sampler:
            steps = len(self)
            together = max(_INPUTS_AT_ONCE // self._epochs.schedule.batch_size, 1)
            for start in range(first.step, steps, together):
                inputs = self._epochs.inputs(first.at(start), min(start + together, steps))
                yield from map(Job, inputs, itertools.count(self._epochs.rng_seed(first.at(start))))
            return
        batches = self._given_batches()
        if self._plan.lockstep is not None:  # a rank that runs out starts again, or else has empty batches
            endless: Iterable[Any] = itertools.chain(itertools.cycle(batches), itertools.repeat([]))
            batches = itertools.islice(endless, len(self))
        for step, index in itertools.islice(enumerate(batches), first.step, None):
            yield Job(self._checked(index), self._epochs.rng_seed(first.at(step)))

    def _made_here(self, jobs: Iterable[Job], in_place: bool = False) -> Iterator[Any]:
        if self._has_hooks:
            return self._on_threads(self._through_hooks, jobs, 0 if in_place else self._threads())
        batches = self._gathered(jobs, 0) if in_place else self._gathered_ahead(iter(jobs))
        if self.transform is None:
            return batches
        # The transform runs here and in order, so that its random numbers do not depend on the threads.
        return map(self.transform, batches)

    def _gathered_ahead(self, jobs: Iterator[Job]) -> Iterator[Any]:
        """Unless told how many threads to use, the loader first learns how large its batches are."""
        is_settled = self._options.threads is not None or self._plan.lockstep is not None
        if self._batch_bytes is None and not is_settled and not self._plan.reads_by_request:
            for batch in self._gathered(itertools.islice(jobs, 1), 0):
                self._batch_bytes = tensor_bytes(batch)
                yield batch
        yield from self._gathered(jobs, self._threads())

    def _gathered(self, jobs: Iterable[Job], threads: int) -> Iterator[Any]:
        plan = self._plan
        maker = self._maker()
        make = partial(plan.run, partial(plan.batch, maker=maker))
        tasks: Iterable[Any] = jobs
        # Unasked, more threads only sample where the training loop could notice them: by its tensors, or its own code.
        is_noticed = plan.source.may_change() or self._options.transform_sampler_output is not None
        if is_noticed and self._options.threads is None and threads > self._waiting_threads():
            tasks = on_threads(partial(plan.run, plan.sample), jobs, threads, self._ahead(threads))
            make = partial(plan.run, maker.make_batch)
            threads = self._waiting_threads()
        elif self._samples_together(threads):
            tasks = plan.samples(jobs)
            make = partial(plan.run, maker.make_batch)
        if maker.transfer is not None and self._copies_at_once():
            make = partial(_then, make, maker.transfer.copy_ahead)
        return self._on_threads(make, tasks, threads)

    def _samples_together(self, threads: int) -> bool:
        """Whether to draw batches in groups. That runs on the caller's thread, so not where threads would sample."""
        plan = self._plan
        only_copies = self._options.threads is None and not self._has_large_batches() and not plan.reads_by_request
        return plan.maker.sampler.takes_several and self._has_a_plain_order() and (not threads or only_copies)

    def _has_large_batches(self) -> bool:
        return (self._batch_bytes or 0) >= _LARGE_BATCH_BYTES

    def _maker(self) -> BatchMaker:
        """A transform expects the whole batch on the host."""
        return self._plan.device_maker if self.transform is None else self._plan.maker

    def _through_hooks(self, job: Job) -> Any:
        return self._after_collating(self._collated(job))

    def _collated(self, job: Job) -> Any:
        return self.collate_fn(with_seed(job.indices.tolist(), job.rng_seed))

    def _after_collating(self, collated: Any) -> Any:
        return collated if self.filter_per_worker else self.filter_fn(collated)

    def _made_in_workers(self, jobs: Iterator[Job], seed: int) -> Iterator[Any]:
        if self._has_hooks:
            return map(self._after_collating, self._in_workers(self._collated, jobs, seed))
        plan = self._plan
        tasks = ((plan.run(plan.inputs.take, job.indices), job.rng_seed) for job in jobs)
        maker = self._maker()
        if self.filter_per_worker and maker is plan.maker:
            warmed = self._workers.warmed(partial(_batch_of, plan.maker, None), tasks)
            return self._in_workers(partial(_batch_of, plan.maker, self.transform), warmed, seed)
        sample = partial(_sample_of, plan.maker)
        samples = self._in_workers(sample, self._workers.warmed(sample, tasks), seed)
        threads = _READING_THREADS if plan.reads_by_request else 0
        batches = self._on_threads(partial(plan.run, maker.make_batch), samples, threads)
        return map(partial(_transformed, self.transform), batches)

    def _in_workers(self, step: Callable[[Any], Any], tasks: Iterator[Any], seed: int) -> Iterator[Any]:
        counted = partial(_with_reads, self._plan.source, step)
        for result, reads in self._workers.map(counted, tasks, self, seed):
            self._plan.io.add(reads)
            yield result

    def _threads(self) -> int:
        """Unless told, the loader works ahead wherever a batch means waiting, and on more cores where it is large."""
        if self._options.threads is not None and not self.num_workers:
            return self._options.threads
        plan = self._plan
        is_large = self._has_large_batches()
        if is_large and plan.maker.sampler.suits_threads and self._has_a_plain_order() and not plan.reads_by_request:
            cores = usable_cores() // plan.ranks_on_host
            if cores > 1:
                return min(cores, _MOST_THREADS)
        return self._waiting_threads()

    def _waiting_threads(self) -> int:
        """Those that it takes to wait for other ranks, a disk or a device."""
        plan = self._plan
        if plan.lockstep is not None:
            return 1
        if plan.reads_by_request:
            return _READING_THREADS
        return int(plan.maker.transfer is not None and plan.maker.transfer.is_cuda)

    def _has_a_plain_order(self) -> bool:
        """A sampler of the user's own may choose each batch by what the model made of the last."""
        sampler = self._options.sampler
        is_plain = sampler is None or isinstance(sampler, Sequence) or type(sampler).__module__.startswith("torch.")
        return is_plain and self._options.batch_sampler is None

    def _ahead(self, threads: int) -> int:
        """The batches to make while the caller works on one. Unasked it is few, since memory may be what is short."""
        if self._options.prefetch_factor is not None and not self.num_workers:
            return threads * self._options.prefetch_factor
        if self._options.threads is None:
            return threads
        return threads * _PREFETCH_FACTOR

    def _on_threads(self, make: Callable[[Any], Any], tasks: Iterable[Any], threads: int) -> Iterator[Any]:
        if self.pin_memory and torch.cuda.is_available():
            make = partial(_then, make, partial(map_tensors, function=pinned))
        if self._plan.lockstep is not None:
            return self._plan.lockstep.map(make, tasks, self._ahead(threads))
        if threads:
            return on_threads(make, tasks, threads, self._ahead(threads))
        return map(make, tasks)

    def _on_device(self, batches: Iterator[Any]) -> Iterator[Any]:
        transfer = self._plan.maker.transfer
        if transfer is None:
            return batches
        return transfer.move_all(batches, are_copied=self._copies_at_once())

    def _copies_at_once(self) -> bool:
        """Whether whoever makes a batch also copies it to the GPU. A further thread would want the GIL too."""
        transfer = self._plan.maker.transfer
        is_final = self.transform is None and not self._has_hooks and not self.num_workers and not self.pin_memory
        return transfer is not None and transfer.is_cuda and is_final and self._options.threads != 0

    @property
    def io_stats(self) -> IoStats:
        """What this loader has read so far, with its threads and workers: `bytes_read`, `requests`, `hits`, `misses`.

        Only the columns that are read through the cache count, so all are 0 for a graph that is mapped.
        """
        return self._plan.io.total()

    def set_epoch(self, epoch: int) -> None:
        """Chooses the epoch of the next pass. It keeps a position within that epoch that `load_state_dict` set."""
        self._epochs.set_epoch(epoch)
        if self._follows_sampler and hasattr(self.sampler, "set_epoch"):
            self.sampler.set_epoch(epoch)

    def state_dict(self) -> dict[str, int]:
        """The position after the last batch that was yielded, to be saved with the model."""
        return self._epochs.state_dict()

    def load_state_dict(self, state: Mapping[str, int]) -> None:
        """Makes the next pass yield the rest of the saved epoch. Raises `UsageError` for another loader's state."""
        self._epochs.load_state_dict(state, len(self))


def _make_epochs(plan: Plan, options: Options) -> Epochs:
    size = options.batch_size or 1
    schedule = Schedule(
        len(plan), size, bool(options.shuffle), options.drop_last, options.seed or 0, options.world_size
    )
    # Ranks must agree on their shares, and their generators need not agree. So those that cannot talk keep the seed 0.
    keeps_zero = options.world_size > 1 and options.process_group is None
    return Epochs(plan.schedule(schedule), options.rank, options.generator, options.seed is not None, keeps_zero)


def _transformed(transform: Transform | None, batch: Any) -> Any:
    if transform is None:
        return batch
    return transform(batch)


def _then(make: Callable[[Any], Any], finish: Callable[[Any], Any], task: Any) -> Any:
    return finish(make(task))


# What workers run. A task is the seeds of a batch and its random seed, so that no worker needs all inputs.


def _sample_of(maker: BatchMaker, task: tuple[Any, int]) -> Sample:
    return maker.sampler.sample(*task)


def _batch_of(maker: BatchMaker, transform: Transform | None, task: tuple[Any, int]) -> Any:
    return _transformed(transform, maker.make_batch(_sample_of(maker, task)))


def _with_reads(source: Source, step: Callable[[Any], Any], task: Any) -> tuple[Any, IoStats]:
    """A step's result, and what it has read, which the parent would not see."""
    counter = source.io
    before = counter.total()
    return step(task), counter.total() - before
