"""A pull request's branch on the remote, and the commits that people add to it."""

from towpath.git import commits, diffs
from towpath.git.repo import Repo
from towpath.git.runner import NETWORK_TIMEOUT, Git, GitFailed, decode
from towpath.model.pull_request import PullRequest, Trial
from towpath.model.settings import Settings
from towpath.model.ticket import TRAILER, Ticket, Work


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
        options = ("-q", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap=")
        git.run("fetch", *options, settings.remote, f"+{ref}:{tracking}", timeout=NETWORK_TIMEOUT)
        return git.resolve(tracking)


def is_only_ours(git: Git, ticket: Ticket, tip: str) -> bool:
    """Whether the branch's last commit is one that an engine shipped for this ticket."""
    return git.out(
        "log", "-1", "--no-show-signature", f"--format=%(trailers:key={TRAILER},valueonly)", tip
    ).split() == [ticket.id]


def push(repo: Repo, settings: Settings, ticket: Ticket, commit: str | None, expected: str | None) -> bool:
    """Replace exactly `expected`; None deletes. Returns False if the remote holds something else."""
    ref = f"refs/heads/{ticket.branch}"
    args = ("push", "--porcelain", "--no-follow-tags", f"--force-with-lease={ref}:{expected or ''}")
    done = repo.git.run(*args, settings.remote, f"{commit or ''}:{ref}", check=False, hooks=bool(commit), timeout=3600)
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


def with_foreign_commits(
    git: Git, work: Work, pull: PullRequest, tip: str, onto: str, append_only: tuple[str, ...]
) -> Work | None:
    """The ticket's work joined with what someone pushed on top of `pull.head`. None where the two conflict."""
    tree: str | None = git.out("rev-parse", f"{tip}^{{tree}}")
    if work.patch != pull.patch or not git.is_ancestor(work.base, tip):
        # Our rework, said as a child of what was shipped, so that git takes that as the common ancestor.
        ours = _merged_tree(git, work.head, pull.parent)
        tree = ours and _merged_tree(git, commits.commit_tree(git, ours, [pull.head, work.head], "Rework\n"), tip)
    if not tree:
        return None
    head = commits.commit_tree(git, tree, [work.head, tip], "Keep what was pushed to the pull request\n")
    forks = (git.out("merge-base", head, onto), pull.parent, work.base)
    return diffs.measure(git, git.out("merge-base", "--independent", *forks).split()[0], head, append_only)[0]
