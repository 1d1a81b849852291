"""A pull request's branch on the remote, and the commits that people add to it."""

from towpath.core import Ticket
from towpath.git import NETWORK_TIMEOUT, Git, GitFailed, Repo, commits, decode, diffs, merging
from towpath.git.remote_refs import FETCH
from towpath.model import Merge, Settings, Work
from towpath.model.forge import PullRequest, Trial


def _tracking(settings: Settings, ticket: Ticket) -> str:
    return f"refs/remotes/{settings.remote}/{ticket.branch}"


def read(repo: Repo, settings: Settings, ticket: Ticket) -> str | None:
    """The branch's tip on the remote, fetched."""
    ref, tracking = f"refs/heads/{ticket.branch}", _tracking(settings, ticket)
    rows = decode(repo.git.run("ls-remote", settings.remote, ref, timeout=NETWORK_TIMEOUT).stdout).splitlines()
    tip = next((commit for commit, name in map(str.split, rows) if name == ref), None)
    if tip is None or tip == repo.git.resolve(tracking):
        return tip
    git = repo.git
    with repo.locked("fetch"):
        git.run(*FETCH, settings.remote, f"+{ref}:{tracking}", timeout=NETWORK_TIMEOUT)
        return git.resolve(tracking)


def push(repo: Repo, settings: Settings, ticket: Ticket, commit: str | None, expected: str | None) -> bool:
    """Replace exactly `expected`; None deletes. Returns False if the remote holds something else."""
    ref = f"refs/heads/{ticket.branch}"
    args = ("push", "--porcelain", "--no-follow-tags", f"--force-with-lease={ref}:{expected or ''}")
    done = repo.git.run(*args, settings.remote, f"{commit or ''}:{ref}", check=False, timeout=3600)
    if done.returncode and b"stale info" not in done.stdout:
        raise GitFailed(args, decode(done.stderr + done.stdout))
    return not done.returncode


def _merged_tree(git: Git, one: str, other: str) -> str | None:
    """As a forge would merge: plainly, with no joining of appends."""
    merged = git.maybe("merge-tree", "--write-tree", "--no-messages", one, other)
    return merged.split()[0] if merged else None


def trial(git: Git, head: str, onto: str) -> Trial | None:
    """None where they conflict."""
    tree = _merged_tree(git, onto, head)
    if tree is None:
        return None
    commit = head if git.is_ancestor(onto, head) else commits.commit_tree(git, tree, [onto, head], "A trial merge\n")
    return Trial(commit, tree, onto, git.out("rev-parse", f"{onto}^{{tree}}"))


def with_foreign_commits(git: Git, work: Work, pull: PullRequest, tip: str, onto: str, settings: Merge) -> Work | None:
    """The ticket's work joined with what someone pushed on top of `pull.head`. None where the two conflict."""
    is_newer = git.is_ancestor(pull.parent, work.base)
    ours = merging.Merged(work.tree) if is_newer else merging.merge(git, work, pull.parent, settings)
    if ours.conflicts:
        return None
    # Our work, said as a child of what was shipped, so that git takes that as the common ancestor.
    rework = commits.commit_tree(git, ours.tree, [pull.head, work.head] if is_newer else [pull.head], "Rework\n")
    tree = _merged_tree(git, rework, tip)
    if tree is None:
        return None
    head = commits.commit_tree(git, tree, [rework, tip], "Keep what was pushed to the pull request\n")
    start, fork = work.base if is_newer else pull.parent, git.out("merge-base", head, onto)
    return diffs.measure(git, fork if git.is_ancestor(start, fork) else start, head, settings.append_only)[0]
