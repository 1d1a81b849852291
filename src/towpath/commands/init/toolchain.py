"""Guesses a project's set-up and test commands from its manifests, for want of a CI job that tests."""

import json
import re
import shlex
import shutil
import tomllib
from pathlib import Path

from towpath.agents.adapter import part
from towpath.commands.init.ci.recipe import in_checkout
from towpath.commands.init.runners import Asking, reporting
from towpath.commands.init.scripts import Files
from towpath.git import Repo
from towpath.model import listed, storable

Found = dict[str, str]

_NODE_INSTALLS = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install --frozen-lockfile",
    "bun.lock": "bun install --frozen-lockfile",
    "package-lock.json": "npm ci",
}
_BY_FILE = {
    "Cargo.toml": "cargo test",
    "go.mod": "go test ./...",
    "gradlew": "./gradlew test",
    "pom.xml": "mvn -q test",
    "mix.exs": "mix test",
}
_MANIFESTS = ("package.json", "pyproject.toml", "setup.py", "requirements.txt", *_BY_FILE)


def package_of(repo: Repo, folder: Path) -> Path | None:
    """The nearest folder below the root, at or above this one, that has a manifest of its own."""
    below = (each for each in (folder, *folder.parents) if repo.here in each.parents)
    found = next((each for each in below if any((each / name).exists() for name in _MANIFESTS)), None)
    return found and found.relative_to(repo.here)


def origin(root: Path, package: Path | None) -> str:
    """The files that a guess was made from."""
    names = (*_MANIFESTS, *_NODE_INSTALLS, "uv.lock", "poetry.lock", "Makefile")
    paths = (folder / name for folder in (Path(), *filter(None, [package])) for name in names)
    return listed([storable(str(path)) for path in paths if (root / path).exists()]) or "the test files"


def _commands(folder: Path) -> Found:
    found = _node(folder) or _python(folder)
    for name, command in _BY_FILE.items():
        if (folder / name).exists():
            found.setdefault("check", command)
    if target := re.search(r"(?m)^(test|check):", text_in(folder / "Makefile")):
        found.setdefault("check", f"make {target[1]}")
    return found


def is_workspace(root: Path) -> bool:
    """Its packages are installed together, from the root."""
    marks = {"package.json": '"workspaces"', "Cargo.toml": "[workspace]", "pyproject.toml": "[tool.uv.workspace]"}
    has_file = any((root / name).exists() for name in ("pnpm-workspace.yaml", "go.work"))
    return has_file or any(mark in text_in(root / name) for name, mark in marks.items())


def detect(root: Path, files: Files, package: Path | None = None) -> Found:
    """One check stands for all that lands, so the root's stays. The package's is added if that leaves it out."""
    found, own = _commands(root), Found()
    if package and not (is_workspace(root) and "check" in found):
        own = _commands(root / package)
        if is_workspace(root) and (root / "package.json").exists():
            own = {key: value for key, value in _node(root / package, root).items() if key == "check"} or own
    if "check" in found:
        found["check"] = reporting(found["check"], Asking(files, ".", can_narrow="check" not in own))
    if "check" in own:
        own["check"] = reporting(own["check"], Asking(files, str(package), "$TOWPATH_TEST_REPORT.1", can_narrow=False))
    for key, command in own.items():
        there = f"(cd {shlex.quote(str(package))} && {command})"
        found[key] = f"{found[key]} && {there}" if key in found else there
    return found


def text_in(path: Path) -> str:
    return path.read_text("utf-8-sig", "replace") if path.is_file() else ""


def _manifest(folder: Path) -> dict[str, object] | None:
    try:
        package = json.loads(text_in(folder / "package.json"))
    except (ValueError, RecursionError):
        return None
    return package if isinstance(package, dict) else None


def node_install(folder: Path) -> str:
    """Nothing, if there is nothing to install."""
    package, lock = _manifest(folder) or {}, _lock_in(folder)
    is_needed = is_workspace(folder) or package.get("dependencies") or package.get("devDependencies")
    return _NODE_INSTALLS[lock] if lock else "npm install" if is_needed else ""


def _node(folder: Path, root: Path | None = None) -> Found:
    """`root` is that of the workspace, which has the lock file."""
    package = _manifest(folder)
    script = part(package, "scripts").get("test")
    if package is None or (script is None and not is_workspace(folder)):
        return {}
    manager = (node_install(root or folder) or "npm").split()[0].replace("bun", "bun run")
    found = {"check": f"{manager} test"} if script is not None and "no test specified" not in str(script) else {}
    return found | ({"setup": install} if (install := node_install(folder)) else {})


def _lock_in(folder: Path) -> str | None:
    return next((name for name in _NODE_INSTALLS if (folder / name).exists()), None)


def _python(root: Path) -> Found:
    tests = [path for pattern in ("test*.py", "test*/**/*.py") for path in root.glob(pattern)]
    if not tests:
        return {}
    config = "".join(
        text_in(root / name) for name in ("pyproject.toml", "setup.cfg", "tox.ini", "requirements-dev.txt")
    )
    sources = [text_in(path) for path in tests[:50]]
    is_unittest = "pytest" not in config + "".join(sources) and any("unittest" in source for source in sources)
    folder = next(
        (name for name in ("tests", "test") if (root / name).is_dir() and not (root / name / "__init__.py").exists()),
        "",
    )
    runner = f"unittest{f' discover -s {folder}' if folder else ''}" if is_unittest else "pytest -q"
    for lock, tool, install in (("uv.lock", "uv", "uv sync"), ("poetry.lock", "poetry", "poetry install")):
        if (root / lock).exists():
            return {"check": f"{tool} run python -m {runner}", "setup": in_checkout(install)}
    wanted = python_packages(root)
    if not wanted and (is_unittest or shutil.which("pytest")):
        return {"check": f"python3 -m {runner}"}
    # An environment for each checkout: the person's own would import their copy of the code, not the ticket's.
    packages = wanted if is_unittest else [*wanted, "pytest"]
    install = " ".join(("python3 -m venv .venv && .venv/bin/pip install -q", *packages))
    return {"check": f".venv/bin/python -m {runner}", "setup": install}


def python_packages(root: Path) -> list[str]:
    return [f"-r {shlex.quote(path.name)}" for path in sorted(root.glob("requirements*.txt"))] + _own_package(root)


def _own_package(root: Path) -> list[str]:
    try:
        project = part(tomllib.loads(text_in(root / "pyproject.toml")), "project")
    except (ValueError, RecursionError):
        project = {}
    if not ((root / "setup.py").exists() or project.get("dependencies") or (project and (root / "src").is_dir())):
        return []
    extra = next(
        (name for name in ("test", "tests", "testing", "dev") if name in part(project, "optional-dependencies")), ""
    )
    return [f"-e '.[{extra}]'" if extra else "-e ."]
