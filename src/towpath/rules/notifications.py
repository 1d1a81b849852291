"""Who is told what: one notification for each cause."""

from towpath.model.job import Broke, Notified, Notify
from towpath.model.world import Note
from towpath.rules import decisions
from towpath.rules.turn import Turn

# What `monitor` prints. A failed try that the engine will mend by itself needs nobody's attention.
ATTENTION = ("landed", "needs_person", "alert")


def send(turn: Turn, notes: list[Note]) -> None:
    if not (turn.settings.notify.command or turn.settings.notify.urls):
        return
    for note in notes:
        if note.kind != "needs_person":
            continue
        ticket = turn.find(note.ticket)
        is_shared = not (ticket and ticket.ask) or note.stage == "claim" or ticket.ask.kind in ("account", "taken")
        if is_shared and note.text in turn.run.told:
            continue
        if is_shared:
            turn.steer(told=(*turn.run.told, note.text))
        title = f"Towpath: {note.ticket} needs you" if note.ticket else "Towpath needs you"
        lines = (ticket.title, note.text, *decisions.next_commands(ticket)) if ticket else (note.text,)
        turn.start(Notify(about=note.ticket, event="needs_person", title=title, body="\n".join(lines)))


def sent(turn: Turn, _: Notify, result: Notified | Broke) -> None:
    if result.detail:
        turn.note("warning", f"A notification was not delivered. {result.detail}")
