"""Answers an agent's request for permission, from the settings. What no rule allows is refused.

A rule is `Tool` or `Tool(PATTERN)`, as in `Bash(npm *)` or `Edit(//srv/cache/**)`.
"""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from towpath.model import globs

TOOLS = ("Bash", "Edit", "Read", "WebFetch", "Other")
_RULE = re.compile(r"(\w+)(?:\((.*)\))?", re.DOTALL)
_HARMLESS_REDIRECT = re.compile(r"(?:\d|&)?>\s*(?:&\d|/dev/null)(?![^\s;&|])")
_REACHES_OUT = re.compile(r"(?:^|=|^-\w+)[/~]|(?:^|[/=])\.\.(?:/|$)|[${]|^--(?:output|open-files|exec)|^-O")


class ToolRequest(NamedTuple):
    """`subjects` is one command, or paths: from the checkout's root, or absolute where they are outside it."""

    tool: str
    subjects: tuple[str, ...]


class Policy(NamedTuple):
    allow: tuple[str, ...]
    deny: tuple[str, ...]
    writes: bool
    is_confined: bool
    commands: tuple[str, ...]  # the starts of those that are allowed on paths in the checkout
    never: tuple[str, ...]  # the starts of those that only their own rule in `allow` lets through
    checkout: str = ""


class Denial(NamedTuple):
    """What would allow it: these rules added to `allow`, or taken from `deny`."""

    key: str
    rules: tuple[str, ...]

    def way(self, table: str) -> str:
        shown = ", ".join(json.dumps(rule) for rule in self.rules)
        return f"add {shown} to {table}.allow" if self.key == "allow" else f"remove {shown} from {table}.deny"


def is_rule(text: str) -> bool:
    found = _RULE.fullmatch(text)
    return found is not None and found[1] in TOOLS


def matches(rule: str, tool: str, subject: str) -> bool:
    """In a command `*` stands for anything, and a final ` *` or `:*` also for nothing."""
    found = _RULE.fullmatch(rule)
    if not found or found[1] != tool:
        return False
    if found[2] is None:
        return True
    if tool in ("Edit", "Read"):
        is_absolute = found[2].startswith("//")
        return is_absolute == subject.startswith("/") and globs.covers([globs.tidy(found[2])], subject.lstrip("/"))
    pattern = re.sub(r"[\[?]", r"[\g<0>]", re.sub(r":\*$", " *", found[2]))
    return fnmatchcase(subject, pattern) or fnmatchcase(subject, pattern.removesuffix(" *"))


def refusal(request: ToolRequest, policy: Policy) -> Denial | None:
    if request.tool == "Bash":
        return _for_command("".join(request.subjects), policy)
    tool, subjects = request.tool, request.subjects or ("",)
    if denying := tuple(rule for rule in policy.deny if any(matches(rule, tool, each) for each in subjects)):
        return Denial("deny", denying)
    left = [
        each for each in subjects if not _is_allowed(policy.allow, tool, each) and not _is_usual(tool, each, policy)
    ]
    if not left:
        return None
    if tool in ("Edit", "Read") and all(left):
        return Denial(
            "allow", tuple(f"{tool}(/{path})" if path.startswith("/") else f"{tool}({path})" for path in left)
        )
    return Denial("allow", (tool,))


def _is_allowed(rules: Sequence[str], tool: str, subject: str) -> bool:
    return any(matches(rule, tool, subject) for rule in rules)


def _is_usual(tool: str, path: str, policy: Policy) -> bool:
    is_inside = bool(path) and not path.startswith("/") and ".git" not in path.split("/")
    return (tool == "Read" or (tool == "Edit" and policy.writes)) and (is_inside or policy.is_confined)


def _for_command(command: str, policy: Policy) -> Denial | None:
    parts = _simple_commands(command)
    rough = [" ".join(piece.split()) for piece in re.split(r"[;&|\n()`]", command)]
    for text in (command, *rough, *map(" ".join, parts or ())):
        if denying := tuple(rule for rule in policy.deny if matches(rule, "Bash", text)):
            return Denial("deny", denying)
        for rule in (f"Bash({start} *)" for start in policy.never):
            if matches(rule, "Bash", text) and rule not in policy.allow:
                return Denial("allow", (rule,))
    if policy.is_confined or {"Bash", "Bash(*)", f"Bash({command})"} & {*policy.allow}:
        return None
    if not parts:
        return Denial("allow", ("Bash",))
    needed = tuple(dict.fromkeys(_rules_needed(parts, policy)))
    return Denial("allow", needed) if needed else None


def _rules_needed(parts: list[list[str]], policy: Policy) -> Iterator[str]:
    starts = [shlex.split(start) for start in policy.commands]
    root = re.compile(rf"(?:^|(?<==)){re.escape(policy.checkout)}(?=/|$)" if policy.checkout else "(?!)")
    for words in parts:
        rests = (
            [root.sub(".", word) for word in words[len(start) :]] for start in starts if words[: len(start)] == start
        )
        stays_inside = any(not any(map(_REACHES_OUT.search, rest)) for rest in rests) and words != ["cd"]
        if not stays_inside and not _is_allowed(policy.allow, "Bash", " ".join(words)):
            yield f"Bash({words[0]} *)"


def _simple_commands(command: str) -> list[list[str]] | None:
    """The words of each, or None where the shell would do more than run them in turn: redirect or substitute."""
    if re.search(r"`|\$[('\"]|\\\n", command):
        return None
    lexer = shlex.shlex(_HARMLESS_REDIRECT.sub(" ", command), posix=True, punctuation_chars="();<>|&\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t", True, ""
    parts: list[list[str]] = [[]]
    try:
        for word in lexer:
            if not word or word.strip("();<>|&\n"):
                parts[-1].append(word)
            elif word.strip("\n") in ("", ";", "&&", "||", "|") and "#" not in command:
                parts.append([])
            else:
                return None
    except ValueError:
        return None
    return None if "#" in command and "\n" in command else [words for words in parts if words]
