"""Git's configuration files, read as keys and put back key by key."""

import os
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from towpath.git import Git, Repo, decode

Entries = dict[str, list[str]]


def files(repo: Repo) -> list[Path]:
    """Those that hold for the person's checkout, and that a command in any worktree can write."""
    chosen = os.environ.get("GIT_CONFIG_GLOBAL")
    in_config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git/config")
    own = [Path(chosen)] if chosen else [Path.home() / ".gitconfig", in_config]
    return [path.resolve() for path in (repo.common_dir / "config", repo.common_dir / "config.worktree", *own)]


def read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""


def entries(text: bytes) -> Entries:
    # Run outside the repository, which the change may have broken.
    listing = Git(Path("/")).run("config", "-z", "--list", "--file", "-", stdin=text).stdout if text else b""
    found: Entries = {}
    for key, has_value, value in (entry.partition("\n") for entry in decode(listing).split("\0")[:-1]):
        found.setdefault(key, []).append(value if has_value else "true")
    return found


def with_old_values(text: bytes, old_text: bytes, keys: Iterable[str]) -> bytes:
    old, git = entries(old_text), Git(Path("/"))
    with tempfile.TemporaryDirectory(prefix="towpath-config-") as folder:
        copy = Path(folder, "config")
        copy.write_bytes(text)
        for key in keys:
            values = old.get(key, [])
            change = ("--replace-all", "--", key, values[0]) if values else ("--unset-all", "--", key)
            git.run("config", "--file", str(copy), *change, check=False)
            for value in values[1:]:
                git.run("config", "--file", str(copy), "--add", "--", key, value)
        edited = copy.read_bytes()
    return old_text if entries(edited) == old else edited


def replace(path: Path, expected: bytes, text: bytes) -> bool:
    """Under git's own lock, and only if the person has not written the file since it was read."""
    lock = path.with_name(f"{path.name}.lock")
    with suppress(FileExistsError, FileNotFoundError), lock.open("xb") as file:
        try:
            lock.chmod(path.stat().st_mode)
            file.write(text)
            file.flush()
            if read(path) == expected:
                lock.replace(path)
                return True
        except OSError:
            pass
        lock.unlink()
    return False
