"""Whether anyone can read a remote. It is asked the way a stranger would ask: with no credential of any kind."""

import os
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from towpath.forges import address, visibility_policy
from towpath.forges.address import ParsedUrl
from towpath.forges.visibility_policy import Answer, Audience
from towpath.git import Git, GitFailed, Repo, decode
from towpath.model import Settings

_TIMEOUT = 8.0
_KEPT_FOR = 300.0  # a repository may be made public during a run
_TO_GET_THERE = ("proxy", "sslverify", "sslcainfo", "sslcapath", "sslbackend", "sslversion", "curloptresolve")
_FORGES = ("gitlab.com", "codeberg.org", "bitbucket.org", "git.sr.ht", "gitee.com")
_cache: dict[tuple[Path, str], tuple[float, Audience]] = {}


def of(repo: Repo, settings: Settings) -> Audience:
    """Of the remote that checkpoints go to."""
    key = repo.common_dir, settings.checkpoint_remote
    until, found = _cache.get(key, (0.0, Audience("unknown")))
    if time.time() > until or found.verdict == "unknown":
        found = visibility_policy.of_all(
            _of_url(repo, settings, url) for url in _urls(repo, settings.checkpoint_remote)
        )
        _cache[key] = time.time() + _KEPT_FOR, found
    return found


def obstacle(repo: Repo, settings: Settings) -> Audience | None:
    """What keeps unreviewed work from going there, if anything does."""
    if settings.checkpoint.push:
        return None
    found = of(repo, settings)
    return None if found.verdict == "private" else found


def _urls(repo: Repo, remote: str) -> list[str]:
    """For fetching and pushing, as `insteadOf` leaves them."""
    rows = (row.partition("\t") for row in repo.git.out("remote", "-v").splitlines())
    urls = (rest.rpartition(" (")[0] for name, _, rest in rows if name == remote)
    return list(dict.fromkeys(urls))


def _of_url(repo: Repo, settings: Settings, url: str) -> Audience:
    place = address.parse(url)
    if place.scheme == "git":
        return Audience("public")
    if place.is_web:
        return visibility_policy.of_answer(_ask(repo, place.url), has_web=True)
    if "ssh" not in place.scheme:
        return Audience("private")
    web_url, has_web = _web_url(repo, settings, place)
    answer = _ask(repo, web_url)
    found = visibility_policy.of_answer(answer, has_web=has_web)
    if found.verdict == "private" and answer.kind == "silent":
        try:  # no answer means that there is no web server only if the machine can be reached at all
            repo.git.run("ls-remote", "--", url, "HEAD", timeout=4 * _TIMEOUT)
        except GitFailed as error:
            return Audience("unknown", error.cause)
    return found


def _web_url(repo: Repo, settings: Settings, place: ParsedUrl) -> tuple[str, bool]:
    """Where the web would serve this ssh address, and whether a forge is known to be there."""
    vouched = repo.git.maybe("config", "towpath.forgeUrl") or ""
    is_main = any(address.parse(url).host == place.host for url in _urls(repo, settings.remote))
    stated = address.parse(vouched or settings.forge.url)
    if is_main and stated.is_web and (vouched or stated.host == place.host):
        return f"{stated.url}/{place.path.removeprefix(f'{stated.path}/')}", True
    site = address.parse(f"ssh://{_real_host(repo, place)}/") if address.may_be_alias(place) else place
    web_url = f"{site.site}/{place.path}"
    url = repo.git.out("ls-remote", "--get-url", "--", web_url)
    rewritten = address.parse(url)
    web_url = url if rewritten.scheme == "git" else rewritten.url if rewritten.is_web else web_url
    return web_url, site.host in _FORGES or address.is_github_cloud(site.host)


def _real_host(repo: Repo, place: ParsedUrl) -> str:
    """Only ssh knows what an alias stands for. `-G` prints its settings, and connects to nothing."""
    program = os.environ.get("GIT_SSH_COMMAND") or repo.git.maybe("config", "core.sshCommand") or "ssh"
    with suppress(subprocess.TimeoutExpired):
        argv = ["sh", "-c", f'{program} -G -- "$1"', "sh", place.host]
        said = subprocess.run(argv, cwd=repo.root, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT)
        for key, _, value in (line.partition(" ") for line in decode(said.stdout).splitlines()):
            if key == "hostname":
                return f"[{value}]" if ":" in value else value
    return f"[{place.host}]" if ":" in place.host else place.host


def _ask(repo: Repo, url: str) -> Answer:
    """From an empty home and no repository, so that no helper, .netrc, header or cookie comes along."""
    rows = (repo.git.maybe("config", "--get-urlmatch", "http", url) or "").splitlines()
    kept = (row.replace(" ", "=", 1) for row in rows if row.split(" ")[0].removeprefix("http.") in _TO_GET_THERE)
    options = [word for setting in (*kept, "http.emptyAuth=false") for word in ("-c", setting)]
    with tempfile.TemporaryDirectory(prefix="towpath-stranger-") as home:
        env = dict.fromkeys(("HOME", "XDG_CONFIG_HOME"), home)
        env |= dict.fromkeys(("GIT_CONFIG_GLOBAL", "NETRC", "GIT_DIR"), os.devnull)
        env |= dict.fromkeys(("GIT_ASKPASS", "SSH_ASKPASS", "GIT_CONFIG_PARAMETERS", "GIT_CONFIG_COUNT"), "")
        stranger = Git(Path(home), {**env, "GIT_CONFIG_NOSYSTEM": "1"})
        try:
            stranger.run(*options, "ls-remote", "--", url, "HEAD", timeout=_TIMEOUT)
        except GitFailed as error:
            return visibility_policy.answer_in(error.cause)
    return Answer("read")
