"""Reads the patterns of `--writes` as someone means them who may be in a folder below the repository's root."""

import os
from pathlib import Path, PurePosixPath

from towpath.git import Repo
from towpath.model import UserError, globs, storable


def anchored(repo: Repo, folder: Path, patterns: tuple[str, ...]) -> tuple[str, ...]:
    """A pattern is from the root, unless it starts with `./` or `../`."""
    inside = f"{storable(str(repo.here))}/"
    patterns = tuple(f"/{each.removeprefix(inside)}" if each.startswith(inside) else each for each in patterns)
    if not patterns or folder == repo.here or not folder.is_relative_to(repo.here):
        return patterns
    below = storable(str(folder.relative_to(repo.here)))
    return tuple(_anchored(repo, below, pattern.strip()) for pattern in patterns)


def _anchored(repo: Repo, below: str, pattern: str) -> str:
    spelled = pattern.replace("\\", "/")
    if spelled in (".", "..") or spelled.startswith(("./", "../")):
        return os.path.normpath(f"{globs.literal(below)}/{globs.tidy(pattern) if spelled != '.' else ''}")
    from_root, from_here = globs.tidy(pattern), f"{globs.literal(below)}/{globs.tidy(pattern)}"
    if pattern and not spelled.startswith("/") and _depth(repo, from_here, below) > _depth(repo, from_root, ""):
        raise UserError(
            f"The write-set pattern {pattern} is read from the repository's root, and matches only from {below}.",
            f"Write it as {from_here}, or as ./{from_root}. If you do mean the root, write /{from_root}.",
        )
    return pattern


def _depth(repo: Repo, pattern: str, below: str) -> int:
    """How well a pattern fits: 2 if it covers a file, 1 if it is for new files in a folder that exists, else 0."""
    if any(globs.covers([pattern], storable(path)) for path in repo.git.at(repo.here).fields("ls-files", "-z")):
        return 2
    plain = pattern[: len(globs.stem(pattern))] if not globs.is_literal(pattern) else pattern
    top = PurePosixPath(plain.removeprefix(below).lstrip("/")).parts
    is_in_a_folder = len(top) > 1 or plain.endswith("/")
    return int(bool(top) and is_in_a_folder and (repo.here / below / top[0]).is_dir())
