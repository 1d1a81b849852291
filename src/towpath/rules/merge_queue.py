"""The merge queue. The base moves only to a commit whose tree passed the check.

Each entry is built on the one ahead of it and tested beside it. One rule does all re-parenting: an entry's parent
is the nearest entry ahead that is not suspect, else the tip of the base, and an entry on any other parent is rebuilt.
An entry is suspect when it could not be built, or failed on a parent that is green. It is blamed only on reaching
the head, since until then its parent may never land. Where check slots are scarce, evenly spaced entries are tested:
a pass vouches for those ahead of it, and a failure narrows the search.
"""

from towpath.model.job import Broke, BuildCandidate, Candidate, Land, Landing, Survey
from towpath.model.record import replace
from towpath.model.ticket import Ticket
from towpath.rules import candidates, checks, pipeline, publishing
from towpath.rules.turn import Turn

Link = tuple[Ticket, str, Candidate]  # a ticket, its parent and its candidate


def window(turn: Turn) -> int:
    most = turn.settings.merge.window
    return min(most, turn.shared.window or most)


def advance(turn: Turn, slots: checks.Checks) -> None:
    for place, entry in enumerate(turn.shared.queue, 1):
        turn.reasons[entry.ticket] = f"Number {place} in the merge queue."
    while turn.shared.queue and _blame_head(turn, slots):
        pass
    chain = _chain(turn, slots)
    _land(turn, slots, chain)
    _test(turn, slots, chain)
    for job in turn.running(BuildCandidate):
        turn.reasons.pop(job.ticket, None)
    for landing in turn.running(Land):
        for name in landing.tickets:
            turn.reasons.pop(name, None)


def _tip_is_known(turn: Turn) -> bool:
    return not (turn.run.survey_due or turn.running(Survey))


def _passed(slots: checks.Checks, candidate: Candidate) -> bool | None:
    check = slots.result(candidate.tree, quick=False)
    return check.state == "passed" if check else None


def _chain(turn: Turn, slots: checks.Checks) -> list[Link]:
    """Apply the re-parenting rule, and return the entries that stand on each other."""
    chain: list[Link] = []
    parent, parent_is_green = turn.shared.tip, True
    for entry in turn.shared.queue[: window(turn)]:
        ticket, candidate = turn.tickets[entry.ticket], entry.candidate
        if candidate is None or entry.parent != parent:
            _build(turn, ticket, parent)
            break
        if candidates.is_unfit(turn, ticket, candidate):
            continue
        passed = _passed(slots, candidate)
        if passed is False and parent_is_green:
            continue
        chain.append((ticket, parent, candidate))
        if passed is False:
            break
        parent, parent_is_green = candidate.commit, bool(passed)
    return chain


def _build(turn: Turn, ticket: Ticket, parent: str) -> None:
    assert ticket.work is not None
    if not _tip_is_known(turn) or any(job.ticket == ticket.id for job in turn.running(BuildCandidate)):
        return
    first = parent == turn.shared.tip and not turn.running(Land)
    turn.start(BuildCandidate(ticket=ticket.id, parent=parent, head=ticket.work.head, first=first))


def _front(turn: Turn, chain: list[Link]) -> list[Link]:
    """The entries with no suspect ahead of them."""
    return [link for link, entry in zip(chain, turn.shared.queue, strict=False) if link[0].id == entry.ticket]


def _test(turn: Turn, slots: checks.Checks, chain: list[Link]) -> None:
    passes = [place for place, link in enumerate(chain) if _passed(slots, link[2])]
    front = len(_front(turn, chain))  # a pass behind a suspect cannot land, so it vouches for none ahead of that
    vouched = {ahead for place in passes for ahead in range(0 if place < front else front, place)}
    open_links = [(place, link) for place, link in enumerate(chain) if _passed(slots, link[2]) is None]
    live = [link for _, link in open_links if slots.is_live(link[2].tree, quick=False)]
    idle = [link for place, link in open_links if place not in vouched and link not in live]
    if turn.is_running(BuildCandidate) and slots.free + len(live) < min(len(turn.shared.queue), window(turn)):
        idle = []  # the batch is about to grow
    if 0 < slots.free < len(idle):
        bisecting = _passed(slots, chain[-1][2]) is False
        shares = slots.free + bisecting
        idle = [idle[(len(idle) + bisecting) * share // shares - 1] for share in range(1, slots.free + 1)]
    for ticket, parent, candidate in (*live, *idle):
        slots.want(ticket, candidate.commit, candidate.tree, parent, quick=False)


def _land(turn: Turn, slots: checks.Checks, chain: list[Link]) -> None:
    if not chain or turn.running(Land) or not _tip_is_known(turn):
        return
    ready = 0
    for place, (_, _, candidate) in enumerate(_front(turn, chain), 1):
        if slots.is_live(candidate.tree, quick=False):
            break
        if _passed(slots, candidate):
            ready = place
    if ready and turn.now < turn.run.land_not_before:
        turn.wake(turn.run.land_not_before, keep_running=turn.run.land_failures <= turn.settings.attempts)
        turn.reasons |= {ticket.id: turn.run.land_error for ticket, _, _ in chain[:ready]}
    elif ready:
        for ticket, _, candidate in chain[:ready]:
            turn.put(ticket, offered=tuple(dict.fromkeys((*ticket.offered, candidate.commit))))
        names = tuple(ticket.id for ticket, _, _ in chain[:ready])
        turn.start(Land(parent=turn.shared.tip, commit=chain[ready - 1][2].commit, tickets=names))


def _blame_head(turn: Turn, slots: checks.Checks) -> bool:
    """Deal with a suspect at the head of the queue. Returns whether it left."""
    entry = turn.shared.queue[0]
    ticket, candidate = turn.tickets[entry.ticket], entry.candidate
    if candidate is None or entry.parent != turn.shared.tip or turn.running(Land):
        return False
    if candidates.is_unfit(turn, ticket, candidate):
        candidates.turn_away(turn, ticket, candidate, entry.parent)
    elif candidates.blame(turn, slots, ticket, candidate.tree, turn.shared.tip, turn.shared.tip_tree):
        turn.share(window=max(1, window(turn) // 2))
    left = turn.shared.queue[:1] != (entry,)
    if left:
        turn.reasons.pop(ticket.id, None)
        turn.wake(turn.now)
    return left


def landed(turn: Turn, job: Land, result: Landing | Broke) -> None:
    if isinstance(result, Broke):
        _unobserved(turn, result.detail)
        return
    turn.steer(land_failures=0, land_error="")
    entries = {entry.ticket: entry.candidate for entry in turn.shared.queue}
    waiting = [turn.tickets[name] for name in job.tickets if name in entries]
    if result.outcome == "landed":
        _record_landing(turn, job, result, entries)
    elif result.outcome == "base_moved":
        turn.steer(survey_due=True, not_before=turn.now + 0.2)
        for ticket in waiting[:1]:
            turn.note("rebuilt", f"Someone else moved {turn.settings.base}, so the merge is tested again.", ticket)
            candidates.spend_rebuild(turn, ticket)
    elif result.outcome == "taken":
        publishing.something_changed(turn)  # the next push says which ticket, and stops it
        for ticket in waiting:
            turn.put(pipeline.leave_queue(turn, ticket), not_before=turn.now + 2, delay_reason=result.detail)
    elif len(job.tickets) > 1:
        turn.share(window=1)  # one at a time, to learn which of them is refused
    elif waiting and not job.stop:
        summary = f"It could not land on {turn.settings.base}. {result.detail}"
        pipeline.try_again(turn, pipeline.leave_queue(turn, waiting[0]), "merge", summary)


def _unobserved(turn: Turn, detail: str) -> None:
    """The base may or may not have moved. The queue stays as it is, and the same landing is asked for again."""
    failures = turn.run.land_failures + 1
    error = f"It is ready to land, and {turn.settings.base} cannot be reached; the next run tries again. {detail}"
    turn.steer(land_failures=failures, land_not_before=turn.now + pipeline.backoff(failures), land_error=error)
    if failures == turn.settings.attempts + 1:
        turn.note("needs_person", f"Nothing can land: {turn.settings.base} cannot be reached. {detail}")


def _record_landing(turn: Turn, job: Land, result: Landing, entries: dict[str, Candidate | None]) -> None:
    ran = checks.command_for(turn.settings, quick=False) is not None
    for name in job.tickets:
        ticket, candidate = turn.find(name), entries.get(name)
        if ticket is None or ticket.closed == "landed":
            continue
        is_alone = not candidate or checks.key_for(turn.settings, candidate.tree, quick=False) in turn.checks
        note = "none is set" if not ran else "" if is_alone else f"in a batch that ends with {job.tickets[-1]}"
        ticket = pipeline.give_receipt(
            turn, ticket, "check", "pass" if ran else "not run", commit=job.commit, note=note
        )
        pipeline.mark_landed(turn, replace(ticket, closed=None), candidate.commit if candidate else job.commit)
    last = entries.get(job.tickets[-1])
    if last and result.tip == job.commit:
        turn.share(tip=result.tip, tip_tree=last.tree, window=window(turn) + len(job.tickets))
        checks.unpark(turn)
    else:
        turn.steer(survey_due=True)
