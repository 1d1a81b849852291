"""Confines a command with bubblewrap: the disk is read-only but for a few folders, and tokens are out of sight."""

import os
import re
import shutil
import subprocess
import zlib
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

from towpath.agents import clouds
from towpath.checkouts import logins
from towpath.git import Repo, decode, encode
from towpath.model import Agent, Settings, UserError, one_line
from towpath.system.files import state_folder, write_atomically

PROGRAM = "bwrap"
# Not --die-with-parent: a job that outlives its command is the supervisor's to wait for, or to end.
_BASICS = (
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp"),
    *("--unshare-user", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"),
    # Without this, root's agent cannot start its own sandbox.
    *(("--cap-add", "CAP_SETFCAP") if os.getuid() == 0 else ()),
)
_LOGINS = (
    ".ssh .gnupg .netrc .git-credentials .git-credential-cache .cache/git/credential "
    ".config/gh .config/glab-cli .config/tea .config/hub .config/git/credentials .config/temporalio"
)
# A read-only disk does not stop a connection to a socket, and each of these runs commands outside.
_SOCKETS = ("/run/user", "/run/dbus", "/run/systemd/private", "/run/docker.sock", "/run/containerd", "/run/podman")
_SOCKET_VARIABLES = ("SSH_AUTH_SOCK", "DBUS_SESSION_BUS_ADDRESS", "TMUX", "GIT_ASKPASS", "VSCODE_IPC_HOOK_CLI")


@cache
def obstacle() -> str:
    """Why no sandbox can be made on this machine, or nothing."""
    if not shutil.which(PROGRAM):
        return "bubblewrap, which exists for Linux only, is not installed"
    done = subprocess.run([PROGRAM, *_BASICS, "/bin/sh", "-c", ":"], capture_output=True, stdin=subprocess.DEVNULL)
    said = one_line(done.stderr.decode(errors="replace")) or f"exit {done.returncode}"
    return f"bubblewrap cannot start ({said})" if done.returncode else ""


def require() -> None:
    if why := obstacle():
        raise UserError(
            f"sandbox = true cannot be met on {os.uname().nodename}: {why}.",
            "Install bubblewrap and allow user namespaces, or remove `sandbox` from towpath.toml.",
        )


def _withheld(env: Mapping[str, str], agent: Agent | None) -> dict[str, logins.Service]:
    """All but the cloud that this agent's model runs on."""
    needed = clouds.needed_by(agent, env) if agent else ()
    return {name: service for name, service in logins.SERVICES.items() if name not in needed}


def environment(settings: Settings, env: Mapping[str, str], agent: Agent | None = None) -> dict[str, str]:
    """A login's variables are shown with it, where `caches` names its place."""
    in_urls = re.findall(r"\$\{?(\w+)", " ".join(settings.notify.urls))
    caches = {_expanded(path, env) for path in settings.caches}
    services = [each for each in _withheld(env, agent).values() if caches.isdisjoint(logins.places(each))]
    tokens = {name for name in env if any(logins.holds_login(service, name) for service in services)}
    hidden = tokens.difference(agent.env if agent else ()).union(_SOCKET_VARIABLES, in_urls)
    # uvx must write beside the person's installed tools, and those must stay read-only.
    own = {"UV_TOOL_DIR": f"{env['TMPDIR']}/uv-tools"}
    shown = {name: value for name, value in env.items() if name not in hidden}
    if all(logins.SERVICES[name] in services for name in ("pypi", "npm")):
        shown = {name: logins.without_url_login(name, value) for name, value in shown.items()}
    return shown | own


def confined(
    repo: Repo,
    settings: Settings,
    checkout: Path,
    argv: Sequence[str],
    env: Mapping[str, str],
    writable: Iterable[Path] = (),
    read_only: Iterable[Path] = (),
    agent: Agent | None = None,
) -> list[str]:
    """A later mount covers an earlier one: caches, then what is hidden, then what is the attempt's own."""
    require()
    caches = [_expanded(path, env) for path in settings.caches]
    known = {path for service in logins.SERVICES.values() for path in logins.places(service)}
    for path in caches:
        if not path.exists() and path not in known:  # a login may be a file
            path.mkdir(parents=True, exist_ok=True)
    caches = [path for path in caches if path.exists()]
    withheld = _withheld(env, agent)
    secrets = [path for path in _secrets(repo, settings, withheld.values()) if path not in caches]
    hidden = [path for path in secrets if path.is_dir()]
    mixed = (path for each in withheld.values() for path in logins.settings_files(each) if path.resolve() not in caches)
    gits = (path for path in logins.at_home(".gitconfig .config/git/config") if path.resolve() not in caches)
    tokens = " ".join(service.refreshed for name, service in logins.SERVICES.items() if name not in withheld)
    own = (checkout, Path(env["TMPDIR"]), *writable, *logins.at_home(tokens))
    named = (*argv, *env.values(), *map(str, (repo.root, repo.common_dir)))
    return [
        *(shutil.which(PROGRAM) or PROGRAM, *_BASICS),
        *_mounts("--ro-bind-try", map(Path, sorted({*re.findall(r"(?<![\w.])/tmp/\w[\w.+@-]*", " ".join(named))}))),
        *_mounts("--bind", caches),
        *_mounts("--ro-bind", (repo.root, repo.common_dir)),
        *_without_logins(repo, repo.common_dir / "config"),
        *(word for path in gits for word in _without_logins(repo, path)),
        *(word for path in mixed for word in _without_logins(repo, path, is_gits=False)),
        *(word for path in hidden for word in ("--tmpfs", str(path))),
        *(word for path in secrets if path not in hidden for word in _blanked(repo, path)),
        *_mounts("--bind", (path for path in caches if not set(hidden).isdisjoint(path.parents))),
        *_mounts("--bind-try", own),
        *_mounts("--ro-bind-try", (checkout / ".git", repo.home / "shims", *read_only)),
        *_without_logins(repo, repo.home / "no-push.gitconfig"),
        *(word for path in hidden for word in ("--remount-ro", str(path))),
        *("--chdir", str(checkout), "--", *argv),
    ]


def _mounts(option: str, paths: Iterable[Path]) -> list[str]:
    return [word for path in paths for word in (option, *[os.path.realpath(path)] * 2)]


def _expanded(path: str, env: Mapping[str, str]) -> Path:
    home = env.get("HOME") or Path.home()
    return Path(home, path[2:]).resolve() if path.startswith("~/") else Path(path).resolve()


def _secrets(repo: Repo, settings: Settings, services: Iterable[logins.Service]) -> list[Path]:
    key = settings.temporal.tls_key if settings.temporal else ""
    paths = [
        *(repo.state_dir, repo.home, state_folder(), *map(Path, _SOCKETS), *logins.at_home(_LOGINS)),
        *([repo.root / os.path.expanduser(key)] if key else []),
    ]
    for service in services:
        paths += logins.at_home(service.paths)
        for env in (os.environ, *(agent.env for agent in settings.agents.values())):
            paths += [path for path in logins.pointed_at(service, env) if not repo.root.is_relative_to(path)]
    found = sorted({path.resolve() for path in paths if os.path.exists(path)})
    return [path for path in found if not any(other in path.parents for other in found)]


def _blanked(repo: Repo, path: Path) -> list[str]:
    """An empty file reads as no login, where one that cannot be opened would stop its program."""
    if not path.is_file():
        return ["--ro-bind", os.devnull, str(path)]
    return _replaced(repo, path, "{}" if path.suffix == ".json" else "")


def _without_logins(repo: Repo, config: Path, *, is_gits: bool = True) -> list[str]:
    """A file of settings, or a copy in its place if it holds a token."""
    if not (config.is_file() and os.access(config, os.R_OK)):
        return []
    text = decode(config.read_bytes())
    shown = logins.removed_from(text, is_gits=is_gits)
    return _mounts("--ro-bind", [config]) if shown == text else _replaced(repo, config.resolve(), shown)


def _replaced(repo: Repo, path: Path, text: str) -> list[str]:
    copy = repo.state_dir / f"sandbox-{zlib.crc32(bytes(path)):08x}"
    if not (copy.exists() and copy.read_bytes() == encode(text)):
        write_atomically(copy, encode(text))
    return ["--ro-bind", str(copy), str(path)]
