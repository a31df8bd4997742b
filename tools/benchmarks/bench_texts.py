"""Random texts from a column of a million, against Lance's `take`."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from measuring import in_turns, race, worker
from report import duration, mebibytes
from texts_work import NUM_TEXTS, PER_READ

import gformat

READS = 20
ROWS_AT_ONCE = 50_000


def _batches():
    """Words of a vocabulary of 50,000, drawn with a skew. A text has 60 of them at the median, and some have 2,000."""
    random = np.random.default_rng(0)
    letters = np.frombuffer(b"abcdefghijklmnopqrstuvwxyz", np.uint8)
    words = pa.array([random.choice(letters, size).tobytes().decode() for size in random.integers(2, 10, 50_000)])
    for _ in range(NUM_TEXTS // ROWS_AT_ONCE):
        sizes = np.clip(random.lognormal(np.log(60), 0.8, ROWS_AT_ONCE), 1, 2000).astype(np.int32)
        chosen = words.take((len(words) * random.random(sizes.sum()) ** 3).astype(np.int32))
        lists = pa.ListArray.from_arrays(np.append(0, sizes.cumsum()).astype(np.int32), chosen)
        yield pa.record_batch({"body": pc.binary_join(lists, " ")})


def _prepared(inputs):
    if not (folder := inputs.data / "texts").exists():
        import lance

        shutil.rmtree(partial := inputs.data / "partial", ignore_errors=True)
        partial.mkdir()
        schema = pa.schema({"body": pa.string()})
        with pq.ParquetWriter(table := partial / "texts.parquet", schema) as writer:
            for batch in _batches():
                writer.write_batch(batch)
        gformat.convert([(0, 1)], partial / "texts.gf", node_data=table, id_column="none")
        lance.write_dataset(pq.ParquetFile(table).iter_batches(), partial / "texts.lance", schema=schema)
        table.unlink()
        partial.rename(folder)
    return folder


def run(inputs):
    folder = _prepared(inputs)
    for path in filter(Path.is_file, folder.rglob("*")):
        path.read_bytes()  # into the page cache

    def side(name, reads):
        return worker(sys.executable, f"texts_work.{name}", 2, pause=0.05, folder=folder, reads=reads)

    def in_new_process(name):
        with side(name, 1) as one_round:
            return one_round()

    first = in_turns([lambda: in_new_process("ours"), lambda: in_new_process("lance")])
    later = race(side("ours", READS), side("lance", READS))
    yield "Work", "gformat", "Peer", "Its figure", "Speed-up"
    for work, (ours, theirs), reads in (
        (f"Open, and read {PER_READ:,} texts", first, 1),
        ("Each later read", later, READS),
    ):
        assert ours["digest"] == theirs["digest"]
        figures = [duration(each["seconds"] / reads) for each in (ours, theirs)]
        if reads == 1:
            figures = [f"{figure}, {mebibytes(each['added'])}" for figure, each in zip(figures, (ours, theirs))]
        yield work, figures[0], "Lance", figures[1], f"{theirs['seconds'] / ours['seconds']:.2f}x"
