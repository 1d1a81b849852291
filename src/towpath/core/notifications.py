"""Who is told what: one notification for each cause."""

from towpath.core import Transaction, advice
from towpath.core.jobs import JobError, Notified, Notify

# What `monitor` prints. A failed try that the engine will mend by itself needs nobody's attention.
ATTENTION = ("landed", "needs_person", "alert", "notice")


def send(tx: Transaction) -> None:
    if not (tx.settings.notify.command or tx.settings.notify.urls):
        return
    for note in tx.notes:
        if note.kind != "needs_person":
            continue
        ticket = tx.find(note.ticket)
        is_shared = (
            not (ticket and ticket.question) or note.stage == "claim" or ticket.question.kind in ("account", "taken")
        )
        if is_shared and note.text in tx.run.told:
            continue
        if is_shared:
            tx.run.told = (*tx.run.told, note.text)
        title = f"Towpath: {note.ticket} needs you" if note.ticket else "Towpath needs you"
        lines = (ticket.title, note.text, *advice.next_commands(ticket)) if ticket else (note.text,)
        tx.start(Notify(about=note.ticket, event="needs_person", title=title, body="\n".join(lines)))


def sent(tx: Transaction, _: Notify, result: Notified | JobError) -> None:
    if result.detail:
        tx.note("warning", f"A notification was not delivered. {result.detail}")
