"""Processes that an attempt of this repository started, and that have outlived it."""

import time
from collections.abc import Iterator
from pathlib import Path

from towpath.model.duration import spoken
from towpath.model.text import count, listed
from towpath.operations.doctor_patient import Note, Patient, Running
from towpath.rules.convergence import shown
from towpath.workers.environment import ATTEMPT_MARKER, CHECKOUT_MARKER
from towpath.workers.folder import AttemptFolder


def _checkouts_in_use(patient: Patient, candidates: set[Path]) -> set[Path]:
    """What `setup` starts lasts from one attempt to the next, so a running engine still needs it."""
    repo, in_use = patient.repo, set()
    if patient.project.engine:
        in_use = {path for path in candidates if path.parent.name == "scratch" and path.exists()}
        in_use |= {repo.ticket_worktree(name) for name in patient.open_tickets}
    for path in (repo.state / "attempts").glob("*"):
        folder = AttemptFolder(repo.state, path.name)
        if not folder.is_live():
            continue
        if progress := folder.progress():
            in_use.add(Path(progress.checkout))
        elif spec := folder.spec():  # still in `setup`, which has not said where
            in_use |= {repo.ticket_worktree(spec.ticket), *(c for c in candidates if c.parent.name == "scratch")}
    return in_use


def _left_over(patient: Patient) -> list[Running]:
    state, found, by_checkout = patient.repo.state, [], []
    for process in patient.processes:
        attempt, checkout = (Path(process.env.get(name, "")) for name in (ATTEMPT_MARKER, CHECKOUT_MARKER))
        if attempt.parent == state / "attempts":
            if not AttemptFolder(state, attempt.name).is_live():
                found.append(process)
        elif patient.home and checkout.is_relative_to(patient.home):
            by_checkout.append((process, checkout))
    in_use = _checkouts_in_use(patient, {checkout for _, checkout in by_checkout}) if by_checkout else set()
    return found + [process for process, checkout in by_checkout if checkout not in in_use]


def leftovers(patient: Patient) -> Iterator[Note]:
    """Only their names are shown, since arguments may hold a secret."""
    if not (found := _left_over(patient)):
        yield Note("ok", "None is left over from an attempt.")
        return
    names = [f"{shown(p.name)} (pid {p.pid}, {spoken(int(time.time() - p.started))} old)" for p in found]
    evidence = f"{count(len(found), 'process', 'processes')} with no live attempt: {listed(names)}."
    yield Note("problem", evidence, f"kill {' '.join(str(process.pid) for process in found)}")
