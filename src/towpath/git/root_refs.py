"""HEAD, ORIG_HEAD and their like, of one worktree. They are files, except under reftable, where git must be asked."""

from pathlib import Path

from towpath.git import Git, decode
from towpath.system.files import names_in, read_small

# MERGE_HEAD and FETCH_HEAD stay files.
_MOVED = ("HEAD", "ORIG_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "MERGE_AUTOSTASH")


def _git(git_dir: str | Path, name: str = "HEAD") -> Git | None:
    is_in_tables = name in _MOVED and Path(git_dir, "reftable").is_dir()
    return Git(Path(git_dir), {"GIT_DIR": str(git_dir)}) if is_in_tables else None


def read(git_dir: str | Path, name: str) -> str:
    """What the file would hold: `ref: NAME`, a commit's id, or nothing."""
    if (git := _git(git_dir, name)) is None:
        return read_small(Path(git_dir, name))
    if name == "HEAD" and (branch := decode(git.run("symbolic-ref", "-q", name, check=False).stdout).strip()):
        return f"ref: {branch}"
    return decode(git.run("rev-parse", "-q", "--verify", name, check=False).stdout).strip()


def marks(git_dir: str | Path) -> list[str]:
    """The names in the folder, with those that would be there as files."""
    if (git := _git(git_dir)) is None:
        return names_in(git_dir)
    asked = ("for-each-ref", "--include-root-refs", "--format=%(refname)", *_MOVED[1:])
    return [*names_in(git_dir), *decode(git.run(*asked, check=False).stdout).split()]


def write(git_dir: Path, name: str, commit: str) -> None:
    if git := _git(git_dir, name):
        git.run("update-ref", "--no-deref", name, commit)
    else:
        (git_dir / name).write_text(f"{commit}\n")


def delete(git_dir: Path, *names: str) -> None:
    for name in set(names).intersection(marks(git_dir)):
        if git := _git(git_dir, name):
            git.run("update-ref", "--no-deref", "-d", name)
        (git_dir / name).unlink(missing_ok=True)


def first_mover(git_dir: str | Path) -> str:
    """The first line of HEAD's reflog, which has the address of whoever made the worktree in angle brackets."""
    if git := _git(git_dir):
        return (
            decode(git.run("log", "-g", "--format=<%ge>", "HEAD", "--", check=False).stdout).strip().rpartition("\n")[2]
        )
    return read_small(f"{git_dir}/logs/HEAD").partition("\n")[0]
