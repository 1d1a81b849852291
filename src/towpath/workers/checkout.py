"""What makes a checkout work: its ports, temporary folder, copied files, `setup` and `teardown`."""

import glob
import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec

from towpath.git import diffs, worktrees
from towpath.git.repo import Repo
from towpath.git.runner import Git
from towpath.git.staging import LeaveOut
from towpath.model.duration import spoken
from towpath.model.problem import Problem
from towpath.model.record import Record, replace
from towpath.model.settings import Command, Settings
from towpath.model.text import storable
from towpath.rules import globs, reclaiming
from towpath.system import ports, processes
from towpath.system.files import read_end, write_atomically
from towpath.workers import environment, sandbox

_TEARDOWN_TIMEOUT = 300.0
_CROWDED = 50


class Notes(Record, frozen=True):
    """Kept beside the checkout. That they exist means git finished filling it."""

    port: int
    tmp: str
    ticket: str = ""
    setup: str = ""  # identifies the command and the inputs with which it last succeeded
    needs_teardown: bool = False
    before_setup: tuple[str, ...] | None = None  # the untracked paths, while `setup` has begun and not succeeded
    left: tuple[str, ...] = ()  # what `setup` made; a folder ends in a slash
    altered: dict[str, str] = {}
    unaltered: dict[str, tuple[str, str]] = {}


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
        self._notes_file = path.with_name(f".{path.name}.json")
        try:
            self.notes: Notes | None = msgspec.json.decode(self._notes_file.read_bytes(), type=Notes)
        except (FileNotFoundError, msgspec.DecodeError):
            self.notes = None

    def _remember(self, notes: Notes) -> Notes:
        if notes != self.notes:
            write_atomically(self._notes_file, msgspec.json.encode(notes))
        self.notes = notes
        return notes

    def noted_at(self) -> float:
        try:
            return self._notes_file.stat().st_mtime
        except OSError:
            return 0.0

    def furnish(self, ticket: str) -> None:
        notes = self.notes or Notes(ports.reserve(self.path), "")
        is_ours = os.path.isdir(notes.tmp) and os.stat(notes.tmp).st_uid == os.getuid()
        # Not under the state folder, since a socket's path may be only about 100 bytes long.
        self._remember(replace(notes, ticket=ticket, tmp=notes.tmp if is_ours else tempfile.mkdtemp(prefix="towpath-")))

    def variables(self) -> dict[str, str]:
        assert self.notes is not None
        return {
            **environment.inherited(self.settings.forge.token_env),
            "PWD": str(self.path),
            "TMPDIR": self.notes.tmp,
            "TOWPATH_PORT": str(self.notes.port),
            "TOWPATH_TICKET": self.notes.ticket,
            environment.CHECKOUT_MARKER: str(self.path),
        }

    def confined(
        self, command: Command, env: dict[str, str], writable: Iterable[Path] = (), read_only: Iterable[Path] = ()
    ) -> tuple[list[str], dict[str, str]]:
        """The arguments and variables that run a command here: in the sandbox, if the settings ask for one."""
        argv = processes.argv_of(command)
        if not self.settings.sandbox:
            return argv, env
        env = sandbox.environment(self.settings, env)
        return sandbox.confined(self.repo, self.settings, self.path, argv, env, writable, read_only), env

    def _chore(
        self, command: Command, env: dict[str, str], log: Path, timeout: float, abort: Callable[[], bool] = bool
    ) -> int | None:
        argv, env = self.confined(command, env)
        return processes.run_chore(tuple(argv), self.path, env, log, timeout, abort)

    def leave_out(self, *, allow_large: bool = False) -> LeaveOut:
        notes, limits = self.notes or Notes(0, ""), None if allow_large else self.settings.limits
        return LeaveOut((*self.settings.copy, *map(globs.literal, notes.left)), notes.altered, limits, notes.unaltered)

    def copy_files(self) -> None:
        """From the person's checkout. A file that is there already is tracked, or the agent's by now."""
        for pattern in self.settings.copy:
            for name in glob.glob(pattern, root_dir=self.repo.root, recursive=True, include_hidden=True):
                source, target = self.repo.root / name, self.path / name
                if name.split("/")[0] == ".git" or os.path.lexists(target) or not source.exists():
                    continue
                if not target.parent.resolve().is_relative_to(self.path.resolve()):
                    continue  # the work has put a link there
                target.parent.mkdir(parents=True, exist_ok=True)
                if source.is_dir():
                    shutil.copytree(source, target, symlinks=True)
                else:
                    shutil.copy2(source, target)

    def set_up(self, env: dict[str, str], log: Path, abort: Callable[[], bool]) -> bool:
        """Run `setup` if it has not run with these inputs. Returns whether it ran."""
        settings, notes = self.settings, self.notes
        assert notes is not None
        if not settings.setup or notes.setup == self._recipe():
            self._remember(replace(notes, needs_teardown=True))
            return False
        before = self._untracked() if notes.before_setup is None else notes.before_setup
        edited = self._edited()
        notes = self._remember(replace(notes, setup="", needs_teardown=True, before_setup=before))
        status = self._chore(settings.setup, env, log, settings.setup_timeout, abort)
        made = (path for entry in set(self._untracked()) - set(before) for path in self._narrowed(entry))
        altered = {path: change for path, change in self._edited().items() if path not in edited}
        notes = replace(
            notes,
            left=tuple(sorted({*notes.left, *made})),
            altered=notes.altered | {path: blob for path, (blob, _) in altered.items()},
            unaltered=notes.unaltered | {path: entry for path, (_, entry) in altered.items()},
        )
        self._remember(replace(notes, setup=self._recipe(), before_setup=None) if status == 0 else notes)
        if status != 0:
            ending = f"did not end within {spoken(settings.setup_timeout)}" if status is None else f"exited {status}"
            raise SetupFailed(f"`setup` {ending}.", read_end(log, 4000))
        return True

    def regenerate(self, paths: tuple[str, ...], log: Path) -> None:
        """Rebuild lock files that conflicted, each by its configured command, and stage them."""
        for pattern, command in self.settings.merge.regenerate.items():
            if own := [path for path in paths if globs.covers([pattern], path)]:
                if self._chore(command, self.variables(), log, self.settings.setup_timeout) != 0:
                    raise Problem(f"The command that regenerates {pattern} failed: {read_end(log, 500).strip()}")
                self.git.run("update-index", "--add", "--remove", "--", *own)

    def forget_setup(self) -> None:
        if self.notes:
            self._remember(replace(self.notes, setup=""))

    def _recipe(self) -> str:
        digest = hashlib.sha256(repr(self.settings.setup).encode())
        if self.settings.setup_inputs:
            for name in self.git.fields("ls-files", "-z", "--cached", "--others", "--exclude-standard"):
                if globs.covers(self.settings.setup_inputs, name) and (self.path / name).is_file():
                    digest.update(os.fsencode(name) + (self.path / name).read_bytes())
        return digest.hexdigest()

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
        if (
            len(inside) > _CROWDED
            or reclaiming.is_cache(folder.name, [path.name for path in inside])
            or (folder / ".git").exists()
        ):
            return [entry]
        names = (storable(path.name) + "/" * (path.is_dir() and not path.is_symlink()) for path in inside)
        paths = [path for name in names for path in self._narrowed(entry + name)]
        return paths if len(paths) <= _CROWDED else [entry]

    def _edited(self) -> dict[str, tuple[str, tuple[str, str]]]:
        """For each tracked file that differs: its content now, and the mode and content that the index has."""
        edited = {}
        names = self.git.fields("ls-files", "-z", "--modified")
        for entry in self.git.fields("--literal-pathspecs", "ls-files", "-sz", "--", *names) if names else ():
            facts, name = entry.split("\t", 1)
            mode, blob, _ = facts.split()
            now = self.git.out("hash-object", "--", name) if (self.path / name).is_file() else diffs.ABSENT
            edited[storable(name)] = now, (mode, blob)
        return edited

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
        self._remember(replace(self.notes or notes, needs_teardown=False, setup=""))
        return complaint

    def forget(self) -> None:
        """The checkout is gone: free what it had."""
        if self.notes:
            ports.release(self.notes.port, self.path)
            worktrees.delete_folder(Path(self.notes.tmp))
        self._notes_file.unlink(missing_ok=True)
        self.notes = None
