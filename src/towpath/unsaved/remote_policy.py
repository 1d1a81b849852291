"""What a remote is believed to hold.

There are two sources. Caches are refs here that git, or Towpath's own pushes, keep in step with a remote's. A look
is the remote's own answer to `--fetch`, with what the caches said at that moment: a cache that has moved since then
is the newer witness, and one that has not is the older.
"""

from collections.abc import Mapping, Sequence

from towpath.model import Record

_FALLBACK = "refs/heads/towpath-saved/"


class Look(Record, frozen=True):
    url: str
    at: float
    refs: dict[str, str]
    caches: dict[str, str]
    head: str = ""


def canonical(ref: str) -> str:
    """Towpath's refs go by one name, even on a remote that takes them only as branches."""
    return f"refs/towpath/{ref.removeprefix(_FALLBACK)}" if ref.startswith(_FALLBACK) else ref


def cache_patterns(remote: str, refspecs: Sequence[str]) -> list[tuple[str, str]]:
    """Pairs of (name there, name here). A mirror fetches into the very refs that people commit to, so those are out."""
    pairs = [(there, here) for there, _, here in (spec.lstrip("+").partition(":") for spec in refspecs)]
    return [
        ("refs/towpath/*", f"refs/towpath/pushed/{remote}/*"),
        *((there, here) for there, here in pairs if here.startswith("refs/remotes/")),
        ("refs/heads/*", f"refs/remotes/{remote}/*"),
    ]


def translate(name: str, source: str, target: str) -> str | None:
    before, star, after = source.partition("*")
    if not star:
        return target if name == source else None
    if name.startswith(before) and name.endswith(after):
        return target.replace("*", name[len(before) : len(name) - len(after)])
    return None


def believed(caches: Mapping[str, str], look: Look | None, *, fetched_since: Sequence[str] = ()) -> dict[str, str]:
    """`fetched_since` has the refspecs of an ordinary fetch made after the look: what that left no cache of is gone."""
    if look is None:
        return dict(caches)
    sources = [spec.lstrip("+").partition(":")[0] for spec in fetched_since if ":refs/remotes/" in spec]
    held = {
        name: target
        for name, target in look.refs.items()
        if name in caches or not (name in look.caches or any(translate(name, source, "-") for source in sources))
    }
    return held | {name: target for name, target in caches.items() if look.caches.get(name) != target}
