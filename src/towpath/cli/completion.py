"""`towpath completion`."""

import click
from click.shell_completion import get_completion_class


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
