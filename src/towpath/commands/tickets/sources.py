"""Reads what `add --from` names: ticket files and backlogs, in files, in folders or on standard input."""

import os
import sys
from collections import Counter
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from towpath.backlogs import front_matter, marking, registry, todo_md
from towpath.backlogs.format import Document
from towpath.backlogs.item import MOST_BYTES, MOST_ITEMS, Backlog, Split, too_large
from towpath.backlogs.registry import CHECKLIST, FORMATS
from towpath.commands.project import Project
from towpath.commands.tickets import backlog_tickets, ticket_files
from towpath.commands.tickets.backlog_tickets import Source
from towpath.commands.tickets.batch import Batch
from towpath.model import Request, UserError, count, listed, one_line, plain, replace, storable
from towpath.system.files import read_text, text_of

_TEXT = (".md", ".markdown", ".txt")


def read(project: Project, paths: Sequence[Path], split: Split | None, write_back: bool | None) -> Batch:
    reader = _Reader(project.repo.here, split)
    for path in dict.fromkeys(paths):
        reader.read(path)
    found = reader.found()
    sources = [each for each in found if isinstance(each, Source)]
    if write_back and not sources:
        raise UserError("--write-back needs a backlog, and these are ticket files.", "Leave it out.")
    state = project.state
    files = [each.id for each in found if isinstance(each, Request)]
    ids = backlog_tickets.Ids([*state.tickets, *state.closed, *files])
    requests, known, left_out, remarks = [], [], Counter[str](), reader.remarks
    for each in found:
        part = Batch([each]) if isinstance(each, Request) else backlog_tickets.batch_for(each, state, ids, write_back)
        if write_back and isinstance(each, Source):
            remarks += _check_write_back(project, each, part.requests)
        requests += part.requests
        known += part.known
        remarks += part.remarks
        left_out.update(part.left_out)
    return Batch(requests, known, dict(left_out), remarks)


def _check_write_back(project: Project, source: Source, requests: list[Request]) -> list[str]:
    """The file that is marked is the one on the base, so that is where it must be."""
    repo, settings, differing = project.repo, project.settings, []
    for file in dict.fromkeys(request.origin.file for request in requests if request.origin):
        if not file:
            raise UserError(
                f"Cannot write back to {source.name}, since it is not a file in this repository.",
                "Commit it here and name that file, or leave --write-back out.",
            )
        data = repo.git.blob(settings.base_ref, file)
        if data is None:
            where = f"{settings.base}" + f" of {settings.remote}" * (settings.land != "local")
            raise UserError(f"Cannot write back to {file}, since it is not on {where}.", "Commit it there first.")
        if not marking.can_mark(data):
            raise UserError(f"Cannot write back to {file}, since it is not UTF-8.", "Save it so, and commit it.")
        differing += [file] * (text_of(data, file, MOST_BYTES) != Document.at(repo.here / file).text)
    text = f"Commit your changes to {listed(differing)} before the run: only what is on {settings.base} is marked."
    return [text] if differing else []


class _Read(NamedTuple):
    format: str
    name: str
    backlog: Backlog
    path: Path | None
    asked: set[Path]  # the files and folders of it that the person named


class _Reader:
    def __init__(self, root: Path, split: Split | None) -> None:
        self._root, self._split = root.resolve(), split
        self._document = cache(partial(Document.at, split=split))
        self._found: list[Request | _Read] = []
        self._by_file: dict[Path, _Read] = {}  # a backlog is read once, however many of its files are named
        self.remarks: list[str] = []

    def read(self, path: Path) -> None:
        if str(path) == "-":
            text = text_of(sys.stdin.buffer.read(MOST_BYTES + 1), "standard input", MOST_BYTES)
            self._file(Document(text, None, self._split), is_alone=True)
        elif not path.exists():
            raise UserError(f"{path} does not exist.", "Name a ticket file, a backlog or a folder.")
        elif path.is_fifo():  # as in <(bd export), whose name is another each time
            self._file(Document(read_text(path, MOST_BYTES), None, self._split), is_alone=True)
        elif not path.is_dir():
            self._file(self._document(path), is_alone=True)
        elif self._split == "none" or not self._backlogs_in(path):
            for file in ticket_files.files_in(path):
                self._file(self._document(file), is_alone=False)

    def found(self) -> list[Request | Source]:
        return [each if isinstance(each, Request) else self._source(each) for each in self._found]

    def _backlogs_in(self, folder: Path) -> bool:
        """A folder that holds another tool's backlog is that backlog: the rest is its background."""
        used, covered = set(), set()
        for path in registry.candidates(folder):
            if path.parent not in covered:
                name = registry.format_of(document := self._document(path))
                if name and name != CHECKLIST:
                    backlog = self._backlog(name, document, folder)
                    used |= {path, *map(path.with_name, backlog.context)}
                    covered |= {path.parent} if backlog.folder else set()
        rest = [] if folder in covered else [path for path in sorted(folder.glob("*.md")) if path not in used]
        if used and (names := [path.name for path in rest if path.name.lower() != "readme.md"]):
            self.remarks.append(storable(f"{folder} holds a backlog, so these files were not read: {listed(names)}."))
        return bool(used)

    def _file(self, document: Document, *, is_alone: bool) -> None:
        name = self._format_of(document, is_alone=is_alone)
        if name is None:
            self._found.append(ticket_files.request_from(plain(document.text), document.path))
        elif name == CHECKLIST and not self._split:
            raise _ambiguous(document)
        else:
            self._backlog(name, document, document.path)

    def _format_of(self, document: Document, *, is_alone: bool) -> str | None:
        """In a folder of tickets, a file that describes its work in prose is one, whatever boxes follow."""
        if self._split == "none" and not document.is_json:
            return None
        name = registry.format_of(document)
        if name == CHECKLIST and not (is_alone or todo_md.is_named_so(document)) and document.outline.has_prose:
            return None
        if name is None and self._split and is_alone and document.outline.entries:
            return CHECKLIST
        if name is None:
            _refuse_unknown(document)
        return name

    def _backlog(self, name: str, document: Document, asked: Path | None) -> Backlog:
        path = document.path and document.path.resolve()
        if (read := self._by_file.get(path) if path else None) is None:
            backlog = FORMATS[name].read(document)
            if len(backlog.items) > MOST_ITEMS:
                raise too_large(document.name, MOST_ITEMS, "items")
            shown = storable(os.path.relpath(backlog.folder)) if backlog.folder else document.name
            self._found.append(read := _Read(name, shown, backlog, path, set()))
            self._by_file |= {Path(item.file): read for item in backlog.items if item.file}
            self._by_file |= {path: read} if path else {}
            if name != CHECKLIST and self._split:
                self.remarks.append(f"{shown} is in the format of {FORMATS[name].title}, so --split has no effect.")
        read.asked.update([asked.resolve()] if asked else [])
        return read.backlog

    def _source(self, read: _Read) -> Source:
        source, path = Source(read.format, FORMATS[read.format].title, read.name, read.backlog), read.path
        if path is None:
            return source
        backlog = _narrowed(read.backlog, read.asked) if read.backlog.folder else read.backlog
        own, place = self._inside(path), Path(backlog.folder or path)
        beside = (path.with_name(each) for each in backlog.context)
        return replace(
            source,
            backlog=backlog,
            place=self._inside(place) or str(place),
            is_whole=len(backlog.items) == len(read.backlog.items),
            files={item.key: self._inside(Path(item.file)) if item.file else own for item in backlog.items},
            context=tuple(filter(None, (self._inside(each) for each in beside if each.is_file()))),
        )

    def _inside(self, path: Path) -> str:
        """Its path in the repository, if it has one."""
        return storable(path.relative_to(self._root).as_posix()) if path.is_relative_to(self._root) else ""


def _narrowed(backlog: Backlog, asked: set[Path]) -> Backlog:
    """To the files that were asked for, and those that they name."""
    files, folders = set(map(str, asked)), tuple(f"{path}{os.sep}" for path in asked if path.is_dir())
    chosen = [item for item in backlog.items if item.file in files or item.file.startswith(folders)]
    named = {key for item in chosen for key in (*item.after, item.parent)} - {item.key for item in chosen}
    rest = [item for item in backlog.items if item.key in named]
    return replace(backlog, items=chosen + [replace(i, state="elsewhere") if i.state == "open" else i for i in rest])


def _refuse_unknown(document: Document) -> None:
    text, suffix = document.text, document.path.suffix.lower() if document.path else ""
    is_marked = bool(front_matter.FENCED.match(text)) or (not suffix and text.lstrip().startswith("#"))
    is_list_without_items = (
        todo_md.is_named_so(document) if suffix == ".txt" else todo_md.has_a_lists_name(document) and not is_marked
    )
    if text.strip() and (document.is_json or is_list_without_items or not (suffix in _TEXT or is_marked)):
        titles = ", ".join(each.title for name, each in FORMATS.items() if name != CHECKLIST)
        hints = [f"Towpath reads tickets and checklists in Markdown, and the backlogs of {titles}."]
        hints += ["To queue its text as one ticket, add --split none."] * (not document.is_json)
        raise UserError(f"{document.name} is in no format that Towpath knows.", *hints)


def _ambiguous(document: Document) -> UserError:
    lines = []
    splits: tuple[Split, ...] = ("items", "headings")
    for split in splits:
        document.split = split
        titles = [f"“{one_line(item.title, 40)}”" for item in todo_md.read(document).items if item.state == "open"]
        lines.append(f"  --split {split:9} {count(len(titles), 'ticket')}" + f": {listed(titles, 2)}" * bool(titles))
    return UserError(
        f"{document.name} could be one ticket or many, so nothing was added.",
        "Say which with one of these. Add --dry-run to see every ticket first.",
        *lines,
        f"  --split {'none':9} 1 ticket: the whole file",
    )
