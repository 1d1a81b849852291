"""Ships, looks at and merges a ticket's pull request."""

from towpath.engine.context import Context
from towpath.gate import outgoing, publishing
from towpath.git import arrivals, base, pull_branches
from towpath.model.forge import MergeAnswer, Pull
from towpath.model.job import Follow, Followed, MergePull, MergeTried, Ship, Shipped
from towpath.model.problem import Problem
from towpath.model.record import replace
from towpath.model.text import plain
from towpath.model.ticket import Ticket
from towpath.rules import pull_text
from towpath.rules.logs import Excerpt
from towpath.rules.publishing import is_on

_MOST_LOGS = 3


def ship(context: Context, job: Ship) -> Shipped:
    """The forge is asked for the branch's pull request first, so a second try never opens a second one."""
    repo, settings, ticket, forge = context.repo, context.settings, context.ticket(job.ticket), context.forge()
    number = forge.find_pull(ticket.branch)
    if number is None and ticket.pull and not ticket.pull.is_closed:
        return Shipped("moved")
    if is_on(settings) and publishing.lost_to_others(repo, settings, [ticket]):
        return Shipped("taken")
    there = pull_branches.read(repo, settings, ticket)
    if there != job.commit:
        if job.stop:
            return Shipped("moved")
        if ticket.pull is None and there and not _may_replace(context, ticket, there):
            raise Problem(
                f"{settings.remote} has a branch {ticket.branch} with commits that the work lacks. "
                f"Merge it in {ticket.worktree}, or rename it there."
            )
        is_as_we_left_it = ticket.pull is None or there in (None, ticket.pull.head)
        if not (is_as_we_left_it and pull_branches.push(repo, settings, ticket, job.commit, there)):
            if ticket.pull is None:
                raise Problem(f"Someone pushed to {ticket.branch} at the same moment.")
            return Shipped("moved")
    shown = _redacted(ticket)
    title, body = pull_text.title(shown), pull_text.body(shown, settings, job.branch)
    if number is None:
        number = forge.open_pull(ticket.branch, job.branch, title, body)
    else:
        is_retargeted = ticket.pull is None or ticket.pull.base != job.branch
        forge.update_pull(number, base=job.branch if is_retargeted else None, body=body)
    return Shipped("shipped", number, forge.read_pull(number).url)


def _redacted(ticket: Ticket) -> Ticket:
    """Before the text is made inert, which could split a secret and hide it from the scanner."""
    title, body, summary = map(outgoing.redact, (ticket.title, ticket.body, ticket.summary))
    return replace(ticket, title=title, body=body, summary=summary)


def _may_replace(context: Context, ticket: Ticket, tip: str) -> bool:
    return tip in ticket.offered or (ticket.work is not None and context.repo.git.is_ancestor(tip, ticket.work.head))


def follow(context: Context, job: Follow) -> Followed:
    repo, settings, ticket = context.repo, context.settings, context.ticket(job.ticket)
    git, mine, work = repo.git, ticket.pull, ticket.work
    assert mine is not None and work is not None
    pull = context.forge().read_pull(mine.number)
    tip = base.tip(repo, settings, fresh=True)
    arrival = _arrival(context, ticket, pull, tip) if pull.state != "open" else None
    if arrival or pull.state == "merged":
        return Followed(pull, mine.head, landed_as=arrival or "")
    lower = next((other for other in context.world.tickets.values() if other.branch == mine.base and other.pull), None)
    onto = lower.pull.head if lower and lower.pull else tip
    head = pull_branches.read(repo, settings, ticket) or mine.head
    if head != mine.head:
        return Followed(
            pull, head, work=pull_branches.with_foreign_commits(git, work, mine, head, onto, settings.merge)
        )
    remarks = tuple(replace(remark, text=outgoing.redact(plain(remark.text))) for remark in pull.remarks)
    return Followed(
        replace(pull, remarks=remarks),
        head,
        trial=pull_branches.trial(git, head, onto),
        is_behind=not git.is_ancestor(onto, head),
        log=_failure_log(context, pull),
    )


def _arrival(context: Context, ticket: Ticket, pull: Pull, tip: str) -> str | None:
    """The forge's word counts only together with git's: the commit that it names must be on the base."""
    git = context.repo.git
    is_whole = ticket.pull is not None and ticket.pull.patch == ticket.patch
    named = (
        is_whole and pull.state == "merged" and pull.merged_as.isalnum() and git.resolve(f"{pull.merged_as}^{{commit}}")
    )
    if named and git.is_ancestor(named, tip):
        return named
    return arrivals.find(git, ticket.work, tip, context.settings.merge.append_only) if ticket.work else None


def _failure_log(context: Context, pull: Pull) -> str:
    parts = []
    for check in [check for check in pull.checks if check.state == "failed"][:_MOST_LOGS]:
        excerpt = Excerpt()
        for line in outgoing.redact(plain(context.forge().check_log(check))).splitlines():
            excerpt.add(line)
        parts.append(f"{outgoing.redact(plain(f'{check.name}: {check.summary} {check.url}'))}\n{excerpt}".strip())
    return "\n\n".join(parts)


def merge(context: Context, job: MergePull) -> MergeTried:
    repo, settings, ticket = context.repo, context.settings, context.ticket(job.ticket)
    assert ticket.pull is not None
    is_lost = is_on(settings) and publishing.lost_to_others(repo, settings, [ticket])
    if job.stop or is_lost or (job.parent and base.tip(repo, settings, fresh=True) != job.parent):
        return MergeTried(MergeAnswer("head_moved", "The base moved after the merged result was tested."))
    method = settings.merge.history
    subject, _, body = pull_text.message(_redacted(ticket), with_trailer=method == "squash").partition("\n")
    return MergeTried(context.forge().merge(ticket.pull.number, job.head, method, subject, body.strip()))
