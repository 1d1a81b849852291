"""The `towpath` command, and the one place where errors become messages."""

import atexit
import gc
import importlib
import os
import sys
from typing import NoReturn

import click

from towpath.model.problem import EXIT_STATUS, Problem, as_problem, did_you_mean
from towpath.model.text import plain

# Each command's module, loaded only when it is called: short commands must start fast.
SECTIONS = {
    "Start": {"demo": "demo", "init": "init", "completion": "completion"},
    "Tickets": {"add": "tickets", "edit": "tickets", "plan": "plan", "brief": "run"},
    "Run": {"run": "run", "pause": "steer", "resume": "steer", "stop": "steer", "worker": "worker"},
    "Look": {"status": "status", "show": "show", "logs": "show", "report": "report"},
    "Decide": dict.fromkeys(("approve", "reject", "answer", "retry", "cancel", "allow", "takeover"), "decisions"),
    "Judge": {name: name for name in ("convergence", "done", "doctor", "reconcile")},
    "Keep": {"checkpoint": "checkpoint", "restore": "checkpoint", "adopt": "adopt", "clean": "clean"},
    "Serve": {"serve": "serve", "mcp": "mcp"},
    "Wait": {"wait": "wait", "monitor": "wait"},
}
_MODULES = {name: module for section in SECTIONS.values() for name, module in section.items()}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            if ctx.resilient_parsing:
                return None
            ctx.fail(f"There is no command {cmd_name!r}.{did_you_mean(cmd_name, list(_MODULES))}")
        command: click.Command = getattr(importlib.import_module(f"towpath.cli.{_MODULES[cmd_name]}"), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            commands = ((name, self.get_command(ctx, name)) for name in names)
            with formatter.section(title):
                formatter.write_dl([(name.ljust(11), c.get_short_help_str(70)) for name, c in commands if c])


@click.group(
    "towpath", cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="towpath", message="towpath %(version)s")
def towpath() -> None:
    """Run many coding agents on one git repository and land their work, tested and reviewed."""


def main() -> NoReturn:
    gc.set_threshold(50_000)  # loading modules and tickets makes many objects and no garbage
    atexit.register(gc.freeze)  # nor is a last collection worth waiting for
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    try:
        _give_the_scanner_a_head_start(sys.argv[1:])
        towpath.main(prog_name="towpath")
    except Exception as error:
        _fail(as_problem(error, _save_crash))


def _give_the_scanner_a_head_start(words: list[str]) -> None:
    """The first landing waits for it, so it loads while the engine is still being imported."""
    if words[:1] == ["run"] and {"-h", "--help", "--dry-run", "--detach"}.isdisjoint(words):
        from towpath.gate import scanner

        scanner.load_aside()


def _fail(problem: Problem) -> NoReturn:
    click.echo(plain(str(problem)), err=True)
    if "--json" in sys.argv:
        from towpath.cli.output import print_json

        print_json(problem.document())
    sys.exit(EXIT_STATUS[problem.kind])


def _save_crash() -> str:
    import tempfile
    import traceback

    descriptor, path = tempfile.mkstemp(prefix="towpath-crash-", suffix=".txt")
    with os.fdopen(descriptor, "w") as file:
        traceback.print_exc(file=file)
    return path
