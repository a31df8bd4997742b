"""Tells where a narrower dtype changes more of a number than its last digits."""

from __future__ import annotations

from gformat._formats.notes import Notes
from gformat._runtime.arrays import Array, is_float

_EXACT_IN_FLOAT32 = 2**24


def warn_of_rounding(notes: Notes, file: str, subject: str, exact: Array, stored: Array, advice: str) -> None:
    """For an integer that became another one, and for a fraction that became zero."""
    if not exact.size or exact.dtype == stored.dtype or not is_float(stored.dtype):
        return
    if is_float(exact.dtype):
        if stored.all():
            return
        changed = exact[(stored == 0) & (exact != 0)]
    elif max(int(exact.max()), -int(exact.min())) > _EXACT_IN_FLOAT32:
        changed = exact[exact != stored]
    else:
        return
    if len(changed):
        notes.warn(file, f"{stored.dtype} rounds {changed[0]} in {subject}; {advice}", f"rounding in {subject}")
