"""Makes a request: the commits that an attempt needs, scanned, and its spec with no secret in it."""

import os
from functools import partial

from towpath.attempts.messages import AttemptRequest
from towpath.attempts.remote import encryption, mirror, placement
from towpath.checkouts.workspace import Workspace
from towpath.git import Repo, commits
from towpath.git.remote_refs import RemoteRefs
from towpath.model import Objection, Spec, UserError, replace
from towpath.scanning import copied_files, false_alarms, history, lfs, outgoing, unpushed

_LONGEST_POINTER = 200


def pack(repo: Repo, spec: Spec, workspace: Workspace | None) -> tuple[AttemptRequest, list[Objection]]:
    """With an objection, nothing may be sent."""
    checkpoint = ""
    if workspace:
        workspace.open()
        checkpoint = workspace.snapshot().commit
        mirror.note_exchange(workspace, checkpoint)
    repair = (spec.repair.work.head, spec.repair.onto) if spec.repair else ()
    needed = [commit for commit in (checkpoint, spec.commit, spec.base, spec.update_to, *repair) if commit]
    git, remote = repo.git.using(**commits.STAND_IN), RemoteRefs(repo, spec.settings.checkpoint_remote)
    envelope = commits.commit_tree(git, f"{needed[0]}^{{tree}}", needed, "Unreviewed work, for a worker [skip ci]\n")
    there = remote.known(spec.settings.remote)
    objections = outgoing.inspect_history(repo, spec.settings, envelope, there)
    name = f"{spec.key}-{os.urandom(4).hex()}"
    known = copied_files.secrets(repo, spec.settings)
    objections += outgoing.inspect_id(repo, spec.ticket, spec.subject, known)
    texts = (spec.prompt, spec.resume_prompt, spec.subject)
    prompt, resume_prompt, subject = (outgoing.redact(text, known) for text in texts)
    sent = replace(placement.portable(spec), prompt=prompt, resume_prompt=resume_prompt, subject=subject)
    hide = partial(outgoing.redact, known=known)
    told = tuple(replace(each, text=hide(each.text), tests=tuple(map(hide, each.tests))) for each in spec.concerns)
    sent = replace(sent, concerns=told)
    allowed = tuple(sorted(false_alarms.allowed(repo)))
    request = AttemptRequest(
        name, repo.identity, sent, f"{remote.prefix}attempts/{name}", envelope, checkpoint, allowed
    )
    return _with_key(repo, request, there), objections


def _with_key(repo: Repo, request: AttemptRequest, there: list[str]) -> AttemptRequest:
    """If it holds commits of the person's that the remote may not have."""
    git, spec = repo.git, request.spec
    found = unpushed.read(git, spec.settings, spec.ticket, request.envelope, "", there)
    if not found.own:
        return request
    if lfs.is_in_use(repo):
        own = unpushed.commits(git, found.outgoing, sorted(found.own))
        sizes = history.sizes(git, (edit.blob for commit in own for edit in commit.edits if edit.blob))
        small = {blob: size for blob, size in sizes.items() if size < _LONGEST_POINTER}
        if any(lfs.is_pointer(data) for _, data in history.contents(git, small)):
            raise UserError(
                "Your unpushed commits hold Git LFS files, which a worker could get only from the remote.",
                f"Push them first:  git push {spec.settings.remote} {spec.settings.base}",
            )
    floor = {parent for parents in found.outgoing.values() for parent in parents} - found.outgoing.keys()
    return replace(request, key=encryption.new_key(), floor=tuple(sorted(floor)))
