"""Whether a ticket's work is on the base, by whatever road it came."""

from towpath.git import Git, decode, diffs
from towpath.model import Work

_MOST_COMPARED = 200


def find(git: Git, work: Work, tip: str, append_only: tuple[str, ...]) -> str | None:
    """The commit of the base that holds the work. An empty patch, or a trailer, proves nothing."""
    if not work.patch or tip == work.base:
        return None
    paths = [change.path for change in diffs.changes(git, work.base, work.head)]
    if git.is_ancestor(work.head, tip):
        return None if _was_reverted(git, work, tip, paths) else work.head
    history = git.out(
        "--literal-pathspecs", "rev-list", "--no-merges", f"{work.base}..{tip}", "--", *paths[:200]
    ).split()
    if not history:
        return None
    if _adds_nothing(git, work, tip):
        return history[0]
    # The lines were edited after they arrived: look for one commit, or a run of them, with just this patch.
    length = int(git.out("rev-list", "--count", "--no-merges", f"{work.base}..{work.head}"))
    for place, commit in enumerate(history[:_MOST_COMPARED]):
        for first in dict.fromkeys((commit, history[min(place + length - 1, len(history) - 1)])):
            start = git.resolve(f"{first}^")
            if start and diffs.read(git, start, commit, append_only)[1].identity == work.patch:
                return None if _was_reverted(git, work, tip, paths) else commit
    return None


def _adds_nothing(git: Git, work: Work, tip: str) -> bool:
    """Merge drivers are switched off, since one such as `ours` makes any work look merged."""
    names = (git.maybe("config", "--name-only", "--get-regexp", r"^merge\..*\.driver$") or "").splitlines()
    no_drivers = [word for name in names for word in ("-c", f"{name}=false")]
    done = git.run(*no_drivers, "merge-tree", "--write-tree", "--no-messages", tip, work.head, check=False)
    return not done.returncode and decode(done.stdout).strip() == git.resolve(f"{tip}^{{tree}}")


def _was_reverted(git: Git, work: Work, tip: str, paths: list[str]) -> bool:
    return not set(paths) & {change.path for change in diffs.changes(git, work.base, tip)}
