"""The client: pull requests, rights and merging. Here they are merge requests, numbered apart from issues."""

from towpath.forges.address import Address
from towpath.forges.forge import ForgeRefused, MergeMethod, changes, open_once
from towpath.forges.gitlab import checks, people, shapes
from towpath.forges.http import Api, segment, tolerating
from towpath.model import replace
from towpath.model.forge import CiCheck, MergeAnswer, Pull, Rights

_AWAITING_REVIEW = ("not_approved", "requested_changes")
_FOR_A_PERSON = ("draft_status", "jira_association_missing", "title_regex", "locked_paths", "locked_lfs_files")


class GitLab:
    def __init__(self, address: Address, token: str, timeout: float) -> None:
        self.api = Api(f"{address.url}/api/v4", token, timeout=timeout, per_page=100)
        self.repo = f"/projects/{segment(address.repo)}"

    def rights(self, base: str) -> Rights:
        project = self.api.get(self.repo, shapes.Project)
        me = self.api.get("/user", shapes.User)
        token = None
        with tolerating(400, 401, 403, 404):  # only access tokens can be asked for their scopes
            token = self.api.get("/personal_access_tokens/self", shapes.Token)
        is_member = me.is_admin or people.writers(self.api, self.repo)(me)
        can_push = is_member and not project.archived and (token is None or "api" in token.scopes)
        branch = self.api.maybe(f"{self.repo}/repository/branches/{segment(base)}", shapes.Branch)
        statuses = f"{self.repo}/repository/commits/{branch.commit.id}/statuses" if branch else ""
        return Rights(
            user=me.username,
            can_push=can_push,
            can_read_checks=self.api.maybe(statuses, object, per_page=1) is not None if branch else None,
            can_write_issues=can_push and bool(project.issues_enabled),
            base_protected=branch.protected if branch else None,
            required_checks=checks.required(project),
        )

    def find_pull(self, branch: str) -> int | None:
        path = f"{self.repo}/merge_requests"
        found = self.api.pages(path, shapes.MergeRequest, source_branch=branch, state="opened")
        ours = (one for one in found if one.source_branch == branch and one.source_project_id == one.target_project_id)
        return min((one.iid for one in ours), default=None)

    def open_pull(self, branch: str, base: str, title: str, body: str) -> int:
        path, ends = f"{self.repo}/merge_requests", {"source_branch": branch, "target_branch": base}
        request = {**ends, "title": title, "description": body, "remove_source_branch": False}
        with self.api.lock:
            return open_once(
                lambda: self.find_pull(branch), lambda: self.api.ask("POST", path, request, shapes.MergeRequest).iid
            )

    def update_pull(self, number: int, *, base: str | None = None, body: str | None = None) -> None:
        if request := changes(target_branch=base, description=body):
            self.api.send("PUT", f"{self.repo}/merge_requests/{number}", request)

    def close_pull(self, number: int) -> None:
        if self._request(number).state == "opened":
            self.api.send("PUT", f"{self.repo}/merge_requests/{number}", {"state_event": "close"})

    def read_pull(self, number: int) -> Pull:
        raw = self._request(number)
        pull = Pull(number, raw.web_url, "open", raw.sha or "", raw.target_branch)
        if raw.state == "merged":  # a fast-forward makes no commit of its own
            return replace(pull, state="merged", merged_as=raw.merge_commit_sha or raw.squash_commit_sha or pull.head)
        if raw.state == "closed":
            return replace(pull, state="closed")
        project = self.api.get(self.repo, shapes.Project)
        approvals = self.api.maybe(f"{self.repo}/merge_requests/{number}/approvals", shapes.Approvals)
        is_strict = project.merge_method != "merge" and not project.merge_trains_enabled
        return replace(
            pull,
            checks=checks.read(self.api, self.repo, project, raw),
            required_checks=checks.required(project),
            remarks=people.open_remarks(self.api, self.repo, number, raw.author),
            # The status names one obstacle at a time, so each is also looked up for itself.
            must_be_current=raw.detailed_merge_status == "need_rebase"
            or bool(is_strict and raw.diverged_commits_count),
            needs_approval=raw.detailed_merge_status in _AWAITING_REVIEW
            or bool(approvals and approvals.approvals_left),
            enqueued=self._is_enqueued(raw, project),
        )

    def check_log(self, check: CiCheck) -> str:
        return self.api.tail(f"{self.repo}/jobs/{check.handle}/trace") if check.handle else ""

    def merge(self, number: int, head: str, method: MergeMethod, title: str, message: str) -> MergeAnswer:
        raw, project = self._request(number), self.api.get(self.repo, shapes.Project)
        if raw.sha != head:
            return MergeAnswer("head_moved")
        if raw.state == "merged" or self._is_enqueued(raw, project):
            return MergeAnswer("accepted")
        if raw.state == "closed":
            return MergeAnswer("refused", "The merge request is closed.")
        status = raw.detailed_merge_status
        if status != "mergeable":
            said = f"its state on GitLab is {status}"
            if status == "discussions_not_resolved":
                return MergeAnswer("needs_resolving", said)
            if status in _AWAITING_REVIEW:
                return MergeAnswer("needs_approval", said)
            return MergeAnswer("refused" if status in _FOR_A_PERSON else "not_yet", said)
        method = (
            "squash" if project.squash_option == "always" else "merge" if project.squash_option == "never" else method
        )
        request = {"sha": head, "squash": method == "squash"}
        wording = {f"{method}_commit_message": f"{title}\n\n{message}".strip(), "should_remove_source_branch": False}
        try:
            if project.merge_trains_enabled:  # the ordinary call would jump the train
                self.api.send("POST", f"{self.repo}/merge_trains/merge_requests/{number}", request)
            else:
                self.api.send("PUT", f"{self.repo}/merge_requests/{number}/merge", request | wording)
        except ForgeRefused as refusal:
            return _declined(refusal)
        return MergeAnswer("accepted")

    def _request(self, number: int) -> shapes.MergeRequest:
        path = f"{self.repo}/merge_requests/{number}"
        return self.api.get(path, shapes.MergeRequest, include_diverged_commits_count="true")

    def _is_enqueued(self, raw: shapes.MergeRequest, project: shapes.Project) -> bool:
        path = f"{self.repo}/merge_trains/merge_requests/{raw.iid}"
        car = self.api.maybe(path, shapes.Car) if project.merge_trains_enabled else None
        return raw.state == "locked" or (car is not None and car.status in ("idle", "fresh", "stale", "merging"))


def _declined(refusal: ForgeRefused) -> MergeAnswer:
    if refusal.status == 401:  # the token worked a moment ago, so it is the role that falls short
        return MergeAnswer("refused", "The token's user is not among those who may merge into this branch.")
    if refusal.status not in (400, 405, 406, 409, 422):
        raise refusal
    if refusal.status == 409 and "sha" in refusal.said.lower():
        return MergeAnswer("head_moved", refusal.said)
    return MergeAnswer("not_yet" if refusal.status in (405, 409) else "refused", refusal.said)
