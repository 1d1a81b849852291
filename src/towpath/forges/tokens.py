"""Finding the token for one forge, and no other secret."""

import os
import re
import subprocess

from towpath.forges.address import Address, is_github_cloud, is_loopback, kind_by_name, parse
from towpath.model import UserError

_VARIABLE = re.compile(r"[A-Z_][A-Z0-9_]*")
_GITHUB_CLOUD = ("GH_TOKEN", "GITHUB_TOKEN")
_USUAL = {
    "github": ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", *_GITHUB_CLOUD),
    "gitlab": ("GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN", "GL_TOKEN"),
    "gitea": ("GITEA_TOKEN", "FORGEJO_TOKEN"),
}
# The forges' own programs read these to learn which host the usual variables are for.
_HOST_VARIABLES = {
    "github": ("GH_HOST", "GITHUB_SERVER_URL"),
    "gitlab": ("GITLAB_HOST", "CI_SERVER_URL"),
    "gitea": ("GITEA_SERVER_URL",),
}


def find(address: Address, stated: str, vouched: str) -> str:
    """`stated` is the variable that towpath.toml names; the person's git settings may have `vouched` for it.

    `vouched` alone is never read: agents would inherit it, since only `stated` and the usual ones are kept from them.
    """
    if stated and stated != vouched and not _may_name(address, stated):
        if not _VARIABLE.fullmatch(stated):  # it may be the token itself, so it is not repeated
            raise UserError(
                "token_env under [forge] is not a variable's name.", "Name the variable that has the token."
            )
        raise UserError(
            f"towpath.toml would send {stated} to {address.host}, and by its name that is no token for this forge.",
            f"If it is one:  git config towpath.tokenEnv {stated}",
        )
    names = [stated] if stated else [name for name in _USUAL[address.kind] if _is_for(address, name)]
    token = next(filter(None, (os.environ.get(name, "").strip() for name in names)), "")
    asks_gh = address.kind == "github" and not stated
    token = token or (_from_gh(address.host) if asks_gh else "")
    if not (token or stated) and _VARIABLE.fullmatch(vouched):
        raise UserError(
            f"There is no token for {address.host}: towpath.tokenEnv allows {vouched}, but does not choose it.",
            f'Set token_env = "{vouched}" under [forge], which also keeps it from agents.',
        )
    if not token:
        variable = names[0] if names and names[0].isupper() else "the variable that token_env under [forge] names"
        login = f", or:  gh auth login --hostname {address.host}" if asks_gh else "."
        raise UserError(f"There is no token for {address.host}.", f"Put one in {variable}{login}")
    if not re.fullmatch(r"[!-~]+", token):
        raise UserError(f"The token for {address.host} has spaces or odd characters in it.", "Copy it again.")
    return token


def _may_name(address: Address, name: str) -> bool:
    if is_loopback(address.host):
        return True
    if any(name in names for names in _USUAL.values()):
        return name in _USUAL[address.kind] and _is_for(address, name)
    words = set(name.split("_"))
    kind = "github" if "GH" in words else kind_by_name(name)
    return bool(words & {"TOKEN", "PAT"}) and (kind == address.kind or (kind is None and "FORGE" in words))


def _is_for(address: Address, name: str) -> bool:
    values = filter(None, map(os.environ.get, _HOST_VARIABLES[address.kind]))
    hosts = [parse(value if "://" in value else f"https://{value}").host for value in values]
    if is_loopback(address.host):
        return True
    if name in _GITHUB_CLOUD:
        return is_github_cloud(address.host) or address.host in hosts
    if address.kind == "github":
        return not is_github_cloud(address.host)
    return not hosts or address.host in hosts


def _from_gh(host: str) -> str:
    try:
        done = subprocess.run(
            ["gh", "auth", "token", "--hostname", host], stdin=subprocess.DEVNULL, capture_output=True, timeout=10
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else done.stdout.decode("utf-8", "replace").strip()
