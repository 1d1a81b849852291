"""From a repository and its settings to a client of its forge. The HTTP library is loaded only once one is needed."""

import os
import re
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import get_args

from towpath.forges import address, tokens
from towpath.forges.address import Address, Kind, ParsedUrl
from towpath.forges.forge import Forge
from towpath.git import Repo
from towpath.model import Settings, UserError

# It stands in for the person's helpers and asks them first. Beside them, git would have them store the token.
_HELPER = (
    '!f() {{ test "$1" = get || return 0; {{ echo url={url}; cat; }} |'
    " GIT_CONFIG_COUNT={count} GIT_TERMINAL_PROMPT=0 git credential fill 2>/dev/null ||"
    ' printf "username={user}\\npassword=%s\\n" "$TOWPATH_FORGE_TOKEN"; }}; f'
)


def connect(repo: Repo, settings: Settings, *, timeout: float = 30) -> Forge:
    """Raises ForgeDown if the host had to be asked what it is, and gave no answer."""
    return client(repo, settings, find(repo, settings, timeout=timeout), timeout=timeout)


def client(repo: Repo, settings: Settings, where: Address, *, timeout: float = 30) -> Forge:
    with _with_alias_hints(repo, settings):
        token = _token(repo, settings, where)
    from towpath.forges.gitea.client import Gitea
    from towpath.forges.github.client import GitHub
    from towpath.forges.gitlab.client import GitLab

    clients: dict[Kind, Callable[[Address, str, float], Forge]] = {"gitea": Gitea, "github": GitHub, "gitlab": GitLab}
    return clients[where.kind](where, token, timeout)


def find(repo: Repo, settings: Settings, *, timeout: float = 30) -> Address:
    remote, site, kind = _read(repo, settings)
    # On GitLab only the server can tell a sub-path from a group.
    is_ambiguous = kind == "gitlab" and remote.is_web and remote.path.count("/") > 1 and site.host != "gitlab.com"
    with _with_alias_hints(repo, settings):
        if kind is None or (is_ambiguous and not (settings.forge.url or settings.forge.repo)):
            from towpath.forges.probe import identify

            kind, site = identify(remote, site, kind, timeout) or (kind, site)
        if kind is None:
            raise UserError(
                f"Cannot tell which forge {site.host} is.", 'Set kind = "github", "gitlab" or "gitea" under [forge].'
            )
    return address.locate(remote, site, kind, settings.forge)


def alias_hints(repo: Repo, settings: Settings) -> tuple[str, ...]:
    """For a forge that has no token or gives no answer, where its name was taken from an ssh remote."""
    remote, site, _ = _read(repo, settings)
    if site.host != remote.host or not address.may_be_alias(remote):
        return ()
    return (f"If {remote.host} is an ssh alias, name the real host:  git config towpath.forgeUrl https://HOST",)


@contextmanager
def _with_alias_hints(repo: Repo, settings: Settings) -> Iterator[None]:
    try:
        yield
    except UserError as problem:
        hints = alias_hints(repo, settings)
        is_likely = not re.fullmatch(r".+\.([a-z]+|\d+)", _read(repo, settings)[0].host)  # no real host is so named
        problem.hints = (*hints, *problem.hints) if is_likely else (*problem.hints, *hints)
        raise


def may_have_token(repo: Repo) -> bool:
    """Whether it is worth asking the remote's host anything, where there are no settings yet."""
    with suppress(UserError):
        _, site, known = _read(repo, Settings())
        for kind in [known] if known else get_args(Kind):
            with suppress(UserError):
                return bool(_token(repo, Settings(), Address(kind, site.url, "")))
    return False


def git_environment(repo: Repo, settings: Settings) -> dict[str, str]:
    """Variables that let git use the token for this one remote, when the person has no credentials for it."""
    try:
        remote, site, kind = _read(repo, settings)
        is_same_host = remote.site == site.site or (address.is_loopback(remote.host) and address.is_loopback(site.host))
        if not (kind and remote.is_web and is_same_host):
            return {}
        token = _token(repo, settings, address.locate(remote, site, kind, settings.forge))
        first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    except (UserError, ValueError):
        return {}
    user = "oauth2" if kind == "gitlab" else "x-access-token"
    helper = _HELPER.format(url=shlex.quote(remote.url), count=first, user=user)
    variables = {"TOWPATH_FORGE_TOKEN": token, "GIT_CONFIG_COUNT": str(first + 2)}
    for place, value in enumerate(("", helper), first):
        variables |= {f"GIT_CONFIG_KEY_{place}": f"credential.{remote.url}.helper", f"GIT_CONFIG_VALUE_{place}": value}
    return variables


def _read(repo: Repo, settings: Settings) -> tuple[ParsedUrl, ParsedUrl, Kind | None]:
    name = settings.remote or repo.default_remote()
    if name not in repo.remotes():
        raise UserError("This repository has no remote, and so no forge.", "Add one:  git remote add origin URL")
    remote = address.parse(repo.git.out("remote", "get-url", "--", name))
    site = address.checked_site(remote, settings.forge.url, repo.git.maybe("config", "towpath.forgeUrl") or "")
    return remote, site, settings.forge.kind or address.kind_by_name(site.host, settings.forge.token_env)


def _token(repo: Repo, settings: Settings, where: Address) -> str:
    return tokens.find(where, settings.forge.token_env, repo.git.maybe("config", "towpath.tokenEnv") or "")
