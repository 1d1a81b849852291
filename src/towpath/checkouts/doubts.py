"""What in a finished change would not work in a fresh clone, or may not be the agent's own."""

import os
from collections.abc import Iterator
from pathlib import Path

from towpath.checkouts.checkout import Checkout
from towpath.git import Git, GitFailed, decode, diff_text, diffs, submodules
from towpath.model import Doubt, Work, listed, one_line, storable
from towpath.system.files import state_folder

_SYMLINK = "120000"


def find(checkout: Checkout, work: Work, changes: list[diffs.FileChange]) -> tuple[Doubt, ...]:
    git = checkout.git
    found = [*_markers(git, work), *_rejects(changes), *_links(git, changes)]
    found += [*_pins(checkout, work, changes), *_submodule_edits(checkout)]
    return tuple(Doubt(doubt.kind, storable(doubt.text)) for doubt in found)


def _markers(git: Git, work: Work) -> Iterator[Doubt]:
    for path in work.markers:
        if not diff_text.are_in((git.blob(work.base, path) or b"").splitlines()):  # else the file is about markers
            yield Doubt("markers", f"{path} holds conflict markers.")


def _rejects(changes: list[diffs.FileChange]) -> Iterator[Doubt]:
    """`git apply --reject` and `patch` put their conflicts beside the file."""
    for change in changes:
        if change.status == "A" and change.path.endswith(".rej"):
            yield Doubt("markers", f"{change.path} holds parts of a patch that did not apply.")


def _links(git: Git, changes: list[diffs.FileChange]) -> Iterator[Doubt]:
    top = git.folder.resolve()
    for change in changes:
        if change.new_mode != _SYMLINK:
            continue
        target = decode(git.run("cat-file", "blob", change.new).stdout)
        by_name = os.path.normpath(os.path.join(os.path.dirname(change.path), target))
        reached = Path(os.path.realpath((top / change.path).parent / target))
        if by_name.split("/")[0] in ("", "..", ".git") or not reached.is_relative_to(top):
            yield Doubt("outside", f"{change.path} is a link to {one_line(target)}, which is outside the repository.")


def _pins(checkout: Checkout, work: Work, changes: list[diffs.FileChange]) -> Iterator[Doubt]:
    repo, remote = checkout.repo, checkout.settings.remote
    moved = {change.path: change.new for change in changes if change.new_mode == submodules.GITLINK}
    if not moved and all(change.path != ".gitmodules" for change in changes):
        return
    own_url = (remote and repo.git.maybe("config", f"remote.{remote}.url")) or str(repo.root)
    before, urls = (submodules.urls(repo.git, commit, own_url) for commit in (work.base, work.head))
    for path, pin in submodules.pins(checkout.git).items():
        url = urls.get(path)
        if url is None or (path not in moved and url == before.get(path)):
            continue
        about = f"The submodule {path} is pinned to {pin[:10]}"
        try:
            is_here = Path(url.removeprefix("file://")).is_relative_to(state_folder())
            if is_here or not submodules.remote_has(url, pin):
                where = f"The commit is in {checkout.path / path}; push it from there."
                yield Doubt("unpushed_pin", f"{about}, which its remote does not have. {where}")
        except GitFailed:
            yield Doubt("outside", f"{about}, and its remote cannot be asked whether it has that commit.")


def _submodule_edits(checkout: Checkout) -> Iterator[Doubt]:
    by_setup = checkout.notes.left_in_submodules if checkout.notes else ()
    if paths := [path for path in submodules.edits(checkout.git) if storable(path) not in by_setup]:
        yield Doubt("outside", f"Edits inside a submodule would not land with the rest: {listed(paths)}.")
