"""The help of `convert`, whose flags come from the declarations of its options."""

from click.testing import CliRunner

from gformat._cli.convert import command


def test_the_help_starts_with_what_a_newcomer_needs_and_leaves_nothing_out():
    text = CliRunner().invoke(command, ["--help"], terminal_width=110).output
    first_screen = "\n".join(text.splitlines()[:24])
    assert "gformat convert edges.csv graph.gf" in first_screen
    assert "--node-data" in first_screen
    assert "--segment-alignment" not in first_screen
    flags = [flag for option in command.params for flag in option.opts if flag.startswith("--")]
    assert [flag for flag in flags if flag not in text] == []
