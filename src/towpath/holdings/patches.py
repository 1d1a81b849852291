"""Many diffs from one git process."""

import re
from collections.abc import Iterable

from towpath.git import diffs
from towpath.git.diffs import Change
from towpath.git.runner import Git, decode
from towpath.holdings.repository import lines, rows
from towpath.rules.diffs import Reading

Pair = tuple[str, str]  # the older commit, then the newer


def changes(git: Git, asked: Iterable[str]) -> dict[str, list[Change]]:
    """Each line is a commit, or a commit and what to compare it with. One that changes nothing is left out."""
    found: dict[str, list[Change]] = {}
    stdin, options = lines(asked), ("--stdin", "-r", "--raw", "-z", "--no-abbrev", *diffs.EXACT)
    fields = iter(git.fields("diff-tree", *options, stdin=stdin) if stdin else ())
    own: list[Change] = []
    for field in fields:
        if field.startswith(":"):
            old_mode, new_mode, old, new, status = field[1:].split()
            own.append(Change(old_mode, new_mode, old, new, status, next(fields)))
        else:
            own = found[field] = []
    return found


def identities(git: Git, pairs: Iterable[Pair]) -> dict[Pair, str]:
    """Git remembers the parent that a line gave a commit, so each line here compares two trees instead."""
    if not (asked := list(dict.fromkeys(pairs))):
        return {}
    names = (f"{commit}^{{tree}}" for pair in asked for commit in pair)
    trees = rows(git.out("cat-file", "--batch-check=%(objectname)", "--buffer", stdin=lines(names)))
    headings = [f"{old} {new}" for old, new in zip(trees[::2], trees[1::2], strict=True)]
    usable = [heading for heading in dict.fromkeys(headings) if "missing" not in heading]
    output = git.run("diff-tree", "--stdin", "-r", "-p", "-U3", *diffs.EXACT, stdin=lines(usable)).stdout
    _, *parts = re.split(rb"(?m)^([0-9a-f]{40,64} [0-9a-f]{40,64})\n", output)
    ids = {decode(heading): _identity(patch) for heading, patch in zip(parts[::2], parts[1::2], strict=True)}
    return {pair: ids[heading] for pair, heading in zip(asked, headings, strict=True) if ids.get(heading)}


def _identity(patch: bytes) -> str:
    reading = Reading()
    for text in (b"\n" + patch.removesuffix(b"\n")).split(b"\ndiff --git ")[1:]:
        reading.add("", text.split(b"\n"), appended=False)
    return reading.identity


def line_sets(git: Git, blobs: Iterable[str]) -> dict[str, set[bytes]]:
    stdin = lines(dict.fromkeys(blobs))
    output = git.run("cat-file", "--batch", "--buffer", stdin=stdin).stdout if stdin else b""
    found, place = {}, 0
    while place < len(output):
        start = output.index(b"\n", place) + 1
        name, *facts = decode(output[place:start]).split()
        place = start
        if len(facts) == 2:
            place += int(facts[1]) + 1
            found[name] = set(output[start:place].split(b"\n"))
    return found
