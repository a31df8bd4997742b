"""Multi-hop neighbour sampling: the public calls, which check their arguments and run a `HopPlan`."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from gformat._draws.streams import as_seed
from gformat._graph.graph import Graph, as_graph
from gformat._graph.views import store_of
from gformat._runtime.arguments import PathLike
from gformat._runtime.arrays import Array, ArrayLike, as_array, as_numbers, as_selection
from gformat._store.relations import RelationKey
from gformat.errors import UsageError
from gformat.sampling._batch import Batch
from gformat.sampling._links import LinkSampler, LinkSeeds, link_key
from gformat.sampling._nodes import around_nodes
from gformat.sampling._options import Direction, Exclude, Fanouts, LinkOptions, SamplerOptions, values_for
from gformat.sampling._plan import HopPlan
from gformat.sampling._reader import Reader
from gformat.sampling._sample import Sample
from gformat.sampling._times import Window, as_times


class NeighborSampler:
    """Samples some hops outward from seeds. Each hop expands the nodes that the one before it found.

    A sample depends on the graph, the seeds and `rng_seed` alone. Threads may share a sampler, and it pickles by path.

    Args:
        graph: an open graph, or a path.
        fanouts: the edges to draw per node at each hop, with -1 for all; or such a list for each relation to follow.
        direction: follow "in" edges, which needs CSC, or "out" edges, which needs CSR.
        weighted: draw in proportion to the weights, or to the edge data of that name.
        replace: draw with replacement.
        disjoint: give each seed a subgraph of its own.
        induced: return all edges among the sampled nodes, and not only those drawn.
        time: the name of the times in the edge data, the node data, or both. No edge or neighbour is then later than
            its seed's time. Subgraphs are then disjoint.
        window: nor is any earlier than so long before it: a timedelta, or a number in the unit of the times.
        latest: take the latest edges in place of random ones, and give the oldest of each node first.
        strict_time: leave out what has exactly the seed's time, too.
        edge_mask: the name of edge data that is true for the edges that may be sampled. Fanouts count only those.
        joint_fanout: a fanout counts a node's edges in all relations together, and not in each.

    Raises:
        UsageError: the options do not fit each other, or the graph lacks what they name.

    >>> from gformat.sampling import NeighborSampler
    >>> gformat.write("g.gf", [1, 2, 3], [0, 0, 0], node_data={"born": [5, 1, 5, 9]})
    >>> NeighborSampler("g.gf", [-1]).sample([0]).nodes
    array([0, 1, 2, 3])
    >>> NeighborSampler("g.gf", [-1], time="born").sample([0]).nodes
    array([0, 1, 2])
    """

    def __init__(
        self,
        graph: Graph | PathLike,
        fanouts: Fanouts,
        *,
        direction: Direction = "in",
        weighted: bool | str = False,
        replace: bool = False,
        disjoint: bool = False,
        induced: bool = False,
        time: str | None = None,
        window: Window | None = None,
        latest: bool = False,
        strict_time: bool = False,
        edge_mask: str | None = None,
        joint_fanout: bool = False,
    ) -> None:
        self.graph: Graph = as_graph(graph)
        options = SamplerOptions(**values_for(SamplerOptions, locals()))
        self._plan = HopPlan(store_of(self.graph), fanouts, options, self._make_reader())

    def _make_reader(self) -> Reader:
        return Reader()

    def _batch(self, sample: Sample) -> Batch:
        return Batch(sample, self._plan.relations, self._plan.store.by_type, self._plan.reader)

    def sample(
        self,
        seeds: ArrayLike | Mapping[str, ArrayLike],
        rng_seed: int | None = None,
        *,
        times: ArrayLike | Mapping[str, ArrayLike] | None = None,
    ) -> Batch:
        """Samples around some nodes.

        Args:
            seeds: node numbers or a mask; with several node types, a mapping by type.
            rng_seed: by default a random one.
            times: with `time`, one for all seeds or one for each, by type like the seeds. They are numbers in the unit
                of the stored times, or dates of NumPy, pandas or Python. By default, the seeds' own node times.

        Raises:
            OutOfRangeError: a seed is no node.
            InputError: a weight is negative, NaN or infinite.
            FormatError: the file is damaged.
        """
        store = self._plan.store
        nodes = {}
        for name, given in self._by_node_type(seeds, "seeds").items():
            nodes[name] = as_selection(given, store.node_type(name).num_nodes).ravel()
        seed_times = {}
        if times is not None:
            for name, given in self._by_node_type(times, "times").items():
                if store.node_type(name).name in nodes:
                    seed_times[name] = _per_seed(given, len(nodes[name]))
        return self._batch(*around_nodes(self._plan, nodes, seed_times, [as_seed(rng_seed)]))

    def _by_node_type(self, value: ArrayLike | Mapping[str, ArrayLike], name: str) -> Mapping[str, ArrayLike]:
        if isinstance(value, Mapping):
            return value
        node_types = self._plan.store.node_types
        first = next(iter(node_types))
        if len(node_types) > 1:
            raise UsageError(f"the graph has several node types, so give {name} by type, as in {{{first!r}: ...}}")
        return {first: value}

    def sample_links(
        self,
        src: ArrayLike,
        dst: ArrayLike,
        rng_seed: int | None = None,
        *,
        relation: RelationKey | str | None = None,
        negatives: float = 0,
        triplets: bool = False,
        check_negatives: bool = False,
        exclude: Exclude = False,
        times: ArrayLike | None = None,
        src_weights: ArrayLike | str | None = None,
        dst_weights: ArrayLike | str | None = None,
        hard_negatives: ArrayLike | None = None,
    ) -> Batch:
        """Samples around both endpoints of some links, and of their negatives.

        As in PyG, the seeds are the distinct endpoints in ascending order. With disjoint subgraphs, each endpoint is
        expanded apart from the others, and `Batch.subgraphs` gives the link that it or its negative belongs to.

        Args:
            src, dst: the links' endpoints.
            rng_seed: by default a random one.
            relation: that of the links, where the graph has several. A full key may name one that the graph lacks.
            negatives: how many random links to add for each. They have no retired node, and with times on nodes, none
                that is later than the link.
            triplets: negative j * n + i keeps the source of link i, of n. Otherwise both endpoints are random.
            check_negatives: draw again where a negative is a real edge.
            exclude: leave out every edge between a link's endpoints, whichever way it runs. With True, that is in
                its relation and in the reverse of that, under any name; with a list, in its relation, in `rev_<name>`,
                and in the relations listed.
            times: with `time`, one for all links or one for each.
            src_weights, dst_weights: draw that endpoint in proportion to a weight per node, or to the node data of
                that name. An array takes a pass over all nodes at each call, and a name only at the first.
            hard_negatives: a destination, or a row of them, for each link. They make negatives with the link's source,
                which come before the random ones, in the order of triplets.

        Raises:
            InputError: no negative can be found.

        >>> from gformat.sampling import NeighborSampler
        >>> gformat.write("g.gf", [0, 1, 2], [1, 2, 0])
        >>> batch = NeighborSampler("g.gf", [-1]).sample_links([0], [1], exclude=True, hard_negatives=[2])
        >>> batch.nodes[batch.link_dst], batch.link_labels, batch.edge_ids
        (array([1, 2]), array([1., 0.], dtype=float32), array([2, 1]))
        """
        options = LinkOptions(**values_for(LinkOptions, locals()))
        store = self._plan.store
        key = link_key(store, relation)
        src_type, _, dst_type = key
        sources = as_numbers(src, store.node_types[src_type].num_nodes).ravel()
        destinations = as_numbers(dst, store.node_types[dst_type].num_nodes).ravel()
        if len(sources) != len(destinations):
            raise UsageError(f"there are {len(sources)} sources for {len(destinations)} destinations")
        links = LinkSeeds(sources, destinations)
        if times is not None:
            links = links._replace(times=_per_seed(times, len(sources)))
        if hard_negatives is not None:
            links = links._replace(hard_negatives=as_array(hard_negatives))
        return self._batch(*LinkSampler(self._plan, [key], options).around(links, [as_seed(rng_seed)]))


def plan_of(sampler: NeighborSampler) -> HopPlan:
    """The plan behind a sampler."""
    return sampler._plan  # noqa: SLF001


def sampler_of(plan: HopPlan) -> NeighborSampler:
    """The reverse of `plan_of`."""
    sampler = NeighborSampler.__new__(NeighborSampler)
    vars(sampler).update(graph=Graph(plan.store), _plan=plan)
    return sampler


def _per_seed(times: ArrayLike, count: int) -> Array:
    array = as_times(times)
    if array.shape not in ((), (count,)):
        raise UsageError(f"times needs one time, or one for each of the {count} seeds, but has the shape {array.shape}")
    return np.broadcast_to(array, count)


def induced_subgraph(graph: Graph | PathLike, nodes: ArrayLike | Mapping[str, ArrayLike]) -> Batch:
    """All edges among some nodes. It reads only their rows.

    Args:
        graph: an open graph, or a path.
        nodes: node numbers or a mask; with several node types, a mapping of those by type.

    Returns:
        A batch whose seeds are the nodes.

    Raises:
        OutOfRangeError: a node does not exist.

    >>> from gformat.sampling import induced_subgraph
    >>> gformat.write("g.gf", [0, 1, 2], [1, 2, 0])
    >>> induced_subgraph("g.gf", [1, 2]).edge_ids
    array([1])
    """
    opened = as_graph(graph)
    direction: Direction = "out"
    if all("csc" in relation.layouts for relation in store_of(opened).relations.values()):
        direction = "in"
    return NeighborSampler(opened, [], direction=direction, induced=True).sample(nodes, 0)
