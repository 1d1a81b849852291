"""Why a change deserves a person's attention, and how much. It is read from what happened, and no model is asked."""

from collections.abc import Sequence
from typing import NamedTuple

from towpath.core import HistoryEntry, Ticket, concerns, evidence_text
from towpath.model import Settings, count, globs, listed, one_line

HISTORY = ("failed", "conflict", "allowed")  # the kinds of note that `reasons` reads
_MANY_LINES, _MANY_FILES = 300, 15


class Reason(NamedTuple):
    weight: int
    text: str


def reasons(ticket: Ticket, settings: Settings, notes: Sequence[HistoryEntry], lines: int, files: int) -> list[Reason]:
    """The weightiest first."""
    found = [*_concerns(ticket, settings), *_strays(ticket, settings), *_troubles(notes), *_approvals(ticket, notes)]
    if lines >= _MANY_LINES or files >= _MANY_FILES:
        found.append(
            Reason(20 + min(40, lines // 100), f"It is large: {count(lines, 'line')} in {count(files, 'file')}.")
        )
    return sorted(found, key=lambda reason: -reason.weight)


def _concerns(ticket: Ticket, settings: Settings) -> list[Reason]:
    found = []
    for concern in evidence_text.current(ticket, settings).concerns:
        is_accepted = bool(concerns.acceptances(ticket, concern))
        text = f"{'Accepted concern' if is_accepted else 'Concern'}: {one_line(concern.text)}"
        why = f" {one_line(evidence_text.standing(ticket, concern, settings))}" * is_accepted
        found.append(Reason({"unproven": 15, "stub": 60}.get(concern.kind, 100), text + why))
    return found


def _strays(ticket: Ticket, settings: Settings) -> list[Reason]:
    own = (*ticket.write_set, *settings.merge.uncontested)
    outside = [path for path in ticket.change.paths if ticket.write_set and not globs.covers(own, path)]
    return [Reason(40, f"It changes files outside its `writes`: {listed(outside, 3)}.")] if outside else []


def _troubles(notes: Sequence[HistoryEntry]) -> list[Reason]:
    conflicts = [note for note in notes if note.kind == "conflict"]
    of_conflicts = {(note.at, note.text) for note in conflicts}
    failures = [note for note in notes if note.kind == "failed" and (note.at, note.text) not in of_conflicts]
    found = []
    if paths := list(dict.fromkeys(path for note in conflicts for path in note.paths)):
        found.append(Reason(50, f"It had a conflict to resolve in {listed(paths, 3)}."))
    if failures:
        text = f"It took {len(failures) + 1} tries. The last failure: {one_line(failures[-1].text, 120)}"
        found.append(Reason(min(48, 16 * len(failures)), text))
    return found


def _approvals(ticket: Ticket, notes: Sequence[HistoryEntry]) -> list[Reason]:
    """The person has seen these, so they weigh little."""
    approvals = ticket.approvals
    given = {
        "It changes files that decide how work is checked, and you approved that.": approvals.protected_paths,
        "It has something that looks like a secret, which you allowed.": any(n.kind == "allowed" for n in notes),
    }
    return [Reason(10, text) for text, applies in given.items() if applies]
