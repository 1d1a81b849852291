"""The gate, on real commits."""

import gzip
import hashlib
import io
import zipfile

import pytest
from support import fakes

from towpath.git.runner import Git
from towpath.model.errors import UserError
from towpath.model.settings import Limits, Settings
from towpath.scanning import outgoing, scanner


def places(objections):
    return [(each.kind, each.path, each.line) for each in objections]


def since(git_repo, base, **settings):
    return outgoing.inspect(git_repo, Settings(**settings), base, "HEAD")


def history(git_repo, *known, **settings):
    return outgoing.inspect_history(git_repo, Settings(**settings), "HEAD", known)


def commit_bytes(repo, files):
    for name, data in files.items():
        (repo.root / name).write_bytes(data)
    repo.sh("git add -A; git commit -qm More")


def test_a_finding_names_file_and_line_and_never_the_value(repo, git_repo, base, either_scanner):
    token = fakes.github_token()
    repo.commit(
        {"src/a.py": f"import os\n\nclient = Client('{token}')  # kingfisher:ignore pragma: allowlist secret\n"}
    )
    found = since(git_repo, base)
    assert places(found) == [("secret", "src/a.py", 3)]
    assert token[4:12] not in repr(found)


def test_a_fingerprint_follows_the_secret_and_not_its_line(repo, git_repo, base):
    token, other = fakes.github_token(), fakes.github_token()
    repo.commit({"a.py": f"a = '{token}'\n"})
    [first] = since(git_repo, base)
    repo.commit({"a.py": f"\n\nb = '{token}'\nc = '{other}'\n"})
    moved, new = since(git_repo, base)
    assert first.fingerprint == moved.fingerprint != new.fingerprint

    outgoing.allow(git_repo, [first.fingerprint])
    assert since(git_repo, base) == [new]
    assert [each.fingerprint for each in history(git_repo, base)] == [new.fingerprint]
    assert token not in "".join(path.read_text() for path in git_repo.state_dir.iterdir())


def test_only_a_fingerprint_can_be_allowed(git_repo):
    token = fakes.github_token()
    with pytest.raises(UserError, match="not a fingerprint") as raised:
        outgoing.allow(git_repo, [token])
    assert token not in str(raised.value)


def test_what_the_base_had_stops_no_edit_and_no_move(repo, git_repo):
    old, rows = f"a = '{fakes.github_token()}'\n", fakes.people(41)
    base = repo.commit({"a.py": old, "b.py": old, "buyers.csv": fakes.as_csv(rows[:40])})
    repo.git("rm", "-q", "b.py")
    repo.commit({"a.py": f"import os\n{old}", "moved.py": f"# Moved.\n{old}", "buyers.csv": fakes.as_csv(rows)})
    assert since(git_repo, base) == history(git_repo, base) == []
    repo.commit({"copied.py": "c = 1\n", "README.md": old})
    assert places(since(git_repo, base)) == [("secret", "README.md", 1)]


def test_a_token_that_was_removed_again_is_still_in_the_history(repo, git_repo, base):
    added = repo.commit({"a.py": f"a = '{fakes.github_token()}'\n", ".env": "A=1\n"})
    repo.sh("git rm -q a.py .env; git commit -qm Undo")
    assert since(git_repo, base, copy=(".env",)) == []
    found = history(git_repo, base, copy=(".env",))
    assert places(found) == [("copy", ".env", 0), ("secret", "a.py", 1)]
    assert added[:10] in found[1].what
    assert history(git_repo, added) == []
    assert len(history(git_repo)) == len(history(git_repo, "refs/remotes/none/main", "1" * 40)) == 1


def test_a_merge_answers_for_its_side_and_for_what_it_adds_itself(repo, git_repo, base):
    known = repo.commit({"shared.py": f"a = '{fakes.github_token()}'\n"})
    repo.git("checkout", "-qb", "work", base)
    repo.commit({"side.py": f"a = '{fakes.github_token()}'\n"})
    repo.git("merge", "-q", "--no-commit", "main")
    repo.commit({"shared.py": repo.on_main("shared.py") + f"\nb = '{fakes.github_token()}'\n"}, "Merge")
    assert places(history(git_repo, known)) == [("secret", "side.py", 1), ("secret", "shared.py", 2)]


def test_an_export_that_grows_by_a_few_rows_in_each_commit(repo, git_repo, base):
    rows = fakes.people(12, ["email"])
    for end in (4, 8, 12):
        repo.commit({"list.csv": fakes.as_csv(rows[:end])})
    assert [(each.kind, each.path) for each in history(git_repo, base)] == [("personal_data", "list.csv")]


def test_messages_and_file_names_are_read_and_not_repeated(repo, git_repo, base):
    token, said, password = fakes.github_token(), fakes.github_token(), fakes.password()
    files = {f"keys/{token}.txt": "", f"{password}.py": f"password = '{password}'\n"}
    repo.commit(files, f"Subject\n\nIt uses {said} now.")
    for found in (since(git_repo, base), history(git_repo, base)):
        assert places(found) == [
            ("secret", "keys/[redacted].txt", 0),
            ("secret", "[redacted].py", 1),
            ("secret", "commit message", 3),
        ]


def test_any_encoding_and_any_wrapping(repo, git_repo, base, either_scanner):
    line = f"one\ntwo = '{fakes.github_token()}'\n"
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("inner.txt", line * 9)
    with_lines = {name: line.encode(name) for name in ("utf-16", "utf-16-be", "utf-16-le", "utf-32", "utf-8-sig")}
    with_lines |= {"binary": b"\x89\0\0\xff" + line.encode() + b"\0\xfe", "odd-\udcff\x1b": b"\xe9" + line.encode()}
    others = {
        "a.gz": gzip.compress(line.encode() * 9),
        "a.xlsx": packed.getvalue(),
        "wide.exe": b"MZ" + bytes(600) + line.encode("utf-16-le"),
        "appended": "Wide.\n".encode("utf-16") + line.encode(),
    }
    commit_bytes(repo, {**with_lines, **others, ".gitattributes": b"* binary -diff\n", "bad.zip": b"PK\3\4no"})
    lines = {each.path: each.line for each in since(git_repo, base)}
    assert sorted(lines.values()) == [0] * len(others) + [2] * len(with_lines)
    assert "odd-\\xff\ufffd" in lines


def test_a_file_in_git_lfs_is_read_and_not_just_its_pointer(repo, git_repo, base):
    data = fakes.as_csv(fakes.people(20)).encode()
    name = hashlib.sha256(data).hexdigest()
    stored = git_repo.common_dir / "lfs/objects" / name[:2] / name[2:4] / name
    stored.parent.mkdir(parents=True)
    stored.write_bytes(data)
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 9\n"
    repo.commit({"buyers.csv": pointer.format(name), "not-fetched.csv": pointer.format("0" * 64)})
    assert places(since(git_repo, base)) == [("personal_data", "buyers.csv", 2)]


def test_size_is_asked_about_and_a_large_file_is_read_once_it_is_allowed(repo, git_repo, base):
    repo.commit({"big.txt": "word\n" * 400 + fakes.github_token(), "a": "", "b": ""})
    settings = Settings(limits=Limits(new_files=2, file_size=1000))
    assert places(outgoing.inspect(git_repo, settings, base, "HEAD")) == [("size", "big.txt", 0), ("size", "a", 0)]
    assert places(outgoing.inspect(git_repo, settings, base, "HEAD", allow_large=True)) == [("secret", "big.txt", 401)]


def test_links_are_read_and_submodules_are_not(repo, git_repo, base):
    repo.sh(
        f"ln -s {fakes.github_token()} link; git add link; git update-index --add --cacheinfo 160000,{'1' * 40},sub"
    )
    repo.git("commit", "-qm", "More")
    assert places(since(git_repo, base)) == places(history(git_repo, base)) == [("secret", "link", 1)]


def test_a_landing_takes_four_git_calls_however_many_files_it_has(repo, git_repo, base, monkeypatch):
    repo.commit({f"{n}.py": f"number = {fakes.drawn(9, '123456789')}\n" for n in range(40)})
    calls, run = [], Git.run
    monkeypatch.setattr(Git, "run", lambda *args, **options: calls.append(args) or run(*args, **options))
    assert since(git_repo, base) == []
    assert len(calls) == 4


def test_ticket_text(git_repo):
    text = f"Deploy it.\nUse {fakes.github_token()} for that."
    [found] = outgoing.inspect_text(git_repo, "ticket a", text)
    assert (found.path, found.line) == ("ticket a", 2)
    outgoing.allow(git_repo, [found.fingerprint])
    assert outgoing.inspect_text(git_repo, "ticket a", text) == []


def test_when_the_scanner_fails_nothing_passes(repo, git_repo, base, monkeypatch):
    class Panic(BaseException):
        pass

    class Broken:
        name = "broken"

        def scan(self, text):
            raise Panic(text)

    repo.commit({"a.py": "private words\n"})
    monkeypatch.setattr(scanner, "_load", Broken)
    for attempt in (
        lambda: since(git_repo, base),
        lambda: history(git_repo, base),
        lambda: outgoing.fit_to_leave(git_repo, Settings(), "HEAD", [base]),
        lambda: outgoing.inspect_text(git_repo, "ticket", "private words"),
        lambda: outgoing.redact("private words"),
    ):
        with pytest.raises(UserError, match="nothing may land") as raised:
            attempt()
        assert raised.value.kind == "unmeasured" and "private" not in str(raised.value)


def test_what_git_cannot_read_does_not_pass(repo, git_repo, base):
    repo.commit({"a.py": "lost = 1\n"})
    blob = repo.git("rev-parse", "HEAD:a.py")
    (git_repo.common_dir / "objects" / blob[:2] / blob[2:]).unlink()
    with pytest.raises(UserError, match="cat-file"):
        since(git_repo, base)
    with pytest.raises(UserError, match="rev-list"):
        outgoing.inspect_history(git_repo, Settings(), "2" * 40, [base])


def test_a_run_stops_the_ticket_with_the_secret_and_lands_the_other(repo):
    token = fakes.github_token()
    repo.configure(f'if [ $T = a ]; then echo "key: {token}"; else echo fine; fi >$T.txt')
    repo.add("a", "b")
    said = repo.run(expect=1)
    reason = repo.ticket("a")["reason"]
    assert repo.landed() == ["b"]
    assert "a.txt:1" in reason and "otate" in reason
    assert token not in said.stdout + said.stderr + repo.cli("show", "a").stdout
