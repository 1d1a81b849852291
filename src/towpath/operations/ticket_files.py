"""Reads tickets from Markdown files, as people really save them."""

import re
from pathlib import Path
from typing import Any

import yaml

from towpath.model.problem import Problem, did_you_mean
from towpath.model.text import plain, storable
from towpath.model.ticket import Request
from towpath.rules import tickets
from towpath.system.files import read_text

_ENDINGS = (".md", ".markdown")
_KEYS = ("id", "title", "writes", "after", "priority")
_OTHER_NAMES = {"write": "writes", "writeset": "writes", "dependson": "after", "blockedby": "after", "depends": "after"}
_FRONT_MATTER = re.compile(r"\A\s*---+[ \t]*\n(.*?)^(?:---+|\.\.\.)[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_HEADING = re.compile(r"\A\s*(?:#{1,6}[ \t]+(.+?)(?:[ \t]+#+)?|(\S.*)\n(?:=+|-+))[ \t]*$\n?", re.MULTILINE)
# Every value stays a string, so `id: 007` and `id: no` mean what they say.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def read(path: Path) -> list[Request]:
    if not path.exists():
        raise Problem(f"{path} does not exist.", "Name a Markdown file, or a folder of them.")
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
        raise Problem(f"{path} holds no Markdown files.", "Each ticket is a file that ends in .md.")
    return [_request(file) for file in sorted(files, key=_natural_order)]


def _natural_order(path: Path) -> list[str]:
    return [piece.zfill(20) if piece.isdigit() else piece for piece in re.split(r"(\d+)", str(path).lower())]


def _request(path: Path) -> Request:
    source = storable(str(path))
    text = plain(read_text(path))
    if not text.strip():
        raise Problem(f"{source} is empty.", "Write the ticket in it, or remove it.")
    front = _FRONT_MATTER.match(text)
    if front is None and re.match(r"\s*---+[ \t]*\n\s*[\w-]+ *:", text):
        raise Problem(f"{source}: the front matter never ends.", "Close it with a line of ---.")
    fields = _fields(front[1], source) if front else {}
    body = text[front.end() :] if front else text
    title = _scalar(fields, "title", source)
    if not title and (heading := _HEADING.match(body)):
        title, body = heading[1] or heading[2], body[heading.end() :]
    elif not title:
        first_line = body.strip().split("\n")[0]
        title = first_line if 0 < len(first_line) <= 120 else storable(path.stem)
    own_id = path.stem if tickets.is_good_id(path.stem) else tickets.slug(path.stem) or tickets.slug(title)
    if not (ticket_id := _scalar(fields, "id", source) or own_id):
        raise Problem(f"{source}: no id can be made from its name.", "Give it one in the front matter:  id: my-ticket")
    return Request(
        title=title,
        id=ticket_id,
        body=body,
        writes=_names(fields, "writes", source, r",(?![^{]*\})|\n"),
        after=_names(fields, "after", source, r"[,\s]"),
        priority=tickets.priority_of(_scalar(fields, "priority", source) or "0", f"{source}: "),
        source=source,
    )


def _fields(text: str, source: str) -> dict[str, Any]:
    text = text.replace("\u00a0", " ").expandtabs(2)
    try:
        node = _compose(text)
    except yaml.YAMLError:
        try:
            node = _compose(_with_quotes(text))
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            place = f" on line {mark.line + 2}" if mark else ""
            cause = getattr(error, "problem", None) or "it holds a character that YAML forbids"
            raise Problem(
                f"{source}: the front matter is not valid YAML{place}: {cause}.", "Quote the value."
            ) from None
    if node is None:
        return {}
    if not isinstance(node, yaml.MappingNode):
        raise Problem(f"{source}: the front matter must be lines of `key: value`.")
    fields: dict[str, Any] = {}
    for key_node, value in node.value:
        written = str(key_node.value)
        letters = re.sub(r"[-_ ]", "", written.lower())
        key = _OTHER_NAMES.get(letters, letters)
        if key in fields:
            raise Problem(f"{source}: {key} is set twice.", "Remove one.")
        if key in _KEYS:
            fields[key] = value
        elif _is_near_miss(key):  # other tools' keys are welcome; a misspelt one of ours would be lost in silence
            raise Problem(f"{source}: {written} is not a ticket key.{did_you_mean(key, list(_KEYS))}")
    return fields


def _compose(text: str) -> yaml.Node | None:
    node: yaml.Node | None = yaml.compose(text, _LOADER)
    return node


def _is_near_miss(key: str) -> bool:
    import difflib

    return bool(difflib.get_close_matches(key, _KEYS[1:], cutoff=0.78)) and key != "writer"


def _with_quotes(text: str) -> str:
    """YAML trips over `title: Fix: this`, `writes: *.py` and `title: [api] Fix`, whose meaning is plain."""

    def quoted(value: str) -> str:
        value = value.strip()
        return value if re.fullmatch(r"""|".*"|'.*'|[|>][-+]?""", value) else "'" + value.replace("'", "''") + "'"

    def line(match: re.Match[str]) -> str:
        start, value = match[1], match[2].strip()
        if re.fullmatch(r"\[.*\]", value) and "title" not in start.lower():
            return f"{start} [{', '.join(map(quoted, re.split(r',(?![^{]*})', value[1:-1])))}]"
        return match[0] if value.startswith("[") and "title" not in start.lower() else f"{start} {quoted(value)}"

    return re.sub(r"(?m)^( *[\w -]+?:| *-(?= ))(.*)$", line, text)


def _scalar(fields: dict[str, Any], key: str, source: str) -> str:
    node = fields.get(key)
    if node is None:
        return ""
    if not isinstance(node, yaml.ScalarNode):
        raise Problem(f"{source}: {key} must be one value.", "Put it in quotes.")
    return "" if not node.style and node.value in ("~", "null") else str(node.value).strip()


def _names(fields: dict[str, Any], key: str, source: str, separator: str) -> tuple[str, ...]:
    node = fields.get(key)
    if isinstance(node, yaml.SequenceNode):
        names = [_scalar({key: item}, key, source) for item in node.value]
    else:
        names = re.split(separator, _scalar(fields, key, source))
    return tuple(name.strip().strip("“”‘’`") for name in names if name.strip())
