"""Reclaims a closed ticket's worktree, if it is clean."""

from pathlib import Path

from towpath.engine.candidates import candidate_ref
from towpath.engine.context import Context
from towpath.git import commits, snapshots, worktrees
from towpath.model.job import Cleaned, CleanUp
from towpath.model.ticket import checkpoint_ref
from towpath.workers.checkout import Checkout


def perform(context: Context, job: CleanUp) -> Cleaned:
    repo, ticket = context.repo, context.ticket(job.ticket)
    git = repo.git
    git.run("update-ref", "-d", candidate_ref(ticket.id))
    if not ticket.worktree or not Path(ticket.worktree).exists():
        return Cleaned(True)
    checkout = Checkout(repo, Path(ticket.worktree), context.settings)
    complaint = checkout.tear_down()
    contents = snapshots.read_contents(checkout.git, None, checkout.leave_out())
    head = git.resolve(f"refs/heads/{ticket.branch}")
    is_clean = contents.head == head and contents.on_disk.tree == git.resolve(f"{head}^{{tree}}")
    ignored = set(checkout.git.fields("ls-files", "-z", "--others", "--directory", "--no-empty-directory"))
    if not is_clean or ignored - {*(checkout.notes.left if checkout.notes else ()), *context.settings.copy}:
        return Cleaned(False, f"{checkout.path} holds files that no commit has, so it is kept. {complaint}".strip())
    worktrees.drop(repo, checkout.path)
    checkout.forget()
    if ticket.closed == "landed" and ticket.work and head == ticket.work.head:
        commits.archive(git, ticket.id, head)
        git.run("update-ref", "-d", f"refs/heads/{ticket.branch}", head)
        git.run("update-ref", "-d", checkpoint_ref(ticket.id))
    return Cleaned(True, complaint)
