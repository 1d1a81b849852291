"""Pushes one attempt's checkpoint while no engine is there to do it.

It is a process of its own, so that the scanner's memory is never a supervisor's.
"""

import sys
from pathlib import Path

from towpath.gate import publishing
from towpath.git.repo import Repo
from towpath.model.problem import Problem
from towpath.model.ticket import checkpoint_ref
from towpath.workers.folder import AttemptFolder


def main(root: str, common_dir: str, key: str) -> str | None:
    """Returns what went wrong. The next engine finds whatever the scanner objects to, and stops the ticket."""
    repo = Repo(Path(root), Path(common_dir))
    spec = AttemptFolder(repo.state, key).spec()
    assert spec is not None
    if spec.settings.land == "pull-request":
        from towpath.forges.connect import git_environment

        repo.git = repo.git.using(**git_environment(repo, spec.settings))
    try:
        commit = repo.git.out("rev-parse", checkpoint_ref(spec.ticket))
        parcel = publishing.Parcel(spec.ticket, commit, spec.added_at, spec.withhold, spec.allow_large)
        return publishing.publish(repo, spec.settings, parcels=[parcel]).detail or None
    except Problem as problem:
        return problem.cause


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
