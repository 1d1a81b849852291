"""What makes a checkout work: its ports, temporary folder, copied files, `setup` and `teardown`."""

import os
import shutil
import stat
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec

from towpath.checkouts import environment, sandbox
from towpath.checkouts.isolation import Isolation
from towpath.checkouts.recipe import CHANGED, Recipe, copy_sources
from towpath.checkouts.store import beside, is_for_judges
from towpath.checkouts.turn import Turn
from towpath.git import Git, Repo, diffs, snapshots, submodules, worktrees
from towpath.git.staging import LeaveOut
from towpath.model import Agent, Command, Record, Settings, UserError, globs, replace, spoken, storable
from towpath.system import ports, processes, spawn
from towpath.system.files import names_in, read_end, read_record, stat_of, write_atomically
from towpath.trackers.registry import token_variables
from towpath.unsaved import reclaiming

_TEARDOWN_TIMEOUT = 300.0
_CROWDED = 50


class Warm(Record, frozen=True):
    """It can be made again as it was after `setup`."""

    copies: str  # identifies what `copy` brought
    since: float
    has_services: bool  # daemons, or whatever `teardown` ends, whose state cannot be put back
    uses_tmp: bool
    installed: tuple[str, ...] = ()  # the checkout's own folders, of which the environment has copies


class CheckoutRecord(Record, frozen=True):
    """Kept beside the checkout. That they exist means git finished filling it."""

    port: int
    tmp: str
    ticket: str = ""
    setup: str = ""  # the id of the recipe with which it last succeeded
    setup_tree: str = ""  # and the files that it then had
    needs_teardown: bool = False
    before_setup: tuple[str, ...] | None = None  # the untracked paths, while `setup` has begun and not succeeded
    left: tuple[str, ...] = ()  # what `setup` made; a folder ends in a slash
    left_in_submodules: tuple[str, ...] = ()
    altered: dict[str, str] = {}  # tracked files that differ by no agent's doing
    unaltered: dict[str, tuple[str, str]] = {}
    warm: Warm | None = None
    checkout_seconds: float = 0.0
    setup_seconds: float = 0.0
    has_session: bool = False  # an agent would go on here with the paths that it knows
    was_moved: bool = False  # out of the pool, without its environment


class SetupFailed(Exception):
    def __init__(self, summary: str, log: str) -> None:
        super().__init__(summary)
        self.log = log


class Checkout:
    def __init__(self, repo: Repo, path: Path, settings: Settings) -> None:
        self.repo = repo
        self.path = path
        self.settings = settings
        self.git = Git(path)
        self._notes_file = beside(path, "json")
        self.notes = read_record(self._notes_file, CheckoutRecord)

    def record(self, notes: CheckoutRecord, *, even_if_same: bool = False) -> CheckoutRecord:
        if even_if_same or notes != self.notes:
            write_atomically(self._notes_file, msgspec.json.encode(notes))
        self.notes = notes
        return notes

    def noted_at(self) -> float:
        found = stat_of(self._notes_file)
        return found.st_mtime if found else 0.0

    def furnish(self, ticket: str) -> None:
        notes = self.notes or CheckoutRecord(0, "")
        with suppress(OSError):  # `setup` may have noted its name
            os.mkdir(notes.tmp, 0o700)
        found = stat_of(notes.tmp)
        is_ours = found is not None and found.st_uid == os.getuid() and stat.S_ISDIR(found.st_mode)
        # Not under the state folder, since a socket's path may be only about 100 bytes long.
        tmp = notes.tmp if is_ours else tempfile.mkdtemp(prefix="towpath-")
        self.record(replace(notes, ticket=ticket, tmp=tmp, port=notes.port or ports.reserve(self.path)))

    @cached_property
    def _isolation(self) -> Isolation:
        return Isolation(self.repo, self.path)

    def variables(self) -> dict[str, str]:
        assert self.notes is not None
        return {
            **environment.own_packages(self.path, is_writers=not is_for_judges(self.path)),
            **self._isolation.variables(environment.inherited(*token_variables(self.settings))),
            "PWD": str(self.path),
            "TMPDIR": self.notes.tmp,
            "TOWPATH_PORT": str(self.notes.port),
            "TOWPATH_TICKET": self.notes.ticket,
            environment.CHECKOUT_MARKER: str(self.path),
        }

    def confined(
        self,
        command: Command,
        env: dict[str, str],
        writable: Iterable[Path] = (),
        read_only: Iterable[Path] = (),
        agent: Agent | None = None,
    ) -> tuple[list[str], dict[str, str]]:
        """The arguments and variables that run a command here: in the sandbox, if the settings ask for one."""
        argv = spawn.argv_of(command)
        if not self.settings.sandbox:
            return argv, env
        env = sandbox.environment(self.settings, env, agent)
        return sandbox.confined(self.repo, self.settings, self.path, argv, env, writable, read_only, agent), env

    def _chore(
        self, command: Command, env: dict[str, str], log: Path, timeout: float, abort: Callable[[], bool] = bool
    ) -> int | None:
        argv, env = self.confined(command, env, read_only=[Path(env[CHANGED])] if CHANGED in env else [])
        return processes.run_chore(tuple(argv), self.path, env, log, timeout, abort)

    def leave_out(self, *, allow_large: bool = False) -> LeaveOut:
        notes, limits = self.notes or CheckoutRecord(0, ""), None if allow_large else self.settings.limits
        return LeaveOut((*self.settings.copy, *map(globs.literal, notes.left)), notes.altered, limits, notes.unaltered)

    def copy_files(self) -> None:
        """A file that is there already is tracked, or the agent's by now."""
        for name, source in copy_sources(self.repo.root, self.settings):
            target = self.path / name
            # The work may have put a link there.
            is_inside = target.parent.resolve().is_relative_to(self.path.resolve())
            if is_inside and not os.path.lexists(target):
                target.parent.mkdir(parents=True, exist_ok=True)
                self._isolation.copy(source, target)

    def borrow(self, name: str) -> None:
        """Put the person's version of a file in the place of the work's."""
        target = self.path / name
        if not target.parent.resolve().is_relative_to(self.path.resolve()):
            raise UserError(f"The work has made a link of the folder that holds {name}.")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)
        shutil.copy2(self.repo.root / name, target)

    def files_tree(self) -> str:
        """Its files as they are, less what `setup` did to them."""
        return snapshots.read_contents(self.git, None, self.leave_out()).on_disk.tree

    def is_set_up(self, recipe: Recipe, tree: str) -> bool:
        notes = self.notes
        return bool(notes and notes.setup == recipe.id and recipe.has_same_inputs(notes.setup_tree, tree))

    def set_up(self, recipe: Recipe, tree: str, env: dict[str, str], log: Path, turn: Turn) -> None:
        """`tree` has its files as they are now."""
        settings, notes = self.settings, self.notes
        assert notes is not None
        if not settings.setup:
            self.record(
                replace(notes, setup=recipe.id, setup_tree=tree, warm=None, needs_teardown=bool(settings.teardown))
            )
            return
        while not turn.may_install():
            turn.pause()
        turn.enter("setting up")
        if notes.before_setup is None:
            self._remove_environments()
        before = self._untracked() if notes.before_setup is None else notes.before_setup
        edited, in_submodules = self.edited(), submodules.edits(self.git)
        notes = self.record(replace(notes, setup="", warm=None, needs_teardown=True, before_setup=before))
        began = time.monotonic()
        status = self._chore(settings.setup, env, log, settings.setup_timeout, turn.must_stop)
        seconds = time.monotonic() - began
        made = (path for entry in set(self._untracked()) - set(before) for path in self._narrowed(entry))
        altered = {path: change for path, change in self.edited().items() if path not in edited}
        inner = (storable(path) for path in submodules.edits(self.git) if path not in in_submodules)
        notes = replace(
            notes,
            left=tuple(sorted({*notes.left, *made})),
            left_in_submodules=(*notes.left_in_submodules, *inner),
            altered=notes.altered | {path: blob for path, (blob, _) in altered.items()},
            unaltered=notes.unaltered | {path: entry for path, (_, entry) in altered.items()},
        )
        self.record(notes)
        if status != 0:
            ending = f"did not end within {spoken(settings.setup_timeout)}" if status is None else f"exited {status}"
            raise SetupFailed(f"`setup` {ending}.", read_end(log, 4000))
        self.record(replace(notes, setup=recipe.id, setup_tree=tree, before_setup=None, setup_seconds=seconds))

    def regenerate(self, paths: tuple[str, ...], log: Path) -> None:
        """Rebuild lock files that conflicted, each by its configured command, and stage them."""
        for pattern, command in self.settings.merge.regenerate.items():
            if own := [path for path in paths if globs.covers([pattern], path)]:
                if self._chore(command, self.variables(), log, self.settings.setup_timeout) != 0:
                    raise UserError(f"The command that regenerates {pattern} failed: {read_end(log, 500).strip()}")
                self.git.run("update-index", "--add", "--remove", "--", *own)

    def forget_setup(self) -> None:
        if self.notes:
            self.record(replace(self.notes, setup="", warm=None))

    def note_session(self, exists: bool) -> None:
        if self.notes and exists:
            noted_at = self.noted_at()
            self.record(replace(self.notes, has_session=True))
            os.utime(self._notes_file, (noted_at, noted_at))  # that time tells what `setup` made from what came later

    def note_noise(self, paths: list[str]) -> None:
        """Whatever these files and submodules now differ by is no agent's doing."""
        if not (paths and self.notes):
            return
        differing, names = self._differences(paths), set(map(storable, paths))
        altered = {path: blob for path, blob in self.notes.altered.items() if path not in names}
        unaltered = {path: entry for path, entry in self.notes.unaltered.items() if path not in names}
        for path, (blob, entry) in differing.items():
            altered[path], unaltered[path] = blob if entry[0] == submodules.GITLINK else entry[1], entry
        self.record(replace(self.notes, altered=altered, unaltered=unaltered))

    def _remove_environments(self) -> None:
        """An installer only adds, so a dependency that was dropped would still be there."""
        for entry in self.notes.left if self.notes else ():
            folder = self.path / entry
            if entry.endswith("/") and not folder.is_symlink() and reclaiming.is_cache(folder.name, names_in(folder)):
                worktrees.delete_folder(folder)

    def _untracked(self) -> tuple[str, ...]:
        """Ignored ones too. A folder that holds only untracked files is one entry."""
        return tuple(
            map(storable, self.git.fields("ls-files", "-z", "--others", "--directory", "--no-empty-directory"))
        )

    def _narrowed(self, entry: str) -> list[str]:
        """A folder stands for all that is in it only if it is plainly generated: agents may write beside the rest."""
        folder = self.path / entry
        if not entry.endswith("/") or not folder.is_dir():
            return [entry]
        inside = sorted(folder.iterdir())
        is_cache = reclaiming.is_cache(folder.name, [path.name for path in inside])
        if is_cache or len(inside) > _CROWDED or (folder / ".git").exists():
            return [entry]
        names = (storable(path.name) + ("/" if path.is_dir() and not path.is_symlink() else "") for path in inside)
        paths = [path for name in names for path in self._narrowed(entry + name)]
        return paths if len(paths) <= _CROWDED else [entry]

    def edited(self) -> dict[str, tuple[str, tuple[str, str]]]:
        """For each tracked file that differs: its content now, and the mode and content that the index has."""
        return self._differences(self.git.fields("ls-files", "-z", "--modified"))

    def _differences(self, names: list[str]) -> dict[str, tuple[str, tuple[str, str]]]:
        found = {}
        for entry in self.git.fields("--literal-pathspecs", "ls-files", "-sz", "--", *names) if names else ():
            facts, name = entry.split("\t", 1)
            mode, blob, _ = facts.split()
            if mode == submodules.GITLINK:
                now = submodules.checked_out_at(self.git, name) or blob
            else:
                now = self.git.out("hash-object", "--", name) if (self.path / name).is_file() else diffs.ABSENT
            if now != blob and mode != "120000":
                found[storable(name)] = now, (mode, blob)
        return found

    def tear_down(self) -> str:
        """Run `teardown` and end what `setup` left running. Returns a complaint, if there is one."""
        settings, notes = self.settings, self.notes
        if notes is None or not notes.needs_teardown:
            return ""
        complaint = ""
        if settings.teardown and self.path.is_dir():
            self.furnish(notes.ticket)
            log = Path(self.variables()["TMPDIR"], "teardown.log")
            log.unlink(missing_ok=True)  # it may be a link
            if self._chore(settings.teardown, self.variables(), log, _TEARDOWN_TIMEOUT) != 0:
                complaint = f"`teardown` failed: {read_end(log, 300).strip()}"
        if settings.setup or settings.teardown:
            processes.end(lambda: processes.marked(environment.CHECKOUT_MARKER, str(self.path)))
        self.record(replace(self.notes or notes, needs_teardown=False, setup="", warm=None))
        return complaint

    def forget(self) -> None:
        """The checkout is gone: free what it had."""
        self.free_ports_and_tmp()
        for file in (beside(self.path, "warm"), self._notes_file):
            file.unlink(missing_ok=True)
        self.notes = None

    def free_tmp(self) -> None:
        """Of a checkout that is not in use. It is made again when it is needed."""
        if self.notes and self.notes.warm and not self.notes.warm.uses_tmp:
            worktrees.delete_folder(Path(self.notes.tmp))

    def free_ports_and_tmp(self) -> None:
        if self.notes and self.notes.tmp:
            ports.release(self.notes.port, self.path)
            worktrees.delete_folder(Path(self.notes.tmp))
