"""Takes small graphs out of Python's and PyG's objects, many at a time. It imports neither torch nor PyG."""

from __future__ import annotations

import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from gformat._container.dtypes import CODES
from gformat._formats.model import GRAPHS
from gformat._runtime.arrays import Array, as_array, expand_ranges
from gformat.errors import InputError, UsageError

# A node type, a relation, `GRAPHS`, or None in a graph without types; and a name.
Key = tuple[Any, str]

EDGE_INDEX = "edge_index"
NUM_NODES = "num_nodes"
CLASS_KEY = "pyg.class"  # in the metadata
# In the metadata: the row shapes of the graph data that a batch joins along its first axis, and does not stack.
JOINED_KEY = "pyg.joined"
_CHUNK_BYTES = 1 << 21
_ARRAY_BYTES = 128  # that NumPy takes for each array, beside its items
_PYG_MODULES = "torch_geometric.data."
_PYG_WHOLE = "_global_store"


class Attribute(NamedTuple):
    values: Array  # the rows of all graphs in turn; those of `edge_index` are its columns, and texts are objects
    sizes: Array  # the rows of each graph
    is_single: bool  # each graph has one value, and no array


class Chunk(NamedTuple):
    """Consecutive graphs."""

    first: int
    length: int
    attributes: dict[Key, Attribute]
    from_pyg: bool


def chunks_of(graphs: Any, left_out: Collection[str]) -> Iterator[Chunk]:
    if is_pyg(graphs, "Batch"):
        graphs = _graphs_of_batch(graphs)
    elif isinstance(graphs, (Mapping, str, bytes)) or is_pyg(graphs, "Data", "HeteroData"):
        raise UsageError(f"expected many graphs, such as a list of them, but got one {type(graphs).__name__}")
    if (joined := joined_attributes(graphs)) is not None:
        return _sliced(joined, as_indices(graphs.indices()), left_out)
    if not isinstance(graphs, Iterable) and not hasattr(graphs, "__getitem__"):
        raise UsageError(f"expected many graphs, such as a list of them, but got a {type(graphs).__name__}")
    return _collected(graphs, left_out)


def is_pyg(value: Any, *classes: str) -> bool:
    pyg = sys.modules.get("torch_geometric.data")  # if nobody has imported it, the value cannot be PyG's
    return pyg is not None and isinstance(value, tuple(getattr(pyg, name) for name in classes))


def as_indices(indices: Any) -> Array:
    if isinstance(indices, range):
        return np.arange(indices.start, indices.stop, indices.step)
    return np.asarray(indices, np.int64)


def _is_pygs_own(value: Any, *methods: str) -> bool:
    """Whether no subclass has overridden these methods."""
    return all(getattr(type(value), name).__module__.startswith(_PYG_MODULES) for name in methods)


def holds_node_numbers(name: str) -> bool:
    """PyG adds to such values when it batches them."""
    return name != EDGE_INDEX and ("index" in name or "batch" in name or name == "face")


def _by_key(graph: Mapping[Any, Any]) -> dict[Key, Any]:
    """A graph with types has a mapping for each."""
    if not any(isinstance(value, dict) for value in graph.values()):
        return {(None, name): value for name, value in graph.items()}
    values: dict[Key, Any] = {}
    for key, value in graph.items():
        if isinstance(value, dict):
            values |= {(GRAPHS if key == _PYG_WHOLE else key, name): each for name, each in value.items()}
        else:
            values[GRAPHS, key] = value
    return values


def joined_attributes(dataset: Any) -> dict[Key, tuple[Any, Array]] | None:
    """Each tensor or list of texts of an `InMemoryDataset`, and where each graph's share starts.

    None for anything else, and where its graphs are more than slices of these that PyG batches in the plain way.
    """
    if not is_pyg(dataset, "InMemoryDataset") or dataset.transform is not None or dataset.slices is None:
        return None
    data = vars(dataset)["_data"]
    if not _is_pygs_own(dataset, "get", "__getitem__", "len") or not is_pyg(data, "Data", "HeteroData"):
        return None
    if not type(data).__module__.startswith(_PYG_MODULES):  # a subclass
        return None
    joined = {}
    for store in data.stores:
        key = vars(store).get("_key")
        owner = GRAPHS if key is None and is_pyg(data, "HeteroData") else key
        for name, starts in (dataset.slices if key is None else dataset.slices.get(key, {})).items():
            if name not in store:
                continue
            if holds_node_numbers(name) or not _is_sliced_by(store[name], name, starts):
                return None
            joined[owner, name] = store[name], as_array(starts)
        if (counts := vars(store).get("_num_nodes")) is not None:
            joined[owner, NUM_NODES] = np.array(counts, np.int64), np.arange(len(counts) + 1)
    return joined


def _is_sliced_by(value: Any, name: str, starts: Any) -> bool:
    if isinstance(value, list):
        return all(isinstance(each, str) for each in value) and len(value) == len(starts) - 1
    if not is_plain_tensor(value) or not value.ndim or (name == EDGE_INDEX and value.shape[:-1] != (2,)):
        return False
    return bool(np.diff(as_array(starts), prepend=0, append=value.shape[-1 if name == EDGE_INDEX else 0]).min() >= 0)


def is_plain_tensor(value: Any) -> bool:
    torch = sys.modules["torch"]
    is_dense = type(value) is torch.Tensor and value.layout == torch.strided and not value.is_nested
    return is_dense and value.is_cpu and not value.requires_grad


def _sliced(joined: Mapping[Key, tuple[Any, Array]], indices: Array, left_out: Collection[str]) -> Iterator[Chunk]:
    arrays = {}
    for key, (value, _) in joined.items():
        if key[1] not in left_out:
            array = np.array(value, object) if isinstance(value, list) else as_array(value)
            arrays[key] = array.T if key[1] == EDGE_INDEX else array
    mean_bytes = sum(array.nbytes // (len(joined[key][1]) - 1) + 8 for key, array in arrays.items())
    step = max(1, _CHUNK_BYTES // max(mean_bytes, 1))
    for first in range(0, len(indices), step):
        graphs = indices[first : first + step]
        attributes = {}
        for key, array in arrays.items():
            _, starts = joined[key]
            sizes = starts[graphs + 1] - starts[graphs]
            attributes[key] = Attribute(array[expand_ranges(starts[graphs], sizes)], sizes, array.dtype == object)
        yield Chunk(first, len(graphs), attributes, from_pyg=True)


def _graphs_of_batch(batch: Any) -> Iterator[Any]:
    """PyG takes a batch apart by what it noted when it made it, and would not notice a change since."""
    if "_slice_dict" not in vars(batch.stores[0]):
        raise UsageError("the Batch does not know its graphs; give the list that it was made of")
    noted = _by_key(vars(batch.stores[0])["_slice_dict"])
    for (owner, name), value in _by_key(batch.to_dict()).items():
        if name in (NUM_NODES, "batch", "ptr") or name.endswith(("_batch", "_ptr")) or not hasattr(value, "shape"):
            continue
        if (owner, name) not in noted or noted[owner, name][-1].item() not in (value.shape[0], value.shape[-1]):
            raise UsageError(f"{name!r} has changed since the Batch was made; change the list of graphs instead")
    return map(batch.get_example, range(batch.num_graphs))


@dataclass
class _Waiting:
    """One attribute of the graphs that the next chunk will have."""

    form: tuple[Any, ...] | None = None  # the dtype, and the shape of a row; None while it has had no rows
    is_single: bool = False
    arrays: list[Array] = field(default_factory=list)
    graphs: list[int] = field(default_factory=list)

    def add(self, number: int, name: str, array: Array) -> None:
        is_single = not array.ndim
        if name == EDGE_INDEX:
            array = array.T
        elif is_single:
            array = array[None]
        if len(array):
            form = (array.dtype, array.shape[1:])
            if self.form is None:
                self.form = form
                self.arrays.clear()
                self.graphs.clear()
                self.is_single = is_single
            if form != self.form:
                raise InputError(
                    f"graph {number}: {name!r} has {array.dtype} rows of the shape {array.shape[1:]}, "
                    f"but in the graphs before it has {self.form[0]} rows of the shape {self.form[1]}"
                )
        elif self.form is not None or self.arrays:
            return
        self.arrays.append(array.copy())  # a generator may use its array again
        self.graphs.append(number)

    def take(self, first: int, count: int) -> Attribute:
        sizes = np.zeros(count, np.int64)
        sizes[np.array(self.graphs) - first] = list(map(len, self.arrays))
        attribute = Attribute(np.concatenate(self.arrays), sizes, self.is_single)
        self.arrays.clear()
        self.graphs.clear()
        return attribute


def _collected(graphs: Iterable[Any], left_out: Collection[str]) -> Iterator[Chunk]:
    waiting: dict[Key, _Waiting] = {}
    first = count = size = 0
    from_pyg = False

    def chunk() -> Chunk:
        attributes = {key: each.take(first, count) for key, each in waiting.items() if each.arrays}
        return Chunk(first, count, attributes, from_pyg)

    for number, graph in enumerate(graphs):
        from_pyg = not isinstance(graph, Mapping)
        for key, value in (_pyg_values(number, graph, left_out) if from_pyg else _by_key(graph)).items():
            if value is None or key[1] in left_out:
                continue
            array = _as_values(number, key[1], value, from_pyg)
            if key not in waiting:
                waiting[key] = _Waiting()
            waiting[key].add(number, key[1], array)
            size += array.nbytes + _ARRAY_BYTES
        count += 1
        if size > _CHUNK_BYTES:
            yield chunk()
            first, count, size = number + 1, 0, 0
    if count:
        yield chunk()


def _pyg_values(number: int, graph: Any, left_out: Collection[str]) -> dict[Key, Any]:
    if not is_pyg(graph, "Data", "HeteroData"):
        raise InputError(f"graph {number} is a {type(graph).__name__}, but must be a Data, a HeteroData or a mapping")
    if is_pyg(graph, "HeteroData"):
        values = _by_key(graph.to_dict())
    else:
        values = {(None, name): value for name, value in graph.to_dict().items()}
        if not _is_pygs_own(graph, "__init__"):  # a subclass may count its nodes in its own way
            values[None, NUM_NODES] = graph.num_nodes
    is_plain = _is_pygs_own(graph, "__inc__", "__cat_dim__")
    for (owner, name), value in values.items():
        if name in left_out or name in (EDGE_INDEX, NUM_NODES):
            continue
        is_special = holds_node_numbers(name)
        if not is_plain and hasattr(value, "shape"):
            store = graph.stores[0] if owner in (None, GRAPHS) else graph[owner]
            axis = graph.__cat_dim__(name, value, store)
            is_special = bool(np.any(as_array(graph.__inc__(name, value, store))))
            is_special |= len(value.shape) > 1 and axis not in (0, None)
            if axis is None:
                values[owner, name] = value[None]
        if is_special:
            raise InputError(
                f"graph {number}: PyG shifts {name!r} in a batch, or joins it along another axis, which a file does "
                f"not do for data; rename it if that is not wanted, or {_leaving_out(name)}"
            )
    return values


def _leaving_out(name: str) -> str:
    return f"leave it out with belongs_to={{{name!r}: None}}"


def _as_values(number: int, name: str, value: Any, from_pyg: bool) -> Array:
    if from_pyg and isinstance(value, float):
        return np.array(value, np.float32)  # as in PyG's batches
    try:
        array = as_array(value)
    except (TypeError, InputError):  # such as a sparse tensor, or lists of unequal lengths
        array = np.array(None)
    if array.dtype.kind in "biuf":
        return array
    if array.dtype.kind in "UOT" and array.ndim < 2 and all(isinstance(each, str) for each in array.flat):
        return array.astype(object)
    if array.dtype.name not in CODES:
        raise InputError(f"graph {number}: {name!r} is no array, number or text; {_leaving_out(name)}")
    return array
