"""What leaves in place of a checkpoint that holds something it should not."""

from support import fakes

from towpath.git import snapshots
from towpath.model.settings import Limits, Settings
from towpath.scanning import outgoing


def checkpoint(repo, git_repo, base, files=None):
    for name, text in (files or {}).items():
        (repo.root / name).parent.mkdir(exist_ok=True)
        (repo.root / name).write_text(text)
    return snapshots.take(git_repo.git, "refs/towpath/checkpoints/a", base).commit


def all_that_leaves(repo, commit):
    listing = f"git rev-list --objects {commit}"
    return repo.sh(f"{listing}; {listing} | cut -d' ' -f1 | git cat-file --batch | tr -cd '[:print:]\\n'")


def test_a_clean_checkpoint_leaves_as_it_is(repo, git_repo, base):
    repo.commit({"a.py": "a = 1\n"})
    taken = checkpoint(repo, git_repo, base, {"b.py": "b = 2\n"})
    assert outgoing.fit_to_leave(git_repo, Settings(), taken, [base]) == (taken, [])
    assert outgoing.fit_to_leave(git_repo, Settings(), taken, []) == (taken, [])
    assert outgoing.fit_to_leave(git_repo, Settings(), taken, [base], withhold=["README.md"]) == (taken, [])


def test_the_rest_of_the_work_leaves_with_its_clean_history(repo, git_repo, base):
    token = fakes.github_token()
    clean = repo.commit({"a.py": "a = 1\n"})
    repo.commit({"a.py": f"a = '{token}'\n", "b.py": "b = 2\n"})
    taken = checkpoint(repo, git_repo, base, {"c.py": "c = 3\n", "buyers.csv": fakes.as_csv(fakes.people(30))})

    fit, objections = outgoing.fit_to_leave(git_repo, Settings(), taken, [base])

    assert [(each.kind, each.path) for each in objections] == [("secret", "a.py"), ("personal_data", "buyers.csv")]
    assert token not in all_that_leaves(repo, fit)
    assert repo.files(fit) == ["README.md", "a.py", "b.py", "c.py"]
    assert repo.git("show", f"{fit}:a.py") == "a = 1"
    assert repo.git("log", "-1", "--format=%s|%P", fit) == f"{snapshots.SUBJECT}|{clean}"
    assert snapshots.trailers_of(git_repo.git, fit) == {"Head": clean, "Base": base}
    assert repo.git("log", "-1", "--format=%at %ct", fit) == repo.git("log", "-1", "--format=%ct %ct", taken)
    assert outgoing.fit_to_leave(git_repo, Settings(), taken, [base]) == (fit, objections)
    assert outgoing.fit_to_leave(git_repo, Settings(), fit, [base]) == (fit, [])


def test_a_file_that_was_mended_leaves_without_its_history(repo, git_repo, base):
    token = fakes.github_token()
    repo.commit({"a.py": f"a = '{token}'\n"})
    repo.commit({"a.py": "a = environ['A']\n"})
    fit, objections = outgoing.fit_to_leave(git_repo, Settings(), checkpoint(repo, git_repo, base), [base])
    assert len(objections) == 1 and token not in all_that_leaves(repo, fit)
    assert repo.git("show", f"{fit}:a.py") == "a = environ['A']"


def test_a_secret_that_is_only_staged_or_only_in_a_message_stays_behind(repo, git_repo, base):
    staged, said = fakes.github_token(), fakes.github_token()
    repo.commit({"b.py": "b = 1\n"}, f"Use {said}")
    repo.sh(f"echo {staged} >a.py; git add a.py; echo fine >a.py")
    fit, objections = outgoing.fit_to_leave(git_repo, Settings(), checkpoint(repo, git_repo, base), [base])
    assert {each.path for each in objections} == {"a.py", "commit message"}
    assert staged not in all_that_leaves(repo, fit) and said not in all_that_leaves(repo, fit)
    assert repo.files(fit) == ["README.md", "a.py", "b.py"]


def test_a_persons_unpushed_secret_gets_a_stand_in_for_the_base(repo, git_repo, base):
    token = fakes.github_token()
    local_base = repo.commit({"mine.py": f"a = '{token}'\n", "notes.txt": "Mine.\n"})
    taken = checkpoint(repo, git_repo, local_base, {"work.py": "w = 1\n"})
    fit, objections = outgoing.fit_to_leave(git_repo, Settings(), taken, [base])
    trailers = snapshots.trailers_of(git_repo.git, fit)
    assert [each.path for each in objections] == ["mine.py"] and local_base[:10] in objections[0].what
    assert token not in all_that_leaves(repo, fit)
    assert repo.git("rev-parse", f"{fit}^", f"{fit}^^").split() == [trailers["Head"], base]
    assert repo.git("diff", "--name-only", trailers["Base"], fit) == "work.py"


def test_with_nothing_known_and_a_secret_in_the_first_commit(repo, git_repo):
    token = fakes.github_token()
    repo.sh(f"echo {token} >key.txt; git add key.txt; git commit -q --amend -m Begin")
    for base in (repo.git("rev-parse", "HEAD"), None):
        fit, _ = outgoing.fit_to_leave(
            git_repo, Settings(), checkpoint(repo, git_repo, base, {"work.py": "w = 1\n"}), []
        )
        assert token not in all_that_leaves(repo, fit)
        assert repo.files(fit) == ["README.md", "work.py"]
    assert snapshots.trailers_of(git_repo.git, fit) == {}


def test_a_base_that_was_merged_in_stays_an_ancestor(repo, git_repo, base):
    newer = repo.commit({"theirs.txt": "Landed.\n"})
    repo.git("checkout", "-qb", "work", base)
    repo.commit({"a.py": f"a = '{fakes.github_token()}'\n", "b.py": "b = 1\n"})
    repo.git("merge", "-q", "--no-edit", "main")
    fit, _ = outgoing.fit_to_leave(git_repo, Settings(), checkpoint(repo, git_repo, newer), [newer])
    assert snapshots.trailers_of(git_repo.git, fit) == {"Head": newer, "Base": newer}
    assert repo.git("diff", "--name-only", newer, fit) == "b.py"


def test_withheld_paths_go_back_even_if_their_commit_has_left_already(repo, git_repo, base):
    pushed = repo.commit({"README.md": "Who owes what.\n", "app/[id].txt": "Who owes what.\n", "ok.txt": "Fine.\n"})
    taken = checkpoint(repo, git_repo, base, {"more.txt": "Fine.\n"})
    for known in ([base], [pushed]):
        fit, objections = outgoing.fit_to_leave(
            git_repo, Settings(), taken, known, withhold=["README.md", "app/[id].txt"]
        )
        assert objections == [] and "owes" not in all_that_leaves(repo, fit)
        assert repo.files(fit) == ["README.md", "more.txt", "ok.txt"]


def test_copied_and_oversize_files_stay_behind(repo, git_repo, base):
    settings = Settings(copy=(".env",), limits=Limits(new_files=5, file_size=1000))
    repo.commit({".env": "A=1\n", "big.bin": "x" * 2000, "a.py": "a = 1\n", **{f"deps/{n}": "x" for n in range(9)}})
    taken = checkpoint(repo, git_repo, base)
    fit, objections = outgoing.fit_to_leave(git_repo, settings, taken, [base])
    assert sorted(each.kind for each in objections) == ["copy", "size", "size"]
    assert repo.files(fit) == ["README.md", "a.py"]
    fit, objections = outgoing.fit_to_leave(git_repo, settings, taken, [base], allow_large=True)
    assert [each.kind for each in objections] == ["copy"] and len(repo.files(fit)) == 12


def test_a_persons_own_commits_may_bring_any_number_of_files(repo, git_repo):
    local_base = repo.commit({f"src/{n}": "x" for n in range(9)})
    taken = checkpoint(repo, git_repo, local_base, {"a.py": "a = 1\n"})
    assert outgoing.fit_to_leave(git_repo, Settings(limits=Limits(new_files=5)), taken, []) == (taken, [])


def test_an_allowed_finding_leaves(repo, git_repo, base):
    taken = checkpoint(repo, git_repo, base, {"a.py": f"a = '{fakes.github_token()}'\n"})
    _, objections = outgoing.fit_to_leave(git_repo, Settings(), taken, [base])
    outgoing.allow(git_repo, [objections[0].fingerprint])
    assert outgoing.fit_to_leave(git_repo, Settings(), taken, [base]) == (taken, [])
