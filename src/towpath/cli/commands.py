"""The commands by name, and the help that lists them."""

import importlib

import click

from towpath.model.problem import did_you_mean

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
