"""`towpath done` and `doctor`."""

import sys
from collections import Counter
from pathlib import Path

import click

from towpath.cli.arguments import json_option
from towpath.cli.output import print_json, print_styled, print_with, say, styled
from towpath.commands.doctor import doctor as checkup
from towpath.commands.doctor import health
from towpath.commands.done import done as operation
from towpath.commands.done import verdict
from towpath.commands.done.verdict import Done
from towpath.commands.project import Project
from towpath.model import count

_QUESTIONS = {
    "implemented": "built",
    "armed": "reviewed by a second vendor",
    "ci": "green in CI",
    "integrated": "on the base branch",
    "tracker-agrees": "recorded as git has it",
    "no-stale-topology": "free of unsaved work",
}
_COLOURS = {"pass": "green", "ok": "green", "fail": "red", "problem": "red", "unknown": "yellow", "warning": "yellow"}


@click.command()
@click.argument("ticket_id", metavar="[ID]", required=False)
@click.option("--fetch", is_flag=True, help="Ask the remotes first, instead of trusting the last fetch.")
@click.option(
    "--only", multiple=True, type=click.Choice(verdict.NAMES), metavar="QUESTION", help="Ask just this; repeatable."
)
@click.option("--hook", is_flag=True, help="Answer as Claude Code's Stop hook, which is given on standard input.")
@json_option
def done(ticket_id: str | None, fetch: bool, only: tuple[str, ...], hook: bool, as_json: bool) -> None:
    """Say whether a ticket, or all the work here, is really finished.

    Exit status: 0 done, 1 not done, 3 could not be measured.
    """

    def judge(folder: Path | None = None) -> Done:
        return verdict.narrowed(operation.done(Project(folder), ticket_id, fetch=fetch), only or verdict.NAMES)

    if hook:
        event = "" if sys.stdin.isatty() else sys.stdin.buffer.read().decode(errors="replace")
        if reply := operation.stop_hook_reply(event, judge):
            print_json(reply)
        return
    result = judge()
    print_with(_print, result, as_json)
    sys.exit(verdict.EXIT_STATUS[result.verdict])


def print_answers(rows: list[tuple[str, str, str, str]]) -> None:
    """Each row is a name, a status, evidence and a remedy. A remedy is shown once, on lines of its own, to paste."""
    width, shown = max(len(row[0]) for row in rows), set()
    indent = " " * (width + 11)
    for name, status, evidence, remedy in rows:
        text = styled(evidence.replace("\n", f"\n{indent}"), dim=status == "exempt")
        print_styled(f"{styled(status.ljust(7), _COLOURS.get(status))}  {name:{width}}  {text}")
        for line in remedy.splitlines():
            if line not in shown:
                say(f"{indent}  {line}", "cyan")
            shown.add(line)


def _print(result: Done) -> None:
    names = {name: f"{words} ({name})" for name, words in _QUESTIONS.items()}
    print_answers([(names.get(q.name, q.name), q.status, q.evidence, q.remedy) for q in result.questions])
    say()
    for note in result.notes:
        say(note, dim=True)
    subject = result.ticket or "The work here"
    if result.verdict == "done":
        say(f"{subject} is done, {result.as_of}.", "green", bold=True)
    elif result.verdict == "not_done":
        failed = ", and ".join(f"not {_QUESTIONS.get(q.name, q.name)}" for q in result.questions if q.status == "fail")
        say(f"{subject} is not done. It is {failed}.", "red", bold=True)
    else:
        say(f"{subject} may not be done: not all could be read.", "yellow", bold=True)


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Look for unsaved work, leftovers and faults in the set-up.

    It changes nothing and starts no agent. Exit status: 0 no problem, 1 a problem, 3 could not be measured.
    """
    result = checkup.doctor(Project())
    if as_json:
        print_json(result)
    else:
        print_answers([(each.name, each.status, each.evidence, each.remedy) for each in result.findings])
        tally = Counter(finding.status for finding in result.findings)
        unread = f", {tally['unknown']} not measured" if tally["unknown"] else ""
        say(f"\n{count(tally['problem'], 'problem')}, {count(tally['warning'], 'warning')}{unread}.", bold=True)
    sys.exit(health.EXIT_STATUS[result.verdict])
