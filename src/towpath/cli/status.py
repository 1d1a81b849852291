"""`towpath status`: every ticket by its state. The end of a run prints them in the same way."""

import time
from pathlib import Path

import click

from towpath.cli.arguments import json_option
from towpath.cli.output import COLOURS, print_json, print_styled, remark, say, styled
from towpath.commands.project import Project
from towpath.commands.settings import settings_file
from towpath.commands.views import status as operation
from towpath.commands.views.status import Row, Status
from towpath.core.status import ENDINGS
from towpath.model import one_line, spoken

_HEADINGS = {
    "running": "Running",
    "waiting": "Waiting",
    "queued": "Queued",
    "landed": "Landed",
    "reverted": "Reverted",
    "answered": "Answered",
    "cancelled": "Cancelled",
}
_MOST_OPEN, _MOST_CLOSED = 50, 10


@click.command()
@click.option("--all", "everything", is_flag=True, help="List every ticket, however many.")
@json_option
def status(everything: bool, as_json: bool) -> None:
    """What needs you, what is running, and why the rest is not."""
    project = Project()
    result = operation.status(project)
    for line in settings_file.ignored(project.repo, Path.cwd(), everywhere=False):
        remark(line, "yellow")
    if as_json:
        print_json(result)
        return
    for alert in result.alerts:
        say(f"{alert}\n", "red")
    if not result.tickets:
        say('No tickets yet. Add one:  towpath add "What should change"\n')
    print_questions([row for row in result.tickets if row.state == "needs_person"])
    for state, heading in _HEADINGS.items():
        rows = [row for row in result.tickets if row.state == state]
        print_rows(heading, rows if everything else _few(rows), len(rows))
    for notice in result.notices:
        say(f"{notice}\n", "yellow")
    if result.ahead:
        say(f"{result.ahead}\n", "yellow")
    say(_footer(result), dim=True)


def _few(rows: list[Row]) -> list[Row]:
    if rows and rows[0].state in ENDINGS:
        return sorted(rows, key=lambda row: row.since or 0)[-_MOST_CLOSED:]
    return rows[:_MOST_OPEN]


def print_questions(rows: list[Row]) -> None:
    if rows:
        say(f"Needs you ({len(rows)})", "yellow", bold=True)
    for row in rows:
        print_styled(f"  {styled(row.id, bold=True)}  {styled(row.title)}  {styled(f'[{row.stage}]', dim=True)}")
        say(f"    {row.reason}")
        if row.worktree and row.has_work:
            say(f"    Its work is kept in {row.worktree}", dim=True)
        for command in (*row.commands, f"towpath show {row.id}"):
            say(f"      {command}", "cyan")
        say()


def print_rows(heading: str, rows: list[Row], total: int) -> None:
    if not rows:
        return
    say(f"{heading} ({total})", COLOURS.get(rows[0].state), bold=True)
    id_width, stage_width = (max(len(getattr(row, field)) for row in rows) for field in ("id", "stage"))
    for row in rows:
        if row.state == "running":
            elapsed = spoken(int(time.time() - (row.since or 0)))
            rest = f"{row.stage:{stage_width}}  {one_line(row.title, 60)} ({row.doing}, {elapsed})"
        elif row.reason:
            rest = f"{row.stage:{stage_width}}  {row.reason}" if row.state == "waiting" else row.reason
        else:
            rest = f"{row.commit[:10]}  {row.title}" if row.state == "landed" and row.commit else row.title
        print_styled(f"  {styled(row.id.ljust(id_width), bold=True)}  {styled(rest)}")
    if total > len(rows):
        say(f"  … and {total - len(rows):,} more; see `towpath status --all`", dim=True)
    say()


def _footer(result: Status) -> str:
    engine = result.engine
    doing = "is stopping" if engine.stopping else "is paused" if engine.paused else "is running"
    who = f"The engine {doing} (pid {engine.pid})" if engine.running else "No engine is running"
    is_idle = not (engine.running or result.slots.busy)
    return f"{who}." if is_idle else f"{who}. {result.slots.busy} of {result.slots.total} slots for agents are busy."
