"""Which forge and repository a remote's URL means. Nothing here touches the network."""

import ipaddress
import re
from typing import Literal
from urllib.parse import unquote, urlsplit

from towpath.model import Record, UserError, settings

Kind = Literal["github", "gitlab", "gitea"]
NAMES: dict[str, Kind] = {
    "github": "github",
    "ghe": "github",
    "gitlab": "gitlab",
    "gitea": "gitea",
    "forgejo": "gitea",
    "codeberg": "gitea",
}
_WEB_HOSTS = {"ssh.github.com": "github.com", "www.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}
_SCP = re.compile(r"(?:[^/@]*@)?(\[[^]/]+\]|[^/:]+):(?!:|//)(.*)")


class ParsedUrl(Record, frozen=True):
    """A URL without its credentials. A local path has no scheme and no host."""

    scheme: str = ""
    host: str = ""
    port: int | None = None
    path: str = ""

    @property
    def is_web(self) -> bool:
        return self.scheme in ("http", "https")

    @property
    def site(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}{f':{self.port}' if self.port else ''}" if self.is_web else f"https://{host}"

    @property
    def url(self) -> str:
        return f"{self.site}/{self.path}".rstrip("/")


class Address(Record, frozen=True):
    kind: Kind
    url: str
    repo: str

    @property
    def host(self) -> str:
        return parse(self.url).host


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_github_cloud(host: str) -> bool:
    return host == "github.com" or host.endswith(".ghe.com")


def may_be_alias(remote: ParsedUrl) -> bool:
    """Only ssh knows what a name in its own settings stands for."""
    is_known = is_github_cloud(remote.host) or remote.host in ("gitlab.com", "codeberg.org") or is_loopback(remote.host)
    return "ssh" in remote.scheme and not is_known


def parse(url: str) -> ParsedUrl:
    if match := _SCP.fullmatch(url):
        url = f"ssh://{match[1]}/{match[2]}"
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port
    except ValueError:
        return ParsedUrl()
    if parts.scheme == "file" or not re.fullmatch(r"[\w.:-]+", host):
        return ParsedUrl()
    port = None if (parts.scheme, port) in (("http", 80), ("https", 443)) else port
    return ParsedUrl(parts.scheme, _WEB_HOSTS.get(host, host), port, parts.path.strip("/"))


def kind_by_name(*names: str) -> Kind | None:
    words = (word for name in names for word in re.split(r"[^a-z]+", name.lower()))
    return next((NAMES[word] for word in words if word in NAMES), None)


def checked_site(remote: ParsedUrl, stated: str, vouched: str) -> ParsedUrl:
    """Where the token will go. `stated` is from towpath.toml, which anyone may have written; `vouched` is not."""
    if not (stated or vouched):
        if not remote.host:
            raise UserError(
                "The remote is not on a forge.", "Point it at one, or set kind, url and repo under [forge]."
            )
        return parse(remote.site)
    site = parse(stated or vouched)
    if not site.is_web:
        raise UserError("The forge's url must start with https:// or http://.", "Correct url under [forge].")
    if site == parse(vouched) or _is_own(remote, site):
        return site
    raise UserError(
        f"towpath.toml puts the forge at {site.site}, but the remote is {_described(remote)}, so no token goes there.",
        f"If you trust that address:  git config towpath.forgeUrl {re.sub(r'[^]A-Za-z0-9[:/._~-]', '', site.url)}",
    )


def locate(remote: ParsedUrl, site: ParsedUrl, kind: Kind, table: settings.Forge) -> Address:
    path = unquote(remote.path).removesuffix(".git")
    if site.path and (remote.is_web or kind != "gitlab"):
        path = path.removeprefix(f"{site.path}/")
    parts = path.split("/")
    prefix, parts = ([], parts) if kind == "gitlab" else (parts[:-2], parts[-2:])
    repo = table.repo.strip("/") or "/".join(parts)
    if kind == "gitlab" and path.endswith(f"/{repo}"):
        prefix = [path.removesuffix(f"/{repo}")]
    names = repo.split("/")
    is_sound = all(re.fullmatch(r"[\w.+-]+", name) and name.strip(".") for name in names)
    if not is_sound or len(names) < 2 or (len(names) > 2 and kind != "gitlab"):
        raise UserError("Cannot tell which repository on the forge this is.", 'Set repo = "owner/name" under [forge].')
    is_under_prefix = remote.is_web and not site.path and not table.url
    return Address(kind, "/".join([site.url, *(prefix if is_under_prefix else [])]), repo)


def _is_own(remote: ParsedUrl, site: ParsedUrl) -> bool:
    if is_loopback(site.host):
        return not remote.host or is_loopback(remote.host)
    if remote.is_web:
        return site.site == remote.site or (site.site == f"https://{remote.host}" and remote.scheme == "http")
    return site.host == remote.host and site.scheme == "https"


def _described(remote: ParsedUrl) -> str:
    return f"at {remote.site}" if remote.is_web else f"on {remote.host}" if remote.host else "a local path"
