"""The peers' side of the benchmarks that run in a worker. Each imports its own library, in its own environment."""

from pathlib import Path

import numpy as np
import torch
from shared_work import FANOUTS, check_sample, features, load, some_rows


def _tensors(folder, *names):
    return [torch.from_numpy(array) for array in load(folder, *names)]


def sample_pyg_lib(threads, folder):
    import pyg_lib

    indptr, indices, ids, seeds = _tensors(folder, "indptr", "indices", "edge_ids", "seeds")

    def sample(batch):
        src, dst, nodes, places, _, counts = pyg_lib.sampler.neighbor_sample(indptr, indices, batch, FANOUTS, csc=True)
        return src, dst, nodes, ids[places], counts

    yield
    while True:
        edges = sum(len(sample(batch)[0]) for batch in seeds)
        yield
        src, dst, nodes, edge_ids, counts = sample(seeds[0])
        check_sample(folder, seeds[0].numpy(), nodes[src], nodes[dst], edge_ids, counts[0])
        yield {"edges": edges}


def _dgl_graph(folder):
    import dgl

    arrays = _tensors(folder, "indptr", "indices", "edge_ids")
    return dgl.graph(("csc", tuple(arrays)), num_nodes=len(arrays[0]) - 1).formats("csc")


def sample_dgl(threads, folder):
    import dgl

    g, (seeds,) = _dgl_graph(folder), _tensors(folder, "seeds")
    sampler = dgl.dataloading.NeighborSampler(FANOUTS[::-1])
    yield
    while True:
        edges = sum(block.num_edges() for batch in seeds for block in sampler.sample_blocks(g, batch)[2])
        yield
        block = sampler.sample_blocks(g, seeds[0])[2][-1]
        src, dst = block.edges()
        src, dst = block.srcdata[dgl.NID][src], block.dstdata[dgl.NID][dst]
        check_sample(folder, seeds[0].numpy(), src, dst, block.edata[dgl.EID], len(src))
        yield {"edges": edges}


def make_loader(folder, mmap_mode=None, **options):
    """The edges come sorted, which spares PyG a sort."""
    from torch_geometric.data import Data
    from torch_geometric.loader import NeighborLoader

    x, edge_index = (torch.from_numpy(np.load(Path(folder, f"{name}.npy"), mmap_mode)) for name in ("x", "sorted_ends"))
    nodes = _tensors(folder, "seeds")[0].ravel()
    return NeighborLoader(Data(x, edge_index), FANOUTS, nodes, batch_size=1024, is_sorted=True, **options)


def _aggregate(multiply, num_nodes, width):
    x = torch.from_numpy(features(num_nodes, width))
    yield
    while True:
        out = multiply(x)
        yield
        results, out = some_rows(out), None
        yield results


def spmm_dgl(threads, folder, width):
    import dgl

    g = _dgl_graph(folder).int()
    return _aggregate(lambda x: dgl.ops.copy_u_sum(g, x), g.num_nodes(), width)


def spmm_torch(threads, folder, width, route):
    indptr, indices = (array.int() for array in _tensors(folder, "indptr", "indices"))
    count = len(indptr) - 1
    matrix = torch.sparse_csr_tensor(indptr, indices, torch.ones(len(indices)), (count, count))
    routes = {"matmul": lambda x: matrix @ x, "reduce": lambda x: torch.sparse.mm(matrix, x, "sum")}
    return _aggregate(routes[route], count, width)
