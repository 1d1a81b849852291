"""A forge with pull requests, CI and reviewers. It merges whatever it is asked to, so only the engine stands guard."""

from dataclasses import dataclass

from proof.truth import Landing
from towpath.core import jobs, tracker_sync
from towpath.model.forge import CiCheck, MergeAnswer, Pull, Remark, Trial

JOBS = (jobs.Ship, jobs.Follow, jobs.MergePull, jobs.Track)


@dataclass
class PretendPull:
    number: int
    head: str
    parent: str
    patch: str
    base: str
    state: str = "open"
    remarks: tuple[Remark, ...] = ()


class PretendForge:
    def __init__(self, run):
        self.run, self.git, self.truth = run, run.git, run.truth
        self.pulls = {}  # the latest of each ticket
        self.ci = {}  # by commit
        self.back_at = 0.0
        self._opened = 0

    def perform(self, job, ticket):
        if self.run.now < self.back_at:
            return jobs.Unreachable("It is down.")
        if self.run.happens(0.04):
            return jobs.JobError("It refused.")
        match job:
            case jobs.Ship():
                return self._ship(job, ticket)
            case jobs.Follow():
                return self._follow(ticket)
            case jobs.MergePull():
                return self._merge_for_engine(job, ticket)
        return self._tidy()

    def open_pull(self, name):
        pull = self.pulls.get(name)
        return pull if pull and pull.state == "open" else None

    def can_merge(self, pull):
        return pull.base == self.git.base and not self.git.conflicts(pull.patch, pull.parent, self.git.tip)

    def merge(self, name):
        pull = self.pulls[name]
        pull.state = "merged"
        self.git.push(pull.patch)
        self.truth.unseen.add(name)

    def _ship(self, job, ticket):
        pull, known = self.open_pull(ticket.id), ticket.pull
        if job.stop or (known and not known.is_closed and (pull is None or pull.head != known.head)):
            return jobs.Shipped("moved")
        if ticket.id in self.truth.elsewhere:
            return jobs.Shipped("taken")
        if pull is None:
            self._opened += 1
        number = pull.number if pull else self._opened
        self.pulls[ticket.id] = PretendPull(number, job.commit, job.parent, job.patch, job.branch)
        return jobs.Shipped("shipped", number, f"pull/{number}")

    def _follow(self, ticket):
        git, pull, known = self.git, self.pulls[ticket.id], ticket.pull
        if self.ci.get(pull.head, "pending") == "pending":
            self.ci[pull.head] = self.run.chance.choice(("pending", "failed")) if self.run.happens(0.3) else "passed"
        checks = (CiCheck("ci", self.ci[pull.head]),)
        seen = Pull(pull.number, known.url, pull.state, pull.head, pull.base, checks=checks, remarks=pull.remarks)
        if pull.state == "merged":
            is_whole = known.patch == ticket.patch and pull.patch in git.patches(git.tip)
            return jobs.Followed(seen, known.head, landed_as=f"{ticket.id} on {git.base}" if is_whole else "")
        if pull.head != known.head:
            return jobs.Followed(seen, pull.head, work=self._with_foreign_commits(ticket, pull))
        lower = self.pulls.get(pull.base.removeprefix("towpath/"))
        onto, trial = lower.head if lower else git.tip, None
        if not git.conflicts(pull.patch, pull.parent, onto):
            merged = git.commit(onto, pull.patch)
            trial = Trial(merged, git.tree(merged), onto, git.tree(onto))
        return jobs.Followed(seen, pull.head, trial=trial, is_behind=onto != pull.parent)

    def _with_foreign_commits(self, ticket, pull):
        patch = pull.patch
        if ticket.patch != ticket.pull.patch:  # the work has gone on meanwhile, and the two are merged
            patch = self.git.amended(pull.patch)
        self.truth.note_pushed_over(patch, ticket.patch)
        return self.git.work(ticket.work.base, patch)

    def _merge_for_engine(self, job, ticket):
        git, pull = self.git, self.open_pull(ticket.id)
        is_outdated = pull is None or pull.head != job.head or job.parent not in ("", git.tip)
        if job.stop or is_outdated or ticket.id in self.truth.elsewhere:
            return jobs.MergeTried(MergeAnswer("head_moved"))
        if self.run.happens(0.15):
            return jobs.MergeTried(MergeAnswer(self.run.chance.choice(("not_yet", "needs_approval", "refused"))))
        self.merge(ticket.id)
        self.truth.landings.append(Landing(git.tip, frozenset({pull.patch})))
        return jobs.MergeTried(MergeAnswer("accepted"))

    def _tidy(self):
        state = self.run.state
        settled = tuple(
            name for name, ticket in state.closed.items() if tracker_sync.awaits_tidying(ticket, state.tickets)
        )
        for pull in filter(None, map(self.open_pull, settled)):
            pull.state = "closed"
        return jobs.Tracked(settled=settled)
