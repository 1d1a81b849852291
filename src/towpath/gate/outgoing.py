"""What may not land or leave. Every function here raises if it cannot tell, and then nothing may pass."""

from collections.abc import Sequence

from towpath.gate import false_alarms, history, reading, replacement
from towpath.gate.false_alarms import allow
from towpath.gate.history import Commit
from towpath.gate.inspection import Inspection
from towpath.gate.reading import redact
from towpath.git.repo import Repo
from towpath.model.objection import Objection
from towpath.model.record import replace
from towpath.model.settings import Settings
from towpath.model.text import storable

__all__ = ["allow", "fit_to_leave", "inspect", "inspect_history", "inspect_text", "redact"]


def inspect(repo: Repo, settings: Settings, parent: str, commit: str, *, allow_large: bool = False) -> list[Objection]:
    """Objections to what `commit` adds to `parent`, and to the messages between them."""
    inspection = Inspection(repo, settings, allow_large=allow_large)
    edits = history.between(repo.git, parent, commit)
    offences = inspection.offences([Commit(commit, edits=edits), *history.messages(repo.git, commit, [parent])])
    return inspection.shown([*offences, *inspection.too_many([edit.path for edit in edits if edit.is_new])])


def inspect_history(repo: Repo, settings: Settings, commit: str, known: Sequence[str]) -> list[Objection]:
    """Secrets, personal data and `copy` paths in all that is reachable from `commit` and not from `known`."""
    inspection = Inspection(repo, settings, allow_large=True)
    commits = history.walk(repo.git, commit, known)
    return inspection.shown(inspection.offences(commits), commits[-1].id) if commits else []


def fit_to_leave(
    repo: Repo,
    settings: Settings,
    checkpoint: str,
    known: Sequence[str],
    *,
    withhold: Sequence[str] = (),
    allow_large: bool = False,
) -> tuple[str, list[Objection]]:
    """The checkpoint if it is clean, else a replacement that is, which is the same each time and has no ref.

    `withhold` names files or folders to leave out whatever they hold. They raise no objection of their own.
    """
    inspection = Inspection(repo, settings, allow_large=allow_large)
    commit = repo.git.out("rev-parse", "--verify", f"{checkpoint}^{{commit}}")
    return replacement.fit_to_leave(repo.git, settings, inspection, commit, known, withhold)


def inspect_text(repo: Repo, label: str, text: str) -> list[Objection]:
    """`label` takes the place of a path."""
    allowed, seen = false_alarms.allowed(repo), reading.read("", [storable(text)])
    found = [objection for objection in reading.objections(label, seen) if objection.fingerprint not in allowed]
    shown = redact(reading.hide(label, (hit.value for hit in seen.hits))) if found else ""
    return [replace(objection, path=shown) for objection in found]
