"""The folders of a checkout that `setup` installed as copies, so that an edit there does not reach the environment."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

import msgspec

from towpath.git import Git
from towpath.model import storable
from towpath.system.files import read_record, read_small


class _Origin(msgspec.Struct):
    """The `direct_url.json` that Python's installers write."""

    url: str
    dir_info: dict[str, bool] = {}


def _python(top: Path, made: Iterable[str]) -> Iterator[Path]:
    for folder in (top / entry for entry in made if entry.endswith("/")):
        for file in folder.glob("lib/*/site-packages/*.dist-info/direct_url.json"):
            origin = read_record(file, _Origin)
            if origin and origin.url.startswith("file:") and not origin.dir_info.get("editable"):
                yield Path(unquote(urlsplit(origin.url).path))


def _node(top: Path, made: Iterable[str]) -> Iterator[Path]:
    """pnpm and Yarn copy a `file:` dependency."""
    if any("node_modules" in entry for entry in made):
        for manifest in (top / name for name in Git(top).fields("ls-files", "-z", ":(glob)**/package.json")):
            yield from (manifest.parent / path for path in re.findall(r'"file:([^"]+)"', read_small(manifest)))


def copied(top: Path, made: Iterable[str]) -> tuple[str, ...]:
    """From the root, which is itself an empty string."""
    root = Path(os.path.realpath(top))
    found = {Path(os.path.realpath(path)) for path in (*_python(top, made), *_node(top, made))}
    return tuple(
        sorted(storable("/".join(path.relative_to(root).parts)) for path in found if path.is_relative_to(root))
    )
