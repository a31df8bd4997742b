"""SpMM sum on two threads."""

import sys

import numpy as np
from measuring import race, worker
from report import COLUMNS, by_time, mebibytes


def run(inputs):
    cases = [("standard", width) for width in (1, 16, 128)]
    yield COLUMNS
    for graph, width in [*cases, *((name, 64) for name in inputs.real_graphs())]:
        given = {"threads": 2, "folder": inputs.prepared(graph), "width": width, "steady": True}
        ours, dgl, *torch = race(
            worker(sys.executable, "our_work.spmm", **given),
            worker(inputs.python_of("dgl"), "peer_work.spmm_dgl", **given),
            *(worker(sys.executable, "peer_work.spmm_torch", route=route, **given) for route in ("matmul", "reduce")),
            rounds=3 if graph == "standard" else 5,
            warm_up=0,
        )
        for peer in (dgl, *torch):
            np.testing.assert_allclose(ours["rows"], peer["rows"], rtol=1e-3)
        assert ours["extra"] < 16 << 20, f"{mebibytes(ours['extra'])} beyond the output"
        work = f"{graph}: " * (graph != "standard") + f"SpMM, width {width}"
        yield by_time(work, ours, "DGL", dgl)
        yield by_time(work, ours, "torch CSR", min(torch, key=lambda result: result["seconds"]))
