"""Finds a test's own text in its file, by the way in which test code is laid out in most languages."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from towpath.model import one_line
from towpath.model.evidence import Case

_FUNCTION = re.compile(r"(?m)^[ \t]*(?:[@\w]+(?:\(\w+\))? +)*?(?:def|func|fn|fun|void) +(?:\([^)\n]*\) *)?(\w+) *[(<]")
_TITLED = re.compile(
    r"""(?m)^[ \t]*(?:await +|t\.)?[xf]?(?:it|test|specify)(?:\.\w+)*\(\s*(['"`])((?:\\.|(?!\1).)*)\1"""
)
_COMMENT = re.compile(r"(?m)(?:^|\s)(?:#(?!\[)|//).*$|(?s:/\*.*?\*/)")
_TOKEN = re.compile(r"\w+|[^\w\s'\"`;,]")  # a formatter changes quotes, semicolons and trailing commas
_IDLE = re.compile(
    r"(?:(?:from \S+ )?import .*|"
    r"pass|\.\.\.|return(?: None| undefined)?|assert (?:True|1)|assert!\(true\)|\w*\.?assertTrue\([Tt]rue\)"
    r"|expect\((true|1)\)\.to(?:Be|Equal)\(\1\)|expect\(true\)\.toBeTruthy\(\)|assert(?:\.ok)?\(true\)|[})\s]*);?"
)
_LONGEST_DECORATOR = 300  # lines


class Definition(NamedTuple):
    """`whole` has the decorators and the heading too. Neither has comments."""

    whole: tuple[str, ...]  # tokens
    body: tuple[str, ...]  # lines
    lines: tuple[str, ...]  # all of them, as they are

    @property
    def statements(self) -> tuple[str, ...]:
        """The body, however it is wrapped and quoted."""
        return tuple(_TOKEN.findall(" ".join(self.body)))

    @property
    def does_nothing(self) -> bool:
        lines = re.sub(r'(?s)\A(""".*?"""|\'\'\'.*?\'\'\')', "", "\n".join(self.body)).strip().split("\n")
        return all(map(_IDLE.fullmatch, lines)) or lines[0].rstrip(";") == "return"


def in_file(text: str) -> dict[str, list[Definition]]:
    """By name. A name may be defined in several classes, or twice."""
    lines, found = text.split("\n"), dict[str, list[Definition]]()
    for pattern in (_FUNCTION, _TITLED):
        line = offset = 0
        for match in pattern.finditer(text):
            line, offset = line + text.count("\n", offset, match.start()), match.start()
            name = one_line(re.sub(r"\\(.)", r"\1", match[match.lastindex or 0]), 500)
            found.setdefault(name, []).append(_definition(lines, line, match[0].count("\n")))
    return found


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())


def _definition(lines: list[str], at: int, more_heading: int) -> Definition:
    depth, first, end = _depth(lines[at]), at, at + 1
    for above in range(at - 1, max(-1, at - _LONGEST_DECORATOR), -1):
        text, is_level = lines[above].strip(), _depth(lines[above]) == depth
        if is_level and text.startswith(("@", "#[")):
            first = above
        elif text and not (_depth(lines[above]) > depth or (is_level and text[0] in ")]#")):
            break
    while end < len(lines):
        text = lines[end].strip()
        if text and _depth(lines[end]) <= depth and not (_depth(lines[end]) == depth and text[0] in ")]}"):
            break
        end += 1
    own = [line.strip() for line in _COMMENT.sub("", "\n".join(lines[at:end])).split("\n")]
    heading = next((n for n, line in enumerate(own) if n >= more_heading and line.endswith((":", "{"))), None)
    # With no line that opens a block, it is all on one.
    body = own[heading + 1 :] if heading is not None else re.split(r"=>|\) *[:{]", " ".join(own), maxsplit=1)[-1:]
    whole = _TOKEN.findall(_COMMENT.sub("", "\n".join(lines[first:end])))
    return Definition(tuple(whole), tuple(filter(None, map(str.strip, body))), tuple(map(str.strip, lines[first:end])))


def own_name(case: Case) -> str:
    """Without the groups that it is in."""
    name = re.sub(r" #\d+$", "", case.name).rpartition(" > ")[2]
    return name.rpartition("::")[2] if re.fullmatch(r"[\w:]+", name) else name


def defined_as(case: Case, names: Iterable[str]) -> str | None:
    """Which of a file's definitions gives this case: its title, or its function less any parameters or subtest."""
    name = own_name(case)
    function = re.match(r"\w+(?=[\[(/]|$)", name)
    candidates = (name, function[0] if function else name)
    # jest-junit joins the groups and the title with spaces, and repeats that as the class.
    joined = (each for each in names if name.endswith(f" {each}")) if case.suite == case.name else iter(())
    return next((each for each in candidates if each in names), None) or max(joined, key=len, default=None)
