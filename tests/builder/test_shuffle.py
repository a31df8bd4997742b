import gzip
import re
from collections import Counter

import pytest
import scipy.stats

import gformat
from gformat._commands import shuffle as shuffling


@pytest.fixture
def small_buckets(monkeypatch):
    monkeypatch.setattr(shuffling, "_ENOUGH_BYTES", 4)


def test_every_order_is_equally_likely(save, tmp_path, small_buckets):
    source, output, orders = save("aa / bb / cc / dd"), tmp_path / "out.txt", Counter()
    for seed in range(720):
        gformat.shuffle(source, output, seed=seed, force=True, threads=1)
        orders[output.read_text()] += 1
    assert len(orders) == 24
    assert scipy.stats.chisquare(list(orders.values())).pvalue > 0.001


def test_lines_are_kept_and_the_order_depends_on_the_seed_alone(save, tmp_path, monkeypatch):
    monkeypatch.setattr(shuffling, "_ENOUGH_BYTES", 5000)
    lines = [b"%d \xff\r%s." % (n, b"x" * (n % 50)) for n in range(3000)] + [b"", b"y" * 20_000, b"last"]
    source, output = save(b"\n".join(lines)), tmp_path / "out.txt"

    def run(**options):
        gformat.shuffle(source, output, force=True, **options)
        return output.read_bytes()

    first = run(seed=1, threads=1)
    assert sorted(first.split(b"\n")[:-1]) == sorted(lines)
    assert run(seed=1, threads=3) == first != run(seed=2)


def test_headers_shards_and_several_inputs(save, tmp_path):
    first = save("name\n" + "\n".join(map(str, range(500))))
    second = save(gzip.compress(b"name\n" + b"".join(b"%d\n" % n for n in range(500, 1000))), "more.gz")
    gformat.shuffle([first, second], tmp_path / "out.txt", seed=0, header=True, shards=4)
    shards = [file.read_text().split() for file in sorted(tmp_path.glob("out-*-of-00004.txt"))]
    assert [shard[0] for shard in shards] == ["name"] * 4
    assert sorted(int(line) for shard in shards for line in shard[1:]) == list(range(1000))


def test_in_place_and_empty(save):
    source = save("1 / 2 / 3")
    gformat.shuffle(source, source, seed=0, force=True)
    assert sorted(source.read_text().split()) == ["1", "2", "3"]
    gformat.shuffle(save(b"", "empty"), source, seed=0, force=True)
    assert source.read_bytes() == b""


def test_keys_that_tie_in_their_leading_bits_keep_their_order(save, tmp_path, monkeypatch):
    lines = save(b"".join(b"%d\n" % i + b"x" * (i % 500 == 0) * 70_000 for i in range(3000)))
    gformat.shuffle(lines, tmp_path / "usual", seed=3)
    monkeypatch.setattr(shuffling, "_position_mask", lambda size: (1 << 56) - 1)  # leaves 7 bits of the key
    gformat.shuffle(lines, tmp_path / "tied", seed=3)
    assert (tmp_path / "tied").read_bytes() == (tmp_path / "usual").read_bytes()
    assert sorted((tmp_path / "tied").read_bytes().split()) == sorted(lines.read_bytes().split())


def test_each_phase_is_logged_with_its_time_and_bandwidth(save, tmp_path, caplog):
    with caplog.at_level("INFO", "gformat"):
        gformat.shuffle(save("aa / bb"), tmp_path / "out.txt", seed=0)
    phases = [re.fullmatch(r"(.+): [\d.]+ s, .+B/s", message)[1] for message in caplog.messages]
    assert phases == ["open", "scatter", "sort and write"]


@pytest.mark.parametrize(("content", "message"), [(b"PAR1\x15\n\n", "binary file"), (b"0 1\r1 2\r", "CR alone")])
def test_what_has_no_lines_is_refused(save, tmp_path, content, message):
    with pytest.raises(gformat.InputError, match=message):
        gformat.shuffle(save(content), tmp_path / "out.txt", seed=0)
