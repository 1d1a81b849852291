"""Asking a host, with no token, which forge it is."""

from towpath.forges.address import Kind, ParsedUrl, parse
from towpath.forges.forge import ForgeGarbled, ForgeRefused
from towpath.forges.http import Api

# A path that only this forge has, a key in its answer, and words with which it turns a stranger away.
_SIGNS: dict[Kind, tuple[str, str, str]] = {
    "gitea": ("/api/v1/version", "version", "signed in user"),
    "gitlab": ("/api/v4/version", "version", "401 Unauthorized"),
    "github": ("/api/v3/meta", "verifiable_password_authentication", "Must authenticate"),
}


def identify(remote: ParsedUrl, site: ParsedUrl, kind: Kind | None, timeout: float) -> tuple[Kind, ParsedUrl] | None:
    """The kind and root of the forge, which may lie under any leading part of the remote's path."""
    folders = remote.path.split("/")[:-2] if remote.is_web and not site.path else []
    for depth in range(len(folders) + 1):
        root = "/".join([site.url, *folders[:depth]])
        api = Api(root, "", timeout=timeout)
        for candidate in [kind] if kind else _SIGNS:
            if _answers_as(api, candidate):
                return candidate, parse(root)
    return None


def _answers_as(api: Api, kind: Kind) -> bool:
    path, key, rebuff = _SIGNS[kind]
    try:
        return key in api.get(path, dict[str, object])
    except ForgeGarbled:
        return False
    except ForgeRefused as refusal:
        return rebuff in refusal.said
