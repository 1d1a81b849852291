"""Making commits, and keeping those that would otherwise be left with no ref."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from towpath.git import Git, encode
from towpath.git.runner import nul_joined

STAND_IN = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "Towpath"), ("EMAIL", "towpath@localhost"))
}


def identity(git: Git) -> dict[str, str]:
    """Variables that supply an identity where the person has set none."""
    return STAND_IN if git.run("var", "GIT_COMMITTER_IDENT", check=False).returncode else {}


def commit_tree(git: Git, tree: str, parents: Sequence[str], message: str, *, sign: bool = False) -> str:
    args = ["commit-tree", tree, *(word for parent in dict.fromkeys(parents) for word in ("-p", parent))]
    args.append("-S" if sign else "--no-gpg-sign")
    done = git.run(*args, stdin=encode(message), check=False, timeout=120 if sign else None)
    if done.returncode:
        done = git.using(**identity(git)).run(*args, stdin=encode(message), timeout=120)
    return done.stdout.decode().strip()


def archive(git: Git, name: str, commit: str) -> str:
    return archive_all(git, name, [commit])[0]


def archive_all(git: Git, name: str, commits: Sequence[str], then_delete: Mapping[str, str] = {}) -> list[str]:
    """`then_delete` maps refs to the id that each must still have, if any. Git writes before it deletes."""
    refs = {f"refs/towpath/archive/{name}/{commit[:12]}": commit for commit in commits}
    orders = [f"update {ref} {id}" for ref, id in refs.items()]
    orders += [f"delete {ref} {id}".rstrip() for ref, id in then_delete.items()]
    if orders:
        git.run("update-ref", "--no-deref", "--stdin", stdin=encode("\n".join(orders) + "\n"))
    return list(refs)


@contextmanager
def private_index(git: Git) -> Iterator[tuple[Git, Path]]:
    with tempfile.TemporaryDirectory(prefix="towpath-index-") as folder:
        index = Path(folder, "index")
        yield git.using(GIT_INDEX_FILE=str(index)), index


def set_entries(git: Git, entries: Sequence[tuple[str, str, str]]) -> None:
    """Write (mode, object, path) into the index. Mode 000000 removes the path."""
    if entries:
        lines = [f"{mode} {blob}\t{path}" for mode, blob, path in entries]
        git.run("update-index", "-z", "--index-info", stdin=nul_joined(lines))


def edited_tree(git: Git, tree: str, entries: Sequence[tuple[str, str, str]]) -> str:
    if not entries:
        return tree
    with private_index(git) as (scratch, _):
        scratch.run("read-tree", tree)
        set_entries(scratch, entries)
        return scratch.out("write-tree")
