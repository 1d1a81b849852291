"""The files that decide what `setup` makes."""

import re
from collections.abc import Iterable

from towpath.model import Settings, globs, text_of

# A list of inputs is easily written too short, and an environment that is out of date passes what a new one fails.
MANIFESTS = (
    *("package.json", "package-lock.json", "npm-shrinkwrap.json", "pnpm-*.yaml", ".npmrc", ".yarnrc*", "bun.lockb"),
    *("pyproject.toml", "setup.py", "setup.cfg", "*requirements*.txt", "requirements/*.txt", "constraints*.txt"),
    *("Pipfile", "environment.y*ml", ".python-version", "Cargo.toml", "go.mod", "go.sum", "Gemfile", "composer.json"),
    *("*.lock", ".gitmodules"),
)
_OTHERS = (
    *("*requirements*.in", "pylock*.toml", "uv.toml", "pixi.toml", "deno.json*", "bunfig.toml", ".pnpmfile.*"),
    *(".nvmrc", ".node-version", ".ruby-version", ".tool-versions", "*mise.toml", "rust-toolchain*", "go.work*"),
    *("pom.xml", "*.gradle", "*.gradle.kts", "gradle*.properties", "*.versions.toml", "*.lockfile", "build.sbt"),
    *("*.csproj", "packages.lock.json", "*.gemspec", "mix.exs", "pubspec.yaml", "Package.swift", "Package.resolved"),
    *("*.cabal", "stack.yaml", "flake.nix", "*.prisma", "patches/*.patch"),
)
_WORD = r"[\w./-]*\w"
_BUILDS = re.compile(
    r"\b(?:run|npx|pnpm|yarn|bun|turbo|nx|cargo|go|dotnet|mix|make|just)\s+(?:-\S+\s+)*(?:build|compile|generate|tsc)\b"
    r"|\b(?:maturin|cmake|ninja|protoc|build_ext)\b|--no-editable|(?:^|[;&|]\s*)(?:tsc\b|make\s*(?:$|[;&|]|-j|all\b))"
    r"|\bpip3?\s+install\b(?:(?!\s-e\b|\s--editable)[^;&|\n])*\s['\"]?\.(?:\[[^\]]*\])?['\"]?(?![^\s;&|])",
    re.MULTILINE,
)
_BUILT = re.compile(r"(?:^|/)(?:dist|build)/|\.(?:so|pyd|dylib|node|wasm)$")


def named_files(settings: Settings) -> list[str]:
    """The words of the command that may be a file's path."""
    words = re.findall(_WORD, text_of(settings.setup or ""))
    return [word for word in dict.fromkeys(words) if "." in word or "/" in word]


def _patterns(settings: Settings) -> tuple[str, ...]:
    command = text_of(settings.setup or "")
    copied = re.findall(_WORD, " ".join(re.findall(r"\b(?:cp|rsync)\s([^;&|\n]*)", command)))
    makers = {"make": "Makefile", "just": "justfile"}
    runs = (file for program, file in makers.items() if re.search(rf"\b{program}\b", command))
    own = (globs.literal(globs.tidy(word)) for word in (*copied, *runs))
    return (*settings.setup_inputs, *(f"**/{name}" for name in (*MANIFESTS, *_OTHERS)), *own)


def are_among(settings: Settings, paths: Iterable[str]) -> bool:
    """The inputs are those listed, the package managers' own files, and what the command itself names."""
    if not settings.setup:
        return False
    patterns, endings = _patterns(settings), tuple(f"/{globs.tidy(word)}" for word in named_files(settings))
    return any(globs.covers(patterns, path) or f"/{path}".endswith(endings) for path in paths)


def builds_from_sources(settings: Settings, script: str, made: Iterable[str]) -> bool:
    """Then every file is an input, unless the person has said which are. `made` is what `setup` left."""
    return not settings.setup_inputs and bool(_BUILDS.search(script) or any(map(_BUILT.search, made)))
