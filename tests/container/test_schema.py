"""The package's tables of fields against schema/gformat.fbs, as the conformance suite's encoder parses it."""

import re
import struct

from gformat._container import schema
from tools.conformance.flatbuffer import FIELDS, SCALARS, STRUCTS


def test_every_table_has_the_fields_of_the_schema():
    for table in FIELDS.keys() - STRUCTS.keys():
        expected = {
            name: (number, struct.calcsize(SCALARS.get(kind, "")), int(default or 0))
            for number, (name, kind, default) in enumerate(FIELDS[table])
        }
        assert vars(getattr(schema, re.sub(r"(?<=.)([A-Z])", r"_\1", table).upper())) == expected
