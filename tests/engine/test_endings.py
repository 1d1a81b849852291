"""What a builder says when it ends: that nothing needs changing, the commit's words, and what it left alone."""

import json

import pytest
from support import fakes

from towpath.agents import reports
from towpath.model.attempt import Proposal

LONG_ANSWER = "It is done in lib.py.\n" + "And here is why. " * 600 + "The end."


def saying(repo, **result):
    (repo.out / "result.json").write_text(json.dumps(result))
    return 'cp "$OUT/result.json" "$TOWPATH_RESULT"'


def test_no_change_costs_one_start_and_approving_closes_it_as_answered(repo):
    ending = saying(repo, outcome="no_change", reason=LONG_ANSWER)
    repo.configure(f"if [ $T = a ]; then {ending}; else echo b >b.txt; fi", review="pass")
    repo.add("a")
    repo.add("b", after="a")
    repo.run(expect=1)
    assert repo.starts() == ["a build"] and "no_change" in repo.prompt("a") and "cannot be met" in repo.prompt("a")
    assert repo.json("show", "a")["detail"] == repo.json("digest")["tickets"][0]["detail"] == LONG_ANSWER
    assert "The end." in repo.cli("show", "a").stdout
    repo.cli("approve", "a")
    repo.run()
    assert repo.ticket("a")["state"] == "answered" and repo.landed() == ["b"]
    assert repo.git("branch", "--list", "towpath/*") == "" and repo.json("done", "a")["verdict"] == "done"
    assert "The end." in repo.cli("show", "a").stdout


def test_edits_beside_no_change_do_not_land_and_the_person_can_disagree(repo):
    repo.configure(f"echo $N >>a.txt; [ $N != 1 ] || {saying(repo, outcome='no_change', reason='Done before.')}")
    repo.add("a")
    repo.run(expect=1)
    assert "a.txt will not land" in repo.ticket("a")["reason"] and repo.landed() == []
    repo.cli("reject", "a", "It is not.")
    repo.run()
    assert "It is not." in repo.prompt("a", attempt=2) and repo.on_main("a.txt") == "1\n2"


@pytest.mark.parametrize("first", ["exit 1", """result '{"outcome": "blocked", "reason": "Why?"}'""", "$SAYS_SO"])
def test_a_draft_does_not_land_on_a_later_no_change(repo, first):
    says_so = saying(repo, outcome="no_change", reason="Done before.")
    repo.configure(f"if [ $N = 1 ]; then echo junk >a.txt; {first.replace('$SAYS_SO', says_so)}; else {says_so}; fi")
    repo.add("a")
    repo.run(expect=1)
    repo.cli("tell", "a", "Are you sure?")
    repo.run(expect=1)
    assert (repo.landed(), repo.json("show", "a")["question"]) == ([], "no_change")


def test_a_reply_to_a_review_is_no_body_and_the_builders_trailers_stay_trailers(repo):
    credit = f"Co-authored-by: {'Long ' * 12}Name <name@example.com>"
    first = f"""echo 1 >$T.txt; git add .; git commit -qm "feat: add $T" -m "$([ $T = a ] || echo '{credit}')" """
    repo.configure(
        f"if [ $N = 1 ]; then {first}; else echo 2 >$T.txt; {saying(repo, summary='You are right.')}; fi",
        review='if [ $N = 1 ]; then fail "Not yet"; else pass; fi',
    )
    repo.add("a")
    repo.add("b", after="a")
    repo.run()
    assert repo.git("log", "-1", "--format=%B", "main^") == "feat: add a\n\nTowpath-Ticket: a"
    assert repo.git("log", "-1", "--format=%(trailers)") == f"{credit}\nTowpath-Ticket: b"


def test_a_secret_in_a_log_or_a_follow_up_is_masked_in_every_view(repo):
    key = fakes.SECRETS["aws-id"][0]()
    build = f"echo $T >$T.txt; {saying(repo, follow_ups=[{'title': f'Rotate {key}'}])}"
    (repo.out / "key").write_text(key)
    repo.configure(build, check='[ ! -e a.txt ] || { cat "$OUT/key"; exit 1; }', attempts=1)
    repo.add("a")
    repo.run(expect=1)
    repo.cli("follow-up", "a")
    shown = "".join(repo.cli(*words.split()).stdout for words in ("show a", "show a --json", "status", "digest"))
    assert key not in shown and key.lower() not in shown and "[redacted]" in shown


def test_a_block_with_a_reason_asks_at_once(repo):
    key = fakes.SECRETS["aws-id"][0]()
    repo.configure(saying(repo, outcome="blocked", reason=f"The test expects {key}, and the ticket says 4."))
    repo.add("a")
    repo.run(expect=1)
    assert repo.starts() == ["a build"] and "the ticket says 4" in repo.ticket("a")["reason"]
    assert key not in repo.cli("show", "a", "--json").stdout


def test_the_commit_has_the_builders_words_else_its_own_commits_and_last_the_title(repo):
    repo.commit({"x": "x"}, "fix(core): keep the style")
    build = f"""echo $N >>$T.txt
    case $T$N in
    given1) {saying(repo, subject="feat: say so", summary="Because it helps.")};;
    given2) result '{{"summary": "I fixed the finding."}}';;
    own1) seq 9 >own.txt; git add .; git commit -qm 'feat(own): count' -m 'To nine.'
        echo 10 >>own.txt; git commit -qam 'fix a typo';;
    wip1) git add .; git commit -qm 'WIP more';;
    esac"""
    repo.configure(build, review='if [ $T$N = given1 ]; then fail "Not yet"; else pass; fi')
    repo.add("given", "own", "wip")
    repo.run()
    messages = {
        row["id"]: repo.git("log", "-1", "--format=%B", row["commit"]) for row in repo.json("status")["tickets"]
    }
    assert messages == {
        "given": "feat: say so\n\nBecause it helps.\n\nTowpath-Ticket: given",
        "own": "feat(own): count\n\nTo nine.\n\nTowpath-Ticket: own",
        "wip": "Ticket wip\n\nTowpath-Ticket: wip",
    }
    assert "fix(core): keep the style" in repo.prompt("own")
    assert repo.json("show", "given")["reply"] == "I fixed the finding."


def test_follow_ups_are_proposed_once_and_queued_only_when_asked(repo):
    build = f"echo $T >$T.txt; [ $T != a ] || {saying(repo, follow_ups=[{'title': 'Tidy up', 'body': 'In lib.py.'}])}"
    review = """[ $T != a ] && pass || result '{"verdict": "pass", "follow_ups": ["tidy up", "Add docs"]}'"""
    repo.configure(build, review=review)
    repo.add("a")
    repo.run()
    proposed = repo.json("digest")["follow_ups"]
    assert [(each["id"], each["title"]) for each in proposed] == [("a:1", "Tidy up"), ("a:2", "Add docs")]
    assert len(repo.json("status")["tickets"]) == 1
    assert repo.json(*proposed[0]["command"].split()[1:])["added"] == ["tidy-up"]
    assert "towpath follow-up" in repo.cli("follow-up", "a:1", expect=2).stderr
    repo.cli("follow-up", "a", "--drop")
    repo.run()
    assert "In lib.py." in repo.prompt("tidy-up") and repo.json("follow-up") == {"follow_ups": []}


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("**SUBJECT:** `fix: it`\n\nWhy.", {"subject": "fix: it", "summary": "Why.", "no_change": False}),
        ("NO CHANGE: It is there.\n\nSee a.py.", {"summary": "It is there.\n\nSee a.py.", "no_change": True}),
        ('Done.\n```json\n{"outcome": "no_change", "reason": "Is so."}\n```', {"summary": "Is so.", "no_change": True}),
        ("SUBJECT: fix: it\n\n- NO CHANGE: to the API", {"no_change": False}),
        ("NO CHANGE:", {"no_change": False}),
        ("There is no change: in the API.", {"no_change": False}),
        ('It gives:\n```json\n{"a": 1}\n```', {"summary": 'It gives:\n```json\n{"a": 1}\n```'}),
        ("Did it.\n- FOLLOW-UP: Split it\n  It is long.\nBye.", {"follow_ups": (Proposal("Split it", "It is long."),)}),
    ],
)
def test_a_last_message_is_read_as_models_write_it(message, expected):
    report = reports.from_message(message, "write")
    assert {name: getattr(report, name) for name in expected} == expected
