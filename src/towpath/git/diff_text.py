"""Readings of a diff's text: its identity, whether it is only comments, and its conflict markers."""

import hashlib
import re
from collections.abc import Iterable

# Git always puts a label after these. A row of equals signs alone may underline a heading.
_MARKER = re.compile(rb"(?:<{7,}|>{7,}|\|{7,}) [^\s<>|][^\n]*(?<![<>|\s])\s*")
_HASH = (b"#",)
_SLASH = (b"//", b"/*", b"* ", b"*/")
_COMMENT_MARKS: dict[str, tuple[bytes, ...]] = {
    **dict.fromkeys(["py", "pyi", "sh", "bash", "rb", "pl", "r", "toml", "yml", "yaml", "tf", "ex", "exs"], _HASH),
    **dict.fromkeys(["c", "h", "cc", "cpp", "hpp", "cs", "java", "kt", "scala", "swift", "go", "rs", "php"], _SLASH),
    **dict.fromkeys(["js", "jsx", "mjs", "cjs", "ts", "tsx", "css", "scss", "dart", "zig", "proto"], _SLASH),
    **dict.fromkeys(["sql", "lua", "hs"], (b"--",)),
    **dict.fromkeys(["html", "xml", "vue", "svelte", "md"], (b"<!--",)),
}
_DEFAULT_MARKS = (b"# ", b"// ")


def is_marker(line: bytes) -> bool:
    return _MARKER.fullmatch(line) is not None


def are_in(lines: Iterable[bytes]) -> bool:
    return any(map(is_marker, lines))


def is_comment(path: str, text: bytes) -> bool:
    """`text` is a whole line, stripped."""
    marks = _COMMENT_MARKS.get(path.rsplit(".", 1)[-1].lower(), _DEFAULT_MARKS)
    return text.startswith(marks) or (text == b"*" and marks is _SLASH)


class DiffSummary:
    """Fed one file's diff at a time."""

    def __init__(self) -> None:
        self._digest = hashlib.sha256()
        self._files = 0
        self._comments = 0
        self._code = False
        self.lines: int | None = 0  # added and removed; None once there is a change to a file that is not text
        self.with_markers: dict[str, None] = {}

    def add(self, path: str, lines: Iterable[bytes], *, appended: bool) -> None:
        """Line numbers never count. In an append-only file the neighbouring lines do not either."""
        self._files += 1
        in_hunk = False
        blobs, header = b"", []
        for line in lines:
            if line.startswith(b"@@"):
                in_hunk = True
                self._digest.update(b"" if appended else b"@@\n")
            elif not in_hunk and line.startswith(b"index "):
                blobs = line
            elif not in_hunk:
                header.append(line)
                if not appended or not re.match(rb"new file mode 100644|--- ", line):
                    self._digest.update(line + b"\n")
            elif line[:1] in (b"+", b"-"):
                self._digest.update(line + b"\n")
                if line[:1] == b"+" and is_marker(line[1:]):
                    self.with_markers[path] = None
                self.lines = None if self.lines is None else self.lines + 1
                text = line[1:].strip()
                is_code = bool(text) and not is_comment(path, text)
                self._comments += bool(text) and not is_code
                self._code |= is_code
            elif not appended:
                self._digest.update(line + b"\n")
        if not in_hunk:  # a binary file, or a change of mode
            self._digest.update(blobs)
            self._code = True
            self.lines = None if any(line.startswith(b"Binary") for line in header) else self.lines

    @property
    def identity(self) -> str:
        return self._digest.hexdigest()[:40] if self._files else ""

    @property
    def comments_only(self) -> bool:
        return self._comments > 0 and not self._code
