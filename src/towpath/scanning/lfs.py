"""Git LFS commits a pointer, and a push uploads the file that it points to."""

import re

from towpath.git import Repo
from towpath.model import UserError

_POINTER = re.compile(rb"version https://git-lfs\.github\.com/spec/v1\noid sha256:([0-9a-f]{64})\nsize \d+\n")
_MOST_READ = 64_000_000


def is_in_use(repo: Repo) -> bool:
    return (repo.common_dir / "lfs" / "objects").is_dir()


def is_pointer(data: bytes) -> bool:
    return _POINTER.fullmatch(data) is not None


def resolved(repo: Repo, data: bytes) -> bytes:
    """The file, if `data` points to one that is here. One that is not here cannot leave from here."""
    if not (pointer := _POINTER.fullmatch(data)):
        return data
    name = pointer[1].decode()
    try:
        with (repo.common_dir / "lfs/objects" / name[:2] / name[2:4] / name).open("rb") as file:
            return file.read(_MOST_READ)
    except FileNotFoundError:
        return data
    except OSError as error:
        raise UserError(f"Cannot scan the LFS object {name[:10]}: {error.strerror}.", kind="unmeasured") from None
