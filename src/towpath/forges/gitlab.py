"""GitLab, whose pull requests are merge requests, numbered apart from its issues."""

from towpath.forges import gitlab_checks, gitlab_people, remarks
from towpath.forges import gitlab_shapes as shapes
from towpath.forges.address import Address
from towpath.forges.forge import CLAIMED, ForgeRefused, MergeMethod, changes, open_once
from towpath.forges.gitlab_checks import PAGE
from towpath.forges.http import Api, segment, tolerating
from towpath.model.forge import CiCheck, Issue, MergeAnswer, Pull, Rights
from towpath.model.record import replace

_AWAITING_REVIEW = ("not_approved", "requested_changes")
_FOR_A_PERSON = ("draft_status", "jira_association_missing", "title_regex", "locked_paths", "locked_lfs_files")


class GitLab:
    def __init__(self, address: Address, token: str, timeout: float) -> None:
        self._api = Api(f"{address.url}/api/v4", token, timeout=timeout)
        self._project = f"/projects/{segment(address.repo)}"

    def rights(self, base: str) -> Rights:
        project = self._api.get(self._project, shapes.Project)
        me = self._api.get("/user", shapes.User)
        token = None
        with tolerating(400, 401, 403, 404):  # only access tokens can be asked for their scopes
            token = self._api.get("/personal_access_tokens/self", shapes.Token)
        is_member = me.is_admin or gitlab_people.writers(self._api, self._project)(me)
        can_push = is_member and not project.archived and (token is None or "api" in token.scopes)
        branch = self._api.maybe(f"{self._project}/repository/branches/{segment(base)}", shapes.Branch)
        statuses = f"{self._project}/repository/commits/{branch.commit.id}/statuses" if branch else ""
        return Rights(
            user=me.username,
            can_push=can_push,
            can_read_checks=self._api.maybe(statuses, object, per_page=1) is not None if branch else None,
            can_write_issues=can_push and bool(project.issues_enabled),
            base_protected=branch.protected if branch else None,
            required_checks=gitlab_checks.required(project),
        )

    def find_pull(self, branch: str) -> int | None:
        path = f"{self._project}/merge_requests"
        found = self._api.pages(path, shapes.MergeRequest, source_branch=branch, state="opened", per_page=PAGE)
        ours = (one for one in found if one.source_branch == branch and one.source_project_id == one.target_project_id)
        return min((one.iid for one in ours), default=None)

    def open_pull(self, branch: str, base: str, title: str, body: str) -> int:
        path, ends = f"{self._project}/merge_requests", {"source_branch": branch, "target_branch": base}
        request = {**ends, "title": title, "description": body, "remove_source_branch": False}
        with self._api.turn:
            return open_once(self, branch, lambda: self._api.ask("POST", path, request, shapes.MergeRequest).iid)

    def update_pull(self, number: int, *, base: str | None = None, body: str | None = None) -> None:
        if request := changes(target_branch=base, description=body):
            self._api.send("PUT", f"{self._project}/merge_requests/{number}", request)

    def close_pull(self, number: int) -> None:
        if self._request(number).state == "opened":
            self._api.send("PUT", f"{self._project}/merge_requests/{number}", {"state_event": "close"})

    def read_pull(self, number: int) -> Pull:
        raw = self._request(number)
        pull = Pull(number, raw.web_url, "open", raw.sha or "", raw.target_branch)
        if raw.state == "merged":  # a fast-forward makes no commit of its own
            return replace(pull, state="merged", merged_as=raw.merge_commit_sha or raw.squash_commit_sha or pull.head)
        if raw.state == "closed":
            return replace(pull, state="closed")
        project = self._api.get(self._project, shapes.Project)
        approvals = self._api.maybe(f"{self._project}/merge_requests/{number}/approvals", shapes.Approvals)
        is_strict = project.merge_method != "merge" and not project.merge_trains_enabled
        return replace(
            pull,
            checks=gitlab_checks.read(self._api, self._project, project, raw),
            required_checks=gitlab_checks.required(project),
            remarks=gitlab_people.standing_remarks(self._api, self._project, number),
            # The status names one obstacle at a time, so each is also looked up for itself.
            must_be_current=raw.detailed_merge_status == "need_rebase"
            or bool(is_strict and raw.diverged_commits_count),
            needs_approval=raw.detailed_merge_status in _AWAITING_REVIEW
            or bool(approvals and approvals.approvals_left),
            enqueued=self._is_enqueued(raw, project),
        )

    def check_log(self, check: CiCheck) -> str:
        return self._api.tail(f"{self._project}/jobs/{check.handle}/trace") if check.handle else ""

    def merge(self, number: int, head: str, method: MergeMethod, title: str, message: str) -> MergeAnswer:
        raw, project = self._request(number), self._api.get(self._project, shapes.Project)
        if raw.sha != head:
            return MergeAnswer("head_moved")
        if raw.state == "merged" or self._is_enqueued(raw, project):
            return MergeAnswer("accepted")
        if raw.state == "closed":
            return MergeAnswer("refused", "The merge request is closed.")
        if (status := raw.detailed_merge_status) != "mergeable":
            said = f"its state on GitLab is {status}"
            if status in _AWAITING_REVIEW:
                return MergeAnswer("needs_approval", said)
            return MergeAnswer("refused" if status in _FOR_A_PERSON else "not_yet", said)
        request = {"sha": head, "squash": method == "squash"}
        wording = {f"{method}_commit_message": f"{title}\n\n{message}".strip(), "should_remove_source_branch": False}
        try:
            if project.merge_trains_enabled:  # the ordinary call would jump the train
                self._api.send("POST", f"{self._project}/merge_trains/merge_requests/{number}", request)
            else:
                self._api.send("PUT", f"{self._project}/merge_requests/{number}/merge", request | wording)
        except ForgeRefused as refusal:
            return _declined(refusal)
        return MergeAnswer("accepted")

    def issue(self, number: int) -> Issue:
        return self._with_blockers(self._issue(number))

    def labelled(self, label: str) -> list[Issue]:
        issues = self._api.pages(f"{self._project}/issues", shapes.Issue, labels=label, state="opened", per_page=PAGE)
        can_write = gitlab_people.writers(self._api, self._project)
        return [
            self._with_blockers(issue)
            for number, issue in sorted({issue.iid: issue for issue in issues}.items())
            if label in issue.labels and can_write(self._labeller(number, label))
        ]

    def claim_issue(self, number: int) -> None:
        self._api.send("PUT", f"{self._project}/issues/{number}", {"add_labels": CLAIMED})  # which makes the label

    def release_issue(self, number: int) -> None:
        self._api.send("PUT", f"{self._project}/issues/{number}", {"remove_labels": CLAIMED})

    def comment(self, number: int, text: str, key: str) -> None:
        path = f"{self._project}/issues/{number}/notes"
        with self._api.turn:
            earlier = self._api.pages(path, shapes.Note, per_page=PAGE)
            if not remarks.was_said(
                map(gitlab_people.note, earlier), key, self._api.get("/user", shapes.User).username
            ):
                self._api.send("POST", path, {"body": remarks.marked(text, key)})

    def close_issue(self, number: int) -> None:
        if self._issue(number).state != "closed":
            self._api.send("PUT", f"{self._project}/issues/{number}", {"state_event": "close"})

    def reopen_issue(self, number: int) -> None:
        if self._issue(number).state == "closed":
            self._api.send("PUT", f"{self._project}/issues/{number}", {"state_event": "reopen"})

    def _request(self, number: int) -> shapes.MergeRequest:
        path = f"{self._project}/merge_requests/{number}"
        return self._api.get(path, shapes.MergeRequest, include_diverged_commits_count="true")

    def _is_enqueued(self, raw: shapes.MergeRequest, project: shapes.Project) -> bool:
        path = f"{self._project}/merge_trains/merge_requests/{raw.iid}"
        car = self._api.maybe(path, shapes.Car) if project.merge_trains_enabled else None
        return raw.state == "locked" or (car is not None and car.status in ("idle", "fresh", "stale", "merging"))

    def _issue(self, number: int) -> shapes.Issue:
        return self._api.get(f"{self._project}/issues/{number}", shapes.Issue)

    def _with_blockers(self, issue: shapes.Issue) -> Issue:
        links = self._api.pages(f"{self._project}/issues/{issue.iid}/links", shapes.Issue)
        numbers = (one.iid for one in links if one.link_type == "is_blocked_by" and one.project_id == issue.project_id)
        is_open = issue.state != "closed"
        return Issue(issue.iid, issue.web_url, issue.title, issue.description or "", is_open, tuple(sorted(numbers)))

    def _labeller(self, number: int, label: str) -> shapes.User | None:
        path = f"{self._project}/issues/{number}/resource_label_events"
        events = self._api.pages(path, shapes.LabelEvent, per_page=PAGE)
        added = [event for event in events if event.action == "add" and event.label == shapes.Label(label)]
        return max(added, key=lambda event: event.id).user if added else None


def _declined(refusal: ForgeRefused) -> MergeAnswer:
    if refusal.status == 401:  # the token worked a moment ago, so it is the role that falls short
        return MergeAnswer("refused", "The token's user is not among those who may merge into this branch.")
    if refusal.status not in (400, 405, 406, 409, 422):
        raise refusal
    if refusal.status == 409 and "sha" in refusal.said.lower():
        return MergeAnswer("head_moved", refusal.said)
    return MergeAnswer("not_yet" if refusal.status in (405, 409) else "refused", refusal.said)
