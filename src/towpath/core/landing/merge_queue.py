"""The merge queue: the tickets that are InMergeQueue, by place. The base moves only to a tree that passed the check.

Each entry is built on the one ahead of it and tested beside it. One rule does all re-parenting: an entry's parent
is the nearest entry ahead that is not suspect, else the tip of the base, and an entry on any other parent is rebuilt.

An entry is suspect when it could not be built, or failed on a parent that is green. It is blamed only on reaching
the head, since until then its parent may never land. Where check slots are scarce, evenly spaced entries are tested:
a pass vouches for those ahead of it, and a failure narrows the search.
"""

from towpath.core import Backoff, InMergeQueue, Ticket, Transaction, accept, checks, closing, red_base, rework
from towpath.core.checks import Checks
from towpath.core.jobs import BuildCandidate, JobError, Land, Landing
from towpath.core.landing import candidates
from towpath.core.landing.lander import Lander
from towpath.model.evidence import Subject

Link = tuple[Ticket, Subject]


def window(tx: Transaction) -> int:
    most = tx.settings.merge.window
    return min(most, tx.shared.window or most)


def advance(tx: Transaction, slots: Checks) -> None:
    while _blame_head(tx, slots):
        tx.wake(tx.now)
    chain = _chain(tx, slots)
    _land(tx, slots, chain)
    _test(tx, slots, chain)


def reason(tx: Transaction, slots: Checks, ticket: Ticket) -> str:
    entry, landings = ticket.status, tx.run.landings
    assert isinstance(entry, InMergeQueue)
    is_built = entry.candidate is not None and entry.candidate.outcome == "built"
    if is_built and landings.error and _passed(slots, candidates.subject(entry)):
        return landings.error
    if is_built and (obstacle := accept.obstacle(slots, ticket, candidates.subject(entry))):
        return obstacle
    place = sum(other.place <= entry.place for _, other in tx.queue())
    return (is_built and slots.obstacle(candidates.subject(entry))) or f"Number {place} in the merge queue."


def _passed(slots: Checks, subject: Subject) -> bool | None:
    check = slots.result(subject)
    return check.state == "passed" if check else None


def _chain(tx: Transaction, slots: Checks) -> list[Link]:
    """Apply the re-parenting rule, and return the entries that stand on each other."""
    chain: list[Link] = []
    tip = tx.shared.tip
    parent, parent_is_green = tip, True
    for ticket, entry in tx.queue()[: window(tx)]:
        if entry.candidate is None or entry.parent != parent:
            candidates.build(tx, ticket, parent, tip, first=parent == tip and not tx.is_running(Land))
            break
        if candidates.is_unfit(tx, ticket, entry.candidate):
            continue
        subject = candidates.subject(entry)
        if (is_accepted := accept.passes(slots, ticket, subject)) is None:
            break
        passed = _passed(slots, subject)
        if not is_accepted or (passed is False and parent_is_green):
            continue
        chain.append((ticket, subject))
        if passed is False:
            break
        parent, parent_is_green = subject.commit, bool(passed)
    return chain


def _front(tx: Transaction, chain: list[Link]) -> list[Link]:
    """The entries with no suspect ahead of them."""
    return [link for link, (ticket, _) in zip(chain, tx.queue(), strict=False) if link[0] is ticket]


def _test(tx: Transaction, slots: Checks, chain: list[Link]) -> None:
    passes = [place for place, (_, subject) in enumerate(chain) if _passed(slots, subject)]
    front = len(_front(tx, chain))  # a pass behind a suspect cannot land, so it vouches for none ahead of that
    vouched = {ahead for place in passes for ahead in range(0 if place < front else front, place)}
    untested = {place: link for place, link in enumerate(chain) if _passed(slots, link[1]) is None}
    live = [link for link in untested.values() if slots.is_live(link[1])]
    idle = [link for place, link in untested.items() if place not in vouched and not slots.is_live(link[1])]
    if tx.is_running(BuildCandidate) and slots.free + len(live) < min(len(tx.queue()), window(tx)):
        idle = []  # the batch is about to grow
    if 0 < slots.free < len(idle):
        failed_end = 1 if _passed(slots, chain[-1][1]) is False else 0  # it has a share too, while bisecting
        places = ((len(idle) + failed_end) * share // (slots.free + failed_end) for share in range(1, slots.free + 1))
        idle = [idle[place - 1] for place in places]
    for ticket, subject in (*live, *idle):
        slots.want(ticket, subject)


def _land(tx: Transaction, slots: Checks, chain: list[Link]) -> None:
    if not chain or tx.is_running(Land) or not candidates.tip_is_known(tx):
        return
    ready: list[Link] = []
    for place, (_, subject) in enumerate(_front(tx, chain), 1):
        if slots.is_live(subject):
            break
        if _passed(slots, subject):
            ready = chain[:place]
    if ready and tx.now < tx.run.landings.not_before:
        tx.wake(tx.run.landings.not_before, keep_running=tx.run.landings.failures <= tx.settings.attempts)
    elif ready:
        for ticket, subject in ready:
            candidates.note_offer(ticket, subject.commit)
        names, commits = tuple(ticket.id for ticket, _ in ready), tuple(subject.commit for _, subject in ready)
        tx.start(Land(parent=tx.shared.tip, commit=commits[-1], tickets=names, commits=commits))


def _blame_head(tx: Transaction, slots: Checks) -> bool:
    """Deal with a suspect at the head of the queue. Returns whether it left."""
    for ticket, entry in tx.queue()[:1]:
        if entry.candidate is None or entry.parent != tx.shared.tip or tx.is_running(Land):
            return False
        subject = candidates.subject(entry)
        if candidates.is_unfit(tx, ticket, entry.candidate):
            candidates.turn_away(tx, ticket, entry.candidate, entry.parent)
        elif accept.passes(slots, ticket, subject) is False:
            accept.answer_for_failure(tx, slots, ticket, subject)
        elif _passed(slots, subject) is False and slots.answer_for_failure(
            ticket, subject, entry.parent, tx.shared.tip_tree
        ):
            tx.shared.window = max(1, window(tx) // 2)
        return not isinstance(ticket.status, InMergeQueue)
    return False


def landed(tx: Transaction, job: Land, result: Landing | JobError) -> None:
    if isinstance(result, JobError):
        _unobserved(tx, result.detail)
        return
    tx.run.landings = Backoff()
    waiting = [ticket for ticket, _ in tx.queue() if ticket.id in job.tickets]
    if result.outcome == "landed":
        _record_landing(tx, job, result)
    elif result.outcome == "base_moved":
        tx.run.survey_due, tx.run.surveys = True, Backoff(not_before=tx.now + 0.2)
        for ticket in waiting[:1]:
            tx.note("rebuilt", f"Someone else moved {tx.settings.base}, so the merge is tested again.", ticket)
            rework.spend_rebuild(tx, ticket)
    elif result.outcome == "taken":
        for ticket in waiting:
            candidates.taken_by_another_clone(tx, ticket, result.detail)
    elif job.stop or not waiting:
        return
    elif len(job.tickets) > 1:
        tx.shared.window = 1  # one at a time, to learn which of them is refused
    elif result.refusal:
        candidates.refused_by_hook(tx, waiting[0], result.refusal)
    else:
        rework.try_again(tx, waiting[0], "merge", f"It could not land on {tx.settings.base}. {result.detail}")


def _unobserved(tx: Transaction, detail: str) -> None:
    """The base may or may not have moved. The queue stays as it is, and the same landing is asked for again."""
    error = f"It is ready to land, and {tx.settings.base} cannot be reached; the next run tries again. {detail}"
    tx.run.landings = tx.run.landings.failed(tx.now, error)
    if tx.run.landings.failures == tx.settings.attempts + 1:
        tx.note("needs_person", f"Nothing can land: {tx.settings.base} cannot be reached. {detail}")


def _record_landing(tx: Transaction, job: Land, result: Landing) -> None:
    built = {entry.candidate.commit: candidates.subject(entry) for _, entry in tx.queue() if entry.candidate}
    for ticket, commit in zip(map(tx.find, job.tickets), job.commits, strict=True):
        if ticket and not ticket.landing:
            is_alone = commit == job.commit or (
                commit in built and checks.key_for(tx.settings, built[commit]) in tx.checks
            )
            note = "" if is_alone else f"in a batch that ends with {job.tickets[-1]}"
            checks.note_pass(tx, ticket, job.commit, note)
            closing.land(tx, ticket, commit)
    if result.tip == job.commit and job.commit in built:
        tx.shared.tip, tx.shared.tip_tree = result.tip, built[job.commit].tree
        tx.shared.window = window(tx) + len(job.tickets)
        red_base.unpark(tx)
    else:
        tx.run.survey_due = True


LANDER = Lander(
    enter=candidates.enqueue,
    advance=advance,
    on_result={BuildCandidate: candidates.built, Land: landed},
    reason=reason,
    keeps=lambda tx, ticket: isinstance(ticket.status, InMergeQueue),
    # Scarce check slots first fill the window and then test it, since a batch needs only one check.
    goes_first=lambda tx: len(tx.queue()) >= window(tx),
)
