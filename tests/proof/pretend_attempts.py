"""Agents, checks and probes, on this machine or on workers. They fail, lie, stray and run out of tokens."""

from proof.drawn_settings import CHANGED_ONLY_CHECK
from proof.pretend_git import PATHS
from towpath.model.attempt import Finding, Proposal, Report, Result, Trouble
from towpath.model.record import replace
from towpath.model.usage import Usage


class PretendAttempts:
    def __init__(self, run):
        self.run, self.git, self.truth = run, run.git, run.truth
        self.chance, self.happens = run.chance, run.happens
        self.workers = ("w1", "w2") if run.chance.random() < 0.25 else ()

    def perform(self, job, ticket):
        tokens = self.chance.randint(100, 1000) if job.agent else 0
        ending = self._bad_ending(job, tokens)
        if job.role == "prepare":
            return ending or Result("finished", setup_seconds=self.chance.choice((0, 0, 5)))
        if job.role in ("write", "update"):
            result = self._in_worktree(job, ticket, ending)
        else:
            roles = {"check": self._check, "probe": self._probe, "brief": self._brief, "review": self._review}
            result = ending or roles[job.role](job, ticket)
        foreign_changes = ("moved a tag",) if self.happens(0.2 if job.stop and job.agent else 0.005) else ()
        return replace(result, began=True, usage=Usage(tokens), foreign_changes=foreign_changes)

    def heard(self, job, ticket, result):
        """What the engine has now been told, and so answers for."""
        if job.role == "prepare":
            return
        truth, name, tokens = self.truth, ticket.id, result.usage.input_tokens
        if tokens:
            truth.ticket_tokens[name] += tokens
            truth.run_tokens += tokens
            truth.spending.append((self.run.now, tokens))
        if result.trouble and result.trouble.retry_at:
            truth.limits[job.agent] = max(result.trouble.retry_at, truth.limits.get(job.agent, 0))
        if result.worker:
            truth.unsent[name] = result.worker if result.unsent else ""
        is_written = job.role == "write" and result.outcome == "finished" and result.work.patch
        if is_written:
            truth.finished.add(result.work.patch)
        if result.outcome == "conflict":
            truth.by_git.discard(name)
        if job.stop or ticket.closed or job.stage not in self.run.settings.stages:
            return
        if result.report.questions:
            truth.questions.add(name)
        if job.role == "probe" and result.outcome != "broken":
            truth.blocked[name] = truth.blocked[name] + 1 if result.exit_code == 77 else 0
        if result.report.verdict == "fail":
            truth.rounds[name][job.stage] += 1
            truth.objected[name].add(job.stage)
        if job.stage == "build" and job.role == "write" and result.outcome == "finished":
            truth.told.pop(name, None)
        is_own_arm = job.stage == "arm" and job.agent in truth.authors[name]
        if result.exit_code == 0 or (result.report.verdict == "pass" and not is_own_arm):
            truth.note_pass(name, job.stage, ticket.patch)
        if result.report.verdict == "pass" and result.report.accepted:
            truth.explained[ticket.patch].add(job.stage)
        if is_written and job.stage == "build":
            truth.built.add(name)
        elif is_written and job.stage == "simplify":
            truth.note_tidy_up(result.work.patch, ticket.patch)

    def _bad_ending(self, job, tokens):
        if job.stop:
            return Result("stopped")
        if job.allowance.tokens is not None and tokens >= job.allowance.tokens:
            return Result("over_budget")
        if self.happens(0.08):
            return Result(self.chance.choice(("lost", "broken", "timeout", "failed" if job.agent else "lost")))
        if job.agent and self.happens(0.08):
            kind = self.chance.choice(("limited", "limited", "overloaded", "bad_login", "blocked"))
            reset = self.run.now + self.chance.uniform(1, 600) if kind == "limited" else None
            return Result("trouble", trouble=Trouble(kind, self.chance.choice(("No.", "No.", "")), reset))
        return None

    def _check(self, job, _):
        command, present = job.command or self.run.command_of(job), self.git.patches(job.commit)
        tested = present - self.git.patches(job.base) if command == CHANGED_ONLY_CHECK else present
        if self.happens(0.05) or any(group <= present and group & tested for group in self.truth.breaking):
            return Result("failed", "The check failed.")
        self.truth.passed_trees.add((command, self.git.tree(job.commit)))
        return Result("finished")

    def _probe(self, _, ticket):
        code = self.chance.choice((75, 75, 77, 77, 77, 1)) if self.happens(0.45) else 0
        if self.truth.blocked[ticket.id] and self.happens(0.7):
            code = 77
        return Result("failed" if code else "finished", exit_code=code)

    def _brief(self, *_):
        return Result("finished", report=Report(writes=("e",), questions=("Which?",) if self.happens(0.15) else ()))

    def _review(self, job, _):
        if not self.happens(0.3):
            accepted = {} if self.happens(0.4) else {concern.id: "It is meant." for concern in job.concerns}
            return Result("finished", report=Report("pass", accepted=accepted))
        finding = Finding("Wrong.", kind="secret" if self.chance.random() < 0.1 else "")
        return Result("finished", report=Report("fail", (finding,)) if self.chance.random() < 0.8 else Report())

    def _in_worktree(self, job, ticket, ending):
        git, truth, name = self.git, self.truth, ticket.id
        onto, worker = (
            job.onto or git.tip,
            self.workers and (ticket.checkout.worker or self.chance.choice(self.workers)),
        )
        if worker and job.role == "write" and not (ending or ticket.approvals.size) and self.happens(0.1):
            return Result("held_back", "It is too large to travel.", worker=worker, unsent=True)
        if job.role == "update" and ticket.change.is_inverse and name not in truth.branch:
            truth.branch[name] = self._inverse(ticket)
        work = ticket.work if ticket.checkout.needs_rewind else truth.branch.get(name) or git.work(onto, "")
        if job.role == "update" and name in truth.drafts and not (ending or ticket.checkout.needs_rewind):
            truth.drafts.discard(name)  # it commits whatever is in the worktree
            work = git.work(work.base, truth.disk[name])
        report = Report(follow_ups=(Proposal("Tidy up"),) if self.happens(0.05) else ())
        if job.role == "write":
            is_idle = self.happens(0.08)  # it only says that it is done, or that nothing needs doing
            report = replace(report, no_change=is_idle and self.chance.random() < 0.5, summary="Done.")
            work = self._write(job, ticket, work, is_idle=is_idle, is_cut_off=ending is not None)
        elif not ending and (conflicts := git.conflicts(work.patch, work.base, onto)):
            ending = Result("conflict", onto=onto, conflicts=conflicts)
        elif not ending:
            work = git.work(onto, "" if work.patch in git.patches(onto) else work.patch)
        truth.branch[name] = work
        changed = tuple(sorted(git.paths.get(truth.disk[name] if name in truth.drafts else work.patch, ())))
        return replace(
            ending or Result("finished", report=report), work=work, changed=changed, worktree=name, worker=worker or ""
        )

    def _inverse(self, revert):
        git, truth, undone = self.git, self.truth, self.run.state.find(revert.request.reverts)
        patch = git.new_patch(revert.id, undone.change.paths or {"d"})
        git.undoes[patch] = undone.id
        truth.inverses.add(patch)
        truth.finished.add(patch)
        truth.built.add(revert.id)
        return git.work(git.landed_at.get(undone.id, git.tip), patch)

    def _write(self, job, ticket, work, *, is_idle, is_cut_off):
        truth, name, repair = self.truth, ticket.id, ticket.change.repair
        if not is_idle:
            truth.disk[name] = self.new_patch(ticket)
            truth.authors[name].add(job.agent)
            truth.drafts.add(name)
        if is_cut_off or name not in truth.drafts:
            return work
        truth.drafts.discard(name)
        return self.git.work(repair.onto if repair else work.base, truth.disk[name])

    def new_patch(self, ticket):
        truth, own = self.truth, {pattern.replace("**", "1") for pattern in ticket.write_set} or {"d"}
        strays = {self.chance.choice(PATHS)} if self.happens(0.1) else set()
        patch = self.git.new_patch(ticket.id, own | strays, self.chance.choice((1, 100)))
        if ticket.request.reverts:
            self.git.undoes[patch] = ticket.request.reverts
        if self.happens(0.05):
            truth.secret.add(patch)
        if self.happens(0.15) or (ticket.patch in truth.doubtful and self.chance.random() < 0.6):
            truth.doubtful[patch] = self.chance.choice(("one", "one", "two"))
        if self.happens(0.3 if self.run.is_crowded else 0.2):
            rivals = [work.patch for name, work in truth.branch.items() if work.patch and name != ticket.id]
            is_pair = rivals and (self.run.is_crowded or self.chance.random() < 0.5)  # each passes by itself
            truth.breaking.append({patch, self.chance.choice(rivals)} if is_pair else {patch})
        return patch
