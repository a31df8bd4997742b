"""What an editor offers for `convert` is what it takes, and what its help lists."""

import dataclasses

from click.testing import CliRunner

from gformat._builder.options import BuildOptions
from gformat._cli.convert import command
from gformat._commands.keywords import ConvertKeywords
from gformat._formats.options import ReadOptions
from gformat._tasks.job import JobOptions


def test_every_option_is_a_typed_keyword():
    fields = {field.name for kind in (BuildOptions, ReadOptions, JobOptions) for field in dataclasses.fields(kind)}
    assert set(ConvertKeywords.__annotations__) == fields


def test_the_help_starts_with_what_a_newcomer_needs_and_leaves_nothing_out():
    text = CliRunner().invoke(command, ["--help"], terminal_width=110).output
    first_screen = "\n".join(text.splitlines()[:24])
    assert "gformat convert edges.csv graph.gf" in first_screen
    assert "--node-data" in first_screen
    assert "--segment-alignment" not in first_screen
    flags = [flag for option in command.params for flag in option.opts if flag.startswith("--")]
    assert [flag for flag in flags if flag not in text] == []
