"""What may not land or leave."""

from towpath.git import diffs
from towpath.git.repo import Repo
from towpath.model.job import Objection
from towpath.model.settings import Settings
from towpath.model.text import count, storable
from towpath.rules import globs


def inspect(repo: Repo, settings: Settings, parent: str, commit: str, *, allow_large: bool = False) -> list[Objection]:
    """Objections to what `commit` adds to `parent`. Raises if it cannot tell, and then nothing may pass."""
    written = [c for c in diffs.changes(repo.git, parent, commit) if c.new_mode not in (diffs.ABSENT, "160000")]
    added = [change.path for change in written if change.status == "A"]
    found = [
        Objection("copy", storable(path), what="listed in `copy`, so never committed")
        for path in added
        if globs.covers(settings.copy, path)
    ]
    if allow_large or not written:
        return found
    limits = settings.limits
    if len(added) > limits.new_files:
        found.append(Objection("size", storable(added[0]), what=f"one of {count(len(added), 'new file')}"))
    asked = "".join(f"{change.new}\n" for change in written).encode()
    sizes = map(int, repo.git.out("cat-file", "--batch-check=%(objectsize)", stdin=asked).split())
    large = [(change.path, size) for change, size in zip(written, sizes, strict=True) if size > limits.file_size]
    return found + [Objection("size", storable(path), what=f"{size / 1e6:.0f} MB") for path, size in large]
