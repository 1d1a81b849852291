"""GitHub, GitHub Enterprise Cloud and GitHub Enterprise Server."""

import base64

from towpath.forges import github_checks, github_merging, github_people, remarks
from towpath.forges import github_shapes as shapes
from towpath.forges.address import Address, is_github_cloud
from towpath.forges.forge import CLAIMED, ForgeRefused, MergeMethod, changes, open_once
from towpath.forges.github_checks import PAGE
from towpath.forges.github_graph import Graph
from towpath.forges.http import Api, segment, tolerating
from towpath.model.forge import CiCheck, Issue, MergeAnswer, Pull, Rights
from towpath.model.record import replace

# Later versions no longer say which commit a pull request was merged as.
_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}


def roots(address: Address) -> tuple[str, str]:
    """Of the REST and the GraphQL API."""
    if is_github_cloud(address.host):
        return f"https://api.{address.host}", f"https://api.{address.host}/graphql"
    return f"{address.url}/api/v3", f"{address.url}/api/graphql"


class GitHub:
    def __init__(self, address: Address, token: str, timeout: float) -> None:
        rest, graph = roots(address)
        gap = 1.0 if is_github_cloud(address.host) else 0.0  # what its secondary rate limit asks for
        self._api = Api(rest, token, _HEADERS, timeout=timeout, write_gap=gap)
        self._address = address
        self._repo = f"/repos/{address.repo}"
        self._graph = Graph(self._api, graph, address.host)
        self._merging = github_merging.Merging(self._api, self._graph, self._repo)
        login = base64.b64encode(f"x-access-token:{token}".encode()).decode()
        self._git = Api(address.url, login, {"Accept": "*/*"}, scheme="Basic", timeout=timeout)

    def rights(self, base: str) -> Rights:
        repository = self._api.get(self._repo, shapes.Repository)
        branch, rules = github_checks.branch_and_rules(self._api, self._repo, base)
        can_push = False
        with tolerating(401, 403, 404):  # the API tells what the user may do, and git what the token may
            self._git.header(f"/{self._address.repo}.git/info/refs?service=git-receive-pack", "content-type")
            can_push = True
        is_classic = bool(self._api.header(self._repo, "x-oauth-scopes"))  # then one scope covers code and issues
        has_issues = repository.has_issues and self._can_read("issues")
        commit = f"commits/{branch.commit.sha}" if branch else ""
        sees_all_checks = not branch or self._can_read(f"{commit}/check-runs")
        sees_jobs = sees_all_checks or self._can_read("actions/runs")
        return Rights(
            user=self._me(),
            can_push=can_push,
            can_read_checks=sees_jobs and self._can_read(f"{commit}/status") if branch else None,
            can_write_issues=has_issues and (can_push if is_classic else None),
            base_protected=branch.protected or bool(rules) if branch else None,
            required_checks=github_checks.required(branch, rules),
            sees_all_checks=sees_all_checks,
        )

    def find_pull(self, branch: str) -> int | None:
        head = f"{self._address.repo.partition('/')[0]}:{branch}"
        pulls = self._api.pages(f"{self._repo}/pulls", shapes.Pull, head=head, state="open", per_page=PAGE)
        return min((p.number for p in pulls if p.head.ref == branch and p.head.repo == p.base.repo), default=None)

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
        if raw.merged:  # until then, merge_commit_sha is only a trial
            return replace(pull, state="merged", merged_as=raw.merge_commit_sha or "")
        if raw.state != "open":
            return replace(pull, state="closed")
        checks = github_checks.read(self._api, self._repo, raw)
        return replace(self._reviewed(raw, pull)[0], checks=checks)

    def check_log(self, check: CiCheck) -> str:
        return github_checks.log(self._api, self._repo, check)

    def merge(self, number: int, head: str, method: MergeMethod, title: str, message: str) -> MergeAnswer:
        raw = self._pull(number)
        if raw.head.sha != head:
            return MergeAnswer("head_moved")
        if raw.state != "open":
            return MergeAnswer("accepted") if raw.merged else MergeAnswer("refused", "The pull request is closed.")
        pull, has_queue = self._reviewed(raw, Pull(number, raw.html_url, "open", head, raw.base.ref))
        if pull.enqueued or pull.needs_approval:
            return MergeAnswer("accepted" if pull.enqueued else "needs_approval")
        commit = {"merge_method": method, "commit_title": title, "commit_message": message}
        return github_merging.obstacle(raw, has_queue) or self._merging.request(raw, has_queue, commit)

    def issue(self, number: int) -> Issue:
        return self._with_blockers(self._issue(number))

    def labelled(self, label: str) -> list[Issue]:
        issues = self._api.pages(f"{self._repo}/issues", shapes.Issue, labels=label, state="open", per_page=PAGE)
        can_write = github_people.writers(self._api, self._repo)
        return [
            self._with_blockers(issue)
            for number, issue in sorted({issue.number: issue for issue in issues}.items())
            if issue.pull_request is None and can_write(self._labeller(number, label))
        ]

    def claim_issue(self, number: int) -> None:
        if not self._api.maybe(f"{self._repo}/labels/{segment(CLAIMED)}", shapes.Label):
            with tolerating(422):  # someone was quicker
                self._api.send("POST", f"{self._repo}/labels", {"name": CLAIMED, "color": "1d76db"})
        self._api.send("POST", f"{self._repo}/issues/{number}/labels", {"labels": [CLAIMED]})

    def release_issue(self, number: int) -> None:
        with tolerating(404):
            self._api.send("DELETE", f"{self._repo}/issues/{number}/labels/{segment(CLAIMED)}")

    def comment(self, number: int, text: str, key: str) -> None:
        path = f"{self._repo}/issues/{number}/comments"
        with self._api.turn:
            earlier = self._api.pages(path, shapes.Comment, per_page=PAGE)
            if not remarks.was_said(map(github_people.note, earlier), key, self._me()):
                self._api.send("POST", path, {"body": remarks.marked(text, key)})

    def close_issue(self, number: int) -> None:
        self._set_state(number, "closed", "completed")

    def reopen_issue(self, number: int) -> None:
        self._set_state(number, "open", "reopened")

    def _me(self) -> str:
        return shapes.login(self._api.maybe("/user", shapes.User))  # an app's token is nobody

    def _can_read(self, path: str) -> bool:
        return self._api.maybe(f"{self._repo}/{path}", object, per_page=1) is not None

    def _pull(self, number: int) -> shapes.Pull:
        return self._api.get(f"{self._repo}/pulls/{number}", shapes.Pull)

    def _reviewed(self, raw: shapes.Pull, pull: Pull) -> tuple[Pull, bool]:
        """With all that people and the base's rules say of it; and whether the base has a queue."""
        branch, rules = github_checks.branch_and_rules(self._api, self._repo, pull.base)
        can_write = github_people.writers(self._api, self._repo)
        reviews = self._api.pages(f"{self._repo}/pulls/{pull.number}/reviews", shapes.Comment, per_page=PAGE)
        verdicts = github_people.verdicts(reviews, can_write)
        standing = self._graph.standing(raw.node_id)
        return replace(
            pull,
            required_checks=github_checks.required(branch, rules),
            remarks=github_people.standing_remarks(standing, verdicts, can_write),
            must_be_current=raw.mergeable_state == "behind" and not standing.is_merge_queue_enabled,
            needs_approval=github_people.lacks_approval(standing, verdicts, rules),
            enqueued=standing.is_in_merge_queue,
        ), standing.is_merge_queue_enabled

    def _issue(self, number: int) -> shapes.Issue:
        issue = self._api.get(f"{self._repo}/issues/{number}", shapes.Issue)
        if issue.pull_request is not None:
            raise ForgeRefused(f"Number {number} is a pull request, not an issue.")
        if issue.number != number:
            raise ForgeRefused(f"Issue {number} was moved to {issue.html_url}.")
        return issue

    def _with_blockers(self, issue: shapes.Issue) -> Issue:
        blockers: list[shapes.Issue] = []
        with tolerating(404):  # older servers have no such links
            path = f"{self._repo}/issues/{issue.number}/dependencies/blocked_by"
            blockers = self._api.pages(path, shapes.Issue, per_page=PAGE)
        numbers = tuple(sorted(one.number for one in blockers if one.repository_url == issue.repository_url))
        return Issue(issue.number, issue.html_url, issue.title, issue.body or "", issue.state == "open", numbers)

    def _labeller(self, number: int, label: str) -> str:
        events = self._api.pages(f"{self._repo}/issues/{number}/events", shapes.Event, per_page=PAGE)
        added = [one for one in events if one.event == "labeled" and one.label.name.casefold() == label.casefold()]
        return shapes.login(max(added, key=lambda event: event.id).actor) if added else ""

    def _set_state(self, number: int, state: str, reason: str) -> None:
        if self._issue(number).state != state:
            self._api.send("PATCH", f"{self._repo}/issues/{number}", {"state": state, "state_reason": reason})
