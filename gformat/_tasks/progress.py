"""How a long job says where it is."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]  # a step's name, and how much of how much is done


def unreported(step: str, done: int, total: int) -> None:
    """The progress of a job that nobody watches."""
