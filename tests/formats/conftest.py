import logging
import shlex
from dataclasses import dataclass

import pytest
from click.testing import CliRunner

import gformat
from gformat._cli.main import cli


@dataclass
class Run:
    status: int
    printed: str
    messages: str
    graph: gformat.Graph | None

    @property
    def warnings(self):
        return [line for line in self.messages.splitlines() if line.startswith("warning:")]


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs `gformat convert` with a command line that lacks the output, in the test's folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(logging.getLogger("gformat"), "propagate", False)

    def run(arguments, stdin=None):
        output = tmp_path / "out.gf"
        output.unlink(missing_ok=True)
        result = CliRunner().invoke(cli, ["convert", *shlex.split(arguments), "out.gf"], stdin, catch_exceptions=False)
        graph = None
        if output.exists():
            gformat.validate(output)
            graph = gformat.open(output)
        return Run(result.exit_code, result.stdout, result.stderr, graph)

    return run
