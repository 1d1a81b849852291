"""A stage with `min_lines` or `paths` runs only on the changes that it is worth paying for.

A revert skips every stage that has an agent, until an agent has had to change it.
"""

from towpath.core import Ticket, concerns
from towpath.model import Settings, count, globs, listed


def _split(patterns: tuple[str, ...]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Those that count, and those with a `!`, which do not."""
    wanted = tuple(each for each in patterns if each[0] != "!")
    return wanted or ("**",), tuple(each[1:] for each in patterns if each[0] == "!")


def _touches(patterns: tuple[str, ...], paths: tuple[str, ...]) -> bool:
    wanted, unwanted = _split(patterns)
    return any(globs.covers(wanted, path) and not globs.covers(unwanted, path) for path in paths)


def _may_touch(patterns: tuple[str, ...], writes: tuple[str, ...]) -> bool:
    wanted, unwanted = _split(patterns)
    left = (each for each in writes if not (globs.is_literal(each) and globs.covers(unwanted, each)))
    return not writes or any(globs.overlap(each, pattern) for each in left for pattern in wanted)


def is_before_build(settings: Settings, name: str) -> bool:
    return settings.stages.index(name) < settings.stages.index("build")


def reason(ticket: Ticket, settings: Settings, name: str) -> str:
    """Why the stage is skipped for the work as it is now, if it is."""
    stage, work, feedback = settings.stage[name], ticket.work, ticket.change.feedback
    is_needless = ticket.change.is_inverse or is_before_build(settings, name)
    if ticket.request.reverts and stage.agent and name != "build" and is_needless:
        return f"it only undoes {ticket.request.reverts}"
    if not (stage.min_lines or stage.paths):
        return ""
    # A builder must not get round a finding by making its change smaller.
    if (stage.is_verdict and ticket.spend.starts.get(name)) or (feedback and feedback.stage == name):
        return ""
    paths = f"stage.{name}.paths ({listed(stage.paths, 3)})"
    if is_before_build(settings, name):
        return "" if _may_touch(stage.paths, ticket.write_set) else f"nothing in its write-set matches {paths}"
    if work is None or not work.patch or (stage.kind == "review" and concerns.for_review(ticket, settings)):
        return ""
    if not _touches(stage.paths, ticket.change.paths):
        return f"no changed file matches {paths}"
    if work.lines is not None and work.lines < stage.min_lines:
        return f"it changes {count(work.lines, 'line')}, and stage.{name}.min_lines is {stage.min_lines}"
    return ""
