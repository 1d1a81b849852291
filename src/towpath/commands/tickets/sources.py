"""Reads what `add --from` names: ticket files and backlogs, in files, in folders or on standard input."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from towpath.backlogs import front_matter, marking, registry, todo_md
from towpath.backlogs.format import Document
from towpath.backlogs.item import MOST_BYTES, MOST_ITEMS, Backlog, Split, too_large
from towpath.backlogs.registry import CHECKLIST, FORMATS
from towpath.commands.project import Project
from towpath.commands.tickets import backlog_tickets, ticket_files
from towpath.commands.tickets.backlog_tickets import Source
from towpath.commands.tickets.batch import Batch
from towpath.model import Request, UserError, count, listed, one_line, plain, replace, storable
from towpath.system.files import text_of

_TEXT = (".md", ".markdown", ".txt")


def read(project: Project, paths: Sequence[Path], split: Split | None, write_back: bool | None) -> Batch:
    reader = _Reader(project.repo.here, split)
    found = [each for path in dict.fromkeys(paths) for each in reader.read(path)]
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


class _Reader:
    def __init__(self, root: Path, split: Split | None) -> None:
        self._root, self._split = root.resolve(), split
        self._seen: set[Path] = set()
        self._folders: dict[Path, Backlog] = {}  # of the backlogs that are folders, by each of their files
        self.remarks: list[str] = []

    def read(self, path: Path) -> Iterator[Request | Source]:
        if str(path) == "-":
            text = text_of(sys.stdin.buffer.read(MOST_BYTES + 1), "standard input", MOST_BYTES)
            yield self._file(Document(text, None, self._split), is_alone=True)
        elif not path.exists():
            raise UserError(f"{path} does not exist.", "Name a ticket file, a backlog or a folder.")
        elif path.is_dir():
            yield from self._folder(path)
        elif (real := path.resolve()) not in self._seen:
            self._seen.add(real)
            yield self._file(Document.at(path, self._split), is_alone=True)

    def _folder(self, folder: Path) -> Iterator[Request | Source]:
        """A folder that holds another tool's backlog is that backlog: the rest is its background."""
        found, covered = [], set()
        for path in dict.fromkeys(registry.candidates(folder)):
            if path.parent in covered:
                continue
            name = registry.format_of(document := Document.at(path, self._split))
            if name and name != CHECKLIST:
                found.append(source := self._source(name, document, folder))
                covered |= {path.parent} if source.backlog.folder else set()
        if not found:
            for path in ticket_files.files_in(folder):
                yield self._file(Document.at(path, self._split), is_alone=False)
            return
        names = {source.name for source in found} | {str(folder / each) for s in found for each in s.backlog.context}
        rest = [path.name for path in sorted(folder.glob("*.md")) if str(path) not in names and folder not in covered]
        if rest := [name for name in rest if name.lower() != "readme.md"]:
            self.remarks.append(storable(f"{folder} holds a backlog, so these files were not read: {listed(rest)}."))
        yield from {(source.format, source.place): source for source in found}.values()

    def _file(self, document: Document, *, is_alone: bool) -> Request | Source:
        """A file of a folder that describes its work in prose is a ticket, whatever boxes follow."""
        if self._split == "none" and not document.is_json:
            return ticket_files.request_from(plain(document.text), document.path)
        name = registry.format_of(document)
        if name == CHECKLIST and not (is_alone or todo_md.is_named_so(document)) and document.outline.has_prose:
            name = None
        if name is None and self._split and is_alone and document.outline.entries:
            name = CHECKLIST
        if name is None:
            _refuse_unknown(document)
            return ticket_files.request_from(plain(document.text), document.path)
        if name == CHECKLIST and not self._split:
            raise _ambiguous(document)
        if name != CHECKLIST and self._split:
            self.remarks.append(f"{document.name} is in the format of {FORMATS[name].title}, so --split has no effect.")
        return self._source(name, document, document.path)

    def _source(self, name: str, document: Document, asked: Path | None) -> Source:
        path = document.path and document.path.resolve()
        backlog = (path and self._folders.get(path)) or FORMATS[name].read(document)
        if len(backlog.items) > MOST_ITEMS:
            raise too_large(document.name, MOST_ITEMS, "items")
        if path is None or asked is None:
            return Source(name, FORMATS[name].title, document.name, backlog)
        shown, place = document.name, Path(backlog.folder or path)
        if backlog.folder:
            if path not in self._folders:
                self._folders |= {Path(item.file): backlog for item in backlog.items}
            shown, backlog = storable(str(asked)), _narrowed(backlog, asked.resolve())
        own = self._inside(path)
        files = {item.key: self._inside(Path(item.file)) if item.file else own for item in backlog.items}
        beside = (path.with_name(each) for each in backlog.context)
        context = tuple(filter(None, (self._inside(each) for each in beside if each.is_file())))
        return Source(name, FORMATS[name].title, shown, backlog, self._inside(place) or str(place), files, context)

    def _inside(self, path: Path) -> str:
        """Its path in the repository, if it has one."""
        return storable(path.relative_to(self._root).as_posix()) if path.is_relative_to(self._root) else ""


def _narrowed(backlog: Backlog, asked: Path) -> Backlog:
    """To the files that were asked for, and those that they name."""
    chosen = [item for item in backlog.items if Path(item.file).is_relative_to(asked)]
    keys = {item.key for item in chosen}
    named = {key for item in chosen for key in (*item.after, item.parent)} - keys
    rest = [item for item in backlog.items if item.key in named]
    return replace(backlog, items=chosen + [replace(i, state="elsewhere") if i.state == "open" else i for i in rest])


def _refuse_unknown(document: Document) -> None:
    text, suffix = document.text, document.path.suffix.lower() if document.path else ""
    is_marked = bool(front_matter.FENCED.match(text)) or (not suffix and text.lstrip().startswith("#"))
    is_list_without_items = suffix == ".txt" and todo_md.is_named_so(document)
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
