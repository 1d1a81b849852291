"""What a project's CI and its files say of `setup`, `check` and the settings that go with them."""

import re
import shutil
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from towpath.commands.init import lock_files, runners, scripts, toolchain
from towpath.commands.init.ci import files as ci_files
from towpath.commands.init.ci import recipe as ci_recipe
from towpath.commands.init.ci.job import Job
from towpath.commands.init.ci.roles import Role
from towpath.commands.init.ci.steps import Line
from towpath.git import Repo
from towpath.model import Record, listed, one_line, storable

_REPORTS = {r"\bgradlew?\b": "**/build/test-results/test/*.xml", r"\bmvnw?\b": "**/target/surefire-reports/TEST-*.xml"}
_MANAGERS = re.compile(r"(?:^|[&(] ?|=true )(npm|pnpm|yarn|bun|uvx?|poetry|pdm|go|cargo|make|just|mvn|mix)(?= |$)")


class Source(Record, frozen=True, omit_defaults=False):
    setting: str
    value: str
    source: str


class Guess(NamedTuple):
    settings: dict[str, object]
    sources: list[Source]
    left_out: list[str]
    warnings: list[str]


class ProjectFiles:
    def __init__(self, repo: Repo) -> None:
        self._repo, self._texts = repo, dict[str, str]()

    @cached_property
    def paths(self) -> frozenset[str]:
        return frozenset(self._repo.git.at(self._repo.root).fields("ls-files", "-z", "-co", "--exclude-standard"))

    def text(self, path: str) -> str:
        if path not in self._texts:
            self._texts[path] = toolchain.text_in(self._repo.root / path) if path in self.paths else ""
        return self._texts[path]


def guess(repo: Repo, package: Path | None) -> Guess:
    root, files = repo.root, ProjectFiles(repo)
    jobs, warnings = ci_files.jobs(root)
    recipe = ci_recipe.from_jobs(jobs, files)
    found = toolchain.detect(root, files, package)
    origins = dict.fromkeys(("setup", "check"), toolchain.origin(root, package))
    if recipe:
        usual = _missing_installs(root, recipe, files)
        setup, found["check"] = ci_recipe.commands(recipe._replace(installs=[*usual, *recipe.installs]), files)
        found["setup"], origins = setup, dict.fromkeys(origins, recipe.place)
        if usual:
            origins["setup"] = f"{recipe.place}, and " * bool(recipe.installs) + "the project's manifests"
    elif jobs:
        warnings.append(one_line(f"{_why_none(jobs)}, so the guess is from the project's other files.", 500))
    if (root / ".gitmodules").exists() and "git submodule" not in found.get("setup", ""):
        found["setup"] = " && ".join(filter(None, ("git submodule update --init --recursive", found.get("setup"))))
        origins["setup"] += ", and .gitmodules"
    found = {key: storable(found[key]) for key in ("setup", "check") if found.get(key)}
    sources = [Source(key, value, origins[key]) for key, value in found.items()]
    programs = dict.fromkeys(_MANAGERS.findall(" && ".join(found.values())))
    if missing := [name for name in programs if not shutil.which(name)]:
        warnings.append(f"`setup` and `check` need what is not on PATH: {listed(missing)}. Install it before a run.")
    settings: dict[str, object] = dict(found)
    present = [name for name in (".env", ".env.local", ".env.test") if (root / name).is_file()]
    if ignored := [name for name in present if repo.git.maybe("check-ignore", "-q", name) is not None]:
        settings["copy"] = ignored
    if reports := [each for program, each in _REPORTS.items() if re.search(program, found.get("check", ""))]:
        settings["evidence"] = {"reports": reports}
    if locks := lock_files.regenerate(files):
        settings["merge"] = {"regenerate": locks}
        sources += [Source("merge.regenerate", command, path) for path, command in locks.items()]
    return Guess(settings, sources, recipe.notes if recipe else [], warnings)


def _why_none(jobs: list[Job]) -> str:
    for job in jobs:
        if job.elsewhere and job.is_for_changes and re.search(r"(?i)\bci\b|test", job.place):
            return f"The steps of {job.place} are in another repository ({job.elsewhere})"
    return f"No job in {listed(list(dict.fromkeys(job.file for job in jobs)), 3)} has a test command that can run here"


def _missing_installs(root: Path, recipe: ci_recipe.Recipe, files: ProjectFiles) -> list[Line]:
    """CI often installs through an action, or has the packages in its image."""
    found = []
    for line in recipe.check:
        calls = scripts.programs(line.command, line.folder, files)
        installs = " ".join(each.command for each in recipe.installs if each.folder in (".", line.folder))
        if re.match(r"(?:npm|pnpm|yarn|bun|npx)\b", calls[0]) and not re.search(r"npm|yarn|bun", installs):
            folder = "." if toolchain.is_workspace(root) else line.folder
            found.append(Line(toolchain.node_install(root / folder), folder))
        elif not re.search(r"pip|uv |poetry|pdm", installs):
            names = runners.runners_in(line.command, line.folder, files)
            if calls[0].startswith("poetry run"):
                found.append(Line("poetry install", line.folder))
            elif calls[0].startswith("uv run") and "uv.lock" in files.paths:
                found.append(Line("uv sync", line.folder))
            elif names & {"pytest", "tox", "nox"} and not any(call.startswith(("uv", "pipx")) for call in calls):
                wanted = sorted(names & {"tox", "nox"}) or [*toolchain.python_packages(root / line.folder), "pytest"]
                found.append(Line(f"pip install -q {' '.join(wanted)}", line.folder))
    return [line._replace(role=Role("install")) for line in dict.fromkeys(found) if line.command]
