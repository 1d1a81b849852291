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
from typing import NamedTuple

from towpath.git import diffs
from towpath.git.diffs import Change
from towpath.git.runner import Git, decode
from towpath.holdings.graph import Graph
from towpath.holdings.repository import Repository, lines, rows
from towpath.rules.diffs import Reading

_MOST_SEARCHED = 5000


class _Branch(NamedTuple):
    tip: str
    fork: str
    commits: list[str]
    paths: frozenset[str] = frozenset()


def absorbed(repository: Repository, ahead: Graph, tips: Iterable[str], base: str) -> set[str]:
    """`ahead` has the commits of `tips` that `base` lacks."""
    git = repository.git
    branches = [branch for tip in tips if (branch := _branch(git, ahead, tip, base))]
    changes = _changes(git, [f"{branch.tip} {branch.fork}" for branch in branches])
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
        found |= _add_nothing(repository, unsettled, base)
        found |= _were_applied(git, ahead, [branch for branch in unsettled if branch.tip not in found], base)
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
    return _Branch(tip, fork, commits) if fork else None


def _entry(mode: str, blob: str) -> str | None:
    return None if mode == diffs.ABSENT else f"{mode} {blob}"


def _entries(git: Git, commit: str) -> dict[str, str]:
    listed = (entry.split("\t", 1) for entry in git.fields("ls-tree", "-r", "-z", "--full-tree", commit))
    return {path: f"{head[:6]} {head.rsplit(' ', 1)[1]}" for head, path in listed}


def _changes(git: Git, asked: list[str]) -> dict[str, list[Change]]:
    """Each line is a commit, or a commit and what to compare it with. One that changes nothing is left out."""
    found: dict[str, list[Change]] = {}
    options = ("--stdin", "-r", "--raw", "-z", "--no-abbrev", *diffs.EXACT)
    fields = iter(git.fields("diff-tree", *options, stdin=lines(asked)) if asked else ())
    commit = ""
    for field in fields:
        if field.startswith(":"):
            found.setdefault(commit, []).extend(diffs.parse_changes([field, next(fields)]))
        else:
            commit = field
    return found


def _add_nothing(repository: Repository, branches: list[_Branch], base: str) -> set[str]:
    """A merge driver such as `ours` makes any work look merged, so each is made to report a conflict."""
    drivers = [key for key in repository.config if re.fullmatch(r"merge\..+\.driver", key)]
    settings = [*(f"{key}=false" for key in drivers), "merge.renormalize=false", "merge.default=text"]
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
    oldest = git.maybe("merge-base", "--octopus", *{branch.fork for branch in branches})
    history = rows(git.out("rev-list", "--topo-order", f"-{_MOST_SEARCHED}", base, *([f"^{oldest}"] if oldest else [])))
    age = {commit: number for number, commit in enumerate(history)}
    steps = {b.tip: [commit for commit in b.commits if len(ahead.parents[commit]) == 1] for b in branches}
    changes = _changes(git, list(dict.fromkeys((*history, *(step for own in steps.values() for step in own)))))
    paths = {commit: frozenset(change.path for change in own) for commit, own in changes.items()}
    by_paths: dict[frozenset[str] | None, list[str]] = {}
    for commit in filter(paths.__contains__, history):
        by_paths.setdefault(paths[commit], []).append(commit)

    # Each way in which a branch may have arrived is a list of (new, old, commits of the base that may be that patch).
    ways: list[tuple[str, list[tuple[str, str, list[str]]]]] = []
    for branch in branches:
        whole = [(branch.tip, branch.fork, branch.paths)]
        one_by_one = [(step, ahead.parents[step][0], paths[step]) for step in steps[branch.tip] if step in paths]
        is_linear = len(steps[branch.tip]) == len(branch.commits)  # a merge may hold changes of its own
        since = age.get(branch.fork, len(age))
        for patches in (whole, one_by_one) if is_linear and len(one_by_one) > 1 else (whole,):
            way = [(new, old, [c for c in by_paths.get(own, ()) if age[c] < since]) for new, old, own in patches]
            if all(rivals for _, _, rivals in way):
                ways.append((branch.tip, way))
    asked = (line for _, way in ways for new, old, rivals in way for line in (f"{new} {old}", f"{old} {new}", *rivals))
    ids = _patch_ids(git, list(dict.fromkeys(asked)))

    def stands(new: str, old: str, rivals: list[str]) -> bool:
        patch, revert = ids.get(f"{new} {old}"), ids.get(f"{old} {new}")
        return bool(patch) and next((ids[c] for c in rivals if ids.get(c, "") in (patch, revert)), None) == patch

    return {tip for tip, way in ways if all(stands(*patch) for patch in way)}


def _patch_ids(git: Git, asked: list[str]) -> dict[str, str]:
    """Git remembers the parent that a line gave a commit, so each line here compares two trees instead."""
    if not asked:
        return {}
    ends = [line.split() if " " in line else [line, f"{line}^"] for line in asked]
    names = (f"{commit}^{{tree}}" for new, old in ends for commit in (old, new))
    trees = rows(git.out("cat-file", "--batch-check=%(objectname)", "--buffer", stdin=lines(names)))
    pairs = [f"{old} {new}" for old, new in zip(trees[::2], trees[1::2], strict=True)]
    usable = [pair for pair in dict.fromkeys(pairs) if "missing" not in pair]
    output = git.run("diff-tree", "--stdin", "-r", "-p", "-U3", *diffs.EXACT, stdin=lines(usable)).stdout
    _, *parts = re.split(rb"(?m)^([0-9a-f]{40,64} [0-9a-f]{40,64})\n", output)
    ids = {decode(pair): _identity(patch) for pair, patch in zip(parts[::2], parts[1::2], strict=True)}
    return {line: ids[pair] for line, pair in zip(asked, pairs, strict=True) if ids.get(pair)}


def _identity(patch: bytes) -> str:
    reading = Reading()
    for text in re.split(rb"(?m)^(?=diff --git )", patch)[1:]:
        reading.add("", text.split(b"\n")[:-1], appended=False)
    return reading.identity
