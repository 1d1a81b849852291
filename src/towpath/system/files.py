"""Towpath's folders and files: people's are read as they save them, and a crash leaves none of ours half written."""

import codecs
import os
import threading
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec
import platformdirs

from towpath.model import UserError
from towpath.model.text import MOST_FILE
from towpath.system import host

T = TypeVar("T")


def private(path: str, flags: int) -> int:
    """An `opener` for files that no other user may read."""
    return os.open(path, flags, 0o600)


def write_atomically(path: Path, data: bytes, *, durable: bool = False, shared: bool = False) -> None:
    """The file is private to the user, unless it is `shared`."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.{threading.get_ident()}")
    try:
        with open(partial, "wb", opener=None if shared else private) as file:
            file.write(data)
            if durable:
                file.flush()
                host.flush(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def read_text(path: Path, most_bytes: int = MOST_FILE) -> str:
    """UTF-8 or UTF-16, with or without a byte-order mark, else Windows-1252; line ends become LF."""
    try:
        with path.open("rb") as file:
            data = file.read(most_bytes + 1)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    return text_of(data, path, most_bytes)


def text_of(data: bytes, path: Path | str, most_bytes: int) -> str:
    if len(data) > most_bytes:
        raise UserError(f"{path} is over {most_bytes:,} bytes, which is too large to be read.")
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
    raise UserError(f"{path} is not a text file.", "Save it as UTF-8.")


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


def read_record(path: Path, kind: type[T], *, binary: bool = False) -> T | None:
    """None if the file is missing or another user's, or a power cut has left it empty or cut."""
    try:
        data = path.read_bytes()
        return msgspec.msgpack.decode(data, type=kind) if binary else msgspec.json.decode(data, type=kind)
    except (FileNotFoundError, NotADirectoryError, PermissionError, msgspec.DecodeError):
        return None


def stat_of(path: str | Path, *, follow: bool = False) -> os.stat_result | None:
    """Of a link itself, unless `follow`. None if there is nothing there that can be read."""
    try:
        return os.stat(path, follow_symlinks=follow)
    except OSError:
        return None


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


def disk_use(folder: Path) -> int:
    found = (stat_of(f"{parent}/{name}") for parent, _, names in os.walk(folder) for name in (".", *names))
    return sum(each.st_blocks * 512 for each in found if each)


def free_bytes(path: Path) -> int:
    """On the disk that holds `path`, or will."""
    stats = os.statvfs(next(folder for folder in (path, *path.parents) if folder.exists()))
    return stats.f_bavail * stats.f_frsize


def make_private(folder: Path) -> None:
    """Make the folder if need be, and close it to other users. Logs and state hold whatever an agent has read."""
    folder.mkdir(mode=0o700, exist_ok=True)
    close_to_others(folder)


def close_to_others(path: Path) -> None:
    with suppress(OSError):  # it is gone or another user's, or its disk keeps no modes
        mode = path.stat().st_mode
        if mode & 0o077:
            path.chmod(mode & 0o7700)


def in_state_folder(name: str) -> Path:
    """A private folder there. The state folder itself may be one that the person shares, like /var/tmp."""
    folder = state_folder() / name
    with suppress(OSError):  # whoever writes there says what is wrong; reading needs no folder
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        make_private(folder)
        if not os.environ.get("TOWPATH_STATE_DIR"):
            close_to_others(folder.parent)
    return folder


def state_folder() -> Path:
    if chosen := os.environ.get("TOWPATH_STATE_DIR"):
        return Path(chosen).resolve()
    return host.state_root().resolve()


def cache_folder() -> Path:
    return platformdirs.user_cache_path("towpath")
