"""What a command of a CI job is for. Only what is known to stay inside the checkout is taken."""

import re
from typing import Literal, NamedTuple

from towpath.commands.init import scripts, shell_text
from towpath.commands.init.ci.job import UNKNOWN
from towpath.commands.init.runners import bare, runner_of


class Role(NamedTuple):
    kind: Literal["install", "build", "test", "left out", "noise"]
    why: str = ""


REWRITES = "it rewrites the project's own files"
_NEVER = {
    r"sudo\b|su\b": "it needs root",
    r"(?:apt|apt-get|aptitude|apk|dnf|yum|pacman|brew|choco|snap|rustup|nvm|pyenv|conda|mamba|corepack|pipx(?! run))\b"
    r"|(?:cargo|go|gem|uv tool|uv python) install"
    r"|(?:npm|pnpm) (?:i|install|add)\b.* (?:-g|--global|--location=global)\b"
    r"|(?:npm|pnpm) (?:-g|link)|yarn global|poetry self|playwright install|pip3? install.* --user\b": (
        "it installs on the machine"
    ),
    r"(?:docker|docker-compose|podman|systemctl|service)\b": "it runs a container or a service",
    r"git config.* --(?:global|system)|(?:npm|pnpm|yarn|poetry|pip3?) (?:config|set)\b|poetry env use|go env -w": (
        "it changes the machine's settings"
    ),
    r"(?:codecov|coveralls|goveralls|twine|gh|aws|gcloud|az|kubectl|helm|terraform|ssh|scp|vercel|netlify|wrangler)\b"
    r"|semantic-release|goreleaser|pkg-pr-new|git (?:push|tag|commit)"
    r"|(?:cargo|uv|poetry|pdm|hatch|flit) (?:publish|release)"
    r"|(?:npm|pnpm|yarn|bun|lerna|changeset|make|just|mvn|\S*gradlew?)\b"
    r".* (?:\S*:)?(?:publish|deploy|release|upload)": "it uploads, publishes or deploys",
}
_INSTALL = re.compile(
    r"(?:npm|pnpm|bun)(?: -\S+)* (?:ci|i|install|clean-install)\b|yarn(?: install\b.*|(?: -\S+)*)$"
    r"|(?:uv )?pip3? install|uv (?:sync|venv)|(?:poetry|pdm|pipenv) (?:install|sync)|go mod download|cargo fetch"
    r"|mix deps\.get|(?:bundle|composer) install|dotnet restore|git submodule "
)
_LINT = re.compile(
    r"(?:ruff|flake8|black|isort|mypy|pyright|pylint|pre-commit|eslint|prettier|biome|oxlint|golangci-lint|staticcheck"
    r"|gofmt|tsd|attw|publint|knip|codespell)\b|tsc.* --noEmit|go (?:vet|fmt)|cargo (?:fmt|clippy|check|doc|audit|deny)"
    r"|npm audit|(?:poetry|uv lock|pip) (?:--)?check"
)
_NAMED = re.compile(r"(?:npm|pnpm|yarn|bun|make|just|task|tox|nox|hatch run|turbo|(?:ba)?sh|\S*/\S+)\b.*")
_LINT_NAME = re.compile(
    r"lint|format|\bfmt|prettier|type-?check|\btyp(?:es|ing|escript)\b|style|\bdocs?\b|bench|audit"
    r"|mypy|pyright|ruff|flake8|clippy|pre-commit"
)
_TEST_NAME = re.compile(r"(?:^|[ /:_-])(?:tests?|unit)(?:$|[ :._-])")
_BUILD = re.compile(
    r"(?:npm|pnpm|yarn|bun|npx|make|just|task|cmake|ninja|meson|tsc|turbo|nx|lerna|protoc|maturin|mvn|gradle|mix|node"
    r"|python[\d.]*|(?:ba)?sh|cp|mv|mkdir|touch|ln|chmod|rm|(?:uv|poetry|pdm) (?:run|build)"
    r"|go (?:build|generate|run)|cargo (?:build|run|test)|dotnet build)(?: |$)|\.?[\w.-]*/"
)
_NOISE = re.compile(
    r"(?:echo|printf|ls|pwd|cat|env|printenv|which|set|true|:|sleep|date|exit|test|\[\[?|for|tee)(?: |$)"
    r"|\S+ (?:--version|-V|-v|version|env)$|(?:pip3?|uv pip|npm|poetry)(?: -\S+)* (?:list|freeze|ls|show)"
    r"|coverage (?!run)|(?:source|\.) \S*activate$|(?:venv|virtualenv) "
)
_OUTSIDE = re.compile(r"(?:^|[\s=>\"'])(?:~|\$\{?HOME\b|\.\./|/(?!dev/null|tmp/)(?:\w|\*|\s|$))")
_WRITES = re.compile(r">(?!>? *(?:&|/dev/|\"?\$\{?GITHUB_))")
# A variable that is not set here would make a path begin at the root.
_RISKY = re.compile(r"(?:rm|mv|cp|ln|chmod|sed)\b.* [\"']?(?:~|\$(?!TOWPATH_CHECKOUT))")
_OF_CI = re.compile(r"\$\{?(?:GITHUB|RUNNER|CI|GITEA|FORGEJO)_")


def role_of(command: str, folder: str, files: scripts.Files) -> Role:
    own = shell_text.simple_commands(command)
    every = [bare(each) for each in scripts.programs(command, folder, files)]
    for pattern, why in _NEVER.items():
        if any(re.match(pattern, each) for each in (*own, *every)):
            return Role("left out", why)
    doing = [each for each in own if not _NOISE.match(bare(each))]
    # What follows a probe or an echo only serves it.
    is_probe = bool(own) and _NOISE.match(bare(own[0])) and not re.match(r"(?:if|for|test|\[|cat)", command)
    if (not doing or (is_probe and not any(map(runner_of, every)))) and not _WRITES.search(command):
        return Role("left out", "it seems only to look at the CI machine") if doing else Role("noise")
    if UNKNOWN in command or _OF_CI.search(command):
        return Role("left out", "it needs a value that only CI has")
    if command.endswith("&"):
        return Role("left out", "it stays running")
    named = " ".join(each for each in map(bare, doing) if _NAMED.fullmatch(each) and not runner_of(each))
    runners = set(filter(None, map(runner_of, every)))
    is_lint = _LINT_NAME.search(" ".join((named, *(each for each in every if runner_of(each) in ("tox", "nox")))))
    if runners - {"tox", "nox"} or (runners and not is_lint):
        return Role("test")
    if any(
        re.match(r"(?:sed|perl) +-\w*i|(?:pnpm|yarn|uv|poetry|cargo) (?:add|remove|update|upgrade)", e) for e in own
    ):
        return Role("left out", REWRITES)
    if doing and all(_INSTALL.match(each) or _INSTALL.match(bare(each)) for each in doing):
        return Role("install")
    if (is_lint and not re.search(r"build|compile|\bgen|codegen", named)) or any(
        _LINT.match(bare(each)) for each in doing
    ):
        return Role("left out", "it is no test, and the tests do not need it")
    if _TEST_NAME.search(named) and not re.search("build|install|setup|prepare", named):
        return Role("test")
    if _OUTSIDE.search(command) or any(map(_RISKY.match, own)) or re.search(r" \"?(~/|\$\{?HOME\b)", " ".join(every)):
        return Role("left out", "it reaches outside the checkout")
    if unknown := next((each for each in doing if not (_BUILD.match(each) or _INSTALL.match(each))), None):
        return Role("left out", f"Towpath does not know what {unknown.split()[0]} does")
    return Role("build")
