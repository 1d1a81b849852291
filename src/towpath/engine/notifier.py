"""Delivers a notification. A failure is reported, and stops nothing."""

import os
import signal
import subprocess
from contextlib import suppress

from towpath.gate import outgoing
from towpath.git import runner
from towpath.git.repo import Repo
from towpath.model.job import Notified, Notify
from towpath.model.problem import Problem
from towpath.model.settings import Command, Settings
from towpath.model.text import one_line
from towpath.system.processes import argv_of

_TIMEOUT = 30.0


def deliver(repo: Repo, settings: Settings, message: Notify) -> Notified:
    try:
        body = outgoing.redact(message.body)
    except Problem:
        body = "See `towpath status`."  # text that could not be scanned does not leave
    failures = []
    if settings.notify.command:
        failures.append(_by_command(repo, settings.notify.command, message, body))
    if settings.notify.urls:
        failures.append(_by_apprise(settings.notify.urls, message.title, body))
    return Notified(" ".join(filter(None, failures)))


def _by_command(repo: Repo, command: Command, message: Notify, body: str) -> str:
    """The text travels in variables and on standard input, never inside the command."""
    said = {"EVENT": message.event, "ABOUT": message.about, "TITLE": message.title, "MESSAGE": body[:20_000]}
    env = {**runner.environment(), **{f"TOWPATH_{name}": value for name, value in said.items()}}
    pipe = subprocess.PIPE
    try:
        child = subprocess.Popen(
            argv_of(command),
            cwd=repo.root,
            env=env,
            stdin=pipe,
            stdout=subprocess.DEVNULL,
            stderr=pipe,
            start_new_session=True,
        )
    except OSError as error:
        return f"notify.command could not start: {error.strerror}."
    with child:
        try:
            _, complaint = child.communicate(f"{message.title}\n{body}\n".encode(), _TIMEOUT)
        except subprocess.TimeoutExpired:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            return f"notify.command did not end within {_TIMEOUT:.0f} s."
    return f"notify.command exited {child.returncode}. {one_line(runner.decode(complaint))}" if child.returncode else ""


def _by_apprise(urls: tuple[str, ...], title: str, body: str) -> str:
    """A URL holds a token, so it may be written as $NAME, and is never shown."""
    import apprise

    services = apprise.Apprise()
    unread = [str(place) for place, url in enumerate(urls, 1) if not services.add(os.path.expandvars(url))]
    delivered = len(unread) == len(urls) or services.notify(
        title=title, body=body, body_format=apprise.NotifyFormat.TEXT
    )
    complaints = [f"Apprise cannot read number {', '.join(unread)} of notify.urls."] * bool(unread)
    return " ".join(complaints + ["A service in notify.urls did not take it."] * (not delivered))
