"""What clean-up may remove. Each `why_*` gives the reason to keep something, or nothing if there is none."""

from collections.abc import Sequence

from towpath.core import Ticket
from towpath.model import Record, count, globs
from towpath.unsaved.records import Disposal, Files, Holding, Place
from towpath.unsaved.verdict import named, shown

CACHES = frozenset(
    (
        *("node_modules", "bower_components", ".pnpm-store", ".next", ".nuxt", ".svelte-kit", ".turbo", ".angular"),
        *(".parcel-cache", ".vite", ".nyc_output", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"),
        *(".hypothesis", ".tox", ".nox", ".eggs", ".import_linter_cache", ".gradle", ".dart_tool", ".stack-work"),
        *("dist-newstyle", ".zig-cache", "zig-cache", ".sass-cache", ".ccls-cache", "elm-stuff", ".venv"),
    )
)
# A file that a tool leaves at the top of a folder which it can make again, whatever the folder is called.
CACHE_MARKS = frozenset(("CACHEDIR.TAG", "pyvenv.cfg"))
_LITTER = frozenset((".DS_Store", "Thumbs.db", ".coverage", ".eslintcache", ".stylelintcache"))


class Made(Record, frozen=True):
    """What Towpath itself put into a checkout. `until` is when `setup` ended, or 0 if that is not known."""

    copied: tuple[str, ...] = ()
    left: tuple[str, ...] = ()
    until: float = 0.0


def is_cache(name: str, contents: Sequence[str]) -> bool:
    return name in CACHES or name.endswith(".egg-info") or not CACHE_MARKS.isdisjoint(contents)


def is_in_a_cache(path: str) -> bool:
    """By its name alone."""
    return any(is_cache(name, ()) for name in path.split("/")[:-1]) or is_rebuildable(path, 1, Made())


def is_rebuildable(path: str, changed_at: float, made: Made) -> bool:
    """For an untracked file outside any cache. In a folder that `setup` made, only what it wrote itself counts."""
    name = path.rpartition("/")[2]
    if name in _LITTER or name.endswith((".pyc", ".tsbuildinfo")):
        return True
    return changed_at <= made.until and globs.covers(made.left, path)


def setup_ended(ticket: Ticket, noted_at: float) -> float:
    """A checkout's notes are written just before its first agent starts. If they were written again after that
    attempt, their time no longer tells what `setup` made from what an agent wrote."""
    claim = ticket.receipts.stages.get("claim")
    return noted_at if claim and noted_at <= claim.at else 0.0


def why_out_of_bounds(place: Place, *, is_here: bool, own_lock: str | None) -> str:
    """`own_lock` is the reason that Towpath gives for its locks, if this worktree is Towpath's."""
    if place.is_main:
        return "it is the main checkout"
    if is_here:
        return "this command was run from it"
    if place.locked not in (None, own_lock):
        return f"it is locked ({shown(place.locked)})" if place.locked else "it is locked"
    return place.problem


def why_ticket_needs_it(ticket: Ticket, *, is_busy: bool) -> str:
    if not ticket.closed:
        return f"the ticket {ticket.id} is open"
    return f"the engine has not finished with {ticket.id}" if is_busy else ""


def why_files_stay(files: Files) -> str:
    if files.problem:
        return f"it cannot be read: {shown(files.problem)}"
    if files.changed:
        return f"it has {count(len(files.changed), 'uncommitted file')} ({named(files.changed)})"
    if files.operation:
        return f"a {files.operation} is in progress"
    return "its index is locked, so a git command may be running" if files.index_locked else ""


def why_inside_stays(inside: Sequence[Holding]) -> str:
    at_risk = next((holding for holding in inside if holding.at_risk), None)
    if at_risk is None:
        return ""
    within = f" in {at_risk.within}" if at_risk.within not in (None, at_risk.identity) else ""
    return f"it holds the {at_risk.kind} {at_risk.identity}{within}: {at_risk.evidence}"


def why_in_use(users: Sequence[str]) -> str:
    return f"it is in use by {named(users)}" if users else ""


def is_branch_finished(head: Holding, *, is_on_remote: bool, is_base: bool) -> bool:
    """A person's branch that the remote still has may be a long-lived one, merged or not."""
    return head.disposition == "integrated" and not is_on_remote and not is_base


def kept(path: str, reason: str, remedy: str = "") -> Disposal:
    return Disposal("worktree", shown(path), "kept", shown(reason), remedy)
