"""A ticket's evidence, as `show` and the Cockpit give it."""

from towpath.core import Ticket, concerns, evidence_text
from towpath.model import Record, Settings
from towpath.model.evidence import Concern


class Accepted(Record, frozen=True, omit_defaults=False):
    by: str
    why: str


class ShownConcern(Concern, frozen=True, omit_defaults=False, kw_only=True):
    accepted: list[Accepted]
    standing: str


class ShownEvidence(Record, frozen=True, omit_defaults=False):
    """`lines` says it all in words. Where `measured` is false, `gap` says why, and the counts mean nothing."""

    measured: bool
    gap: str | None
    lines: list[str]
    new: int
    fail_without_change: tuple[str, ...]
    kept: int
    moved: int
    lost: list[str]
    changed: list[str]
    flaky: tuple[str, ...]
    concerns: list[ShownConcern]


def shown_evidence(ticket: Ticket, settings: Settings) -> ShownEvidence:
    evidence = evidence_text.current(ticket, settings)
    return ShownEvidence(
        measured=evidence.is_measured,
        gap=evidence.gap or None,
        lines=evidence_text.lines(ticket, settings),
        new=evidence.new,
        fail_without_change=evidence.fail_without_change,
        kept=evidence.kept,
        moved=evidence.moved,
        lost=[test for each in evidence.concerns if each.kind == "lost" for test in each.tests],
        changed=[test for each in evidence.concerns if each.kind == "changed" for test in each.tests],
        flaky=evidence.flaky,
        concerns=[_shown(ticket, concern, settings) for concern in evidence.concerns],
    )


def _shown(ticket: Ticket, concern: Concern, settings: Settings) -> ShownConcern:
    return ShownConcern(
        *(getattr(concern, name) for name in Concern.__struct_fields__),
        accepted=[Accepted(each.by, each.why) for each in concerns.acceptances(ticket, concern)],
        standing=evidence_text.standing(ticket, concern, settings),
    )
