"""A run that is stopped and resumed has the batches of an unbroken one, and trainers heed the loader's seed."""

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

import gformat
from gformat._graph.views import store_of
from gformat.torch import NeighborLoader
from tests.torch.ranks import from_both, on_two_ranks
from tests.torch.small_graphs import first

lightning = pytest.importorskip("lightning")
pytestmark = pytest.mark.filterwarnings("ignore")

EPOCHS = 3


@pytest.fixture
def dense(path):
    gformat.write(path, *np.random.default_rng(0).integers(12, size=(2, 200)))
    return path


def digests(batches):
    return [batch.e_id.tolist() for batch in batches]


class Recorder(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(1))
        self.steps = []

    def training_step(self, batch, _):
        self.steps.append((self.current_epoch, self.global_step, batch.e_id.tolist()))
        return self.weight.sum()

    def validation_step(self, batch, _):
        pass

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


def checkpoints(folder):
    """Of each kind, at each occasion. Validation is in the middle and at the end of an epoch."""
    kinds = {
        "step": {"every_n_train_steps": 1},
        "epoch": {"save_on_train_epoch_end": True},
        "validation": {"save_on_train_epoch_end": False},
    }
    make = lightning.pytorch.callbacks.ModelCheckpoint
    return {name: make(folder / name, "{step}", save_top_k=-1, **kind) for name, kind in kinds.items()}


def fit(path, loading, training, callback=None, resumed=None):
    torch.manual_seed(0)
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False, "num_sanity_val_steps": 0}
    saving = {"callbacks": callback, "enable_checkpointing": callback is not None}
    trainer = lightning.Trainer(accelerator="cpu", max_epochs=EPOCHS, **quiet, **saving, **training)
    module = Recorder()
    loader = NeighborLoader(path, [2], shuffle=True, **loading)
    validation = NeighborLoader(path, [], [0, 1], batch_size=2, seed=0) if "val_check_interval" in training else None
    trainer.fit(module, loader, validation, ckpt_path=resumed)
    return module.steps


def resumes_as_if_unbroken(path, folder, loading, **training):
    for name, callback in checkpoints(folder).items():
        options = training | ({"val_check_interval": 2} if name == "validation" else {})
        unbroken = fit(path, loading, options, callback)
        assert len({str(edges) for *_, edges in unbroken}) == len(unbroken) == 4 * EPOCHS
        for step in (4, 8) if name == "epoch" else (4, 6, 8):
            resumed = fit(path, loading, options, resumed=folder / name / f"step={step}.ckpt")
            assert resumed == unbroken[step:], (name, step)


@pytest.mark.parametrize("loading", [{"seed": 1}, {}], ids=str)
def test_lightning_resumes_from_each_kind_of_checkpoint(dense, tmp_path, loading):
    resumes_as_if_unbroken(dense, tmp_path, loading | {"batch_size": 3})


def on_a_rank(rank, path, folder, made_before):
    ddp = {"strategy": "ddp", "devices": 2}
    resumes_as_if_unbroken(
        path, folder / "by_lightning", {"batch_size": 2, "seed": 1, "input_nodes": [*range(8)] * 2}, **ddp
    )
    own = {"batch_size": 2, "world_size": 2, "input_nodes": [*range(8)] * 2}
    resumes_as_if_unbroken(path, folder / "by_the_loader", own, **ddp)

    assert store_of(made_before.data).parts.plan.ranks == 1
    first(made_before)
    assert store_of(made_before.data).parts.plan.ranks == 2

    torch.manual_seed(rank)
    loader = NeighborLoader(path, [2], range(rank, 12, 2), shuffle=True)
    loader.set_epoch(0)
    first(loader)
    state = from_both(loader.state_dict())[0]
    if rank:
        with pytest.raises(gformat.UsageError, match="rank 0 drew"):
            loader.load_state_dict(state)
    loader.load_state_dict(state | {"step": 0})
    assert sorted(batch.n_id[0] for batch in loader) == list(range(rank, 12, 2))


def test_two_ranks_resume_and_divide_the_memory(dense, tmp_path):
    on_two_ranks(tmp_path, on_a_rank, dense, tmp_path, NeighborLoader(gformat.open(dense, cache="1M"), [2]))


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("workers", [0, 1])
def test_a_plain_loader_of_its_parts_heeds_the_seed(dense, shuffle, workers):
    """As accelerate's `prepare` makes one."""
    ours, taken_apart = (NeighborLoader(dense, [2], batch_size=5, shuffle=shuffle, seed=3) for _ in range(2))
    parts = {"batch_sampler": taken_apart.batch_sampler, "collate_fn": taken_apart.collate_fn}
    plain = DataLoader(taken_apart.dataset, num_workers=workers, **parts)
    for epoch in range(2):
        plain.batch_sampler.sampler.set_epoch(epoch)
        assert digests(plain) == digests(ours)
