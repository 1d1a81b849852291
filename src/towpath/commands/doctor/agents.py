"""Examinations of the agents and the check. A program that the settings name is looked up and never started."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator

from towpath.agents import acp, catalog, claude_permissions, permissions
from towpath.agents.adapter import Invocation
from towpath.commands.doctor.context import DoctorContext, Observation
from towpath.commands.run import paying
from towpath.model import Command, text_of
from towpath.unsaved.verdict import shown

_INSTALL = {program: f"npm install -g {package}" for program, package in catalog.PACKAGES.items()}
_SHELL_WORDS = ("cd", ".", "source", "export", "set", "if", "for", "while", "case", "eval", "exit", "!", "{", ":")


def _program(command: Command) -> str | None:
    """None for shell code, where only running it would tell."""
    if not isinstance(command, str):
        return command[0]
    if os.path.isfile(command):
        return command
    try:
        words = shlex.split(command, comments=True)
    except ValueError:
        return None
    first = next((word for word in words if word != "exec" and not re.match(r"(?!PATH=)\w+=", word)), ":")
    first = os.path.expanduser(os.path.expandvars(first))
    return None if first in _SHELL_WORDS or re.search(r"[$`();|&<>*=]", first) else first


def _where(context: DoctorContext, program: str, path: str | None = None) -> str | None:
    """A relative path is run from a checkout's root."""
    return shutil.which(str(context.repo.root / program) if "/" in program else program, path=path)


def installed(context: DoctorContext) -> Iterator[Observation]:
    if context.bad_settings:
        yield Observation("unknown", "They are not known while the settings are broken.", context.edit_settings)
    used = set() if context.settings.temporal else {stage.agent for stage in context.settings.stage.values()}
    for name, agent in context.settings.agents.items():
        program = _program(agent.command or str(agent.kind))
        if program is None:
            yield Observation(
                "warning", f"{shown(name)} is shell code, so it was not looked up.", context.edit_settings
            )
        elif found := _where(context, program, agent.env.get("PATH")):
            yield Observation("ok", shown(f"{name} is {found}."))
            if program in catalog.TESTED_VERSIONS and found == shutil.which(program):
                yield from _version(context, program, found)
        else:
            evidence = shown(f"{name} needs `{program}`, which is not installed or cannot be run.")
            yield Observation(
                "problem" if name in used else "warning", evidence, _INSTALL.get(program, context.edit_settings)
            )


def _version(context: DoctorContext, program: str, path: str) -> Iterator[Observation]:
    """Only of the program that the person's own shell would start, and with none of their variables."""
    if os.path.realpath(path).startswith(f"{context.repo.root}/"):
        return
    with tempfile.TemporaryDirectory() as home:
        env = {"PATH": os.environ.get("PATH", os.defpath), "HOME": home}
        try:
            said = subprocess.run(
                [path, "--version"], env=env, cwd=home, input=b"", capture_output=True, timeout=20
            ).stdout
        except (OSError, subprocess.TimeoutExpired):
            said = b""
    tested, found = catalog.TESTED_VERSIONS[program], re.search(rb"\d+\.\d+\.\d+", said)
    if found and (version := found[0].decode()) != tested:
        is_newer = [*map(int, version.split("."))] > [*map(int, tested.split("."))]
        risk = (
            "If its output has changed, Towpath may misread it." if is_newer else "It may lack flags that Towpath uses."
        )
        than = f"{'newer' if is_newer else 'older'} than the {tested} that was tested"
        evidence = f"{program} is version {version}, {than}. {risk}"
        yield Observation("warning", evidence, "" if is_newer else f"{_INSTALL[program]}@{tested}")


def payers(context: DoctorContext) -> Iterator[Observation]:
    yield from (Observation("ok", shown(line)) for line in paying.lines(context.settings))


def _refused_part(call: Invocation, command: Command) -> tuple[str, str] | None:
    """The part of the command that would be refused, and the change of settings that would allow it."""
    if call.agent.kind == "acp":
        refusal = permissions.refusal(permissions.ToolRequest("Bash", (text_of(command),)), acp.policy_of(call))
        return (text_of(command), refusal.way(call.table)) if refusal else None
    pieces = re.split(r"&&|\|\||[;|\n]", command) if isinstance(command, str) else [" ".join(command)]
    for piece in filter(None, (" ".join(piece.split()) for piece in pieces)):
        for rule in claude_permissions.denied(call.agent):
            if permissions.matches(rule, "Bash", piece):
                return piece, claude_permissions.way_to_lift(call, rule)
        is_allowed = any(permissions.matches(rule, "Bash", piece) for rule in claude_permissions.allowed(call))
        if not is_allowed and not claude_permissions.is_sandboxed(call.agent):
            return piece, claude_permissions.way_to_allow(call, "Bash", piece)
    return None


def check(context: DoctorContext) -> Iterator[Observation]:
    settings = context.settings
    if not settings.agents:
        return
    commands = tuple(filter(None, (settings.check, settings.check_quick)))
    if not commands:
        yield Observation("warning", "No check is set, so work lands untested.", context.edit_settings)
        return
    for program in dict.fromkeys(map(_program, commands)):
        may_come_later = settings.setup or settings.temporal  # `setup` may be what installs it
        if program and not may_come_later and not _where(context, program):
            evidence = shown(f"The check needs `{program}`, which is not installed or cannot be run.")
            yield Observation("problem", evidence, context.edit_settings)
    for name in dict.fromkeys(stage.agent for stage in settings.stage.values() if stage.kind == "agent"):
        agent = settings.agents[name]
        call = Invocation(name, agent, "write", context.repo.root, None, commands, is_confined=settings.sandbox)
        refusals = [_refused_part(call, command) for command in commands] if agent.kind in ("claude", "acp") else []
        if refusal := next(filter(None, refusals), None):
            evidence = shown(f"{name} may not run `{refusal[0]}`, a part of the check: {refusal[1]}.")
            yield Observation("problem", evidence, context.edit_settings)
        else:
            yield Observation("ok", f"No permission rule keeps {shown(name)} from running the check.")
