"""The engine's own jobs on git and on the remote: candidates, landings, surveys, checkpoints and clean-up."""

from proof.truth import Landing
from towpath.core import jobs
from towpath.model.evidence import Concern, Evidence, RunNeeded, Subject
from towpath.model.work import Objection
from towpath.unsaved import reclaiming


def _finding(patch):
    return (Objection("secret", "key", fingerprint=patch),)


class PretendHandlers:
    def __init__(self, run):
        self.run, self.git, self.truth = run, run.git, run.truth
        self.remote_back_at = 0.0

    def perform(self, job, ticket):
        if self.run.happens(0.04) or (self.run.now < self.remote_back_at and isinstance(job, jobs.Publish)):
            if isinstance(job, jobs.Land) and self.run.chance.random() < 0.5:
                self._land(job)  # it worked, and the answer was lost
            return jobs.JobError("git failed.")
        match job:
            case jobs.BuildCandidate():
                return self._candidate(job, ticket)
            case jobs.Measure():
                return self._measure(ticket)
            case jobs.Land():
                return self._land(job)
            case jobs.Survey():
                return self._survey()
            case jobs.Publish():
                return self._publish()
            case jobs.Expire():
                return jobs.Cleaned(False)
        return self._clean_up(ticket)

    def _candidate(self, job, ticket):
        git, patch = self.git, ticket.patch
        if job.first and job.parent != git.tip:
            return jobs.Candidate("base_moved")
        if patch in git.patches(job.parent) or not patch:
            return jobs.Candidate("empty")
        if conflicts := git.conflicts(patch, ticket.work.base, job.parent):
            self.truth.by_git.discard(ticket.id)
            return jobs.Candidate("conflict", conflicts=conflicts)
        commit = git.commit(job.parent, patch)
        if patch in self.truth.secret:
            return jobs.Candidate("refused", commit, git.tree(commit), patch, objections=_finding(patch))
        return jobs.Candidate("built", commit, git.tree(commit), patch, git.tree(job.parent))

    def _measure(self, ticket):
        """It may want the base's results, and a run of its own, which may be a long one."""
        work, chance = ticket.work, self.run.chance
        if work is None:
            return Evidence()
        if self.run.happens(0.3):
            base = Subject(work.base, work.base_tree, work.base)
            runs = (base, Subject(work.head, work.tree, work.base, purpose="old-tests"))
            return RunNeeded(chance.choice(runs), chance.choice((1.0, 600.0)))
        lost = self.truth.doubtful.get(work.patch)
        return Evidence(True, concerns=(Concern("lost", "lost", "A test is gone.", (lost,), 1),) if lost else ())

    def _land(self, job):
        git, is_taken = self.git, not self.truth.elsewhere.isdisjoint(job.tickets)
        if job.parent == git.tip and not (job.stop or is_taken):
            self.truth.landings.append(Landing(job.commit, git.patches(job.commit) - git.patches(git.tip)))
            git.tips[git.base] = job.commit
            git.landed_at |= dict(zip(job.tickets, job.commits, strict=True))
        if git.is_ancestor(job.commit, git.tip):
            return jobs.Landing("landed", git.tip)
        return jobs.Landing("taken" if is_taken else "refused" if job.parent == git.tip else "base_moved", git.tip)

    def _survey(self):
        git = self.git
        arrived = {
            ticket.id: f"{ticket.id} on {git.base}"
            for ticket in self.run.state.tickets.values()
            if ticket.has_built_work
            and (
                ticket.patch in git.patches(git.tip) or any(git.is_ancestor(c, git.tip) for c in ticket.change.offered)
            )
        }
        closed = [ticket for ticket in self.run.state.closed.values() if ticket.landing]
        undone = {ticket.id: patch for ticket in closed if ticket.landed and (patch := git.undoing(ticket.id))}
        restored = tuple(ticket.id for ticket in closed if not (ticket.landed or git.undoing(ticket.id)))
        return jobs.Surveyed(git.tip, git.tree(git.tip), arrived, undone=undone, restored=restored)

    def _publish(self):
        truth = self.truth
        truth.pushed |= truth.disk
        found = {name: _finding(patch) for name, patch in truth.disk.items() if patch in truth.secret}
        objections = found if self.run.happens(0.3) else {}  # else it is left for the scan of the candidate
        lost = dict.fromkeys(sorted(truth.elsewhere), "another host")
        return jobs.Published(dict.fromkeys(truth.disk, "a ref"), objections, lost)

    def _clean_up(self, ticket):
        truth = self.truth
        if not ticket.closed:
            return jobs.Cleaned(False)
        if reason := reclaiming.why_files_stay(truth.files(ticket.id)):
            return jobs.Cleaned(False, reason)
        if any(ticket.id in group for group in (truth.scribbled, truth.drafts, truth.unreadable)):
            truth.destroyed.add(ticket.id)
        return jobs.Cleaned(True)
