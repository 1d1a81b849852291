"""Rough readings of a shell command. None of them is a parser, and nothing's safety rests on them."""

import re
import shlex

from towpath.model import Command, text_of
from towpath.system import host

_INTERPRETER = re.compile(r"(?:\S*/)?(?:(?:ba|z|da)?sh|python[\d.]*|node|ruby|perl|env)")
_QUOTED = r"""'[^']*'|"(?:\\.|[^"\\])*\""""
_HERE_DOCUMENT = r"<<-?\s*\W?(\w+).*?\n\s*\1\b"


def starts_of(command: Command) -> list[str]:
    """The start of each part of a command, by which its variants are known: `pytest`, `npm test`, `uv run pytest`."""
    starts = []
    for piece in re.findall(rf"(?:{_QUOTED}|[<>]&|[^;&|\n])+", text_of(command)):
        piece = re.sub(rf"^\s*(?:\w+=(?:{_QUOTED})\s+)+", "", piece)  # a variable in quotes is for Towpath's own run
        words = piece.split()
        name = r"-m|\w[\w:-]*" if re.search(r"python[\d.]* -m", piece) else r"\w[\w:-]*"
        ends = (place for place, word in enumerate(words) if place and not re.fullmatch(name, word))
        start = " ".join(words[: next(ends, len(words))])
        if _INTERPRETER.fullmatch(start) and len(words) > 1:  # alone it would stand for any program at all
            start = piece.strip() if words[1].startswith("-") else " ".join(words[:2])
        if start:
            starts.append(start)
    return starts


def unwrapped(command: str) -> str:
    """The script of `bash -c SCRIPT`, or else the command itself."""
    try:
        words = shlex.split(command)
    except ValueError:
        return command
    return words[2] if len(words) == 3 and words[0].endswith("sh") and words[1] in ("-c", "-lc") else command


def dies_with_sandbox(command: str) -> bool:
    """Whether it leaves a job in the background. On Linux a sandbox kills that, in silence, as the command returns."""
    bare = re.sub(_QUOTED, "", re.sub(_HERE_DOCUMENT, "", command, flags=re.DOTALL))
    detaches = re.search(r"(?<![&<>|\\])&(?![&>])|\bsetsid\s+(?:-f|--fork)", bare)
    return not host.is_mac() and bool(detaches) and not re.search(r"\b(?:wait|p?kill)\b", bare)
