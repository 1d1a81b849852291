"""Writes a short towpath.toml from what it finds. It starts no agent, and only `tried` runs the project's commands."""

import os
import re
import shlex
import shutil
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import tomlkit

from towpath.agents.catalog import CHEAP_MODELS, PACKAGES, VENDORS
from towpath.backlogs import registry
from towpath.checkouts import sandbox
from towpath.commands.init import toolchain, trial
from towpath.commands.init.guess import Guess, Source, guess
from towpath.commands.project import Project
from towpath.commands.run import dry_run
from towpath.commands.settings import settings_file
from towpath.core import checks
from towpath.forges import address, connect
from towpath.git import Repo
from towpath.model import Record, Settings, UserError, replace, storable
from towpath.model.settings import DEFAULT_STAGES, SETTINGS_FILE
from towpath.system.files import make_private, read_text, write_atomically

_TIMEOUT = 5.0
_OWN_AGENT = """
# [agents.mine]
# kind = "command"
# command = "my-agent"

# [stage.brief]  # without an agent here, nobody reads a ticket before it is built
# agent = "mine"

# [stage.simplify]
# min_lines = 40  # not for a smaller change
"""
_NOT_DOCS = ["!**/*.{md,rst,adoc}", "!**/README*", "!docs/**/*.txt"]
_AGAIN = "towpath init --try"


class Backlog(Record, frozen=True, omit_defaults=False):
    format: str
    path: str
    open_items: int
    command: str


class Initialised(Record, frozen=True, omit_defaults=False):
    path: str
    written: bool
    base: str
    agents: list[str]
    stages: list[str]
    check: str
    permissions: list[str]
    pushes: list[str]
    warnings: list[str]
    sources: list[Source]
    left_out: list[str]
    backlogs: list[Backlog]
    trials: list[trial.Trial]
    sandbox: bool
    sandbox_remark: str


def init(project: Project, *, force: bool = False) -> Initialised:
    repo = project.repo
    if repo.root == repo.common_dir:
        raise UserError(
            "This repository is bare, so there is no checkout to set up.", "Run this in one of its worktrees."
        )
    path = repo.root / SETTINGS_FILE
    written, package = force or not path.exists(), toolchain.package_of(repo, Path.cwd())
    found = guess(repo, package) if written else Guess({}, [], [], [])
    if written:
        if path.exists():
            make_private(repo.state_dir)
            shutil.copy2(path, repo.state_dir / f"{SETTINGS_FILE}.old")
        write_atomically(path, _document(project, dict(found.settings)).encode(), shared=True)
    settings = settings_file.load(repo)
    warnings = settings_file.ignored(repo, Path.cwd())
    if package:
        warnings.append(
            f"You are in the package {storable(str(package))}. The settings are for the whole repository, so they are "
            "at its root, and `setup` and `check` run there. docs/monorepos.md shows how to test only what changed."
        )
    if not settings.agents:
        warnings.append(
            f"None of {', '.join(PACKAGES)} is on PATH. Install one and run `towpath init --force`, "
            "or describe your own agent in the file."
        )
    elif "arm" not in settings.stages:
        warnings.append(
            "The arm stage, a second review, is left out, since it needs an agent of a second vendor. "
            "Without it the work is reviewed by the vendor that wrote it, whose models tend to miss the same faults."
        )
    if "arm" in settings.stages and any(agent.vendor == "opencode" for agent in settings.agents.values()):
        warnings.append(
            "opencode runs any vendor's model. Set agents.opencode.model, so that arm can tell whose it is."
        )
    if repo.git.resolve(settings.base_ref) is None and settings.land == "local":
        warnings.append(f"The branch {settings.base} has no commit yet. Commit something before the first run.")
    warnings += found.warnings
    return Initialised(
        str(path),
        written,
        settings.base,
        list(settings.agents),
        list(settings.stages),
        dry_run.check_line(settings),
        dry_run.permissions(settings),
        dry_run.pushes(project, settings, ask=False),
        warnings,
        found.sources,
        found.left_out,
        _backlogs(repo),
        [],
        settings.sandbox,
        _sandbox_remark(settings, sandbox.obstacle() or "the check has not been tried inside it"),
    )


def can_try(project: Project) -> bool:
    settings = settings_file.load(project.repo)
    return bool(checks.command_for(settings, quick=False) and project.repo.git.resolve(settings.base_ref))


def tried(project: Project, result: Initialised, tell: Callable[[str], None], *, may_confine: bool) -> Initialised:
    """Runs the file's commands, and turns the sandbox on if they pass in it and the file does not forbid that."""
    project.refuse_inside_attempt("try the settings")
    repo, path = project.repo, Path(result.path)
    settings = settings_file.load(repo)
    if checks.command_for(settings, quick=False) is None:
        raise UserError("No check is set, so there is nothing to try.", f"Set `check` in {path}, and run:  {_AGAIN}")
    is_open = "sandbox" not in map(str.lower, tomlkit.parse(read_text(path)))
    verdict = trial.run(repo, settings, tell, may_confine=may_confine and is_open)
    if not (verdict.obstacle or settings.sandbox):
        _turn_sandbox_on(path, verdict.caches)
        settings = settings_file.load(repo)
    remark = _sandbox_remark(settings, verdict.obstacle, verdict.trials)
    permissions = dry_run.permissions(settings)
    return replace(
        result, trials=verdict.trials, sandbox=settings.sandbox, sandbox_remark=remark, permissions=permissions
    )


def _turn_sandbox_on(path: Path, caches: tuple[str, ...]) -> None:
    document = tomlkit.parse(read_text(path))
    added: dict[str, object] = {"sandbox": True} | ({"caches": list(caches)} if caches else {})
    for key in [key for key in document if key.lower() in added]:
        document[key] = added.pop(key.lower())
    # At the top, since at the end it could come to stand in a table that is still commented out.
    text = re.sub(r"\A(?:#.*\n)*", lambda top: top[0] + tomlkit.dumps(added), tomlkit.dumps(document))
    write_atomically(path, text.encode(), shared=True)


def _sandbox_remark(settings: Settings, obstacle: str, trials: Sequence[trial.Trial] = ()) -> str:
    if settings.sandbox:
        return f"The sandbox is on in {SETTINGS_FILE}."
    if obstacle == trial.DECLINED:
        return f"The sandbox is off, as you chose. To try it, leave `sandbox` out of the file and run:  {_AGAIN}"
    step = "Install bubblewrap and allow user namespaces, then run" if sandbox.obstacle() else "To try it"
    if trials and not trials[-1].ok:
        step = f"Nothing can land until the check passes. Fix `setup` or `check` in {SETTINGS_FILE}, then run"
    elif len(trials) > 1:
        step = "Add any folder that it must reach to `caches`, then run"
    return f"The sandbox is off, since {obstacle}. So what agents write runs with your rights.\n{step}:  {_AGAIN}"


def _backlogs(repo: Repo) -> list[Backlog]:
    """Each with a command that works from the present folder."""
    is_at_root = os.path.samefile(repo.root, ".")
    entry = "" if is_at_root else f"cd {shlex.quote(storable(str(repo.root)))} && "
    found = registry.find(repo.root)
    return [Backlog(b.title, storable(str(b.path)), b.open_items, entry + storable(b.command)) for b in found]


def _document(project: Project, found: dict[str, object]) -> str:
    repo = project.repo
    base = repo.default_base(repo.default_remote())
    if not base:
        raise UserError(
            "HEAD is detached, so the base branch is not known.", "Switch to the branch that tickets should land on."
        )
    installed = [name for name in PACKAGES if shutil.which(name)]
    document = tomlkit.document()
    document.add(tomlkit.comment("Towpath's settings. `towpath run --dry-run` shows what they mean."))
    document["base"] = base
    forge = _forge_that_protects(repo, base)
    if forge is None:
        document["land"] = tomlkit.item("local").comment('or "push", to land on the remote')
    else:
        document["land"] = tomlkit.item("pull-request").comment(f"{base} is protected")
    if len(installed) < 2:
        stages = tomlkit.item([name for name in DEFAULT_STAGES if name != "arm"])
        document["stages"] = stages.comment("arm, the second review, needs another vendor's agent")
    tables = {name: found.pop(name) for name in list(found) if isinstance(found[name], dict)}
    document.update(found)
    if "check" not in found:
        document.add(tomlkit.comment('check = "make test"  # nothing lands unless this passes'))
    document.update(tables)
    if forge:
        document["forge"] = forge
    if not installed:
        return tomlkit.dumps(document) + _OWN_AGENT
    builder = installed[0]
    document["agents"] = {name: {"kind": name if name in VENDORS else "acp"} for name in installed}
    cheap = {"model": CHEAP_MODELS[builder]} if builder in CHEAP_MODELS else {}
    arm = {"arm": {"agent": installed[1]}} if len(installed) > 1 else {}
    # Arm reads every change, so with it a change to the docs alone can do without the first review.
    review = {"code-review": {"paths": tomlkit.item(_NOT_DOCS).comment("not for the docs alone")}} if arm else {}
    simplify = {"simplify": {"min_lines": tomlkit.item(40).comment("not for a smaller change")}}
    document["stage"] = {"brief": {"agent": builder, **cheap}, "build": {"agent": builder}, **review, **simplify, **arm}
    return tomlkit.dumps(document)


def _forge_that_protects(repo: Repo, base: str) -> dict[str, str] | None:
    """What [forge] must say beyond the remote's URL. None if the base is open, or there is no quick way to know."""
    tables: list[dict[str, str]] = []

    def ask() -> None:
        with suppress(UserError):
            where = connect.find(repo, Settings(), timeout=_TIMEOUT)
            if connect.client(repo, Settings(), where, timeout=_TIMEOUT).rights(base).base_protected:
                tables.append({} if address.kind_by_name(where.host) else {"kind": where.kind})

    if repo.default_remote() and connect.may_have_token(repo):
        asking = threading.Thread(target=ask, daemon=True)  # a timeout covers neither name lookups nor a series
        asking.start()
        asking.join(_TIMEOUT)
    return tables[0] if tables else None
