"""A Markdown file as headings and list entries, each with the lines that it covers. Code and comments hold neither."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from textwrap import dedent
from typing import TYPE_CHECKING

from towpath.backlogs.front_matter import FENCED
from towpath.backlogs.item import DEEPEST, MOST_ITEMS, MOST_LINES, MOST_MARKDOWN, too_deep, too_large

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_BOX = re.compile(r"\[(\s*|\s*[xXvV✓✔√]\s*|[-~/>!?])\](?![(\[:])(\\?\*(?!\S))?\s*")
_MARKER = r"(?:[-*+]|\d{1,9}[.)])[ \t]"
_DEEPEST_TOKEN = 2 * DEEPEST  # a list and its entry are a level each


@dataclass(eq=False)
class Heading:
    level: int
    text: str
    start: int
    body_start: int
    end: int  # of all that is under it, lower headings too


@dataclass(eq=False)
class Entry:
    start: int
    end: int
    headings: tuple[Heading, ...]  # outermost first
    list_start: int
    lead: str  # the paragraph just before its list
    text: str = ""  # its first paragraph, without the box
    line: int = 0  # on which that starts
    box: str | None = None  # what is in it
    is_optional: bool = False
    inner: list["Entry"] = field(default_factory=list)  # at any depth

    @property
    def is_ticked(self) -> bool:
        return bool(self.box) and self.box in tuple("xXvV✓✔√")

    @property
    def boxes(self) -> list["Entry"]:
        return [entry for entry in (self, *self.inner) if entry.box is not None]

    @property
    def title(self) -> str:
        return unmarked(self.text)


@dataclass
class Outline:
    lines: list[str]
    headings: list[Heading] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)  # those of the top level
    has_prose: bool = False

    @property
    def title(self) -> str:
        return self.headings[0].text if self.headings else ""

    def text(self, start: int, end: int) -> str:
        return dedent("\n".join(self.lines[start:end])).lstrip("\n").rstrip().removesuffix("---").rstrip()


def unmarked(text: str) -> str:
    return (
        " ".join(text.replace("**", "").replace("~~", "").split())
        if text.startswith(("**", "~~"))
        else " ".join(text.split())
    )


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # People indent lists by eye, so indenting alone does not make code here.
    return MarkdownIt("commonmark", {"maxNesting": _DEEPEST_TOKEN + 4}).disable(["inline", "reference", "code"])


def parse(text: str, name: str) -> Outline:
    if len(text) > MOST_MARKDOWN:
        raise too_large(name, MOST_MARKDOWN, "characters of Markdown")
    if text.count("\n") > MOST_LINES:
        raise too_large(name, MOST_LINES, "lines")
    # The parser would take many seconds to find either of these.
    if len(re.findall(rf"(?m)^{_MARKER}", text)) > MOST_ITEMS:
        raise too_large(name, MOST_ITEMS, "items")
    if re.search(rf"(?m)^(?![-* \t]*$)(?:[ \t>]*+{_MARKER}){{{DEEPEST + 1}}}", text):
        raise too_deep(name)
    text = text.replace("\u00a0", " ")
    result = Outline(text.split("\n"))
    if front := FENCED.match(text):
        text = "\n" * front[0].count("\n") + text[front.end() :]
    above: list[Heading] = []
    within: list[Entry] = []
    list_start, lead, quotes = 0, "", 0
    tokens = _parser().parse(text)
    for place, token in enumerate(tokens):
        start, end = token.map or (0, 0)
        if token.level > _DEEPEST_TOKEN + 1:
            raise too_deep(name)
        if quotes := quotes + token.nesting * token.type.startswith("blockquote"):
            continue
        if token.type == "heading_open" and not within:
            level, lead = int(token.tag[1]), ""
            while above and above[-1].level >= level:
                above.pop().end = start
            above.append(Heading(level, unmarked(tokens[place + 1].content[:1000]), start, end, len(result.lines)))
            result.headings.append(above[-1])
        elif token.type.endswith("list_open") and not within:
            list_start = start
        elif token.type == "list_item_open":
            entry = Entry(start, end, tuple(above), list_start, lead)
            (within[0].inner if within else result.entries).append(entry)
            within.append(entry)
        elif token.type == "list_item_close":
            within.pop()
        elif token.type == "inline" and within and tokens[place - 2].type == "list_item_open":
            _fill(within[-1], token.content, start)
        elif token.type == "fence" and not within and result.entries and result.entries[-1].headings == tuple(above):
            result.entries[-1].end = end  # people do not indent the code that belongs to an entry
        elif token.type == "paragraph_open" and not within:
            lead, result.has_prose = tokens[place + 1].content.rpartition("\n")[2][-200:], True
    return result


def _fill(entry: Entry, text: str, line: int) -> None:
    entry.text, entry.line = text, line
    if box := _BOX.match(text):
        entry.text, entry.box, entry.is_optional = text[box.end() :], box[1].strip(), bool(box[2])


def ticked(text: str, entries: Iterable[Entry]) -> str:
    """An entry with no box is struck through, since one box would turn the file's other bullets into notes."""
    lines = text.split("\n")
    for entry in entries:
        if entry.box is None:
            lines[entry.line] = re.sub(r"^(\s*(?:[-*+]|\d+[.)])\s+)(.*\S)", r"\1~~\2~~", lines[entry.line], count=1)
        elif not entry.is_ticked:
            lines[entry.line] = re.sub(r"\[[^\]]*\]", "[x]", lines[entry.line], count=1)
    return "\n".join(lines)
