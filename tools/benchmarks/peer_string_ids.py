"""From an edge list with text ids to durable, sorted CSC and its id map, with DuckDB, which maps faster than polars."""

import os
import sys

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.feather


def mapped(source):
    database = duckdb.connect(config={"autoinstall_known_extensions": False, "preserve_insertion_order": False})
    reading = "read_csv(?, delim = '\t', header = false, columns = {'src': 'VARCHAR', 'dst': 'VARCHAR'})"
    database.execute(f"CREATE TABLE edges AS FROM {reading}", [source])
    database.execute(
        "CREATE TABLE nodes AS SELECT id, row_number() OVER (ORDER BY id) - 1 AS number "
        "FROM (SELECT src AS id FROM edges UNION SELECT dst FROM edges)"
    )
    keys = database.execute(
        "SELECT d.number * 4294967296 + s.number AS key "
        "FROM edges JOIN nodes s ON src = s.id JOIN nodes d ON dst = d.id"
    ).fetchnumpy()["key"]
    return database.sql("SELECT id FROM nodes ORDER BY number").to_arrow_table()["id"], keys


def main(source, output):
    ids, keys = mapped(source)
    keys.sort()
    indptr = keys.searchsorted(np.arange(len(ids) + 1) << 32).astype(np.int32)
    for name, array in (("indptr", indptr), ("indices", keys.astype(np.int32))):
        with open(f"{output}.{name}.npy", "wb") as file:
            np.save(file, array)
            file.flush()
            os.fsync(file.fileno())
    with open(f"{output}.ids.arrow", "wb") as file:
        pyarrow.feather.write_feather(pa.table({"id": ids}), file, compression="uncompressed")
        file.flush()
        os.fsync(file.fileno())


if __name__ == "__main__":
    main(*sys.argv[1:])
