"""Commands that make a holding safe, ready to paste. None deletes anything or forces a push."""

import shlex

from towpath.model import Record
from towpath.unsaved.records import Files, Root


class Destination(Record, frozen=True):
    """How to reach one repository from a shell, and where it should push."""

    git: tuple[str, ...] = ("git",)
    remote: str = ""
    new_remote: str = "origin"  # a free name, for a repository that has no remote worth the name


def quoted(word: str) -> str:
    """Bytes that a terminal would obey, or cannot show, are spelled out in the shell's own notation."""
    if word.isprintable():
        return f"'{word}'" if word.startswith("=") and shlex.quote(word) == word else shlex.quote(word)
    data = word.encode("utf-8", "surrogateescape")
    return "$'" + "".join(chr(b) if 32 <= b < 127 and b not in b"'\\!" else f"\\{b:03o}" for b in data) + "'"


def command(*steps: tuple[str, ...]) -> str:
    return " && ".join(" ".join(map(quoted, step)) for step in steps)


def _push(to: Destination, *refspecs: str, options: tuple[str, ...] = ()) -> str:
    remote = to.remote or to.new_remote
    push = (*to.git, "push", *options, *(("--",) if remote.startswith("-") else ()), remote, *refspecs)
    return command(push) if to.remote else command((*to.git, "remote", "add", remote, "URL"), push)


def push_branch(to: Destination, name: str, *, is_ambiguous: bool = False) -> str:
    is_odd = is_ambiguous or name.startswith(("-", "+", "refs/", "heads/", "tags/")) or name in ("HEAD", "@", "tag")
    return _push(to, f"refs/heads/{name}" if is_odd else name, options=("-u",))


def push_aside(to: Destination, root: Root, *also: str) -> str:
    """To a new branch, since only a branch leaves a trace here that an offline reading can see."""
    if not root.commit:
        return _push(to, f"{root.target}:refs/tags/rescued/{root.target[:10]}")
    return _push(to, *also, f"{root.commit}:refs/heads/rescued/{root.kind}-{root.commit[:10]}")


def push_ref(to: Destination, ref: str) -> str:
    return _push(to, ref)


def commit(path: str, files: Files) -> str:
    git = ("git", "-C", path, *(("-c", "core.ignoreCase=false") if files.case_blind else ()))
    steps: list[tuple[str, ...]] = []
    if set(files.staged) & {*files.modified, *files.untracked} and not files.conflicted:
        steps.append((*git, "commit", "-m", "Save staged work"))  # `add` would overwrite the only copy
    for flag in ("--no-assume-unchanged", "--no-skip-worktree") if files.hidden else ():
        steps.append((*git, "update-index", flag, "--", *files.hidden))
    for name in files.stranded:  # git takes no file from under a submodule's path
        folder = f"{path}/{name.rstrip('/')}"
        steps += [("mv", folder, f"{folder}-files"), ("mkdir", folder)]
    excluded = [f":(exclude,literal){name}" for name in files.not_work]
    steps.append((*git, "add", "-A", *["--sparse"] * files.sparse, *(["--", *excluded] if excluded else [])))
    return command(*steps, (*git, "commit", "-m", "Save work in progress"))
