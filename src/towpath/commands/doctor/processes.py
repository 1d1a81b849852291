"""Processes that an attempt of this repository started, and that have outlived it."""

import time
from collections.abc import Iterator
from pathlib import Path

from towpath.attempts.folder import AttemptFolder
from towpath.checkouts.environment import ATTEMPT_MARKER, CHECKOUT_MARKER
from towpath.commands.doctor.context import DoctorContext, Observation, ProcessInfo
from towpath.model import count, listed, spoken
from towpath.unsaved.verdict import shown


def _checkouts_in_use(context: DoctorContext, candidates: set[Path]) -> set[Path]:
    """What `setup` starts lasts from one attempt to the next, so a running engine still needs it."""
    repo, in_use = context.repo, set()
    if context.project.engine:
        in_use = {path for path in candidates if repo.checkouts.is_scratch(path) and path.exists()}
        in_use |= {repo.checkouts.of_ticket(name) for name in context.open_tickets}
    for path in (repo.state_dir / "attempts").glob("*"):
        folder = AttemptFolder(repo.state_dir, path.name)
        if not folder.is_live():
            continue
        if progress := folder.progress():
            in_use.add(Path(progress.checkout))
        elif spec := folder.spec():  # still in `setup`, which has not said where
            in_use |= {repo.checkouts.of_ticket(spec.ticket), *filter(repo.checkouts.is_scratch, candidates)}
    return in_use


def _left_over(context: DoctorContext) -> list[ProcessInfo]:
    state_dir, found, by_checkout = context.repo.state_dir, [], []
    for process in context.processes:
        attempt, checkout = (Path(process.env.get(name, "")) for name in (ATTEMPT_MARKER, CHECKOUT_MARKER))
        if attempt.parent == state_dir / "attempts":
            if not AttemptFolder(state_dir, attempt.name).is_live():
                found.append(process)
        elif context.checkouts and context.checkouts.holds(checkout):
            by_checkout.append((process, checkout))
    in_use = _checkouts_in_use(context, {checkout for _, checkout in by_checkout}) if by_checkout else set()
    return found + [process for process, checkout in by_checkout if checkout not in in_use]


def leftovers(context: DoctorContext) -> Iterator[Observation]:
    """Only their names are shown, since arguments may hold a secret."""
    found = _left_over(context)
    if not found:
        yield Observation("ok", "None is left over from an attempt.")
        return
    names = [f"{shown(p.name)} (pid {p.pid}, {spoken(int(time.time() - p.started))} old)" for p in found]
    evidence = f"{count(len(found), 'process', 'processes')} with no live attempt: {listed(names)}."
    yield Observation("problem", evidence, f"kill {' '.join(str(process.pid) for process in found)}")
