"""The remotes that count as another copy, and what each of them holds."""

import hashlib
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import msgspec

from towpath.git import NETWORK_TIMEOUT, GitFailed, encode
from towpath.model import storable
from towpath.system.files import make_private, read_record, read_small, write_atomically
from towpath.unsaved import remote_policy as rules
from towpath.unsaved.remote_policy import Look
from towpath.unsaved.repository import Repository, lines, rows

_CLONED = re.compile(r"0+ \w+ .*> (\d+) [-+]\d+\tclone: from ")
_FETCHED = re.compile(r"(?m)^(\w+)\t[\w-]*\t(tag )?'(.+)' of (.+)$")
_WORTH_FETCHING = ("refs/heads/", "refs/tags/", "refs/towpath/", "refs/notes/")


class Received(NamedTuple):
    at: float
    refs: dict[str, str]


def _received(common_dir: Path, name: str, url: str) -> Iterator[Received]:
    """Git keeps no tracking refs for tags and their like, but it leaves two traces. The older comes first."""
    with suppress(OSError):
        yield from _by_the_clone(common_dir, name)
    with suppress(OSError):
        yield _by_the_last_fetch(common_dir / "FETCH_HEAD", url)


def _by_the_clone(common_dir: Path, name: str) -> Iterator[Received]:
    """A clone writes what it got to packed-refs. Once anything has rewritten that, local tags may be in it too."""
    file = common_dir / "packed-refs"
    cloned, written = _CLONED.match(read_small(common_dir / "logs/HEAD")), file.stat().st_mtime
    log = (
        common_dir / f"logs/refs/remotes/{name}/HEAD"
    )  # written just after it, while the logs' own time is from before
    is_before_log = len(read_small(log).splitlines()) == 1 and written <= log.stat().st_mtime
    if cloned and (written < int(cloned[1]) + 1 or (is_before_log and _CLONED.match(read_small(log)))):
        text = file.read_bytes().decode("utf-8", "surrogateescape")
        if f" refs/remotes/{name}/" in text and " refs/heads/" not in text:
            yield Received(written, {ref: id for id, ref in re.findall(r"(?m)^(\w+) (refs/tags/.+)$", text)})


def _by_the_last_fetch(file: Path, url: str) -> Received:
    """Git writes the URL there without its login and its `.git`."""
    shown = re.sub(r"^(\w+://)?[^/@]*@", r"\1", url).rstrip("/").removesuffix(".git")
    rows = [row for row in _FETCHED.findall(read_small(file)) if row[3] == shown]
    refs = {f"refs/tags/{ref}" if is_tag else ref: id for id, is_tag, ref, _ in rows}
    return Received(file.stat().st_mtime, {ref: id for ref, id in refs.items() if re.match("refs/(?!towpath/)", ref)})


class Remote(NamedTuple):
    name: str
    holds: dict[str, str]  # by the names that the refs have there
    caches: dict[str, str]  # a ref here -> the one there that it stands for
    head: str = ""
    fetched_at: float | None = None
    is_fresh: bool = False
    on_this_disk: bool = False
    discounted: str = ""  # why it is no other copy
    problem: str = ""


def read(repository: Repository, looks: Path, *, fetch: bool) -> list[Remote]:
    """`looks` is the folder where the remotes' answers are kept."""
    urls: dict[str, list[str]] = {}
    for row in rows(repository.git.out("remote", "-v")):
        if match := re.fullmatch(r"(.+?)\t(.+) \((?:fetch|push)\)(?: \[.*\])?", row):
            urls.setdefault(match[1], []).append(match[2])
    return [_read_one(repository, name, urls, looks, fetch) for name in urls]


def _read_one(repository: Repository, name: str, urls: dict[str, list[str]], looks: Path, fetch: bool) -> Remote:
    folders = [folder for url in urls[name] if (folder := _folder_of(repository, url))]
    caches = _caches(repository, name, [other for other in urls if other.startswith(f"{name}/")])
    if reason := next(filter(None, (_why_no_copy(repository, folder) for folder in folders)), ""):
        return Remote(name, {}, caches, discounted=reason)
    cached = {there: repository.refs[here] for here, there in caches.items()}
    file = looks / _digest(f"{repository.common_dir}\0{name}")
    url = _digest(urls[name][0])  # it may hold a password
    look, problem = None, ""
    if fetch:
        try:
            look = _look(repository, name, url, cached)
            _keep(file, look)
        except GitFailed as error:
            problem = error.cause
    elif folders and not _git_dir_at(folders[0]):
        problem = f"there is no repository at {folders[0]} any more"
    is_fresh = look is not None
    look = look or _recall(file, url)
    refspecs, fetched_at = repository.config.get(f"remote.{name}.fetch", []), _fetched_at(repository, name)
    is_overtaken = bool(look and not is_fresh and fetched_at and fetched_at > look.at)
    holds = rules.believed(cached, look, fetched_since=refspecs if is_overtaken else ())
    if look and not is_fresh:  # no ref keeps what a look fetched, so git may have pruned it
        present = repository.resolve_all(holds[there] for there in cached if there in holds)
        holds |= {there: cached[there] for there in cached if there in holds and holds[there] not in present}
    for trace in _received(repository.common_dir, name, urls[name][0]):
        if look is None or (not is_fresh and trace.at > look.at):
            holds |= {ref: id for ref, id in trace.refs.items() if ref not in cached}
    pointer = repository.refs.get(f"refs/remotes/{name}/HEAD", "")
    head = (look.head if look else "") or caches.get(pointer, "")
    is_near = any(_same_disk(folder, repository.common_dir) for folder in folders)
    latest = max(fetched_at or 0, look.at if look else 0) or None
    return Remote(name, holds, caches, head, latest, is_fresh, is_near, problem=problem)


def _caches(repository: Repository, name: str, longer_names: list[str]) -> dict[str, str]:
    patterns = rules.cache_patterns(name, repository.config.get(f"remote.{name}.fetch", []))
    theirs = tuple(f"{space}/{other}/" for other in longer_names for space in ("refs/remotes", "refs/towpath/pushed"))
    found = {}
    for ref, target in repository.refs.items():
        is_cache = ref.startswith(("refs/remotes/", "refs/towpath/pushed/")) and not ref.startswith(theirs)
        if is_cache and not target.startswith("refs/"):
            names = (rules.translate(ref, here, there) for there, here in patterns)
            if there := next(filter(None, names), None):
                found[ref] = rules.canonical(there)
    return found


def _look(repository: Repository, name: str, url: str, cached: dict[str, str]) -> Look:
    """Only objects are fetched. No ref is written, so nothing can collide with another fetch, or a push's lease."""
    git, began = repository.online, time.time()
    answer = git.run("ls-remote", "--symref", "--", name, timeout=NETWORK_TIMEOUT).stdout
    listed = [row.split("\t") for row in rows(answer.decode("utf-8", "surrogateescape"))]
    head = next((value[5:] for value, ref in listed if ref == "HEAD" and value.startswith("ref: ")), "")
    refs = {ref: value for value, ref in listed if ref.startswith("refs/") and not value.startswith("ref: ")}
    present = repository.resolve_all(refs.values())
    wanted = [r for r in refs if refs[r] not in present and r.startswith(_WORTH_FETCHING) and not r.endswith("^{}")]
    if wanted:
        options = ("-q", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap=")
        git.run("fetch", *options, "--stdin", "--", name, stdin=lines(wanted), timeout=NETWORK_TIMEOUT)
    useful = {rules.canonical(r): v for r, v in refs.items() if v in present or r.startswith(_WORTH_FETCHING)}
    return Look(url, began, useful, cached, head)


def _keep(file: Path, look: Look) -> None:
    refs, caches = ({storable(ref): value for ref, value in group.items()} for group in (look.refs, look.caches))
    with suppress(OSError):  # a repository that cannot be written to can still be judged
        make_private(file.parent.parent)
        file.parent.mkdir(exist_ok=True)
        write_atomically(file, msgspec.json.encode(Look(look.url, look.at, refs, caches, storable(look.head))))


def _recall(file: Path, url: str) -> Look | None:
    look = read_record(file, Look)
    return look if look and look.url == url else None


def _digest(text: str) -> str:
    return hashlib.sha256(encode(text)).hexdigest()[:20]


def _fetched_at(repository: Repository, name: str) -> float | None:
    """A failed fetch leaves FETCH_HEAD empty. A clone leaves none, but starts the log of the remote's HEAD."""
    common = repository.common_dir
    times = []
    for path in (
        common / "FETCH_HEAD",
        *common.glob("worktrees/*/FETCH_HEAD"),
        common / f"logs/refs/remotes/{name}/HEAD",
    ):
        with suppress(OSError):
            if (stats := path.stat()).st_size:
                times.append(stats.st_mtime)
    return max(times, default=None)


def _folder_of(repository: Repository, url: str) -> Path | None:
    if url.startswith("file://"):
        return Path("/" + unquote(url.removeprefix("file://")).partition("/")[2])
    if ":" in url.split("/", 1)[0]:
        return None
    return Path(os.path.realpath(repository.git.folder / os.path.expanduser(url)))


def _git_dir_at(folder: Path) -> Path | None:
    choices = (folder / ".git", folder, Path(f"{folder}.git/.git"), Path(f"{folder}.git"))
    return next((path for path in choices if os.path.isfile(path) or os.path.isfile(path / "HEAD")), None)


def _same_disk(one: Path, other: Path) -> bool:
    try:
        return os.stat(_git_dir_at(one) or one).st_dev == os.stat(other).st_dev
    except OSError:
        return False


def _why_no_copy(repository: Repository, folder: Path) -> str:
    """A bare repository is taken for a server, wherever it is, unless it would be lost together with this one."""
    git_dir, own = _git_dir_at(folder), repository.common_dir.resolve()
    if git_dir is None or not _same_disk(folder, own):
        return ""
    git_dir = git_dir.resolve()
    if git_dir == own:
        return "it is this very repository"
    if git_dir.is_relative_to(own) or (repository.top and git_dir.is_relative_to(repository.top)):
        return "it is inside this repository"
    if not re.search(r"(?mi)^\s*bare\s*=\s*(true|yes|on|1)", read_small(git_dir / "config")):
        return "it is a checkout or a file on this same disk"
    lenders = rows(read_small(git_dir / "objects/info/alternates"))
    if any((git_dir / "objects" / lender).resolve() == own / "objects" for lender in lenders):
        return "it borrows its objects from this repository"
    return ""
