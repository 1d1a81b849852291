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
_ANYWHERE = tuple(f"**/{name}" for name in (*MANIFESTS, *_OTHERS))
_WORD = r"[\w./-]*\w"
_BUILDS = re.compile(
    r"\b(?:run|npx|pnpm|yarn|bun|turbo|nx|cargo|go|dotnet|mix|make|just)\s+(?:-\S+\s+)*(?:build|compile|gen|tsc)\b"
    r"|(?<![\w./-])(?:maturin|cmake|ninja|protoc|build_ext|generate|codegen|migrate|db:\w+|alembic)(?![\w./])"
    r"|--no-editable|(?:^|[;&|]\s*)(?:tsc\b|make\s*(?:$|[;&|]|-j|all\b))"
    r"|\bpip3?\s+install\b(?:(?!\s-e\b|\s--editable)[^;&|\n])*\s['\"]?\.(?:\[[^\]]*\])?['\"]?(?![^\s;&|])",
    re.MULTILINE,
)
_BUILT = re.compile(r"(?:^|/)(?:dist|build)/|\.(?:so|pyd|dylib|node|wasm)$")
# What installing alone leaves.
_INSTALLED = re.compile(
    r"(?:^|/)(?:node_modules|\.?v?env[\w.-]*|vendor|_?deps|\.bundle|\.yarn|\.husky|\.tox|\.nox|\.pixi|\.eggs|"
    r"[\w.-]+\.egg-info|__pycache__|[\w.-]*(?:cache|store))(?:/|$)|(?:^|/)(?:\.[^/]+|_?version\.py|[^/]+\.log)$"
)
_PROGRAM = re.compile(r"(?:^|[;&|(]|\b(?:then|else|do|if))\s*(?:\w+=\S*\s+)*([\w./\[-]+)(?![\w./=-])", re.MULTILINE)
# These read no file but those that the command names.
_PLUMBING = frozenset(
    (
        *("cd", "set", "export", "echo", "printf", "mkdir", "touch", "cp", "ln", "rm", "mv", "cat", "tee", "chmod"),
        *("test", "[", "true", "exit", "sleep", "date", "pwd", "basename", "dirname", "sh", "bash", "git", "head"),
        *("if", "then", "else", "fi", "for", "do", "done", "1", "2"),
    )
)
# After one of these, a folder is a place to work in, and none of its files is copied.
_PLACE = r"(?:cd|venv|-e|--editable|--prefix|-C|--dir|--directory|--cwd|--project|--filter|-w|--workspace|--python)"


def named_files(settings: Settings) -> list[str]:
    """The words of the command that may be a file's path."""
    words = re.findall(_WORD, text_of(settings.setup or ""))
    return [word for word in dict.fromkeys(words) if "." in word or "/" in word]


def is_script(word: str) -> bool:
    """Its lines are read as part of the command."""
    return word.endswith((".sh", ".bash"))


def _patterns(settings: Settings) -> tuple[str, ...]:
    command = text_of(settings.setup or "")
    copied = re.findall(_WORD, " ".join(re.findall(r"\b(?:cp|rsync)\s([^;&|\n]*)", command)))
    makers = {"make": "Makefile", "just": "justfile"}
    runs = (file for program, file in makers.items() if re.search(rf"\b{program}\b", command))
    places = re.findall(rf"(?<!\S){_PLACE}[ =]+['\"]?({_WORD})", command)
    folders = (word for word in named_files(settings) if "/" in word and word not in places)
    own = (globs.literal(globs.tidy(word)) for word in (*copied, *runs, *folders))
    included = (f"{globs.literal(folder)}/*.txt" for folder in re.findall(rf"\s-r\s*({_WORD})/[\w.-]+", command))
    return (*settings.setup_inputs, *_ANYWHERE, *own, *included)


def are_among(settings: Settings, paths: Iterable[str]) -> bool:
    """The inputs are those listed, the package managers' own files, and what the command itself names."""
    if not settings.setup:
        return False
    patterns, endings = _patterns(settings), tuple(f"/{globs.tidy(word)}" for word in named_files(settings))
    return any(globs.covers(patterns, path) or f"/{path}".endswith(endings) for path in paths)


def builds_from_sources(settings: Settings, script: str, made: Iterable[str]) -> bool:
    """Then every file is an input, unless the person has said which are. `made` is what `setup` left."""
    if settings.setup_inputs:
        return False
    script = re.sub(r"(?m)(?:^|\s)#.*", "", script)
    others = [path for path in made if not _INSTALLED.search(path) and not globs.covers(_ANYWHERE, path)]
    runs_a_program = any(name not in _PLUMBING and not is_script(name) for name in _PROGRAM.findall(script))
    return bool(_BUILDS.search(script) or any(map(_BUILT.search, others)) or (others and runs_a_program))
