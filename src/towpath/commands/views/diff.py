"""A ticket's change, file by file."""

from typing import Literal

from towpath.commands.project import Project
from towpath.commands.views import diff_files
from towpath.commands.views.diff_files import File
from towpath.core import Ticket
from towpath.git import Git, landings, merging, snapshots
from towpath.model import Record, UserError, checkpoint_ref, replace

Source = Literal["none", "draft", "work", "landed"]
Extent = Literal["stat", "bounded", "whole"]

# A user's settings must not change what a person approves, nor have a program run on the work's say.
_OPTIONS = ("diff-tree", "-r", "-M", "--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=none")


class Diff(Record, frozen=True, omit_defaults=False):
    """A `draft` is the last checkpoint of an attempt that has not finished. It has no `patch` id."""

    source: Source
    base: str | None = None
    head: str | None = None
    patch: str | None = None
    files: list[File] = []
    total_files: int = 0
    added: int = 0
    removed: int = 0
    truncated: bool = False
    masked: bool = False
    was_rejected: bool = False


def diff(
    project: Project,
    name: str,
    path: str | None = None,
    extent: Extent = "bounded",
    *,
    since_rejection: bool = False,
    reveal: bool = False,
) -> Diff:
    """With `path`, that one file, with the room of all."""
    ticket, git = project.ticket(name), project.repo.git
    source, base, head = _ends(project, ticket)
    if since_rejection:
        base = _as_rejected(project, ticket, base)
    if source == "none":
        return Diff(source)
    every = diff_files.files(git.fields(*_OPTIONS, "--raw", "--numstat", "-z", base, head))
    listed = [file for file in every if path in (None, diff_files.visible(file.path))]
    listed = listed[: diff_files.MOST_FILES] if extent == "bounded" else listed
    hunks = {}
    if extent != "stat" and listed:
        wanted = diff_files.worth_reading(listed) if extent == "bounded" else listed if path else None
        hunks = _text(git, base, head, wanted)
    shown = hunks if reveal else {each: project.mask(ticket).hunks(each, text) for each, text in hunks.items()}
    files = diff_files.with_text(listed, shown, diff_files.MOST_BYTES if extent == "bounded" else None)
    return Diff(
        source,
        base,
        head,
        None if source == "draft" else ticket.patch or None,
        [replace(file, truncated=False) for file in files] if extent == "stat" else files,
        len(every),
        sum(file.added for file in every),
        sum(file.removed for file in every),
        extent == "bounded" and ((path is None and len(files) < len(every)) or any(file.truncated for file in files)),
        shown != hunks,
        ticket.change.rejected is not None,
    )


def _ends(project: Project, ticket: Ticket) -> tuple[Source, str, str]:
    git, work = project.repo.git, ticket.work
    if ticket.landing:
        return ("landed", *ends) if (ends := landings.ends(git, ticket)) else ("none", "", "")
    is_unfinished = ticket.change.is_draft or ticket.job.endswith("-write") or not (work and work.patch)
    is_judged = bool(ticket.question and ticket.patch and not ticket.change.is_draft)
    if is_unfinished and not is_judged and (draft := git.resolve(checkpoint_ref(ticket.id))):
        base = snapshots.trailers_of(git, draft).get("Base")
        base = base or git.maybe("merge-base", draft, work.base if work else project.settings.base_ref)
        if base and not (work and work.patch and git.resolve(f"{draft}^{{tree}}") == work.tree):
            return "draft", base, draft
    return ("work", *ends) if (ends := landings.ends(git, ticket)) else ("none", "", "")


def _as_rejected(project: Project, ticket: Ticket, base: str) -> str:
    """The rejected work on today's base, so that what others have landed since is no part of the difference."""
    git, rejected, whole = project.repo.git, ticket.change.rejected, f"See all its change:  towpath diff {ticket.id}"
    if rejected is None:
        raise UserError(f"You have not sent {ticket.id} back, with `reject` or `tell`.", whole)
    if not git.resolve(f"{rejected.head}^{{commit}}"):
        raise UserError(f"Git no longer has the version of {ticket.id} that you sent back.", whole)
    return base and merging.merge(git, rejected, base, project.settings.merge).tree


def _text(git: Git, base: str, head: str, files: list[File] | None) -> dict[str, str]:
    """Of these files, or with None of all."""
    if files == []:
        return {}
    paths = [f":(literal){path}" for file in files or () for path in (file.path, file.old_path) if path]
    hunks = diff_files.by_path(git.run(*_OPTIONS, "--raw", "-p", "-z", base, head, "--", *paths).stdout)
    return {path: text.decode("utf-8", "backslashreplace") for path, text in hunks.items()}


def sizes(project: Project, tickets: list[Ticket]) -> dict[str, list[File]]:
    """Each ticket's changed files. One call of git serves all that landed as one commit."""
    git = project.repo.git
    commits = {t.landing.commit: t.id for t in tickets if t.landing and landings.is_one_commit(t)}
    asked = (*_OPTIONS, "--raw", "--numstat", "-z", "--diff-merges=first-parent", "--stdin")
    fields = git.fields(*asked, stdin="".join(f"{commit}\n" for commit in commits).encode()) if commits else []
    groups: dict[str, list[str]] = {}
    current: list[str] = []
    for field in fields:
        if field in commits:
            current = groups.setdefault(commits[field], [])
        else:
            current.append(field)
    found = {name: diff_files.files(group) for name, group in groups.items()}
    return found | {t.id: diff(project, t.id, extent="stat").files for t in tickets if t.id not in found}
