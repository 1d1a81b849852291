"""What a run shows as it goes: a live table on a terminal, plain lines anywhere else."""

import os
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from towpath.cli.output import COLOURS, clock, print_styled, styled
from towpath.model.duration import spoken
from towpath.model.settings import Settings
from towpath.model.text import one_line
from towpath.model.world import Note, World
from towpath.operations import logs, status
from towpath.operations.project import Project

if TYPE_CHECKING:
    from rich.console import Console, RenderableType

_ALWAYS = (
    "landed",
    "needs_person",
    "failed",
    "warning",
    "steered",
    "kept",
    "flaky",
    "cancelled",
    "alert",
    "limited",
    "shipped",
)
_WITHOUT_TABLE = (*_ALWAYS, "started", "receipt", "strayed", "rebuilt", "outdated", "cleaned", "waiting", "pushed_to")


class Progress:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._latest: tuple[World, Settings] | None = None
        self._console: Console | None = None

    def see(self, world: World, settings: Settings, notes: list[Note]) -> None:
        self._latest = world, settings
        for note in notes:
            is_routine = note.kind == "receipt" and note.stage in ("claim", "merge")
            if note.kind in (_ALWAYS if self._console else _WITHOUT_TABLE) and not is_routine:
                self._print(note)

    def _print(self, note: Note) -> None:
        about = f"{note.ticket} [{note.stage}] " if note.ticket else ""
        label = {"landed": "Landed. ", "needs_person": "Needs you: "}.get(note.kind, "")
        text = styled(about + label + one_line(note.text, 500), COLOURS.get(note.kind))
        line = f"{styled(clock(note.at), dim=True)} {text}"
        with suppress(OSError):  # a closed terminal or pipe must not stop the work
            if self._console:
                from rich.text import Text

                self._console.print(Text.from_ansi(line))
            else:
                print_styled(line, as_remark=True)

    @contextmanager
    def shown(self) -> Iterator[None]:
        if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
            yield
            return
        from rich.console import Console
        from rich.live import Live

        self._console = Console(stderr=True, highlight=False)
        live = Live(console=self._console, get_renderable=self._table, refresh_per_second=2, transient=True)
        live.start()
        try:
            yield
        finally:
            with suppress(OSError):
                live.stop()
            self._console = None

    def _table(self) -> "RenderableType":
        from rich.console import Group
        from rich.table import Table
        from rich.text import Text

        if self._latest is None or self._console is None:
            return Text("Starting…")
        state = status.describe(*self._latest, os.getpid(), lambda _: True)
        rows = [row for row in state.tickets if row.state not in ("landed", "cancelled")]
        room = max(3, self._console.height - 6)
        table = Table(box=None, expand=True, pad_edge=False, header_style="dim")
        for heading in ("Ticket", "Stage", "Who", "For"):
            table.add_column(heading, no_wrap=True, max_width=28)
        table.add_column("Now", no_wrap=True, ratio=1)
        for row in rows[:room]:
            now = row.reason or (logs.last_line(self._project, row.attempt) if row.attempt else "")
            elapsed = spoken(int(time.time() - row.since)) if row.since else ""
            who = row.doing or ("you" if row.state == "needs_person" else "")
            cells = (Text(one_line(cell)) for cell in (row.id, row.stage, who, elapsed, now))
            table.add_row(*cells, style=COLOURS.get(row.state, "dim"))
        tally = Counter(row.state.replace("_", " a ") for row in state.tickets)
        parts = [f"{state.slots.busy}/{state.slots.total} slots", *(f"{n} {name}" for name, n in tally.items())]
        parts.append("paused" if state.engine.paused else "Ctrl-C stops and keeps the work")
        return Group(Text(), *([table] if rows else []), Text(" · ".join(parts), "dim", no_wrap=True))
