"""What follows when something outside an attempt's own checkout changed while it ran."""

from towpath.core import Attempt, Ticket, Transaction, questions
from towpath.model import Result, globs, listed

_MOST_KEPT = 50


def answer_for(tx: Transaction, job: Attempt, result: Result) -> None:
    """Work that an attempt put on the base itself was not tested, so it has not landed until a person says so."""
    _tell(tx, *result.notices)
    ticket, who = tx.find_open(job.ticket), job.agent or f"its {job.role}"
    texts = []
    if result.foreign_changes:
        tx.run.survey_due = True
        texts.append(
            f"In {job.stage}, {who} {listed(result.foreign_changes)}, which only Towpath or you may do. "
            "Look at that, put it back if need be, and retry. `sandbox = true` prevents this."
        )
    if ticket and result.persons_files and _seems_to_have_written_them(tx, ticket, job, result):
        texts.append(
            f"These files in your own checkout changed while {who} ran {job.stage}, and it may have written them there "
            f"in place of its own: {listed(result.persons_files, 20)}. Towpath has not touched them. Look at them with "
            "`git status`, keep what is yours, and retry. `sandbox = true` prevents this."
        )
    elif result.persons_files:
        files = listed(result.persons_files, 20)
        _tell(
            tx, f"These files in your checkout changed during the run: {files}. If you did not do that, an agent did."
        )
    if texts and ticket:
        questions.ask(tx, ticket, "trespass", " ".join(texts), stage=job.stage)
    elif texts:
        tx.note("needs_person", f"{job.ticket}: {' '.join(texts)}")


def _seems_to_have_written_them(tx: Transaction, ticket: Ticket, job: Attempt, result: Result) -> bool:
    """No system says who wrote a file, and a person may edit theirs all day. So it takes a second sign."""
    agent = tx.settings.agents.get(job.agent)
    if result.named_persons_files or job.role != "write":
        return result.named_persons_files
    if result.began and (
        not result.changed or (ticket.change.feedback and ticket.change.feedback.patch == ticket.patch != "")
    ):
        return True
    logs_its_edits = agent is not None and agent.kind != "command"
    return not logs_its_edits and any(
        path in result.changed or globs.covers(ticket.write_set, path) for path in result.persons_files
    )


def _tell(tx: Transaction, *notices: str) -> None:
    """Attempts that ran side by side notice the same thing."""
    for text in notices:
        if text not in tx.run.notices:
            tx.run.notices = (*tx.run.notices[-_MOST_KEPT:], text)
            tx.note("notice", text)
