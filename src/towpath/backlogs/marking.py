"""Marks one item as finished in a file's bytes, and leaves every other byte as it is."""

import re

from towpath.backlogs.format import Document
from towpath.backlogs.item import MOST_BYTES, Split
from towpath.backlogs.registry import CHECKLIST, FORMATS
from towpath.model import UserError, one_line, plain, replace
from towpath.model.text import MOST_TITLE
from towpath.model.work import Origin

_BOM = "\ufeff"
_OPEN_BOX, _ANY_BOX = (re.compile(rf"(?m)^\W*\[{mark}\][ \t]*(.*\S)") for mark in (" ", "."))
_ANY_TEXT = (CHECKLIST, "kiro")  # these may have been told by their file's path


def can_mark(data: bytes) -> bool:
    return len(data) <= MOST_BYTES and b"\0" not in data and data.decode("utf-8", "ignore").encode() == data


def marked(data: bytes, origin: Origin, at: str, asked: str) -> bytes:
    """Unchanged unless the item is still there under its title: its number may have gone to other work.

    `asked` is the ticket's text. An item that has gained a box since then is not finished.
    """
    if origin.format not in FORMATS or not can_mark(data):
        return data
    text, kind = data.decode(), FORMATS[origin.format]
    pieces = re.split(r"(\r\n|\r|\n)", text.removeprefix(_BOM))
    split: Split = "headings" if origin.key.startswith("headings ") else "items"
    document = Document("\n".join(pieces[::2]), split=split)
    try:
        items = kind.read(document).items if origin.format in _ANY_TEXT or kind.matches(document) else []
    except UserError:
        return data
    item = items[0] if len(items) == 1 else next((each for each in items if each.key == origin.key), None)
    if item is None or item.state == "finished" or one_line(item.title, MOST_TITLE) != origin.title:
        return data
    if not set(_OPEN_BOX.findall(plain(item.body))) <= set(_ANY_BOX.findall(asked)):
        return data
    pieces[::2] = kind.finish(document, replace(origin, key=item.key), at).split("\n")
    return (_BOM * text.startswith(_BOM) + "".join(pieces)).encode()
