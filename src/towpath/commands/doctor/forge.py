"""Whether the tokens of the forge and the tracker can do what a run will ask of them."""

from collections.abc import Iterator

from towpath.commands.doctor.context import DoctorContext, Observation
from towpath.forges import connect
from towpath.forges.address import Address
from towpath.forges.forge import ForgeDown
from towpath.model import UserError, listed
from towpath.model.forge import Rights
from towpath.trackers import registry

_AGAIN = "towpath doctor"
_TIMEOUT = 10.0
_NEEDS = {
    "github": (
        "the scope repo, if it is classic; otherwise write access to contents, pull requests and issues, and read "
        "access to commit statuses and actions"
    ),
    "gitlab": "the scope api and the role Developer or higher",
    "gitea": "write access, with the scopes write:repository, write:issue, read:user and read:organization",
}


def rights(context: DoctorContext) -> Iterator[Observation]:
    repo, settings = context.repo, context.settings
    has_issues = bool(settings.forge.label) and registry.chosen(settings) == "forge"
    if settings.land != "pull-request" and not has_issues:
        return
    try:
        where = connect.find(repo, settings, timeout=_TIMEOUT)
        forge = connect.client(repo, settings, where, timeout=_TIMEOUT)
        found = forge.rights(settings.base)
        issues_are_barred = has_issues and registry.open_tracker(settings, lambda: forge).can_write() is False
    except ForgeDown as outage:
        yield Observation("unknown", " ".join((outage.cause, *connect.alias_hints(repo, settings))), _AGAIN)
    except UserError as problem:
        hints = [hint for hint in problem.hints if _AGAIN not in hint]
        command = next((hint.partition(":  ")[2] for hint in hints if ":  " in hint), _AGAIN)
        yield Observation("problem", " ".join((problem.cause, *hints)), command)
    else:
        faults = list(_faults(context, found, where, issues_are_barred))
        who = f"The token of {found.user}" if found.user else "The token"
        checks = f" {settings.base} requires {listed(found.required_checks)}." if found.required_checks else ""
        yield from faults or [Observation("ok", f"{who} works for {where.repo}.{checks}")]


def tracker(context: DoctorContext) -> Iterator[Observation]:
    """One that is apart from the forge, and so has a token of its own."""
    settings, name = context.settings, registry.chosen(context.settings)
    if name == "forge":
        return
    if registry.open_tracker(settings, lambda: connect.connect(context.repo, settings)).can_write() is False:
        yield Observation("problem", f"The token for {name} cannot label and close issues.", _AGAIN)
    else:
        yield Observation("ok", f"The token for {name} works.")


def _faults(context: DoctorContext, found: Rights, where: Address, issues_are_barred: bool) -> Iterator[Observation]:
    settings = context.settings
    ships = settings.land == "pull-request"
    lacking = {
        "push": ships and not found.can_push,
        "read CI results": ships and found.can_read_checks is False,
        "tell who has write access": not found.can_look_up_writers,
        "label and close issues": issues_are_barred,
    }
    if cannot := [what for what, is_lacking in lacking.items() if is_lacking]:
        evidence = f"On {where.repo} the token cannot {' or '.join(cannot)}. It needs {_NEEDS[where.kind]}."
        yield Observation("problem", evidence, _AGAIN)
    if found.base_protected is None:
        yield Observation(
            "problem", f"The token sees no branch {settings.base} in {where.repo}.", context.edit_settings
        )
    if found.can_push and found.can_push_workflows is False:
        evidence = (
            "The token lacks the scope `workflow`, so GitHub refuses to push with it any ticket, checkpoint or pull "
            "request that changes .github/workflows."
        )
        yield Observation("warning", evidence, "gh auth refresh --scopes workflow")
    if ships and found.can_read_checks and not found.sees_all_checks:
        evidence = (
            f"On {where.repo} the token sees GitHub Actions and commit statuses, but no other app's checks, so a pull "
            "request that needs one waits until forge.timeout. A classic token sees them, and so does an app's that "
            "may read checks."
        )
        yield Observation("warning", evidence, _AGAIN)
    if found.can_look_up_writers and not found.knows_all_writers:
        evidence = (
            f"A team may only read {where.repo}, and this token cannot always tell its members from writers, so some "
            "writers' comments and labels will be passed over. An administrator of the repository can tell."
        )
        yield Observation("warning", evidence, _AGAIN)
