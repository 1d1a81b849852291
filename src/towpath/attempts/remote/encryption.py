"""Commits that workers need and the remote may not have travel through it as one encrypted pack.

A worker must build and check on the real base, with the person's unpushed commits. The key goes with the request.
"""

from collections.abc import Sequence

from cryptography.fernet import Fernet, InvalidToken

from towpath.git import Git, GitFailed, commits

_FILE = "pack"


def new_key() -> str:
    return Fernet.generate_key().decode()


def seal(git: Git, key: str, commit: str, floor: Sequence[str], sent: Sequence[str]) -> str:
    """A commit that may be pushed. Its parents are `floor`, which is public, and it holds what else is new."""
    revisions = "".join(f"{each}\n" for each in (commit, *(f"^{each}" for each in (*floor, *sent))))
    pack = git.run("pack-objects", "-q", "--revs", "--stdout", stdin=revisions.encode()).stdout
    blob = git.out("hash-object", "-w", "--stdin", stdin=Fernet(key).encrypt(f"{commit}\n".encode() + pack))
    tree = git.out("mktree", stdin=f"100644 blob {blob}\t{_FILE}\n".encode())
    return commits.commit_tree(git.using(**commits.STAND_IN), tree, floor, "Encrypted work, for a worker [skip ci]\n")


def unseal(git: Git, key: str, sealed: str) -> str:
    try:
        commit, _, pack = Fernet(key).decrypt(git.blob(sealed, _FILE) or b"").partition(b"\n")
    except InvalidToken:
        raise GitFailed(["fetch"], "something else has been pushed to the attempt's ref") from None
    git.run("unpack-objects", "-q", stdin=pack)
    return commit.decode()
