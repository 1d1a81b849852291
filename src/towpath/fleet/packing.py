"""Makes an order: the commits that an attempt needs, scanned, and its spec with no secret in it."""

import os

from towpath.gate import false_alarms, outgoing
from towpath.git import commits
from towpath.git.remote_refs import RemoteRefs
from towpath.git.repo import Repo
from towpath.model.attempt import Spec
from towpath.model.objection import Objection
from towpath.model.order import Order
from towpath.model.record import replace
from towpath.rules import placement
from towpath.workers import mirror
from towpath.workers.workspace import Workspace


def pack(repo: Repo, spec: Spec, workspace: Workspace | None) -> tuple[Order, list[Objection]]:
    """With an objection, nothing may be sent."""
    checkpoint = ""
    if workspace:
        workspace.open()
        checkpoint = workspace.snapshot().commit
        mirror.note_exchange(workspace, checkpoint)
    repair = (spec.repair.work.head, spec.repair.onto) if spec.repair else ()
    needed = [commit for commit in (checkpoint, spec.commit, spec.base, spec.update_to, *repair) if commit]
    git, remote = repo.git.using(**commits.STAND_IN), RemoteRefs(repo, spec.settings.remote)
    envelope = commits.commit_tree(git, f"{needed[0]}^{{tree}}", needed, "Unreviewed work, for a worker [skip ci]\n")
    objections = outgoing.inspect_history(repo, spec.settings, envelope, remote.known())
    name = f"{spec.key}-{os.urandom(4).hex()}"
    prompt, resume_prompt, subject = map(outgoing.redact, (spec.prompt, spec.resume_prompt, spec.subject))
    sent = replace(placement.portable(spec), prompt=prompt, resume_prompt=resume_prompt, subject=subject)
    allowed = tuple(sorted(false_alarms.allowed(repo)))
    return Order(
        name, repo.identity, sent, f"{remote.prefix}attempts/{name}", envelope, checkpoint, allowed
    ), objections
