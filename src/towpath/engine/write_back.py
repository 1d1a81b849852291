"""Marks a ticket's item as finished in its backlog, in the commit that may land.

It is done after the merge and is no part of the ticket's patch, so two tickets never conflict over it.
"""

from datetime import UTC, datetime

from towpath.core import Ticket
from towpath.git import Git, commits


def marked(git: Git, ticket: Ticket, tree: str) -> str:
    origin = ticket.request.origin
    if not (origin and origin.file and ticket.work):
        return tree
    from towpath.backlogs import marking

    mode = git.out("--literal-pathspecs", "ls-tree", "--full-tree", tree, "--", origin.file).partition(" ")[0]
    old = git.blob(tree, origin.file) if mode.startswith("100") else None
    if old is None:
        return tree
    # The work's time, not the clock's: a candidate that is built again keeps its tree, and so its check's result.
    seconds = int(git.out("log", "-1", "--no-show-signature", "--format=%ct", ticket.work.head))
    new = marking.marked(
        old, origin, datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ"), ticket.request.body
    )
    if new == old:
        return tree
    return commits.edited_tree(git, tree, [(mode, git.out("hash-object", "-w", "--stdin", stdin=new), origin.file)])
