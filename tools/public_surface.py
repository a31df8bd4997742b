"""Lists everything that users may rely on: modules, classes, members, arguments, commands and flags.

Run as a script, it adds what is new to tests/public_surface.txt. It never takes a line away.
"""

import ast
import dis
import importlib
import inspect
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import click

PINNED = Path(__file__).parents[1] / "tests/public_surface.txt"
MODULES = ("gformat", "gformat.ops", "gformat.sampling", "gformat.torch")
# Users get these from gformat, so their constructors are private.
MADE_BY_GFORMAT = (
    "Graph",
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


def lines() -> Iterator[str]:
    for module in MODULES:
        for name, value in exports(module):
            path = f"{module}.{name}"
            if callable(value) and name not in MADE_BY_GFORMAT:
                yield from _call_lines(path, value)
            else:
                yield path
            if inspect.isclass(value):
                yield from _member_lines(path, value)
    for name, command in commands().items():
        for parameter in command.params:
            choices = "|".join(getattr(parameter.type, "choices", ()))
            yield f"gformat {name} {' '.join(parameter.opts + parameter.secondary_opts)} {choices}".rstrip()


def _member_lines(path: str, cls: type) -> Iterator[str]:
    for name, member in members(cls):
        if inspect.isfunction(member):
            yield from _call_lines(f"{path}.{name}", member)
        else:
            yield f"{path}.{name}"


def _call_lines(path: str, function: Callable[..., object]) -> Iterator[str]:
    yield path + signature(function)
    if signature(function):
        for keyword in options(function) or ():
            yield f"{path}: {keyword}"


def holds(line: str) -> bool:
    """Whether a program that relies on a line of some release's list would still be understood."""
    if line.startswith("gformat "):
        _, command, *words = line.split()
        return _takes_flags(command, words)
    takers, _, keyword = line.partition(": ")
    try:
        if keyword:
            name, _, _ = keyword.partition("=")
            return all(_takes_keyword(find(taker), name) for taker in takers.split(", "))
        path, parenthesis, rest = line.partition("(")
        value = find(path)
    except KeyError:
        return False
    return not parenthesis or _binds(value, parenthesis + rest)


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


def _takes_keyword(function: Callable[..., object], name: str) -> bool:
    behind = options(function)
    named = [each.name for each in parameters(function) if each.kind is not each.POSITIONAL_ONLY]
    return name in named or behind is None or name in behind


def _binds(function: object, old_signature: str) -> bool:
    """Tries the calls at the extremes: all by position, all by name, and only what was required."""
    if not callable(function):
        return False
    old = ast.parse(f"def old{old_signature}: pass").body[0].args
    positional = [each.arg for each in old.posonlyargs + old.args]
    keywords = [each.arg for each in old.kwonlyargs]
    required_keywords = [name for name, default in zip(keywords, old.kw_defaults) if default is None]
    required = positional[: len(positional) - len(old.defaults)]
    current = inspect.Signature(parameters(function))
    try:
        by_position = current.bind(*positional, **dict.fromkeys(keywords)).arguments
        current.bind(*required, **dict.fromkeys(required_keywords))
    except TypeError:
        return False
    in_place = all(by_position.get(name) == name for name in positional)
    return in_place and all(_takes_keyword(function, each.arg) for each in old.args + old.kwonlyargs)


def _takes_flags(command: str, words: list[str]) -> bool:
    """`words` are an argument's name, which users never type, or the spellings of a flag and maybe its choices."""
    if command not in commands():
        return False
    flags = {word for word in words if word.startswith("-")}
    if not flags:
        return True
    choices = {choice for word in words if word not in flags for choice in word.split("|")}
    for parameter in commands()[command].params:
        if flags <= {*parameter.opts, *parameter.secondary_opts}:
            return choices <= set(getattr(parameter.type, "choices", choices))
    return False


def pin(path: Path) -> None:
    pinned = path.read_text().splitlines()
    path.write_text("".join(f"{line}\n" for line in dict.fromkeys([*pinned, *lines()])))


if __name__ == "__main__":
    pin(PINNED)
