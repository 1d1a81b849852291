"""A worker lets go of a closed ticket. Whatever is in its worktree goes to an archive ref or to the attic first."""

from towpath.fleet.depot import Depot
from towpath.holdings import archive, places, removal
from towpath.holdings.reclaim import Terms, reclaim
from towpath.holdings.survey import repository_of
from towpath.model.attempt import SPEC_VERSION, Spec
from towpath.model.order import Release
from towpath.model.ticket import checkpoint_ref
from towpath.rules import globs, reclaiming
from towpath.workers.workspace import Workspace


def release_worktree(depot: Depot, message: Release) -> None:
    repo, ticket, settings = depot.repo, message.ticket, depot.localised(message.settings)
    removal.resume(repo)
    branch = f"refs/heads/towpath/{ticket}"
    if not repo.ticket_worktree(ticket).exists() or not (tip := repo.git.resolve(branch)):
        return
    last_commit = Spec(
        version=SPEC_VERSION,
        key="",
        role="update",
        ticket=ticket,
        stage="",
        number=0,
        settings=settings,
        base=tip,
        commit=tip,
        timeout=0,
        subject="What was left",
    )
    workspace = Workspace(repo, last_commit)
    workspace.commit()
    checkout, repository, name = workspace.checkout, repository_of(repo), archive.name_for(ticket)
    left = tuple(map(globs.literal, checkout.notes.left)) if checkout.notes else ()
    made = reclaiming.Made(settings.copy, left)
    complaint = checkout.tear_down()
    place = places.at(repository, str(checkout.path))
    assert place is not None
    done = reclaim(repo, repository, place, name, "", Terms(leave_out=checkout.leave_out(), made=made, patience=3))
    if done.action == "removed":
        checkout.forget()
        archive.retire(repo, repository, repository.resolve_all((checkpoint_ref(ticket), branch)), name)
    if complaint or done.action != "removed":
        depot.say(f"{ticket}: {complaint or f'its worktree is kept: {done.reason}'}")
