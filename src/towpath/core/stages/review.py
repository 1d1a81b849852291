"""An agent gives a verdict on the exact commit. `arm` is a review by a vendor that wrote none of it."""

from towpath.core import Attempt, Ticket, Transaction, backups, concerns, escalation, questions, receipts, rework
from towpath.core.jobs import Publish
from towpath.core.stages.kind import AgentSettings, StageKind
from towpath.core.ticket import Feedback, Receipt
from towpath.model import Result, checkpoint_ref, count, listed, one_line, replace
from towpath.model.attempt import Finding

PRIVATE_KINDS = ("secret", "personal_data")
_WAYS_OUT = (
    "Put back what was lost, make the base's tests pass, and add a test that fails without your change. Where the "
    "ticket calls for what you did, leave it and say why in your last message, which the reviewer reads."
)


def before_start(tx: Transaction, ticket: Ticket, name: str) -> None:
    if not ticket.patch:
        text = f"{name} has nothing to review: the diff is empty."
        rework.return_to_author(tx, ticket, Feedback(name, text))  # or a retry would only come back here
        questions.ask(tx, ticket, "failed", text)


def on_result(tx: Transaction, ticket: Ticket, job: Attempt, result: Result) -> None:
    report = result.report
    private = [finding for finding in report.findings if finding.kind in PRIVATE_KINDS]
    if private and ticket.approvals.secret == ticket.patch:
        others = tuple(finding for finding in report.findings if finding not in private)
        report, private = replace(report, findings=others, verdict=report.verdict if others else "pass"), []
    detail = "\n".join(f"- {finding}" for finding in report.findings)
    if private:
        _stop_for_private(tx, ticket, job.agent, private)
    elif report.verdict is None:
        escalation.note_failure(tx.settings, ticket, job.stage)
        rework.try_again(tx, ticket, job.stage, f"{job.agent} gave no verdict, so the review has not run.")
    elif report.verdict == "pass":
        _passed(tx, ticket, job, report.accepted, one_line(detail or report.summary))
    else:
        first = one_line(str(report.findings[0]) if report.findings else report.summary or "no reason was given")
        summary = f"{job.agent} found {count(max(1, len(report.findings)), 'problem')}: {first}"
        rework.send_back(tx, ticket, job.stage, summary, detail or report.summary)


def _passed(tx: Transaction, ticket: Ticket, job: Attempt, accepted: dict[str, str], note: str) -> None:
    """A pass counts only if it accepts each concern by name. The builder hears of each once, and then a person does."""
    left, tries = [concern for concern in job.concerns if concern.id not in accepted], ticket.spend.tries
    if not left:
        for concern in job.concerns:
            concerns.accept(ticket, concern, job.stage, accepted[concern.id])
        receipts.give(tx, ticket, job.stage, by=job.agent, note=note)
        return
    summary = (
        f"{job.agent} passed it, but did not explain {count(len(left), 'concern')} about its tests. {left[0].text}"
    )
    is_news = any(concern.id not in tries.concerns for concern in left)
    if is_news and rework.failures(ticket, job.stage) + 1 < tx.settings.attempts:
        ticket.spend.tries = replace(tries, concerns=(*tries.concerns, *(concern.id for concern in left)))
        facts = "\n".join(f"- {concern.text}" for concern in left)
        rework.send_back(tx, ticket, job.stage, summary, f"{facts}\n\n{_WAYS_OUT}")
    else:
        assert ticket.work is not None
        ticket.evidence.uncounted_pass = Receipt("pass", tx.now, ticket.work.head, ticket.patch, job.agent, note)
        text = (
            f"{concerns.told(left)} {job.stage} gave no reason to accept that. Approve it if it is meant, or reject it."
        )
        questions.ask(tx, ticket, "concerns", text, stage=job.stage)


def _stop_for_private(tx: Transaction, ticket: Ticket, agent: str, findings: list[Finding]) -> None:
    """The reviewer's own words are left out, since they may quote the value."""
    places = [f"{finding.kind.replace('_', ' ')} in {one_line(finding.path) or 'the change'}" for finding in findings]
    named = [finding.path.split(":")[0].removeprefix("./") for finding in findings]
    paths = named if all(path in ticket.change.paths for path in named) else ticket.change.paths
    ticket.findings.withheld = tuple(dict.fromkeys((*ticket.findings.withheld, *paths)))
    ticket.findings.flagged, ticket.findings.standing = ticket.work.head if ticket.work else "", ()
    backups.something_changed(tx)
    where, remote = "Nothing of it was pushed.", tx.settings.checkpoint_remote
    if tx.settings.temporal:
        where = f"It has already passed through {remote}, between the workers."
    elif ticket.backup.ref or tx.is_running(Publish):
        ref = ticket.backup.ref or checkpoint_ref(ticket.id)
        where = f"It was already pushed to {remote}, in {ref}; that ref is being replaced without it."
    questions.ask(tx, ticket, "secret", f"{agent} reports {listed(places)}. {backups.ROTATE} {where}")


KIND = StageKind(AgentSettings, "review", on_result, before_start=before_start, is_verdict=True)
