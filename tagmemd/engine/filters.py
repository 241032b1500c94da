"""The `cond` grammar: a JSON condition becomes a test of one entry."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from tagmemd.engine import checks, dates
from tagmemd.engine.entry import ACTIVE, BLANK, Entry, cell_reader
from tagmemd.engine.library import Library
from tagmemd.engine.projects import Projects
from tagmemd.errors import Refusal
from tagmemd.messages import say

MAX_DEPTH = 32
MAX_TESTS = 200
MAX_CHARS = 100_000

Test = Callable[[Entry], bool]
_AND, _OR, _NOT, _RANGE = ("与", "and"), ("或", "or", "多值"), ("非", "not"), ("区间", "range")


class Clause(NamedTuple):
    """A part of a condition that must hold by itself, and the columns that it reads."""

    columns: frozenset[str]
    test: Test


class Filter(NamedTuple):
    # None when everything passes.
    accept: Test | None = None
    # Retired rows are considered only when the condition mentions the status.
    retired: bool = False
    # The same condition in parts, so that the search index can apply those that it knows.
    clauses: Sequence[Clause] = ()


def parse_condition(condition: object) -> object:
    """Conditions come as JSON text from a query string, and as either that or an object from a model."""
    if not isinstance(condition, str):
        return condition
    if len(condition) > MAX_CHARS:
        raise _bad(say("filters.too_large", depth=MAX_DEPTH, tests=MAX_TESTS))
    try:
        return json.loads(condition) if condition.strip() else None
    except (ValueError, RecursionError) as error:
        raise _bad(say("filters.not_json", cause=error)) from error


def compile_filter(condition: object, library: Library, projects: Projects) -> Filter:
    condition = parse_condition(condition)
    if condition is None or condition == {}:
        return Filter()
    compiler = _Compiler(library, projects)
    clauses = list(compiler.clauses(condition, 0))
    mentions_status = any("状态" in clause.columns for clause in clauses)
    return Filter(_all([clause.test for clause in clauses]), mentions_status, clauses)


def _bad(text: str) -> Refusal:
    return Refusal("BAD_FILTER", text)


def _items(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _all(tests: Sequence[Test]) -> Test:
    if len(tests) <= 1:
        return tests[0] if tests else lambda entry: True
    first, rest = tests[0], _all(tests[1:])
    return lambda entry: first(entry) and rest(entry)


def _any(tests: Sequence[Test]) -> Test:
    if len(tests) <= 1:
        return tests[0] if tests else lambda entry: False
    first, rest = tests[0], _any(tests[1:])
    return lambda entry: first(entry) or rest(entry)


class _Compiler:
    def __init__(self, library: Library, projects: Projects) -> None:
        self._table = library.table
        self._dictionary = library.dictionary
        self._header = library.file.form.header
        self._projects = projects
        self._tests = 0
        self._columns: set[str] = set()

    def clauses(self, node: object, depth: int) -> Iterator[Clause]:
        self._count(depth)
        for part in [{key: value} for key, value in node.items()] if isinstance(node, dict) else [node]:
            if isinstance(part, dict) and str(key := next(iter(part))).casefold() in _AND:
                for item in _items(part[key]):
                    yield from self.clauses(item, depth + 1)
            else:
                self._columns = set()
                test = self.node(part, None, depth)
                yield Clause(frozenset(self._columns), test)

    def _count(self, depth: int) -> None:
        self._tests += 1
        if depth > MAX_DEPTH or self._tests > MAX_TESTS:
            raise _bad(say("filters.too_large", depth=MAX_DEPTH, tests=MAX_TESTS))

    def node(self, node: object, column: str | None, depth: int) -> Test:
        """`column` is the field that encloses this node, if any: bare values are tests of it."""
        self._count(depth)
        if isinstance(node, dict):
            return _all([self._pair(str(key), value, column, depth + 1) for key, value in node.items()])
        if isinstance(node, list):
            if column and not any(isinstance(item, dict | list) for item in node):
                return self._one_of(column, node)
            return _any([self.node(item, column, depth + 1) for item in node])
        if column:
            return self._one_of(column, [node])
        if node is None:
            return _all([])
        raise _bad(say("filters.bare_value", value=checks.quoted(node)))

    def _pair(self, key: str, value: object, column: str | None, depth: int) -> Test:
        operator = key.casefold()
        if operator in _AND:
            return _all([self.node(item, column, depth) for item in _items(value)])
        if operator in _OR:
            return self.node(value, column, depth)
        if operator in _NOT:
            inner = self.node(value, column, depth)
            return lambda entry: not inner(entry)
        if operator in _RANGE:
            return self._between(column, value)
        return self.node(value, self._column(key), depth)

    def _column(self, name: str) -> str:
        field = self._dictionary.field(name)
        if field is None and name not in self._header:
            known = ", ".join(checks.field_label(field) for field in self._dictionary.fields)
            raise _bad(say("filters.unknown_field", field=checks.quoted(name), known=known))
        column = field.column if field else name
        self._columns.add(column)
        return column

    def _reader(self, column: str) -> Callable[[Entry], str]:
        return self._table.status if column == "状态" else cell_reader(column)

    def _one_of(self, column: str, values: Sequence[object]) -> Test:
        wanted = {self._value(column, value) for value in values}
        if wanted - {""}:
            wanted.add(self._dictionary.universal)
        if column == "状态" and ACTIVE in wanted:
            wanted.add("")
        if column == "项目":
            wanted |= {name for value in wanted for name in self._projects.named(value).names}
            return lambda entry: entry.project.casefold() in wanted
        read = self._reader(column)
        return lambda entry: read(entry) in wanted

    def _value(self, column: str, given: object) -> str:
        text = given if isinstance(given, str) else json.dumps(given)
        if given is None or text in (BLANK, "blank", ""):
            return ""
        field = self._dictionary.field(column)
        if field is None:
            return text
        if column in ("时间", "最后强化"):
            return dates.unambiguous(text) or text
        value = field.stored(text) if field.values or column == "项目" else text
        read = self._reader(column)
        # A value that someone typed by hand can be looked for, although the dictionary lacks it.
        is_unknown = field.values and value not in (*field.values, self._dictionary.universal)
        if is_unknown and not any(read(entry) == value for entry in self._table.entries):
            label, choices = checks.field_label(field), checks.choices(field)
            raise _bad(say("filters.unknown_value", field=label, value=checks.quoted(text), choices=choices))
        return value

    def _between(self, column: str | None, bounds: object) -> Test:
        if not column or not isinstance(bounds, list) or len(bounds) != 2:
            raise _bad(say("filters.bad_range"))
        if any(isinstance(bound, dict | list) for bound in bounds):
            raise _bad(say("filters.bad_range"))
        low, high = (self._value(column, bound) for bound in bounds)
        read = self._reader(column)
        if column in ("强度", "使用次数"):
            # Padded, whole parts compare as text the way that they do as numbers.
            low, high, cell_of = _padded(low), _padded(high), read
            read = lambda entry: _padded(cell_of(entry))  # noqa: E731
        return lambda entry: bool(cell := read(entry)) and low <= cell and (not high or cell <= high)


def _padded(number: str) -> str:
    whole, _, fraction = number.partition(".")
    return number and f"{whole:0>12}.{fraction:0<6}"
