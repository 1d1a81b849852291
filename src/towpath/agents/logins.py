"""Who pays for an agent. Headless, both programs prefer a key in the environment to the log-in that they have."""

import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from towpath.agents.adapter import json_object, part
from towpath.model import Agent
from towpath.system import host
from towpath.system.files import read_small

_CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": "AWS",
    "CLAUDE_CODE_USE_VERTEX": "Google Cloud",
    "CLAUDE_CODE_USE_FOUNDRY": "Azure",
}
_NO_GATEWAY = re.compile(r"\w+://(?:api\.anthropic\.com|localhost|127\.0\.0\.1)(?:[:/]|$)")


class Payer(NamedTuple):
    words: str  # they follow "is paid for by"
    is_metered: bool
    withheld: tuple[str, ...] = ()  # variables that would replace the log-in


def payer(agent: Agent, inherited: Mapping[str, str]) -> Payer | None:
    """None for a program of which that is not known, or that has no way to log in yet."""
    env = {**inherited, **agent.env}
    home = Path(env.get("HOME") or Path.home())
    if agent.kind == "claude":
        folder = Path(env.get("CLAUDE_CONFIG_DIR") or home / ".claude")
        return _as_arranged(env, _whole(folder / "settings.json")) or _chosen(
            agent, env, ("ANTHROPIC_API_KEY",), _claudes_login(env, home)
        )
    if agent.kind != "codex":
        return None
    folder = Path(env.get("CODEX_HOME") or home / ".codex")
    config: dict[str, object] = {}
    with suppress(tomllib.TOMLDecodeError):  # Codex says so itself
        config = tomllib.loads(read_small(folder / "config.toml"))
    if variable := part(config, "model_providers", str(config.get("model_provider"))).get("env_key"):
        return Payer(f"the key in {variable}", True)
    keys = ("CODEX_API_KEY", "OPENAI_API_KEY")
    return _chosen(agent, env, keys, _codexs_login(folder, config.get("cli_auth_credentials_store")))


def _chosen(agent: Agent, env: Mapping[str, str], variables: tuple[str, ...], login: Payer | None) -> Payer | None:
    keys = tuple(name for name in variables if env.get(name))
    if keys and (login is None or agent.use_key or not agent.env.keys().isdisjoint(keys)):
        return Payer(f"the key in {keys[0]}", True)
    return login and login._replace(withheld=keys)


def _as_arranged(inherited: Mapping[str, str], settings: dict[str, object]) -> Payer | None:
    """These are set for Claude Code alone, so they are meant. A gateway must not be sent the log-in for its own key."""
    own = {name: str(value) for name, value in part(settings, "env").items()}
    env = {**inherited, **own}
    if cloud := next((name for variable, name in _CLOUDS.items() if env.get(variable, "0") not in ("", "0")), None):
        return Payer(f"your account with {cloud}", True)
    if env.get("ANTHROPIC_AUTH_TOKEN"):
        return Payer("the token in ANTHROPIC_AUTH_TOKEN", True)
    if own.get("ANTHROPIC_API_KEY") or settings.get("apiKeyHelper"):
        return Payer("the key in Claude Code's own settings", True)
    is_gateway = env.get("ANTHROPIC_BASE_URL") and not _NO_GATEWAY.match(env["ANTHROPIC_BASE_URL"])
    return Payer("the key in ANTHROPIC_API_KEY", True) if is_gateway and env.get("ANTHROPIC_API_KEY") else None


def _claudes_login(env: Mapping[str, str], home: Path) -> Payer | None:
    own = env.get("CLAUDE_CONFIG_DIR")
    stored = json_object(read_small(Path(own or home / ".claude", ".credentials.json"))) or {}
    account = _whole(Path(own or home, ".claude.json"))
    # On macOS the token itself is in the keychain.
    in_keychain = part(account, "oauthAccount") if host.is_mac() else {}
    is_subscriber = "subscription" in str(in_keychain.get("billingType")) and "primaryApiKey" not in account
    if env.get("CLAUDE_CODE_OAUTH_TOKEN") or part(stored, "claudeAiOauth") or is_subscriber:
        return Payer("your Claude subscription", False)
    if account.get("primaryApiKey"):
        return Payer("your Claude Console account", True)
    return Payer("your Claude log-in, as far as can be told", True) if in_keychain else None


def _whole(path: Path) -> dict[str, object]:
    """It holds every project's history, and may be many megabytes."""
    with suppress(OSError):
        return json_object(path.read_text(errors="replace")) or {}
    return {}


def _codexs_login(folder: Path, store: object) -> Payer | None:
    stored = json_object(read_small(folder / "auth.json")) or {}
    if part(stored, "tokens") and stored.get("auth_mode") != "apikey":
        return Payer("your ChatGPT plan", False)
    if stored.get("OPENAI_API_KEY"):
        return Payer("the key that it is logged in with", True)
    return Payer("the log-in in your keyring", False) if store == "keyring" else None
