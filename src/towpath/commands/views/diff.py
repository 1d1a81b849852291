"""A ticket's change, file by file, of bounded size."""

from typing import Literal

from towpath.commands.project import Project
from towpath.commands.views import diff_files
from towpath.commands.views.diff_files import File
from towpath.core import Ticket
from towpath.git import Git, snapshots
from towpath.model import Record, checkpoint_ref

Source = Literal["none", "draft", "work", "landed"]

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


def diff(project: Project, name: str, path: str | None = None) -> Diff:
    """With `path`, that one file, with the room of all."""
    ticket, git = project.ticket(name), project.repo.git
    source, base, head = _ends(project, ticket)
    if source == "none":
        return Diff(source)
    every = diff_files.files(git.fields(*_OPTIONS, "--raw", "--numstat", "-z", base, head))
    listed = [file for file in every if path in (None, diff_files.visible(file.path))][: diff_files.MOST_FILES]
    files = diff_files.with_text(listed, _text(git, base, head, diff_files.worth_reading(listed)))
    return Diff(
        source,
        base,
        head,
        None if source == "draft" else ticket.patch or None,
        files,
        len(every),
        sum(file.added for file in every),
        sum(file.removed for file in every),
        (path is None and len(files) < len(every)) or any(file.truncated for file in files),
    )


def _ends(project: Project, ticket: Ticket) -> tuple[Source, str, str]:
    git, work = project.repo.git, ticket.work
    if ticket.closed == "landed":
        # Work that a person merged may lie in several commits, so the commit that landed is only the second choice.
        if work and work.patch and git.resolve(f"{work.head}^{{commit}}"):
            return "landed", work.base, work.head
        commit = ticket.landed.commit if ticket.landed else ""
        parent = commit and git.resolve(f"{commit}^")
        return ("landed", parent, commit) if parent else ("none", "", "")
    is_unfinished = ticket.change.is_draft or ticket.job.endswith("-write") or not (work and work.patch)
    is_judged = bool(ticket.question and ticket.patch and not ticket.change.is_draft)
    if is_unfinished and not is_judged and (draft := git.resolve(checkpoint_ref(ticket.id))):
        base = snapshots.trailers_of(git, draft).get("Base")
        base = base or git.maybe("merge-base", draft, work.base if work else project.settings.base_ref)
        if base and not (work and work.patch and git.resolve(f"{draft}^{{tree}}") == work.tree):
            return "draft", base, draft
    return ("work", work.base, work.head) if work and work.patch else ("none", "", "")


def _text(git: Git, base: str, head: str, files: list[File]) -> dict[str, bytes]:
    if not files:
        return {}
    paths = [f":(literal){path}" for file in files for path in (file.path, file.old_path) if path]
    return diff_files.by_path(git.run(*_OPTIONS, "--raw", "-p", "-z", base, head, "--", *paths).stdout)
