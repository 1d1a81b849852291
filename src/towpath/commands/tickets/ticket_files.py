"""Reads tickets from Markdown files, as people really save them."""

import re
from pathlib import Path

from towpath.commands.tickets.front_matter import FrontMatter
from towpath.core import editing
from towpath.model import Request, UserError, plain, storable
from towpath.system.files import read_text

PROPOSED = "<!-- An agent wrote this ticket's accept command. Read it, and delete this line to agree to it. -->"
_ENDINGS = (".md", ".markdown")
_FRONT_MATTER = re.compile(r"\A\s*---+[ \t]*\n(.*?)^(?:---+|\.\.\.)[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_HEADING = re.compile(r"\A\s*(?:#{1,6}[ \t]+(.+?)(?:[ \t]+#+)?|(\S.*)\n(?:=+|-+))[ \t]*$\n?", re.MULTILINE)


def read(path: Path) -> list[Request]:
    if not path.exists():
        raise UserError(f"{path} does not exist.", "Name a Markdown file, or a folder of them.")
    if not path.is_dir():
        return [_request(path)]
    files = [
        file
        for file in path.rglob("*")
        if file.suffix.lower() in _ENDINGS
        and file.stem.lower() != "readme"
        and not any(name.startswith((".", "~$")) for name in file.relative_to(path).parts)
        and not file.is_dir()
    ]
    if not files:
        raise UserError(f"{path} holds no Markdown files.", "Each ticket is a file that ends in .md.")
    return [_request(file) for file in sorted(files, key=_natural_order)]


def _natural_order(path: Path) -> list[str]:
    return [piece.zfill(20) if piece.isdigit() else piece for piece in re.split(r"(\d+)", str(path).lower())]


def _request(path: Path) -> Request:
    source = storable(str(path))
    text = plain(read_text(path))
    if not text.strip():
        raise UserError(f"{source} is empty.", "Write the ticket in it, or remove it.")
    front = _FRONT_MATTER.match(text)
    if front is None and re.match(r"\s*---+[ \t]*\n\s*[\w-]+ *:", text):
        raise UserError(f"{source}: the front matter never ends.", "Close it with a line of ---.")
    fields = FrontMatter(front[1] if front else "", source)
    body = text[front.end() :] if front else text
    title = fields.text("title")
    if not title and (heading := _HEADING.match(body)):
        title, body = heading[1] or heading[2], body[heading.end() :]
    elif not title:
        first_line = body.strip().split("\n")[0]
        title = first_line if 0 < len(first_line) <= 120 else storable(path.stem)
    own_id = path.stem if editing.is_good_id(path.stem) else editing.slug(path.stem) or editing.slug(title)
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
