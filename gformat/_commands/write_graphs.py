"""`write_graphs`: the way into the pipeline for many small graphs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Literal

from gformat._builder.options import BuildOptions
from gformat._builder.planning import require_whole_graphs
from gformat._commands.convert import write_objects
from gformat._commands.keywords import WriteKeywords
from gformat._formats.find.streams import Spool
from gformat._formats.model import GraphInput
from gformat._formats.objects.collection import collection_from_graphs
from gformat._runtime.arguments import PathLike
from gformat._tasks.memory import plan_memory
from gformat._tasks.options import JobOptions

if TYPE_CHECKING:
    from typing_extensions import Unpack


def write_graphs(
    path: PathLike,
    graphs: Iterable[object],
    *,
    belongs_to: Mapping[str, Literal["node", "edge", "graph"] | None] | None = None,
    **options: Unpack[WriteKeywords],
) -> None:
    """Writes many small graphs as one collection. They pass once, and need not fit in memory.

    Args:
        path: The file to write. It appears whole or not at all.
        graphs: PyG's `Data` or `HeteroData`, or mappings such as `g.graphs` gives: in any iterable, a PyG data set or a
            `Batch`. Each has `edge_index`, with its nodes numbered from 0, and data with a row for each node, a row for
            each edge, or one shape in all graphs. `num_nodes` is needed only where no node data shows it.
        belongs_to: By name, whose data it is, where the sizes leave that open. None leaves it out.
        options: As for `write`, but for those that renumber nodes or give bounds.

    Raises:
        InputError: A graph differs from those before, or an edge leaves its graph. The message has its number.
        UsageError: The sizes do not tell whose data something is, or an option is wrong.
        OutputExistsError: The file exists, and `force` is not set.

    Example:
        >>> import gformat
        >>> water = {"z": [8, 1, 1], "edge_index": [[0, 0], [1, 2]], "energy": -76.4}
        >>> gformat.write_graphs("molecules.gf", [water, {"z": [2], "energy": -2.9}])
        >>> gformat.open("molecules.gf").graphs[1]["z"].tolist()
        [2]
    """

    def collect(settings: BuildOptions, job: JobOptions, spool: Spool) -> GraphInput:
        # The build checks these too, but only after a pass that may take hours.
        require_whole_graphs(settings)
        plan_memory(job.memory, workers=1)
        return collection_from_graphs(graphs, belongs_to or {}, spool)

    write_objects(path, options, collect)
