"""All that a person's repository shares with its worktrees, less what Towpath says that it makes."""


def shared_state(repo):
    git_dir = repo.root / ".git"
    own = ("refs/towpath/", "refs/heads/towpath/", "refs/heads/main ", "refs/remotes/origin/")
    refs = repo.git("for-each-ref", "--format=%(refname) %(objectname)").splitlines()
    files = (path for folder in ("hooks", "info") for path in (git_dir / folder).iterdir())
    return {
        "config": sorted(repo.git("config", "--list").splitlines()),
        "refs": [ref for ref in refs if not ref.startswith(own)],
        "stash": repo.git("stash", "list", "--format=%H %gs"),
        "files": {path.name: (path.read_bytes(), path.stat().st_mode) for path in files},
        "others": [name for name in ("rr-cache", "shallow") if (git_dir / name).exists()],
        "head": repo.git("symbolic-ref", "HEAD"),
        "edits": repo.sh("git status --porcelain; git diff"),
    }
