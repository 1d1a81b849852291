"""Events that deserve attention. A cursor on disk means that none is missed between two calls."""

import time
from collections.abc import Iterator, Sequence

from towpath.commands.project import Project
from towpath.core import advice, editing, notifications
from towpath.model import Record, UserError
from towpath.store.store import Store
from towpath.system import wake_pipe
from towpath.system.files import read_small, write_atomically


class Happened(Record, frozen=True, omit_defaults=False):
    id: int
    at: float
    event: str
    ticket: str | None
    stage: str | None
    text: str
    commands: list[str]


def since(store: Store, cursor: int, kinds: Sequence[str] = notifications.ATTENTION, limit: int = -1) -> list[Happened]:
    state = store.state()
    found = []
    for number, note in store.history(after=cursor, kinds=kinds, limit=limit):
        ticket = state.tickets.get(note.ticket)
        commands = advice.next_commands(ticket) if ticket and note.kind == "needs_person" else []
        found.append(Happened(number, note.at, note.kind, note.ticket or None, note.stage or None, note.text, commands))
    return found


def start_of_latest_run(store: Store) -> int:
    runs = store.latest(1, kinds=["run_started"])
    return runs[-1][0] if runs else 0


def batches(project: Project, name: str, *, once: bool, timeout: float | None = None) -> Iterator[list[Happened]]:
    """Sleeps between batches. The cursor moves when the caller comes back, so an unprinted batch is given again."""
    if not editing.is_good_id(name):
        raise UserError(f"{name!r} cannot name a monitor.", "Use letters, digits, . _ and -.")
    state_dir = project.repo.state_dir
    store, cursor_file = Store(state_dir), state_dir / f"monitor-{name}.cursor"
    saved = read_small(cursor_file).strip()[:18]
    cursor = int(saved) if saved.isdecimal() else start_of_latest_run(store)
    write_atomically(cursor_file, str(cursor).encode())
    deadline = None if timeout is None else time.monotonic() + timeout
    with wake_pipe.listening(state_dir) as pipe:
        while True:
            if batch := since(store, cursor):
                yield batch
                cursor = batch[-1].id
                write_atomically(cursor_file, str(cursor).encode())
            if (once and batch) or (deadline is not None and time.monotonic() >= deadline):
                return
            pipe.wait(None if deadline is None else max(0.0, deadline - time.monotonic()))
