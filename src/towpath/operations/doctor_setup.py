"""Examinations of what Towpath itself needs."""

import importlib.util
import re
import sys
from collections.abc import Iterator

from towpath.model.problem import Problem
from towpath.model.text import count, listed
from towpath.operations.doctor_patient import Note, Patient
from towpath.prompts import compose
from towpath.rules import health, remedies
from towpath.workers import sandbox


def git_version(patient: Patient) -> Iterator[Note]:
    said = patient.repo.git.out("version")
    upgrade = "brew install git" if sys.platform == "darwin" else "sudo apt-get install git"
    if not (version := re.search(r"(\d+)\.(\d+)", said)):
        yield Note("unknown", f"git does not say its version: {said}", "git version")
    elif (int(version[1]), int(version[2])) < health.OLDEST_GIT:
        yield Note("problem", f"{said}; Towpath needs {'.'.join(map(str, health.OLDEST_GIT))} or newer.", upgrade)
    else:
        yield Note("ok", said)


def settings(patient: Patient) -> Iterator[Note]:
    try:
        if patient.bad_settings:
            raise patient.bad_settings
        for stage in patient.settings.stage:
            compose.task_of(patient.repo.root, patient.settings, stage)
    except Problem as problem:
        yield Note("problem", str(problem), patient.edit_settings)
        return
    if patient.settings.agents:
        yield Note("ok", f"They are valid. Stages: {', '.join(patient.settings.stages)}.")
    elif patient.settings_path.exists():
        yield Note("warning", "They name no agent, so no ticket can run.", patient.edit_settings)
    else:
        yield Note("ok", "There is no towpath.toml. Only running tickets needs one.")


def tickets(patient: Patient) -> Iterator[Note]:
    try:
        world = patient.project.world
    except Problem as problem:
        yield Note("unknown", str(problem), remedies.command(("ls", "-l", str(patient.repo.state))))
        return
    if waiting := [ticket.id for ticket in world.tickets.values() if ticket.ask]:
        yield Note("warning", f"Waiting for a person: {listed(waiting)}.", "towpath status")
    elif world.tickets or world.closed:
        yield Note("ok", f"{count(len(world.tickets), 'ticket')} open, {len(world.closed):,} closed.")


def confinement(patient: Patient) -> Iterator[Note]:
    why, is_asked = sandbox.obstacle(), patient.settings.sandbox
    if why and is_asked:
        status: health.Status = "warning" if patient.settings.temporal else "problem"
        yield Note(status, f"sandbox = true cannot be met here: {why}.", "sudo apt-get install bubblewrap")
    elif is_asked:
        yield Note("ok", "bubblewrap works, and confines agents, checks and `setup`.")
    else:
        yield Note("ok", f"It is off, and {why}." if why else "It is off. bubblewrap works, so `sandbox = true` would.")


def scanner(_: Patient) -> Iterator[Note]:
    """Looked up and not loaded, since loading writes to the cache."""
    if importlib.util.find_spec("kingfisher_sdk"):
        yield Note("ok", "Kingfisher scans for secrets.")
        return
    install = remedies.command((sys.executable, "-m", "pip", "install", "kingfisher-secret-scanner"))
    if importlib.util.find_spec("detect_secrets"):
        yield Note("warning", "Kingfisher is not installed. detect-secrets serves, and knows fewer vendors.", install)
    else:
        yield Note("problem", "No secret scanner is installed, so nothing can land.", install)
