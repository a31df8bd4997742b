"""The limits on a manifest's text."""

import pytest

import gformat
from gformat._formats.manifest.toml import MAX_KEY_PARTS, parse

DOTS = ".a" * 40


@pytest.mark.parametrize("part", [".a", '."=,#"', " . 'a'"])
@pytest.mark.parametrize(
    "form", ["{} = 1", "[{}]", "x = {{ {} = 1 }}", "x = '''\n\"''''\n{} = 1", 'x = "\\\\"\n[[{}]]']
)
def test_a_deep_key_is_refused(form, part):
    assert parse("m.toml", form.format("a" + part * (MAX_KEY_PARTS - 1)).encode())
    with pytest.raises(gformat.InputError, match=f"more than {MAX_KEY_PARTS} parts"):
        parse("m.toml", form.format("a" + part * MAX_KEY_PARTS).encode())


def test_a_deep_key_is_refused_before_the_parser_sees_it(read):
    with pytest.raises(gformat.InputError, match="a dotted key has more than"):
        read("= no TOML\na" + ".a" * 10_000 + " = 1", "graph.toml")


@pytest.mark.parametrize(
    "value", [f'"\\"{DOTS}"', f"'{DOTS}'", f'"""\n""{DOTS}\n"""', f"'''\n''{DOTS}'''", f"1 # {DOTS}", [0.5] * 40]
)
def test_dots_elsewhere_do_not_count(value):
    assert list(parse("m.toml", f"x = {value}".encode())) == ["x"]
