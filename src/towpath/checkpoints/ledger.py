"""The list of tickets on the remote, as one JSON Lines file in a commit."""

import os

import msgspec

from towpath.core import editing
from towpath.core.ownership import Ledger
from towpath.git import Repo, commits
from towpath.model import UserError, folded
from towpath.model.work import LedgerEntry, Owner

NAME = "tickets"
_FILE = "tickets.v1.jsonl"


def me(repo: Repo) -> Owner:
    return Owner(repo.identity, os.uname().nodename)


def read(repo: Repo, commit: str | None) -> Ledger:
    if commit is None:
        return {}
    data = repo.git.blob(commit, _FILE)
    try:
        entries = None if data is None else msgspec.json.Decoder(LedgerEntry).decode_lines(data)
    except msgspec.DecodeError:
        entries = None
    if entries is None or not all(editing.is_good_id(entry.id) for entry in entries):
        hint = "A newer Towpath may have written it: upgrade."
        raise UserError("The remote's list of tickets cannot be read.", hint, kind="unmeasured")
    return {folded(entry.id): entry for entry in entries}


def write(repo: Repo, ledger: Ledger, parent: str | None) -> str:
    git = repo.git.using(**commits.STAND_IN)
    blob = git.out("hash-object", "-w", "--stdin", stdin=msgspec.json.Encoder().encode_lines(ledger.values()) or b"\n")
    tree = git.out("mktree", stdin=f"100644 blob {blob}\t{_FILE}\n".encode())
    return commits.commit_tree(git, tree, [parent] if parent else [], "Towpath's tickets [skip ci]\n")
