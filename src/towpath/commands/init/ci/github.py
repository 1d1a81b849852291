"""GitHub Actions, whose syntax Gitea and Forgejo share."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from towpath.commands.init.ci import matrix
from towpath.commands.init.ci.expressions import filled, holds
from towpath.commands.init.ci.job import UNKNOWN, Allowance, Job, Load, Step, Table, items, table, text
from towpath.model import UserError

_FOR_CHANGES = {"push", "pull_request", "pull_request_target", "merge_group"}
_MACHINE = {"runner.os": "Linux", "github.workspace": "$TOWPATH_CHECKOUT", "github.event_name": "pull_request"}
_DEEPEST = 4
# Actions that only run a command, which is made from their inputs.
_WRAPPERS = {
    "actions-rs/cargo": "cargo {command} {args}",
    "nick-fields/retry": "{command}",
    "nick-invision/retry": "{command}",
    "coactions/setup-xvfb": "{run}",
    "gradle/gradle-build-action": "./gradlew {arguments}",
}
_ROUTINE = re.compile(r"(?i)^actions/|setup|toolchain|cache|install|codecov|coveralls|harden")
_SETS_VARIABLE = re.compile(r"""(?m)^\s*echo ["']?(\w+)=(.*?)["']? *>> *"?\$\{?GITHUB_ENV""")


class _Scope(NamedTuple):
    known: dict[str, str]
    env: dict[str, str]
    defaults: Table
    depth: int = 0

    def fill(self, value: object) -> str:
        return filled(text(value), self.names())

    def names(self) -> dict[str, str]:
        return self.known | {f"env.{name.lower()}": value for name, value in self.env.items()}

    def within(self, part: Table) -> "_Scope":
        """A workflow, a job and a step each add variables and defaults."""
        env = self.env | {name: self.fill(value) for name, value in table(part.get("env")).items()}
        return self._replace(env=env, defaults=self.defaults | table(table(part.get("defaults")).get("run")))

    def calling(self, declared: object, call: Table) -> "_Scope":
        given = {name: table(each).get("default") for name, each in table(declared).items()} | table(call.get("with"))
        inputs = {f"inputs.{name.lower()}": self.fill(value) for name, value in given.items()}
        return _Scope(self.known | inputs, dict(self.env), {}, self.depth + 1)


def jobs(file: str, load: Load) -> list[Job]:
    workflow = load(file)
    if workflow and not table(workflow.get("jobs")):
        raise UserError(f"{file} has no table of jobs.")
    events = table(workflow.get("on")) or dict.fromkeys(map(text, items(workflow.get("on"))))
    push = table(events.get("push"))
    is_for_tags = "tags" in push and "branches" not in push and "branches-ignore" not in push
    is_for_changes = bool(_FOR_CHANGES & events.keys() - ({"push"} if is_for_tags else set()))
    scope = _Scope(_MACHINE, {}, {}).calling(table(events.get("workflow_call")).get("inputs"), {})
    found = _Reader(file, load).jobs(workflow, scope)
    return [job._replace(is_for_changes=job.is_for_changes and is_for_changes) for job in found]


class _Reader:
    def __init__(self, file: str, load: Load) -> None:
        self._file, self._load, self._allowance = file, load, Allowance(file)

    def jobs(self, workflow: Table, scope: _Scope) -> Iterator[Job]:
        every, scope = table(workflow.get("jobs")), scope.within(workflow)
        for name, value in every.items():
            job, steps, machine = table(value), list[Step](), ""
            for inner in self._runs(job, scope):
                machine = " ".join(map(inner.fill, items(job.get("runs-on"))))
                if text(job.get("uses")).startswith("./") and scope.depth < _DEEPEST:
                    called = self._load(text(job["uses"]))
                    inputs = table(table(called.get("on")).get("workflow_call")).get("inputs")
                    for each in self.jobs(called, inner.calling(inputs, job)):
                        yield each._replace(name=f"{name}/{each.name}")
                if any("download-artifact" in text(table(step).get("uses")) for step in items(job.get("steps"))):
                    # What it downloads was built by the jobs that it waits for.
                    for earlier in (table(every.get(text(need))) for need in items(job.get("needs"))):
                        steps += self._steps(earlier, next(self._runs(earlier, scope)))
                steps += self._steps(job, inner)
            is_wanted = holds(text(job.get("if")), scope.names()) is not False
            is_on_linux = not re.search("(?i)windows|macos", machine)
            services, uses = tuple(table(job.get("services"))), text(job.get("uses")).partition("@")[0]
            yield Job(self._file, name, steps, is_wanted, is_on_linux, services, "" if uses[:2] == "./" else uses)

    def _runs(self, job: Table, scope: _Scope) -> Iterator[_Scope]:
        for run in matrix.runs(table(job.get("strategy")).get("matrix")):
            self._allowance.spend()
            yield scope._replace(known=scope.known | {f"matrix.{key}": each for key, each in run.items()}).within(job)

    def _steps(self, job: Table, outer: _Scope) -> Iterator[Step]:
        root = "."
        for step in map(table, items(job.get("steps"))):
            self._allowance.spend()
            scope, action = outer.within(step), text(step.get("uses")).partition("@")[0]
            # A step whose condition is not known is taken: most ask whether a cache was found or a path changed.
            if holds(text(step.get("if")), scope.names()) is False:
                continue
            if action == "actions/checkout" and "repository" not in table(step.get("with")):
                root = _folder(scope.fill(table(step.get("with")).get("path")))
            elif action.startswith("./") and scope.depth < _DEEPEST:
                own = self._load(f"{action}/action.yml") or self._load(f"{action}/action.yaml")
                yield from self._steps(table(own.get("runs")), scope.calling(own.get("inputs"), step))
            elif script := scope.fill(step.get("run") or _wrapped(action, table(step.get("with")))):
                yield _step(script, scope.defaults | step, scope, root)
                for name, value in _SETS_VARIABLE.findall(script):
                    outer.env[name] = UNKNOWN if re.search("[$`]", value) else value
            elif action and not _ROUTINE.search(action):
                yield Step("", action=action)


def _wrapped(action: str, inputs: Table) -> str:
    shape = _WRAPPERS.get(action.lower(), "") if inputs else ""
    return re.sub(r"\{(\w+)\}", lambda name: text(inputs.get(name[1])), shape)


def _folder(path: str) -> str:
    return posixpath.normpath(path.replace("$TOWPATH_CHECKOUT", ".") or ".")


def _step(script: str, step: Table, scope: _Scope, root: str) -> Step:
    """`root` is where the job has checked the repository out."""
    folder = _folder(f"{_folder(scope.fill(step.get('working-directory')))}/".removeprefix(f"{root}/"))
    shell, obstacle = scope.fill(step.get("shell")).partition(" ")[0], ""
    if shell not in ("", "bash", "sh"):
        obstacle = f"it is written for {shell}"
    elif scope.fill(step.get("continue-on-error")) == "true":
        obstacle = "CI lets it fail"
    return Step(script, folder, scope.env, obstacle)
