"""Asking GitHub to merge: in the background where it can, and the older ways where it cannot."""

import time

from towpath.forges.forge import ForgeRefused
from towpath.forges.github import shapes
from towpath.forges.github.graph import Graph
from towpath.forges.http import Api, segment, tolerating
from towpath.model import one_line
from towpath.model.forge import MergeAnswer

_POLL_PAUSES = (0.0, 0.5, 1.0, 1.5)  # seconds before each look at a merge under way; most are done by then


def methods(repository: shapes.Repository, rules: list[shapes.Rule]) -> set[str]:
    ways = {"squash": repository.allow_squash_merge, "rebase": repository.allow_rebase_merge}
    is_linear = any(rule.type == "required_linear_history" for rule in rules)
    ways["merge"] = repository.allow_merge_commit and not is_linear
    limits = [rule.parameters.allowed_merge_methods for rule in rules if rule.parameters.allowed_merge_methods]
    return {way for way, is_allowed in ways.items() if is_allowed}.intersection(*limits)


def obstacle(pull: shapes.Pull, has_queue: bool, *, has_open_threads: bool) -> MergeAnswer | None:
    """Given an administrator's token, GitHub would merge a blocked one without being asked to bypass anything."""
    if pull.draft:
        return MergeAnswer("refused", "The pull request is a draft.")
    # Only an administrator can read the rule itself.
    if has_open_threads and not has_queue and pull.mergeable_state == "blocked":
        return MergeAnswer("needs_resolving")
    if has_queue or pull.mergeable_state in ("clean", "unstable", "has_hooks"):
        return None
    return MergeAnswer("not_yet", f"its state on GitHub is {pull.mergeable_state}")


class Merging:
    def __init__(self, api: Api, graph: Graph, repo: str) -> None:
        self._api = api
        self._graph = graph
        self._repo = repo
        self._pending: dict[tuple[int, str], str] = {}

    def request(self, pull: shapes.Pull, has_queue: bool, commit: dict[str, str]) -> MergeAnswer:
        try:
            with tolerating(404):
                return self._in_background(pull, {"merge_action": "merge_queue"} if has_queue else commit)
            if has_queue:
                self._graph.enqueue(pull.node_id, pull.head.sha)
            else:
                self._api.send("PUT", f"{self._repo}/pulls/{pull.number}/merge", {**commit, "sha": pull.head.sha})
        except ForgeRefused as refusal:
            if refusal.status not in (0, 400, 405, 409, 422):
                raise
            return _declined(refusal.said or refusal.cause)
        return MergeAnswer("accepted")

    def _in_background(self, pull: shapes.Pull, options: dict[str, str]) -> MergeAnswer:
        path, key = f"{self._repo}/pulls/{pull.number}/merge-async", (pull.number, pull.head.sha)
        result = shapes.MergeResult("pending")
        uuid = self._pending.pop(key, "")
        if not uuid:
            request = {"merge_action": "direct_merge", **options, "sha": pull.head.sha, "bypass_rules": False}
            with tolerating(409):  # an earlier request is still being worked on
                result = self._api.ask("PUT", path, request, shapes.MergeResult)
            uuid = result.details.uuid
        for pause in _POLL_PAUSES:
            if uuid and result.status == "pending":
                time.sleep(pause)
                result = self._api.maybe(f"{path}/{segment(uuid)}", shapes.MergeResult) or shapes.MergeResult("gone")
        if result.status == "pending":
            self._pending[key] = uuid
        if result.status == "failed":
            return _declined(one_line(result.details.message, 400))
        is_done = result.status in ("merged", "enqueued")
        return MergeAnswer("accepted") if is_done else MergeAnswer("not_yet", "GitHub is still working on the merge")


def _declined(said: str) -> MergeAnswer:
    words = said.lower()
    if "head branch was modified" in words or "expected head" in words:
        return MergeAnswer("head_moved", said)
    if "conversation" in words or "comments must be resolved" in words:
        return MergeAnswer("needs_resolving", said)
    if "approv" in words or "code owner" in words:
        return MergeAnswer("needs_approval", said)
    is_passing = any(
        sign in words for sign in ("status check", "base branch was modified", "not mergeable", "progress")
    )
    return MergeAnswer("not_yet" if is_passing else "refused", said)
