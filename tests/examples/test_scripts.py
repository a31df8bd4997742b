import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np

import gformat
from examples.communities import generate
from examples.propagate_features import propagate

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(script, *arguments):
    command = [sys.executable, EXAMPLES / script, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_node_classification_learns():
    assert float(run("node_classification.py", "--epochs", 2).split()[-1]) > 0.85


def test_graph_classification_learns(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # its operations are tiny, and threads would only wait for each other
    assert float(run("graph_classification.py", "--epochs", 2).split()[-1]) > 0.9


def test_link_prediction_learns():
    assert float(run("link_prediction.py", "--epochs", 1).split()[-1]) > 0.7


def test_a_knowledge_graph_gets_a_filtered_mrr(monkeypatch, capsys):
    from examples.knowledge_graph import main

    monkeypatch.setattr(sys, "argv", ["knowledge_graph.py", "--epochs", "4"])
    main()
    assert float(capsys.readouterr().out.split()[-1]) > 0.2  # a guess gets 0.01


def test_the_temporal_model_learns_from_tables():
    guessing, model = re.findall(r"[\d.]+", run("temporal_tables.py", "--epochs", 2))
    assert float(guessing) < 0.65 and float(model) > 0.8


def test_two_ranks_learn_from_their_parts_under_torchrun():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    launch = f"torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}".split()
    command = [sys.executable, "-m", *launch, EXAMPLES / "train_on_parts.py", "--epochs", "2"]
    env = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    output = subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout
    masked = len(generate()[-1]) * 3 // 4
    assert re.findall(r"(\d+) seeds", output) == [str(masked)] * 2 and float(output.split()[-1]) > 0.85


def test_read_graph(path):
    gformat.convert(EXAMPLES / "trade.csv", path)
    assert run("read_graph.py", path).startswith("Gullwick")


def test_propagated_features(model, path):
    propagate(model.write(path), 2)
    counts = np.zeros((60, 60))
    np.add.at(counts, (model.dst, model.src), 1)
    step = counts / np.sqrt(np.outer(counts.sum(1).clip(1), counts.sum(0).clip(1)))
    np.testing.assert_allclose(gformat.open(path).node_data["x2"][:], step @ step @ model.x, atol=1e-5)


def test_graphsage_on_cora(corpus, path, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    from node_classification import train

    gformat.convert(corpus / "planetoid_cora.npz", path, num_partitions=4)
    accuracies = [train(gformat.open(path), 30, seed) for seed in range(5)]
    assert np.mean(accuracies) >= 0.77
