"""The folders that package managers must be able to write in the sandbox. None holds programs on a person's PATH."""

import re
from collections.abc import Mapping

_FOLDERS = {
    "pip3?": ("~/.cache/pip",),
    "tox|nox": ("~/.cache/pip", "~/.cache/virtualenv", "~/.local/share/virtualenv"),
    "uvx?|tox-uv": ("~/.cache/uv",),
    "poetry": ("~/.cache/pypoetry/cache", "~/.cache/pypoetry/artifacts", "~/.cache/virtualenv"),
    "pdm": ("~/.cache/pdm",),
    "npm|npx": ("~/.npm",),
    "pnpm": ("~/.local/share/pnpm/store", "~/.cache/pnpm"),
    "yarn": ("~/.cache/yarn", "~/.yarn/berry"),
    "bun": ("~/.bun/install/cache",),
    "go": ("~/.cache/go-build", "~/go/pkg"),
    "cargo": ("~/.cargo/registry", "~/.cargo/git"),
    "mvnw?": ("~/.m2/repository",),
    "gradlew?": ("~/.gradle",),
    "mix": ("~/.hex/packages",),
}
_MOVED_BY = {
    "~/.cache/pip": "PIP_CACHE_DIR",
    "~/.cache/uv": "UV_CACHE_DIR",
    "~/.cache/go-build": "GOCACHE",
    "~/.npm": "npm_config_cache",
    "~/.cache": "XDG_CACHE_HOME",
    "~/.local/share": "XDG_DATA_HOME",
    "~/.cargo": "CARGO_HOME",
    "~/go": "GOPATH",
}


def for_commands(commands: str, env: Mapping[str, str]) -> list[str]:
    used = (folders for name, folders in _FOLDERS.items() if re.search(rf"(?<![\w.-])(?:{name})(?![\w.-])", commands))
    return list(dict.fromkeys(_placed(folder, env) for folders in used for folder in folders))


def _placed(folder: str, env: Mapping[str, str]) -> str:
    for usual, variable in _MOVED_BY.items():
        if f"{folder}/".startswith(f"{usual}/") and env.get(variable, "").startswith("/"):
            folder = env[variable].partition(":")[0].rstrip("/") + folder.removeprefix(usual)
    home = env.get("HOME", "").rstrip("/")
    return f"~{folder.removeprefix(home)}" if home and folder.startswith(f"{home}/") else folder
