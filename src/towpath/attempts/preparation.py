"""Gets an attempt's checkout ready: taken from a pool or made, with what `copy` brings and what `setup` makes."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from towpath.attempts.folder import AttemptFolder, Readiness, send_signal
from towpath.attempts.guard.watch import Watch
from towpath.attempts.log import Log
from towpath.checkouts import moving, pool, warm
from towpath.checkouts.checkout import Checkout, SetupFailed
from towpath.checkouts.pool import Pool
from towpath.checkouts.recipe import CHANGED, Recipe
from towpath.checkouts.turn import Phase, Turn
from towpath.checkouts.workspace import Workspace
from towpath.core.events import Signal
from towpath.core.pool import pool_for
from towpath.git import Repo, diffs, encode
from towpath.model import Result, Spec, globs, replace
from towpath.model.attempt import IN_TICKET_WORKTREE
from towpath.system.files import read_end


def changed_paths(repo: Repo, spec: Spec) -> list[str]:
    """A writer has yet to make its change, so the files that its write-set covers count too."""
    paths = (
        [change.path for change in diffs.changes(repo.git, spec.base, spec.commit)] if spec.base != spec.commit else []
    )
    if spec.role in IN_TICKET_WORKTREE and spec.writes:
        tracked = repo.git.fields("ls-tree", "-rz", "--name-only", spec.commit)
        paths += [*filter(partial(globs.covers, spec.writes), tracked), *filter(globs.is_literal, spec.writes)]
    return sorted(set(paths))


def recipe_for(repo: Repo, spec: Spec) -> Recipe:
    """An agent that only reads gets no environment."""
    is_bare = spec.role != "prepare" and pool_for(spec.role) == "review"
    settings = replace(spec.settings, setup=None, teardown=None, copy=()) if is_bare else spec.settings
    return Recipe(repo, settings, partial(changed_paths, repo, spec))


class Preparation:
    def __init__(self, repo: Repo, spec: Spec, folder: AttemptFolder, log: Log, watch: Watch) -> None:
        self._repo = repo
        self._spec = spec
        self._folder = folder
        self._log = log
        self._watch = watch
        self.recipe = recipe_for(repo, spec)
        self.turn = Turn(self.recipe.settings, folder.must_stop, self._tell)
        self._began = time.monotonic()
        self._ready_seconds: float | None = None
        self._setup_seconds = 0.0

    def writers_pool(self) -> Pool:
        return Pool(self._repo, "write", self.recipe, self.turn)

    def _tell(self, phase: Phase) -> None:
        self._folder.write(Readiness(phase, time.monotonic() - self._began, self.turn.waited))
        if phase != "waiting" and self.recipe.settings.setup:
            send_signal(self._repo.state_dir, Signal(self._spec.key, "setup", phase))

    def end(self) -> None:
        if self._ready_seconds is None:
            self._ready_seconds = time.monotonic() - self._began
        self.turn.end()
        self.turn.enter("ready")

    def timed(self, result: Result) -> Result:
        ready = time.monotonic() - self._began if self._ready_seconds is None else self._ready_seconds
        return replace(result, ready_seconds=ready, queued_seconds=self.turn.waited, setup_seconds=self._setup_seconds)

    def changed_variable(self, folder: Path) -> dict[str, str]:
        """A file, since a variable cannot be as long as a large change."""
        folder.mkdir(parents=True, exist_ok=True)
        lines = (path.replace("\n", "?") + "\n" for path in self.recipe.changed)
        (folder / "changed").write_bytes(encode("".join(lines)))
        return {CHANGED: str(folder / "changed")}

    def set_up(
        self, checkout: Checkout, tree: str, variables: Callable[[Checkout], dict[str, str]], *, is_new: bool
    ) -> None:
        """`tree` has the checkout's files, where that is known. Only one that `is_new` can become warm."""
        settings, output = checkout.settings, self._folder.path / "setup.log"
        checkout.copy_files()
        tree = tree or (checkout.files_tree() if settings.setup else self._spec.commit)
        if checkout.is_set_up(self.recipe, tree):
            return
        env = variables(checkout) | self.changed_variable(self._folder.path) if settings.setup else {}
        began, waited = time.monotonic(), self.turn.waited
        output.unlink(missing_ok=True)
        try:
            checkout.set_up(self.recipe, tree, env, output, self.turn)
        finally:
            if output.exists():
                self._setup_seconds += time.monotonic() - began - (self.turn.waited - waited)
                self._log.note(f"setup:\n{read_end(output, 20_000)}".rstrip())
                self._watch.after_setup()
        if is_new:
            warm.remember(checkout, self.recipe, self._spec.own_files)

    def set_up_workspace(self, workspace: Workspace, variables: Callable[[Checkout], dict[str, str]]) -> None:
        notes = workspace.checkout.notes
        if notes and notes.was_moved:
            self._move_in(workspace, variables)
        checkout, is_pooled = workspace.checkout, workspace.lease and workspace.lease.lock is not None
        self.set_up(checkout, workspace.made_at, variables, is_new=bool(is_pooled) and warm.is_untouched(checkout))
        if workspace.lease:
            workspace.lease.mark_time()

    def _move_in(self, workspace: Workspace, variables: Callable[[Checkout], dict[str, str]]) -> None:
        """If that cannot be done, `setup` runs in the ticket's own folder, and any failure is met there."""
        spec, has_moved = self._spec, False
        taken = self.writers_pool().take(spec.commit, prefer=Path(spec.session.folder).name if spec.session else "")
        try:
            taken.checkout.furnish(spec.ticket)
            self.set_up(taken.checkout, spec.commit, variables, is_new=not taken.is_warm)
            has_moved = moving.move_in(workspace.checkout, taken.checkout)
        except SetupFailed:
            if self._folder.must_stop():
                raise
        finally:
            workspace.take_place(taken.lease) if has_moved else pool.give_back(taken)

    def make_spare(self, variables: Callable[[Checkout], dict[str, str]]) -> Result:
        spec, checkout = self._spec, None
        if not self.recipe.reads_changed_paths:  # nobody knows yet what will change
            spares = Pool(self._repo, "write" if spec.stage == "write" else "check", self.recipe, self.turn)
            with spares.spare(spec.commit, spec.spares) as checkout:
                if checkout:
                    self.set_up(checkout, spec.commit, variables, is_new=True)
        is_reusable = checkout is None or (checkout.notes and not self.recipe.builds_from_sources(checkout.notes.left))
        return Result("finished") if is_reusable else Result("failed", "What `setup` makes cannot be used again.")
