"""Ships, looks at and merges a ticket's pull request."""

from towpath.attempts.excerpt import Excerpt
from towpath.checkpoints import publishing
from towpath.core import Ticket, evidence_text
from towpath.core.backups import is_on
from towpath.core.jobs import Follow, Followed, MergePull, MergeTried, Ship, Shipped
from towpath.core.landing import ci
from towpath.engine import hooks
from towpath.engine.context import Context
from towpath.forges import pull_text
from towpath.git import arrivals, base, pull_branches
from towpath.model import UserError, plain, replace
from towpath.model.forge import MergeAnswer, Pull
from towpath.scanning import copied_files, outgoing
from towpath.scanning.masking import Mask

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
            raise UserError(
                f"{settings.remote} has a branch {ticket.branch} with commits that the work lacks. "
                f"Merge it in {ticket.checkout.path}, or rename it there."
            )
        is_as_we_left_it = ticket.pull is None or there in (None, ticket.pull.head)
        ref = f"refs/heads/{ticket.branch}"
        if refusal := hooks.before_push(context, job.key, ticket.id, job.parent, job.commit, ref, there or ""):
            return Shipped("refused", refusal=refusal)
        if number and is_as_we_left_it and ticket.pull and ticket.pull.base != job.branch:
            forge.update_pull(number, base=job.branch)  # first: the base at the push decides which workflows run
        if not (is_as_we_left_it and pull_branches.push(repo, settings, ticket, job.commit, there)):
            if ticket.pull is None:
                raise UserError(f"Someone pushed to {ticket.branch} at the same moment.")
            return Shipped("moved")
    shown = _redacted(context, ticket)
    known = copied_files.secrets(repo, settings)
    evidence = [outgoing.redact(line, known) for line in evidence_text.lines(ticket, settings)]
    title, body = pull_text.title(shown), pull_text.body(shown, settings, job.branch, evidence)
    if number is None:
        number = forge.open_pull(ticket.branch, job.branch, title, body)
    else:
        is_retargeted = ticket.pull is None or ticket.pull.base != job.branch
        forge.update_pull(number, base=job.branch if is_retargeted else None, body=body)
    return Shipped("shipped", number, forge.read_pull(number).url)


def _redacted(context: Context, ticket: Ticket) -> Ticket:
    """Before the text is made inert, which could split a secret and hide it from the scanner."""
    known = copied_files.secrets(context.repo, context.settings)
    ticket = Mask(context.repo, context.settings, ticket).fit_to_publish()
    texts = (ticket.title, ticket.text, ticket.change.subject, ticket.change.summary, ticket.change.message)
    title, body, subject, summary, message = (outgoing.redact(text, known) for text in texts)
    change = replace(ticket.change, subject=subject, summary=summary, message=message)
    return replace(ticket, request=replace(ticket.request, title=title, body=body), change=change)


def _may_replace(context: Context, ticket: Ticket, tip: str) -> bool:
    return tip in ticket.change.offered or (
        ticket.work is not None and context.repo.git.is_ancestor(tip, ticket.work.head)
    )


def follow(context: Context, job: Follow) -> Followed:
    repo, settings, ticket = context.repo, context.settings, context.ticket(job.ticket)
    git, mine, work = repo.git, ticket.pull, ticket.work
    assert mine is not None and work is not None
    pull = context.forge().read_pull(mine.number)
    tip = base.tip(repo, settings, fresh=True)
    arrival = _arrival(context, ticket, pull, tip) if pull.state != "open" else None
    if arrival or pull.state == "merged":
        return Followed(pull, mine.head, landed_as=arrival or "")
    lower = next((other for other in context.state.tickets.values() if other.branch == mine.base and other.pull), None)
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
    for check in [check for check in ci.counted(pull, context.settings.forge) if check.state == "failed"][:_MOST_LOGS]:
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
    shown = _redacted(context, ticket)
    subject, _, body = pull_text.message(shown, with_trailer=method == "squash").partition("\n")
    return MergeTried(context.forge().merge(ticket.pull.number, job.head, method, subject, body.strip()))


def tidy(context: Context, ticket: Ticket) -> None:
    """A cancelled ticket's branch is kept. A landed one's goes, unless someone has pushed to it since."""
    assert ticket.pull is not None
    forge = context.forge()
    if forge.find_pull(ticket.branch) == ticket.pull.number:
        forge.close_pull(ticket.pull.number)
    if ticket.landing and pull_branches.read(context.repo, context.settings, ticket) == ticket.pull.head:
        pull_branches.push(context.repo, context.settings, ticket, None, ticket.pull.head)
