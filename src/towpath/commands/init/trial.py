"""Runs `setup` and `check` in a fresh checkout, and finds out whether they work in the sandbox."""

import os
from collections.abc import Callable

from towpath.checkouts import sandbox
from towpath.commands.init import caches, scripts
from towpath.commands.init.guess import ProjectFiles
from towpath.commands.run.rehearse import runner_for
from towpath.evidence.inventories import inventory_of
from towpath.git import Repo, base
from towpath.model import Record, Settings, replace, text_of
from towpath.model.evidence import Subject

DECLINED = "you chose that"


class Trial(Record, frozen=True, omit_defaults=False):
    """`tests` is None if the check gives no report. `problem` says why it is not `ok`."""

    ok: bool
    in_sandbox: bool
    problem: str | None
    log: str
    setup_seconds: float | None
    check_seconds: float
    tests: int | None
    passed: int
    skipped: int


class Verdict(Record, frozen=True):
    """With no `obstacle`, the sandbox can be on, with these `caches`. The last trial is of the settings that hold."""

    trials: list[Trial]
    obstacle: str
    caches: tuple[str, ...] = ()


def run(repo: Repo, settings: Settings, tell: Callable[[str], None], *, may_confine: bool) -> Verdict:
    """Settings that ask for the sandbox are never tried outside it."""

    def attempt(settings: Settings) -> Trial:
        tell(f"Running `setup` and `check` in a fresh checkout{', in the sandbox' * settings.sandbox}…")
        return _once(repo, settings)

    if settings.sandbox:
        sandbox.require()
        return Verdict([attempt(settings)], "", settings.caches)
    if obstacle := sandbox.obstacle() if may_confine else DECLINED:
        return Verdict([attempt(settings)], obstacle)
    confined = replace(settings, sandbox=True, caches=_caches(repo, settings))
    inside = attempt(confined)
    if inside.ok and not inside.skipped:
        return Verdict([inside], "", confined.caches)
    outside = attempt(settings)
    if outside.ok and not inside.ok:  # that run may have fetched a tool once and for all, such as the project's pnpm
        inside = attempt(confined)
    if not inside.ok:
        return Verdict([inside, outside], "the check fails inside it" + " and outside" * (not outside.ok))
    # Tests often skip themselves when what they need, such as Docker, is out of sight.
    if outside.ok and outside.passed > inside.passed:
        return Verdict([inside, outside], f"fewer tests pass inside it: {inside.passed:,} of {outside.passed:,}")
    return Verdict([outside, inside], "", confined.caches)


def _caches(repo: Repo, settings: Settings) -> tuple[str, ...]:
    own = (settings.setup, settings.check, settings.check_quick, *settings.merge.regenerate.values())
    files = ProjectFiles(repo)
    calls = (call for command in own if command for call in scripts.programs(text_of(command), ".", files))
    return tuple(dict.fromkeys((*settings.caches, *caches.for_commands("\n".join(calls), os.environ))))


def _once(repo: Repo, settings: Settings) -> Trial:
    tip = base.tip(repo, settings)
    with runner_for(repo, replace(settings, temporal=None)) as runner:
        result = runner.run(Subject(tip, repo.git.trees_of(tip)[0], tip), afresh=True)
    inventory, is_ok = inventory_of(result), result.outcome == "finished"
    return Trial(
        ok=is_ok,
        in_sandbox=settings.sandbox,
        problem=None if is_ok else result.detail,
        log="" if is_ok else result.log,
        setup_seconds=round(result.setup_seconds, 2) if settings.setup else None,
        check_seconds=round(inventory.seconds, 2),
        tests=None if inventory.problem else len(inventory.cases) or None,
        passed=len(inventory.passed()),
        skipped=sum(case.outcome == "skipped" for case in inventory.cases),
    )
