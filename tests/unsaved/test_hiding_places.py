"""Each place where work can hide: the verdict finds it, clean-up spares it, and the remedies put it on the remote."""

# ruff: noqa: E501 (one case, one line)
import pytest

IN_FILES = {
    "untracked although the settings hide those": "git config status.showUntrackedFiles no; echo GOLD >src/new",
    "staged and then undone on disk": "echo GOLD >>a; git add a; seq 30 >a",
    "staged and then deleted": "echo GOLD >new; git add new; rm new",
    "intended to be added": "echo GOLD >new; git add -N new",
    "assumed unchanged": "git update-index --assume-unchanged src/c; echo GOLD >src/c",
    "assumed unchanged in a split index": "git update-index --assume-unchanged a; git update-index --split-index; echo GOLD >a",
    "assumed unchanged in index format 4": "git update-index --index-version 4 --assume-unchanged a; echo GOLD >a",
    "a link assumed unchanged": "ln -s a l; git add l; git commit -qm L; git update-index --assume-unchanged l; ln -sf GOLD l",
    "marked skip-worktree": "git update-index --skip-worktree a; echo GOLD >>a",
    "outside a sparse checkout": "git sparse-checkout set --sparse-index other; mkdir src; echo GOLD >src/c",
    "new outside a sparse checkout": "git sparse-checkout set other; mkdir src; echo GOLD >src/new",
    "behind core.ignoreStat": "git config core.ignoreStat true; save a 1; echo GOLD >>a",
    "behind core.ignoreCase": "git config core.ignoreCase true; echo GOLD >A",
    "under odd names": r"""for n in $'new\nline' $'\xff\e[2J' '$(touch pwned)' "it's" -f ':!x'; do echo GOLD >"./$n"; done""",
    "hidden under an odd name": r"""n=$'\xfe\n\''; save "$n" 1; git update-index --skip-worktree "$n"; echo GOLD >"$n" """,
    "in a worktree with an odd path": r"""p=$TOP/$'a b\n$x\xff'; git worktree add -q "$p" -b odd; echo GOLD >"$p/new" """,
    "in a conflict": "on_main 'save a theirs'; save a ours; git merge -q main || echo GOLD >>a",
    "before the first commit": "git switch -q --orphan blank; echo GOLD >new",
    "in a worktree inside an ignored folder": "git worktree add -q out/inner -b inner; echo GOLD >out/inner/new",
}
IN_COMMITS = {
    "on a branch": "save a GOLD",
    "on a branch with an odd name": r"""git switch -qc $'+x$(id)\'é\xe2\x80\xa8;'; save a GOLD""",
    "on a branch named like a tag": "git tag topic; save a GOLD",
    "on a branch that has diverged from the remote's": "save a 1; git push -q origin topic; git reset -q --hard @~; save a GOLD",
    "merged only into the local base": 'save a GOLD; git -C "$MAIN" merge -q topic',
    "squashed only into the local base": 'save a GOLD; cd "$MAIN"; git merge -q --squash topic; git commit -qm S',
    "detached": "git switch -q --detach; save a GOLD",
    "under a tag": "git switch -q --detach; save a GOLD; git tag -am Note v1; git switch -q topic",
    "under a ref of any name": "save a GOLD; git update-ref refs/backup/x @; git reset -q --hard @~",
    "under a worktree's own ref": "save a GOLD; git update-ref refs/bisect/bad @; git reset -q --hard @~",
    "under the tracking ref of a removed remote": "save a GOLD; git update-ref refs/remotes/gone/x @; git reset -q --hard @~",
    "in notes": "git notes add -m GOLD",
    "in an older stash": "echo GOLD >new; git stash -qu; echo 1 >a; git stash -q",
    "in a stash whose list expired": "echo GOLD >a; git stash -q; git reflog expire --expire=now --all",
    "in the autostash of a rebase": "save b 1; echo GOLD >a; pause_rebase --autostash main",
    "left behind by a rebase": "save a 1; save b GOLD; pause_rebase main; git update-ref refs/heads/topic main",
    "behind a replacement": "save a GOLD; git replace --graft main topic",
    "fetched from itself": 'save a GOLD; git remote add me "file://$MAIN/.git"; git fetch -q me',
    "pushed to a checkout next door": 'save a GOLD; git clone -q "$SERVER" ../near; git remote add near ../near; git push -q near topic',
    "in a bare clone that borrows from here": 'save a GOLD; git clone -q --bare -s "$MAIN" ../lent; git remote add lent ../lent; git fetch -q lent',
    "added and then deleted": "save new GOLD; git rm -q new; git commit -qm Undo",
    "written after a squash merge": "save a 1; squash; save a GOLD",
    "added and deleted after a squash merge": "save a 1; squash; export GIT_COMMITTER_DATE='2090-01-01 00:00'; save new GOLD; git rm -q new; git commit -qm Undo",
    "squashed and reverted": "save a GOLD; squash; on_main 'git revert --no-edit @'",
    "squashed, reverted and edited": "save a GOLD; squash; on_main 'git revert --no-edit @; save a other'",
    "merged with other indentation": "save a '  GOLD'; on_main 'save a GOLD'",
    "merged without its mode": "chmod +x a; save a GOLD; on_main 'save a GOLD'",
    "picked only in part": "save a 1; save b GOLD; on_main 'save src/c 2; git cherry-pick topic~; save b other'",
    "hidden by a merge driver": """git config merge.keep.driver true; on_main 'save .gitattributes "a merge=keep"; save a 1'; save a GOLD""",
    "hidden by a default merge driver": "git config merge.keep.driver true; git config merge.default keep; on_main 'save a 1'; save a GOLD",
    "in a checkpoint": "echo GOLD >a; git add a; git update-ref refs/towpath/checkpoints/x $(git commit-tree -p @ -m c $(git write-tree)); git reset -q --hard",
}
IN_OTHER_REPOSITORIES = {
    "a submodule that hides untracked files": "submodule; git -C lib config status.showUntrackedFiles no; echo GOLD >lib/new",
    "a submodule's branch": "submodule deps/lib; cd deps/lib; git switch -qc fix; save code GOLD; git switch -q main",
    "a submodule's stash": "submodule; cd lib; echo GOLD >code; git stash -q",
    "a submodule that was emptied": "submodule; (cd lib; save code GOLD); git submodule -q deinit -f lib",
    "a submodule that was removed": "submodule; (cd lib; save code GOLD); git rm -qf lib; git commit -qm Drop",
    "a submodule that was never filled": "submodule; git submodule -q deinit lib; echo GOLD >lib/new",
    "an untracked clone": 'library lib; git clone -q "$TOP/lib.git" in; cd in; save code GOLD',
    "a clone deep in an ignored folder": 'library lib; git clone -q "$TOP/lib.git" out/1/2/3/4; echo GOLD >out/1/2/3/4/new',
    "a clone among dependencies": 'library lib; git clone -q "$TOP/lib.git" node_modules/@a/b; echo GOLD >node_modules/@a/b/new',
    "a clone inside a clone": 'library lib; git clone -q "$TOP/lib.git" in; git clone -q "$TOP/lib.git" in/in; echo GOLD >in/in/new',
    "a repository in a tracked folder": "library lib; cd src; git init -q -b x; git remote add origin $TOP/lib.git; git add c; git commit -qm GOLD",
    "another repository's worktree": 'library lib; git -C "$TOP/lib" worktree add -q "$SIDE/out/w" -b w; echo GOLD >out/w/new',
}
CASES = IN_FILES | IN_COMMITS | IN_OTHER_REPOSITORIES


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
@pytest.mark.sampled
def test_work_is_found_spared_and_saved_by_the_remedies(site, name):
    site.sh(CASES[name])
    assert site.verdict().verdict == "unconverged"

    site.clean()
    assert site.verdict().verdict == "unconverged"

    site.paste_remedies()
    assert site.at_risk() == []
    assert site.server_has_gold()
    assert not list(site.repo.folder.rglob("pwned"))


def test_a_graft_does_not_pass_work_off_as_merged(site):
    site.sh('save a 1; git rev-parse main topic | xargs >"$MAIN/.git/info/grafts"')
    assert site.holding("topic").disposition == "local_only"


UNREADABLE = {
    "a moved folder": "cd ..; mv side moved",
    "a locked worktree whose folder is gone": 'git worktree lock "$SIDE"; cd ..; mv side moved',
    "a missing .git file": "rm .git",
    "a .git file that leads elsewhere": 'echo "gitdir: $MAIN/.git" >.git',
    "an entry that git no longer lists": 'rm "$MAIN/.git/worktrees/side/gitdir"',
    "a damaged index": 'echo rubbish >"$MAIN/.git/worktrees/side/index"',
    "a damaged HEAD": 'echo rubbish >"$MAIN/.git/worktrees/side/HEAD"',
    "an empty ref": 'save b 1; : >"$MAIN/.git/refs/heads/topic"; git read-tree --empty; rm -rf * .gitignore',
    "a ref to a missing commit": 'git rev-parse @ | tr 0-9a-f 1-9a-f0 >"$MAIN/.git/refs/heads/lost"',
    "a missing ancestor": 'save a 1; save a 2; rm -f "$MAIN/.git/objects/$(git rev-parse @~ | sed "s,..,&/,")"',
    "a damaged tip": 'save a 1; o=$MAIN/.git/objects/$(git rev-parse @ | sed "s,..,&/,"); rm -f $o; echo rubbish >$o',
    "a truncated tip": 'save a 1; o=$MAIN/.git/objects/$(git rev-parse @ | sed "s,..,&/,"); head -c 60 $o >../o; mv -f ../o $o',
    "a half-written entry": ': >"$MAIN/.git/worktrees/side/commondir"',
    "a damaged ref of the worktree": 'git update-ref refs/worktree/x @; : >"$MAIN/.git/worktrees/side/refs/worktree/x"',
    "a damaged nested repository": "mkdir -p out/in/.git; echo rubbish >out/in/.git/HEAD",
    "a remote that has vanished": 'mv "$SERVER" "$SERVER.away"',
}


@pytest.mark.parametrize("name", UNREADABLE)
@pytest.mark.ref_files
def test_what_cannot_be_read_is_unknown_and_hides_nothing_else(site, name):
    site.sh(UNREADABLE[name])
    assert site.verdict().verdict == "unknown"
    assert all(holding.remedy for holding in site.at_risk())

    (site.repo.root / "new").write_text("GOLD")
    site.clean()
    result = site.verdict()
    assert result.verdict == "unconverged"
    assert result.tallies["unknown"] and result.tallies["uncommitted"] == 1


HARMLESS = {
    "touched files": ("touch a b", "integrated"),
    "ignored files": ("echo 1 >x.secret; mkdir out; echo 1 >out/x", "integrated"),
    "a sparse checkout": ("git sparse-checkout set --sparse-index other", "integrated"),
    "flags on unchanged files": (
        "git update-index --assume-unchanged a; git update-index --skip-worktree b",
        "integrated",
    ),
    "a pushed branch": ("save a 1; git push -q origin topic", "published"),
    "a branch pushed under another name": (
        "save a 1; save a 2; git push -q origin @:refs/heads/x; git reset -q --hard @~",
        "published",
    ),
    "a clean submodule": ("submodule", "published"),
    "a worktree inside the main checkout": ('git worktree add -q "$MAIN/trees/one" -b one', "integrated"),
    "recovery copies": ("save a 1; git update-ref refs/towpath/archive/x/1 @; git reset -q --hard @~", "integrated"),
    "a squash": ("save a 1; save b 2; squash", "integrated"),
    "a squash that is still on the remote": ("save a 1; save b 2; git push -q origin topic; squash", "integrated"),
    "a squash beside other edits": ("save a 1; on_main 'sed -i.secret 1d a; git commit -qam E'; squash", "integrated"),
    "a squash edited later": (
        "save a x; save a y; on_main 'sed -i.secret 1d a; git commit -qam E'; squash; on_main 'sed -i.secret s/y/z/ a; git commit -qam F'",
        "integrated",
    ),
    "a squash of a deletion and a binary": (
        r"git rm -q b; printf '\0\1' >bin; git add bin; git commit -qm B; squash; on_main 'save bin 2'",
        "integrated",
    ),
    "a squash that ends in a revert": (
        "export GIT_COMMITTER_DATE='2001-01-01 00:00'; save a 1; save b 1; git revert --no-edit @; unset GIT_COMMITTER_DATE; squash",
        "integrated",
    ),
    "a squash merged back": ("save a 1; squash; git merge -q --no-edit main", "integrated"),
    "a squash after merging the base": (
        "save a 1; on_main 'save b 1'; git merge -q --no-edit main; save a 2; squash",
        "integrated",
    ),
    "a rebase edited later": (
        "save a x; save b y; on_main 'save src/c 2; git cherry-pick ..topic; sed -i.secret s/x/z/ a; git commit -qam F'",
        "integrated",
    ),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_no_false_alarm(site, name):
    script, disposition = HARMLESS[name]
    site.sh(script)
    assert site.at_risk() == []
    assert site.holding("topic").disposition == site.holding(site.side).disposition == disposition
