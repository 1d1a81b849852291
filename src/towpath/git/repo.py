"""A repository, and where Towpath keeps things for it."""

import os
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path

from towpath.checkouts.store import CheckoutStore
from towpath.git import site
from towpath.git.runner import Git, decode
from towpath.git.site import CloneRecord
from towpath.model import UserError, one_line
from towpath.system import locks
from towpath.system.files import in_state_folder, make_private, state_folder


class Repo:
    """`root` is the person's own checkout, from which settings, prompts, hooks and attributes are read."""

    def __init__(self, root: Path, common_dir: Path, here: Path | None = None) -> None:
        self.root = root
        self.common_dir = common_dir
        self.here = here or root
        self.git = Git(root)
        self.state_dir = common_dir / "towpath"

    @classmethod
    def find(cls, folder: Path | None = None) -> "Repo":
        try:
            folder = folder or Path.cwd()
        except FileNotFoundError:
            raise UserError("The current folder no longer exists.", "Change to your repository.") from None
        asked = ("rev-parse", "--path-format=absolute", "--git-common-dir", "--git-dir", "--show-toplevel")
        done = Git(folder).run(*asked, check=False)
        lines = decode(done.stdout).splitlines()
        if len(lines) < 2:
            if b"not a git repository (or any" in done.stderr:
                raise UserError(f"{folder} is not in a git repository.", "Change to one, or make one:  git init")
            raise UserError(f"git cannot read this repository: {one_line(decode(done.stderr), 500)}", kind="unmeasured")
        common_dir, git_dir = Path(lines[0]), Path(lines[1])
        top = Path(lines[2]) if len(lines) > 2 else None
        if top and git_dir == common_dir:
            return cls(top, common_dir)
        config = Git(common_dir)
        if config.maybe("config", "--bool", "core.bare") == "true":
            is_own = top is not None and top.is_relative_to(state_folder())
            return cls(top if top and not is_own else common_dir, common_dir, top)
        if named := config.maybe("config", "core.worktree"):
            return cls((common_dir / named).resolve(), common_dir, top)
        return cls(common_dir.parent if common_dir.name == ".git" else top or common_dir, common_dir, top)

    @property
    def has_identity(self) -> bool:
        """Asking for the identity would make one."""
        return (self.state_dir / "id").is_symlink()

    def mark(self) -> bytes:
        """What tells this clone from a new one at the same path."""
        make_private(self.state_dir)
        marker = self.state_dir / "id"
        if not marker.is_symlink() and marker.is_file():  # some ways of copying make a file of a link
            marker.unlink(missing_ok=True)
        with suppress(FileExistsError):
            marker.symlink_to(os.urandom(8).hex())  # made whole or not at all
        (self.state_dir / marker.readlink()).touch(0o600)  # `node --test` stops at a link that leads nowhere
        return bytes(marker.readlink())

    @cached_property
    def site(self) -> CloneRecord:
        """The identity is first made from the path, and from then on recorded, so that it outlasts a move."""
        found = site.read(self.common_dir)
        if found and found.path.exists() and found.path.samefile(self.common_dir):
            return found
        made = CloneRecord.here(
            self.common_dir, self.new_home(f"{zlib.crc32(self.mark() + bytes(self.common_dir)):08x}")
        )
        with suppress(OSError):  # a repository that cannot be written to can still be read
            if found is None:  # else it is the evidence of a move or a copy
                site.write(self.common_dir, made)
        return made

    @property
    def identity(self) -> str:
        """Tells this clone from any other: from a new one at the same path, and from a copy of its folder."""
        return self.site.identity

    @cached_property
    def home(self) -> Path:
        """This clone's place in the user's state folder."""
        return self.home_named(self.site.home_path.name)

    def home_named(self, name: str) -> Path:
        return in_state_folder("repos") / name

    def new_home(self, identity: str) -> Path:
        name = self.common_dir.parent.name if self.common_dir.name == ".git" else self.common_dir.name
        safe_name = "".join(letter if letter.isascii() and letter.isalnum() else "-" for letter in name)
        return self.home_named(f"{safe_name[:40]}-{identity}")

    @property
    def checkouts(self) -> CheckoutStore:
        return CheckoutStore(self.home)

    @contextmanager
    def locked(self, name: str = "worktrees") -> Iterator[Git]:
        """Git races with itself over worktree entries, fetches and moves of the base; these take turns."""
        make_private(self.state_dir)
        with locks.holding(self.state_dir / f"{name}.lock") as descriptor:
            yield self.git.holding(descriptor)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Meanwhile one git process answers the simple questions."""
        self.git = self.git.with_reader()
        assert self.git.reader is not None
        with closing(self.git.reader):
            yield

    @cached_property
    def hooks_folder(self) -> Path:
        """Read once: the configuration is shared with every worktree, and so with the agents."""
        done = self.git.run("rev-parse", "--path-format=absolute", "--git-path", "hooks", hooks=True)
        return Path(decode(done.stdout).removesuffix("\n"))

    @cached_property
    def signs_commits(self) -> bool:
        """Read once, for the same reason."""
        return self.git.maybe("config", "--bool", "commit.gpgsign") == "true"

    def remotes(self) -> list[str]:
        return self.git.out("remote").splitlines()

    def default_remote(self, besides: str = "") -> str:
        names = self.remotes()
        names = names if besides == "origin" else [name for name in names if name != besides]
        return "origin" if "origin" in names else names[0] if len(names) == 1 else ""

    def default_base(self, remote: str) -> str:
        """The remote's HEAD, else the current branch; empty on a detached HEAD."""
        if remote and (ref := self.git.maybe("symbolic-ref", "-q", f"refs/remotes/{remote}/HEAD")):
            return ref.removeprefix(f"refs/remotes/{remote}/")
        return (self.git.maybe("symbolic-ref", "-q", "HEAD") or "").removeprefix("refs/heads/")
