"""Reads tickets from Markdown files, as people really save them."""

import re
from pathlib import Path

from towpath.backlogs.front_matter import FENCED, FrontMatter
from towpath.core import editing
from towpath.model import Request, UserError, plain, storable
from towpath.model.text import MOST_FILE
from towpath.system.files import read_text

PROPOSED = "<!-- An agent wrote this ticket's accept command. Read it, and delete this line to agree to it. -->"
_ENDINGS = (".md", ".markdown")
_HEADING = re.compile(r"\A\s*(?:#{1,6}[ \t]+(.+?)(?:[ \t]+#+)?|(\S.*)\n(?:=+|-+))[ \t]*$\n?", re.MULTILINE)


def read(path: Path) -> list[Request]:
    """Each file is one ticket, whatever it holds."""
    return [request_from(plain(read_text(file)), file) for file in (files_in(path) if path.is_dir() else [path])]


def files_in(path: Path) -> list[Path]:
    files = [
        file
        for file in path.rglob("*")
        if file.suffix.lower() in _ENDINGS
        and file.stem.lower() != "readme"
        and not any(name.startswith((".", "~$")) for name in file.relative_to(path).parts)
        and not file.is_dir()
    ]
    if not files:
        raise UserError(f"{path} holds no Markdown files and no backlog.", "Each ticket is a file that ends in .md.")
    return sorted(files, key=_natural_order)


def _natural_order(path: Path) -> list[str]:
    return [piece.zfill(20) if piece.isdigit() else piece for piece in re.split(r"(\d+)", str(path).lower())]


def request_from(text: str, path: Path | None) -> Request:
    """Without a path, the text came from standard input."""
    source, stem = (storable(str(path)), path.stem) if path else ("standard input", "")
    if len(text) > MOST_FILE:
        raise UserError(f"{source} is over {MOST_FILE:,} bytes, which is too large for one ticket.")
    if not text.strip():
        raise UserError(f"{source} is empty.", "Write the ticket in it, or remove it.")
    front = FENCED.match(text)
    if front is None and re.match(r"\s*---+[ \t]*\n\s*[\w-]+ *:", text):
        raise UserError(f"{source}: the front matter never ends.", "Close it with a line of ---.")
    fields = FrontMatter(front[1] if front else "", source)
    body = text[front.end() :] if front else text
    title = fields.text("title")
    if not title and (heading := _HEADING.match(body)):
        title, body = heading[1] or heading[2], body[heading.end() :]
    elif not title:
        first_line = body.strip().split("\n")[0]
        title = first_line if 0 < len(first_line) <= 120 else storable(stem)
    own_id = stem if editing.is_good_id(stem) else editing.slug(stem) or editing.slug(editing.without_keys(title))
    if not (ticket_id := fields.text("id") or own_id):
        raise UserError(
            f"{source}: no id can be made from its name.", "Give it one in the front matter:  id: my-ticket"
        )
    return Request(
        title=title,
        id=ticket_id,
        body=body.replace(PROPOSED, ""),
        writes=fields.names("writes", r",(?![^{]{0,999}\}|[^\[]{0,999}\])|\n"),
        after=fields.names("after", r"[,\s]"),
        priority=editing.priority_of(fields.text("priority") or "0", f"{source}: "),
        source=source,
        accept=(accept := fields.text("accept")),
        accept_is_proposed=bool(accept) and PROPOSED in text,
        refactor=fields.flag("refactor"),
    )
