"""Keeps what runs in a checkout out of the person's own, so that it sees the ticket's code and not theirs."""

import glob
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from towpath.git import Repo, decode, encode, worktrees
from towpath.system.files import read_small, state_folder

# Each makes a test runner skip tests or ignore failures, or a hook manager skip hooks.
_CHANGES_VERDICTS = frozenset(
    ("PYTEST_ADDOPTS", "PYTHONOPTIMIZE", "MAKEFLAGS", "GNUMAKEFLAGS", "MFLAGS", "SKIP", "HUSKY", "LEFTHOOK", "OLDPWD")
)
_OF_AN_OUTER_RUN = frozenset(("PYTEST_CURRENT_TEST", "NODE_TEST_CONTEXT"))  # set where a test has started Towpath
_ENVIRONMENTS = ("VIRTUAL_ENV", "CONDA_PREFIX")
_INSTALLS = ("*.pth", "*.egg-link", "__editable__*.py")
_MOST_REWRITTEN = 1_000_000


class Isolation:
    def __init__(self, repo: Repo, checkout: Path) -> None:
        self._checkout = str(checkout)
        linked = (read_small(f"{folder}/gitdir") for folder in worktrees.git_dirs(repo.common_dir)[1:])
        folders = {repo.root, *(Path(pointer).parent for pointer in linked if os.path.isabs(pointer))}
        # A repository of dotfiles holds the home folder, and with it every tool.
        shared = (repo.common_dir, Path.home().resolve(), state_folder())
        outside = (folder for folder in folders if not folder.is_relative_to(shared[2]))
        own = [str(folder) for folder in outside if folder != shared[0] and not shared[1].is_relative_to(folder)]
        spelled = "|".join(map(re.escape, sorted(own, key=len, reverse=True))) or "(?!)"
        spared = "|".join(re.escape(str(folder)) for folder in (shared[0], shared[2]))
        start, end = r"(?:(?<![\w.~/-])|(?<=-[IL])|(?<=://))", r"(?=$|[/:;,\s'\"])"
        self._persons = re.compile(f"{start}(?!(?:{spared}){end})(?:{spelled}){end}")

    def _moved(self, text: str) -> str:
        return self._persons.sub(lambda _: self._checkout, text)

    def _moved_paths(self, value: str) -> str:
        """A path may also lead there through a link."""
        parts = value.split(os.pathsep)
        reached = (os.path.realpath(part) if part.startswith("/") and "\n" not in part else part for part in parts)
        spelled = (
            real if self._persons.match(real) and not self._persons.match(part) else part
            for part, real in zip(parts, reached, strict=True)
        )
        return self._moved(os.pathsep.join(spelled))

    def variables(self, inherited: Mapping[str, str]) -> dict[str, str]:
        env = {
            name: value if name.startswith(("GIT_", "TOWPATH_")) else self._moved_paths(value)
            for name, value in inherited.items()
            if name not in _CHANGES_VERDICTS and name not in _OF_AN_OUTER_RUN
        }
        folders, sources = [], []
        for folder in env.get("PATH", os.defpath).split(os.pathsep):
            prefix = os.path.dirname(folder.rstrip("/"))
            installed = list(self._installed_from_persons(prefix)) if os.path.isabs(prefix) else []
            active = [name for name in _ENVIRONMENTS if env.get(name, "").rstrip("/") == prefix]
            if installed and (active or os.path.exists(f"{prefix}/pyvenv.cfg")):
                env = {name: value for name, value in env.items() if name not in active}
            else:
                folders.append(folder)
                sources += installed
        env["PATH"] = os.pathsep.join(folders)
        # An interpreter that is no virtual environment cannot be left, so this checkout's code goes before its own.
        if sources := list(dict.fromkeys((*sources, *self._installed_from_persons(str(Path.home() / ".local"))))):
            env["PYTHONPATH"] = os.pathsep.join((*sources, *filter(None, [env.get("PYTHONPATH")])))
        for name in _ENVIRONMENTS:
            if name in env and not os.path.isdir(env[name]):
                del env[name]
        return env

    def _installed_from_persons(self, prefix: str) -> Iterator[str]:
        """For each editable install of the person's code under a prefix, the same folder in this checkout."""
        places = ("", "/versions/*", "/installs/python/*")  # the last two are behind pyenv's and asdf's shims
        sites = (site for place in places for site in glob.glob(f"{glob.escape(prefix)}{place}/lib/python*/*-packages"))
        for file in (file for site in sites for name in _INSTALLS for file in Path(site).glob(name)):
            text = read_small(file)
            for path in re.findall(r"'(/[^'\n]+)'", text) if file.suffix == ".py" else text.splitlines():
                if (moved := self._moved_paths(path)) != path:
                    is_package = file.suffix == ".py" and moved != self._checkout
                    yield os.path.dirname(moved) if is_package else moved

    def copy(self, source: Path, target: Path) -> None:
        """A copied environment names its old place in scripts, links and `.pth` files. Those now name this one."""
        if source.is_dir():
            target.mkdir()
            for entry in source.iterdir():
                if entry.is_symlink():
                    (target / entry.name).symlink_to(self._moved(os.readlink(entry)))
                else:
                    self.copy(entry, target / entry.name)
            shutil.copymode(source, target)
        elif source.is_file():
            data = source.read_bytes() if source.stat().st_size <= _MOST_REWRITTEN else b"\0"
            if b"\0" not in data and (moved := encode(self._moved(decode(data)))) != data:
                target.write_bytes(moved)
                shutil.copymode(source, target)
            else:
                shutil.copy2(source, target)


def explained(inherited: Mapping[str, str], env: Mapping[str, str]) -> tuple[str, ...]:
    """For a check that failed, and may have done so for want of the person's own environment."""
    names = [name for name in ("PATH", "PYTHONPATH", "NODE_PATH", *_ENVIRONMENTS) if name in inherited]
    moved = [name for name in names if env.get(name) != inherited[name]]
    if not moved or any(name in moved and name in env for name in _ENVIRONMENTS):  # the checkout has one of its own
        return ()
    return (
        f"In your shell, {' and '.join(moved)} led to the code in your own checkout. Checks run without that, so that "
        "they test the ticket's code. If the check needs an environment, have `setup` in towpath.toml make one.",
    )
