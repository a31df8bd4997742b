"""A build on two Dask workers, from a bucket to a bucket, all on loopback. It uses the tests' cluster and S3 server."""

import contextlib
import json
import logging
import subprocess
import sys
import tempfile
from pathlib import Path

from report import duration, figure, mebibytes

SIZES = ((40_000, 400_000), (400_000, 4_000_000))  # nodes and edges
_SHARDS = 4
_FEATURES = 128


def run(inputs):
    sys.path.append(str(Path(__file__).parents[2]))
    from tests import clusters

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    yield "Edges", "Output", "Time", "Store's traffic", "Requests", "Driver's traffic", "Of the output", "Driver's peak"
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(clusters.Cluster(folder)) as cluster:
        cluster.add_worker()
        cluster.add_worker()
        _build(cluster, 2000, 20_000)  # so that the workers have loaded their libraries
        for size in SIZES:
            yield _build(cluster, *size)


def _build(cluster, num_nodes, num_edges):
    import fsspec
    import pytest

    import gformat
    from tests import clusters, servers

    files = clusters.parquet_shards(num_nodes, num_edges, _SHARDS, _FEATURES)
    with pytest.MonkeyPatch.context() as patch, servers.s3_bucket(patch, files) as (keys, requests):
        files.clear()
        job = {"inputs": "s3://graphs/edges", "node_data": "s3://graphs/nodes", "output": "s3://graphs/out", "parts": 4}
        job |= {"engine": "dask", "scheduler": cluster.address, "storage_options": keys}
        with clusters.counting_traffic() as sizes:
            command = clusters.command("driver", json.dumps(job))
            driver = json.loads(subprocess.check_output(command, env=clusters.environment(cluster.folder)))
        num_requests = len(requests)
        with gformat.open(job["output"], storage_options=keys) as graph:
            assert (graph.num_nodes, graph.num_edges) == (num_nodes, num_edges)
        bucket = fsspec.filesystem("s3", use_listings_cache=False, **keys)
        size = bucket.du("graphs/out")
        bucket.rm("graphs", recursive=True)
    return (
        f"{num_edges:,}",
        mebibytes(size),
        duration(driver["seconds"]),
        mebibytes(sum(sizes)),
        f"{num_requests:,}",
        f"{figure(driver['bytes'] / 2**20)} MiB",
        f"{driver['bytes'] / size:.1%}",
        mebibytes(driver["peak"]),
    )
