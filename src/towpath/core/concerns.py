"""Which of a ticket's concerns stand, and who has accepted them. An acceptance holds for one patch."""

import zlib

from towpath.core.ticket import Acceptance, Ticket
from towpath.model import Settings, replace
from towpath.model.evidence import Concern, Evidence

A_PERSON = "a person"
_ONLY_NOTED = ("unproven", "stub")  # where there is no review, these are too common to wake a person for


def recipe(ticket: Ticket, settings: Settings) -> int:
    """All that the evidence depends on besides the patch."""
    check = settings.check or settings.check_quick
    return zlib.crc32(
        repr((check, settings.evidence.tests, settings.evidence.reports, ticket.request.refactor)).encode()
    )


def evidence_of(ticket: Ticket, settings: Settings) -> Evidence | None:
    """That of the work as it is. None if it is yet to be measured."""
    if not (settings.check or settings.check_quick):
        return Evidence(gap="no check is set")
    if not settings.evidence.enabled:
        return Evidence(gap="evidence.enabled is false")
    if ticket.change.is_inverse:
        return Evidence(gap=f"it only undoes {ticket.request.reverts}, tests and all")
    known = ticket.evidence
    return known.result if (known.patch, known.recipe) == (ticket.patch, recipe(ticket, settings)) else None


def reviews(settings: Settings) -> list[str]:
    later = settings.stages[settings.stages.index("build") :]
    return [name for name in later if settings.stage[name].kind == "review"]


def acceptances(ticket: Ticket, concern: Concern) -> list[Acceptance]:
    return [
        each for each in ticket.evidence.accepted if (each.concern, each.patch) == (concern.fingerprint, ticket.patch)
    ]


def _standing(ticket: Ticket, settings: Settings) -> tuple[Concern, ...]:
    return (evidence_of(ticket, settings) or Evidence()).concerns


def for_review(ticket: Ticket, settings: Settings) -> tuple[Concern, ...]:
    """Every review must accept these itself."""
    standing = _standing(ticket, settings)
    return tuple(each for each in standing if all(given.by != A_PERSON for given in acceptances(ticket, each)))


def unaccepted(ticket: Ticket, settings: Settings) -> list[Concern]:
    """Those that keep it from landing."""
    unexplained = [each for each in _standing(ticket, settings) if not acceptances(ticket, each)]
    return [each for each in unexplained if each.kind not in _ONLY_NOTED or reviews(settings)]


def accept(ticket: Ticket, concern: Concern, by: str, why: str) -> None:
    new = Acceptance(concern.fingerprint, ticket.patch, by, why)
    held = (each for each in ticket.evidence.accepted if each.patch == ticket.patch)
    ticket.evidence.accepted = (*(each for each in held if (each.concern, each.by) != (new.concern, by)), new)


def carry_over(ticket: Ticket, patch: str, *, with_evidence: bool) -> None:
    """To a new patch for which the verdicts go on holding. A concern that differs in any way is a new one."""
    known = ticket.evidence
    known.accepted = tuple(replace(each, patch=patch) for each in known.accepted if each.patch == ticket.patch)
    known.patch = patch if with_evidence and known.patch == ticket.patch else known.patch


def told(concerns: list[Concern] | tuple[Concern, ...]) -> str:
    return " ".join(concern.text for concern in concerns)
