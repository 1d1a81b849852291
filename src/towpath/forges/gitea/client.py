"""The client: pull requests, rights and merging."""

from towpath.forges.address import Address
from towpath.forges.forge import ForgeRefused, MergeMethod, allowed_method
from towpath.forges.gitea import checks as gitea_checks
from towpath.forges.gitea import people, shapes
from towpath.forges.gitea.checks import PAGE
from towpath.forges.github_style import GitHubStyle, login
from towpath.forges.http import Api, segment, tolerating
from towpath.model import replace
from towpath.model.forge import CiCheck, MergeAnswer, Pull, Rights

_PASSING_OBSTACLES = ("status checks", "try again later", "behind the base", "out of date")


class Gitea(GitHubStyle):
    def __init__(self, address: Address, token: str, timeout: float) -> None:
        self.api = Api(f"{address.url}/api/v1", token, timeout=timeout)
        self._address = address
        self.repo = f"/repos/{address.repo}"
        self._strict_bases: set[str] = set()  # only an administrator can read that rule; others learn it by refusal

    def rights(self, base: str) -> Rights:
        repository = self.api.get(self.repo, shapes.Repository)
        branch = self._branch(base)
        is_writer = repository.permissions.push and not repository.archived
        statuses = branch and self.api.maybe(f"{self.repo}/commits/{branch.commit.id}/status", object)
        knows_all_writers = repository.permissions.admin or not people.has_reading_team(self.api, self.repo)
        return Rights(
            user=self.me(),
            can_push=is_writer and self._is_in_scope("pulls"),
            can_read_checks=statuses is not None if branch else None,
            can_write_issues=is_writer and repository.has_issues and self._is_in_scope("issues"),
            base_protected=branch.protected if branch else None,
            required_checks=gitea_checks.required(branch) if branch else (),
            knows_all_writers=knows_all_writers,
            can_look_up_writers=knows_all_writers or self.api.maybe("/user/orgs", object, limit=1) is not None,
        )

    def find_pull(self, branch: str) -> int | None:
        pulls = self.api.pages(f"{self.repo}/pulls", shapes.Pull, state="open", limit=PAGE)
        ours = (pull for pull in pulls if pull.head.ref == branch and pull.head.repo_id == pull.base.repo_id)
        return min((pull.number for pull in ours), default=None)

    def read_pull(self, number: int) -> Pull:
        raw = self._pull(number)
        pull = Pull(number, raw.html_url, "open", raw.head.sha, raw.base.ref)
        if raw.merged:
            return replace(pull, state="merged", merged_as=raw.merge_commit_sha or "")
        if raw.state != "open":
            return replace(pull, state="closed")
        branch = self._branch(pull.base) or shapes.Branch()
        rule = self._rule(branch)
        checks = gitea_checks.read(self.api, self.repo, self._address.url, pull.head)
        reviews = self.api.pages(f"{self.repo}/pulls/{number}/reviews", shapes.Review, limit=PAGE)
        approvals = sum(
            review.state == "APPROVED" and review.official and not (review.stale and rule.ignore_stale_approvals)
            for review in people.verdicts(reviews)
        )
        is_strict = rule.block_on_outdated_branch or pull.base in self._strict_bases
        return replace(
            pull,
            checks=checks,
            required_checks=gitea_checks.required(branch, checks),
            remarks=tuple(people.open_remarks(self.api, self.repo, number, login(raw.user), reviews)),
            must_be_current=is_strict and raw.merge_base != branch.commit.id,
            needs_approval=approvals < branch.required_approvals,
        )

    def check_log(self, check: CiCheck) -> str:
        return gitea_checks.log(self.api, self.repo, self._address.url, check) if check.handle else ""

    def merge(self, number: int, head: str, method: MergeMethod, title: str, message: str) -> MergeAnswer:
        pull = self._pull(number)
        if pull.head.sha != head:  # Gitea would say so only once all else is in order
            return MergeAnswer("head_moved")
        if pull.state != "open":
            return MergeAnswer("accepted") if pull.merged else MergeAnswer("refused", "The pull request is closed.")
        own = self.api.get(self.repo, shapes.Repository)
        ways = {"squash": own.allow_squash_merge, "rebase": own.allow_rebase, "merge": own.allow_merge_commits}
        way = allowed_method(method, [each for each, is_allowed in ways.items() if is_allowed])
        request = {"Do": way, "head_commit_id": head, "MergeTitleField": title, "MergeMessageField": message}
        restraint = {"force_merge": False, "delete_branch_after_merge": False}
        try:
            self.api.send("POST", f"{self.repo}/pulls/{number}/merge", {**request, **restraint})
        except ForgeRefused as refusal:
            if refusal.status not in (405, 409, 422):
                raise
            if "behind the base" in refusal.said:
                self._strict_bases.add(pull.base.ref)
            return _merge_answer(refusal.said)
        return MergeAnswer("accepted")

    def _is_in_scope(self, kind: str) -> bool:
        """A token cannot read its own scopes. An empty request makes nothing, and is a 422 only if it is allowed."""
        with tolerating(403, 404):
            with tolerating(422):
                self.api.send("POST", f"{self.repo}/{kind}", {})
            return True
        return False

    def _pull(self, number: int) -> shapes.Pull:
        return self.api.get(f"{self.repo}/pulls/{number}", shapes.Pull)

    def _branch(self, name: str) -> shapes.Branch | None:
        with tolerating(404):
            return self.api.get(f"{self.repo}/branches/{segment(name)}", shapes.Branch)
        return None

    def _rule(self, branch: shapes.Branch) -> shapes.Protection:
        name = branch.effective_branch_protection_name
        rule = self.api.maybe(f"{self.repo}/branch_protections/{segment(name)}", shapes.Protection) if name else None
        return rule or shapes.Protection()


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
