"""What may not land or leave. Every function here raises if it cannot tell, and then nothing may pass."""

from collections.abc import Sequence

from towpath.core import Ticket, editing
from towpath.git import Repo
from towpath.git.commit_messages import landing_message
from towpath.git.remote_refs import RemoteRefs
from towpath.model import Objection, Settings, replace, storable
from towpath.model.work import TICKET_ID
from towpath.scanning import copied_files, false_alarms, history, own_work, replacement, scanner
from towpath.scanning.copied_secrets import NONE, Known
from towpath.scanning.false_alarms import allow
from towpath.scanning.history import Commit
from towpath.scanning.inspection import Inspection
from towpath.scanning.scanner import redact

__all__ = [
    "allow",
    "fit_to_leave",
    "inspect",
    "inspect_history",
    "inspect_id",
    "inspect_text",
    "inspect_ticket",
    "redact",
]


def inspect(repo: Repo, settings: Settings, parent: str, commit: str, *, allow_large: bool = False) -> list[Objection]:
    """Objections to what `commit` adds to `parent`, and to the commits between them."""
    inspection = Inspection(repo, settings, allow_large=allow_large)
    edits = history.between(repo.git, parent, commit)
    commits = history.messages(repo.git, commit, [parent])
    if settings.land != "pull-request" and settings.merge.history == "merge":  # the side may hold what the merge lacks
        commits[:-1] = history.with_edits(repo.git, commits[:-1])
    offences = inspection.offences([Commit(commit, edits=edits), *commits])
    return inspection.shown([*offences, *inspection.too_many([edit.path for edit in edits if edit.is_new])])


def inspect_ticket(repo: Repo, settings: Settings, ticket: Ticket) -> list[Objection]:
    """Objections to landing that the candidate's own commit does not show."""
    known = copied_files.secrets(repo, settings)
    found = inspect_id(repo, ticket.id, ticket.title, known)
    if settings.land == "pull-request":  # the message was made inert, which could hide a secret
        found += inspect_text(repo, "the commit's message", landing_message(ticket), known)
    was_asked = any(doubt.kind == "other_branch" for doubt in ticket.change.doubts)
    return found + ([] if settings.land == "local" or was_asked else _inspect_origin(repo, settings, ticket))


def _inspect_origin(repo: Repo, settings: Settings, ticket: Ticket) -> list[Objection]:
    """An agent that picked from the person's branches or stash would publish that with the ticket."""
    assert ticket.work is not None
    there = [*RemoteRefs(repo, settings.remote).known("", checkpoints=False), ticket.work.base]
    paths = own_work.alone(repo.git, settings, ticket.id, ticket.work.head, ticket.work.base, there).without
    what, allowed = f"from a commit of yours that {settings.remote} does not have", false_alarms.allowed(repo)
    prints = {false_alarms.fingerprint("unpushed", path, ticket.patch): redact(path) for path in paths}
    return [Objection("unpushed", path, 0, what, each) for each, path in prints.items() if each not in allowed]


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


def inspect_text(repo: Repo, label: str, text: str, known: Known = NONE) -> list[Objection]:
    """`label` takes the place of a path."""
    allowed, seen = false_alarms.allowed(repo), scanner.read("", [storable(text)], known)
    found = [objection for objection in scanner.objections(label, seen) if objection.fingerprint not in allowed]
    shown = redact(scanner.hide(label, (hit.value for hit in seen.hits))) if found else ""
    return [replace(objection, path=shown) for objection in found]


def inspect_id(repo: Repo, ticket_id: str, title: str, known: Known) -> list[Objection]:
    """An id names refs. One that was made from a title holds that title's secret in a form that no scanner knows."""
    found = {value: f"a secret of {file}" for value, file in known.items() if editing.is_in_id(value, ticket_id)}
    found |= {hit.value: hit.what for hit in scanner.scan("", title) if editing.is_in_id(hit.value, ticket_id)}
    found |= {hit.value: hit.what for hit in scanner.scan("", ticket_id)}
    prints = {false_alarms.fingerprint("secret", TICKET_ID, value): what for value, what in found.items()}
    allowed = false_alarms.allowed(repo) if prints else ()
    return [Objection("secret", TICKET_ID, 0, what, each) for each, what in prints.items() if each not in allowed]
