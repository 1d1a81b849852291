"""What people do during a simulated run: the owner of this clone, the owner of another, and those on the forge."""

from proof.pretend_git import PATHS
from towpath.core import advice, events, follow_ups, ownership
from towpath.core.status import BaseRed, InMergeQueue, InPullRequest
from towpath.model.forge import Remark
from towpath.model.record import replace
from towpath.model.work import Owner, Request

_THIS_CLONE = Owner("this clone", "this host")


class People:
    def __init__(self, run):
        self.run, self.git, self.truth, self.forge, self.chance = run, run.git, run.truth, run.forge, run.chance

    def act(self):
        here = (self.add, self._edit, self._meddle, self._take_over, self._scribble, self.answer_everything)
        here += (self._tell, self._tell, self._revert, self._revert, self._queue_follow_up)
        around = (
            self._push_to_base,
            self._push_to_base,
            self._merge_by_hand,
            self._revert_by_hand,
            self._adopt_elsewhere,
        )
        on_forge = (self._remark, self._push_to_pull, self._close_pull) if self.forge.pulls else ()
        self.chance.choice((*here, *around, *on_forge))()

    def _some_ticket(self):
        """Most often one that is about to land, where a change does most harm. None that is on the base already."""
        tickets = [ticket for ticket in self.run.state.tickets.values() if not self.git.versions(ticket.id)]
        late = [ticket for ticket in tickets if isinstance(ticket.status, InMergeQueue | InPullRequest | BaseRed)]
        return self.chance.choice(late if late and self.chance.random() < 0.7 else tickets) if tickets else None

    # At this clone

    def add(self):
        known = [*self.run.state.tickets, *self.run.state.closed]
        after = (self.chance.choice(known),) if known and self.chance.random() < 0.2 else ()
        name = f"t{len(known)}"
        accept = self.truth.agreed[name] = f"test {name}" if self.chance.random() < 0.2 else ""
        self.run.tell(events.Add((Request(name, name, writes=self._write_set(), after=after, accept=accept),)))
        self.run.tick()

    def _write_set(self):
        if self.run.is_crowded:
            return (PATHS[len(self.run.state.tickets) % len(PATHS)],)
        return tuple(self.chance.sample((*PATHS, "a/**"), self.chance.choice((0, 1, 1, 2, 2))))

    def _edit(self):
        if ticket := self._some_ticket():
            changes = ({"title": f"{ticket.title}!"}, {"priority": 1}, {"writes": self._write_set()})
            edit = events.Edit(ticket.id, **self.chance.choice(changes))
            if self.run.tell(edit):
                if edit.title and not (ticket.work or ticket.job):
                    self.truth.questions.discard(ticket.id)  # they were about the old text
                self.run.tick()

    def _meddle(self):
        if ticket := self._some_ticket():
            self._decide(ticket, self.chance.choice(("cancel", "reject", "retry")))

    def _tell(self):
        ticket = self._some_ticket() if self.chance.random() < 0.8 else None
        self._decide(ticket or self.chance.choice(self.run.state.every_ticket()), "tell")

    def _some_landed(self):
        landed = [t for t in self.run.state.closed.values() if t.landed and self.git.versions(t.id)]
        return self.chance.choice(landed) if landed else None

    def _revert(self):
        if (ticket := self._some_landed()) and not self.git.undoing(ticket.id):
            behind = [other for other in self.run.state.every_ticket() if ticket.id in other.request.after]
            taken = [t.id for t in behind if self.chance.random() < 0.5 and (t.closed or not self.git.versions(t.id))]
            self.run.tell(events.Revert((ticket.id, *taken)))
            self.truth.by_git |= {note.ticket for note in self.run.notes if note.kind == "added"}
            for name in (name for name in taken if name in self.run.state.closed):
                self.truth.held.discard(name)
                self.truth.questions.discard(name)
            self.run.tick()

    def _queue_follow_up(self):
        if names := [name for ticket in self.run.state.every_ticket() for name in follow_ups.proposed(ticket)]:
            self.run.tell(events.SettleFollowUps(tuple(names[:1])))
            self.run.tick()

    def _take_over(self):
        ticket = self._some_ticket()
        if not (ticket and self._decide(ticket, "takeover")):
            return
        self.run.wait(self.chance.uniform(0, 10))
        ticket, truth = self.run.state.find(ticket.id), self.truth
        if ticket.work and not (ticket.job or self.git.versions(ticket.id)) and self.chance.random() < 0.7:
            truth.branch[ticket.id] = work = self.git.work(ticket.work.base, self.run.attempts.new_patch(ticket))
            truth.finished.add(work.patch)
            truth.drafts.discard(ticket.id)
        if self.chance.random() < 0.3:
            self._decide(ticket, "retry")

    def _scribble(self):
        if (ticket := self._some_ticket()) and ticket.id in self.truth.disk:
            (self.truth.scribbled if self.chance.random() < 0.7 else self.truth.unreadable).add(ticket.id)

    def answer_everything(self):
        self.forge.ci = {commit: state for commit, state in self.forge.ci.items() if state != "failed"}  # run again
        for pull in self.forge.pulls.values():
            pull.remarks = ()
        for name in list(self.run.state.tickets):
            ticket = self.run.state.find(name)
            if ticket.question and name not in self.truth.unseen:
                self._answer(ticket)
            for blocker in map(self.run.state.find, ticket.request.after):
                if blocker.closed in ("cancelled", "reverted"):
                    self._decide(blocker, "retry" if blocker.closed == "cancelled" else "tell")

    def _answer(self, ticket):
        if ticket.question.kind == "taken":
            self._adopt_back(ticket)
        elif ticket.question.kind == "merge":
            self._merge_pull(ticket)
        elif ticket.question.kind == "no_change" and self.chance.random() < 0.5:
            self._decide(ticket, "tell")
        else:
            any(self._decide(ticket, verb) for verb in advice.verbs_for(ticket))

    def _decide(self, ticket, verb):
        truth, name, question = self.truth, ticket.id, ticket.question
        if not self.run.tell(events.Decide(name, verb, "Yes.")):
            return False
        kind = question.kind if question else ""
        if verb in ("tell", "reject", "takeover") and not any(note.kind == "added" for note in self.run.notes):
            truth.by_git.discard(name)
        if any(note.kind == "told" for note in self.run.notes):
            truth.told[name], truth.blocked[name] = self.run.now, 0
        if verb == "tell" and (name in truth.held or self.run.state.find(name).status == ticket.status):
            self.run.tick()
            return True
        if verb != "tell" or question or ticket.closed or isinstance(ticket.status, BaseRed):
            truth.grant_tries(name)
        if verb == "takeover":
            truth.held.add(name)
        else:
            truth.held.discard(name)
        if verb == "cancel" or (kind == "questions" and verb != "takeover"):
            truth.questions.discard(name)
        if (verb, kind) == ("approve", "approval"):
            truth.note_pass(name, question.stage, ticket.patch)
        if (verb, kind) == ("approve", "concerns"):
            truth.explained[ticket.patch].add("a person")
        if (verb, kind) == ("approve", "accept"):
            truth.agreed[name] = ticket.request.accept
        if (verb, kind) == ("retry", "budget"):
            truth.ticket_tokens[name] = 0
        if verb == "retry":
            truth.limits.clear()  # a person may know better
        self.run.tick()
        return True

    # Around it

    def _push_to_base(self):
        patch = self.git.new_patch("outside", {self.chance.choice(PATHS)})
        if self.run.happens(0.15):
            self.truth.breaking.append({patch})
        self.git.push(patch)

    def _merge_by_hand(self):
        for ticket in self.run.state.tickets.values():
            is_idle = ticket.question and not (ticket.job or ticket.pull or ticket.id in self.truth.held)
            is_whole = ticket.has_built_work and "build" in ticket.receipts.stages
            if is_idle and is_whole and not self._is_spoken_for(ticket):
                self.git.push(ticket.patch)
                self.truth.unseen.add(ticket.id)
                return

    def _revert_by_hand(self):
        if (ticket := self._some_landed()) and not (self.git.undoing(ticket.id) or ticket.reverted_by):
            patch = self.git.new_patch("outside", ticket.change.paths)
            self.git.undoes[patch] = ticket.id
            self.git.push(patch)
            self.truth.has_unseen_revert = True

    def _is_spoken_for(self, ticket):
        """It is on the base, another clone has it, or its worktree has more than the engine knows."""
        is_edited = self.truth.branch[ticket.id].patch != ticket.patch
        return bool(self.git.versions(ticket.id)) or ticket.id in self.truth.elsewhere or is_edited

    def _adopt_elsewhere(self):
        if ticket := self._some_ticket():
            self.truth.elsewhere.add(ticket.id)
            if self.chance.random() < 0.6:  # before this clone has noticed
                self._adopt_back(ticket)

    def _adopt_back(self, ticket):
        """The other clone may have left a draft that no stage has seen."""
        truth, name = self.truth, ticket.id
        entry = ownership.entry_for(ticket, _THIS_CLONE, is_on_remote=False)
        has_draft = ticket.work or self.chance.random() < 0.5
        drafts = {name: self.git.work(self.git.tip, self.run.attempts.new_patch(ticket))} if has_draft else {}
        if self.run.tell(events.Adopt((replace(entry, epoch=entry.epoch + 2),), drafts)):
            truth.start_over(name)
            truth.told.pop(name, None)  # it is part of the text, and the build begins anew
            truth.branch |= drafts
            truth.disk.pop(name, None)
            self.run.tick()

    # On the forge

    def _some_pull(self):
        ticket = self._some_ticket()
        return ticket and self.forge.open_pull(ticket.id)

    def _remark(self):
        if pull := self._some_pull():
            pull.remarks += (Remark(f"at {self.run.now}", "a reviewer", "Rename it.", "c"),)

    def _push_to_pull(self):
        if pull := self._some_pull():
            pull.patch = self.git.amended(pull.patch)
            pull.head = self.git.commit(pull.parent, pull.patch)

    def _close_pull(self):
        if pull := self._some_pull():
            pull.state = "closed"

    def _merge_pull(self, ticket):
        pull = self.forge.open_pull(ticket.id)
        if pull and pull.patch == ticket.patch and self.forge.can_merge(pull) and not self._is_spoken_for(ticket):
            self.forge.merge(ticket.id)
        else:
            self._decide(ticket, "retry")
