"""The real pre-commit, husky with lint-staged and commitlint, git-crypt and git-lfs."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from support.real_agents import PROGRAMS
from support.repository_state import shared_state

pytestmark = pytest.mark.slow

FIXER = (
    '#!/bin/sh\nfor file; do [ -z "$(tail -c1 "$file")" ] || { echo >>"$file"; mended=1; }; done; exit ${mended:-0}\n'
)
PRE_COMMIT = """
repos:
  - repo: local
    hooks:
      - {id: newline, name: newline, entry: ./fix, language: script, files: '\\.txt$', stages: [pre-commit]}
      - {id: todo, name: no-todo, entry: TODO, language: pygrep, files: '\\.txt$', stages: [pre-push]}
"""


def need(program, path=None):
    if not (found := shutil.which(program, path=path)):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"NOT TESTED: {program} is missing")
    return Path(found)


@pytest.mark.parametrize("installed_by", ["the person", "the person and setup"])
@pytest.mark.sampled
def test_pre_commit_mends_before_the_commit_and_refuses_before_the_push(repo, installed_by):
    need("pre-commit", str(Path(sys.executable).parent))
    repo.commit({".pre-commit-config.yaml": PRE_COMMIT, "fix": FIXER, ".gitignore": "env\n"})
    repo.add_remote()
    repo.sh("pre-commit install -t pre-commit -t pre-push")
    # As from an environment of the checkout's own, whose interpreter the installed hook then names.
    python = f"ln -s {sys.prefix} env; env/bin/python"
    setup = {"setup": f"{python} -m pre_commit install -t pre-commit"} if "setup" in installed_by else {}
    repo.configure("[ $N = 1 ] && printf TODO >a.txt || printf done >a.txt", land="push", **setup)
    repo.add("a")
    before = shared_state(repo)
    repo.run()
    assert "no-todo" in repo.prompt("a", attempt=2)
    assert repo.sh("git show main:a.txt | od -An -c", cwd=repo.remote).split() == [*"done", "\\n"]
    assert (repo.starts("a"), shared_state(repo)) == (["build", "build"], before)


@pytest.mark.parametrize("person_has_it", [True, False])
@pytest.mark.sampled
def test_husky_with_lint_staged_and_commitlint(repo, person_has_it):
    need("husky", str(PROGRAMS))
    repo.env["PATH"] += f":{need('node').parent}"
    package = {
        "lint-staged": {"*.txt": "sed -i s/teh/the/"},
        "commitlint": {"extends": "@commitlint/config-conventional"},
    }
    hooks = {".husky/pre-commit": "lint-staged\n", ".husky/commit-msg": 'commitlint --edit "$1"\n'}
    repo.commit({"package.json": json.dumps(package), ".gitignore": "node_modules\n", **hooks})
    install = f"ln -s {PROGRAMS.parent} node_modules; node_modules/.bin/husky"
    repo.sh(f"echo private >>README.md; git stash -q; {install if person_has_it else ''}")
    repo.configure("echo teh end >a.txt", setup=install)
    repo.add("a", body="One ordinary paragraph, on one line. " * 6)
    before = shared_state(repo)
    if person_has_it:
        repo.run(expect=1)
        assert "type may not be empty" in repo.json("show", "a")["detail"]
        repo.cli("edit", "a", "--title", "feat: add the end")
        repo.cli("retry", "a")
    repo.run()
    assert repo.on_main("a.txt") == ("the end" if person_has_it else "teh end")
    assert (repo.starts("a"), shared_state(repo)) == (["build"], before)


def test_git_crypt(repo):
    need("git-crypt")
    repo.sh("git-crypt init")
    repo.commit({".gitattributes": "private/* filter=git-crypt diff=git-crypt\n", "private/plan": "first\n"})
    repo.add_remote()
    repo.configure("cp private/plan private/copy; echo second >>private/plan", check="grep -q first private/plan")
    repo.add("a", writes=["private"])
    repo.run()
    assert (repo.root / "private/plan").read_text() == "first\nsecond\n"
    for ref, where in (("main", repo.root), ("refs/towpath/checkpoints/a", repo.remote)):
        assert repo.sh(f"git cat-file blob {ref}:private/copy | head -c9 | tail -c8", cwd=where) == "GITCRYPT"
    assert len(repo.git("worktree", "list").splitlines()) == 1


def test_git_lfs(repo):
    need("git-lfs")
    repo.sh("echo whole >before.bin; git add .; git commit -qm before; git lfs install")
    repo.commit({".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n", "old.bin": "old\n"})
    repo.add_remote()
    repo.git("remote", "set-url", "origin", f"file://{repo.remote}")
    build = "touch before.bin; cat old.bin >new.bin; echo new >>new.bin"
    repo.configure(build, land="push", check="grep -qx old old.bin", checkpoint={"push": False})
    repo.add("a")
    before = shared_state(repo)
    repo.run()
    assert repo.git("diff", "--name-only", "main~", "main", cwd=repo.remote) == "new.bin"
    assert repo.on_main("new.bin", repo.remote).startswith("version https://git-lfs")
    assert shared_state(repo) == before
    repo.sh(f"git clone -q file://{repo.remote} ../fresh")
    assert (repo.folder / "fresh/new.bin").read_text() == "old\nnew\n"
