"""Values with their labels, read loosely from whatever a program exports: CSV, SQL, JSON, YAML, XML or Markdown."""

import csv
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

_KEYED = re.compile(
    r"""(?<![\w-])([A-Za-z][\w-]{1,30}+(?:[ ][Nn]ame)?)
    (?: ["']?[ ]?[:=][ ]{0,9}(?:"([^"\n]{1,80})"|'([^'\n]{1,80})') | >([^<\n]{1,80})</ )
    | ^[ -]{0,20}([a-z][\w-]{1,30}):[ ]([^"'\n,=\[]{1,80})$""",
    re.VERBOSE | re.MULTILINE,
)
_SQL_COLUMNS = re.compile(r"(?:INSERT INTO|insert into|COPY) [^\s(]{1,200} ?\(([^()]{1,4000})\)\s*(\w+)")
_SQL_ROW = re.compile(r"[\s,]*\(((?:'(?:[^'\\]|\\.)*+'|\([^()]*+\)|[^'()])*+)\)")
_LINE = re.compile(r"[^\n]+")
_HEADING = re.compile(r"[\w .#/()\"'-]{0,60}")


class Cell(NamedTuple):
    offset: int
    label: str  # lower-case letters only, so that `Last Name` and `last_name` are one
    value: str


@lru_cache(maxsize=4096)
def _label(heading: str) -> str:
    return re.sub(r"[^a-z]", "", heading.lower())


def _split(row: str, delimiter: str, quote: str = '"') -> list[str]:
    try:
        return next(csv.reader([row.strip("\r")], delimiter=delimiter, quotechar=quote, skipinitialspace=True), [])
    except csv.Error:
        return []


def _row(offset: int, headings: list[str], values: list[str]) -> list[Cell]:
    if len(values) != len(headings):
        return []
    return [Cell(offset, _label(heading), value.strip()) for heading, value in zip(headings, values, strict=True)]


def _delimited(text: str) -> Iterator[Cell]:
    """The headings may follow a title or a comment."""
    lines = _LINE.finditer(text)
    for _, first in zip(range(5), lines, strict=False):
        delimiter = max(",;\t|", key=first[0].count)
        headings = _split(first[0], delimiter)
        if len(headings) > 1 and all(map(_HEADING.fullmatch, headings)):
            for line in lines:
                yield from _row(line.start(), headings, _split(line[0], delimiter))


def _sql(text: str) -> Iterator[Cell]:
    place = 0
    while statement := _SQL_COLUMNS.search(text, place):
        headings, place = statement[1].split(","), statement.end()
        if statement[2] == "FROM":
            for line in _LINE.finditer(text, place):
                place = line.end()
                if line[0].startswith("\\."):
                    break
                yield from _row(line.start(), headings, line[0].split("\t"))
        while row := _SQL_ROW.match(text, place):
            yield from _row(row.start(1), headings, _split(row[1].replace("\n", " "), ",", "'"))
            place = row.end()


def cells(text: str) -> Iterator[Cell]:
    yield from _delimited(text)
    yield from _sql(text)
    for match in _KEYED.finditer(text):
        label, value = filter(None, match.groups())
        yield Cell(match.start(), _label(label), value.strip())
