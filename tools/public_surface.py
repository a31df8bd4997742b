"""Lists everything that users may rely on: modules, classes, members, arguments, commands and flags.

python tools/public_surface.py > tests/public_surface.txt
"""

import dis
import importlib
import inspect
from collections.abc import Callable, Iterator

import click

MODULES = ("gformat", "gformat.ops", "gformat.sampling", "gformat.torch")
# Users get these from gformat, so their constructors are private.
MADE_BY_GFORMAT = ("Graph", "IdMap", "NodeData", "NodeType", "Partition", "Relation", "Block", "Batch", "TensorBatch")
_SPECIAL = ("__getitem__", "__iter__", "__len__", "__contains__", "__enter__", "__call__", "__array__")


def exports(module_name: str) -> Iterator[tuple[str, object]]:
    module = importlib.import_module(module_name)
    for name in sorted([*module.__all__, *vars(module).get("_NEED_PYG", ())]):
        value = getattr(module, name)
        if not inspect.ismodule(value) and not name.startswith("_"):
            yield name, value


def members(cls: type) -> Iterator[tuple[str, object]]:
    """The public members that gformat gives the class. A field is given as None."""
    found: dict[str, object] = {}
    for base in reversed(cls.__mro__):
        if base.__module__.startswith("gformat"):
            steps = dis.get_instructions(base.__init__) if inspect.isfunction(base.__init__) else ()
            found |= dict.fromkeys(step.argval for step in steps if step.opname == "STORE_ATTR")
            found |= dict.fromkeys(inspect.get_annotations(base)) | dict(vars(base))
    for name, value in found.items():
        if not name.startswith("_") or name in _SPECIAL:
            yield name, getattr(value, "__func__", value)


def signature(function: Callable[..., object]) -> str:
    """Without `self` and annotations."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # an error class with the built-in constructor
        return ""
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name not in ("self", "cls")]
    return str(inspect.Signature(bare)).replace("<class 'numpy.float64'>", "np.float64").replace("<factory>", "{}")


def keywords() -> dict[str, list[inspect.Parameter]]:
    """What `**options` stands for."""
    from torch.utils.data import DataLoader

    from gformat._builder.options import BuildOptions
    from gformat._formats.options import ReadOptions
    from gformat._tasks.job import JobOptions
    from gformat.torch._loaders import _Loader
    from gformat.torch._prefetch import _WORKER_OPTIONS, Prefetcher

    def of(*classes: type) -> list[inspect.Parameter]:
        parameters = [p for cls in classes for p in inspect.signature(cls).parameters.values()]
        return [p.replace(annotation=p.empty) for p in parameters if p.default is not p.empty]

    of_torch = inspect.signature(DataLoader).parameters
    passed_to_torch = [of_torch[name].replace(annotation=inspect.Parameter.empty) for name in _WORKER_OPTIONS]
    return {
        "convert": of(ReadOptions),
        "convert, write, write_hetero, from_pyg": of(BuildOptions, JobOptions),
        "NeighborLoader, LinkNeighborLoader": of(_Loader, Prefetcher) + passed_to_torch,
    }


def commands() -> dict[str, click.Command]:
    from gformat._cli.main import cli

    context = click.Context(cli)
    return {name: cli.get_command(context, name) for name in cli.list_commands(context)}


def lines() -> Iterator[str]:
    for module in MODULES:
        for name, value in exports(module):
            yield f"{module}.{name}{signature(value) if callable(value) and name not in MADE_BY_GFORMAT else ''}"
            for member_name, member in members(value) if inspect.isclass(value) else ():
                yield f"{module}.{name}.{member_name}{signature(member) if inspect.isfunction(member) else ''}"
    for takers, parameters in keywords().items():
        yield from (f"{takers}: {parameter}" for parameter in parameters)
    for name, command in commands().items():
        for parameter in command.params:
            choices = "|".join(getattr(parameter.type, "choices", ()))
            yield f"gformat {name} {' '.join(parameter.opts + parameter.secondary_opts)} {choices}".rstrip()


if __name__ == "__main__":
    print("\n".join(lines()))
