import itertools
import os
import subprocess
from pathlib import Path

import pytest

from towpath.unsaved import attic, in_use


def only(result):
    [item] = result.items
    return item


def in_attic(item):
    return {str(path.relative_to(item.attic)) for path in Path(item.attic).rglob("*") if not path.is_dir()}


def test_a_commit_on_a_detached_head_is_still_reachable_after_clean_up(site):
    commit = site.sh("git switch -q --detach; save a GOLD; git rev-parse @")
    assert only(site.clean()).action == "kept"
    site.sh("git switch -q topic")
    assert only(site.clean()).action == "removed"
    assert "refs/towpath/archive/side/" in site.sh(f"git for-each-ref --contains {commit}")
    assert site.verdict().verdict == "converged"


def test_a_long_reflog_is_kept_whole_under_few_refs(site):
    commits = site.sh("for n in $(seq 9); do save a $n; git rev-parse @; git reset -q --hard @~; done").split()
    assert len(only(site.clean()).archived) < 6
    assert set(commits) <= set(site.sh("git rev-list --all").split())


def test_a_file_written_after_a_squash_merge_is_kept(site):
    site.sh("save a 1; squash; echo GOLD >late.md")
    assert "late.md" in only(site.clean()).reason
    assert (site.side / "late.md").read_text() == "GOLD\n"


def test_a_worktree_squash_merged_and_deleted_on_the_remote_is_removed(site):
    tip = site.sh("save a 1; save b 2; git push -qu origin topic; git rev-parse @")
    site.sh("""git clone -q "$SERVER" ../forge; cd ../forge; git merge -q --squash origin/topic; git commit -qm S
               git push -q origin main :topic""")
    assert "towpath clean --all" in site.repo.cli("clean", "--apply").stdout
    assert "Would remove" in site.repo.cli("clean", "--all").stdout
    assert site.side.exists() and not site.sh("git for-each-ref refs/towpath")

    [item] = site.repo.json("clean", "--all", "--apply")["items"]
    assert (item["action"], item["branch"]) == ("removed", "topic") and not site.side.exists()
    assert site.sh(f"git rev-parse {item['archived'][0]}") == tip
    assert "topic" not in site.sh("git branch; git worktree list; cat .git/config")
    assert site.repo.json("clean", "--all", "--apply")["items"] == []


@pytest.mark.ref_files
def test_a_branch_that_cannot_be_deleted_does_not_hide_where_the_files_went(site):
    site.sh('save a 1; squash; echo GOLD >key.secret; touch "$MAIN/.git/refs/heads/topic.lock"')
    item = only(site.clean())
    assert item.action == "removed" and "topic is kept" in item.warning and in_attic(item) == {"key.secret"}


def test_a_published_branch_outlives_its_worktree(site):
    site.sh("save a 1; git push -q origin topic")
    assert only(site.clean()).action == "removed"
    assert site.holding("topic").disposition == "published"


def test_a_stale_tracking_ref_or_a_silent_remote_removes_nothing(site):
    site.sh('save a 1; git push -q origin topic; mv "$SERVER" ../away')
    assert "did not answer" in site.repo.cli("clean", "--all", "--apply", expect=3).stderr
    site.sh('mv ../away "$SERVER"; git -C "$SERVER" branch -D topic')
    assert only(site.clean()).action == "kept" and site.side.exists()


@pytest.mark.parametrize("script", ["cd side/src; echo; read", "exec 7<side/a; echo; read"])
def test_a_worktree_that_a_quiet_process_is_using_is_untouched(site, script):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["bash", "-c", script], cwd=site.repo.folder, **pipes) as user:
        user.stdout.readline()
        assert f"pid {user.pid}" in only(site.clean()).reason
        assert (user.pid, True) in {(pid, path.startswith(str(site.side))) for pid, path in in_use._from_psutil()}
    assert only(site.clean()).action == "removed"


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("git worktree lock --reason 'on a stick' .", "on a stick"),
        ("git worktree lock .", "locked"),
        ('touch "$(git rev-parse --git-path index.lock)"', "index is locked"),
        ("git bisect start", "bisection"),
        ("save a 1; git push -q origin topic; pause_rebase main", "rebase"),
        ("git worktree add -q --lock out/inner -b inner", "another worktree"),
    ],
)
def test_a_clean_worktree_stays_when_someone_is_not_done_with_it(site, script, reason):
    site.sh(script)
    item = next(item for item in site.clean().items if item.identity == str(site.side))
    assert item.action == "kept" and reason in item.reason and (site.side / "a").exists()


def test_neither_the_main_checkout_nor_the_current_one_is_removed(site):
    [item] = site.repo.json("clean", "--all", "--apply", cwd=site.side / "src")["items"]
    assert item["reason"] == "this command was run from it"
    assert (site.side / "a").exists() and (site.repo.root / "a").exists()


def test_ignored_files_go_to_the_attic_and_caches_go_for_good(site):
    site.sh(r"""mkdir -p node_modules/x out/{env,target,__pycache__,shut} ../outside; echo 1 >../outside/file
        touch node_modules/x/i.js out/env/{pyvenv.cfg,lib} out/target/{CACHEDIR.TAG,bin} out/__pycache__/m.pyc
        echo GOLD >key.secret; echo 1 >out/$'odd\n'; ln -s "$TOP/outside" out/link; mkfifo out/pipe
        echo 1 >out/shut/file; chmod 500 out/shut""")
    item = only(site.clean())
    assert in_attic(item) == {"key.secret", "out/odd\n", "out/shut/file"}
    assert Path(item.attic, "key.secret").read_text() == "GOLD\n" and Path(item.attic, "out/link").is_symlink()
    assert (site.repo.folder / "outside/file").exists() and not site.side.exists()
    assert not list(site.repo.folder.glob(".towpath*"))


@pytest.mark.parametrize(
    "script",
    [
        """git config filter.f.clean 'grep -v GOL.'; on_main "save .gitattributes 'a filter=f'"
           git merge -q main; echo GOLD >>a; git add a""",
        """on_main 'mkdir node_modules; touch node_modules/own; git add -f .; git commit -qm V'
           git merge -q main; echo GOLD >node_modules/x""",
        """git init -q node_modules/a/b/c/d; cd node_modules/a/b/c/d
           git commit -q --allow-empty -m GOLD; rm .git/COMMIT_EDITMSG""",
        "submodule; echo GOLD >lib/run.log",
        "submodule; cd lib; save code GOLD; git reset -q --hard @~",
        "mkdir notes; echo '*' >notes/.gitignore; echo GOLD >notes/plan",
    ],
    ids=[
        "a lossy filter",
        "a tracked cache",
        "a deep clone",
        "ignored in a submodule",
        "a submodule's reflog",
        "self-ignored",
    ],
)
def test_what_git_cannot_see_survives_a_removal(site, script):
    site.sh(script)
    assert only(site.clean()).action == "removed"
    assert site.has_gold()


def test_an_attic_on_another_disk_gets_copies_and_a_full_one_stops_the_removal(site, monkeypatch):
    def refuse(*_, **__):
        raise OSError(28, "No space left on device", "attic")

    site.sh("echo GOLD >key.secret")
    monkeypatch.setattr(os, "link", refuse)
    with monkeypatch.context() as full:
        full.setattr(attic.shutil, "copy2", refuse)
        assert only(site.clean()).action == "failed" and (site.side / "key.secret").exists()
    assert in_attic(only(site.clean())) == {"key.secret"}


@pytest.mark.parametrize("script", ["echo GOLD >late", "echo GOLD >>key.secret", "git commit -q --allow-empty -m GOLD"])
def test_work_done_at_the_last_moment_stops_the_removal(site, monkeypatch, script):
    site.sh("echo 1 >key.secret")
    store = attic.store
    monkeypatch.setattr(attic, "store", lambda *args: (store(*args), site.sh(script))[0])
    assert only(site.clean()).reason == "it changed while it was being read"
    assert site.sh("git symbolic-ref --short HEAD") == "topic" and site.has_gold()


class Killed(BaseException):
    pass


@pytest.mark.slow
def test_a_kill_at_any_step_loses_nothing_and_the_next_run_finishes(site):
    """From the chosen step on, every change to the disk fails, so no `finally` can tidy up."""
    for step in itertools.count():
        site.sh(f"""git worktree add -q -B w{step} ../side main 2>/dev/null || true; cd "$SIDE"; echo {step} >key.secret
                    save a {step}; git update-ref refs/heads/mark @; git reset -q --hard @~""")
        dropped = site.sh("git rev-parse mark; git update-ref -d refs/heads/mark")
        steps = itertools.count()

        def mortal(function, steps=steps, step=step):
            def call(*args, **options):
                if next(steps) >= step:
                    raise Killed
                return function(*args, **options)

            return call

        with pytest.MonkeyPatch.context() as patch:
            for name in ("rename", "link", "rmdir", "pwrite"):
                patch.setattr(os, name, mortal(getattr(os, name)))
            patch.setattr(Path, "unlink", mortal(Path.unlink))
            try:
                survived = bool(site.clean())
            except Killed:
                survived = False
        assert not site.clean().problems
        assert not site.side.exists() and not list(site.repo.folder.glob(".towpath*"))
        assert site.sh(f"git for-each-ref --contains {dropped}") and site.verdict().verdict == "converged"
        assert f"{step}\n" in {path.read_text() for path in site.repo.home.rglob("key.secret")}
        if survived:
            break
    assert step > 5
