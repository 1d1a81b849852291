"""From what was read to a disposition, its evidence, and one verdict.

Work that is known to be on one disk outranks work that could not be read, and that outranks all that is safe.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import get_args

from towpath.model import count, listed, one_line, replace, spoken, storable
from towpath.unsaved import remedies
from towpath.unsaved.records import ANOTHERS, Convergence, Disposition, Files, Holding, Place, Root, Standing, Verdict

SAFE = ("integrated", "published")
_WORST_FIRST: tuple[Disposition, ...] = ("uncommitted", "local_only", "unknown", "published", "integrated")


def shown(name: str) -> str:
    """A name on one line, with nothing in it that a terminal would obey."""
    if name.isprintable():
        return name
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in storable(name))


def named(paths: Sequence[str], most: int = 3) -> str:
    return listed([*map(shown, paths[:most]), *paths[most:]], most)


def holding(kind: str, name: str, disposition: Disposition, evidence: str, remedy: str = "") -> Holding:
    return Holding(kind, shown(name), disposition, disposition not in SAFE, shown(evidence), remedy)


def unreadable(kind: str, name: str, why: str, remedy: str) -> Holding:
    return holding(kind, name, "unknown", one_line(storable(why), 400), remedy)


def of_root(root: Root, standing: Standing, remedy: str, now: float) -> Holding:
    evidence = "; ".join(filter(None, (_whereabouts(standing, now), root.about)))
    return replace(holding(root.kind, root.name, standing.disposition, evidence, remedy), since=standing.oldest)


def _whereabouts(standing: Standing, now: float) -> str:
    if standing.disposition == "integrated":
        return f"its changes are in {standing.where}" if standing.by_content else f"merged into {standing.where}"
    if standing.disposition == "published":
        return f"its contents are on {standing.where}" if standing.by_content else f"on {standing.where}"
    if standing.disposition == "unknown" or standing.oldest is None:
        return standing.where
    age = f"{spoken(int(now - standing.oldest))} old"
    if standing.capped:
        return f"over {count(standing.unpushed, 'commit')} on no remote, some {age}"
    return f"{count(standing.unpushed, 'commit')} on no remote, {'the oldest ' * (standing.unpushed > 1)}{age}"


def of_checkout(kind: str, place: Place, files: Files, head: Holding | None, now: float) -> Holding:
    """`head` is the holding of its branch or detached commit; there is none before the first commit."""
    asides = [
        *([f"a {files.operation} is in progress"] if files.operation else []),
        *(["its index is locked"] if files.index_locked else []),
    ]
    if files.changed and (files.problem or files.stranded or not files.saved_in):
        evidence = "; ".join(filter(None, (_changes(files, now), *asides, one_line(files.problem))))
        found = holding(kind, place.path, "uncommitted", evidence, remedies.commit(place.path, files))
        return replace(found, since=files.oldest)
    if place.problem == ANOTHERS:  # `git worktree repair` would take it from the original
        aside = "-".join(place.git_dir.rsplit("/", 1))
        return unreadable(kind, place.path, place.problem, remedies.command(("mv", place.git_dir, aside)))
    if place.problem:
        return unreadable(kind, place.path, place.problem, remedies.command(("git", "worktree", "repair", place.path)))
    if files.problem:
        return unreadable(kind, place.path, files.problem, remedies.command(("git", "-C", place.path, "status")))
    state = f"{count(len(files.changed), 'changed file')}, saved in {files.saved_in}" if files.changed else "clean"
    if files.changed and not (head and head.at_risk):
        return holding(kind, place.path, "published", "; ".join((state, *asides)))
    if head is None:
        return holding(kind, place.path, "integrated", "empty, with no commit yet")
    on = f"on {head.identity}" if place.branch else f"detached at {place.head[:10]}"
    found = holding(kind, place.path, head.disposition, "; ".join((f"{state}, {on}: {head.evidence}", *asides)))
    return replace(found, remedy=head.remedy, since=head.since, follows=head.identity)


def _changes(files: Files, now: float) -> str:
    groups = {
        "in conflict": files.conflicted,
        "staged": files.staged,
        "modified": [path for path in files.modified if path not in files.hidden],
        "modified but hidden from git status": files.hidden,
        "untracked": files.untracked,
        "in a submodule that is not checked out": files.stranded,
    }
    parts = [f"{len(paths):,} {label} ({named(paths)})" for label, paths in groups.items() if paths]
    age = [] if files.oldest is None else [f"the oldest change {spoken(int(now - files.oldest))} old"]
    return ", ".join((*parts, *age))


def as_of(fetched_at: float | None, now: float, *, fresh: bool) -> str:
    if fresh:
        return "as the remotes are now"
    return "as of the last fetch" + (f", {spoken(int(now - fetched_at))} ago" if fetched_at else "")


def conclude(holdings: Iterable[Holding], *, fetched: bool, as_of: str, notes: Iterable[str] = ()) -> Convergence:
    ordered = sorted(holdings, key=lambda found: _WORST_FIRST.index(found.disposition))
    counts = Counter(found.disposition for found in ordered)
    verdict: Verdict = "converged"
    if counts["local_only"] or counts["uncommitted"]:
        verdict = "unconverged"
    elif counts["unknown"]:
        verdict = "unknown"
    tallies = {name: counts[name] for name in get_args(Disposition) if counts[name]}
    return Convergence(verdict, ordered, tallies, fetched, as_of, tuple(map(shown, dict.fromkeys(notes))))
