"""One git folder, opened for reading: the project's own, a submodule's or a nested repository's."""

import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from towpath.git import Git, decode, encode
from towpath.git.reader import Reader

# Grafts rewrite history as replacement objects do, and a partial clone would fetch whatever it lacks.
OFFLINE = {"GIT_GRAFT_FILE": "/dev/null/none", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
_FEW = 10


def lines(items: Iterable[str]) -> bytes:
    return encode("".join(f"{item}\n" for item in items))


def rows(output: str) -> list[str]:
    """Not `splitlines`, which also breaks at characters that a ref's name may hold."""
    return [row for row in output.split("\n") if row]


class Repository:
    """`top` is its main checkout, if it has one."""

    def __init__(self, common_dir: Path, top: Path | None, reader: Reader | None = None) -> None:
        self.common_dir = common_dir
        self.top = top
        # The work tree is named because a submodule's `core.worktree` may lead nowhere, which git finds fatal.
        folder = top if top and top.is_dir() else common_dir
        self.online = Git(folder, reader=reader).using(GIT_DIR=str(common_dir), GIT_WORK_TREE=str(folder))
        self.git = self.online.using(**OFFLINE)
        self.broken_refs: list[str] = []

    @cached_property
    def config(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for entry in self.git.fields("config", "-z", "--list"):
            key, _, value = entry.partition("\n")
            found.setdefault(key, []).append(value)
        return found

    def setting(self, key: str) -> str:
        return self.config.get(key, [""])[-1]

    @cached_property
    def refs(self) -> dict[str, str]:
        """Ref to object id. A symbolic ref gives the name of its target instead."""
        done = self.git.run("for-each-ref", "--format=%(refname) %(objectname) %(symref)")
        self.broken_refs = re.findall(r"ignoring (?:broken ref|ref with broken name) (.+)", decode(done.stderr))
        listed = (row.split(" ") for row in rows(decode(done.stdout)))
        return {name: symref or target for name, target, symref in listed}

    def resolve_all(self, names: Iterable[str]) -> dict[str, str]:
        """The ids of those names that lead to a readable object."""
        asked = list(dict.fromkeys(names))
        known = {name: each.id for name in asked[:_FEW] if (each := self.git.find(name))}
        if len(known) == len(asked):
            return known
        done = self.git.run(
            "cat-file", "--batch-check=%(objectname) %(objecttype)", "--buffer", stdin=lines(asked), check=False
        )
        if done.returncode:  # git gives up at a damaged object
            halves = (asked[: len(asked) // 2], asked[len(asked) // 2 :]) if len(asked) > 1 else ()
            return {name: found for half in halves for name, found in self.resolve_all(half).items()}
        pairs = zip(asked, (answer.rsplit(" ", 1) for answer in rows(decode(done.stdout))), strict=True)
        return {name: found for name, (found, kind) in pairs if kind in ("commit", "tree", "blob", "tag")}

    @contextmanager
    def spare_objects(self) -> Iterator[dict[str, str]]:
        """Variables under which new objects go to a temporary folder, so that reading leaves nothing behind."""
        with tempfile.TemporaryDirectory(prefix="towpath-objects-") as folder:
            Path(folder, "info").mkdir()
            Path(folder, "info/alternates").write_bytes(bytes(self.common_dir / "objects") + b"\n")
            yield {"GIT_OBJECT_DIRECTORY": folder}
