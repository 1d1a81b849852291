"""Towpath's own refs on a remote: `refs/towpath/NAME`, or a branch where the remote refuses that namespace.

What the remote was last known to hold is mirrored at `refs/towpath/pushed/REMOTE/NAME`. The mirror is the lease of
every push, so nothing that another clone wrote is ever overwritten unseen.
"""

from towpath.git import NETWORK_TIMEOUT, GitFailed, Repo, decode
from towpath.system.files import make_private

NAMESPACE, FALLBACK = "refs/towpath/", "refs/heads/towpath-saved/"
FETCH = ("fetch", "-q", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap=")


class LeaseLost(Exception):
    """The remote holds something other than what the mirror says."""


class RemoteRefs:
    def __init__(self, repo: Repo, remote: str) -> None:
        self.remote = remote
        self._git = repo.git
        self._mirror = f"{NAMESPACE}pushed/{remote}/"
        self._uses_fallback = repo.state_dir / f"fallback-{remote.replace('/', '-')}"

    @property
    def prefix(self) -> str:
        return FALLBACK if self._uses_fallback.exists() else NAMESPACE

    def fall_back(self) -> None:
        make_private(self._uses_fallback.parent)
        self._uses_fallback.touch()

    def mirrored(self) -> dict[str, str]:
        rows = self._git.out("for-each-ref", "--format=%(refname) %(objectname)", self._mirror).splitlines()
        return {ref.removeprefix(self._mirror): commit for ref, commit in map(str.split, rows)}

    def known(self, main: str, *, checkpoints: bool = True) -> list[str]:
        """The commits that this remote or the main one has, as far as this clone knows. They have left already."""
        patterns = [f"refs/remotes/{name}/" for name in (self.remote, main) if name]
        patterns += [self._mirror] if checkpoints else []
        return list(dict.fromkeys(self._git.out("for-each-ref", "--format=%(objectname)", *patterns).split()))

    def has_changed(self, name: str, timeout: float) -> bool:
        """Whether the remote says that this ref differs from the mirror. Silence is no change."""
        try:
            listing = self._git.run("ls-remote", self.remote, self.prefix + name, timeout=timeout)
        except GitFailed:
            return False
        return decode(listing.stdout).partition("\t")[0] != self.mirrored().get(name, "")

    def refresh(self) -> dict[str, str]:
        """Make the mirror true, and return it."""
        listing = self._git.run("ls-remote", self.remote, f"{NAMESPACE}*", f"{FALLBACK}*", timeout=NETWORK_TIMEOUT)
        there = {ref: commit for commit, ref in map(str.split, decode(listing.stdout).splitlines())}
        if any(ref.startswith(FALLBACK) for ref in there) and f"{NAMESPACE}tickets" not in there:
            self.fall_back()
        names = {ref.removeprefix(self.prefix): commit for ref, commit in there.items() if ref.startswith(self.prefix)}
        kinds = ("checkpoints/", "rescued/")
        wanted = {name: commit for name, commit in names.items() if name == "tickets" or name.startswith(kinds)}
        mirrored = self.mirrored()
        self._record({name: None for name in mirrored if name not in wanted})
        if stale := [name for name, commit in wanted.items() if mirrored.get(name) != commit]:
            refspecs = "".join(f"+{self.prefix}{name}:{self._mirror}{name}\n" for name in stale).encode()
            self._git.run(*FETCH, "--stdin", self.remote, stdin=refspecs, timeout=NETWORK_TIMEOUT)
            return self.mirrored()
        return wanted

    def push_each(self, updates: dict[str, str | None], leases: dict[str, str], anchor: str) -> dict[str, str]:
        """One ref that the remote refuses must not keep the others back. Returns those, each with the remote's words.

        `anchor` goes with every push, as its lease is what allows the others.
        """
        try:
            self.push(updates, leases)
        except GitFailed as error:
            if "remote rejected" not in error.cause or len(updates) < 2:
                raise
        else:
            return {}
        first, refused = {name: commit for name, commit in updates.items() if name == anchor}, {}
        if first:
            self.push(first, leases)
        leases = leases | {name: commit for name, commit in first.items() if commit}
        for name in (name for name in updates if name != anchor):
            try:
                self.push(first | {name: updates[name]}, leases)
            except GitFailed as error:
                if "remote rejected" not in error.cause:
                    raise
                refused[name] = error.cause
        return refused

    def push(self, updates: dict[str, str | None], leases: dict[str, str]) -> None:
        """All or nothing, where the remote can. None deletes a ref."""
        said = self.try_push(self.prefix, updates, leases)
        if said and self.prefix == NAMESPACE and not leases and "remote rejected" in said:
            said = self.try_push(FALLBACK, updates, leases) and said
            if not said:
                self.fall_back()
        if said:
            raise GitFailed(["push"], said)
        self._record(updates)

    def try_push(
        self, prefix: str, updates: dict[str, str | None], leases: dict[str, str], *, atomic: bool = True
    ) -> str:
        """Returns why it failed, if it did. The mirror is left as it is."""
        options = ["--porcelain", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"]
        options += [f"--force-with-lease={prefix}{name}:{leases.get(name, '')}" for name in updates]
        options += ["--atomic"] if atomic else []
        refspecs = [f"{commit or ''}:{prefix}{name}" for name, commit in updates.items()]
        done = self._git.run("push", *options, self.remote, *refspecs, check=False, timeout=NETWORK_TIMEOUT)
        said = decode(done.stderr + b"\n".join(line for line in done.stdout.splitlines() if line.startswith(b"!")))
        if done.returncode and atomic and "does not support --atomic" in said:
            return self.try_push(prefix, updates, leases, atomic=False)
        if done.returncode and "stale info" in said:
            raise LeaseLost
        return (said or "it gave no reason") if done.returncode else ""

    def _record(self, updates: dict[str, str | None]) -> None:
        lines = [
            f"update {self._mirror}{name} {commit}\n" if commit else f"delete {self._mirror}{name}\n"
            for name, commit in updates.items()
        ]
        if lines:
            self._git.run("update-ref", "--stdin", stdin="".join(lines).encode())
