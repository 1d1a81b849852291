"""The client: pull requests, rights and merging."""

import base64

from towpath.forges import remarks
from towpath.forges.address import Address, is_github_cloud
from towpath.forges.forge import MergeMethod, allowed_method
from towpath.forges.github import checks as github_checks
from towpath.forges.github import merging, people, shapes
from towpath.forges.github.graph import Graph, ReviewState
from towpath.forges.github_style import Comment, GitHubStyle, login
from towpath.forges.http import Api, tolerating
from towpath.model import replace
from towpath.model.forge import CiCheck, MergeAnswer, Pull, Rights

# Later versions no longer say which commit a pull request was merged as.
_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}


def roots(address: Address) -> tuple[str, str]:
    """Of the REST and the GraphQL API."""
    if is_github_cloud(address.host):
        return f"https://api.{address.host}", f"https://api.{address.host}/graphql"
    return f"{address.url}/api/v3", f"{address.url}/api/graphql"


class GitHub(GitHubStyle):
    def __init__(self, address: Address, token: str, timeout: float) -> None:
        rest, graph = roots(address)
        gap = 1.0 if is_github_cloud(address.host) else 0.0  # what its secondary rate limit asks for
        self.api = Api(rest, token, _HEADERS, timeout=timeout, write_gap=gap, per_page=100)
        self._address = address
        self.repo = f"/repos/{address.repo}"
        self._graph = Graph(self.api, graph, address.host)
        self._merging = merging.Merging(self.api, self._graph, self.repo)
        basic = base64.b64encode(f"x-access-token:{token}".encode()).decode()
        self._git = Api(address.url, basic, {"Accept": "*/*"}, scheme="Basic", timeout=timeout)

    def rights(self, base: str) -> Rights:
        repository = self.api.get(self.repo, shapes.Repository)
        branch, rules = github_checks.branch_and_rules(self.api, self.repo, base)
        can_push = False
        with tolerating(401, 403, 404):  # the API tells what the user may do, and git what the token may
            self._git.header(f"/{self._address.repo}.git/info/refs?service=git-receive-pack", "content-type")
            can_push = True
        scopes = (self.api.header(self.repo, "x-oauth-scopes") or "").replace(",", " ").split()
        is_classic = bool(scopes)  # then one scope covers code and issues
        has_issues = repository.has_issues and self._can_read("issues")
        commit = f"commits/{branch.commit.sha}" if branch else ""
        sees_all_checks = not branch or self._can_read(f"{commit}/check-runs")
        sees_jobs = sees_all_checks or self._can_read("actions/runs")
        return Rights(
            user=self.me(),
            can_push=can_push,
            can_read_checks=sees_jobs and self._can_read(f"{commit}/status") if branch else None,
            can_write_issues=has_issues and (can_push if is_classic else None),
            base_protected=branch.protected or bool(rules) if branch else None,
            required_checks=github_checks.required(branch, rules),
            sees_all_checks=sees_all_checks,
            can_push_workflows="workflow" in scopes if is_classic else None,
        )

    def find_pull(self, branch: str) -> int | None:
        """The address of a repository that was transferred still works, but its branches have the new owner."""
        name = self.api.get(self.repo, shapes.Repository).full_name or self._address.repo
        head = f"{name.partition('/')[0]}:{branch}"
        pulls = self.api.pages(f"{self.repo}/pulls", shapes.Pull, head=head, state="open")
        return min((p.number for p in pulls if p.head.ref == branch and p.head.repo == p.base.repo), default=None)

    def read_pull(self, number: int) -> Pull:
        raw = self._pull(number)
        pull = Pull(number, raw.html_url, "open", raw.head.sha, raw.base.ref)
        if raw.merged:  # until then, merge_commit_sha is only a trial
            return replace(pull, state="merged", merged_as=raw.merge_commit_sha or "")
        if raw.state != "open":
            return replace(pull, state="closed")
        pull = self._reviewed(raw, pull)[0]
        return replace(pull, checks=github_checks.read(self.api, self.repo, raw, pull.required_checks))

    def check_log(self, check: CiCheck) -> str:
        return self.api.tail(f"{self.repo}/actions/jobs/{check.handle}/logs") if check.handle else ""

    def merge(self, number: int, head: str, method: MergeMethod, title: str, message: str) -> MergeAnswer:
        raw = self._pull(number)
        if raw.head.sha != head:
            return MergeAnswer("head_moved")
        if raw.state != "open":
            return MergeAnswer("accepted") if raw.merged else MergeAnswer("refused", "The pull request is closed.")
        pull, reviews, rules = self._reviewed(raw, Pull(number, raw.html_url, "open", head, raw.base.ref))
        if pull.enqueued or pull.needs_approval:
            return MergeAnswer("accepted" if pull.enqueued else "needs_approval")
        way = allowed_method(method, merging.methods(self.api.get(self.repo, shapes.Repository), rules))
        commit, has_queue = (
            {"merge_method": way, "commit_title": title, "commit_message": message},
            reviews.is_merge_queue_enabled,
        )
        obstacle = merging.obstacle(raw, has_queue, has_open_threads=bool(reviews.review_threads.nodes))
        return obstacle or self._merging.request(raw, has_queue, commit)

    def _can_read(self, path: str) -> bool:
        return self.api.maybe(f"{self.repo}/{path}", object, per_page=1) is not None

    def _pull(self, number: int) -> shapes.Pull:
        return self.api.get(f"{self.repo}/pulls/{number}", shapes.Pull)

    def _reviewed(self, raw: shapes.Pull, pull: Pull) -> tuple[Pull, ReviewState, list[shapes.Rule]]:
        """With all that people and the base's rules say of it."""
        branch, rules = github_checks.branch_and_rules(self.api, self.repo, pull.base)
        can_write = people.writers(self.api, self.repo)
        reviews = self.api.pages(f"{self.repo}/pulls/{pull.number}/reviews", Comment)
        verdicts = people.verdicts(reviews, can_write)
        review_state = self._graph.review_state(raw.node_id)
        comments = self.api.pages(f"{self.repo}/issues/{pull.number}/comments", Comment)
        posts = (each.note() for each in (*comments, *(each for each in reviews if each.state == "COMMENTED")))
        own = remarks.of_author(posts, login(raw.user), can_write)
        reviewed = replace(
            pull,
            required_checks=github_checks.required(branch, rules),
            remarks=(*people.open_remarks(review_state, verdicts, can_write), *own),
            must_be_current=raw.mergeable_state == "behind" and not review_state.is_merge_queue_enabled,
            needs_approval=people.lacks_approval(review_state, verdicts, rules),
            enqueued=review_state.is_in_merge_queue,
        )
        return reviewed, review_state, rules
