"""Delivers a notification. A failure is reported, and stops nothing."""

import os
import signal
import subprocess
from contextlib import suppress

from towpath.core.jobs import Notified, Notify
from towpath.git import Repo, runner
from towpath.model import Command, Settings, UserError, one_line, replace
from towpath.scanning import copied_files, outgoing
from towpath.system import spawn

_TIMEOUT = 30.0


def deliver(repo: Repo, settings: Settings, message: Notify) -> Notified:
    try:
        known = copied_files.secrets(repo, settings)
        title, about, body = (outgoing.redact(text, known) for text in (message.title, message.about, message.body))
    except UserError:  # text that could not be scanned does not leave
        title, about, body = "Towpath has news", "", "See `towpath status`."
    message = replace(message, title=title, about=about)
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
    try:
        child = spawn.start(spawn.argv_of(command), repo.root, env, stdin=subprocess.PIPE, stderr=subprocess.PIPE)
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
    complaints = [f"Apprise cannot read number {', '.join(unread)} of notify.urls."] if unread else []
    if len(unread) < len(urls) and not services.notify(title=title, body=body, body_format=apprise.NotifyFormat.TEXT):
        complaints.append("A service in notify.urls did not take it.")
    return " ".join(complaints)
