"""Reading the base branch and moving it forward: never by force, and never under a person's edits."""

import re

from towpath.core.jobs import Landing
from towpath.git import NETWORK_TIMEOUT, Git, GitFailed, Repo, decode, worktrees
from towpath.git.remote_refs import FETCH
from towpath.model import Settings, UserError, listed, one_line


class BaseGone(GitFailed):
    """The base, or its remote, was renamed or deleted. Unlike an outage, waiting will not mend that."""

    def __init__(self, cause: str, *hints: str) -> None:
        UserError.__init__(self, cause, *hints)


def fetch(repo: Repo, settings: Settings) -> None:
    refspec = f"+refs/heads/{settings.base}:{settings.base_ref}"
    try:
        with repo.locked("fetch"):
            repo.git.run(*FETCH, settings.remote, refspec, timeout=NETWORK_TIMEOUT)
    except GitFailed as error:
        if "couldn't find remote ref" in error.cause.lower():
            raise _gone_from_remote(repo, settings) from None
        if settings.remote not in (remotes := repo.remotes()):
            raise BaseGone(*no_such_remote(settings.remote, remotes)) from None
        raise


def no_such_remote(name: str, remotes: list[str]) -> tuple[str, str]:
    """The cause, and what to do."""
    cause = f"This repository has no remote named {name}."
    if not remotes:
        return cause, f"Add it again:  git remote add {name} URL"
    return cause, f'It has {listed(remotes)}. Name the right one in towpath.toml:  remote = "{remotes[0]}"'


def _gone_from_remote(repo: Repo, settings: Settings) -> BaseGone:
    remote, name = settings.remote, settings.base
    said = decode(repo.git.run("ls-remote", "--symref", remote, "HEAD", "refs/heads/*", timeout=NETWORK_TIMEOUT).stdout)
    cause, push = f"{remote} has no branch {name}.", f"git push -u {remote} {name}"
    if head := re.search(r"(?m)^ref: refs/heads/(.+)\tHEAD$", said):
        return BaseGone(f"{cause} Its default branch is now {head[1]}.", _to_set(head[1]))
    if others := [
        b for b in re.findall(r"\trefs/heads/(.+)", said) if not b.startswith(("towpath/", "towpath-saved/"))
    ]:
        return BaseGone(f"{cause} It has {listed(others)}.", _to_set(others[0]), f"Or push it:  {push}")
    return BaseGone(cause, f"Push it first:  {push}")


def _to_set(name: str) -> str:
    return f'To land there, set this in towpath.toml and run again:  base = "{name}"'


def new_name(repo: Repo, name: str) -> str | None:
    """What `git branch -m` made of a local branch."""
    asked = ("log", "-g", "--branches", "--no-show-signature", "--format=%gD", "-F")
    found = decode(repo.git.run(*asked, f"--grep-reflog=renamed refs/heads/{name} ", "--", check=False).stdout)
    return found.partition("@{")[0].removeprefix("refs/heads/") or None


def tip(repo: Repo, settings: Settings, *, fresh: bool = False) -> str:
    """With `fresh`, the remote is asked; if it does not answer, what it last said will do to go on working."""
    failure = None
    if fresh and settings.land != "local":
        try:
            fetch(repo, settings)
        except BaseGone:
            raise
        except GitFailed as error:
            failure = error
    if commit := repo.git.resolve(f"{settings.base_ref}^{{commit}}"):
        return commit
    if settings.land != "local":
        raise UserError(
            f"{settings.remote} has no branch {settings.base} that can be read. {failure.cause if failure else ''}",
            f"Push it first:  git push -u {settings.remote} {settings.base}",
        )
    if renamed := new_name(repo, settings.base):
        raise BaseGone(f"The base branch {settings.base} was renamed to {renamed}.", _to_set(renamed))
    raise BaseGone(
        f"The base branch {settings.base} does not exist here, or has no commit yet.",
        "Commit something to it, or set `base` in towpath.toml.",
    )


def has_replaced(repo: Repo, settings: Settings, earlier: str) -> bool:
    """Whether the base is an earlier one's successor, and not merely the branch that the person has switched to."""
    ref = f"refs/heads/{earlier}"
    if settings.land != "local":
        asked = repo.git.run("ls-remote", "--exit-code", settings.remote, ref, check=False, timeout=NETWORK_TIMEOUT)
        return asked.returncode == 2
    if repo.git.resolve(ref):
        return False
    return settings.base != repo.default_base("") or settings.base == new_name(repo, earlier)


def advance(repo: Repo, settings: Settings, parent: str, commit: str, *, only_look: bool = False) -> Landing:
    """Move the base from `parent` to `commit`. The answer is what git shows afterwards, not what a command said."""
    if settings.land != "local":
        fetch(repo, settings)
    refusal = "The landing was stopped."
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
    done = git.run("push", *options, settings.remote, f"{commit}:{ref}", check=False, timeout=3600)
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
    with repo.locked("checkout"):
        done = checkout.run("-c", f"branch.{settings.base}.mergeOptions=", "merge", *safely, commit, check=False)
    said = decode(done.stderr)
    if in_the_way := [line.strip() for line in said.splitlines() if line.startswith("\t")]:
        return f"Your own changes in {folder} are in the way: {listed(in_the_way)}. Commit them or move them aside."
    return one_line(said, 500)
