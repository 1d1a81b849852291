import os
import subprocess

import pytest

from towpath.commands.project import Project
from towpath.commands.recovery.clean import clean
from towpath.commands.recovery.convergence import convergence

# Scripts start in the linked worktree `side`, on the branch `topic`. GOLD marks work that must never be lost.
HELPERS = """
MAIN=$TOP/repo SERVER=$TOP/remote.git SIDE=$TOP/side
save() { echo "$2" >>"$1"; git add -- "$1"; git commit -qm "Extend $1"; }
on_main() { (cd "$MAIN"; eval "$1"; git push -q); }
squash() { on_main 'git merge -q --squash topic; git commit -qm Squashed'; }
library() { git init -q --bare "$TOP/$1.git"; git clone -q "$TOP/$1.git" "$TOP/$1"
            (cd "$TOP/$1"; echo '*.log' >.gitignore; git add .; save code 1; git push -q); }
submodule() { library lib; git submodule -q add "$TOP/lib.git" "${1:-lib}"; git commit -qm Lib
              git push -q origin topic; }
pause_rebase() { GIT_SEQUENCE_EDITOR='sed -i.old 1s/pick/edit/' git rebase -q -i "$@"; }
"""
BEGIN = """
mkdir src; seq 30 >a; seq 30 >b; echo 1 >src/c; printf '%s\\n' '*.secret' out/ node_modules/ >.gitignore
git add .; git commit -qm Files; git init -q --bare "$SERVER"; git remote add origin "$SERVER"
git push -qu origin main; git remote set-head origin main; git worktree add -q -b topic "$SIDE"
"""


class Site:
    """A repository with a remote and one linked worktree. Operations run in this process, which is quicker."""

    def __init__(self, repo):
        self.repo = repo
        self.side = repo.folder / "side"
        repo.sh(HELPERS + BEGIN)

    def sh(self, script):
        return self.repo.sh(HELPERS + script, cwd=self.side if self.side.exists() else None)

    def verdict(self, **options):
        return convergence(Project(self.repo.root), **options)

    def at_risk(self, **options):
        return [holding for holding in self.verdict(**options).holdings if holding.at_risk]

    def holding(self, identity, **options):
        return next(h for h in self.verdict(**options).holdings if h.identity == str(identity))

    def clean(self, apply=True):
        return clean(Project(self.repo.root), everything=True, apply=apply)

    def paste_remedies(self, **options):
        """Committing comes first and pushing after, so it takes more than one round."""
        for _ in range(4):
            if not (remedies := dict.fromkeys(holding.remedy for holding in self.at_risk(**options))):
                return
            for remedy in remedies:
                self.repo.sh(remedy, cwd=self.repo.root / "src")

    def has_gold(self):
        """In a plain file, or in an object that a ref, a reflog or an index keeps alive."""
        folder, env = self.repo.folder, self.repo.env
        if not subprocess.run(["grep", "-rqI", "GOLD", folder], env=env).returncode:
            return True
        git_dirs = (path.parent for path in folder.rglob("objects"))
        return any(self._reaches_gold(git_dir, "--reflog", "--indexed-objects") for git_dir in git_dirs)

    def server_has_gold(self):
        return any(self._reaches_gold(git_dir) for git_dir in self.repo.folder.glob("*.git"))

    def _reaches_gold(self, git_dir, *roots):
        script = 'git rev-list --objects --no-object-names --all "$@" | git cat-file --batch | grep -aq GOLD'
        env = {**self.repo.env, "GIT_DIR": str(git_dir), "GIT_WORK_TREE": str(git_dir), "GIT_NO_REPLACE_OBJECTS": "1"}
        return not subprocess.run(["sh", "-c", script, "sh", *roots], env=env, capture_output=True).returncode


@pytest.fixture
def inside(repo, monkeypatch):
    """The test repository, with this process in its environment and none of the machine's."""
    repo.env["TOP"] = str(repo.folder)
    for name in [name for name in os.environ if not name.startswith("PYTEST")]:
        monkeypatch.delenv(name)
    for name, value in repo.env.items():
        monkeypatch.setenv(name, value)
    return repo


@pytest.fixture
def site(inside):
    return Site(inside)
