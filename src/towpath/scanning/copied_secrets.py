"""Which values of a settings or key file are secret. A port, a host name or a switch is not."""

import base64
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from urllib.parse import quote, unquote

from towpath.scanning import secrets
from towpath.scanning.secrets import Hit

Known = Mapping[str, str]  # a secret value -> the file that it is from
NONE: Known = {}

_KEY_BLOCK = re.compile(r"-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END [A-Z0-9 ]+-----", re.DOTALL)
_PAIR = re.compile(
    r"""(?<![\w.-]) (?P<name>[\w.-]+) ["']?\]? [ \t]* (?: =>|:=|=(?!=|$)|:(?!//)|> ) [ \t]*
    (?: [|>][+-]?\n[ \t]+ )?
    (?: "(?P<double>(?:[^"\\\n]|\\.)*)" | '(?P<single>[^'\n]*)' | (?P<bare>[^\s"'{\[<](?:(?![ \t]\#|</|,[ ]*").)*) )""",
    re.VERBOSE | re.MULTILINE,
)
_DEFINE = re.compile(r"""(\(\s*["'][\w.-]+["'])\s*,""")
_ALONE = re.compile(r"""(?m)^[ \t-]*([^\s"']+)[ \t]*$|"([^\s"]+)"|'([^\s']+)'""")
_SPACED_PASSWORD = re.compile(r"(?:^|\s)(?:password|requirepass)[ \t]+([^\s=:]\S*)")  # as in .netrc
_PGPASS = re.compile(r"(?m)^[^:\s]+:(?:\d+|\*):[^:\s]+:[^:\s]+:(\S+)$")
_SECRET_NAME = re.compile(
    r"(?:pass(?:word|wd|phrase|code)?|pwd|_pw|secrets?|tokens?|credentials?|auth|salt|pepper"
    r"|(?:api|access|private|secret|auth|app|account|master|signing|encryption|license|service|admin)_?keys?)"
    r"(?:_?(?:base|value|string|prod|production|live|dev|test|local|txt|\d+))*$"
)
_PLAIN_NAME = re.compile(
    r"public|publishable|(?:^|_)(?:hosts?|hostname|server|domain|port|region|bucket|name|user|username|email|id|uuid"
    r"|version|release|model|path|dir|file|image|tag|sha|commit|digest|checksum|integrity|fingerprint|arn)$"
)
_PLAIN_VALUE = re.compile(
    r"[\d.:,]{1,15}|\d{1,3}(?:\.\d{1,3}){3}:\d+|(?:[a-z0-9-]+\.)+[a-z]{2,}(?::\d+)?|[\w.+-]+@(?:[a-z0-9-]+\.)+[a-z]{2,}"
    r"|[.~]{0,2}(?:/[a-z0-9_.-]+)+/?|\$\{.*\}|\$\(.*\)|\$[A-Z_]+|\{\{.*\}\}|<.*>|(.)\1+"
    r"|(?i:(?:your|change.?(?:me|it|this)|replace.?me|place.?holder).*|password|postgres|example|disabled|required)"
)
_URL = re.compile(r"[a-z][\w+.:-]*://(?:(?P<user>[^\s:/@]*)(?::(?P<password>\S*))?@)?[^\s/?]*(?P<rest>\S*)")
_RUN = re.compile(r"[\w+/=.~-]{16,}")
_SHORTEST, _DISTINCT = 6, 16  # from that length on, a value turns up nowhere by chance


def in_file(name: str, text: str) -> set[str]:
    """`name` is the file's, which says what a value that stands alone is."""
    found: set[str] = set()
    text = text.replace("\\/", "/")
    for kind, body in _KEY_BLOCK.findall(text):
        if "PRIVATE" in kind:  # the first line is much the same in all keys of one type
            lines = re.findall(r"[A-Za-z0-9+/]{40,}", body.replace("\\n", "\n"))
            found.update(lines[1:] or lines)
    text = _DEFINE.sub(r"\1:", _KEY_BLOCK.sub("", text))
    for value in (*_SPACED_PASSWORD.findall(re.sub(r"(?m)^\s*#.*", "", text)), *_PGPASS.findall(text)):
        found.update(_in_value("password", value))
    found.update(_in_pairs(text))
    for groups in _ALONE.findall(_PAIR.sub("", text)) if not name.endswith((".pub", ".csv", ".sql")) else ():
        found.update(_in_value(name if len(text.split()) == 1 else "", "".join(groups)))
    return found


def _in_pairs(text: str) -> Iterator[str]:
    for pair in _PAIR.finditer(text):
        value = pair["double"] or pair["single"] or (pair["bare"] or "").strip()
        if pair["double"]:
            with suppress(ValueError):
                value = json.loads(f'"{value}"')
        yield from _in_value(pair["name"], value)
        if len(value) < 10_000:  # a connection string, or JSON on one line
            for part in value.split(";") if ";" in value or re.search(r"[\"' ]", value) else ():
                yield from _in_pairs(part)


def _in_value(name: str, value: str) -> Iterator[str]:
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|[.-]", "_", name).lower()
    if url := _URL.fullmatch(value):
        yield from _in_value("password", unquote(url["password"] or ""))
        yield from _in_value("", url["user"] or "")
        path, _, query = url["rest"].partition("?")
        for key, _, part in (pair.partition("=") for pair in query.split("&")):
            yield from _in_value(key, unquote(part))
        if "hook" in f"{name} {value}" or _SECRET_NAME.search(name):
            yield from _in_value("", path.rpartition("/")[2])
    elif len(value) < _SHORTEST or _PLAIN_VALUE.fullmatch(value):
        return
    elif _SECRET_NAME.search(name) or (name.endswith("key") and "public" not in name and re.search(r"\d", value)):
        if len(value) >= 8 or not value.isalpha():
            yield value
            yield from filter(secrets.looks_random, _RUN.findall(value))  # after `Bearer ` or `base64:`
    elif not _PLAIN_NAME.search(name) and not re.search(r"[\s;]", value.removeprefix("Bearer ")):
        yield from filter(secrets.looks_random, _RUN.findall(value))


def _spellings(value: str) -> set[str]:
    encoded = base64.b64encode(value.encode("utf-8", "replace")).decode()
    return {value, quote(value, safe="", errors="replace"), json.dumps(value)[1:-1], encoded.rstrip("=")}


def find(text: str, known: Known) -> list[Hit]:
    found = []
    for value, file in known.items():
        for written in filter(text.__contains__, _spellings(value)):
            pattern = re.escape(written)
            if len(written) < _DISTINCT:
                pattern = rf"(?:(?<![A-Za-z0-9])|(?<=\\[nt])){pattern}(?![A-Za-z0-9])"
            found += [(match.start(), f"a secret of {file}", value, written) for match in re.finditer(pattern, text)]
    return secrets.located(text, found)
