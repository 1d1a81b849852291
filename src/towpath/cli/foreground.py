"""A run in this process, as a person sees it: a live table on a terminal, plain lines anywhere else."""

import os
import signal
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from towpath.cli import digest
from towpath.cli.convergence import print_verdict
from towpath.cli.output import COLOURS, clock, print_styled, remark, say, spending, styled
from towpath.cli.status import print_questions, print_rows
from towpath.commands.project import Project
from towpath.commands.run import dry_run, paying
from towpath.commands.run import start as operation
from towpath.commands.settings import settings_file
from towpath.commands.views import digest_text, logs, status
from towpath.core import HistoryEntry, State
from towpath.core.events import Started
from towpath.core.status import ENDINGS
from towpath.model import Settings, count, one_line, spoken

if TYPE_CHECKING:
    from rich.console import Console, RenderableType

_TROUBLE = ("needs_person", "failed", "warning", "flaky", "alert", "notice", "limited", "kept")
_ALWAYS = (*_TROUBLE, "landed", "shipped", "steered", "reverted", "restored", "cancelled")
_WITHOUT_TABLE = (
    *_ALWAYS,
    "started",
    "receipt",
    "strayed",
    "rebuilt",
    "outdated",
    "cleaned",
    "waiting",
    "pushed_to",
    "setup",
)


@contextmanager
def cockpit(project: Project) -> Iterator[None]:
    """On a terminal the page stays up after the run, since that is when a person reads it."""
    from towpath.api import server

    with server.in_background(project.repo.here, browse=True) as link:
        remark(f"The Cockpit: {link}")
        yield
        if sys.stdin.isatty() and sys.stderr.isatty():
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                signal.signal(number, signal.default_int_handler)
            remark("The run has ended. The Cockpit stays up until you press Enter.")
            with suppress(KeyboardInterrupt):
                sys.stdin.readline()


def run_in_foreground(project: Project, started: Started, slots: int | None = None) -> operation.Summary:
    """Run the engine in this process, with a person perhaps watching."""
    progress = RunDisplay(project)
    session = operation.EngineRun(project, progress, slots)
    for line in settings_file.ignored(project.repo, Path.cwd()):
        remark(line, "yellow")
    for line in paying.lines(session.settings):
        remark(line)
    if started.briefs is None:
        for line in dry_run.pushes(project, session.settings):
            remark(line, "yellow" if line.startswith("Warning") else None)
        if not (session.settings.check or session.settings.check_quick):
            remark(dry_run.check_line(session.settings), "yellow")

    def interrupt(*_: object) -> None:
        session.interrupt()
        signal.signal(signal.SIGINT, lambda *_: os._exit(1))  # the supervisors finish stopping by themselves

    def hang_up(*_: object) -> None:
        log = os.open(project.repo.state_dir / "engine.log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND, 0o600)
        for descriptor in (1, 2):
            os.dup2(log, descriptor)

    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, interrupt)
    signal.signal(signal.SIGHUP, hang_up)
    with progress.shown():
        return session.to_the_end(started)


def print_summary(summary: operation.Summary) -> None:
    say()
    if lines := list(digest_text.short(summary.digest, digest.width())):
        digest.print_lines(lines)
        say()
    print_questions([row for row in summary.open if row.state == "needs_person"])
    rest = [row for row in summary.open if row.state != "needs_person"]
    print_rows("Still open", rest[:20], len(rest))
    for line in (*summary.alerts, *summary.warnings):
        say(line, "yellow")
    if summary.convergence.holdings and not _needs_only_a_push(summary):
        print_verdict(summary.convergence, subject="All work of these tickets")  # nothing else was looked at
        say()
    if summary.ahead:
        say(f"{summary.ahead}\n", "yellow")
    usage = summary.usage
    spent = f" {spending(usage.input_tokens, usage.output_tokens, usage.cost_usd)}." if usage.output_tokens else ""
    if summary.landed or summary.open:
        left = f"{len(summary.open)} left open" if summary.open else "none left open"
        say(f"{count(len(summary.landed), 'ticket')} landed in {spoken(summary.seconds)}, {left}.{spent}", bold=True)
    else:
        say('No ticket is open. Add one:  towpath add "What should change"')


def _needs_only_a_push(summary: operation.Summary) -> bool:
    """While the base is not pushed, nothing that is built on it counts as on a remote, though its draft is there."""
    at_risk = [holding for holding in summary.convergence.holdings if holding.at_risk]
    push = [summary.ahead.remote, summary.ahead.base] if summary.ahead else None
    return bool(push and at_risk) and all(
        holding.ticket in summary.backed_up or holding.remedy.split()[-2:] == push for holding in at_risk
    )


class RunDisplay:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._latest: tuple[State, Settings] | None = None
        self._console: Console | None = None

    def see(self, state: State, settings: Settings, notes: list[HistoryEntry]) -> None:
        self._latest = state, settings
        for note in notes:
            is_routine = note.kind == "receipt" and note.stage in ("claim", "merge")
            if note.kind in (_ALWAYS if self._console else _WITHOUT_TABLE) and not is_routine:
                self._print(note)

    def _print(self, note: HistoryEntry) -> None:
        about = f"{note.ticket} [{note.stage}] " if note.ticket else ""
        label = {"landed": "Landed. ", "needs_person": "Needs you: "}.get(note.kind, "")
        ticket = self._latest[0].find(note.ticket) if self._latest else None
        words = self._project.masked_line(ticket, note.text) if ticket else note.text
        text = styled(about + label + one_line(words, 500), COLOURS.get(note.kind))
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
        state = status.StatusView(*self._latest, os.getpid(), lambda _: True, None).whole()
        rows = [row for row in state.tickets if row.state not in ENDINGS]
        rows = [status.with_worktree(self._project, row) if row.attempt else row for row in rows]
        room = max(3, self._console.height - 6)
        table = Table(box=None, expand=True, pad_edge=False, header_style="dim")
        for heading in ("Ticket", "Stage", "Who", "For"):
            table.add_column(heading, no_wrap=True, max_width=28)
        table.add_column("Now", no_wrap=True, ratio=1)
        for row in rows[:room]:
            now = row.reason or (logs.last_line(self._project, row.id, row.attempt) if row.attempt else "")
            elapsed = spoken(int(time.time() - row.since)) if row.since else ""
            who = row.doing or ("you" if row.state == "needs_person" else "")
            cells = (Text(one_line(cell)) for cell in (row.id, row.stage, who, elapsed, now))
            table.add_row(*cells, style=COLOURS.get(row.state, "dim"))
        tally = Counter(row.state.replace("_", " a ") for row in state.tickets)
        parts = [f"{state.slots.busy}/{state.slots.total} slots", *(f"{n} {name}" for name, n in tally.items())]
        parts.append("paused" if state.engine.paused else "Ctrl-C stops and keeps the work")
        return Group(Text(), *([table] if rows else []), Text(" · ".join(parts), "dim", no_wrap=True))
