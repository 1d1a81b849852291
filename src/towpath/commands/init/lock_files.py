"""The lock files that can be written again from their manifests."""

import posixpath
import re
import shlex

from towpath.commands.init.scripts import Files, within
from towpath.model import globs

# Each keeps the versions that are locked already.
_COMMANDS = {
    "uv.lock": ("pyproject.toml", "uv lock"),
    "poetry.lock": ("pyproject.toml", "poetry lock"),
    "pdm.lock": ("pyproject.toml", "pdm lock --update-reuse"),
    "package-lock.json": ("package.json", "npm install --package-lock-only --ignore-scripts"),
    "npm-shrinkwrap.json": ("package.json", "npm install --package-lock-only --ignore-scripts"),
    "pnpm-lock.yaml": ("package.json", "pnpm install --lockfile-only --no-frozen-lockfile --ignore-scripts"),
    "yarn.lock": ("package.json", "yarn install --ignore-scripts"),
    "bun.lock": ("package.json", "bun install --lockfile-only"),
    "Cargo.lock": ("Cargo.toml", "cargo update --workspace"),
    "go.sum": ("go.mod", "go mod tidy"),
    "Gemfile.lock": ("Gemfile", "bundle lock"),
    "mix.lock": ("mix.exs", "mix deps.get"),
}
_NOT_THE_PROJECTS = re.compile(r"(?:^|/)(?:_*fixtures?_*|testdata|tests?|__tests__|vendor|third_party|node_modules)/")


def regenerate(files: Files) -> dict[str, str]:
    found = {}
    for path in sorted(files.paths):
        folder, name = posixpath.split(path)
        if name not in _COMMANDS or _NOT_THE_PROJECTS.search(path) or not path.isprintable():
            continue
        manifest, command = _COMMANDS[name]
        if name == "yarn.lock" and "__metadata:" in files.text(path):
            command = "yarn install --mode=update-lockfile"
        if name == "poetry.lock" and "by Poetry 1." in files.text(path)[:200]:
            command = "poetry lock --no-update || poetry lock"  # Poetry 2 dropped the flag, and made it the default
        if within(folder, manifest) in files.paths:
            there = f"cd {shlex.quote(f'./{folder}')} && ({command})"
            found[globs.literal(path)] = there if folder else command
    return found
