"""The secret values of the files that `copy` names. Every agent has read them, and they stay in memory."""

import glob
import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from towpath.git import Repo, decode, encode
from towpath.model import Settings, storable
from towpath.scanning import copied_secrets
from towpath.scanning.copied_secrets import Known
from towpath.scanning.texts import texts
from towpath.unsaved import reclaiming

_MOST_FILES, _MOST_BYTES = 2000, 256_000  # more is data, and no settings
_KEY_STORES = (".p12", ".pfx", ".jks", ".keystore", ".der", ".key", ".keytab", ".gpg")
# By file and contents. A value that the person replaces during a run is still in the worktrees' copies.
_read: dict[tuple[Path, str, int], set[str]] = {}


def secrets(repo: Repo, settings: Settings) -> Known:
    for path in islice(_files(repo.root, settings.copy), _MOST_FILES):
        try:
            data = path.read_bytes() if path.is_file() and path.stat().st_size <= _MOST_BYTES else b""
        except OSError:  # then it could not be copied either
            continue
        if (key := (repo.root, storable(str(path.relative_to(repo.root))), hash(data))) not in _read:
            values = _values(path.name, data)
            _read[key] = values - _on_base(repo, settings, values)
    return {value: name for (root, name, _), values in list(_read.items()) if root == repo.root for value in values}


def _files(root: Path, patterns: tuple[str, ...]) -> Iterator[Path]:
    """Not those of installed packages, whose sample keys are nobody's secret."""
    for pattern in patterns:
        for name in sorted(glob.glob(pattern, root_dir=root, recursive=True, include_hidden=True)):
            parts = Path(name).parts
            if ".git" in parts or not reclaiming.CACHES.isdisjoint(parts):
                continue
            yield root / name
            for folder, inner, files in os.walk(root / name):
                if folder.endswith("/.git") or reclaiming.is_cache(os.path.basename(folder), files):
                    inner.clear()
                else:
                    yield from (Path(folder, file) for file in files)


def _values(name: str, data: bytes) -> set[str]:
    text = next(texts(data))
    if "\ufffd" in text and name.endswith(_KEY_STORES):
        return {text}
    is_binary = b"\0" in data and not data.startswith((b"\xff\xfe", b"\xfe\xff"))
    return set() if is_binary else copied_secrets.in_file(name, text)


def _on_base(repo: Repo, settings: Settings, values: set[str]) -> set[str]:
    """What the project's own files spell out, such as the password of a database for tests, is no secret."""
    lines = [value for value in values if "\n" not in value]
    if not lines:
        return set()
    base = f"refs/remotes/{settings.remote}/{settings.base}" if settings.remote else settings.base_ref
    asked = ("grep", "--no-line-number", "--no-column", "--no-color", "-hoIwF", "-f", "-", base, "--")
    return set(decode(repo.git.run(*asked, stdin=encode("\n".join(lines)), check=False).stdout).split("\n"))
