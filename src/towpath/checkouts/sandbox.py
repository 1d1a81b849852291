"""Confines a command with bubblewrap: the disk is read-only but for a few folders, and tokens are out of sight."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

from towpath.git import Repo, decode, encode
from towpath.model import Settings, UserError, one_line
from towpath.system.files import state_folder, write_atomically

PROGRAM = "bwrap"
# Not --die-with-parent: a job that outlives its command is the supervisor's to wait for, or to end.
_BASICS = (
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp"),
    *("--unshare-user", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"),
    # Without this, root's agent cannot start its own sandbox.
    *(("--cap-add", "CAP_SETFCAP") if os.getuid() == 0 else ()),
)
_LOGINS_AT_HOME = (".ssh", ".gnupg", ".netrc", ".git-credentials", ".git-credential-cache", ".cache/git/credential")
_LOGINS_IN_CONFIG = ("gh", "glab-cli", "tea", "hub", "git/credentials", "temporalio")
# A read-only disk does not stop a connection to a socket, and each of these runs commands outside.
_SOCKETS = ("/run/user", "/run/dbus", "/run/systemd/private", "/run/docker.sock", "/run/containerd", "/run/podman")
_SOCKET_VARIABLES = ("SSH_AUTH_SOCK", "DBUS_SESSION_BUS_ADDRESS", "TMUX", "GIT_ASKPASS", "VSCODE_IPC_HOOK_CLI")
_LOGIN = re.compile(r"(?im)(?<=://)[^/@\s]+@|^\s*extraheader\s*=.*")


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


def environment(settings: Settings, env: Mapping[str, str]) -> dict[str, str]:
    in_urls = re.findall(r"\$\{?(\w+)", " ".join(settings.notify.urls))
    return {name: value for name, value in env.items() if name not in (*_SOCKET_VARIABLES, *in_urls)}


def confined(
    repo: Repo,
    settings: Settings,
    checkout: Path,
    argv: Sequence[str],
    env: Mapping[str, str],
    writable: Iterable[Path] = (),
    read_only: Iterable[Path] = (),
) -> list[str]:
    """A later mount covers an earlier one: caches, then what is hidden, then what is the attempt's own."""
    require()
    caches = [_expanded(path, env) for path in settings.caches]
    for path in caches:
        if not path.exists():
            path.mkdir(parents=True, exist_ok=True)
    secrets = [path for path in _secrets(repo, settings) if path not in caches]
    hidden = [path for path in secrets if path.is_dir()]
    own = (checkout, Path(env["TMPDIR"]), *writable)
    named = (*argv, *env.values(), *map(str, (repo.root, repo.common_dir)))
    return [
        *(shutil.which(PROGRAM) or PROGRAM, *_BASICS),
        *_mounts("--ro-bind-try", map(Path, sorted({*re.findall(r"(?<![\w.])/tmp/\w[\w.+@-]*", " ".join(named))}))),
        *_mounts("--bind", caches),
        *_mounts("--ro-bind", (repo.root, repo.common_dir)),
        *_without_logins(repo, repo.common_dir / "config"),
        *(word for path in hidden for word in ("--tmpfs", str(path))),
        *(word for path in secrets if path not in hidden for word in ("--ro-bind", os.devnull, str(path))),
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


def _secrets(repo: Repo, settings: Settings) -> list[Path]:
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    key = settings.temporal.tls_key if settings.temporal else ""
    paths = (
        *(repo.state_dir, repo.home, state_folder(), *map(Path, _SOCKETS)),
        *(Path.home() / name for name in _LOGINS_AT_HOME),
        *(config / name for name in _LOGINS_IN_CONFIG),
        *([repo.root / os.path.expanduser(key)] if key else []),
    )
    found = sorted({path.resolve() for path in paths if os.path.exists(path)})
    return [path for path in found if not any(other in path.parents for other in found)]


def _without_logins(repo: Repo, config: Path) -> list[str]:
    """A git configuration, or a copy in its place if a URL or a header in it holds a token."""
    if not config.exists():
        return []
    text, logins = _LOGIN.subn("", decode(config.read_bytes()))
    shown = repo.state_dir / f"sandbox-{config.name}" if logins else config
    if logins and not (shown.exists() and shown.read_bytes() == encode(text)):
        write_atomically(shown, encode(text))
    return ["--ro-bind", str(shown), str(config)]
