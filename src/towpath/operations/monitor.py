"""Events that deserve attention. A cursor on disk means that none is missed between two calls."""

import time
from collections.abc import Iterator, Sequence

from towpath.model.problem import Problem
from towpath.model.record import Record
from towpath.operations.project import Project
from towpath.rules import decisions, notifications, tickets
from towpath.store import listeners
from towpath.store.store import Store
from towpath.system.files import write_atomically


class Happened(Record, frozen=True, omit_defaults=False):
    id: int
    at: float
    event: str
    ticket: str | None
    stage: str | None
    text: str
    commands: list[str]


def since(store: Store, cursor: int, kinds: Sequence[str] = notifications.ATTENTION, limit: int = -1) -> list[Happened]:
    world = store.world()
    found = []
    for number, note in store.history(after=cursor, kinds=kinds, limit=limit):
        ticket = world.tickets.get(note.ticket)
        commands = decisions.next_commands(ticket) if ticket and note.kind == "needs_person" else []
        found.append(Happened(number, note.at, note.kind, note.ticket or None, note.stage or None, note.text, commands))
    return found


def start_of_latest_run(store: Store) -> int:
    runs = store.latest(1, kinds=["run_started"])
    return runs[-1][0] if runs else 0


def batches(project: Project, name: str, *, once: bool, timeout: float | None = None) -> Iterator[list[Happened]]:
    """Sleeps between batches. The cursor moves when the caller comes back, so an unprinted batch is given again."""
    if not tickets.is_good_id(name):
        raise Problem(f"{name!r} cannot name a monitor.", "Use letters, digits, . _ and -.")
    state = project.repo.state
    store, cursor_file = Store(state), state / f"monitor-{name}.cursor"
    saved = cursor_file.read_text().strip() if cursor_file.exists() else ""
    cursor = int(saved) if saved.isdigit() else start_of_latest_run(store)
    write_atomically(cursor_file, str(cursor).encode())
    deadline = None if timeout is None else time.monotonic() + timeout
    with listeners.listening(state) as bell:
        while True:
            if batch := since(store, cursor):
                yield batch
                cursor = batch[-1].id
                write_atomically(cursor_file, str(cursor).encode())
            if (once and batch) or (deadline is not None and time.monotonic() >= deadline):
                return
            bell.wait(None if deadline is None else max(0.0, deadline - time.monotonic()))
