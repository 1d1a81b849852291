"""Submodules in a worktree. A pin is the commit that the outer repository records for one."""

import os
import tempfile
from pathlib import Path
from urllib.parse import urljoin

from towpath.git import NETWORK_TIMEOUT, Git, GitFailed, decode

GITLINK = "160000"
_NO_SUCH_COMMIT = ("not our ref", "couldn't find remote ref", "no such remote ref")


def pins(git: Git) -> dict[str, str]:
    if not (git.folder / ".gitmodules").exists():
        return {}
    rows = (entry.split("\t", 1) for entry in git.fields("ls-files", "-sz") if entry.startswith(GITLINK))
    return {path: facts.split()[1] for facts, path in rows}


def checked_out_at(git: Git, path: str) -> str | None:
    return Git(git.folder / path).resolve("HEAD") if (git.folder / path / ".git").exists() else None


def edits(git: Git) -> list[str]:
    """Files inside submodules that no commit holds, by their paths in the outer repository."""
    found = []
    for path in pins(git):
        inner = Git(git.folder / path)
        if (inner.folder / ".git").exists():
            asked = ("status", "--porcelain", "-z", "-unormal", "--no-renames", "--ignore-submodules=none")
            found += [f"{path}/{entry[3:]}" for entry in inner.fields(*asked)]
        elif inner.folder.is_dir():
            found += [f"{path}/{name}" for name in sorted(os.listdir(inner.folder))]
    return found


def follow_pin(git: Git, path: str) -> None:
    """Git refuses where that would overwrite an edit, and may be offline. The submodule then stays as it is."""
    asked = ("-c", "submodule.active=.", "--literal-pathspecs", "submodule", "update", "-q", "--checkout", "--", path)
    git.run(*asked, check=False, timeout=NETWORK_TIMEOUT)


def urls(git: Git, commit: str, own_url: str) -> dict[str, str]:
    """By path. A relative URL starts from `own_url`, the outer repository's."""
    listing = git.run("config", "-z", "--blob", f"{commit}:.gitmodules", "--list", check=False).stdout
    settings = dict(entry.partition("\n")[::2] for entry in decode(listing).split("\0")[:-1])
    found = {}
    for key, path in settings.items():
        if key.endswith(".path") and (url := settings.get(f"{key.removesuffix('.path')}.url")):
            found[path] = _joined(own_url, url) if url.startswith(("./", "../")) else url
    return found


def _joined(own_url: str, relative: str) -> str:
    # Only the part after the host is a path, in `ssh://host/a/b` as in `host:a/b`.
    scheme, separator, rest = own_url.partition("://") if "://" in own_url else ("", "", own_url)
    host, mark, path = rest.partition("/" if separator or rest.startswith("/") or ":" not in rest else ":")
    root = "/" if path.startswith("/") else ""
    return f"{scheme}{separator}{host}{mark}{root}{urljoin(f'/{path.strip(chr(47))}/', relative)[1:]}"


def remote_has(url: str, pin: str) -> bool:
    """Asked as a fresh clone would ask. Raises if the remote does not answer."""
    with tempfile.TemporaryDirectory(prefix="towpath-pin-") as folder:
        git = Git(Path(folder), {"GIT_PROTOCOL_FROM_USER": "0"})  # the URL may be an agent's
        git.run("init", "-q", "--bare", f"--object-format={'sha1' if len(pin) == 40 else 'sha256'}")
        fetch = ("-c", "protocol.file.allow=always", "fetch", "-q", "--no-tags", "--filter=tree:0")
        done = git.run(*fetch, "--depth=1", "--", url, pin, check=False, timeout=NETWORK_TIMEOUT)
        if not done.returncode or any(words in decode(done.stderr) for words in _NO_SUCH_COMMIT):
            return not done.returncode
        # Some servers give out only what a ref names.
        git.run(*fetch, "--", url, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*", timeout=NETWORK_TIMEOUT)
        try:
            return pin in git.out("rev-list", "--all").split()
        except GitFailed:
            return False
