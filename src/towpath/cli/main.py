"""Where the program starts: the commands by name, and the one place where errors become messages."""

import importlib
import os
import sys
import tempfile
import traceback
from typing import NoReturn

import click
from click.shell_completion import get_completion_class

from towpath.cli.output import print_json, remark
from towpath.model import UserError, did_you_mean
from towpath.model.errors import EXIT_STATUS, as_problem

# Each command's module, loaded only when it is called: short commands must start fast.
SECTIONS = {
    "Start": {"demo": "demo", "init": "init", "rehearse": "rehearse", "completion": "main"},
    "Tickets": {"add": "tickets", "edit": "tickets", "plan": "plan", "brief": "run"},
    "Run": {"run": "run", "pause": "steer", "resume": "steer", "stop": "steer", "worker": "worker"},
    "Look": {
        "digest": "digest",
        "status": "status",
        "show": "show",
        "diff": "diff",
        "logs": "show",
        "report": "report",
    },
    "Steer": {"tell": "decisions", "revert": "decisions", "follow-up": "digest", "read": "digest"},
    "Decide": dict.fromkeys(("approve", "reject", "answer", "retry", "cancel", "allow", "takeover"), "decisions"),
    "Check": {"convergence": "convergence", "done": "done", "doctor": "done", "reconcile": "recovery"},
    "Save and clean up": {**dict.fromkeys(("checkpoint", "restore", "adopt", "recover"), "recovery"), "clean": "clean"},
    "Serve": {"serve": "serve", "mcp": "serve"},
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
        module = importlib.import_module(f"towpath.cli.{_MODULES[cmd_name]}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except click.NoSuchOption as error:
            if any(word.startswith("-") and " " in word.partition("=")[0] for word in sys.argv):
                ctx.fail(f"{error.format_message()} Put -- before text that starts with a dash.")
            raise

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


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script that completes commands, flags and ticket ids.

    \b
    bash, zsh:  eval "$(towpath completion bash)"
    fish:       towpath completion fish | source
    """
    script = get_completion_class(shell)
    assert script is not None
    click.echo(script(ctx.find_root().command, {}, "towpath", "_TOWPATH_COMPLETE").source())


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    try:
        towpath.main(prog_name="towpath")
    except (BrokenPipeError, KeyboardInterrupt):
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or the last flush fails again
        sys.exit(1)
    except Exception as error:
        _fail(as_problem(error, _save_crash))


def _fail(problem: UserError) -> NoReturn:
    remark(str(problem))
    if "--json" in sys.argv:
        print_json(problem.document())
    sys.exit(EXIT_STATUS[problem.kind])


def _save_crash() -> str:
    descriptor, path = tempfile.mkstemp(prefix="towpath-crash-", suffix=".txt")
    with os.fdopen(descriptor, "w") as file:
        traceback.print_exc(file=file)
    return path
