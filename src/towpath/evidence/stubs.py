"""Lines that a change adds to say that something is not done."""

import re
from collections import Counter
from collections.abc import Mapping

from towpath.evidence.change import Edit
from towpath.model import one_line, storable

_MARK = re.compile(
    r"\braise NotImplementedError\b|\b(?:todo|unimplemented)!\(|(?:#|//|/\*)\s*(?:TODO|FIXME)\b"
    r"|\b(?:throw|panic|raise)\b.{0,60}(?i:not (?:yet )?implemented|unimplemented|['\"]todo)"
)
_ABSTRACT = re.compile(r"@(?:abc\.)?abstract")


def added(edits: Mapping[str, Edit]) -> list[str]:
    """Each as `path: line`. One that was only moved, even to another file, is not new."""
    sources = {path: edit for path, edit in edits.items() if edit.role == "source"}
    before = Counter(line for edit in sources.values() for line in _marks(edit.old))
    found = []
    for path, edit in sources.items():
        for line in _marks(edit.new):
            before[line] -= 1
            found += [f"{storable(path)}: {one_line(storable(line), 100)}"] * (before[line] < 0)
    return found


def _marks(text: str | None) -> list[str]:
    lines = (text or "").split("\n")
    places = (place for place, line in enumerate(lines) if len(line) < 1000 and _MARK.search(line))
    return [lines[at].strip() for at in places if not _ABSTRACT.search("".join(lines[max(0, at - 4) : at]))]
