"""A ticket file's front matter. It is YAML, except that a value means what it says.

To YAML, `title: Fix #12` ends at the #, `title: !urgent fix` has a tag, and `writes: *.py` is an error. So the values
of our own keys are put in quotes before YAML sees them.
"""

import re
from functools import cache

import yaml

from towpath.model import UserError, did_you_mean
from towpath.model.text import MOST_FILE

TICKET_KEYS = ("id", "title", "writes", "after", "priority", "accept", "refactor")
_OTHER_NAMES = {"write": "writes", "writeset": "writes", "dependson": "after", "blockedby": "after", "depends": "after"}
# Every value stays a string, so `id: 007` and `id: no` mean what they say.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_DEEPEST = 100
# A key, and all up to the next one that is not indented further.
_ENTRY = re.compile(r"""(?m)^( *)["']?(\w[\w -]*)["']?:(.*(?:\n(?:\1[ -].*|#.*|$))*)""")
_QUOTED = r"""(?:"(?:[^"\\]|\\[\s\S])*"|'(?:[^']|'')*')"""
_COMMENT = r"(?<!\S)#(?!\S).*"
_LIST = re.compile(r"""\s*(?:\[\s*["']|- )""")
_BLOCK = re.compile(r" *[|>][-+\d]{0,2} *(?:#.*)?\n")
_ITEM = re.compile(rf"\s*({_QUOTED}(?=\s*(?:,|$))|(?:\{{[^}}]{{0,999}}\}}|\[[^\]]{{0,999}}\]|[^,])+)")
FENCED = re.compile(r"\A\s*---+[ \t]*\n(.*?)^(?:---+|\.\.\.)[ \t]*$\n?", re.DOTALL | re.MULTILINE)


def keys_in(text: str) -> set[str]:
    """Those of a whole file's front matter, without the cost of YAML."""
    front = FENCED.match(text[:MOST_FILE])
    return set(map(_key, re.findall(r"""(?m)^["']?(\w[\w -]*)["']?:""", front[1]))) if front else set()


class FrontMatter:
    """`keys` are those that will be asked for, in lower case and without - or _."""

    def __init__(self, text: str, source: str, keys: tuple[str, ...] = TICKET_KEYS) -> None:
        self._source, self._keys = source, keys
        self._text = text.replace("\u00a0", " ").expandtabs(2)
        self._fields: dict[str, yaml.Node] = {}
        node = self._document()
        if node is not None and not isinstance(node, yaml.MappingNode):
            raise UserError(f"{source}: the front matter must be lines of `key: value`.")
        for name, value in node.value if node else ():
            key = _key(name.value) if isinstance(name, yaml.ScalarNode) else ""
            if key in self._fields:
                raise UserError(f"{source}: {key} is set twice.", "Remove one.")
            if key in keys:
                self._fields[key] = value
            elif keys is TICKET_KEYS and _is_near_miss(key):  # a misspelt key of ours would be lost in silence
                raise UserError(f"{source}: {name.value} is not a ticket key.{did_you_mean(key, list(keys))}")

    def text(self, key: str) -> str:
        return self._scalar(key, self._fields.get(key))

    def flag(self, key: str) -> bool:
        value = self.text(key).lower()
        if value not in ("", "true", "yes", "false", "no"):
            raise UserError(f"{self._source}: {key} is {value!r}.", "Write true or false.")
        return value in ("true", "yes")

    def names(self, key: str, separator: str) -> tuple[str, ...]:
        node = self._fields.get(key)
        if isinstance(node, yaml.SequenceNode):
            names = [self._scalar(key, item) for item in node.value]
        else:
            names = re.split(separator, self._scalar(key, node))
        return tuple(name.strip().strip("“”‘’`") for name in names if name.strip())

    def _scalar(self, key: str, node: yaml.Node | None) -> str:
        if node is None:
            return ""
        if not isinstance(node, yaml.ScalarNode):
            raise UserError(f"{self._source}: {key} must be one value.", "Put it in quotes.")
        if node.style == '"' and re.search("[\x00-\x1f\x85\xa0\u2028\u2029]", node.value.rstrip("\n")):
            raise UserError(
                f"{self._source}: {key} has a backslash between double quotes, which YAML reads as an escape.",
                "Use single quotes.",
            )
        return "" if not node.style and node.value in ("~", "null") else str(node.value).strip()

    def _document(self) -> yaml.Node | None:
        try:
            return self._composed(self._text if self._text.lstrip().startswith("{") else self._rewritten(others=True))
        except yaml.YAMLError:
            try:
                return self._composed(self._rewritten(others=False))
            except yaml.YAMLError as error:
                mark = getattr(error, "problem_mark", None)
                place = f" on line {mark.line + 2}" if mark else ""
                cause = getattr(error, "problem", None) or "it holds a character that YAML forbids"
                raise UserError(
                    f"{self._source}: the front matter is not valid YAML{place}: {cause}.", "Quote the value."
                ) from None

    def _composed(self, text: str) -> yaml.Node | None:
        depth = 0
        # Composing would overflow C's stack. Python's parser reads no further than it is asked to.
        for event in yaml.parse(text, yaml.BaseLoader) if sum(map(text.count, "[{-:?")) > _DEEPEST else ():
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > _DEEPEST:
                raise UserError(f"{self._source}: the front matter nests too deeply to be read.", "No key needs that.")
        node: yaml.Node | None = yaml.compose(text, _LOADER)
        return node

    def _rewritten(self, *, others: bool) -> str:
        """Without `others`, the values of other tools' keys are left out. Every key stays on its line."""

        def entry(match: re.Match[str]) -> str:
            indent, name, value = match.groups()
            if (key := _key(name)) not in self._keys:
                new = None if others else ""
            else:
                is_free_text = key in ("title", "accept")
                if key == "accept" and not _BLOCK.match(value) and (len(_lines(value)) > 1 or _LIST.match(value)):
                    raise UserError(
                        f"{self._source}: accept is a list, or has several lines.",
                        "Write it as one shell command, or start it with `accept: |` to give several.",
                    )
                new = None if _BLOCK.match(value) else _title(value) if is_free_text else self._value(key, value)
            return f"{indent}{name}: {value if new is None else new + chr(10) * value.count(chr(10))}"

        return _ENTRY.sub(entry, self._text)

    def _value(self, key: str, value: str) -> str | None:
        """On one line and in quotes; None to leave it to YAML."""
        lines = [line for line in (self._uncommented(key, line) for line in _lines(value)) if line]
        text = " ".join(lines)
        if re.fullmatch(r"\*[\w-]+", text) and re.search(rf"&{text[1:]}\s", self._text):
            return None  # an alias indeed
        if text.startswith("-") and not value.partition("\n")[0].strip().startswith("-"):
            items = [line[1:] for line in lines] if all(line.startswith("-") for line in lines) else None
        elif text.startswith("[") and text.endswith("]"):
            items = _ITEM.findall(text[1:-1])
        elif text.startswith("[") and "]" not in text:
            items = None
        elif len(lines) > 1 and not re.fullmatch(_QUOTED, text):
            return f"[{', '.join(_name(item) for line in lines for item in _ITEM.findall(line))}]"
        else:
            return _name(text)
        return None if items is None else f"[{', '.join(_name(item) for item in items if item.strip())}]"

    def _uncommented(self, key: str, line: str) -> str:
        def without(match: re.Match[str]) -> str:
            if not match[0].startswith("#"):
                return match[0]
            if key not in ("priority", "refactor") and not re.match(_COMMENT, match[0]):
                raise UserError(
                    f"{self._source}: in {key}, YAML would take “{match[0][:40]}” for a comment.",
                    "Put the value in quotes, or a space after the # if it is one.",
                )
            return ""

        return re.sub(rf"(?<![^\s\[,]){_QUOTED}|(?<![^\s\[,])#.*", without, line).strip()


def _lines(value: str) -> list[str]:
    """Less those that hold only a comment."""
    first, *rest = (line.strip() for line in value.split("\n"))
    return [line for line in (first, *(line for line in rest if not line.startswith("#"))) if line]


def _title(value: str) -> str | None:
    """A title or a command has no comment, unless it stands in quotes."""
    if re.match(r" *\n\s*- ", value) or re.fullmatch(rf"\s*{_QUOTED}(?: +{_COMMENT})?(?:\n *(?:#.*)?)* *", value):
        return None
    return _quoted(" ".join(_lines(value)))


def _name(value: str) -> str:
    """A list or a mapping where a name should be is left as one, to be refused."""
    return value if re.search(r"^\s*\[[^\]]*\]+\s*$|:(?:\s|$)", value) else _quoted(value)


def _quoted(value: str) -> str:
    value = value.strip()
    return value if re.fullmatch(rf"|~|null|{_QUOTED}", value) else "'" + value.replace("'", "''") + "'"


def _key(written: str) -> str:
    letters = re.sub(r"[-_ ]", "", written.lower())
    return _OTHER_NAMES.get(letters, letters)


@cache
def _is_near_miss(key: str) -> bool:
    import difflib

    return bool(difflib.get_close_matches(key, TICKET_KEYS[1:], cutoff=0.78)) and key not in ("writer", "accepted")
