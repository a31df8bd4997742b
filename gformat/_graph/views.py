"""What the public objects have in common."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, Generic, TypeVar

from gformat._runtime.messages import nearest
from gformat.errors import NotFoundError

_Record = TypeVar("_Record")
_Value = TypeVar("_Value")


class View(Generic[_Record]):
    """A public object over one record of the store."""

    def __init__(self, store: _Record) -> None:
        self._store = store

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._store,)


def store_of(view: View[_Record]) -> _Record:
    """The record behind a public object."""
    return view._store  # noqa: SLF001


class LazyMapping(Mapping[str, _Value]):
    """A read-only mapping that loads a value when it is asked for."""

    def __init__(self, what: str, names: Collection[str], load: Callable[[str], _Value]) -> None:
        self._what = what
        self._names = names
        self._load = load

    def __getitem__(self, name: str) -> _Value:
        if name not in self._names:
            raise NotFoundError(f"there is no {self._what} named {name!r}; there are: {nearest(name, self._names)}")
        return self._load(name)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def _ipython_key_completions_(self) -> list[str]:
        return list(self._names)

    def __repr__(self) -> str:
        return f"<{self._what}: {list(self._names)}>"
