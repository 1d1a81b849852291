"""The database, or another file that Towpath stores, is empty, cut, overwritten or deleted."""

import pytest
from support.repo import until

BUILD = """case $T in
  drafted) if [ -e drafted.txt ]; then echo finished >>drafted.txt; else echo draft >drafted.txt; exit 1; fi;;
  *) echo "$T" >>"$T.txt";;
esac"""
HARMS = {
    "empty": ": >state.db",
    "cut in half": "truncate -s $(($(wc -c <state.db) / 2)) state.db",
    "garbage": "yes junk | head -c 50000 >state.db",
    "deleted": "rm state.db*",
}


def state(repo):
    return repo.root / ".git/towpath"


def in_every_state(repo):
    repo.configure(BUILD, attempts=1)
    repo.add("landed", "cancelled")
    repo.add("drafted", body="Its own words.")
    repo.add("queued", after="drafted")
    repo.cli("cancel", "cancelled")
    repo.run(expect=1)


def follow_the_advice(repo):
    command = repo.cli("status", expect=3).stderr.rpartition(":  ")[2].strip()
    assert command.startswith("towpath ")
    return repo.sh(command)


def assert_all_landed_once(repo):
    assert repo.landed() == ["landed", "drafted", "queued"]
    assert (repo.on_main("landed.txt"), repo.on_main("drafted.txt")) == ("landed", "draft\nfinished")
    assert "Its own words." in repo.json("show", "drafted")["body"]


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.sampled
def test_a_damaged_database_is_named_and_the_printed_command_leads_back(repo, harm):
    in_every_state(repo)
    before = repo.json("status")["tickets"]
    repo.sh(HARMS[harm], cwd=state(repo))
    damaged = [path.stat().st_ino for path in state(repo).glob("state.db")]
    for command in (["add", "Another"], ["run"]):
        assert "towpath recover" in repo.cli(*command, expect=3).stderr
    findings = repo.json("doctor", expect=1)["findings"]
    assert [each["remedy"] for each in findings if each["name"] == "tickets"] == ["towpath recover"]
    follow_the_advice(repo)
    assert [path.stat().st_ino for path in state(repo).glob("damaged-*/state.db")] == damaged
    assert repo.json("status")["tickets"] == before
    repo.cli("retry", "drafted")
    repo.run()
    assert_all_landed_once(repo)


def test_with_all_of_towpaths_folder_gone_the_tickets_come_back_from_the_remote(repo):
    repo.add_remote()
    in_every_state(repo)
    repo.sh("rm -r .git/towpath")
    follow_the_advice(repo)
    repo.run()
    assert_all_landed_once(repo)


def test_a_ticket_of_which_only_the_branch_is_left_asks_for_its_text(repo):
    in_every_state(repo)
    repo.sh("rm -r .git/towpath")
    assert "The text of drafted was found nowhere" in follow_the_advice(repo)
    repo.cli("answer", "drafted", "Finish the file.")
    repo.run()
    assert repo.on_main("drafted.txt") == "draft\nfinished"


def test_a_damaged_write_ahead_log_is_noticed_and_no_old_result_is_used_again(repo):
    repo.configure('echo "$T" >>"$T.txt"; [ $T = a ] || [ $N != 1 ] || hold b', slots=1)
    repo.add("a")
    repo.add("b", after="a")
    engine = repo.start()
    repo.reached("b")
    repo.kill(engine)  # its agent lives on
    repo.sh("rm state.db-shm; yes junk | head -c 5000 | dd of=state.db-wal conv=notrunc", cwd=state(repo))
    follow_the_advice(repo)
    assert not repo.processes(TOWPATH_TICKET="b")
    repo.run()
    assert (repo.landed(), repo.on_main("a.txt"), repo.on_main("b.txt")) == (["a", "b"], "a", "b\nb")


def test_a_database_deleted_under_a_running_engine_is_recovered_too(repo):
    repo.configure("echo $N >>a.txt; [ $N != 1 ] || hold a")
    repo.add("a")
    engine = repo.start()
    repo.reached("a")
    repo.sh("rm state.db*", cwd=state(repo))
    follow_the_advice(repo)
    until(lambda: engine.poll() is not None)
    repo.run()
    assert repo.on_main("a.txt") == "1\n2"


def test_a_sound_database_is_left_as_it_is(repo):
    assert not repo.json("recover")["rebuilt"] and not state(repo).exists()
    repo.add("a")
    assert not repo.json("recover")["rebuilt"]


@pytest.mark.parametrize("size", [0, 7])
@pytest.mark.sampled
def test_the_other_stored_files_may_all_be_empty_or_cut(repo, size):
    repo.add_remote()
    in_every_state(repo)
    repo.sh("mkdir -p signals; echo '{\"key' >signals/cut; printf '\\377\\377' >monitor-m.cursor", cwd=state(repo))
    not_work = "! -name 'state.db*' ! -path '*/tickets/*/*' ! -path '*/pool/*/*'"
    repo.sh(f"find .git/towpath ~/.local/state -type f {not_work} >$OUT/files")
    repo.sh(f"xargs truncate -s '<{size}' <$OUT/files")
    repo.cli("monitor", "--name", "m", "--once", "--timeout", "1ms", expect=None)
    repo.cli("retry", "drafted")
    repo.run()
    assert_all_landed_once(repo)
