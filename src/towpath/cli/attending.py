"""A run in this process, as a person at the terminal sees it."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from towpath.cli.convergence import print_verdict
from towpath.cli.output import remark, say, spending
from towpath.cli.overview import print_questions, print_rows
from towpath.cli.progress import Progress
from towpath.model.duration import spoken
from towpath.model.event import Started
from towpath.model.text import count
from towpath.operations import outlook
from towpath.operations import run as operation
from towpath.operations.project import Project


@contextmanager
def cockpit(project: Project) -> Iterator[None]:
    """On a terminal the page stays up after the run, since that is when a person reads it."""
    from towpath.api import server

    with server.in_background(project.repo.here, browse=True) as link:
        remark(f"The Cockpit: {link}")
        yield
        if sys.stdin.isatty() and sys.stderr.isatty():
            signal.signal(signal.SIGINT, signal.default_int_handler)
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            signal.signal(signal.SIGHUP, signal.default_int_handler)
            remark("The run has ended. The Cockpit stays up until you press Enter.")
            with suppress(KeyboardInterrupt):
                sys.stdin.readline()


def attend(project: Project, started: Started, slots: int | None = None) -> operation.Summary:
    """Run the engine in this process, with a person perhaps watching."""
    progress = Progress(project)
    session = operation.Run(project, progress, slots)
    if started.briefs is None:
        for line in outlook.pushes(project, session.settings):
            remark(line, "yellow" if line.startswith("Warning") else None)
        if not (session.settings.check or session.settings.check_quick):
            remark(outlook.check_line(session.settings), "yellow")

    def interrupt(*_: object) -> None:
        session.interrupt()
        signal.signal(signal.SIGINT, lambda *_: os._exit(1))  # the supervisors finish stopping by themselves

    def hang_up(*_: object) -> None:
        log = os.open(project.repo.state / "engine.log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND, 0o644)
        for descriptor in (1, 2):
            os.dup2(log, descriptor)

    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, interrupt)
    signal.signal(signal.SIGHUP, hang_up)
    with progress.shown():
        return session.to_the_end(started)


def print_summary(summary: operation.Summary) -> None:
    say()
    print_rows("Landed", summary.landed, len(summary.landed))
    print_questions([row for row in summary.open if row.state == "needs_person"])
    rest = [row for row in summary.open if row.state != "needs_person"]
    print_rows("Still open", rest[:20], len(rest))
    for line in (*summary.alerts, *summary.warnings):
        say(line, "yellow")
    if summary.convergence.holdings:
        print_verdict(summary.convergence)
        say()
    usage = summary.usage
    spent = f" {spending(usage.input_tokens, usage.output_tokens, usage.cost_usd)}." if usage.output_tokens else ""
    if summary.landed or summary.open:
        left = f"{len(summary.open)} left open" if summary.open else "none left open"
        say(f"{count(len(summary.landed), 'ticket')} landed in {spoken(summary.seconds)}, {left}.{spent}", bold=True)
    else:
        say('No ticket is open. Add one:  towpath add "What should change"')
