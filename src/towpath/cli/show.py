"""`towpath show` and `logs`."""

import textwrap
from itertools import zip_longest

import click

from towpath.cli.arguments import json_option, reveal_option, ticket_argument
from towpath.cli.diff import print_stat
from towpath.cli.output import COLOURS, clock, print_json, say, spending
from towpath.commands.project import Project
from towpath.commands.views import logs as log_reader
from towpath.commands.views import show as operation
from towpath.core.status import ENDINGS
from towpath.model import listed, one_line

_MOST_FILES = 50
_MARKS = {"pass": "✓", "set aside": "↷", "skipped": "↷", "not run": "·"}


@click.command()
@ticket_argument
@json_option
def show(ticket_id: str, as_json: bool) -> None:
    """One ticket: its text, its change, its builder's words and its history."""
    shown = operation.show(Project(), ticket_id)
    if as_json:
        print_json(shown)
        return
    say(f"{shown.id}: {shown.title}", bold=True)
    is_told = (shown.reason or "").startswith(f"{shown.stage} ")
    place = "" if shown.state in (*ENDINGS, "queued") or is_told else f" at {shown.stage}"
    state = f"{shown.state.replace('_', ' a ').capitalize()}{place}{':' if is_told else '.'}"
    say(f"{state} {shown.reason or ''}".strip(), COLOURS.get(shown.state))
    for command in shown.commands:
        say(f"  {command}", "cyan")
    for text in filter(None, (shown.detail, shown.body)):
        say(f"\n{textwrap.indent(text, '  ')}")
    usage = shown.usage
    facts = {
        "writes": listed(shown.writes, 20) or "not declared",
        "after": listed(shown.after, 20),
        "priority": shown.priority,
        "accept": shown.accept,
        "refactor": shown.refactor and "yes",
        "branch": shown.branch,
        "worktree": shown.worktree,
        "checkpoint": shown.checkpoint,
        "usage": usage.output_tokens and spending(usage.input_tokens, usage.output_tokens, usage.cost_usd),
    }
    say("\n" + "\n".join(f"{name:11}{value}" for name, value in facts.items() if value))
    if shown.diffstat.files:
        say("\nIts draft" if shown.diffstat.source == "draft" else "\nIts change", bold=True)
        print_stat(shown.diffstat, _MOST_FILES)
        say(f"  towpath diff {shown.id}", "cyan")
    said = "\n\n".join(filter(None, (shown.subject, shown.summary)))
    last = "" if shown.question == "no_change" else shown.reply  # the question has it
    for heading, words in (("The builder says", said), ("Its last reply" if said else "The builder says", last)):
        if words:
            say(f"\n{heading}", bold=True)
            say(textwrap.indent(words, "  "))
    if shown.follow_ups:
        say("\nProposed follow-ups", bold=True)
        say("\n".join(f"  {each.title}\n    {each.command}" for each in shown.follow_ups))
    if shown.patch:
        say("\nEvidence", bold=True)
        say("\n".join(f"  {line}" for line in shown.evidence.lines))
    say("\nStages", bold=True)
    width = max(len(receipt.stage) for receipt in shown.receipts)
    for receipt in shown.receipts:
        proof = f"{receipt.commit[:10]}  by {receipt.by}" if receipt.commit else ""
        result = "not passed" if receipt.result == "not run" and receipt.has_run and not proof else receipt.result
        line = f"  {_MARKS[receipt.result]} {receipt.stage:{width}}  {result:10}  {proof}  {receipt.note}"
        say(line.rstrip(), dim=receipt.result == "not run")
    say("\nHistory", bold=True)
    for entry, after in zip_longest(shown.history, shown.history[1:]):
        if entry.kind != "receipt" and not (after and entry.kind == "ended" and after.text == entry.text):
            say(f"  {clock(entry.at)}  {entry.stage:{width}}  {one_line(entry.text, 300)}", COLOURS.get(entry.kind))
            if entry.kind == "failed" and entry.detail:
                say(textwrap.indent("\n".join(entry.detail.splitlines()[-10:]), " " * 14), dim=True)


@click.command()
@ticket_argument
@click.option("-f", "--follow", is_flag=True, help="Keep printing until the ticket lands or needs a person.")
@click.option("--stage", metavar="NAME", help="Only this stage's attempts.")
@reveal_option
@json_option
def logs(ticket_id: str, follow: bool, stage: str | None, reveal: bool, as_json: bool) -> None:
    """What a ticket's agents, checks and set-up printed."""
    lines = log_reader.lines(Project(), ticket_id, stage=stage, follow=follow, reveal=reveal)
    if as_json:
        attempts: dict[str, list[str]] = {}
        notes = {}
        for note, text in lines:
            notes[note.job] = note
            attempts.setdefault(note.job, []).extend([] if text is None else [text])
        print_json({"attempts": [{"stage": n.stage, "at": n.at, "lines": attempts[key]} for key, n in notes.items()]})
        return
    for note, text in lines:
        if text is None:
            say(f"── {clock(note.at)} {note.stage}: {note.text}", "cyan")
        else:
            say(text)
