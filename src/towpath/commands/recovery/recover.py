"""Rebuilds a damaged database from the journal, what can be salvaged, the remote's list of tickets and git."""

import os
import signal
import time
from contextlib import closing, suppress
from functools import partial

from towpath.attempts.folder import AttemptFolder
from towpath.checkouts.environment import ATTEMPT_MARKER
from towpath.checkouts.store import address_of
from towpath.checkpoints import ledger
from towpath.commands.project import Project
from towpath.commands.settings import settings_file
from towpath.core import Cancelled, State, Ticket, editing, ownership
from towpath.core.events import Recovered
from towpath.core.status import Backlog, Landed
from towpath.core.step import step
from towpath.core.ticket import Change, Spend
from towpath.engine import engine_lock, executors
from towpath.git import Repo, diffs, site
from towpath.git.remote_refs import RemoteRefs
from towpath.model import TRAILER, Record, Request, Settings, UserError, Work, checkpoint_ref, replace, storable
from towpath.model.work import LedgerEntry
from towpath.store import damage
from towpath.store.journal import Journal
from towpath.store.store import Store
from towpath.system import locks, processes


class Recovery(Record, frozen=True, omit_defaults=False):
    rebuilt: bool
    kept: str | None = None  # the folder with the damaged files
    open: tuple[str, ...] = ()
    closed: tuple[str, ...] = ()
    untold: tuple[str, ...] = ()  # those whose text was found nowhere


def recover(project: Project) -> Recovery:
    project.refuse_inside_attempt("recover the tickets")
    repo = project.repo
    if not _is_damaged(repo):
        return Recovery(False)
    settings = settings_file.load(repo)
    if project.engine:
        with suppress(ProcessLookupError):
            os.kill(project.engine.pid, signal.SIGTERM)  # `towpath stop` goes through the database
        engine_lock.wait_until_gone(repo)
    with repo.locked("recover"):
        if not _is_damaged(repo):
            return Recovery(False)
        _stop_attempts(repo)
        salvaged, history = damage.salvage(repo.state_dir)
        event = _gathered(repo, settings, salvaged | Journal(repo.state_dir).tickets())
        decision = step(State(), settings, [event], time.time())
        kept = Store.rebuild(repo.state_dir, replace(decision, notes=(*history, *decision.notes)))
    for cursor in repo.state_dir.glob("monitor-*.cursor"):
        cursor.unlink()  # the history is numbered anew
    state = decision.state
    untold = tuple(name for name in event.untold if name in state.tickets)
    return Recovery(True, storable(str(kept)) if kept else None, tuple(state.tickets), tuple(state.closed), untold)


def _is_damaged(repo: Repo) -> bool:
    try:
        with closing(Store(repo.state_dir, create=False)) as store:
            store.verify()
    except damage.Damaged:
        return True
    return False


def _stop_attempts(repo: Repo) -> None:
    """No job will ask for their results, and no two agents may share a worktree."""
    folders = {key: AttemptFolder(repo.state_dir, key) for key in damage.attempt_keys(repo.state_dir)}
    unfinished = {key: folder for key, folder in folders.items() if folder.result() is None}
    executors.stop_without_engine(repo, list(unfinished))
    for folder in unfinished.values():
        with locks.holding(folder.lock, shared=True):
            processes.end(partial(processes.marked, ATTEMPT_MARKER, str(folder.path)))


def _gathered(repo: Repo, settings: Settings, known: dict[str, Ticket]) -> Recovered:
    listed, untold = _listed(repo, settings), []
    names = repo.git.out("for-each-ref", "--format=%(refname:lstrip=3)", "refs/heads/towpath/").splitlines()
    branches = set(filter(editing.is_good_id, names))
    for name in (name for name in dict.fromkeys((*listed, *sorted(branches))) if name not in known):
        work, entry = _work_on(repo, settings, name) if name in branches else None, listed.get(name)
        if entry and entry.request:
            ticket = ownership.ticket_of(entry, work)
        else:
            added_at, closed = (entry.added_at, entry.closed) if entry else (time.time(), None)
            ending = Landed("", "", added_at) if closed == "landed" else Cancelled(added_at)
            ticket = Ticket(
                name, Request(name), ending if closed else Backlog(), added_at=added_at, change=Change(work)
            )
            untold.append(name)
        known[name] = replace(ticket, order=len(known) + 1, spend=Spend(starts={"build": 1} if work else {}))
    worktrees = {
        e.ticket: address_of(e.worktree)
        for e in site.entries(repo.common_dir)
        if not site.is_anothers(repo.common_dir, e.worktree)
    }
    rows = tuple(replace(t, checkout=replace(t.checkout, path=str(worktrees.get(t.id, "")))) for t in known.values())
    writing = (t.id for t in rows if t.job.endswith("-write") and repo.git.resolve(checkpoint_ref(t.id)))
    serial = max((int(key.partition("-")[0]) for key in damage.attempt_keys(repo.state_dir)), default=0)
    return Recovered(rows, serial, tuple(writing), _landed(repo, settings, rows), tuple(untold))


def _listed(repo: Repo, settings: Settings) -> dict[str, LedgerEntry]:
    """This clone's tickets on the remote's list. If the remote does not answer, the list as it was last seen."""
    if not settings.checkpoint_remote:
        return {}
    remote = RemoteRefs(repo, settings.checkpoint_remote)
    with suppress(UserError), repo.locked("publish"):
        remote.refresh()
    entries = ledger.read(repo, remote.mirrored().get(ledger.NAME)).values()
    return {e.id: e for e in sorted(entries, key=lambda entry: entry.order) if e.owner.clone == repo.identity}


def _work_on(repo: Repo, settings: Settings, name: str) -> Work | None:
    head = repo.git.out("rev-parse", f"refs/heads/towpath/{name}")
    fork = repo.git.resolve(settings.base_ref) and repo.git.maybe("merge-base", settings.base_ref, head)
    return diffs.measure(repo.git, fork, head, settings.merge.append_only)[0] if fork else None


def _landed(repo: Repo, settings: Settings, rows: tuple[Ticket, ...]) -> dict[str, str]:
    """Clean-up may have taken the branch by which a survey would know. A trailer newer than the ticket stands in."""
    since = {ticket.id: int(ticket.added_at) for ticket in rows if not ticket.closed and ticket.work is None}
    if not (since and repo.git.resolve(settings.base_ref)):
        return {}
    form = f"--format=%H %ct %(trailers:key={TRAILER},valueonly,separator=%x20)"
    log = repo.git.out("log", "--no-show-signature", f"--max-age={min(since.values())}", form, settings.base_ref, "--")
    commits = (line.split() for line in log.splitlines())
    return {
        name: commit for commit, at, *names in commits for name in names if name in since and int(at) >= since[name]
    }
