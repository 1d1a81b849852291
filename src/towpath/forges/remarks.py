"""What people wrote on a forge, and how Towpath knows its own comments again."""

import hashlib
import re
from collections.abc import Callable, Iterable, Sequence

from towpath.model import Record, plain
from towpath.model.forge import Remark

_NO_REQUEST = re.compile(
    r"(?is)\s*(?:/[\w-]+(?:\s.*)?|@(?!towpath).*|\W*"
    r"|(?:lgtm|looks good|thanks?|ship it|\+1)(?!.*\b(?:but|please|fix|nit|should|could|can|except|though|just)\b).*)"
)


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


def of_author(posts: Iterable[Post], author: str, can_write: Callable[[str], bool]) -> list[Remark]:
    """With their own token a person is the pull request's author, and can say what they want only in a comment.

    Praise, words to someone else or to a bot, and Towpath's own words ask nothing of the builder.
    """
    own = (post for post in posts if post.author == author and "<!-- towpath:" not in post.text)
    asking = [post for post in own if not _NO_REQUEST.fullmatch(post.text)]
    return [Remark(f"comment-{p.id}", author, plain(p.text).strip(), stands=False) for p in asking if can_write(author)]


def marked(text: str, key: str) -> str:
    return f"{text}\n\n{_marker(key)}"


def was_said(notes: Iterable[Post], key: str, me: str) -> bool:
    """Anyone can copy a marker, so only our own comments count, where the token can tell whose it is."""
    return any(_marker(key) in note.text and me in ("", note.author) for note in notes)


def _marker(key: str) -> str:
    return f"<!-- towpath:{hashlib.sha256(key.encode('utf-8', 'replace')).hexdigest()[:24]} -->"
