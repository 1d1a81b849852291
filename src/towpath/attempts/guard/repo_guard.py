"""Leaves the person's repository as it was found.

All worktrees share git's configuration, hooks, refs and stash. While any attempt runs, a baseline says how the
person has them. A difference that is an attempt's doing is put back. Any other is the person's and joins the baseline,
and they are told of it, since it could also be a write that left no evidence.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec

from towpath.attempts.folder import AttemptFolder
from towpath.attempts.guard import attribution, foreign_ref_change, shared_config, shared_files, shared_refs, trace
from towpath.attempts.guard.attribution import GitCommand
from towpath.attempts.guard.shared_files import File
from towpath.attempts.guard.shared_refs import STASH, ReflogEntry
from towpath.git import Git, GitFailed, Repo, commits, root_refs, worktrees
from towpath.model import Settings, listed, one_line, storable
from towpath.system.files import names_in, read_record, read_small, write_atomically

_IF_NOT_YOU = "If you did not do that, an agent or a script did."


class Baseline(msgspec.Struct):
    configs: dict[str, bytes]
    files: dict[str, File]
    ref_stamp: str
    refs: dict[bytes, str]
    stash: list[ReflogEntry]
    untold: list[str]


class GuardReport(NamedTuple):
    notices: tuple[str, ...] = ()  # for the person
    foreign_changes: tuple[str, ...] = ()  # for which the ticket must stop
    left_aside: tuple[str, ...] = ()  # for the builder: work that it left in the stash or on another branch
    ran_git_in_persons_checkout: bool = False


def _folder(repo: Repo) -> Path:
    return repo.state_dir / "guard"


def trace_log(repo: Repo, key: str) -> Path:
    return _folder(repo) / f"{key}.running"


def _logs(repo: Repo, ending: str) -> list[Path]:
    return [_folder(repo) / name for name in names_in(_folder(repo)) if name.endswith(ending)]


def enter(repo: Repo, settings: Settings, key: str) -> None:
    """Before anything of an attempt runs. With none running, the repository is as the person wants it."""
    with repo.locked("guard"):
        _folder(repo).mkdir(exist_ok=True)
        earlier = _load(repo)
        for log in _logs(repo, ".running"):
            attempt = AttemptFolder(repo.state_dir, log.stem)
            if attempt.spec() is None or attempt.result():  # it ended in a way that could not say so
                log.unlink()
        if earlier is None or not _logs(repo, ".running"):
            configs = {str(path): shared_config.read(path) for path in shared_config.files(repo)}
            baseline = Baseline(configs, shared_files.read(repo), shared_refs.stamp(repo, settings), {}, [], [])
            is_known = earlier is not None and earlier.ref_stamp == baseline.ref_stamp
            baseline.refs, baseline.stash = (
                (earlier.refs, earlier.stash) if earlier and is_known else _refs(repo, settings)
            )
            _save(repo, baseline)
        trace_log(repo, key).touch()


def restore(repo: Repo, settings: Settings) -> None:
    """Before the engine commits or pushes, so that it does not do so by a running attempt's settings or hooks."""
    if _logs(repo, ".running"):
        with _comparing(repo, settings, "", repo.home) as comparison:
            if comparison:
                comparison.configs_and_files(after_setup=False)


def after_setup(repo: Repo, settings: Settings, key: str, checkout: Path) -> None:
    with _comparing(repo, settings, key, checkout) as comparison:
        if comparison:
            comparison.configs_and_files(after_setup=True)


def leave(repo: Repo, settings: Settings, key: str, ticket: str, checkout: Path) -> GuardReport:
    """After all of an attempt's processes have ended."""
    with _comparing(repo, settings, key, checkout) as comparison:
        if comparison is None or not trace_log(repo, key).exists():
            return GuardReport()
        comparison.is_leaving = True
        comparison.configs_and_files(after_setup=False)
        comparison.refs(ticket)
        comparison.other_worktrees()
        wrote_files = any(map(attribution.writes_files, comparison.ran_in(repo.root)))
        notices, comparison.baseline.untold = tuple(dict.fromkeys(comparison.baseline.untold)), []
        trace_log(repo, key).rename(_folder(repo) / f"{key}.ended")
        for log in () if _logs(repo, ".running") else _logs(repo, ".ended"):
            log.unlink()
        return GuardReport(notices, tuple(comparison.foreign_changes), tuple(comparison.left_aside), wrote_files)


def _load(repo: Repo) -> Baseline | None:
    return read_record(_folder(repo) / "baseline", Baseline, binary=True)


def _save(repo: Repo, baseline: Baseline) -> None:
    write_atomically(_folder(repo) / "baseline", msgspec.msgpack.encode(baseline))


def _refs(repo: Repo, settings: Settings) -> tuple[dict[bytes, str], list[ReflogEntry]]:
    refs = {os.fsencode(ref): target for ref, target in shared_refs.read(repo, settings).items() if ref != STASH}
    return refs, shared_refs.moves(repo, STASH)


@contextmanager
def _comparing(repo: Repo, settings: Settings, key: str, checkout: Path) -> Iterator["_Comparison | None"]:
    with repo.locked("guard"):
        baseline = _load(repo)
        before = msgspec.msgpack.encode(baseline)
        yield _Comparison(repo, settings, baseline, key, checkout) if baseline else None
        if baseline and msgspec.msgpack.encode(baseline) != before:
            _save(repo, baseline)


class _Comparison:
    """The repository as it is now, against the baseline. `key` is the attempt that asks, if one does."""

    def __init__(self, repo: Repo, settings: Settings, baseline: Baseline, key: str, checkout: Path) -> None:
        self._repo = repo
        self._settings = settings
        self._key = key
        self._checkout = checkout
        self.baseline = baseline
        self.is_leaving = False
        self.foreign_changes: list[str] = []
        self.left_aside: list[str] = []

    @cached_property
    def _commands(self) -> dict[str, list[GitCommand]]:
        """By attempt. They are read only once something has changed."""
        return {log.stem: trace.commands(log) for log in _logs(self._repo, "") if log.suffix in (".running", ".ended")}

    @cached_property
    def _others(self) -> list[str]:
        return [log.stem for log in _logs(self._repo, ".running") if log.stem != self._key]

    def _is_here(self, command: GitCommand) -> bool:
        folder = Path(command.folder)
        return folder == self._repo.root or self._repo.checkouts.holds(folder) or folder == self._checkout

    def _ran_here(self, key: str) -> list[GitCommand]:
        return [command for command in self._commands.get(key, ()) if self._is_here(command)]

    def _tell(self, text: str) -> None:
        self.baseline.untold.append(storable(text))

    def _keep_copy(self, name: str, file: File) -> Path:
        path = self._repo.state_dir / "replaced" / f"{os.urandom(3).hex()}-{name.replace('/', '-')}"
        shared_files.write(path, file)
        return path

    def configs_and_files(self, *, after_setup: bool) -> None:
        for path in shared_config.files(self._repo):
            text = shared_config.read(path)
            if text != self.baseline.configs.setdefault(str(path), text):
                self._config(path, text)
        files, before = shared_files.read(self._repo), self.baseline.files
        if changed := [name for name in sorted({*files, *before}) if files.get(name) != before.get(name)]:
            self._files(files, changed, after_setup=after_setup)

    def _config(self, path: Path, text: bytes) -> None:
        old_text = self.baseline.configs[str(path)]
        try:
            old, new = shared_config.entries(old_text), shared_config.entries(text)
        except GitFailed:
            copy = self._keep_copy("config", File(0o100600, old_text))
            self._tell(f"{path} has changed, and git cannot read it. Its earlier text is in {copy}")
            self.baseline.configs[str(path)] = text
            return
        changed = [key for key in {**old, **new} if old.get(key) != new.get(key)]
        ours = [
            key for key in changed if self._set_key(key, [v for v in new.get(key, ()) if v not in old.get(key, ())])
        ]
        is_last = self.is_leaving and not self._others
        due = [key for key in ours if is_last or not attribution.can_wait(key, is_new=key not in old)]
        self.baseline.configs[str(path)] = shared_config.with_old_values(text, old_text, ours) if ours else text
        if due and shared_config.replace(path, text, shared_config.with_old_values(text, old_text, due)):
            self._tell_of_keys("An agent or a script changed {keys} in {path}. Towpath put that back.", due, path)
        elif due:
            self._tell_of_keys("An agent or a script changed {keys} in {path}, and the file is busy.", due, path)
        theirs = [key for key in changed if key not in ours]
        self._tell_of_keys(f"{{keys}} changed in {{path}} during the run. {_IF_NOT_YOU}", theirs, path)

    def _tell_of_keys(self, text: str, keys: list[str], path: Path) -> None:
        """Not of those that git writes in passing. A URL in a key may hold a login."""
        names = [key.rpartition("@")[2] for key in keys if not key.startswith(("branch.", "submodule."))]
        if names:
            self._tell(text.format(keys=one_line(listed(names)), path=path))

    def _set_key(self, key: str, added: list[str]) -> bool:
        if key.startswith("branch.towpath/") or any(str(self._repo.home) in value for value in added):
            return True
        ran = (command for commands in self._commands.values() for command in commands)
        return any(attribution.set_key(command, key, added, is_here=self._is_here(command)) for command in ran)

    def _files(self, files: dict[str, File], changed: list[str], *, after_setup: bool) -> None:
        repo, before = self._repo, self.baseline.files
        has_looked = self._has_looked(self._key)
        hooks = [name for name in changed if name.startswith("hooks/")]
        named = [
            name for name in changed if name in files and shared_files.needs_checkout(repo, files[name], self._checkout)
        ]
        ours = list(dict.fromkeys((*named, *(hooks if after_setup and has_looked else ()))))
        # An installer moves the hook that was there to another name.
        ours += [name for name in hooks if name not in (*before, *ours) and files[name] in map(before.get, ours)]
        ours = [name for name in ours if name not in before or before[name].is_whole]
        for name in changed:
            path = repo.common_dir / name
            if name in ours:
                is_worth_keeping = name in files and not after_setup
                kept = f" Its version is in {self._keep_copy(name, files[name])}" if is_worth_keeping else ""
                shared_files.write(path, before.get(name))
                self._tell(f"An agent or a script changed {path}. Towpath put that back.{kept}")
                continue
            if name in hooks and any(self._has_looked(key) and self._is_setting_up(key) for key in self._others):
                continue  # it is put back when that `setup` ends
            is_judge = name in before and (name.startswith("hooks/") or name == "info/attributes")
            if not self.is_leaving and is_judge and any(self._has_looked(key) for key in self._others):
                continue  # that attempt will answer for it when it ends
            if self.is_leaving and is_judge and has_looked:
                self.foreign_changes.append(f"may have changed {path}")
            old = before.pop(name, None)
            kept = f" Its earlier version is in {self._keep_copy(name, old)}" if old and old.is_whole else ""
            self._tell(f"{path} changed during the run. {_IF_NOT_YOU}{kept}")
            before |= {name: files[name]} if name in files else {}

    def _is_setting_up(self, key: str) -> bool:
        readiness = AttemptFolder(self._repo.state_dir, key).readiness()
        return readiness is not None and readiness.phase == "setting up"

    def _has_looked(self, key: str) -> bool:
        return any(map(attribution.looked_for_git_folder, self._ran_here(key)))

    def refs(self, ticket: str) -> None:
        repo, baseline = self._repo, self.baseline
        stamp = shared_refs.stamp(repo, self._settings)
        used_stash = any(command.name == "stash" for command in self.ran_in(self._checkout))
        if stamp == baseline.ref_stamp and not (baseline.stash or used_stash):
            return
        (refs, stash), before = _refs(repo, self._settings), baseline.refs
        self._stash(stash, ticket)
        for name in [name for name in {**before, **refs} if before.get(name) != refs.get(name)]:
            ref, now = os.fsdecode(name), refs.get(name)
            writer = next((key for key in (self._key, *self._others) if self._wrote(key, ref, now)), None)
            if writer == self._key:
                now = self._put_ref_back(ref, now, before.get(name), ticket)
            elif writer:
                continue  # it answers for that when it ends
            elif now is None and ref.startswith(("refs/heads/", "refs/tags/")):
                self._tell(f"{ref} was deleted during the run. {_IF_NOT_YOU} It was at {before[name][:12]}.")
            before.pop(name, None)
            before |= {name: now} if now else {}
        baseline.ref_stamp = stamp if (before, baseline.stash) == (refs, stash) else ""

    def _wrote(self, key: str, ref: str, now: str | None) -> bool:
        moves = shared_refs.moves(self._repo, ref) if now else []
        if moves and moves[-1].new == now:
            is_its = moves[-1].by == foreign_ref_change.address_of(self._repo, key)
            return is_its and not attribution.only_fetched(ref, moves[-1].message, self._ran_here(key))
        return any(attribution.wrote_ref(command, ref, is_gone=not now) for command in self._ran_here(key))

    def _put_ref_back(self, ref: str, now: str | None, known: str | None, ticket: str) -> str | None:
        """Returns what the ref holds afterwards."""
        repo, address = self._repo, foreign_ref_change.address_of(self._repo, self._key)
        earlier = [move for move in shared_refs.moves(repo, ref) if move.by != address] if now else []
        old = earlier[-1].new if earlier else known  # the person may have moved it since the baseline
        if now and (worktrees.holders(repo.git, repo.common_dir, ref) or worktrees.operation_on(repo.common_dir, ref)):
            self.foreign_changes += [f"moved {ref.split('/', 2)[2]} from {old[:12]} to {now[:12]}"] if old else []
            return now
        kept = commits.archive(repo.git, ticket, now) if now and not ref.startswith("refs/remotes/") else ""
        was_worked_on = any(move.message.startswith("commit") for move in shared_refs.moves(repo, ref))
        is_new_work = was_worked_on and not old and self._checkout.exists()
        if now and is_new_work and not Git(self._checkout).is_ancestor(now, "HEAD"):
            self.left_aside.append(f"Commits were left on {ref}; `git merge {kept}` gets them back.")
        if not shared_refs.put_back(repo.git, ref, now, old):
            self._tell(f"An agent or a script changed {ref}, which was at {(old or 'nothing')[:12]}.")
            return now
        if old:
            self._tell(f"An agent or a script changed {ref}. Towpath put it back.{kept and f' Its version is {kept}'}")
        return old

    def _stash(self, stash: list[ReflogEntry], ticket: str) -> None:
        repo, key = self._repo, self._key
        own = [entry for entry in stash if entry.by == foreign_ref_change.address_of(repo, key)]
        if own and any(map(attribution.saved_to_stash, self.ran_in(repo.root))):
            self.foreign_changes.append("ran `git stash` in your checkout (your edits are in `git stash list`)")
            own = []
        for entry in own:
            kept = commits.archive(repo.git, ticket, entry.new)
            self.left_aside.append(f"Changes were left in the stash; `git stash apply {kept}` gets them back.")
            shared_refs.drop_from_stash(repo, entry.new)
        missing = [entry for entry in self.baseline.stash if entry.new not in (each.new for each in stash)]
        takers, owners = attribution.replay_stash({each: self._ran_here(each) for each in self._commands})
        # An entry that it seemed to take back is still there if the person had put one on top.
        is_covered = own and not all(
            foreign_ref_change.is_an_attempts(entry.by) for entry in stash[stash.index(own[0]) :]
        )
        applied = any(each.name == "stash" and "apply" in each.argv for each in self._ran_here(key))
        if key in takers or len(own) > owners.count(key) or (is_covered and applied):
            for entry in missing:
                shared_refs.return_to_stash(repo, entry)
            self.foreign_changes.append("took from your stash or another ticket's (those edits may now be in its work)")
        persons = [entry for entry in stash if not foreign_ref_change.is_an_attempts(entry.by)]
        self.baseline.stash = persons + (missing if takers & {key, *self._others} else [])

    @cached_property
    def _own_commands(self) -> list[GitCommand]:
        return trace.commands(trace_log(self._repo, self._key))

    def ran_in(self, folder: Path) -> list[GitCommand]:
        return [command for command in self._own_commands if Path(command.folder) == folder]

    def other_worktrees(self) -> None:
        if attribution.removed_a_worktree([each for each in self._own_commands if self._is_here(each)]):
            self.foreign_changes.append("removed a worktree that it had not added")
        address = foreign_ref_change.address_of(self._repo, self._key)
        for git_dir in worktrees.git_dirs(self._repo.common_dir)[1:]:
            if read_small(f"{git_dir}/locked") == worktrees.LOCK_REASON:
                continue
            if f"<{address}>" in root_refs.first_mover(git_dir):
                folder = Path(os.path.normpath(Path(git_dir, read_small(f"{git_dir}/gitdir")))).parent
                if folder.exists():
                    self._tell(
                        f"An agent or a script added the worktree {folder}. Remove it with `git worktree remove`."
                    )
                else:
                    shutil.rmtree(git_dir)
