"""A ticket's evidence in a few lines, as `show`, the Cockpit, a pull request and a reviewer's prompt give it."""

from towpath.core import Ticket, concerns, receipts
from towpath.model import Settings, count
from towpath.model.evidence import Concern, Evidence


def current(ticket: Ticket, settings: Settings) -> Evidence:
    """A landed ticket's is what it landed with, whatever the settings are now."""
    if ticket.landing and not ticket.change.is_inverse:
        is_its = ticket.evidence.patch == ticket.patch
        return (is_its and ticket.evidence.result) or Evidence(gap="nothing was measured before it landed")
    return concerns.evidence_of(ticket, settings) or Evidence(gap="the work has not got that far")


def headline(evidence: Evidence) -> str:
    if not evidence.is_measured:
        return f"Not measured: {evidence.gap}."
    if any(concern.kind == "no-report" for concern in evidence.concerns):
        return "The check gives no usable test report with this change."
    new, proving = count(evidence.new, "new test") if evidence.new else "No new test", evidence.proving
    if evidence.exemption:
        new += f" ({evidence.exemption})"
    elif proving and not evidence.new:
        new += f", but {count(proving, 'edited test')} {'fail' if proving > 1 else 'fails'} without the change"
    elif proving or not evidence.gap:
        new += f", {f'{proving:,}' if proving else 'none'} {'fail' if proving > 1 else 'fails'} without the change"
        new += " (but only because it cannot be loaded)" * evidence.is_weak_proof
    kept = f"{evidence.kept:,} kept" + (f", {evidence.moved:,} moved or renamed" if evidence.moved else "")
    totals = {kind: sum(each.count for each in evidence.concerns if each.kind == kind) for kind in ("lost", "changed")}
    parts = [new, kept, *(f"{number:,} {kind}" for kind, number in totals.items() if number)]
    parts += [f"{len(evidence.flaky):,} flaky"] if evidence.flaky else []
    return "; ".join(parts) + (f". Not all was measured: {evidence.gap}." if evidence.gap else ".")


def in_a_word(evidence: Evidence) -> str:
    if not evidence.is_measured:
        return "not measured"
    if evidence.concerns:
        return count(len(evidence.concerns), "concern")
    return count(evidence.new, "new test") if evidence.new else "tests kept"


def standing(ticket: Ticket, concern: Concern, settings: Settings) -> str:
    """Who accepted it and why, or that nobody has."""
    said = [
        f"Accepted by {each.by}" + (f" because: {each.why.rstrip('.')}." if each.why else ".")
        for each in concerns.acceptances(ticket, concern)
    ]
    is_open = not ticket.landing and concern in concerns.unaccepted(ticket, settings)
    return " ".join(said) or (
        "Nobody has accepted this." if is_open else "Only noted, since no review was there to judge it."
    )


def lines(ticket: Ticket, settings: Settings) -> list[str]:
    evidence = current(ticket, settings)
    found = [headline(evidence), *(f"{each.text} {standing(ticket, each, settings)}" for each in evidence.concerns)]
    if ticket.request.accept:
        found.append(f"Its accept command has {'passed' if receipts.has_passed_accept(ticket) else 'not passed yet'}.")
    return found
