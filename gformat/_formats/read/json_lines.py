"""JSON Lines: an object on each line. The keys of all lines are the columns, so a first pass finds them."""

from __future__ import annotations

import contextlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from gformat._container.header import MAX_VALUE_BYTES
from gformat._formats.arrow_arrays import from_numpy
from gformat._formats.guess.cells import NUMERIC
from gformat._formats.guess.content import JSON_COMMENTS
from gformat._formats.options import ReadOptions
from gformat._formats.read.arrow import Rows, arrow_table, column_kind
from gformat._formats.read.table import InputTable
from gformat._formats.text.files import Block, Head, TextFile
from gformat._formats.text.tokenizer import by_kernel, kernel_pays
from gformat._runtime.arrays import Array
from gformat._store.ragged import Ragged
from gformat.errors import InputError

MAX_CONTAINERS = 1000  # arrays and objects in one line; Arrow's stack would overflow if far more were nested
_SCHEMA_BYTES = 1 << 20
_BLOCK_BYTES = 1 << 21
_PIECE_BYTES = 1 << 23
_MAX_LINE_BYTES = 2 * MAX_VALUE_BYTES
_LONGEST_FOR_ARROW = 900_000
_LINE_COPIES = 4  # while a long one is parsed
_MAX_KEYS = 10_000
_MAX_MATCHED_KEYS = 64
_LONGEST_PLAIN_LINE = 1 << 16
_PLAIN_MEMBER = re.compile(rb'( ?"([^"\\\x00-\x1f]*)": ?)(?:[-\d][-+.\deE]*|"[^"\\\n]*")')
_PLAIN_LINE = re.compile(rb"\{%s(?:,%s)*\}" % (_PLAIN_MEMBER.pattern, _PLAIN_MEMBER.pattern))


def open_json_lines(head: Head, options: ReadOptions) -> InputTable:
    file = head.file
    fields: dict[str, Any] = {"format": "JSON Lines", "source_fields": file.source_fields(), "has_dates": False}
    first = next(head.filled(JSON_COMMENTS), None)
    if first is None:
        return arrow_table(file.name, pa.schema({"src": pa.int64(), "dst": pa.int64()}), [], **fields)
    schema, starts, longest = _scan(file, first.start, whole=not options.dry_run)
    fields["source_fields"]["batch_memory"] += _LINE_COPIES * longest
    pieces = [_Lines(file, schema, start, stop) for start, stop in zip_longest(starts, starts[1:])]
    rows = [Rows(0, piece.batches, piece.locate) for piece in pieces]
    return arrow_table(file.name, schema, rows, _Lines(file, schema, first.start, None).locate, **fields)


def _scan(file: TextFile, start: int, whole: bool) -> tuple[Any, list[int], int]:
    """The schema, the offsets of some lines from which the file can be read in pieces, and about the longest line."""
    fields: dict[str, Any] = {}
    starts = [start]
    longest = 0
    for block in file.blocks(start, _SCHEMA_BYTES, longest=_MAX_LINE_BYTES):
        if file.seekable and block.offset - starts[-1] >= _PIECE_BYTES:
            starts.append(block.offset)
        longest = max(longest, len(block.data) - _SCHEMA_BYTES)
        if _tokenized(file, block, fields.values()) is None and not _has_only(fields, block.data):
            for field in _parse(file, block, None, "infer").schema:
                field = field.with_type(_without_timestamps(field.type))
                both = [pa.schema([each]) for each in (fields.get(field.name, field), field)]
                with contextlib.suppress(pa.ArrowTypeError, pa.ArrowInvalid):  # reading it will name the line
                    (fields[field.name],) = pa.unify_schemas(both, promote_options="permissive")
        if len(fields) > _MAX_KEYS:
            raise InputError(f"{file.name} has more than the limit of {_MAX_KEYS} different keys")
        if not whole:
            break
    return pa.schema(fields.values()), starts, longest


def _tokenized(file: TextFile, block: Block, fields: Iterable[Any]) -> Any:
    """A table, if the lines differ only in numbers and in texts without escapes, which fit the fields. Else None."""
    line = _PLAIN_LINE.match(block.data, endpos=_LONGEST_PLAIN_LINE)
    if line is None:
        return None
    keys, encoded = zip(*_PLAIN_MEMBER.findall(line[0]))
    names = [name.decode(errors="surrogateescape") for name in encoded]
    types = {field.name: field.type for field in fields if field.type in (pa.int64(), pa.float64(), pa.string())}
    if len(types.keys() & names) < len(names) or not kernel_pays(len(block.data), file.stream.size):
        return None
    decimals = [index for index, name in enumerate(names) if types[name] == pa.float64()]
    texts = [index for index, name in enumerate(names) if types[name] == pa.string()]
    columns = by_kernel(block.data, len(names), ",", decimals, [b"{" + keys[0], *keys[1:], b"}"], texts)
    if columns is None or any(columns[index].first_invalid() is not None for index in texts):
        return None
    return pa.table(list(map(_as_arrow, columns)), names)


def _as_arrow(values: Any) -> Any:
    """In the types that Arrow's parser gives."""
    if isinstance(values, Ragged):
        return values.to_arrow().cast(pa.string())
    return from_numpy(values.astype(np.result_type(values, np.int64), copy=False))


def _has_only(fields: dict[str, Any], data: bytearray) -> bool:
    """Whether each key is one of these, whose types are settled. A pattern tells that faster than parsing does."""
    if not 0 < len(fields) <= _MAX_MATCHED_KEYS:
        return False
    if any(pa.types.is_nested(field.type) or pa.types.is_null(field.type) for field in fields.values()):
        return False
    keys = "|".join(re.escape(json.dumps(name)) for name in fields)
    only_these = rf'\A(?:[^"]|(?:{keys})\s*:|"(?:[^"\\]|\\.)*"\s*[,}}])*\z'
    text = Ragged(np.array([0, len(data)]), np.frombuffer(data, np.uint8), "bytes").to_arrow()
    return pc.match_substring_regex(text, only_these)[0].as_py()


def _without_timestamps(kind: Any) -> Any:
    """Arrow takes some spellings of dates for timestamps, even in ids. They are told later, as in any text."""
    if pa.types.is_timestamp(kind):
        return pa.string()
    if pa.types.is_list(kind):
        return pa.list_(_without_timestamps(kind.value_type))
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_without_timestamps(field.type)) for field in kind])
    return kind


def _parse(file: TextFile, block: Block, schema: Any, other_keys: str) -> Any:
    if _may_have_line_of(block.data, MAX_CONTAINERS):
        _check_size(file, block)
        if _may_have_line_of(block.data, _LONGEST_FOR_ARROW):
            return _parse_long_lines(file, block, schema, other_keys)
    read = pa.json.ReadOptions(use_threads=False, block_size=2 * len(block.data))
    parse = pa.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior=other_keys)
    try:
        table = pa.json.read_json(pa.BufferReader(_with_nulls(block.data)), read, parse)
        table.validate(full=True)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise _error(file, block, str(error)) from None
    return table


def _may_have_line_of(text: bytearray, size: int) -> bool:
    """Such a line would cover one of the stretches of half its size. Finding each line's end would take far longer."""
    stretch = size // 2
    stretches = np.frombuffer(text, np.uint8, len(text) // stretch * stretch).reshape(-1, stretch)
    return not (stretches == ord("\n")).any(axis=1).all()


def _parse_long_lines(file: TextFile, block: Block, schema: Any, other_keys: str) -> Any:
    """Arrow's parser refuses a line of over a megabyte, so Python's takes the few lines of such a block."""
    try:
        lines = (memoryview(block.data)[slice(*line.span())] for line in re.finditer(rb"\S.*", block.data))
        rows = [json.loads(str(line, "utf-8"), parse_constant=_refuse_constant) for line in lines]
        return pa.Table.from_struct_array(pa.array(rows, pa.struct(schema) if other_keys == "ignore" else None))
    except (ValueError, TypeError, OverflowError, RecursionError, pa.ArrowException) as error:
        raise _error(file, block, str(error)[:200]) from None


def _with_nulls(data: bytearray) -> bytes | bytearray:
    """Python writes NaN for a missing number, which is no JSON."""
    if b"N" not in data or b"NaN" not in data:  # one byte is found much faster than three
        return data
    return re.sub(rb'("(?:[^"\\\n]|\\.)*")|NaN', lambda found: found[1] or b"null", data)


def _refuse_constant(word: str) -> None:
    if word != "NaN":
        raise ValueError(f"it has {word}")


def _error(file: TextFile, block: Block, message: str) -> InputError:
    """Arrow names the row of most errors. For the others, the lines are parsed one by one."""
    file.decoded(block.data, block.offset)
    cause, _, row = message.rpartition(" in row ")
    changed = re.search(r"Column\(/([^/]*)\) changed from", cause)
    if changed and (odd := _odd_value(file, block, changed[1])):
        return odd
    if row.isdecimal():
        return file.error(_line_of(file, block, int(row)), cause)
    for number, line in enumerate(block.data.split(b"\n"), file.line_at(block.offset)):
        try:
            json.loads(line.decode().strip() or "{}", parse_constant=_refuse_constant)
        except (ValueError, RecursionError) as error:
            return file.error(number, f"the line is cut off, or is no JSON: {getattr(error, 'msg', error)}")
    return InputError(f"{file.name} is not valid JSON Lines, from line {file.line_at(block.offset)} on: {message}")


def _odd_value(file: TextFile, block: Block, key: str) -> InputError | None:
    """Arrow blames the line where a key's type changes. The wrong one is that of the rarer type, or else the text."""
    found = defaultdict(list)
    for number, line in enumerate(block.data.split(b"\n"), file.line_at(block.offset)):
        with contextlib.suppress(ValueError, RecursionError, LookupError, TypeError):
            value = json.loads(line, parse_int=float)[key]
            found[type(value)].append((number, value))
    found.pop(type(None), None)
    if len(found) < 2:
        return None
    rare, *_, usual = sorted(found, key=lambda kind: (len(found[kind]), kind is not str))
    (number, value), (other_number, other) = found[rare][0], found[usual][0]
    message = f"{key!r} is {value!r:.60}, but on line {other_number} it is {other!r:.60}, of another type"
    return file.error(number, f"{message}; a missing value is written null")


def _check_size(file: TextFile, block: Block) -> None:
    total = block.data.count(b"[") + block.data.count(b"{")  # unlike the count by line, it needs no memory
    if total <= MAX_CONTAINERS or _containers(block.data).max() <= MAX_CONTAINERS:
        return
    counts = _containers(re.sub(rb'"[^"\\\n]*"', b"", re.sub(rb"\\.", b"", block.data)))  # brackets in texts are none
    if counts.max() > MAX_CONTAINERS:
        message = f"the line has more than the limit of {MAX_CONTAINERS} arrays and objects"
        raise file.error(file.line_at(block.offset) + int(counts.argmax()), message)


def _containers(text: bytes | bytearray) -> Array:
    """The opening brackets in each line."""
    data = np.frombuffer(text, np.uint8)
    openings = np.flatnonzero((data == ord("[")) | (data == ord("{")))
    return np.diff(openings.searchsorted(np.flatnonzero(data == ord("\n"))), prepend=0)


def _filled_lines(block: Block) -> list[int]:
    return [index for index, line in enumerate(block.data.split(b"\n")) if line.strip()]


def _line_of(file: TextFile, block: Block, row: int) -> int:
    return file.line_at(block.offset) + _filled_lines(block)[: row + 1][-1]


@dataclass(frozen=True)
class _Lines:
    file: TextFile
    schema: Any
    start: int
    stop: int | None

    def _blocks(self, size: int) -> Iterator[Block]:
        return self.file.blocks(self.start, size, self.stop, _MAX_LINE_BYTES)

    def batches(self, names: Sequence[str], size: int) -> Iterator[Any]:
        """Each block finds its own types of numbers, since integers may be followed by fractions."""
        fixed = pa.schema([field for field in self.schema if field.type in (pa.string(), pa.list_(pa.string()))])
        for block in self._blocks(min(max(size // 4, 1 << 12), _BLOCK_BYTES)):
            if (table := _tokenized(self.file, block, self.schema)) is not None:
                yield self._columns(table, block, names)
            elif not block.data.isspace():
                yield self._columns(_parse(self.file, block, fixed, "infer"), block, names)

    def _columns(self, table: Any, block: Block, names: Sequence[str]) -> Any:
        for name in set(table.schema.names).difference(self.schema.names):
            raise InputError(f"{self.file.name} got the key {name!r} while it was read; convert it again")
        columns = {}
        for name in names:
            expected = self.schema.field(name).type
            if name not in table.schema.names or table[name].null_count == len(table):
                columns[name] = pa.nulls(len(table), expected)
            elif pa.types.is_struct(expected):  # its fields are found by their position
                columns[name] = _parse(self.file, block, pa.schema({name: expected}), "ignore")[name]
            elif _kind(table[name].type) == _kind(expected):
                columns[name] = table[name]
            else:
                row = int(np.asarray(table[name].is_valid()).argmax())
                message = f"{name!r} has the type {table[name].type} here, but {expected} in the first lines"
                raise self.file.error(_line_of(self.file, block, row), message)
        return pa.table(columns)

    def locate(self, row: int) -> str:
        for block in self._blocks(_SCHEMA_BYTES):
            count = len(_filled_lines(block))
            if row < count:
                return f"line {_line_of(self.file, block, row)}"
            row -= count
        return "its end"


def _kind(kind: Any) -> str:
    return "number" if column_kind(kind) in NUMERIC else column_kind(kind)
