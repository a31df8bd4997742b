"""The training, validation and test splits, which are stored as three masks."""

from __future__ import annotations

MASKS = ("train_mask", "val_mask", "test_mask")
SPLIT_NAMES = "train, val and test"

_NUMBERS = {"train": 0, "training": 0, "val": 1, "valid": 1, "validation": 1, "dev": 1, "test": 2, "testing": 2}


def split_number(name: str) -> int | None:
    """The index in `MASKS` for any usual spelling of a split."""
    return _NUMBERS.get(name.strip().lower().removesuffix("_mask"))
