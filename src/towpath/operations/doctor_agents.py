"""Examinations of the agents and the check. Programs are looked up and never started."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator

from towpath.agents import acp, catalog, claude_permissions, shell
from towpath.agents.adapter import Call
from towpath.model.settings import Command
from towpath.operations.doctor_patient import Note, Patient
from towpath.rules import permissions
from towpath.rules.convergence import shown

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


def _where(patient: Patient, program: str, path: str | None = None) -> str | None:
    """A relative path is run from a checkout's root."""
    return shutil.which(str(patient.repo.root / program) if "/" in program else program, path=path)


def installed(patient: Patient) -> Iterator[Note]:
    if patient.bad_settings:
        yield Note("unknown", "They are not known while the settings are broken.", patient.edit_settings)
    used = set() if patient.settings.temporal else {stage.agent for stage in patient.settings.stage.values()}
    for name, agent in patient.settings.agents.items():
        program = _program(agent.command or str(agent.kind))
        if program is None:
            yield Note("warning", f"{shown(name)} is shell code, so it was not looked up.", patient.edit_settings)
        elif found := _where(patient, program, agent.env.get("PATH")):
            yield Note("ok", shown(f"{name} is {found}."))
        else:
            evidence = shown(f"{name} needs `{program}`, which is not installed or cannot be run.")
            yield Note("problem" if name in used else "warning", evidence, _INSTALL.get(program, patient.edit_settings))


def _refused_part(call: Call, command: Command) -> tuple[str, str] | None:
    """The part of the command that would be refused, and the change of settings that would allow it."""
    if call.agent.kind == "acp":
        refusal = permissions.refusal(permissions.Request("Bash", (shell.text_of(command),)), acp.terms_of(call))
        return (shell.text_of(command), refusal.way(call.table)) if refusal else None
    pieces = re.split(r"&&|\|\||[;|\n]", command) if isinstance(command, str) else [" ".join(command)]
    for piece in filter(None, (" ".join(piece.split()) for piece in pieces)):
        if rule := next(
            (rule for rule in claude_permissions.denied(call.agent) if permissions.matches(rule, "Bash", piece)), None
        ):
            change = f'remove "{rule}" from' if rule in call.agent.deny else f'add "{rule}" to'
            return piece, f"{change} agents.{call.name}.{'deny' if rule in call.agent.deny else 'allow'}"
        is_allowed = any(permissions.matches(rule, "Bash", piece) for rule in claude_permissions.allowed(call))
        if not is_allowed and not claude_permissions.is_sandboxed(call.agent):
            return piece, claude_permissions.way_to_allow(call, "Bash", piece)
    return None


def check(patient: Patient) -> Iterator[Note]:
    settings = patient.settings
    if not settings.agents:
        return
    commands = tuple(filter(None, (settings.check, settings.check_quick)))
    if not commands:
        yield Note("warning", "No check is set, so work lands untested.", patient.edit_settings)
        return
    for program in dict.fromkeys(map(_program, commands)):
        if (
            program and not (settings.setup or settings.temporal) and not _where(patient, program)
        ):  # `setup` may be what installs it
            evidence = shown(f"The check needs `{program}`, which is not installed or cannot be run.")
            yield Note("problem", evidence, patient.edit_settings)
    for name in dict.fromkeys(stage.agent for stage in settings.stage.values() if stage.kind == "agent"):
        agent = settings.agents[name]
        call = Call(name, agent, "write", patient.repo.root, None, commands, is_confined=settings.sandbox)
        refusals = [_refused_part(call, command) for command in commands] if agent.kind in ("claude", "acp") else []
        if refusal := next(filter(None, refusals), None):
            evidence = shown(f"{name} may not run `{refusal[0]}`, a part of the check: {refusal[1]}.")
            yield Note("problem", evidence, patient.edit_settings)
        else:
            yield Note("ok", f"{shown(name)} may run the check.")
