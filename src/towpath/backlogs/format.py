"""The one interface behind which every format stands."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from towpath.backlogs import front_matter, json_text, outline
from towpath.backlogs.item import MOST_BYTES, Backlog, Split
from towpath.model import plain, storable
from towpath.model.work import Origin
from towpath.system.files import read_text


class Document:
    """A file's text, parsed at most once however many formats look at it. Standard input has no path."""

    def __init__(self, text: str, path: Path | None = None, split: Split | None = None) -> None:
        self.text, self.path, self.split = text, path, split
        self.name = storable(str(path)) if path else "standard input"
        self.is_json = json_text.seems_so(text) or bool(path and path.suffix.lower() in (".json", ".jsonl"))

    @classmethod
    def at(cls, path: Path, split: Split | None = None) -> "Document":
        return cls(read_text(path, MOST_BYTES), path, split)

    @cached_property
    def values(self) -> list[Any]:
        """One for a JSON file, one for each line of JSON Lines, and none for anything else."""
        return json_text.values(self.text, self.name) if self.is_json else []

    @cached_property
    def keys(self) -> set[str]:
        """Those of its front matter."""
        return front_matter.keys_in(self.text)

    @cached_property
    def outline(self) -> outline.Outline:
        return outline.parse("" if self.is_json else plain(self.text), self.name)

    @property
    def folder_name(self) -> str:
        return storable(self.path.resolve().parent.name) if self.path else ""


class Format(NamedTuple):
    title: str
    places: tuple[str, ...]  # where it usually is, as patterns from the repository's root
    matches: Callable[[Document], bool]
    read: Callable[[Document], Backlog]
    # The text with that item marked as finished at the given time, and with as many lines as before.
    finish: Callable[[Document, Origin, str], str]
