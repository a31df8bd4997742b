"""gformat's side of the benchmarks that run in a worker."""

import resource
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from shared_work import FANOUTS, check_sample, features, load, some_rows

import gformat


def sample(threads, folder):
    from gformat.sampling import NeighborSampler

    sampler = NeighborSampler(gformat.open(Path(folder, "graph.gf")), FANOUTS)
    (seeds,) = load(folder, "seeds")

    def count_edges(number):
        batch = sampler.sample(seeds[number], rng_seed=number)
        assert len(batch.src) == len(batch.edge_ids)  # a batch puts these together when they are first read
        return len(batch.src)

    with ThreadPoolExecutor(threads) as pool:
        yield
        while True:
            edges = sum(pool.map(count_edges, range(len(seeds))))
            yield
            b = sampler.sample(seeds[0], rng_seed=0)
            check_sample(folder, seeds[0], b.nodes[b.src], b.nodes[b.dst], b.edge_ids, b.num_sampled_edges[0])
            yield {"edges": edges}


def sample_with_filters(threads, folder):
    sys.path.append(str(Path(__file__).parents[2] / "examples"))
    from recipes import graphsage

    g, (seeds,), rng = gformat.open(Path(folder, "graph.gf")), load(folder, "seeds"), np.random.default_rng(0)
    yield
    while True:
        edges = sum(len(block.edge_ids) for batch in seeds for block in graphsage(g, batch, FANOUTS, rng))
        yield
        b = graphsage(g, seeds[0], FANOUTS, rng)[-1]
        src, dst = b.src_nodes[b.edge_index[0]], b.dst_nodes[b.edge_index[1]]
        check_sample(folder, seeds[0], src, dst, b.edge_ids, len(src))
        yield {"edges": edges}


def make_loader(folder, repeats=1, **options):
    from gformat.torch import NeighborLoader

    nodes = np.tile(load(folder, "seeds")[0].ravel(), repeats)
    return NeighborLoader(Path(folder, "graph.gf"), FANOUTS, nodes, batch_size=1024, edge_data=[], **options)


def spmm(threads, folder, width):
    from gformat.ops import spmm

    g = gformat.open(Path(folder, "graph.gf"))
    x = features(g.num_nodes, width)
    spmm(gformat.ops.Subgraph.from_coo([0], [0]), x[:1], threads=threads)  # loads the kernel
    for part in g.csc:  # maps the topology's pages, so that they do not count as extra memory
        part.indices.sum(), part.indptr.sum()
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    yield
    while True:
        out = spmm(g, x, threads=threads)
        yield
        extra = 1024 * (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) - out.nbytes
        results, out = some_rows(out), None
        yield {**results, "extra": extra}


def decode(threads, path):
    yield
    while True:
        with gformat.open(path) as g:
            size = sum(part.indices.nbytes + part.indptr.nbytes for part in g.partitions)
        yield
        yield {"bytes": size}
