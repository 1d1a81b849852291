"""Reading the base branch and moving it forward: never by force, and never under a person's edits."""

from towpath.git import worktrees
from towpath.git.remote_refs import FETCH
from towpath.git.repo import Repo
from towpath.git.runner import NETWORK_TIMEOUT, Git, GitFailed, decode
from towpath.model.job import Landing
from towpath.model.problem import Problem
from towpath.model.settings import Settings
from towpath.model.text import listed, one_line


def fetch(repo: Repo, settings: Settings) -> None:
    refspec = f"+refs/heads/{settings.base}:{settings.base_ref}"
    with repo.locked("fetch"):
        repo.git.run(*FETCH, settings.remote, refspec, timeout=NETWORK_TIMEOUT)


def tip(repo: Repo, settings: Settings, *, fresh: bool = False) -> str:
    """With `fresh`, the remote is asked; if it does not answer, what it last said will do to go on working."""
    failure = None
    if fresh and settings.land != "local":
        try:
            fetch(repo, settings)
        except GitFailed as error:
            failure = error
    if commit := repo.git.resolve(f"{settings.base_ref}^{{commit}}"):
        return commit
    if settings.land != "local":
        raise Problem(
            f"{settings.remote} has no branch {settings.base} that can be read. {failure.cause if failure else ''}",
            f"Push it first:  git push -u {settings.remote} {settings.base}",
        )
    raise Problem(
        f"The base branch {settings.base} does not exist here, or has no commit yet.",
        "Commit something to it, or set `base` in towpath.toml.",
    )


def advance(repo: Repo, settings: Settings, parent: str, commit: str, *, only_look: bool = False) -> Landing:
    """Move the base from `parent` to `commit`. The answer is what git shows afterwards, not what a command said."""
    if settings.land != "local":
        fetch(repo, settings)
    refusal = "It was called off."
    with repo.locked("base") as git:
        if not only_look and git.resolve(settings.base_ref) == parent:
            move = _move_local if settings.land == "local" else _push
            refusal = move(repo, git, settings, parent, commit)
    if settings.land != "local":
        fetch(repo, settings)
    now = tip(repo, settings)
    if repo.git.is_ancestor(commit, now):
        return Landing("landed", now)
    return Landing("refused", now, refusal) if now == parent else Landing("base_moved", now)


def _push(_: Repo, git: Git, settings: Settings, parent: str, commit: str) -> str:
    # The lease forces nothing, as `commit` descends from `parent`. It refuses a base that was wound back meanwhile.
    ref = f"refs/heads/{settings.base}"
    options = ("-q", "--no-follow-tags", f"--force-with-lease={ref}:{parent}")
    done = git.run("push", *options, settings.remote, f"{commit}:{ref}", check=False, hooks=True, timeout=3600)
    return f"The push to {settings.remote} failed: {one_line(decode(done.stderr + done.stdout), 500)}"


def _move_local(repo: Repo, git: Git, settings: Settings, parent: str, commit: str) -> str:
    ref = settings.base_ref
    if (lock := repo.common_dir / f"{ref}.lock").exists():
        return f"{lock} exists. Remove it if no git command is running."  # git would update the files, then fail
    if busy := worktrees.operation_on(repo.common_dir, ref):
        return f"{settings.base} is being {busy[1]}. Finish or abort that first."
    is_usual = repo.common_dir == repo.root / ".git" and worktrees.holders(git, repo.common_dir, ref) == [
        repo.common_dir
    ]
    folders = [repo.root] if is_usual else [tree.path for tree in worktrees.listing(git) if tree.branch == ref]
    if not folders:
        return one_line(decode(git.run("update-ref", "-m", "towpath: land", ref, commit, parent, check=False).stderr))
    folder = repo.root if folders[0] == repo.common_dir else folders[0]
    checkout = git.at(folder).using(GIT_REFLOG_ACTION="towpath: land")
    if not is_usual and checkout.maybe("symbolic-ref", "-q", "HEAD") != ref:
        return f"{folder} has just switched to another branch."
    safely = ("-q", "--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures")
    said = decode(
        checkout.run("-c", f"branch.{settings.base}.mergeOptions=", "merge", *safely, commit, check=False).stderr
    )
    if in_the_way := [line.strip() for line in said.splitlines() if line.startswith("\t")]:
        return f"Your own changes in {folder} are in the way: {listed(in_the_way)}. Commit them or move them aside."
    return one_line(said, 500)
