"""Commits and their contents, read in a number of git calls that does not grow with their number."""

import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from towpath.git import Git, GitFailed, decode, diffs, encode

_LINKS = re.compile(r"\A(?:(?:tree|parent) [0-9a-f]+\n)+")
_BATCH_BYTES = 32_000_000
_FEW, _SMALL = 50, 1_000_000  # more would keep the shared reader from others


class Edit(NamedTuple):
    """One path in one commit. `blob` is empty where it is deleted or a submodule; `earlier` has the parents' blobs."""

    path: str
    blob: str
    earlier: tuple[str, ...]
    is_new: bool


class Commit(NamedTuple):
    id: str
    parents: tuple[str, ...] = ()
    message: str = ""
    edits: Sequence[Edit] = ()
    header: str = ""  # who made it, and all else but its tree and parents


def _lines(words: Iterable[str]) -> bytes:
    return encode("".join(f"{word}\n" for word in words))


def messages(git: Git, tip: str, known: Sequence[str]) -> list[Commit]:
    """Parents first, without edits. A known revision that this clone lacks excuses nothing."""
    if len(known) == 1:  # a landing is one commit, for which no walk is needed
        with suppress(GitFailed):  # the walk says why
            [(id, data)] = _objects(git, [tip]).values()
            if re.match(rb"tree \w+\nparent %s\nauthor " % re.escape(encode(known[0])), data):
                return [_commit(id, tuple(known), data)]
    return read(git, graph(git, [tip], known))


def graph(git: Git, tips: Sequence[str], known: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """The parents of each commit that `tips` reach and `known` does not, parents first."""
    asked = ("rev-list", "--topo-order", "--reverse", "--parents", *tips, "--ignore-missing", "--stdin", "--")
    rows = git.out(*asked, stdin=_lines(f"^{revision}" for revision in known if revision)).splitlines()
    return {commit: tuple(parents) for commit, *parents in map(str.split, rows)}


def read(git: Git, parents: Mapping[str, tuple[str, ...]]) -> list[Commit]:
    objects = _objects(git, list(parents))
    return [_commit(id, its_parents, objects[id][1]) for id, its_parents in parents.items()]


def _commit(id: str, parents: tuple[str, ...], data: bytes) -> Commit:
    """From the object's own bytes, since `git log` leaves out unknown headers and all that follows a NUL."""
    header, _, message = decode(data).replace("\0", " ").partition("\n\n")
    return Commit(id, parents, message, header=_LINKS.sub("", header))


def _objects(git: Git, names: list[str]) -> dict[str, tuple[str, bytes]]:
    objects = {name: (found.id, found.data) for name in names[:_FEW] if (found := git.find(name, with_data=True))}
    if unread := [name for name in names if name not in objects]:
        output = io.BytesIO(git.run("cat-file", "--batch=%(objectname) %(objectsize)", stdin=_lines(unread)).stdout)
        for name in unread:
            id, _, size = decode(output.readline()).strip().rpartition(" ")
            if not size.isdigit():
                raise GitFailed(["cat-file"], f"{name} cannot be read")
            objects[name] = id, output.read(int(size) + 1)[:-1]
    return objects


def _edits(git: Git, *args: str, stdin: bytes = b"") -> dict[str, list[Edit]]:
    fields = iter(git.fields("diff-tree", "-r", "--raw", "-z", "--no-abbrev", *diffs.EXACT, *args, stdin=stdin))
    found: dict[str, list[Edit]] = {"": []}
    edits = found[""]
    for field in fields:
        if not field.startswith(":"):
            edits = found.setdefault(field.strip(), [])
            continue
        *words, _ = field.lstrip(":").split()
        modes, ids = words[: len(words) // 2], words[len(words) // 2 :]
        *earlier, blob = ("" if mode in (diffs.ABSENT, "160000") else id for mode, id in zip(modes, ids, strict=True))
        edits.append(Edit(next(fields), blob, tuple(filter(None, earlier)), set(modes[:-1]) == {diffs.ABSENT}))
    return found


def between(git: Git, old: str, new: str) -> list[Edit]:
    def blob(mode: str, id: str) -> str:
        return "" if mode in (diffs.ABSENT, "160000") else id

    return [
        Edit(
            c.path, blob(c.new_mode, c.new), tuple(filter(None, [blob(c.old_mode, c.old)])), c.old_mode == diffs.ABSENT
        )
        for c in diffs.changes(git, old, new)
    ]


def walk(git: Git, tip: str, known: Sequence[str]) -> list[Commit]:
    return with_edits(git, messages(git, tip, known))


def with_edits(git: Git, commits: Sequence[Commit]) -> list[Commit]:
    """A merge's edits are the files that it has from none of its parents."""
    edits = _edits(git, "--stdin", "--root", "-c", stdin=_lines(commit.id for commit in commits)) if commits else {}
    return [commit._replace(edits=edits.get(commit.id, ())) for commit in commits]


def sizes(git: Git, blobs: Iterable[str]) -> dict[str, int]:
    wanted = list(dict.fromkeys(blobs))
    if len(wanted) <= _FEW and len(known := {b: f.size for b in wanted if (f := git.find(b))}) == len(wanted):
        return known
    answers = git.out("cat-file", "--batch-check=%(objectsize)", stdin=_lines(wanted)).splitlines() if wanted else []
    if unreadable := [answer for answer in answers if not answer.isdigit()]:
        raise GitFailed(["cat-file"], unreadable[0])
    return dict(zip(wanted, map(int, answers), strict=True))


def contents(git: Git, sized: dict[str, int]) -> Iterator[tuple[str, bytes]]:
    batches: list[list[str]] = []
    room = -1
    for blob, size in sized.items():
        if len(sized) <= _FEW and size < _SMALL and (found := git.find(blob, with_data=True)):
            yield blob, found.data
            continue
        if size > room:
            batches.append([])
            room = _BATCH_BYTES
        batches[-1].append(blob)
        room -= size
    for batch in batches:
        output, place = git.run("cat-file", "--batch=", stdin=_lines(batch)).stdout, 0
        if len(output) != sum(sized[blob] + 2 for blob in batch):
            raise GitFailed(["cat-file"], "an object could not be read whole")
        for blob in batch:
            yield blob, output[place + 1 : place + 1 + sized[blob]]
            place += sized[blob] + 2


def reach(graph: Mapping[str, Sequence[str]], tips: Iterable[str]) -> set[str]:
    found, todo = set(), list(tips)
    while todo:
        if (commit := todo.pop()) in graph and commit not in found:
            found.add(commit)
            todo += graph[commit]
    return found
