"""Splits a shell script into its commands, each with its text as it was written."""

import re
import shlex

_PIECE = re.compile(
    r"""(?P<comment>(?<![^\s;])\#.*)|(?P<document><<-?[ ]*['"]?(?P<end>\w+)(?s:.*?)(?:\n\s*(?P=end)$|\Z))"""
    r"""|(?P<word>(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|`[^`]*`|[^\s;&|()<'"\\`])+)|&&|\|\||(?s:.)""",
    re.MULTILINE,
)
_OPENERS, _CLOSERS = ("if", "for", "while", "until", "case", "{"), ("fi", "done", "esac", "}")
_LEAD_INS = ("if", "then", "else", "elif", "do", "while", "until", "{", "!")
# Variables, and programs that only start the next one.
_PREFIX = re.compile(
    r"""(?:\w+=(?:'[^']*'|"[^"]*"|[^\s'"])*\s+|(?:time|env|exec|cross-env|timeout \d+\w?|xvfb-run(?: -\S+)*)\s+)*"""
)


def commands(script: str) -> list[str]:
    """Those that must each succeed. A loop, a branch or a pipeline is one."""
    found, blocks, is_start, last = [""], list[str](), True, ""
    for match in _PIECE.finditer(re.sub(r"[ \t]*\\\n\s*", " ", script)):
        piece = match[0]
        if match["comment"] or (piece == "\n" and last in ("|", "||", "&&")):
            continue
        if piece in ("\n", ";", "&&") and not blocks:
            found.append("")
        else:
            found[-1] += piece
        if (is_start and piece in _OPENERS) or piece == "(":
            blocks.append(piece)
        elif blocks and (piece == ")" if blocks[-1] == "(" else is_start and piece in _CLOSERS):
            blocks.pop()
        if piece == "\n" or piece.strip():
            is_start, last = not match["word"] or (is_start and piece in _LEAD_INS), piece
    return [command.strip() for command in found if command.strip()]


def simple_commands(command: str) -> list[str]:
    """Each program's call within one command, from the program's name on."""
    found = [""]
    for match in _PIECE.finditer(command):
        piece = match[0]
        if piece in ("\n", ";", "&&", "||", "|", "(", ")"):
            found.append("")
        elif found[-1] or not (piece.isspace() or piece in (*_LEAD_INS, *_CLOSERS)):
            found[-1] += piece
    return [split_prefix(each.strip())[1] for each in found if each.strip()]


def split_prefix(command: str) -> tuple[str, str]:
    match = _PREFIX.match(command)
    assert match
    return match[0], command[match.end() :]


def is_simple(command: str) -> bool:
    """Then more arguments can be put at its end."""
    return simple_commands(command) == [split_prefix(command)[1]] and "<<" not in command


def joinable(command: str) -> str:
    """So that it means the same between two `&&` in a plain sh. CI stops a loop at its first failure."""
    if any(match[0] == "|" for match in _PIECE.finditer(command)) and not command.startswith("case "):
        return f"bash -eo pipefail -c {shlex.quote(command)}"
    if re.search(r"\[\[|\bsource |<\(|&>|<<|\bpushd ", command):
        return f"bash -ec {shlex.quote(command)}"
    if re.match(r"(?:for|while|until|if|case)\b", command):
        return f"sh -ec {shlex.quote(command)}"
    return f"({command})" if "||" in command else command
