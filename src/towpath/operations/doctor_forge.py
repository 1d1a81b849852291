"""Whether the forge's token can do what a run will ask of it."""

from collections.abc import Iterator

from towpath.forges import connect
from towpath.forges.address import Address
from towpath.forges.forge import ForgeDown
from towpath.model.forge import Rights
from towpath.model.problem import Problem
from towpath.model.settings import Settings
from towpath.model.text import listed
from towpath.operations.doctor_patient import Note, Patient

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


def rights(patient: Patient) -> Iterator[Note]:
    repo, settings = patient.repo, patient.settings
    if settings.land != "pull-request" and not settings.forge.label:
        return
    try:
        where = connect.find(repo, settings, timeout=_TIMEOUT)
        found = connect.client(repo, settings, where, timeout=_TIMEOUT).rights(settings.base)
    except ForgeDown as outage:
        yield Note("unknown", " ".join((outage.cause, *connect.alias_hints(repo, settings))), _AGAIN)
    except Problem as problem:
        hints = [hint for hint in problem.hints if _AGAIN not in hint]
        command = next((hint.partition(":  ")[2] for hint in hints if ":  " in hint), _AGAIN)
        yield Note("problem", " ".join((problem.cause, *hints)), command)
    else:
        faults = list(_faults(found, settings, where, patient.edit_settings))
        who = f"The token of {found.user}" if found.user else "The token"
        checks = f" {settings.base} requires {listed(found.required_checks)}." if found.required_checks else ""
        yield from faults or [Note("ok", f"{who} works for {where.repo}.{checks}")]


def _faults(found: Rights, settings: Settings, where: Address, edit_settings: str) -> Iterator[Note]:
    ships = settings.land == "pull-request"
    lacking = {
        "push": ships and not found.can_push,
        "read CI results": ships and found.can_read_checks is False,
        "tell who has write access": not found.can_look_up_writers,
        "label and close issues": bool(settings.forge.label) and found.can_write_issues is False,
    }
    if cannot := [what for what, is_lacking in lacking.items() if is_lacking]:
        evidence = f"On {where.repo} the token cannot {' or '.join(cannot)}. It needs {_NEEDS[where.kind]}."
        yield Note("problem", evidence, _AGAIN)
    if found.base_protected is None:
        yield Note("problem", f"The token sees no branch {settings.base} in {where.repo}.", edit_settings)
    if ships and found.can_read_checks and not found.sees_all_checks:
        evidence = (
            f"On {where.repo} the token sees GitHub Actions and commit statuses, but no other app's checks, so a pull "
            "request that needs one waits until forge.timeout. A classic token sees them, and so does an app's that "
            "may read checks."
        )
        yield Note("warning", evidence, _AGAIN)
    if found.can_look_up_writers and not found.knows_all_writers:
        evidence = (
            f"A team may only read {where.repo}, and this token cannot always tell its members from writers, so some "
            "writers' comments and labels will be passed over. An administrator of the repository can tell."
        )
        yield Note("warning", evidence, _AGAIN)
