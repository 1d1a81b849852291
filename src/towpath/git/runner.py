"""Every git command goes through here."""

import os
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, CompletedProcess, TimeoutExpired

from towpath.git.reader import Found, Reader
from towpath.model import UserError, one_line
from towpath.system import spawn

# What `git rev-parse --local-env-vars` lists, less the user's own configuration: inherited from a hook, these would
# point every command at another repository.
REPOSITORY_VARIABLES = frozenset(
    f"GIT_{name}"
    for name in (
        *("ALTERNATE_OBJECT_DIRECTORIES", "COMMON_DIR", "CONFIG", "DIR", "GRAFT_FILE", "IMPLICIT_WORK_TREE"),
        *("INDEX_FILE", "INTERNAL_SUPER_PREFIX", "NAMESPACE", "NO_REPLACE_OBJECTS", "OBJECT_DIRECTORY", "PREFIX"),
        *("REPLACE_REF_BASE", "SHALLOW_FILE", "WORK_TREE"),
    )
)
_SETTINGS = (
    "core.fsmonitor=false",
    "core.untrackedCache=false",
    "core.splitIndex=false",
    "core.ignoreStat=false",
    "core.trustctime=true",
    "core.checkStat=default",
    "core.safecrlf=false",
    "core.quotePath=false",
    "worktree.useRelativePaths=false",  # ours move, and are known by their absolute paths
    "core.fsync=objects,reference",
    "core.fsyncMethod=batch",
    "core.filesRefLockTimeout=3000",
    "core.packedRefsTimeout=3000",
    "reftable.lockTimeout=10000",  # one lock serves every ref
    "color.ui=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "submodule.recurse=false",
    "push.recurseSubmodules=no",
)
_OPTIONS = ("--no-optional-locks", "--no-replace-objects", *(word for pair in _SETTINGS for word in ("-c", pair)))
_NO_HOOKS = ("-c", "core.hooksPath=/dev/null")
NETWORK_TIMEOUT = 300.0
_NEAR = 64  # commits

Completed = CompletedProcess[bytes]


class GitFailed(UserError):
    def __init__(self, args: Sequence[str], said: str) -> None:
        verb = next((word for word in args if not word.startswith("-") and "=" not in word), "")
        super().__init__(f"git {verb} failed: {one_line(said, 600) or 'it gave no reason'}", kind="unmeasured")


def environment() -> dict[str, str]:
    """This process's environment, safe to use in another checkout."""
    return {name: value for name, value in os.environ.items() if name not in REPOSITORY_VARIABLES}


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


class Git:
    """Runs git in one folder. It takes no optional lock, runs no hook unless asked, and never prompts."""

    def __init__(
        self, folder: Path, env: Mapping[str, str] | None = None, lock: int | None = None, reader: Reader | None = None
    ) -> None:
        self.folder = folder
        self._env = dict(env or {})
        self._lock = lock
        self.reader = reader

    def at(self, folder: Path) -> "Git":
        return Git(folder, self._env, self._lock, self.reader)

    def holding(self, lock: int) -> "Git":
        return Git(self.folder, self._env, lock, self.reader)

    def using(self, **env: str) -> "Git":
        return Git(self.folder, {**self._env, **env}, self._lock, self.reader)

    def with_reader(self) -> "Git":
        """For a process that asks all night. It closes `reader` when it is done."""

        argv = ["git", *_OPTIONS, "cat-file", "--batch-command"]
        env = {**environment(), "GIT_ALLOW_PROTOCOL": "none"}  # or a partial clone's fetch would hold up everyone
        reader = Reader(lambda: spawn.start(argv, self.folder, env, stdin=PIPE, stdout=PIPE))
        return Git(self.folder, self._env, self._lock, reader)

    def find(self, name: str, *, with_data: bool = False) -> Found | None:
        """None means only that git must be asked."""
        return self.reader.find(name, with_data=with_data) if self.reader else None

    def run(
        self, *args: str, stdin: bytes = b"", check: bool = True, hooks: bool = False, timeout: float | None = None
    ) -> Completed:
        argv = ["git", *_OPTIONS, *(() if hooks else _NO_HOOKS), *args]
        env = {**environment(), "LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0", **self._env}
        source, lock = PIPE if stdin else DEVNULL, () if self._lock is None else (self._lock,)
        try:
            # In its own session, and holding our lock, a command that has begun finishes even if Towpath is killed.
            child = spawn.start(argv, self.folder, env, stdin=source, stdout=PIPE, stderr=PIPE, pass_fds=lock)
        except OSError as error:
            if isinstance(error, FileNotFoundError) and error.filename == "git":
                raise UserError("git is not installed.", "Install git 2.39 or newer.") from None
            raise GitFailed(args, f"{error.strerror}: {self.folder}") from None
        with child:
            try:
                stdout, stderr = child.communicate(stdin or None, timeout)
            except TimeoutExpired:
                with suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGTERM)
                raise GitFailed(args, f"no answer in {timeout:.0f} s") from None
        if check and child.returncode:
            raise GitFailed(args, decode(stderr or stdout))
        return Completed(argv, child.returncode, stdout, stderr)

    def out(self, *args: str, stdin: bytes = b"") -> str:
        return decode(self.run(*args, stdin=stdin).stdout).removesuffix("\n")

    def maybe(self, *args: str) -> str | None:
        """The output, or None where git answers no with exit status 1."""
        done = self.run(*args, check=False)
        if done.returncode > 1 or done.returncode < 0:
            raise GitFailed(args, decode(done.stderr))
        return None if done.returncode else decode(done.stdout).removesuffix("\n")

    def fields(self, *args: str, stdin: bytes = b"") -> list[str]:
        """The output of a command that was given `-z`."""
        return decode(self.run(*args, stdin=stdin).stdout).split("\0")[:-1]

    def resolve(self, name: str) -> str | None:
        found = self.find(name)
        return found.id if found else self.maybe("rev-parse", "-q", "--verify", name)

    def trees_of(self, *names: str) -> list[str]:
        found = [tree.id for name in names if (tree := self.find(f"{name}^{{tree}}"))]
        return found if len(found) == len(names) else self.out("rev-parse", *(f"{n}^{{tree}}" for n in names)).split()

    def parents_of(self, commit: str) -> list[str]:
        if found := self.find(f"{commit}^{{commit}}", with_data=True):
            header = found.data.partition(b"\n\n")[0].split(b"\n")
            return [decode(line.removeprefix(b"parent ")) for line in header if line.startswith(b"parent ")]
        return self.out("rev-parse", f"{commit}^@").split()

    def is_ancestor(self, older: str, newer: str) -> bool:
        at = newer
        for _ in range(_NEAR):
            if at == older:
                return True
            if (parent := self.find(f"{at}^1")) is None:
                break
            at = parent.id
        return self.maybe("merge-base", "--is-ancestor", older, newer) is not None

    def blob(self, commit: str, path: str) -> bytes | None:
        if (found := self.find(f"{commit}:{path}", with_data=True)) and found.kind == "blob":
            return found.data
        done = self.run("cat-file", "blob", f"{commit}:{path}", check=False)
        return None if done.returncode else done.stdout


def nul_joined(items: Sequence[str]) -> bytes:
    return b"".join(encode(item) + b"\0" for item in items)
