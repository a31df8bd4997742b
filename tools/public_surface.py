"""Finds what is public: modules, classes, members, arguments and commands."""

import dis
import importlib
import inspect
import re
from collections.abc import Callable, Iterator

import click

MODULES = ("gformat", "gformat.ops", "gformat.sampling", "gformat.torch")
# Users get these from gformat, so their constructors are private.
MADE_BY_GFORMAT = (
    "Graph",
    "Graphs",
    "IdMap",
    "NodeData",
    "NodeType",
    "Partition",
    "Relation",
    "Block",
    "Batch",
    "MergedBatch",
    "TensorBatch",
)
_SPECIAL = ("__getitem__", "__iter__", "__len__", "__contains__", "__enter__", "__call__", "__array__")


def exports(module_name: str) -> Iterator[tuple[str, object]]:
    module = importlib.import_module(module_name)
    for name in sorted({*module.__all__, *vars(module).get("_NEED_PYG", ())}):
        value = getattr(module, name)
        if not inspect.ismodule(value) and not name.startswith("_"):
            yield name, value


def members(cls: type) -> Iterator[tuple[str, object]]:
    """The public members that gformat gives the class. A field is given as None."""
    found: dict[str, object] = {}
    for base in reversed(cls.__mro__):
        if not base.__module__.startswith("gformat"):
            continue
        if inspect.isfunction(base.__init__):
            steps = dis.get_instructions(base.__init__)
            found |= dict.fromkeys(step.argval for step in steps if step.opname == "STORE_ATTR")
        found |= dict.fromkeys(inspect.get_annotations(base))
        found |= vars(base)
    for name, value in found.items():
        if not name.startswith("_") or name in _SPECIAL:
            yield name, getattr(value, "__func__", value)


def own_doc(value: object) -> str:
    """The docstring that we wrote, and none that Python makes up for a dataclass, a field or a constant."""
    if not callable(value) and not hasattr(value, "__get__"):
        return ""
    text = inspect.cleandoc(value.__doc__ or "")
    if text.startswith((f"{getattr(value, '__name__', '?')}(", "Alias for field")):
        return ""
    return text


def parameters(function: Callable[..., object]) -> list[inspect.Parameter]:
    """Without `self`."""
    return [each for each in inspect.signature(function).parameters.values() if each.name not in ("self", "cls")]


def signature(function: Callable[..., object]) -> str:
    """Without `self` and annotations."""
    try:
        bare = [each.replace(annotation=each.empty) for each in parameters(function)]
    except ValueError:  # an error class with the built-in constructor
        return ""
    return str(inspect.Signature(bare)).replace("<class 'numpy.float64'>", "np.float64").replace("<factory>", "{}")


def options(function: Callable[..., object]) -> dict[str, str] | None:
    """The keywords behind `**options: Unpack[...]`, with their types. None where the annotation does not tell."""
    if inspect.isclass(function):
        function = function.__init__
    for parameter in parameters(function):
        if parameter.kind is not parameter.VAR_KEYWORD:
            continue
        unpacked = re.search(r"Unpack\[(.+)\]", str(parameter.annotation))
        if not unpacked:
            return None
        typed_dict = eval(unpacked[1], inspect.unwrap(function).__globals__)
        return {name: getattr(kind, "__forward_arg__", str(kind)) for name, kind in typed_dict.__annotations__.items()}
    return {}


def commands() -> dict[str, click.Command]:
    from gformat._cli.main import cli

    context = click.Context(cli)
    return {name: cli.get_command(context, name) for name in cli.list_commands(context)}


def find(path: str) -> object:
    """What a dotted name stands for. A bare name is one of `gformat`, or else of `gformat.torch`."""
    if "." not in path:
        return (dict(exports("gformat.torch")) | dict(exports("gformat")))[path]
    owner, _, name = path.rpartition(".")
    if owner in MODULES:
        return dict(exports(owner))[name]
    cls = find(owner)
    inherited = {name: getattr(cls, name)} if hasattr(cls, name) else {}
    return (inherited | dict(members(cls)))[name]
