"""Pushes one attempt's checkpoint while no engine is there to do it.

It is a process of its own, so that the scanner's memory is never a supervisor's.
"""

import sys
from pathlib import Path

from towpath.attempts.folder import AttemptFolder
from towpath.checkpoints import publishing
from towpath.git import Repo
from towpath.model import UserError, checkpoint_ref


def main(root: str, common_dir: str, key: str) -> str | None:
    """Returns what went wrong. The next engine finds whatever the scanner objects to, and stops the ticket."""
    repo = Repo(Path(root), Path(common_dir))
    spec = AttemptFolder(repo.state_dir, key).spec()
    assert spec is not None
    if spec.settings.land == "pull-request":
        from towpath.forges.connect import git_environment

        repo.git = repo.git.using(**git_environment(repo, spec.settings))
    try:
        commit = repo.git.out("rev-parse", checkpoint_ref(spec.ticket))
        item = publishing.Outgoing(spec.ticket, commit, spec.added_at, spec.withhold, spec.allow_large, spec.subject)
        return publishing.publish(repo, spec.settings, items=[item]).detail or None
    except UserError as problem:
        return problem.cause


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
