"""Gitea and Forgejo."""

from towpath.forges import gitea_checks, gitea_people, remarks
from towpath.forges import gitea_shapes as shapes
from towpath.forges.address import Address
from towpath.forges.forge import CLAIMED, ForgeRefused, MergeMethod, changes, open_once
from towpath.forges.gitea_pages import PAGE, counted
from towpath.forges.http import Api, segment, tolerating
from towpath.model.forge import CiCheck, Issue, MergeAnswer, Pull, Rights
from towpath.model.record import replace

_PASSING_OBSTACLES = ("status checks", "try again later", "behind the base", "out of date")


class Gitea:
    def __init__(self, address: Address, token: str, timeout: float) -> None:
        self._api = Api(f"{address.url}/api/v1", token, timeout=timeout)
        self._address = address
        self._repo = f"/repos/{address.repo}"
        self._strict_bases: set[str] = set()  # only an administrator can read that rule; others learn it by refusal

    def rights(self, base: str) -> Rights:
        repository = self._api.get(self._repo, shapes.Repository)
        branch = self._branch(base)
        is_writer = repository.permissions.push and not repository.archived
        statuses = branch and self._api.maybe(f"{self._repo}/commits/{branch.commit.id}/status", shapes.Statuses)
        knows_all_writers = repository.permissions.admin or not gitea_people.has_reading_team(self._api, self._repo)
        return Rights(
            user=self._me(),
            can_push=is_writer and self._is_in_scope("pulls"),
            can_read_checks=statuses is not None if branch else None,
            can_write_issues=is_writer and repository.has_issues and self._is_in_scope("issues"),
            base_protected=branch.protected if branch else None,
            required_checks=gitea_checks.required(branch) if branch else (),
            knows_all_writers=knows_all_writers,
            can_look_up_writers=knows_all_writers or self._api.maybe("/user/orgs", object, limit=1) is not None,
        )

    def find_pull(self, branch: str) -> int | None:
        pulls = self._api.pages(f"{self._repo}/pulls", shapes.Pull, state="open", limit=PAGE)
        ours = (pull for pull in pulls if pull.head.ref == branch and pull.head.repo_id == pull.base.repo_id)
        return min((pull.number for pull in ours), default=None)

    def open_pull(self, branch: str, base: str, title: str, body: str) -> int:
        request = {"head": branch, "base": base, "title": title, "body": body}
        with self._api.turn:
            return open_once(
                self, branch, lambda: self._api.ask("POST", f"{self._repo}/pulls", request, shapes.Pull).number
            )

    def update_pull(self, number: int, *, base: str | None = None, body: str | None = None) -> None:
        if request := changes(base=base, body=body):
            self._api.send("PATCH", f"{self._repo}/pulls/{number}", request)

    def close_pull(self, number: int) -> None:
        if self._pull(number).state == "open":
            self._api.send("PATCH", f"{self._repo}/pulls/{number}", {"state": "closed"})

    def read_pull(self, number: int) -> Pull:
        raw = self._pull(number)
        pull = Pull(number, raw.html_url, "open", raw.head.sha, raw.base.ref)
        if raw.merged:
            return replace(pull, state="merged", merged_as=raw.merge_commit_sha or "")
        if raw.state != "open":
            return replace(pull, state="closed")
        branch = self._branch(pull.base) or shapes.Branch()
        rule = self._rule(branch)
        checks = gitea_checks.read(self._api, self._repo, self._address.url, pull.head)
        reviews = self._api.pages(f"{self._repo}/pulls/{number}/reviews", shapes.Review, limit=PAGE)
        approvals = sum(
            review.state == "APPROVED" and review.official and not (review.stale and rule.ignore_stale_approvals)
            for review in gitea_people.verdicts(reviews)
        )
        is_strict = rule.block_on_outdated_branch or pull.base in self._strict_bases
        return replace(
            pull,
            checks=checks,
            required_checks=gitea_checks.required(branch, checks),
            remarks=tuple(gitea_people.standing_remarks(self._api, self._repo, number, reviews)),
            must_be_current=is_strict and raw.merge_base != branch.commit.id,
            needs_approval=approvals < branch.required_approvals,
        )

    def check_log(self, check: CiCheck) -> str:
        return gitea_checks.log(self._api, self._repo, self._address.url, check) if check.handle else ""

    def merge(self, number: int, head: str, method: MergeMethod, title: str, message: str) -> MergeAnswer:
        pull = self._pull(number)
        if pull.head.sha != head:  # Gitea would say so only once all else is in order
            return MergeAnswer("head_moved")
        if pull.state != "open":
            return MergeAnswer("accepted") if pull.merged else MergeAnswer("refused", "The pull request is closed.")
        request = {"Do": method, "head_commit_id": head, "MergeTitleField": title, "MergeMessageField": message}
        restraint = {"force_merge": False, "delete_branch_after_merge": False}
        try:
            self._api.send("POST", f"{self._repo}/pulls/{number}/merge", {**request, **restraint})
        except ForgeRefused as refusal:
            if refusal.status not in (405, 409, 422):
                raise
            if "behind the base" in refusal.said:
                self._strict_bases.add(pull.base.ref)
            return _merge_answer(refusal.said)
        return MergeAnswer("accepted")

    def issue(self, number: int) -> Issue:
        return self._with_blockers(self._issue(number))

    def labelled(self, label: str) -> list[Issue]:
        # Asked for a label that it does not know, Gitea lists every issue. It also splits the name at commas.
        query = {"state": "open", "type": "issues", **({} if "," in label else {"labels": label})}
        issues = self._api.pages(f"{self._repo}/issues", shapes.Issue, limit=PAGE, **query)
        can_write = gitea_people.writers(self._api, self._repo)
        return [
            self._with_blockers(issue)
            for issue in sorted({issue.number: issue for issue in issues}.values(), key=lambda issue: issue.number)
            if any(own.name == label for own in issue.labels or []) and can_write(self._labeller(issue.number, label))
        ]

    def claim_issue(self, number: int) -> None:
        with self._api.turn:
            labels = self._api.pages(f"{self._repo}/labels", shapes.Label, limit=PAGE)
            label = next((label for label in labels if label.name == CLAIMED), None) or self._api.ask(
                "POST", f"{self._repo}/labels", {"name": CLAIMED, "color": "#1d76db"}, shapes.Label
            )
            self._api.send("POST", f"{self._repo}/issues/{number}/labels", {"labels": [label.id]})

    def release_issue(self, number: int) -> None:
        for label in self._issue(number).labels or []:
            if label.name == CLAIMED:
                self._api.send("DELETE", f"{self._repo}/issues/{number}/labels/{label.id}")

    def comment(self, number: int, text: str, key: str) -> None:
        path = f"{self._repo}/issues/{number}/comments"
        with self._api.turn:
            if not remarks.was_said(map(gitea_people.note, self._api.pages(path, shapes.Comment)), key, self._me()):
                self._api.send("POST", path, {"body": remarks.marked(text, key)})

    def close_issue(self, number: int) -> None:
        self._set_state(number, "closed")

    def reopen_issue(self, number: int) -> None:
        self._set_state(number, "open")

    def _me(self) -> str:
        return shapes.login(self._api.maybe("/user", shapes.User))

    def _is_in_scope(self, kind: str) -> bool:
        """A token cannot read its own scopes. An empty request makes nothing, and is a 422 only if it is allowed."""
        with tolerating(403, 404):
            with tolerating(422):
                self._api.send("POST", f"{self._repo}/{kind}", {})
            return True
        return False

    def _pull(self, number: int) -> shapes.Pull:
        return self._api.get(f"{self._repo}/pulls/{number}", shapes.Pull)

    def _branch(self, name: str) -> shapes.Branch | None:
        with tolerating(404):
            return self._api.get(f"{self._repo}/branches/{segment(name)}", shapes.Branch)
        return None

    def _rule(self, branch: shapes.Branch) -> shapes.Protection:
        name = branch.effective_branch_protection_name
        rule = self._api.maybe(f"{self._repo}/branch_protections/{segment(name)}", shapes.Protection) if name else None
        return rule or shapes.Protection()

    def _issue(self, number: int) -> shapes.Issue:
        issue = self._api.get(f"{self._repo}/issues/{number}", shapes.Issue)
        if issue.pull_request is not None:
            raise ForgeRefused(f"Number {number} is a pull request, not an issue.")
        return issue

    def _with_blockers(self, issue: shapes.Issue) -> Issue:
        blockers: list[shapes.Issue] = []
        with tolerating(404):  # dependencies can be turned off
            path = f"{self._repo}/issues/{issue.number}/dependencies"
            blockers = counted(lambda page: self._api.pages(path, shapes.Issue, limit=PAGE, page=page))
        numbers = sorted(b.number for b in blockers if b.repository == issue.repository and b.pull_request is None)
        return Issue(issue.number, issue.html_url, issue.title, issue.body, issue.state == "open", tuple(numbers))

    def _labeller(self, number: int, label: str) -> str:
        events = self._api.pages(f"{self._repo}/issues/{number}/timeline", shapes.Comment)  # unpaged, it is whole
        added = [event for event in events if event.label and event.label.name == label and event.body == "1"]
        return shapes.login(max(added, key=lambda event: event.id).user) if added else ""

    def _set_state(self, number: int, state: str) -> None:
        if self._issue(number).state != state:
            self._api.send("PATCH", f"{self._repo}/issues/{number}", {"state": state})


def _merge_answer(said: str) -> MergeAnswer:
    """Nearly every obstacle is a 405, so only the words tell them apart."""
    words = said.lower()
    if "already merged" in words:
        return MergeAnswer("accepted")
    if "head out of date" in words:
        return MergeAnswer("head_moved", said)
    if any(sign in words for sign in ("approvals", "official review", "requested changes")):
        return MergeAnswer("needs_approval", said)
    return MergeAnswer("not_yet" if any(sign in words for sign in _PASSING_OBSTACLES) else "refused", said)
