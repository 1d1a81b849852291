"""The environment of everything that runs in a checkout."""

import json
import os
import shlex
import shutil
from functools import cache
from pathlib import Path

from towpath.agents import guards
from towpath.git import Repo, runner, worktrees
from towpath.system import host
from towpath.system.files import names_in, write_atomically

ATTEMPT_MARKER = "TOWPATH_ATTEMPT_ID"
CHECKOUT_MARKER = "TOWPATH_CHECKOUT"
_TOKENS = frozenset(
    (
        *("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GITLAB_TOKEN", "GL_TOKEN"),
        *("GITLAB_ACCESS_TOKEN", "GITEA_TOKEN", "FORGEJO_TOKEN", "TOWPATH_TOKEN", "TOWPATH_FORGE_TOKEN"),
        "TEMPORAL_API_KEY",
    )
)
# Beside the log: nothing that would write to what worktrees share, where git can be told not to.
_IN_AN_ATTEMPT = (
    "[core]\nlogAllRefUpdates = always\n[commit]\ngpgSign = false\n[gc]\nauto = 0\n[maintenance]\nauto = false\n"
    "[rerere]\nenabled = false\n[branch]\nautoSetupMerge = false\n[submodule]\nactive = .\n"
)
# Git exports these to a hook in a linked worktree, and not in the person's checkout.
_HOOK = """#!/bin/sh
[ "$GIT_INDEX_FILE" != "$GIT_DIR/index" ] || unset GIT_INDEX_FILE
unset GIT_DIR GIT_WORK_TREE
[ ! -x {own} ] || exec {own} "$@"
exec {hook} "$@"
"""
_REFUSAL = f'#!/bin/sh\necho "${{0##*/}} {guards.FORGE_REFUSAL}" >&2\nexit 126\n'


def inherited(*token_variables: str) -> dict[str, str]:
    hidden = _TOKENS.union(token_variables)
    return {name: value for name, value in runner.environment().items() if name not in hidden}


def own_packages(checkout: Path, *, is_writers: bool) -> dict[str, str]:
    """uv and pnpm link one file into every environment, so a writer's edit to its own would reach the check's."""
    names = ("npm_config_package_import_method", "pnpm_config_package_import_method")
    pnpm = dict.fromkeys(names, "clone-or-copy") if (checkout / "pnpm-lock.yaml").exists() else {}
    uv = {"UV_LINK_MODE": "copy"} if not host.is_mac() else {}  # on macOS it clones, which is safe
    return uv | pnpm if is_writers else {}


def own_caches(folder: str) -> dict[str, str]:
    """For an agent in a sandbox, which may not write to the person's. Nor can it then spoil what a check would read."""
    names = {"UV_CACHE_DIR": "uv", "GOCACHE": "go-build", "npm_config_cache": "npm", "PIP_CACHE_DIR": "pip"}
    os.makedirs(folder, exist_ok=True)
    return {variable: f"{folder}/{name}" for variable, name in names.items()}


def guard_rails(env: dict[str, str], folder: Path, git_dir: Path, *, hide_forge: bool) -> dict[str, str]:
    """Variables that make a push from this one checkout fail. They stop a mistake, not an attack."""
    lifted = env.get(guards.UNGUARDED, "").split()
    added = {} if "push" in lifted else _no_push(env, folder, git_dir)
    if hide_forge:
        shims = [_shim(folder, name) for name in guards.FORGE_PROGRAMS if name not in lifted]
        added["PATH"] = os.pathsep.join([*shims, env.get("PATH", os.defpath)])
    return added


def _shim(folder: Path, name: str) -> str:
    path = folder / "shims" / name / name
    if not os.access(path, os.X_OK):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, _REFUSAL.encode())
        path.chmod(0o755)
    return str(path.parent)


def _no_push(env: dict[str, str], folder: Path, git_dir: Path) -> dict[str, str]:
    config = folder / "no-push.gitconfig"
    urls = push_urls(git_dir.parent.parent if git_dir.parent.name == "worktrees" else git_dir)
    rewrites = ["pushInsteadOf =", *(f"insteadOf = {json.dumps(url, ensure_ascii=False)}" for url in urls)]
    text = runner.encode("\n\t".join((f'[url "{guards.PUSH_HELPER}::"]', *rewrites)) + "\n")
    if not config.exists() or config.read_bytes() != text:
        write_atomically(config, text)
    added = _included(env, config, git_dir)
    return added | _included(env | added, config, git_dir, "/modules/")


def signature(env: dict[str, str], config: Path, common_dir: Path, address: str) -> dict[str, str]:
    """Variables by which every change to one of this repository's refs is logged under `address`."""
    config.write_text(f"[committer]\nemail = {address}\n{_IN_AN_ATTEMPT}")
    added = {"GIT_COMMITTER_EMAIL": address} if "GIT_COMMITTER_EMAIL" in env else {}
    added |= _included(env, config, common_dir)
    return added | _included(env | added, config, common_dir, "/worktrees/")


def own_hooks(env: dict[str, str], folder: Path, repo: Repo, checkout: Path, hooks: Path) -> dict[str, str]:
    """Variables by which an agent's git runs the person's hooks as their checkout would, and installs none for them."""
    folder.mkdir(exist_ok=True)
    for name in names_in(hooks):
        if "." not in name and (hooks / name).is_file() and os.access(hooks / name, os.X_OK):
            # One among the project's files may find the project from its own path, and must not mend the person's.
            real = (hooks / name).resolve()
            own = checkout / real.relative_to(repo.root) if real.is_relative_to(repo.root) else hooks / name
            text = _HOOK.format(own=shlex.quote(str(own)), hook=shlex.quote(str(hooks / name)))
            (folder / name).write_bytes(runner.encode(text))
            (folder / name).chmod(0o700)
    config = folder.with_suffix(".gitconfig")
    config.write_bytes(runner.encode(f"[core]\nhooksPath = {json.dumps(str(folder), ensure_ascii=False)}\n"))
    return _included(env, config, worktrees.git_dir_of(checkout) or checkout)


def finding(program: str, env: dict[str, str], folder: Path) -> dict[str, str]:
    """An agent's own program may be installed in the person's checkout, which is off the PATH."""
    found = None if "/" in program or shutil.which(program, path=env["PATH"]) else shutil.which(program)
    if found is None:
        return {}
    folder.mkdir(exist_ok=True)
    (folder / program).unlink(missing_ok=True)
    (folder / program).symlink_to(found)
    return {"PATH": f"{env['PATH']}{os.pathsep}{folder}"}


def _included(env: dict[str, str], config: Path, git_dir: Path, below: str = "") -> dict[str, str]:
    """Tied to one git folder, so the scratch repositories of the project's own tests are left as they are."""

    def quoted(text: str) -> str:
        return "'" + text.replace("'", "'\\''") + "'"

    pattern = "".join(f"\\{letter}" if letter in "*?[\\" else letter for letter in str(git_dir))
    key = f"includeIf.gitdir:{pattern}{below}.path"
    if guards.NUMBERED_GIT_CONFIG not in env:
        setting = f"{quoted(key)}={quoted(str(config))}"
        return {"GIT_CONFIG_PARAMETERS": f"{env.get('GIT_CONFIG_PARAMETERS', '')} {setting}".strip()}
    place = int(env.get("GIT_CONFIG_COUNT") or 0)
    return {
        f"GIT_CONFIG_KEY_{place}": key,
        f"GIT_CONFIG_VALUE_{place}": str(config),
        "GIT_CONFIG_COUNT": str(place + 1),
    }


@cache
def push_urls(common_dir: Path) -> list[str]:
    """Git does not apply `pushInsteadOf` to a remote that has a `pushurl` of its own."""
    entries = (entry.partition("\n") for entry in runner.Git(common_dir).fields("config", "-z", "--list"))
    return [url for key, _, url in entries if url and key.startswith("remote.") and key.endswith(".pushurl")]
