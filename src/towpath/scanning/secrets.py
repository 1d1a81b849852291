"""Secrets that have no vendor's prefix, known by the name they are given, and how to tell one from a placeholder."""

import base64
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from towpath.scanning import file_kinds


class Hit(NamedTuple):
    """`written` is the value as the text spells it, which differs when it is encoded. `what` is never from the text."""

    line: int
    what: str
    value: str
    written: str

    def __repr__(self) -> str:
        return f"Hit({self.line}, {self.what!r})"


_NAMED = re.compile(
    r"""(?=[pstakc_-])(?: (?P<password> pass(?:word|wd|phrase) | [_-](?:pass|pwd) | (?<![a-z])pwd )
        | secret | token | credentials?
        | (?:api|access|private|auth|app|account|client|master|signing|encryption|license|service|admin)[_.-]?key )
    (?: [_-]?(?:key|base|value|string|prod|production|live|\d) ){0,2}
    (?: \\?["']\]? )? [ \t]{0,40}
    (?: (?::[ ]?&?\w{1,12}[ ]?|[ ]string[ ])?= | := | => | : | (?<=["'])(?P<comma>,) | (?P<tag>>) ) [ \t]{0,40}
    (?: [bru]?\\?(?P<quote>["'`]) (?P<quoted>[^\s"'`\\]{8,400}) \\?(?P=quote)
      | (?P<bare>[^\s"'`\\<>(),;\[\]{}]{8,400}+) (?=[\s;<"']|$) )""",
    re.VERBOSE | re.IGNORECASE,
)
_NOT_SECRET = re.compile(r"(?:public|publishable|page|next|continuation|sync|csrf|xsrf)[_-]?$", re.IGNORECASE)
_IN_URL = re.compile(r"://[^\s:/@\"'<>]{0,100}:(?P<value>[^\s/@\"'<>]{6,200})@(?P<host>[\w.-]+)")
_IN_COMMAND = re.compile(
    r"(?=[ic])(?:identified by |curl [^\n]{0,200}?(?:-u|--user) ['\"]?[^\s:]{1,80}:)['\"]?([^\s'\"]{8,200})", re.I
)
_IN_HEADER = re.compile(r"(?:Bearer|bearer|Basic|: [Tt]oken) ([\w.~+/=-]{20,2000})")
# Common keys that one scanner or the other misses, always or for some draws.
PREFIXED = {
    "an AWS access key": re.compile(r"A[KS]IA(?<![A-Za-z0-9+/]....)[A-Z0-9]{16}(?![A-Za-z0-9+/])"),
    "a GitHub token": re.compile(r"github_pat_\w{60,}"),
    "an Anthropic key": re.compile(r"sk-ant-[\w-]{40,}"),
    "an OpenAI key": re.compile(r"sk-(?:proj|svcacct|admin)-[\w-]{40,}"),
    "a Google API key": re.compile(r"AIza(?<![A-Za-z0-9+/]....)[\w-]{35}(?![\w+/-])"),
    "an npm token": re.compile(r"npm_[A-Za-z0-9]{36}\b"),
    "a Hugging Face token": re.compile(r"hf_[A-Za-z]{34}\b"),
}
_FIRST_ARGUMENT = re.compile(r"\(\s*[\"'][\w.-]*$")
_BASE64_RUN = re.compile(r"[A-Za-z0-9+/]{200}")
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:(?!-----).){0,200}?[A-Za-z0-9+/]{60}"
    r"(?:(?!-----).){0,20000}(?:-----END [A-Z0-9 ]{1,40}-----)?",
    re.DOTALL,
)
_PLACEHOLDER = re.compile(
    r"example|sample|dummy|fake|mock|test|demo|your|change.?(?:me|it|this)|replace|place.?holder|redacted|insecure"
    r"|secret|passw|p[a@][s$]{2}w[o0]rd|hunter2|default|invalid|wrong|foobar|qwerty|deadbeef|abc123|123456|abcdef"
    r"|x{4}|\*{3}|\.{3}|…|(.)\1{5}",
    re.IGNORECASE,
)
_REFERENCE = re.compile(
    r"\$[{(]|\{\{|\{\w*\}|[#%]\{|%\(|^%\w+%?$|^\$[A-Za-z_]+\d?$|^<.*>$|^\[.*\]$|://|^[.~]{0,2}/[\w.-]+/|^arn:|^ENC\["
    r"|^\$(?:2[abxy]|argon2\w*|[156y]|pbkdf2[\w-]*)\$|^(?:pbkdf2|scrypt|sha\d+)[_:$-]|^pk_|^0x[0-9a-fA-F]{40}$"
    r"|^[\^~<>=v]{0,2}\d+\.\d+\.|\[\w-\w|^[A-Za-z_]\w+(?:\.[A-Za-z_][a-z_]+\d?)+$"
)
_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])")
_UNSPEAKABLE = re.compile(r"[^aeiouy]{5}|^[^aeiouy]+$|q[^ul]|[jvwxz][^aeiouyhnprst]|[^aeioubdnr]j", re.IGNORECASE)
_LOCAL_HOST = re.compile(r"[^.]*|127\.[\d.]+|0\.0\.0\.0|(?:.*\.)?(?:example(?:\.\w+)?|test|invalid|localhost)")


def is_placeholder(value: str) -> bool:
    counting = sum(ord(after) - ord(before) == 1 for before, after in pairwise(value))
    return bool(_PLACEHOLDER.search(value) or _REFERENCE.search(value)) or counting > len(value) * 0.4


def looks_random(value: str) -> bool:
    """Whether a machine drew it, as far as spelling can tell."""
    if re.fullmatch(r"[0-9a-fA-F-]+", value):
        return len(set(value)) > 7 and not value.replace("-", "").isdigit()
    letters = sum(map(str.isalnum, value))
    in_words = sum(len(word) for word in _WORD.findall(value) if not _UNSPEAKABLE.search(word))
    kinds = sum(any(map(test, value)) for test in (str.islower, str.isupper, str.isdigit))
    is_identifier = re.fullmatch(r"[a-z\d]{1,9}(?:[_.:/-][a-z\d]{1,9})+|[A-Z\d]{1,9}(?:_[A-Z\d]{1,9})+", value)
    return value.isascii() and kinds > 1 and in_words < letters * 0.6 and not is_identifier


def is_drawn(key: str) -> bool:
    """Whether what has a vendor's prefix is more than an illustration of one."""
    return len(set(key)) > 9 and not re.search(
        r"(?i)(.)\1{7}|example|your.?(?:api|key|token)|placeholder|12345678", key
    )


def _is_key(value: str) -> bool:
    return len(value) >= 16 and not is_placeholder(value) and looks_random(value)


def _is_password(value: str, *, made_up_here: bool) -> bool:
    """People choose passwords like `Winter2031!`, and so do the authors of tests. There, only a random one counts."""
    if is_placeholder(value):
        return False
    if made_up_here:
        return len(value) >= 12 and looks_random(value)
    has_both = any(map(str.isalpha, value)) and any(map(str.isdigit, value))
    is_identifier = re.fullmatch(r"[A-Z\d]+(?:_[A-Z\d]+)+", value)
    return (has_both and not is_identifier) or (len(value) >= 12 and looks_random(value))


def _basic_password(encoded: str) -> str | None:
    """Base64 makes even `user:password` look random. A key may stand in the user's place."""
    try:
        user, colon, password = base64.b64decode(encoded, validate=True).decode().partition(":")
    except ValueError:
        return None
    return (user if _is_key(user) else password) if colon else None


def _named(path: str, text: str, is_sample: bool) -> Iterator[tuple[int, str, str]]:
    allows_bare = file_kinds.has_bare_values(path)
    for match in _NAMED.finditer(text):
        value = match["quoted"] or match["bare"]
        if _NOT_SECRET.search(text, max(0, match.start() - 14), match.start()):
            continue
        if match["comma"] and not _FIRST_ARGUMENT.search(text, max(0, match.start() - 80), match.start()):
            continue
        may_be_code = bool(match["bare"]) and not (allows_bare or match["tag"])
        if may_be_code and re.search(r"[._]", value):
            continue
        if not match["password"]:
            if _is_key(value):
                yield match.end(), "a key or token", value
        elif _is_password(value, made_up_here=is_sample or may_be_code):
            yield match.end(), "a password", value


def _found(path: str, text: str) -> Iterator[tuple[int, str, str]]:
    is_sample = file_kinds.is_sample(path)
    for match in _IN_URL.finditer(text):
        if _is_password(match["value"], made_up_here=is_sample or bool(_LOCAL_HOST.fullmatch(match["host"]))):
            yield match.start(), "a password in a URL", match["value"]
    for match in _PRIVATE_KEY.finditer(text):
        yield match.start(), "a private key", match[0]
    for what, pattern in PREFIXED.items():
        yield from ((match.start(), what, match[0]) for match in pattern.finditer(text) if is_drawn(match[0]))
    if file_kinds.is_lock_file(path):
        return
    yield from _named(path, text, is_sample)
    for match in _IN_COMMAND.finditer(text):
        if _is_password(match[1], made_up_here=is_sample):
            yield match.start(), "a password", match[1]
    for match in _IN_HEADER.finditer(text):
        password = _basic_password(match[1]) if match[0].startswith("Basic") else None
        if _is_key(match[1]) if password is None else _is_password(password, made_up_here=is_sample):
            yield match.start(), "an authorization header", match[1]


def located(text: str, found: list[tuple[int, str, str, str]]) -> list[Hit]:
    """Hits from (offset, what, value, written)."""
    hits, line, reached = [], 1, 0
    for offset, what, value, written in sorted(found):
        line += text.count("\n", reached, offset)
        reached = offset
        hits.append(Hit(line, what, value, written))
    return hits


def _is_chance(line: str, hit: Hit) -> bool:
    """In enough base64, such as an embedded image, any short prefix turns up. And code that reads keys has none."""
    if hit.value.startswith("-----BEGIN"):
        return not re.search(r"[A-Za-z0-9+/]{40}", hit.value)
    if hit.written != hit.value or not re.fullmatch(r"[A-Za-z0-9+/]{1,100}", hit.value):
        return False
    places = [match.span() for match in re.finditer(re.escape(hit.value), line)]
    return bool(places) and all(_BASE64_RUN.search(line, max(0, end - 200), start + 200) for start, end in places)


def find(path: str, text: str, by_vendor: list[Hit]) -> list[Hit]:
    """A scanner's hits and those of the rules here, with each secret named once."""
    lines = dict(enumerate(text.split("\n"), 1)) if by_vendor else {}
    by_vendor = [hit for hit in by_vendor if not _is_chance(lines.get(hit.line, ""), hit)]
    hits = {(hit.line, hit.value): hit for hit in by_vendor}
    on_line: dict[int, list[Hit]] = {}
    for hit in by_vendor:
        on_line.setdefault(hit.line, []).append(hit)
    for hit in located(text, [(offset, what, value, value) for offset, what, value in _found(path, text)]):
        if not any(hit.value in other.written or other.written in hit.value for other in on_line.get(hit.line, ())):
            hits.setdefault((hit.line, hit.value), hit)
    return sorted(hits.values())
