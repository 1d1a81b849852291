"""Which branches reached the base as other commits: squashed, rebased or picked.

All branches are tried together, with a fixed number of git processes, and each test passes on only what it could
not settle:

1. The base has every changed file just as the branch has it (yes), or just as the branch found it (no).
2. Merging the branch would change nothing.
3. The base once took the same patch, whole or commit by commit, and has not reverted it. Whitespace counts.

A branch that changes nothing in the end proves nothing: its commits may hold a file that they add and then delete.
"""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from towpath.git import Git, decode, diffs
from towpath.git.diff_text import DiffSummary
from towpath.git.diffs import FileChange
from towpath.unsaved.graph import Graph
from towpath.unsaved.repository import Repository, lines, rows

_MOST_SEARCHED = 5000
Pair = tuple[str, str]  # the older commit, then the newer


class _Branch(NamedTuple):
    tip: str
    fork: str
    commits: list[str]
    paths: frozenset[str] = frozenset()


def absorbed(repository: Repository, ahead: Graph, tips: Iterable[str], base: str) -> set[str]:
    """`ahead` has the commits of `tips` that `base` lacks."""
    git = repository.git
    branches = [branch for tip in tips if (branch := _branch(git, ahead, tip, base))]
    changes = _changes_of(git, [f"{branch.tip} {branch.fork}" for branch in branches])
    entries = _entries(git, base) if changes else {}
    found, unsettled = set(), []
    for branch in branches:
        own = changes.get(branch.tip, [])
        if all(entries.get(change.path) == _entry(change.old_mode, change.old) for change in own):
            continue
        if all(entries.get(change.path) == _entry(change.new_mode, change.new) for change in own):
            found.add(branch.tip)
        else:
            unsettled.append(branch._replace(paths=frozenset(change.path for change in own)))
    if unsettled:
        hopeful = _may_add_nothing(git, {branch.tip: changes[branch.tip] for branch in unsettled}, entries)
        found |= _add_nothing(repository, [branch for branch in unsettled if branch.tip in hopeful], base)
        found |= _were_applied(git, ahead, [branch for branch in unsettled if branch.tip not in found], base)
    found -= _went_on(repository, ahead, [b for b in branches if b.tip in found and len(b.commits) > 2], changes, base)
    # A branch that merged the base back in, after its work had arrived there, differs from it in nothing.
    for branch in branches:
        sides = {parent for parent in ahead.parents[branch.tip] if parent in ahead}
        if branch.tip not in changes and len(ahead.parents[branch.tip]) > 1:
            found |= {branch.tip} if absorbed(repository, ahead, sides, base) >= sides else set()
    return found


def _branch(git: Git, ahead: Graph, tip: str, base: str) -> _Branch | None:
    commits, edges, capped = ahead.reach(tip)
    if capped or not edges:
        return None
    fork = edges.pop() if len(edges) == 1 else git.maybe("merge-base", base, tip)
    is_on_top = fork == base and len(ahead.parents[tip]) == 1  # the base has not moved, so it has taken nothing
    return _Branch(tip, fork, commits) if fork and not is_on_top else None


def _went_on(
    repository: Repository, ahead: Graph, branches: list[_Branch], changes: dict[str, list[FileChange]], base: str
) -> set[str]:
    """Those whose last commits cancel out, and were made too late to have been part of what arrived."""
    trees = repository.resolve_all(f"{commit}^{{tree}}" for branch in branches for commit in branch.commits)
    found = set()
    for tip, fork, commits, _ in branches:
        last, *earlier = (tree for tree, _ in groupby(trees.get(f"{commit}^{{tree}}") for commit in commits))
        if last in earlier:
            paths = [change.path for change in changes[tip][:100]]
            asked = ("rev-list", "-1", f"--min-age={ahead.times[tip]}", f"{fork}..{base}", "--", *paths)
            found |= {tip} if repository.git.out("--literal-pathspecs", *asked) else set()
    return found


def _entry(mode: str, blob: str) -> str | None:
    return None if mode == diffs.ABSENT else f"{mode} {blob}"


def _entries(git: Git, commit: str) -> dict[str, str]:
    listed = (entry.split("\t", 1) for entry in git.fields("ls-tree", "-r", "-z", "--full-tree", commit))
    return {path: f"{head[:6]} {head.rsplit(' ', 1)[1]}" for head, path in listed}


def _may_add_nothing(git: Git, changes: dict[str, list[FileChange]], entries: dict[str, str]) -> set[str]:
    """Trial merges are dear. None is needed where the base left a file alone, or lacks a line that one gained."""
    samples: dict[str, tuple[str, str, str] | None] = {}
    for tip, own in changes.items():
        differing = [c for c in own if entries.get(c.path) != _entry(c.new_mode, c.new) and c.path in entries]
        if all(entries[c.path] != _entry(c.old_mode, c.old) for c in differing):
            samples[tip] = next(((c.old, c.new, entries[c.path].split()[1]) for c in differing), None)
    texts = _line_sets(git, (blob for blobs in samples.values() for blob in blobs or ()))

    def has_gained_lines(old: str, new: str, now: str) -> bool:
        return texts.get(new, set()) - texts.get(old, set()) <= texts.get(now, set())

    return {tip for tip, blobs in samples.items() if blobs is None or has_gained_lines(*blobs)}


def _add_nothing(repository: Repository, branches: list[_Branch], base: str) -> set[str]:
    """A merge driver such as `ours` makes any work look merged, so each is made to report a conflict."""
    if not branches:
        return set()
    drivers = [key for key in repository.config if re.fullmatch(r"merge\..+\.driver", key)]
    settings = [
        *(f"{key}=false" for key in drivers),
        "merge.renormalize=false",
        "merge.default=text",
        "core.fsync=none",
    ]
    with repository.spare_objects() as env:
        git = repository.git.using(**env)
        args = (*(word for pair in settings for word in ("-c", pair)), "merge-tree", "--stdin", "--no-messages")
        done = git.run(*args, "--name-only", stdin=lines(f"{base} {branch.tip}" for branch in branches), check=False)
    clean_and_same = f"1\0{repository.git.out('rev-parse', f'{base}^{{tree}}')}"
    results = zip(branches, decode(done.stdout).split("\0\0"), strict=False)
    return {branch.tip for branch, result in results if result == clean_and_same}


def _were_applied(git: Git, ahead: Graph, branches: list[_Branch], base: str) -> set[str]:
    if not branches:
        return set()
    forks = {branch.fork for branch in branches}
    history = rows(git.out("rev-list", "--topo-order", f"-{_MOST_SEARCHED}", base))
    age = {commit: number for number, commit in enumerate(history)}
    history = history[: max(age.get(fork, len(age)) for fork in forks)]
    steps = {b.tip: [commit for commit in b.commits if len(ahead.parents[commit]) == 1] for b in branches}
    changes = _changes_of(git, dict.fromkeys((*history, *(step for own in steps.values() for step in own))))
    paths = {commit: frozenset(change.path for change in own) for commit, own in changes.items()}
    by_paths: dict[frozenset[str], list[str]] = {}
    for commit in filter(paths.__contains__, history):
        by_paths.setdefault(paths[commit], []).append(commit)

    # A way in which a branch may have arrived: its patches, each with the base's commits to those files, newest first.
    ways: list[tuple[str, dict[Pair, list[Pair]]]] = []
    for branch in branches:
        whole = {(branch.fork, branch.tip): branch.paths}
        one_by_one = {(ahead.parents[step][0], step): paths[step] for step in steps[branch.tip] if step in paths}
        is_linear = len(steps[branch.tip]) == len(branch.commits)  # a merge may hold changes of its own
        forked = age.get(branch.fork, len(age))
        for parts in (whole, one_by_one) if is_linear and len(one_by_one) > 1 else (whole,):
            way = {
                pair: [(f"{c}^", c) for c in by_paths.get(own, ()) if age[c] < forked] for pair, own in parts.items()
            }
            if all(way.values()) and len({c for rivals in way.values() for c in rivals}) >= len(way):
                ways.append((branch.tip, way))
    ids = _identities(git, (pair for _, way in ways for own, rivals in way.items() for pair in (own, *rivals)))
    ways = [(tip, way) for tip, way in ways if all(ids.get(own, "") in map(ids.get, way[own]) for own in way)]
    reverts = _identities(git, ((new, old) for _, way in ways for old, new in way))

    def stands(own: Pair, rivals: list[Pair]) -> bool:
        return next(ids[c] for c in rivals if ids.get(c, "") in (ids[own], reverts.get((own[1], own[0])))) == ids[own]

    return {tip for tip, way in ways if all(stands(*part) for part in way.items())}


def _changes_of(git: Git, asked: Iterable[str]) -> dict[str, list[FileChange]]:
    """Each line is a commit, or a commit and what to compare it with. One that changes nothing is left out."""
    found: dict[str, list[FileChange]] = {}
    stdin, options = lines(asked), ("--stdin", "-r", "--raw", "-z", "--no-abbrev", *diffs.EXACT)
    fields = iter(git.fields("diff-tree", *options, stdin=stdin) if stdin else ())
    own: list[FileChange] = []
    for field in fields:
        if field.startswith(":"):
            old_mode, new_mode, old, new, status = field[1:].split()
            own.append(FileChange(old_mode, new_mode, old, new, status, next(fields)))
        else:
            own = found[field] = []
    return found


def _identities(git: Git, pairs: Iterable[Pair]) -> dict[Pair, str]:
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
    reading = DiffSummary()
    for text in (b"\n" + patch.removesuffix(b"\n")).split(b"\ndiff --git ")[1:]:
        reading.add("", text.split(b"\n"), appended=False)
    return reading.identity


def _line_sets(git: Git, blobs: Iterable[str]) -> dict[str, set[bytes]]:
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
