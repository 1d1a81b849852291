"""Reading files as people save them, and writing them so that a crash leaves the old or the new, never half."""

import codecs
import os
import threading
from pathlib import Path

from towpath.model.limits import MOST_FILE
from towpath.model.problem import Problem


def write_atomically(path: Path, data: bytes, *, durable: bool = False) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}.{threading.get_ident()}")
    try:
        with partial.open("wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def read_text(path: Path, most_bytes: int = MOST_FILE) -> str:
    """UTF-8 or UTF-16, with or without a byte-order mark, else Windows-1252; line ends become LF."""
    try:
        with path.open("rb") as file:
            data = file.read(most_bytes + 1)
    except OSError as error:
        raise Problem(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > most_bytes:
        raise Problem(f"{path} is over {most_bytes:,} bytes, which is too large to be read.")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encodings = ["utf-16"]
    elif b"\0" in data[:2]:
        encodings = ["utf-16-be" if data[0] == 0 else "utf-16-le"]
    else:
        encodings = ["utf-8", "cp1252"]
    for encoding in encodings:
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return text.lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")
    raise Problem(f"{path} is not a text file.", "Save it as UTF-8.")


def read_end(path: Path, most_bytes: int) -> str:
    try:
        with path.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - most_bytes))
            return file.read(most_bytes).decode("utf-8", "replace")
    except FileNotFoundError:
        return ""


def read_small(path: str | Path) -> str:
    """One of git's or the kernel's short files, without its last line end. Empty if it cannot be read."""
    try:
        with open(path, "rb") as file:
            return file.read(1 << 20).decode("utf-8", "surrogateescape").rstrip("\r\n")
    except OSError:
        return ""


def names_in(folder: str | Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []


def changed_since(folder: Path, moment: float) -> bool:
    for parent, _, names in os.walk(folder):
        for name in ("", *names):
            try:
                if os.lstat(os.path.join(parent, name)).st_ctime > moment:
                    return True
            except FileNotFoundError:
                return True
            except OSError:
                continue
    return False


def free_bytes(path: Path) -> int:
    """On the disk that holds `path`, or will."""
    stats = os.statvfs(next(folder for folder in (path, *path.parents) if folder.exists()))
    return stats.f_bavail * stats.f_frsize
