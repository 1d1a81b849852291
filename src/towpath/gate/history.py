"""Commits and their contents, read in a number of git calls that does not grow with their number."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from towpath.git import diffs
from towpath.git.runner import Git, GitFailed, decode, encode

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


def _lines(words: Iterable[str]) -> bytes:
    return encode("".join(f"{word}\n" for word in words))


def messages(git: Git, tip: str, known: Sequence[str]) -> list[Commit]:
    """Parents first, without edits. A known revision that this clone lacks excuses nothing."""
    if (found := git.find(tip, with_data=True)) and found.kind == "commit" and found.id not in known:
        header, _, message = found.data.partition(b"\n\n")
        parents = git.parents_of(tip)
        if len(parents) == 1 and list(known) == parents and b"\nencoding " not in header:
            return [Commit(found.id, tuple(parents), decode(message))]
    asked = ("rev-list", "--topo-order", "--reverse", "--no-commit-header", "--encoding=UTF-8")
    layout = "--format=%x00%H %P%n%B"
    excluded = _lines(f"^{revision}" for revision in known if revision)
    output = git.out(*asked, layout, tip, "--ignore-missing", "--stdin", "--", stdin=excluded)
    records = (record.partition("\n") for record in output.split("\0")[1:])
    return [Commit(head.split()[0], tuple(head.split()[1:]), message) for head, _, message in records]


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
    """A merge's edits are the files that it has from none of its parents."""
    commits = messages(git, tip, known)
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
