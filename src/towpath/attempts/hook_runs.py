"""Runs the person's git hooks on a candidate, in a checkout of it.

They are started directly. In a linked worktree `git commit` would export GIT_DIR, which it does not in the person's
checkout, and every git command of a hook's tests would then act on this repository.
"""

import filecmp
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from towpath.checkouts import own_change
from towpath.checkouts.checkout import Checkout
from towpath.git import commits, decode, diffs, worktrees
from towpath.git.runner import nul_joined
from towpath.model import Result, Spec, UserError, globs, plain, replace
from towpath.model.attempt import Hooks

# Arguments, further variables and standard input.
Execute = Callable[[tuple[str, ...], dict[str, str], str], Result]

_MOST_MENDS = 3
_CANNOT_RUN = (126, 127, 128)  # the last is git's own, when a command of the hook makes no sense here


class HookRuns:
    def __init__(self, checkout: Checkout, spec: Spec, hooks: Hooks, execute: Execute) -> None:
        self._checkout = checkout
        self._git = checkout.git
        self._spec = spec
        self._hooks = hooks
        self._execute = execute
        self._env = {"GIT_EDITOR": ":", "GIT_LFS_SKIP_PUSH": "1"}  # the engine uploads large files itself
        self._borrowed: list[str] = []

    def run(self) -> Result:
        # A hook may look for its parts under `git rev-parse --git-dir`, and pass everything if it finds none.
        link = (worktrees.git_dir_of(self._checkout.path) or self._checkout.path) / "hooks"
        with suppress(FileExistsError):
            link.symlink_to(self._checkout.repo.common_dir / "hooks")
        # Many ask for the branch's name. No ticket's id has a plus.
        branch = f"refs/heads/towpath/+{self._spec.ticket}"
        self._git.run("update-ref", branch, self._spec.commit)
        self._git.run("symbolic-ref", "HEAD", branch)
        try:
            return self._before_push() if self._hooks.push else self._before_commit()
        finally:
            if link.is_symlink():
                link.unlink()
            self._git.run("update-ref", "--no-deref", "HEAD", self._spec.commit)
            self._git.run("update-ref", "-d", branch)

    def _hook(self, name: str, *args: str, stdin: str = "") -> Result:
        path = Path(self._hooks.folder, name)
        if not os.access(path, os.X_OK):
            return Result("finished")
        # Through a shell, which runs a script that has no #! line, as git does.
        result = self._execute(("/bin/sh", "-c", '"$0" "$@"', str(self._in_checkout(path)), *args), self._env, stdin)
        return replace(result, detail=f"The {name} hook refused it.") if result.outcome == "failed" else result

    def _in_checkout(self, hook: Path) -> Path:
        """A hook that is kept among the project's files may find the project from its own path.

        So the person's version of it, with the files beside it, is run from the same place in this checkout.
        """
        repo, real = self._checkout.repo, hook.resolve()
        if not real.is_relative_to(repo.root) or real.is_relative_to(repo.common_dir):
            return hook
        folder = Path(self._hooks.folder).resolve()
        folder = folder.parent if folder.name == "_" else folder  # husky's stubs call the scripts above them
        for source in folder.rglob("*") if real.is_relative_to(folder) and folder != repo.root else [real]:
            name = source.relative_to(repo.root)
            target = self._checkout.path / name
            if not target.parent.resolve().is_relative_to(self._checkout.path.resolve()):
                raise UserError(f"The work has made a link of the folder that holds {name}.")
            is_same = target.is_file() and source.is_file() and filecmp.cmp(source, target, shallow=False)
            if source.is_file() and not (is_same and os.access(target, os.X_OK) == os.access(source, os.X_OK)):
                self._checkout.borrow(str(name))
                self._borrowed.append(str(name))
        return self._checkout.path / real.relative_to(repo.root)

    def _before_push(self) -> Result:
        """A hook that refuses the base as well is no judge of the work."""
        remote, url, ref, old = self._hooks.push
        result = self._hook("pre-push", remote, url, stdin=f"{ref} {self._spec.commit} {ref} {old}\n")
        if result.outcome != "failed" or result.exit_code in _CANNOT_RUN:
            return result
        self._git.run("reset", "-q", "--hard", self._spec.base)
        on_base = self._hook("pre-push", remote, url, stdin=f"{ref} {self._spec.base} {ref} {old}\n")
        return replace(result, refused="work" if on_base.outcome == "finished" else None)

    def _before_commit(self) -> Result:
        git, git_dir = self._git, worktrees.git_dir_of(self._checkout.path)
        assert git_dir is not None
        name, email, text = git.out("log", "-1", "--no-show-signature", "--format=%an%n%ae%n%B").split("\n", 2)
        self._env |= {"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": email}
        git.run("reset", "-q", "--soft", self._spec.base)
        given = git.out("write-tree")
        result = self._pre_commit()
        if result.outcome != "finished":
            return replace(result, refused="work" if result.exit_code not in _CANNOT_RUN else None)
        message = git_dir / "COMMIT_EDITMSG"
        message.write_text(text, encoding="utf-8")
        for hook in (("prepare-commit-msg", str(message), "message"), ("commit-msg", str(message))):
            if (result := self._hook(*hook)).outcome != "finished":
                return replace(result, refused="message" if result.exit_code not in _CANNOT_RUN else None)
        text = decode(git.run("stripspace", stdin=message.read_bytes()).stdout)
        work = diffs.measure(git, self._spec.base, self._staged_by_hooks(given), ())[0]
        return replace(result, work=work, message=plain(text))

    def _pre_commit(self) -> Result:
        """A fixer mends files and fails, so that a person adds them and commits again. That is done for it."""
        for _ in range(_MOST_MENDS):
            before, staged = self._unstaged(), self._git.out("write-tree")
            result = self._hook("pre-commit")
            if result.outcome != "failed":
                break
            edited = self._unstaged().items()
            mended = [path for path, now in edited if now != before.get(path) and path not in self._borrowed]
            if mended:
                self._git.run("update-index", "--add", "--remove", "-z", "--stdin", stdin=nul_joined(mended))
            if self._git.out("write-tree") == staged:
                break
        return result

    def _unstaged(self) -> dict[str, object]:
        new = self._git.fields("ls-files", "-z", "--others", "--exclude-standard")
        return {**dict.fromkeys(new, "new"), **self._checkout.edited()}

    def _staged_by_hooks(self, given: str) -> str:
        """The index's tree, less what a hook's `git add` took in that is no part of the work."""
        git, leave_out = self._git, self._checkout.leave_out()
        if (tree := git.out("write-tree")) == given:
            return tree
        work, changes = diffs.measure(git, given, tree, ())
        strays = [
            change.undone
            for change in changes
            if change.path in self._borrowed
            or leave_out.altered.get(change.path) == change.new
            or (change.status == "A" and globs.covers(leave_out.patterns, change.path))
        ]
        return commits.edited_tree(git, own_change.without_checkout_noise(git, work, changes, work.base), strays)
