"""What people wrote on a forge, and how Towpath knows its own comments again."""

import hashlib
from collections.abc import Callable, Iterable, Sequence

from towpath.model import Record, plain
from towpath.model.forge import Remark


class Post(Record, frozen=True):
    id: str
    author: str
    text: str


def thread(notes: Sequence[Post], path: str, line: int | None, can_write: Callable[[str], bool]) -> list[Remark]:
    """An unresolved thread as one remark, or as none if only people without write access spoke."""
    trusted = [note for note in notes if can_write(note.author)]
    if not trusted:
        return []
    text = trusted[0].text if len(trusted) == 1 else "\n\n".join(f"{note.author}: {note.text}" for note in trusted)
    where = f"Line {line}: " if line else ""
    return [Remark(f"thread-{trusted[-1].id}", trusted[0].author, plain(where + text), plain(path))]


def request_for_changes(note: Post) -> Remark:
    return Remark(f"review-{note.id}", note.author, plain(note.text).strip() or "Changes were requested.")


def marked(text: str, key: str) -> str:
    return f"{text}\n\n{_marker(key)}"


def was_said(notes: Iterable[Post], key: str, me: str) -> bool:
    """Anyone can copy a marker, so only our own comments count, where the token can tell whose it is."""
    return any(_marker(key) in note.text and me in ("", note.author) for note in notes)


def _marker(key: str) -> str:
    return f"<!-- towpath:{hashlib.sha256(key.encode('utf-8', 'replace')).hexdigest()[:24]} -->"
