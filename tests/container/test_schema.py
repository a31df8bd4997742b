"""The package's tables of fields against schema/gformat.fbs, as the conformance suite's encoder parses it."""

import re
import struct

from gformat._container import schema
from gformat._container.flatbuffer import ListOf, Scalar, String, Vector
from tools.conformance.flatbuffer import FIELDS, REQUIRED, SCALARS, STRUCTS


def table_named(name):
    return getattr(schema, re.sub(r"(?<=.)([A-Z])", r"_\1", name).upper())


def is_of_type(field, kind, default=""):
    if kind in SCALARS:
        expected = struct.calcsize(SCALARS[kind]), int(default or 0)
        return isinstance(field, Scalar) and (field.form.size, field.default) == expected
    if kind == "string":
        return isinstance(field, String)
    if not kind.startswith("["):
        return field is table_named(kind)
    item = kind.strip("[]")
    if item in SCALARS or item in STRUCTS:
        expected = struct.calcsize((SCALARS | STRUCTS)[item]), item == "float"
        return isinstance(field, Vector) and (field.dtype.itemsize, field.dtype.kind == "f") == expected
    return isinstance(field, ListOf) and is_of_type(field.item, item)


def test_every_table_has_the_fields_of_the_schema():
    for name in FIELDS.keys() - STRUCTS.keys():
        table = table_named(name)
        assert list(table.fields) == [field for field, _, _ in FIELDS[name]]
        assert list(table.required) == [field for owner, field in REQUIRED if owner == name]
        for field, kind, default in FIELDS[name]:
            if field.startswith("skipped"):
                assert table.fields[field] is None
            else:
                assert is_of_type(table.fields[field], kind, default), (name, field)
