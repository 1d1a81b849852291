import os
import threading
import time

import pytest

from towpath.commands.project import Project
from towpath.commands.recovery.convergence import of_tickets
from towpath.git import snapshots
from towpath.git.runner import Git


def test_the_json_and_the_text_give_evidence_with_its_age_and_a_remedy(site):
    repo = site.repo
    site.sh(f"GIT_COMMITTER_DATE='{int(time.time()) - 4 * 86400} +0000' save a 1; save a 2")
    report = repo.json("convergence", expect=1, cwd=site.side / "src")
    branch = next(holding for holding in report["holdings"] if holding["identity"] == "topic")
    assert (report["verdict"], report["tallies"]) == ("unconverged", {"integrated": 2, "local_only": 2})
    assert (
        branch.items()
        >= {
            "kind": "branch",
            "disposition": "local_only",
            "at_risk": True,
            "evidence": "2 commits on no remote, the oldest 4 days old",
            "remedy": "git push -u origin topic",
        }.items()
    )
    text = repo.cli("convergence", expect=1).stdout
    assert text.count("git push -u origin topic") == 1 and "as of the last fetch" in text
    assert "branch main" not in text and "branch main" in repo.cli("convergence", "--all", expect=1).stdout


def test_names_stay_text_in_a_terminal(site):
    site.sh(
        r"""echo 1 >$'\e]0;title\a\nConverged\xff'; git worktree add -q -b x ../$'\e[2J'; echo 1 >../$'\e[2J'/new"""
    )
    for command in (["convergence"], ["clean", "--all"]):
        text = site.repo.cli(*command, expect=None).stdout
        assert "\x1b" not in text and "\nConverged" not in text and r"\x1b[2J" in text
    assert site.repo.json("convergence", expect=1)["tallies"]["uncommitted"] == 2


def test_it_writes_nothing_and_needs_no_valid_settings(site):
    site.sh("""save a 1; on_main 'save a 2; save towpath.toml "slots = ["'; touch b; echo 1 >new
               git update-index --assume-unchanged a; git update-ref refs/towpath/pushed/origin/checkpoints/x main""")

    def everything():
        paths = (path for path in site.repo.folder.rglob("*") if path.is_file() or "towpath" in path.name)
        return {path: "objects" in path.parts or path.stat().st_mtime_ns for path in paths}  # git freshens objects

    before = everything()
    site.repo.cli("convergence", expect=1)
    assert everything() == before


def test_it_fails_no_commit_made_meanwhile(site):
    done, verdicts = threading.Event(), []

    def watch():
        while not done.is_set():
            verdicts.append(site.verdict().verdict)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        site.sh("for n in $(seq 60); do touch b; save a $n; done")
    finally:
        done.set()
        watcher.join()
    assert site.sh("git rev-list --count main..") == "60" and "unconverged" in verdicts


def test_variables_inherited_from_a_hook_do_not_redirect_it(site):
    site.sh("echo 1 >new")
    env = {"GIT_DIR": str(site.repo.root / ".git"), "GIT_WORK_TREE": str(site.repo.root), "GIT_INDEX_FILE": "/nowhere"}
    assert site.repo.json("convergence", expect=1, env=env)["tallies"]["uncommitted"] == 1


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read every folder")
def test_a_folder_that_cannot_be_opened_is_unknown(site):
    site.sh("mkdir shut; echo 1 >shut/new; chmod 0 shut")
    verdict = site.verdict().verdict
    site.sh("chmod 700 shut")
    assert verdict == "unknown"


def test_an_empty_repository_is_converged_and_one_with_no_remote_is_not(repo):
    repo.git("init", "-q", "empty", cwd=repo.folder)
    repo.cli("convergence", cwd=repo.folder / "empty")
    assert "git remote add origin URL && git push -u origin main" in repo.cli("convergence", expect=1).stdout
    assert "not in a git repository" in repo.cli("convergence", cwd=repo.home, expect=2).stderr


@pytest.mark.parametrize("file", ["packed-refs", "config"])
@pytest.mark.ref_files
def test_a_repository_that_cannot_be_read_at_all_still_gets_a_verdict(site, file):
    (site.repo.root / ".git" / file).write_text("[rubbish\n")
    assert site.repo.json("convergence", expect=3)["verdict"] == "unknown"
    site.repo.cli("clean", "--all", "--apply", expect=3)
    assert (site.side / "a").exists()


class TestFetch:
    @pytest.mark.parametrize("loss", ["branch -D topic", "branch -f topic main"])
    def test_it_sees_through_a_stale_tracking_ref_and_remembers(self, site, loss):
        site.sh(f'save a GOLD; git push -qu origin topic; git -C "$SERVER" {loss}')
        refs = site.sh("git for-each-ref")
        assert site.verdict().verdict == "converged"
        assert site.holding("topic", fetch=True).disposition == "local_only"
        assert site.holding("topic").disposition == "local_only"
        assert site.sh("git for-each-ref") == refs
        site.paste_remedies(fetch=True)
        assert site.verdict().verdict == "converged" and site.server_has_gold()

    def test_a_tracking_ref_may_be_the_last_ref_to_our_own_work_but_not_to_a_colleagues(self, site):
        site.sh(
            'git clone -q "$SERVER" ../other; (cd ../other; save b 1; git push -q origin @:refs/heads/theirs); '
            "git fetch -q"
        )
        site.sh('save a 1; git push -q origin topic; git reset -q --hard @~; git -C "$SERVER" branch -D topic theirs')
        assert [holding.identity for holding in site.at_risk(fetch=True)] == ["refs/remotes/origin/topic"]

    def test_a_later_push_or_prune_outranks_what_it_saw(self, site):
        site.sh('save a 1; git -C "$SERVER" fetch -q "$MAIN" topic:topic')
        assert site.verdict().verdict == "unconverged"
        assert site.verdict(fetch=True).verdict == site.verdict().verdict == "converged"
        site.sh('git -C "$SERVER" branch -D topic; git fetch -q --prune')
        assert site.verdict().verdict == "unconverged"
        site.sh("git push -q origin topic")
        assert site.verdict().verdict == "converged"

    def test_it_finds_a_squash_made_elsewhere(self, site):
        site.sh('save a 1; git clone -q "$SERVER" ../other; cp a ../other; cd ../other; git commit -qam S; git push -q')
        assert site.holding("topic").disposition == "local_only"
        assert site.holding("topic", fetch=True).disposition == "integrated"
        site.sh("git gc -q --prune=now")
        assert site.holding("main").disposition == "integrated"

    def test_a_tags_message_counts_once_the_remote_says_it_lacks_it(self, site):
        site.sh("git tag -am GOLD v1; git tag light")
        assert [holding.identity for holding in site.at_risk(fetch=True)] == ["v1"]
        site.paste_remedies(fetch=True)
        assert site.server_has_gold()

    def test_a_remote_that_does_not_answer_is_unknown(self, site):
        site.sh('git remote set-url origin "$TOP/nothing"')
        assert site.repo.json("convergence", "--fetch", expect=3)["holdings"][0]["kind"] == "remote"

    @pytest.mark.parametrize("how", ["--bare", "--mirror", "--single-branch", "--depth=1", "--filter=blob:none"])
    def test_other_kinds_of_clone(self, site, how):
        site.sh(f"""git -C "$SERVER" config uploadpack.allowFilter true; cd ..; git clone -q {how} "file://$SERVER" copy
                    git -C copy worktree add -q ../tree -b fix; cd tree; save a 1; on_main 'save b 1'""")
        tree = site.repo.folder / "tree"
        report = site.repo.json("convergence", "--fetch", cwd=tree, expect=1)
        [remedy] = {holding["remedy"] for holding in report["holdings"] if holding["at_risk"]}
        site.repo.sh(remedy, cwd=tree)
        site.repo.cli("convergence", "--fetch", cwd=tree)
        site.repo.cli("convergence", cwd=tree)


class TestCheckpoints:
    REF, MIRROR = "refs/towpath/checkpoints/x", "refs/towpath/pushed/origin/checkpoints/x"

    def push(self, site, there=REF):
        snapshots.take(Git(site.side), self.REF)
        site.sh(f"git push -qf origin {self.REF}:{there}; git update-ref {self.MIRROR} {self.REF}")

    @pytest.mark.parametrize("there", [REF, "refs/heads/towpath-saved/checkpoints/x"])
    def test_exact_contents_are_published_with_the_commits_under_them(self, site, there):
        site.sh("save a 1; echo 2 >>a; git add a; echo 3 >>a; echo 4 >new")
        self.push(site, there)
        for fetch in (False, True):
            assert site.at_risk(fetch=fetch) == []
            assert site.holding(site.side, fetch=fetch).disposition == "published"
        site.clean()
        assert (site.side / "new").exists()
        site.sh(f'git -C "$SERVER" update-ref -d {there}')
        assert {holding.kind for holding in site.at_risk(fetch=True)} == {"worktree", "branch", "checkpoint"}
        assert site.sh(f"git rev-parse {self.MIRROR}") == site.sh(f"git rev-parse {self.REF}")

    @pytest.mark.parametrize("change", ["echo 5 >new", "echo 5 >a; git add a; seq 30 >a", "chmod +x new"])
    def test_any_later_change_is_uncommitted(self, site, change):
        site.sh("echo 4 >new")
        self.push(site)
        site.sh(change)
        assert site.holding(site.side).disposition == "uncommitted"

    def test_a_pushed_copy_that_lacks_a_file_does_not_count(self, site):
        site.sh("echo 4 >new")
        self.push(site)
        site.sh("echo withheld >key")
        snapshots.take(Git(site.side), self.REF)
        assert {holding.kind for holding in site.at_risk()} == {"worktree", "checkpoint"}

    def test_one_whose_contents_were_since_committed_and_pushed_is_safe(self, site):
        site.sh("echo 4 >new")
        snapshots.take(Git(site.side), self.REF)
        site.sh("git add new; git commit -qm New; save b 1; git push -q origin topic")
        assert site.at_risk() == []


@pytest.mark.slow
def test_the_verdict_on_tickets_is_on_their_holdings_alone(inside):
    repo = inside
    repo.add_remote()
    repo.configure(
        "echo $T >$T.txt; [ $T = good ] || exit 1",
        attempts=1,
        setup="mkdir made; echo 1 >made/x",
        checkpoint={"push": False},
    )
    repo.add("good", "bad")
    repo.run(expect=1)

    def risks(*ids):
        return {(h.kind, h.ticket): h for h in of_tickets(Project(repo.root), ids).holdings if h.at_risk}

    [landing] = risks("good").values()
    assert (landing.kind, landing.remedy) == ("landing", "git push -u origin main")
    repo.sh(landing.remedy)
    assert risks("good", *map(str, range(500))) == {}
    assert ("checkpoint", "bad") in risks("bad")
    assert not any("made/" in holding.evidence for holding in risks("bad").values())
