"""Examinations of what Towpath itself needs."""

import importlib.util
import socket
import sys
from collections.abc import Iterator
from pathlib import Path

from towpath.checkouts import sandbox
from towpath.commands.doctor import health
from towpath.commands.doctor.context import DoctorContext, Observation
from towpath.commands.settings import settings_file
from towpath.engine import executors
from towpath.model import UserError, count, listed
from towpath.prompts import compose
from towpath.store.damage import Damaged
from towpath.system import host
from towpath.unsaved import remedies


def git_version(context: DoctorContext) -> Iterator[Observation]:
    said = context.repo.git.out("version")
    upgrade = "brew install git" if host.is_mac() else "sudo apt-get install git"
    if health.is_old_git(said):
        yield Observation("problem", f"{said}; Towpath needs 2.39 or newer.", upgrade)
    else:
        yield Observation("ok", said)


def settings(context: DoctorContext) -> Iterator[Observation]:
    try:
        if context.bad_settings:
            raise context.bad_settings
        for stage in context.settings.stage:
            compose.task_of(context.repo.root, context.settings, stage)
    except UserError as problem:
        yield Observation("problem", str(problem), context.edit_settings)
        return
    if ignored := settings_file.ignored(context.repo, Path.cwd()):
        yield Observation("warning", " ".join(ignored), context.edit_settings)
    elif context.settings.agents:
        yield Observation("ok", f"They are valid. Stages: {', '.join(context.settings.stages)}.")
    elif context.settings_path.exists():
        yield Observation("warning", "They name no agent, so no ticket can run.", context.edit_settings)
    else:
        yield Observation("ok", "There is no towpath.toml. Only running tickets needs one.")


def tickets(context: DoctorContext) -> Iterator[Observation]:
    try:
        context.project.store.verify()
        state = context.project.state
    except Damaged as damage:
        yield Observation("problem", damage.cause, "towpath recover")
        return
    except UserError as problem:
        yield Observation("unknown", str(problem), remedies.command(("ls", "-l", str(context.repo.state_dir))))
        return
    if waiting := [ticket.id for ticket in state.tickets.values() if ticket.question]:
        yield Observation("warning", f"Waiting for a person: {listed(waiting)}.", "towpath status")
    elif state.tickets or state.closed:
        yield Observation("ok", f"{count(len(state.tickets), 'ticket')} open, {len(state.closed):,} closed.")


def sandboxing(context: DoctorContext) -> Iterator[Observation]:
    why, is_asked = sandbox.obstacle(), context.settings.sandbox
    if why and is_asked:
        status: health.Severity = "warning" if context.settings.temporal else "problem"
        yield Observation(status, f"sandbox = true cannot be met here: {why}.", "sudo apt-get install bubblewrap")
    elif is_asked:
        yield Observation("ok", "bubblewrap works, and confines agents, checks and `setup`.")
    else:
        yield Observation("ok", f"It is off, and {why}." if why else "It is off. To turn it on:  towpath init --try")


def scanner(_: DoctorContext) -> Iterator[Observation]:
    """Looked up and not loaded, since loading writes to the cache."""
    if importlib.util.find_spec("kingfisher_sdk"):
        yield Observation("ok", "Kingfisher scans for secrets.")
        return
    install = remedies.command((sys.executable, "-m", "pip", "install", "kingfisher-secret-scanner"))
    if importlib.util.find_spec("detect_secrets"):
        yield Observation(
            "warning", "Kingfisher is not installed, so detect-secrets is used, which finds fewer kinds.", install
        )
    else:
        yield Observation("problem", "No secret scanner is installed, so nothing can land.", install)


def temporal_server(context: DoctorContext) -> Iterator[Observation]:
    """It sends no API key and no certificate: a cloned repository's settings could name any host."""
    temporal = context.settings.temporal
    if temporal is None:
        return
    host, _, port = temporal.address.rpartition(":")
    try:
        executors.require_temporal()
        socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
    except UserError as problem:
        yield Observation("problem", problem.cause, 'pip install ".[temporal]"')
    except (OSError, UnicodeError) as error:
        yield Observation("problem", f"Nothing answers at {temporal.address}: {error}.", "temporal server start-dev")
    else:
        yield Observation("ok", f"{temporal.address} takes connections. `towpath run` tries the login.")
