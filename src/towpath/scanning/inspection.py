"""Holds commits against the rules for what may leave. Only what a commit adds to its parents counts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from towpath.git import Repo
from towpath.model import Objection, Settings, count, globs, plain, replace, storable
from towpath.scanning import copied_files, false_alarms, history, lfs, personal_data, scanner
from towpath.scanning.false_alarms import fingerprint
from towpath.scanning.history import Commit, Edit
from towpath.scanning.personal_data import Details
from towpath.scanning.scanner import ScanResult
from towpath.scanning.texts import texts

MESSAGE, HEADER = "commit message", "commit header"
_MOST_REMEMBERED = 200_000
# (what was looked for, path, blob) in which nothing was seen. Each minute's checkpoint is mostly the last one's files.
_blank: set[tuple[tuple[str, frozenset[str]], str, str]] = set()


class Offence(NamedTuple):
    """`path` is the real one, or empty for a message. The objection's is not yet fit to show."""

    commit: str
    path: str
    objection: Objection


class Inspection:
    def __init__(self, repo: Repo, settings: Settings, *, allow_large: bool) -> None:
        self._repo = repo
        self._git = repo.git
        self._settings = settings
        self._allow_large = allow_large
        self._allowed = false_alarms.allowed(repo)
        self._known = copied_files.secrets(repo, settings)
        self._values = set(self._known)

    def offences(self, commits: Sequence[Commit]) -> list[Offence]:
        sizes = history.sizes(self._git, (edit.blob for commit in commits for edit in commit.edits if edit.blob))
        found = self._standing(self._by_name_and_size(commits, sizes))
        unread = {(offence.commit, offence.path) for offence in found if offence.objection.kind == "size"}
        edits = [(c, edit) for c in commits for edit in c.edits if edit.blob and (c.id, edit.path) not in unread]
        found += self._standing(self._by_contents(edits, sizes))
        for commit in commits:
            for label, text in ((MESSAGE, commit.message), (HEADER, commit.header)):
                seen = self._noted(scanner.read("", [storable(text)] if text else [], self._known))
                found += self._standing(Offence(commit.id, "", each) for each in scanner.objections(label, seen))
        return found

    @property
    def values(self) -> frozenset[str]:
        """Every secret that it has seen so far."""
        return frozenset(self._values)

    def too_many(self, added: Sequence[str]) -> list[Offence]:
        if self._allow_large or len(added) <= self._settings.limits.new_files:
            return []
        what, path = f"one of {count(len(added), 'new file')}", added[0]
        return self._standing([Offence("", path, Objection("size", path, 0, what, fingerprint("crowd", path)))])

    def shown(self, offences: Iterable[Offence], tip: str = "") -> list[Objection]:
        """Each finding once, where it first appears. Given a `tip`, those in other commits name their commit."""
        first: dict[str, str] = {}
        safe = cache(lambda path: plain(scanner.redact(scanner.hide(path, self._values))))
        found = []
        for commit, _, objection in offences:
            if first.setdefault(objection.fingerprint, commit) == commit:
                where = f", in commit {commit[:10]}" if tip and commit not in ("", tip) else ""
                found.append(replace(objection, path=safe(objection.path), what=objection.what + where))
        return list(dict.fromkeys(found))

    def _standing(self, offences: Iterable[Offence]) -> list[Offence]:
        return [offence for offence in offences if offence.objection.fingerprint not in self._allowed]

    def _noted(self, seen: ScanResult) -> ScanResult:
        self._values.update(value for hit in seen.hits for value in (hit.value, hit.written))
        return seen

    def _by_name_and_size(self, commits: Sequence[Commit], sizes: dict[str, int]) -> Iterator[Offence]:
        for commit in commits:
            added = [edit.path for edit in commit.edits if edit.is_new]
            in_names = scanner.scan("", storable("\n".join(added)), self._known) if added else []
            self._values.update(hit.written for hit in in_names)
            for path, blob, _, is_new in commit.edits:
                found = [
                    Objection("secret", path, 0, f"{hit.what}, in its name", fingerprint("secret", path, hit.value))
                    for hit in in_names
                    if is_new and hit.written in storable(path)
                ]
                if is_new and blob and globs.covers(self._settings.copy, path):
                    what = "listed in `copy`, so never committed"
                    found.append(Objection("copy", path, 0, what, fingerprint("copy", path, blob)))
                if blob and not self._allow_large and sizes[blob] > self._settings.limits.file_size:
                    found.append(Objection("size", path, 0, f"{sizes[blob] / 1e6:.3g} MB", fingerprint("size", path)))
                yield from (Offence(commit.id, path, objection) for objection in found)

    def _read(self, edits: Iterable[Edit], sizes: dict[str, int]) -> dict[tuple[str, str], ScanResult]:
        """By path and blob, for those in which something was seen."""
        if len(_blank) > _MOST_REMEMBERED:
            _blank.clear()
        sought = scanner.load().name, frozenset(self._known)
        paths = defaultdict(set)
        for edit in edits:
            if (sought, edit.path, edit.blob) not in _blank:
                paths[edit.blob].add(edit.path)
        readings = {}
        for blob, data in history.contents(self._git, {blob: sizes[blob] for blob in paths}):
            for path in paths[blob]:
                seen = self._noted(scanner.read(path, texts(lfs.resolved(self._repo, data)), self._known))
                if seen.hits or seen.details:
                    readings[path, blob] = seen
                else:
                    _blank.add((sought, path, blob))
        return readings

    def _by_contents(self, edits: list[tuple[Commit, Edit]], sizes: dict[str, int]) -> Iterator[Offence]:
        readings = self._read((edit for _, edit in edits), sizes)
        suspects = [(commit, edit) for commit, edit in edits if (edit.path, edit.blob) in readings]
        sources = {(commit.id, edit.path): _sources(commit, edit) for commit, edit in suspects}
        earlier = history.sizes(self._git, (blob for blobs in sources.values() for blob in blobs))
        before = {
            blob: list(texts(lfs.resolved(self._repo, data))) for blob, data in history.contents(self._git, earlier)
        }
        had = cache(lambda blob: {detail for text in before[blob] for detail in personal_data.find("", text)})
        gathered: dict[str, Details] = defaultdict(dict)  # an export may grow by a few rows in each commit
        for commit, edit in suspects:
            seen, old = readings[edit.path, edit.blob], sources[commit.id, edit.path]
            hits = [hit for hit in seen.hits if not any(hit.written in text for blob in old for text in before[blob])]
            added = {
                detail: line for detail, line in seen.details.items() if not any(detail in had(blob) for blob in old)
            }
            gathered[edit.path].update(added)
            for objection in scanner.objections(edit.path, ScanResult(hits, gathered[edit.path] if added else {})):
                yield Offence(commit.id, edit.path, objection)


def _sources(commit: Commit, edit: Edit) -> tuple[str, ...]:
    """The blobs that a file's contents may have come from: its own earlier versions, or a file that was moved."""
    if not edit.is_new:
        return edit.earlier
    removed = [blob for other in commit.edits if not other.blob for blob in other.earlier]
    return (edit.blob,) if edit.blob in removed else tuple(removed)
