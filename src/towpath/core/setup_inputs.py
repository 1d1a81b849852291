"""The files that decide what `setup` makes."""

import re

from towpath.model import Settings, globs

# A list of inputs is easily written too short, and an environment that is out of date passes what a new one fails.
MANIFESTS = (
    *("package.json", "package-lock.json", "npm-shrinkwrap.json", "pnpm-*.yaml", ".npmrc", ".yarnrc*", "bun.lockb"),
    *("pyproject.toml", "setup.py", "setup.cfg", "*requirements*.txt", "requirements/*.txt", "constraints*.txt"),
    *("Pipfile", "environment.y*ml", ".python-version", "Cargo.toml", "go.mod", "go.sum", "Gemfile", "composer.json"),
    *("*.lock", ".gitmodules"),
)


def patterns(settings: Settings) -> tuple[str, ...]:
    """Those listed, the package managers' own files, and whatever the command itself names."""
    if not (settings.setup and settings.setup_inputs):
        return ()
    command = settings.setup if isinstance(settings.setup, str) else " ".join(settings.setup)
    named = (globs.literal(globs.tidy(word)) for word in re.findall(r"[\w./-]*\w\.\w+|[\w.-]*/[\w./-]+", command))
    made_by = ("Makefile",) if re.search(r"\bmake\b", command) else ()
    return (*settings.setup_inputs, *(f"**/{name}" for name in MANIFESTS), *filter(None, named), *made_by)


def are_among(settings: Settings, paths: tuple[str, ...]) -> bool:
    inputs = patterns(settings)
    return any(globs.covers(inputs, path) for path in paths)
